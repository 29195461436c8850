import pytest

from tests.web.driver import PageClient, start_server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with start_server(tmp_path_factory.mktemp("server"), "--max-upload", "2") as server:
        yield server


@pytest.fixture
def client(server):
    return PageClient(server)
