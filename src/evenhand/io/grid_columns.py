"""Locates columns in a grid of cells, whose header may repeat a name or have a blank corner."""

import itertools
from collections.abc import Mapping, Sequence

import polars as pl

from evenhand.exceptions import quote_value
from evenhand.io.headers import ColumnSelection, build_repeated_column_error
from evenhand.preprocessing.vocabulary import fold_text


class GridColumns:
    """The index of each selected column under `header`, and notes on how it was found."""

    def __init__(self, header: Sequence[str], selection: ColumnSelection) -> None:
        self.notes: list[str] = []
        self._keywords = selection.columns
        names = [name.strip() for name in header]
        if corner_name := _find_corner_name(names, selection):
            names[0] = corner_name
            self.notes.append(f"Read the unnamed first column as {quote_value(corner_name)}.")
        self._indices_by_repeated_name: dict[str, list[int]] = {}
        for column in selection.columns:
            indices = [index for index, name in enumerate(names) if name == column]
            if len(indices) > 1:
                self._indices_by_repeated_name[column] = indices
        copy_indices = {
            index for indices in self._indices_by_repeated_name.values() for index in indices[1:]
        }
        names = ["" if index in copy_indices else name for index, name in enumerate(names)]
        self.index_by_name = {
            name: index
            for name, index in selection.locate_columns(names).items()
            if index not in copy_indices
        }

    def list_indices(self) -> list[int]:
        """List the indices of the columns that `select_columns` needs."""
        copy_indices = itertools.chain(*self._indices_by_repeated_name.values())
        return sorted({*self.index_by_name.values(), *copy_indices})

    def select_columns(self, columns: Mapping[int, pl.Series]) -> pl.DataFrame:
        """Return the selected columns. Those that share a requested name must be identical."""
        for name, indices in self._indices_by_repeated_name.items():
            if not all(columns[indices[0]].equals(columns[index]) for index in indices[1:]):
                raise build_repeated_column_error(name, indices, self._keywords[name])
        return pl.DataFrame({name: columns[index] for name, index in self.index_by_name.items()})


def _find_corner_name(names: Sequence[str], selection: ColumnSelection) -> str | None:
    """Return the requested name that can only mean the unnamed first column of a count table."""
    if len(names) < 3 or names[0] or not selection.is_count_table:
        return None
    stored_names = {fold_text(name) for name in names[1:] if name}
    missing = [name for name in selection.columns if fold_text(name) not in stored_names]
    is_only_candidate = len(missing) == 1 and len(stored_names) == len(selection.columns) - 1
    return missing[0] if is_only_candidate and selection.columns[missing[0]] == "groups" else None
