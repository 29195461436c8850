"""Adds the columns of a second table to the rows whose key matches."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import narwhals.stable.v2 as nw
import polars as pl

from evenhand.exceptions import InputError, format_values, quote_value
from evenhand.io.column_aliases import build_column_aliases
from evenhand.io.headers import ColumnSelection
from evenhand.io.row_numbers import format_row_numbers
from evenhand.io.source import Source
from evenhand.preprocessing.vocabulary import NULL_LABELS, fold_text


class JoinKeys(NamedTuple):
    """The key columns of the first table, and their names in the second."""

    left: list[str]
    right: list[str]


def parse_join_keys(on: Sequence[str]) -> JoinKeys:
    """Parse each entry of `on`, which is COL, or COL=OTHER where the two names differ."""
    pairs = [entry.partition("=") for entry in on]
    return JoinKeys([left for left, _, _ in pairs], [right or left for left, _, right in pairs])


def fetch_columns(source: Source) -> dict[str, pl.Series]:
    """Load `source` into memory. Rows in a remote engine are never fetched."""
    if not source.paths and not source.frame.implementation.is_polars():
        raise InputError(
            "A DuckDB, Ibis or Spark table cannot be joined here.",
            hint="Join the tables in their engine, and pass the result.",
            field="join",
        )
    name_by_alias = {alias: name for name, alias in source.column_aliases.items()}
    frame = source.collect(source.frame)
    return {name_by_alias.get(column.name, column.name): column for column in frame}


def select_joined_columns(
    right_columns: dict[str, pl.Series], keys: JoinKeys, selection: ColumnSelection
) -> dict[str, pl.Series]:
    """Return the columns that the second table supplies, under the names that the user typed."""
    requested_names = {fold_text(name): name for name in selection.columns}
    key_names = {fold_text(name) for name in (*keys.left, *keys.right)}
    return {
        requested_names.get(fold_text(name), name): column
        for name, column in right_columns.items()
        if fold_text(name) not in key_names
        and (selection.include_all_columns or fold_text(name) in requested_names)
    }


def join_columns(
    source: Source,
    key_names: Sequence[str],
    right_keys: list[pl.Series],
    joined_columns: dict[str, pl.Series],
    selection: ColumnSelection,
) -> Source:
    """Left-join `joined_columns` to `source`, keeping its rows and their order."""
    columns = fetch_columns(source)
    left, right, notes = _normalize_keys([columns[name] for name in key_names], right_keys)
    lookup = _build_lookup(right, list(joined_columns.values()))
    indices = left.join(lookup, on=left.columns, how="left", maintain_order="left")["index"]
    if indices.null_count() == len(indices):
        raise InputError(
            f"No row matches the joined table on {format_values(key_names)}.",
            hint="Name a column that identifies a person in the same way in both.",
            field="on",
        )
    stored_names = {fold_text(name) for name in columns}
    for name, column in joined_columns.items():
        if fold_text(name) not in stored_names:
            columns[name] = column.gather(indices)
        elif name in selection.columns:
            _validate_shared_column(name, columns[name], column.gather(indices), indices)
    unused_count = lookup.height - indices.drop_nulls().n_unique()
    unused_count += right.height - right.drop_nulls().height
    summary = (
        f"Joined a second table on {format_values(key_names)}. Rows with no match, for which its "
        f"columns are blank: {indices.null_count():,} of {len(indices):,}. "
        f"Its entries that match no row: {unused_count:,}."
    )
    aliases = build_column_aliases(columns, is_polars=True)
    frame = pl.DataFrame({aliases.get(name, name): column for name, column in columns.items()})
    return replace(
        source,
        frame=nw.from_native(frame.lazy()),
        row_count=frame.height,
        column_aliases=aliases,
        notes=[*source.notes, summary, *notes],
    )


def _normalize_keys(
    left_keys: list[pl.Series], right_keys: list[pl.Series]
) -> tuple[pl.DataFrame, pl.DataFrame, list[str]]:
    """Return both tables' keys as text, and notes on how they are compared.

    A spreadsheet turns 007 into 7, so leading zeros and case are ignored, unless either table
    has two keys that differ only in those.
    """
    left = {}
    right = {}
    notes = []
    for index, pair in enumerate(zip(left_keys, right_keys, strict=True)):
        exact = [_convert_to_text(keys) for keys in pair]
        relaxed = [keys.str.to_lowercase().str.replace(r"^0+([0-9]+)$", "$1") for keys in exact]
        is_lossless = all(a.n_unique() == b.n_unique() for a, b in zip(exact, relaxed, strict=True))
        left[f"key {index}"], right[f"key {index}"] = relaxed if is_lossless else exact
        if is_lossless and (count := _count_matches(*relaxed) - _count_matches(*exact)):
            notes.append(
                f"Rows whose {quote_value(pair[0].name)} matches only when leading zeros and "
                f"case are ignored: {count:,}."
            )
    return pl.DataFrame(left), pl.DataFrame(right), notes


def _convert_to_text(values: pl.Series) -> pl.Series:
    """Trim `values`, write 7.0 as 7, and replace each null token with null."""
    text = values.cast(pl.String).str.strip_chars().str.replace(r"^([0-9]+)\.0$", "$1")
    is_null = text.str.to_lowercase().is_in(list(NULL_LABELS))
    return text.set(is_null.fill_null(False), None)


def _count_matches(left: pl.Series, right: pl.Series) -> int:
    return int(left.is_in(right.implode()).sum())


def _build_lookup(keys: pl.DataFrame, columns: list[pl.Series]) -> pl.DataFrame:
    """Map each key to its row's `index`. A key may repeat only with the same `columns`."""
    values = [column.alias(f"value {index}") for index, column in enumerate(columns)]
    rows = keys.with_columns(values).with_row_index().drop_nulls(keys.columns)
    rows = rows.unique(rows.columns[1:], keep="first", maintain_order=True)
    conflicts = rows.filter(pl.struct(keys.columns).is_duplicated())
    if conflicts.height:
        first_conflict = conflicts.join(conflicts.head(1), on=keys.columns, how="semi")
        row_numbers = format_row_numbers((first_conflict["index"] + 1).sort().to_list(), "data row")
        raise InputError(
            "The join would count people more than once. Keys that have several different rows "
            f"in the joined table: {conflicts.n_unique(keys.columns):,}. The first is on "
            f"{row_numbers}.",
            hint="Keep one row for each person there, or join on more columns.",
            field="on",
        )
    return rows.select("index", *keys.columns)


def _validate_shared_column(
    name: str, left: pl.Series, right: pl.Series, indices: pl.Series
) -> None:
    """Reject a requested column that both tables have, unless they agree on every matched row."""
    is_different = _convert_to_text(left).ne_missing(_convert_to_text(right))
    row_numbers = (is_different & indices.is_not_null()).arg_true() + 1
    if len(row_numbers):
        raise InputError(
            f"Both tables have the column {quote_value(name)}, and they differ on "
            f"{format_row_numbers(row_numbers.to_list(), 'data row')}.",
            hint="Rename it in the table that should not supply it.",
            field="join",
        )
