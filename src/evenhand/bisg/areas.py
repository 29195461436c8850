"""The CFPB's tables of adults by area, and the matching of area codes to them."""

from typing import Any

import polars as pl

from evenhand.bisg.tables import (
    RACES,
    ReferenceTable,
    convert_to_text,
    get_column,
    match_remaining_values,
    open_table,
    parse_non_negative_numbers,
    validate_unique_keys,
)
from evenhand.exceptions import InputError, format_values

_ZIP_WIDTH = 5
# From the smallest area up, since a table may also name the areas that contain its own.
_CODE_WIDTHS = {
    "ZCTA5": _ZIP_WIDTH,
    "GEOID10_BlkGrp": 12,
    "GEOID20_BlkGrp": 12,
    "GEOID10_Tract": 11,
    "GEOID20_Tract": 11,
}
# The CFPB counts a race with "some other race", and Asian with Pacific Islander, as one race.
_SINGLE_RACE_COLUMNS = {
    "white": ("NH_White_alone", "NH_White_Other"),
    "black": ("NH_Black_alone", "NH_Black_Other"),
    "api": ("NH_API_alone", "NH_API_Other", "NH_Asian_HPI", "NH_Asian_HPI_Other"),
    "aian": ("NH_AIAN_alone", "NH_AIAN_Other"),
}


def load_area_table(data: Any) -> ReferenceTable:
    """Read each area's adults by race, without empty areas and Puerto Rico."""
    with open_table(data, "geography_table") as table:
        codes = get_column(table, *_CODE_WIDTHS)
        width = {name.lower(): width for name, width in _CODE_WIDTHS.items()}[codes.name]
        codes = _normalize_codes(codes.cast(pl.String), width).alias(codes.name)
        if codes.has_nulls():
            raise InputError(f"Column {codes.name!r} must hold codes of {width} digits.")
        validate_unique_keys(codes)
        counts = _count_adults(table)
        # The surname list does not cover Puerto Rico.
        is_puerto_rico = codes.str.contains("^00[6-9]" if width == _ZIP_WIDTH else "^72")
        is_used = ~is_puerto_rico & (counts.sum_horizontal() > 0)
        counts = counts.filter(is_used)
        if absent_races := [race for race in RACES if not counts[race].sum()]:
            raise InputError(
                f"No area has anyone who is {format_values(absent_races)}.",
                hint="Give the whole national table.",
            )
    return ReferenceTable(codes.filter(is_used), counts)


def match_areas(codes: pl.Series, table: ReferenceTable) -> pl.Series:
    """Return the row of `table` for each of `codes`, or null."""
    codes = convert_to_text(codes)
    return match_remaining_values(
        codes,
        table.get_indices(codes),
        lambda distinct: table.get_indices(_normalize_codes(distinct, len(table.keys[0]))),
    )


def _normalize_codes(codes: pl.Series, width: int) -> pl.Series:
    """Restore leading zeros and remove a ZIP+4 suffix. A code of another length is null."""
    suffix_pattern = r"(?:\.0*|\s*[\p{Pd} ]\s*[0-9]{0,4})?"
    # Spreadsheets keep zeros with '02134 or ="02134". An address has its state first.
    prefix_pattern = r"""(?:'|="|[A-Za-z]{2},?\s+)?"""
    digits = pl.lit(codes).str.extract(rf'^\s*{prefix_pattern}([0-9]+){suffix_pattern}"?\s*$')
    length = pl.col("digits").str.len_bytes()
    max_zero_count = 2 if width == _ZIP_WIDTH else 1
    normalized = (
        pl.when(length.is_between(width - max_zero_count, width))
        .then(pl.col("digits").str.zfill(width))
        .when(length.is_between(7, 9) & (width == _ZIP_WIDTH))
        .then(pl.col("digits").str.zfill(9).str.head(_ZIP_WIDTH))
    )
    return pl.select(digits=digits).select(normalized).to_series()


def _count_adults(table: pl.DataFrame) -> pl.DataFrame:
    """Count each of RACES, with "some other race" spread over the non-Hispanic ones."""

    def sum_columns(*names: str) -> pl.Series:
        columns = [
            parse_non_negative_numbers(get_column(table, name), is_count=True) for name in names
        ]
        return pl.DataFrame(columns).sum_horizontal()

    counts = pl.DataFrame(
        {race: sum_columns(*names) for race, names in _SINGLE_RACE_COLUMNS.items()}
    )
    moved_columns = [*names[1:] for names in _SINGLE_RACE_COLUMNS.values()]
    counts = counts.with_columns(
        multiracial=sum_columns("NH_Mult_Total") - sum_columns(*moved_columns)
    )
    if (counts["multiracial"] < 0).any():
        raise InputError(f"'NH_Mult_Total' must include {format_values(moved_columns)}.")
    other = sum_columns("NH_Other_alone")
    total = counts.sum_horizontal()
    counts = counts.select(
        pl.when(total > 0)
        .then(pl.col(race) * (1 + other / total))
        .otherwise(other / counts.width)
        .alias(race)
        for race in counts.columns
    )
    return counts.with_columns(hispanic=sum_columns("Hispanic_Total")).select(RACES)
