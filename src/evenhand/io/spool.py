"""Compact storage for parsed rows, so that a file's text is parsed only once."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from evenhand.io.enum_encoding import EnumEncoder, validate_cell_lengths

MIN_ROWS_TO_CONVERT = 10_000  # Converting a smaller batch costs more than it saves.
_MAX_MEMORY_BYTES = 100_000_000
_MIN_BATCHES_PER_SPILL = 8
_STRING_VIEW_BYTES = 16  # Per cell. `estimated_size` omits it.


class RowSpool:
    """Accumulates rows with labels encoded, and spills to disk above `_MAX_MEMORY_BYTES`."""

    def __init__(self, get_temp_directory: Callable[[], Path]) -> None:
        self.row_count: int | None = 0  # None once a scan has been added.
        self._get_temp_directory = get_temp_directory
        self._parts: list[pl.LazyFrame] = []
        self._buffer: list[pl.DataFrame] = []
        self._total_bytes = 0.0
        self._encoder = EnumEncoder()

    def add_frame(self, frame: pl.DataFrame) -> None:
        """Append rows that are in memory."""
        if self.row_count is not None:
            self.row_count += frame.height
        if self._encoder.dtypes or frame.height >= MIN_ROWS_TO_CONVERT:
            frame = self._encoder.encode_frame(frame)
        for column in frame:
            validate_cell_lengths(column)
        if self._buffer and frame.schema != self._buffer[0].schema:
            self._flush_buffer()
        self._buffer.append(frame)
        text_cell_count = frame.height * frame.dtypes.count(pl.String())
        self._total_bytes += frame.estimated_size() + _STRING_VIEW_BYTES * text_cell_count
        if self._total_bytes > _MAX_MEMORY_BYTES and len(self._buffer) >= _MIN_BATCHES_PER_SPILL:
            self._flush_buffer()

    def add_scan(self, scan: pl.LazyFrame) -> None:
        """Append rows that stay in their file."""
        self._flush_buffer()
        self._parts.append(scan)
        self.row_count = None

    def build_frame(self) -> pl.LazyFrame:
        """Concatenate all rows in order. A column whose type differs between files becomes text."""
        self._flush_buffer()
        if len(self._parts) < 2:
            return self._parts[0] if self._parts else pl.LazyFrame()
        schemas = [part.collect_schema() for part in self._parts]
        names = dict.fromkeys(name for schema in schemas for name in schema)
        dtypes = {name: self._get_common_dtype(name, schemas) for name in names}
        parts = [
            part.cast({name: dtypes[name] for name in schema if schema[name] != dtypes[name]})
            for part, schema in zip(self._parts, schemas, strict=True)
        ]
        return pl.concat(parts, how="diagonal")

    def _get_common_dtype(self, name: str, schemas: list[pl.Schema]) -> pl.DataType:
        dtypes = [schema[name] for schema in schemas if name in schema]
        if all(dtype == dtypes[0] for dtype in dtypes):
            return dtypes[0]
        enum_dtype = self._encoder.dtypes.get(name)
        has_scans = self.row_count is None  # The encoder has not seen a scan's categories.
        if enum_dtype and not has_scans and all(dtype == pl.Enum for dtype in dtypes):
            return enum_dtype
        return pl.String()

    def _flush_buffer(self) -> None:
        if not self._buffer:
            return
        frame = pl.concat(self._buffer)
        self._buffer = []
        if self._total_bytes <= _MAX_MEMORY_BYTES:
            self._parts.append(frame.lazy())
        else:
            path = self._get_temp_directory() / f"{len(self._parts)}.arrow"
            frame.write_ipc(path)
            self._parts.append(pl.scan_ipc(path, glob=False))
