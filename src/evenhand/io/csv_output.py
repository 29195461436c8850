"""CSV in which users' text stays text when a spreadsheet opens it."""

import polars as pl
import polars.selectors as cs

# A negative number is not a formula.
_FORMULA_PATTERN = r"^(\s*[=+@]|\s*-.*[^\d.]|[\t\r])"
_FORMULA_PREFIXES = ("=", "+", "-", "@")


def format_csv(table: pl.DataFrame) -> str:
    """Return `table` as CSV. Text that a spreadsheet would run as a formula gets a quote."""
    table = table.with_columns(
        column.cast(pl.String).str.replace(_FORMULA_PATTERN, "'${1}")
        for column in table.select(cs.string(include_categorical=True), cs.enum())
        if _has_formula(column)
    )
    escaped_names = {
        name: f"'{name}" for name in table.columns if name.lstrip().startswith(_FORMULA_PREFIXES)
    }
    return table.rename(escaped_names).write_csv()


def _has_formula(column: pl.Series) -> bool:
    """Search `column`, which takes a quarter of the time of a replacement."""
    values = column.dtype.categories if isinstance(column.dtype, pl.Enum) else column
    return bool(values.cast(pl.String).str.contains(_FORMULA_PATTERN).any())
