import pytest

from tests.diagnosis.datasets import BASIC_COLUMNS, make_dataset


@pytest.fixture(scope="session")
def frame():
    """A gap for race Black that is due to skill."""
    return make_dataset(0, 1500, "driver").select(BASIC_COLUMNS)
