"""Splits a text file into UTF-8 blocks of whole lines, and parses the blocks in parallel."""

import codecs
import gzip
import io
import itertools
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import numpy as np
lazy import chardet

from evenhand.exceptions import InputError, Message, Parameter, quote_value
from evenhand.io import limits

BLOCK_BYTES = 8 << 20
_HEAD_BYTES = 1 << 20
_WORKER_COUNT = 2  # Polars parses each block on every core, so more would only take memory.
# Without "ascii", chardet calls a plain sample Windows-1252, which would garble later UTF-8.
_DETECTED_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252"]
_UTF8_COMPATIBLE_ENCODINGS = ("ascii", "utf-8-sig")
_GZIP_SIGNATURE = b"\x1f\x8b"
_ENCODING_HINT = (
    t"Save the file as CSV UTF-8, or name its encoding, such as {Parameter('encoding', 'cp1252')}."
)


class Block(NamedTuple):
    """Whole lines of a file, in UTF-8."""

    content: bytes
    is_first: bool
    is_last: bool


class LineError(Exception):
    """A malformed line. `line_number` counts from 1 in its block; `problem` follows "Line N"."""

    def __init__(self, line_number: int, problem: str, hint: Message = "") -> None:
        self.line_number = line_number
        self.problem = problem
        self.hint = hint


class TextFile:
    """A text file, optionally gzipped. Without `encoding`, it is detected from the first block."""

    def __init__(self, path: Path, encoding: str | None, block_bytes: int | None = None) -> None:
        self.path = path
        self._block_bytes = block_bytes or BLOCK_BYTES
        with self._open_stream() as stream:
            sample = stream.read(BLOCK_BYTES)
        if not sample.strip():
            raise InputError("The file is empty.")
        try:
            name = codecs.lookup(encoding or _detect_encoding(sample)).name
            self.encoding = "utf-8" if name in _UTF8_COMPATIBLE_ENCODINGS else name
            head = sample[:_HEAD_BYTES].decode(self.encoding, "replace")
        except LookupError:
            raise InputError(
                f"There is no encoding {quote_value(encoding)}.",
                hint="Try utf-8, utf-16 or cp1252.",
                field="encoding",
            ) from None
        self.head = head.removeprefix("\ufeff")

    def parse_blocks[T](
        self, parse_block: Callable[[Block], T], *, has_quoted_cells: bool
    ) -> Iterator[T]:
        """Yield `parse_block(block)` for each block in order.

        A LineError becomes an InputError with the line's number in the file. With
        `has_quoted_cells`, a block does not end between quotation marks.
        """
        pending: deque[Future[T]] = deque()
        parsed_count = 0
        contents = itertools.chain(self._read_blocks(has_quoted_cells), [b""])
        try:
            with ThreadPoolExecutor(_WORKER_COUNT) as pool:
                for index, (content, next_content) in enumerate(itertools.pairwise(contents)):
                    block = Block(content, is_first=index == 0, is_last=not next_content)
                    pending.append(pool.submit(parse_block, block))
                    while len(pending) > (0 if block.is_last else _WORKER_COUNT):
                        yield pending.popleft().result()
                        parsed_count += 1
        except LineError as error:
            line_number = self._count_lines(parsed_count, has_quoted_cells)
            line_number += error.line_number
            raise InputError(f"Line {line_number} {error.problem}", hint=error.hint) from None
        except UnicodeError:
            raise InputError(
                f"The file is not {self.encoding} text.", hint=_ENCODING_HINT
            ) from None

    def _count_lines(self, block_count: int, has_quoted_cells: bool) -> int:
        """Count the lines in the first `block_count` blocks, by reading them again."""
        blocks = itertools.islice(self._read_blocks(has_quoted_cells), block_count)
        return sum(map(count_line_breaks, blocks))

    def _open_stream(self) -> IO[bytes]:
        with self.path.open("rb") as stream:
            is_gzipped = stream.read(2) == _GZIP_SIGNATURE
        return cast(IO[bytes], gzip.open(self.path) if is_gzipped else self.path.open("rb"))

    def _read_blocks(self, has_quoted_cells: bool) -> Iterator[bytes]:
        with self._open_stream() as binary_stream:
            stream: IO[Any] = binary_stream
            if self.encoding != "utf-8" or "\n" not in self.head:  # It also translates a lone CR.
                stream = io.TextIOWrapper(binary_stream, self.encoding)
            while content := _read_whole_lines(stream, self._block_bytes):
                if has_quoted_cells and b'"' in content and _count_quotes(content) % 2:
                    content += _read_to_closing_quote(stream)
                yield content.removeprefix(codecs.BOM_UTF8)


def count_line_breaks(content: bytes) -> int:
    """Count the LF, CR and CRLF line breaks in `content`."""
    return content.count(b"\n") + content.count(b"\r") - content.count(b"\r\n")


def decode_utf8(content: bytes) -> str:
    """Decode `content`, or raise LineError for the first line that is not UTF-8."""
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        line_number = count_line_breaks(content[: error.start]) + 1
        raise LineError(line_number, "is not utf-8 text.", _ENCODING_HINT) from None


def read_text_file(path: Path, encoding: str | None) -> str:
    """Read a whole file of prose, such as a résumé or a prompt."""
    try:
        content = path.read_bytes()
        text = content.decode(encoding or _detect_encoding(content))
    except (OSError, LookupError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or f"it is not {encoding or 'valid'} text"
        raise InputError(f"Cannot read a text file: {reason}.", field="documents") from None
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def _detect_encoding(sample: bytes) -> str:
    match = chardet.detect(sample, max_bytes=len(sample), include_encodings=_DETECTED_ENCODINGS)
    if match["encoding"] is None:
        raise InputError(
            f"The file is not text in UTF-8, UTF-16 or Windows-1252, nor another kind of table. "
            f"Its type is {match['mime_type']}.",
            hint=t"If it is text, set {Parameter('encoding')}.",
        )
    return match["encoding"]


def _encode_utf8(chunk: str | bytes) -> bytes:
    return chunk.encode() if isinstance(chunk, str) else chunk


def _read_whole_lines(stream: IO[Any], byte_count: int) -> bytes:
    """Read `byte_count` bytes and the rest of the last line."""
    if not isinstance(stream, io.BufferedReader):
        return _encode_utf8(stream.read(byte_count)) + _read_line(stream)
    start = stream.tell()  # Looking ahead saves copying the block to extend it.
    stream.seek(start + byte_count)
    size = byte_count + len(_read_line(stream))
    stream.seek(start)
    return stream.read(size)


def _count_quotes(content: bytes) -> int:
    """Several times as fast as `bytes.count` where quotation marks are frequent."""
    return int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord('"')))


def _read_line(stream: IO[Any]) -> bytes:
    line = _encode_utf8(stream.readline(limits.MAX_LINE_BYTES))
    if len(line) >= limits.MAX_LINE_BYTES:
        raise InputError(f"A line is longer than the limit of {limits.MAX_LINE_BYTES:,} bytes.")
    return line


def _read_to_closing_quote(stream: IO[Any]) -> bytes:
    """Read lines until a quote closes, or up to the cell limit: an inch mark never closes."""
    lines = bytearray()
    while len(lines) <= limits.MAX_CELL_BYTES and (line := _read_line(stream)):
        lines += line
        if line.count(b'"') % 2:
            break
    return bytes(lines)
