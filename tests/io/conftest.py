import pytest

from evenhand.io.readers import text


@pytest.fixture
def write_file(tmp_path):
    def write_content(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content


@pytest.fixture
def small_blocks(monkeypatch):
    """Split a file of a few hundred lines into many blocks."""
    monkeypatch.setattr(text, "BLOCK_BYTES", 2_000)
