"""Uploaded files, and each version of the answers about them."""

import asyncio
import re
import secrets
import shutil
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from evenhand.exceptions import InputError
from evenhand.io.preview import NO_HEADER_INDEX, Preview
from evenhand.io.sheet_cache import SheetCache
from evenhand.preprocessing.labels import Labels
from evenhand.reporting.document import Document
from evenhand.reporting.result import Result
from evenhand.web.form import Answers
from evenhand.web.jobs import DEFAULT_JOB_NAME, JOBS, Job

type Keywords = dict[str, Any]

# The readers detect every other format from the content.
_SIGNIFICANT_SUFFIX = re.compile(r"\.(json|jsonl|ndjson|parquet)(\.gz)?\Z", re.IGNORECASE)
_MAX_FILENAME_LENGTH = 200


class RequestTooLargeError(InputError):
    """A request's body exceeds its size limit."""


@dataclass(frozen=True)
class AuditPlan:
    """The chosen job, its column keywords, and the labels in those columns."""

    job: Job
    settings: Keywords
    labels_by_column: dict[str, Labels]
    numeric_controls: list[str]


@dataclass(frozen=True)
class Report:
    """A result, the call that produced it, and its report with the page's next steps."""

    command: str
    settings: Keywords
    result: Result[Any]
    document: Document
    html: str


@dataclass(frozen=True)
class StoredFile:
    """A working copy under a random name."""

    filename: str  # The user's name for it, which is never part of a path.
    path: Path

    def restore_filename(self, message: str) -> str:
        """Replace the working copy's name in `message` with the user's."""
        return message.replace(str(self.path), self.filename).replace(self.path.name, self.filename)


@dataclass(frozen=True)
class JoinedFile:
    """A second file, with each column's first distinct values."""

    file: StoredFile
    sheet: str | None  # None unless the user chose it.
    preview: Preview
    sample_values: dict[str, list[str]]


@dataclass
class Upload:
    """One version of the answers about a file. Only the tab that made it learns its random `id`.

    Each submission changes a copy, so the version that another tab shows never changes.
    """

    id: str
    file: StoredFile
    job_name: str = DEFAULT_JOB_NAME
    is_demo: bool = False
    joined_file: JoinedFile | None = None
    read_settings: Keywords = field(default_factory=dict)  # The sheet or the encoding.
    sheets: list[str] = field(default_factory=list)
    head_rows: list[list[str]] = field(default_factory=list)
    header_index: int | None = None
    preview: Preview | None = None
    own_sample_values: dict[str, list[str]] = field(default_factory=dict)  # By column.
    suggested_columns: dict[str, list[str]] = field(default_factory=dict)  # By question name.
    answers: Answers = field(default_factory=dict)
    plan: AuditPlan | None = None
    report: Report | None = None
    errors_by_page: dict[str, dict[str, str]] = field(default_factory=dict)
    progress_text: str = "Working"
    # All versions share these two.
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    sheet_cache: SheetCache = field(default_factory=dict)

    @property
    def filename(self) -> str:
        return self.file.filename

    @property
    def path(self) -> Path:
        return self.file.path

    @property
    def job(self) -> Job:
        return JOBS[self.job_name]

    @property
    def sample_values(self) -> dict[str, list[str]]:
        """The first distinct values of each column of the first file, then of the second."""
        joined_values = self.joined_file.sample_values if self.joined_file else {}
        return self.own_sample_values | joined_values | self.own_sample_values

    def get_source_settings(self) -> Keywords:
        """Return the keywords that say how to read the files, except for `on`."""
        settings = dict(self.read_settings)
        if self.preview and self.header_index == NO_HEADER_INDEX:
            settings["header"] = self.preview.columns
        if self.joined_file:
            settings["join"] = self.joined_file.file.path
            if self.joined_file.sheet:
                settings["join_sheet"] = self.joined_file.sheet
        return settings


class UploadStore:
    """The uploads of one server, each in its own subdirectory of `directory`."""

    def __init__(self, directory: Path, max_bytes: int) -> None:
        self.directory = directory
        self.max_bytes = max_bytes
        self.size_limit_message = (
            f"This file is larger than the limit of {max_bytes / 1e6:,.0f} MB. Save a copy with "
            "only the columns that you need, and choose that."
        )
        self._upload_by_id: dict[str, Upload] = {}

    def get_upload(self, upload_id: str) -> Upload | None:
        return self._upload_by_id.get(upload_id)

    async def add_upload(
        self, filename: str, chunks: AsyncIterator[bytes], job_name: str
    ) -> Upload:
        """Store a first file in a new subdirectory."""
        directory = self.directory / secrets.token_hex(8)
        try:
            file = await store_file(directory, filename, chunks)
        except BaseException:
            shutil.rmtree(directory, ignore_errors=True)
            raise
        return self._register_upload(Upload("", file, job_name))

    def copy_upload(self, upload: Upload) -> Upload:
        """Return a new version of `upload`, with its answers but not its errors or report."""
        return self._register_upload(
            replace(upload, answers=dict(upload.answers), errors_by_page={}, report=None)
        )

    def remove_upload(self, upload: Upload) -> None:
        """Remove every version of `upload`, and its files."""
        self._upload_by_id = {
            key: other for key, other in self._upload_by_id.items() if other.file != upload.file
        }
        shutil.rmtree(upload.path.parent, ignore_errors=True)

    def _register_upload(self, upload: Upload) -> Upload:
        upload.id = secrets.token_urlsafe(16)
        self._upload_by_id[upload.id] = upload
        return upload


async def store_file(directory: Path, filename: str, chunks: AsyncIterator[bytes]) -> StoredFile:
    """Write `chunks` to a file with a random name. A failure leaves no partial file."""
    filename = _sanitize_filename(filename)
    suffix = _SIGNIFICANT_SUFFIX.search(filename)
    path = directory / (secrets.token_hex(8) + (suffix[0].lower() if suffix else ""))
    try:
        directory.mkdir(mode=0o700, exist_ok=True)
        with path.open("xb") as stream:
            async for chunk in chunks:
                stream.write(chunk)
    except BaseException as error:
        path.unlink(missing_ok=True)
        if isinstance(error, OSError):
            raise InputError(f"Cannot make a working copy: {error.strerror}.") from None
        raise
    return StoredFile(filename, path)


def _sanitize_filename(filename: str) -> str:
    basename = re.split(r"[/\\]", filename)[-1]
    return "".join(filter(str.isprintable, basename))[-_MAX_FILENAME_LENGTH:] or "data"
