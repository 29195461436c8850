"""Tells zip-based formats apart, and extracts the one table of a zip archive."""

import shutil
import tempfile
from pathlib import Path, PurePosixPath
from typing import Literal
lazy import zipfile

from evenhand.exceptions import InputError, quote_value
from evenhand.io import limits
from evenhand.io.directories import is_ignored
from evenhand.io.engine_errors import translate_engine_errors

_DOCUMENT_KIND_BY_MEMBER = {
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "Index/Document.iwa": "a Numbers or Pages document",
}
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "content.xml"}
_DOCUMENTATION_SUFFIXES = {".pdf", ".doc", ".docx", ".md", ".html", ".rtf"}
_ENCRYPTED_FLAG = 0x1


def build_document_error(kind: str) -> InputError:
    """Build the error for a file of `kind`, such as "a PDF", that was given as data."""
    return InputError(
        f"The file is {kind}, not a table of data.", hint="Export the table as CSV or xlsx."
    )


def detect_zip_format(path: Path) -> Literal["workbook", "zip"]:
    """Return the format of a file with a zip signature, or raise InputError for a document."""
    if not zipfile.is_zipfile(path):  # It is truncated, which its reader reports.
        return "zip"
    subject = quote_value(path.name, 200)
    with (
        translate_engine_errors(subject, include_file_errors=True),
        zipfile.ZipFile(path) as archive,
    ):
        names = set(archive.namelist())
        for member_name, kind in _DOCUMENT_KIND_BY_MEMBER.items():
            if member_name in names:
                raise build_document_error(kind)
        if "mimetype" in names:
            with archive.open("mimetype") as stream:
                if stream.read(100).endswith(b"opendocument.text"):
                    raise build_document_error("an OpenDocument text")
    return "zip" if _WORKBOOK_MEMBERS.isdisjoint(names) else "workbook"


def extract_table(path: Path, temp_directory: Path) -> Path:
    """Extract the archive's one data file under `temp_directory`, and return its path."""
    with zipfile.ZipFile(path) as archive:
        members = [
            member
            for member in archive.infolist()
            if not member.is_dir() and not is_ignored(Path(member.filename))
            if Path(member.filename).suffix.lower() not in _DOCUMENTATION_SUFFIXES
        ]
        if len(members) != 1:
            raise InputError(
                f"The zip archive holds {len(members):,} data files, and must hold one.",
                hint="Extract it, and give the files to read.",
            )
        (member,) = members
        name = PurePosixPath(member.filename).name
        if member.flag_bits & _ENCRYPTED_FLAG:
            raise InputError("The zip archive has a password.", hint="Extract it first.")
        if member.file_size > limits.MAX_EXTRACTED_BYTES:
            raise InputError(
                f"{quote_value(name)} is {member.file_size:,} bytes uncompressed, and the limit "
                f"in a zip archive is {limits.MAX_EXTRACTED_BYTES:,}.",
                hint="Extract it first.",
            )
        target_path = Path(tempfile.mkdtemp(dir=temp_directory), f"table{Path(name).suffix}")
        try:
            with archive.open(member) as stream, target_path.open("xb") as target:
                shutil.copyfileobj(stream, target)
        except NotImplementedError:  # Windows compresses large files with Deflate64.
            raise InputError(
                "The zip archive's compression method is not supported.", hint="Extract it first."
            ) from None
    return target_path
