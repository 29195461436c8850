"""The public function `compute_bisg`."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from evenhand.bisg.estimation import add_probabilities
from evenhand.config.groups import ReadSettings
from evenhand.config.loading import build_settings


def compute_bisg(
    data: Any,
    *,
    surname: str,
    geography: str,
    surname_table: Any,
    geography_table: Any,
    sheet: str | None = None,
    table: str | None = None,
    encoding: str | None = None,
    header: str | Sequence[str] | None = None,
) -> pl.DataFrame:
    """Estimate each person's race and ethnicity from surname and area, by the CFPB's method.

    Args:
        data: A path, a list of paths, a mapping of arrays or a frame.
        surname: The column with surnames.
        geography: The column with ZIP codes, tracts or block groups.
        surname_table: The Census Bureau's surname list, as a path or a frame.
        geography_table: The CFPB's table of adults for that kind of area, as a path or a frame.
        sheet: The sheet of `data`, if it is a workbook.
        table: The table of `data`, if it is a database.
        encoding: The text encoding of `data`, where it is not recognised.
        header: The column names of `data`, if it has no header row.

    Returns:
        The rows of `data` in order, with `p_white`, `p_black`, `p_hispanic`, `p_api`, `p_aian`,
        `p_multiracial` and `bisg_source`. The source says what matched: "both", "surname",
        "geography", or "none", for which the probabilities are null.

    Example:
        >>> import evenhand
        >>> people = evenhand.datasets.auto_loans(n=200)
        >>> surnames, areas = evenhand.datasets.bisg_tables()
        >>> rows = evenhand.compute_bisg(
        ...     people, surname="surname", geography="zip", surname_table=surnames,
        ...     geography_table=areas,
        ... )
        >>> rows["bisg_source"].mode().item()
        'both'
    """
    rows, _ = add_probabilities(
        data,
        build_settings(ReadSettings, locals()),
        surname=surname,
        geography=geography,
        surname_table=surname_table,
        geography_table=geography_table,
    )
    return rows
