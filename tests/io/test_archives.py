import hashlib
import zipfile

import pytest

import evenhand
from evenhand.exceptions import InputError
from evenhand.io import limits
from tests.helpers import HIRED
from tests.io.helpers import CSV, ROWS, read_rows


@pytest.fixture
def write_zip(tmp_path):
    def write_members(content_by_name):
        with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in content_by_name.items():
                archive.writestr(name, content)
        return tmp_path / "a.zip"

    return write_members


def test_extract_table_reads_the_one_data_file(write_zip):
    path = write_zip({"x/a.csv": CSV, "__MACOSX/x/._a.csv": "", "README.txt": "", "guide.pdf": ""})
    assert read_rows(path) == ROWS
    identity = evenhand.audit(path, "race", **HIRED).record.input
    assert identity.name == "a.zip"
    assert identity.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"a.csv": CSV, "b.csv": CSV}, "holds 2 data files"),
        ({"a.csv": CSV * 100}, "the limit in a zip archive"),
        ({"a.db": "SQLite format 3\0"}, "holds a database"),
        ({"[Content_Types].xml": "", "word/document.xml": ""}, "is a Word document"),
        ({"mimetype": "application/vnd.oasis.opendocument.text"}, "is an OpenDocument text"),
    ],
)
def test_other_archives_are_rejected_with_the_cause(members, message, write_zip, monkeypatch):
    monkeypatch.setattr(limits, "MAX_EXTRACTED_BYTES", 1_000)
    with pytest.raises(InputError, match=message):
        read_rows(write_zip(members))


def test_pdf_is_rejected_by_name(write_file):
    with pytest.raises(InputError, match="is a PDF, not a table"):
        read_rows(write_file("%PDF-1.7\n"))
