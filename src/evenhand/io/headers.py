"""Finds the header row, and matches its cells to the column names that the user typed."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from evenhand.exceptions import InputError, Parameter, format_values, quote_value, suggest_match
from evenhand.io import limits
from evenhand.preprocessing.column_roles import select_person_id_names
from evenhand.preprocessing.vocabulary import fold_text

COUNT_KEYWORDS = {"count", "total", "selected", "not_selected"}
FLOAT_KEYWORDS = {"score", "amount", "actual", "weight", "probabilities"}
NUMERIC_KEYWORDS = {*COUNT_KEYWORDS, *FLOAT_KEYWORDS, "pay", "bonus", "hours", "fte", "merit"}
_EMAIL = re.compile(r"\S+@\S+\.\w+")
_COPY_NAME = re.compile(r"(.+)\(([1-9]\d{0,3})\)")  # Folded, so it has no spaces.


@dataclass(frozen=True)
class ColumnSelection:
    """The columns to read. `columns` maps each requested name to the keyword that names it."""

    columns: Mapping[str, str]
    include_all_columns: bool = False
    include_person_ids: bool = False  # The columns whose names suggest the ID of a person.
    optional_columns: Collection[str] = ()  # Read if they are present.
    header: Sequence[str] = ()  # The names for a file that has no header row.
    header_index: int | None = None  # The header row, if it is not to be detected.

    @property
    def is_count_table(self) -> bool:
        return not COUNT_KEYWORDS.isdisjoint(self.columns.values())

    def count_matches(self, row: Sequence[str]) -> int:
        """Count the requested names that occur in `row`."""
        cells = fold_text("\0".join(map(str, row))).split("\0")  # One call, however wide the row.
        return sum(
            name in cells or bool(_find_copy_indices(name, cells))
            for name in map(fold_text, self.columns)
        )

    def find_header_index(self, rows: Sequence[Sequence[str]]) -> int:
        """Return the index of the row with the most requested names.

        Ties go to the first widest row. If no row has any, the first nearly widest row wins.
        """
        if self.header_index is not None:
            return self.header_index
        match_counts = [self.count_matches(row) for row in rows]
        max_match_count = max(match_counts)
        indices = [index for index, count in enumerate(match_counts) if count == max_match_count]
        index = _find_widest_row(rows, indices, is_exact=max_match_count > 0)
        if max_match_count == len(self.columns) or not _is_data_row(rows, index):
            return index
        # A column is missing, and its error must not list a person's cells as the columns.
        index = _find_widest_row(rows, range(len(rows)), is_exact=False)
        if _is_data_row(rows, index):
            raise InputError(
                f"No row has the column names {format_values(self.columns.keys())}, and the "
                "file seems to have no header row.",
                hint=t"Name all its columns, in order, with {Parameter('header')}.",
            )
        return index

    def locate_columns(self, header: Sequence[str]) -> dict[str, int]:
        """Map the output name of each selected column to its index in `header`."""
        header = [name if name.strip() else f"column {n}" for n, name in enumerate(header, 1)]
        if len(header) > limits.MAX_COLUMN_COUNT:
            raise InputError(
                f"There are {len(header):,} columns, and the limit is {limits.MAX_COLUMN_COUNT:,}.",
                hint="Remove the columns that you do not need.",
            )
        folded_header = [fold_text(name) for name in header]
        requested_indices = {
            column: _find_column_index(column, keyword, header, folded_header)
            for column, keyword in self.columns.items()
        }
        for column in self.optional_columns:
            if fold_text(column) in folded_header:
                requested_indices[column] = folded_header.index(fold_text(column))
        if not (self.include_all_columns or self.include_person_ids):
            return requested_indices
        indices = _name_all_columns(header, requested_indices)
        if self.include_all_columns:
            return indices | requested_indices
        id_names = select_person_id_names(name for name in indices if name not in self.columns)
        return requested_indices | {name: indices[name] for name in id_names}


def _find_widest_row(
    rows: Sequence[Sequence[str]], indices: Iterable[int], *, is_exact: bool
) -> int:
    """Return the first of `indices` whose row is the widest, or unless `is_exact` nearly so."""
    width_by_index = {index: _count_header_cells(rows[index]) for index in indices}
    max_width = max(width_by_index.values())
    min_width = max_width if is_exact else min(max_width, max(2, 0.7 * max_width))
    return next(index for index, width in width_by_index.items() if width >= min_width)


def _count_header_cells(row: Sequence[str]) -> int:
    """Count the filled cells, and the blank corner cell above a table's row labels."""
    filled = [bool(cell.strip()) for cell in row]
    return sum(filled) + (filled[:3] == [False, True, True])


def _is_data_row(rows: Sequence[Sequence[str]], index: int) -> bool:
    """Whether a row has an email address, or a cell that a different row has in its column."""
    row = rows[index]
    return any(_EMAIL.fullmatch(cell.strip()) for cell in row) or any(
        cell.strip() and cell == other_cell
        for other in rows[index + 1 :]
        if other != row
        for cell, other_cell in zip(row, other, strict=False)
    )


def count_nonblank_rows(rows: Iterable[Sequence[str]]) -> int:
    """Count the rows that have text in any cell."""
    return sum(any(cell.strip() for cell in row) for row in rows)


def _name_all_columns(header: Sequence[str], requested_indices: dict[str, int]) -> dict[str, int]:
    """Give every column a unique name. A requested column keeps the user's spelling."""
    requested_names = {index: name for name, index in requested_indices.items()}
    name_counts = Counter(requested_indices.keys())
    indices: dict[str, int] = {}
    for index, cell in enumerate(header):
        if index in requested_names:
            name = requested_names[index]
        else:
            name = cell.strip()
            name_counts[name] += 1
            if name_counts[name] > 1:
                name = f"{name} ({name_counts[name]})"
        indices[name] = index
    return indices


def _find_column_index(
    column: str, keyword: str, header: Sequence[str], folded_header: Sequence[str]
) -> int:
    folded_column = fold_text(column)
    folded_matches = [index for index, name in enumerate(folded_header) if name == folded_column]
    exact_matches = [index for index in folded_matches if header[index].strip() == column]
    matches = exact_matches or folded_matches or _find_copy_indices(folded_column, folded_header)
    if not matches:
        names = [name.strip() for name in header if name.strip()]
        raise InputError(
            f"There is no column {quote_value(column)}.{suggest_match(str(column), names)} "
            f"The columns are {format_values(names, 30) or 'unnamed'}.",
            field=keyword,
        )
    if len(matches) > 1:
        raise build_repeated_column_error(column, matches, keyword)
    return matches[0]


def _find_copy_indices(folded_column: str, folded_header: Sequence[str]) -> list[int]:
    """Return the index of the second "race" for "race (2)", as a list that is empty if none."""
    match = _COPY_NAME.fullmatch(folded_column)
    if not match:
        return []
    indices = [index for index, name in enumerate(folded_header) if name == match[1]]
    number = int(match[2])
    return indices[number - 1 : number] if len(indices) > 1 else []


def build_repeated_column_error(column: str, indices: Sequence[int], keyword: str) -> InputError:
    """Build the error for a requested name that the columns at `indices` share."""
    column_numbers = " and ".join(str(index + 1) for index in indices[:5])
    return InputError(
        f"The column {quote_value(column)} is repeated, as columns {column_numbers}.",
        hint=f"Rename or remove one, or choose one by its number, as in {f'{column} (2)'!r}.",
        field=keyword,
    )
