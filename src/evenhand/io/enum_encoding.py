"""Dictionary encoding of text columns, which takes 1/16 of the memory and speeds up grouping."""

import polars as pl

from evenhand.exceptions import InputError, quote_value
from evenhand.io import limits

_MAX_CATEGORY_COUNT = 5_000
_MAX_COMPARED_CATEGORY_COUNT = 8
_SAMPLE_ROW_COUNT = 2_000


class EnumEncoder:
    """Collects each text column's categories across batches, and casts the column to an Enum."""

    def __init__(self) -> None:
        self.dtypes: dict[str, pl.Enum | None] = {}  # None for a high-cardinality column.

    def encode_frame(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Return `frame` with the same values, and its low-cardinality text columns as Enums."""
        text_columns = [column for column in frame if column.dtype == pl.String]
        for column in text_columns:
            if column.name not in self.dtypes:
                sample = column.gather_every(len(column) // _SAMPLE_ROW_COUNT + 1)
                self.dtypes[column.name] = pl.Enum([])
                self._add_categories(sample, max_count=_SAMPLE_ROW_COUNT // 2)
                dtype = self.dtypes[column.name]
                if dtype and len(dtype.categories) > _SAMPLE_ROW_COUNT // 20:
                    # The sample then misses some, and each miss repeats the whole cast.
                    sample = column.gather_every(len(column) // (20 * _SAMPLE_ROW_COUNT) + 1)
                    unseen = sample.filter(sample.cast(dtype, strict=False).is_null())
                    self._add_categories(unseen, max_count=_MAX_CATEGORY_COUNT)
        encoded = self._cast_columns(frame, [column.name for column in text_columns])
        for column in text_columns:
            encoded_column = encoded.get_column(column.name)
            if encoded_column.null_count() > column.null_count():  # It has unseen categories.
                unseen = column.filter(encoded_column.is_null())
                self._add_categories(unseen, max_count=_MAX_CATEGORY_COUNT)
                encoded = encoded.with_columns(self._cast_columns(column.to_frame(), [column.name]))
        return encoded

    def _add_categories(self, values: pl.Series, max_count: int) -> None:
        dtype = self.dtypes[values.name]
        assert dtype is not None
        new_categories = values.drop_nulls().unique()
        if len(dtype.categories) + len(new_categories) > max_count:
            self.dtypes[values.name] = None
        else:
            validate_cell_lengths(new_categories)
            self.dtypes[values.name] = pl.Enum([*dtype.categories, *new_categories.sort()])

    def _cast_columns(self, frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
        casts = [_cast_to_enum(name, dtype) for name in names if (dtype := self.dtypes[name])]
        return frame.with_columns(casts)


def validate_cell_lengths(column: pl.Series) -> None:
    """Raise InputError if `column` has text too long to be a label or a number."""
    if column.dtype == pl.String and (column.str.len_bytes() > limits.MAX_CELL_BYTES).any():
        raise InputError(
            f"A cell of {quote_value(column.name)} is longer than the limit of "
            f"{limits.MAX_CELL_BYTES:,} bytes.",
            hint="Look for an unclosed quotation mark.",
        )


def _cast_to_enum(name: str, dtype: pl.Enum) -> pl.Expr:
    """Cast the column `name` to `dtype`, with null for a value outside its categories."""
    column = pl.col(name)
    if not 0 < len(dtype.categories) <= _MAX_COMPARED_CATEGORY_COUNT:
        return column.cast(dtype, strict=False)
    # Comparing with a few categories takes a third of the time of a hash lookup.
    encoded = pl.lit(None, dtype)
    for category in dtype.categories:
        encoded = pl.when(column == category).then(pl.lit(category, dtype)).otherwise(encoded)
    return encoded.alias(name)
