"""File format detection."""

import re
from pathlib import Path
from typing import Literal

from evenhand.io.archives import build_document_error, detect_zip_format

type FileFormat = Literal[
    "text",
    "workbook",
    "zip",
    "parquet",
    "arrow",
    "delta",
    "duckdb",
    "sqlite",
    "stata",
    "spss",
    "sas",
    "xport",
]

COLUMNAR_FORMATS = ("parquet", "arrow", "delta")
STATISTICAL_FORMATS = ("stata", "spss", "sas", "xport")

_SIGNATURE_PATTERNS: dict[FileFormat, bytes] = {
    "parquet": rb"PAR1\x15",
    "arrow": rb"ARROW1\0",
    "workbook": rb"\xd0\xcf\x11\xe0",
    "sqlite": rb"SQLite format 3\0",
    "duckdb": rb".{8}DUCK.*\0",  # "DUCK" alone could be text.
    "stata": rb"<stata_dta>|[\x66-\x73][\0-\x02]\x01",
    "spss": rb"\$FL[23]@\(#\)",
    "sas": rb"\0{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
_DOCUMENT_SIGNATURES = {"a PDF": b"%PDF-", "a Rich Text document": b"{\\rtf"}


def detect_format(path: Path) -> FileFormat:
    """Detect a file's format from its first bytes, since extensions are often wrong or absent."""
    if path.is_dir():
        return "delta"
    with path.open("rb") as stream:
        prefix = stream.read(32)
    if prefix.startswith(b"PK\x03\x04"):
        return detect_zip_format(path)
    for kind, signature in _DOCUMENT_SIGNATURES.items():
        if prefix.startswith(signature):
            raise build_document_error(kind)
    for file_format, pattern in _SIGNATURE_PATTERNS.items():
        if re.match(pattern, prefix, re.DOTALL):
            return file_format
    return "parquet" if path.suffix.lower() == ".parquet" and prefix else "text"
