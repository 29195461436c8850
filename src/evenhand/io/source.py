"""The common representation of every opened file and frame."""

from collections.abc import Collection, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import narwhals.stable.v2 as nw
import polars as pl

from evenhand.config.types import DateOrder, DecimalMark

type Frame = nw.LazyFrame[Any]


@dataclass
class Source:
    """The requested columns as one lazy frame, addressed by the names that the user typed.

    Select a column with `get_column`. A name that its engine would parse as a pattern or a path,
    such as `*` on polars or `a.b` on Spark, has an alias in `frame`.
    """

    frame: Frame
    name: str
    paths: tuple[Path, ...] = ()
    row_count: int | None = None  # None if counting would take a query.
    dropped_row_counts: dict[str, int] = field(default_factory=dict)  # By reason.
    notes: list[str] = field(default_factory=list)  # Report text on how the data was read.
    sha256_future: Future[str | None] | None = None
    join_sha256_future: Future[str | None] | None = None
    column_aliases: dict[str, str] = field(default_factory=dict)
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    may_have_decimal_comma: bool = False  # The file's format makes 1.234 ambiguous.
    # The rows as they were read. A copy of this source may have distinct values in `frame`.
    original: Source | None = None

    def get_alias(self, column: str) -> str:
        """Return the name of `column` in `frame`."""
        return self.column_aliases.get(column, column)

    def get_column(self, column: str) -> nw.Expr:
        """Return the expression that selects `column`."""
        return nw.col(self.get_alias(column))

    def get_dtype(self, column: str) -> nw.dtypes.DType:
        """Return the data type of `column`."""
        return self.frame.collect_schema()[self.get_alias(column)]

    def get_sha256(self) -> str | None:
        """Wait for the digest of the input files, or return None for a frame.

        Call it inside `open_source`'s `with` block, because leaving the block cancels the hashing.
        """
        return self.sha256_future.result() if self.sha256_future else None

    def get_identity(self) -> tuple[str, str | None, str | None]:
        """Return the fields of a record's `InputIdentity`. Like `get_sha256`, it waits."""
        join_sha256 = self.join_sha256_future.result() if self.join_sha256_future else None
        return self.name, self.get_sha256(), join_sha256

    def collect(self, query: Frame) -> pl.DataFrame:
        """Run `query` in the engine that holds the rows, and fetch its result."""
        native = query.to_native()
        if isinstance(native, pl.LazyFrame):
            return native.collect(engine="streaming")
        return pl.DataFrame(query.collect(backend="pyarrow").to_native())

    def map_values(
        self, value: nw.Expr, mapping: Mapping[Any, Any], dtype: nw.dtypes.DType
    ) -> nw.Expr:
        """Replace each value with its entry in `mapping`, or with null if it has none."""
        if not mapping:
            return nw.lit(None, dtype)
        if self.frame.implementation in (nw.Implementation.POLARS, nw.Implementation.DUCKDB):
            return value.replace_strict(mapping, default=None, return_dtype=dtype)

        # Ibis would use a map type, which most warehouses lack, and Spark Connect would fail.
        def build_binary_search(keys: list[Any]) -> nw.Expr:
            results = {mapping[key] for key in keys}
            if len(results) == 1:
                return nw.lit(results.pop(), dtype)
            middle = len(keys) // 2
            return (
                nw.when(value.is_in(keys[:middle]))
                .then(build_binary_search(keys[:middle]))
                .otherwise(build_binary_search(keys[middle:]))
            )

        keys = sorted(mapping, key=mapping.__getitem__)
        return nw.when(value.is_in(keys)).then(build_binary_search(keys))

    def describe_first_row(self, column: str, values: Collection[str]) -> str:
        """Return a sentence that locates the first of `values` in `column`, or "".

        Only polars keeps rows in order.
        """
        original = self.original or self
        frame = original.frame.to_native()
        alias = original.get_alias(column)
        if not isinstance(frame, pl.LazyFrame) or alias not in frame.collect_schema():
            return ""
        is_match = (
            pl.col(alias)
            .cast(pl.String)
            .str.strip_chars()
            .is_in([value.strip() for value in values])
        )
        index = frame.select(is_match.arg_true().first()).collect().item()
        return "" if index is None else f" See data row {index + 1}."

    def add_note(self, note: str) -> None:
        """Append `note` to `notes`, unless it is already there."""
        if note not in self.notes:
            self.notes.append(note)


def is_text_dtype(dtype: nw.dtypes.DType) -> bool:
    """Whether `dtype` holds strings, dictionary-encoded or not."""
    return dtype in (nw.String, nw.Categorical, nw.Enum)
