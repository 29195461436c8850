import shutil

import pytest

from tests.storage.cases import FORMAT_1_DIRECTORY
from tests.storage.datasets import write_inputs


@pytest.fixture
def input_directory(tmp_path, monkeypatch):
    """Change to a directory with the generated inputs and a copy of the frozen files."""
    shutil.copytree(FORMAT_1_DIRECTORY, tmp_path, dirs_exist_ok=True)
    write_inputs(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path
