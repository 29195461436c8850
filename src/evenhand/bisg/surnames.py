"""The Census Bureau's surname list, and the matching of names to it."""

from functools import partial
from typing import Any

import polars as pl

from evenhand.bisg.tables import (
    RACES,
    ReferenceTable,
    convert_to_text,
    get_column,
    match_remaining_values,
    normalize_rows,
    open_table,
    parse_non_negative_numbers,
    validate_unique_keys,
)
from evenhand.exceptions import InputError, format_values

# Each race's column in the full list, then in the list of the top 1,000.
_PREFIX = "percent non-hispanic or latino"
_COLUMN_NAMES = {
    "white": ("pctwhite", f"{_PREFIX} white alone"),
    "black": ("pctblack", f"{_PREFIX} black or african american alone"),
    "hispanic": ("pcthispanic", "percent hispanic or latino origin"),
    "api": ("pctapi", f"{_PREFIX} asian and native hawaiian and other pacific islander alone"),
    "aian": ("pctaian", f"{_PREFIX} american indian and alaska native alone"),
    "multiracial": ("pct2prace", f"{_PREFIX} two or more races"),
}
_SUPPRESSED_TOKEN = "(S)"
_MAX_PERCENT_ERROR = 1
_NAME_SAMPLE_SIZE = 1_000
_MIN_NAME_COUNT = 50
_MAX_MULTI_WORD_SHARE = 0.8
_MIN_SHARED_WORD_SHARE = 0.3
# Na and Null are surnames, so case tells them from what programs write for a missing value.
_NULL_PATTERN = r"^\s*(NA|NULL|null|nan|NaN|None|(?i:#?n/a|n\.a\.?|unknown))\s*$"
_SUFFIX_PATTERN = r"( +(JR|SR|II|III|IV|DDS|MD|PHD|ESQ))+ *$"
# Unicode has no decomposition for these letters.
_ASCII_LETTERS = {"Æ": "AE", "Œ": "OE", "Ø": "O", "Ł": "L", "Đ": "D", "Ð": "D", "Þ": "TH"}
# Alone, several of these are common Asian surnames.
_PARTICLE_PATTERN = r"\b(.|AL|BIN|DA|DE|DEL|DE[NR]|DI|DOS?|DU|EL|L[AEO]S?|MA?C|SAN|ST|V[AO]N) "


def load_surname_table(data: Any) -> ReferenceTable:
    """Read P(race | surname). A name's suppressed shares split its remainder equally."""
    with open_table(data, "surname_table") as table:
        names = get_column(table, "name", "surname").cast(pl.String)
        names = names.str.strip_chars().str.to_uppercase()
        is_name = names != "ALL OTHER NAMES"
        names, table = names.filter(is_name), table.filter(is_name)
        validate_unique_keys(names)
        percents = pl.DataFrame(
            {
                race: parse_non_negative_numbers(
                    get_column(table, *_COLUMN_NAMES[race]), _SUPPRESSED_TOKEN
                )
                for race in RACES
            }
        )
        suppressed_counts = percents.select(pl.all().is_null()).sum_horizontal()
        shares = (100 - percents.sum_horizontal()).clip(0) / suppressed_counts
        percents = percents.select(pl.all().fill_null(shares))
        invalid_names = names.filter((percents.sum_horizontal() - 100).abs() > _MAX_PERCENT_ERROR)
        if len(invalid_names):
            raise InputError(
                f"The percentages of {format_values(invalid_names, 5)} do not add up to 100."
            )
    return ReferenceTable(names, normalize_rows(percents))


def match_surnames(names: pl.Series, table: ReferenceTable) -> pl.Series:
    """Return the row of `table` for each of `names`, or null."""
    names = convert_to_text(names)
    # Giving the table the names' case lets one join match most rows as they are.
    sample = names.head(_NAME_SAMPLE_SIZE)
    is_mixed_case = 2 * sample.str.contains("[a-z]").sum() > len(sample)
    keys = table.keys.str.to_titlecase() if is_mixed_case else table.keys
    exact_table = table._replace(keys=keys.set(keys.str.contains(_NULL_PATTERN), None))
    return match_remaining_values(
        names, exact_table.get_indices(names), partial(_match_spellings, table=table)
    )


def _match_spellings(names: pl.Series, table: ReferenceTable) -> pl.Series:
    names = names.set(names.str.contains(_NULL_PATTERN), None).str.to_uppercase()
    indices = table.get_indices(names)
    unmatched = indices.is_null().arg_true()
    return indices.scatter(unmatched, _match_name_parts(names.gather(unmatched), table))


def has_full_names(names: pl.Series) -> bool:
    """Return whether most of `names` start with a given name, as "Ana Smith" does."""
    names = names.gather_every(1 + len(names) // _NAME_SAMPLE_SIZE).drop_nulls().cast(pl.String)
    names = names.str.replace(r",.*", "").str.to_uppercase().str.replace(_SUFFIX_PATTERN, "")
    words = names.str.extract_all(r"\S*\p{L}\S*")
    compounds = words.filter(words.list.len() > 1)
    if len(names) < _MIN_NAME_COUNT or len(compounds) <= _MAX_MULTI_WORD_SHARE * len(names):
        return False
    # The first of two surnames is often another person's second. A given name seldom is.
    shared_count = compounds.list.first().is_in(words.list.last().implode()).sum()
    return shared_count < _MIN_SHARED_WORD_SHARE * len(compounds)


def _match_name_parts(names: pl.Series, table: ReferenceTable) -> pl.Series:
    """Try each side of a hyphen without its spaces, as the CFPB does, and then single words."""
    cleaned = (
        names.str.replace(r",.*", "")  # A suffix or a given name follows.
        .str.normalize("NFKD")
        .str.replace_many(_ASCII_LETTERS)
        .str.replace_all(r"[\p{M}'’‘ʻʼ`.]", "")
        .str.replace_all(r"\p{Pd}", "-")
        .str.replace_all(r"[^\p{L}-]+", " ")
        .str.replace(_SUFFIX_PATTERN, "")
    )
    parts = cleaned.str.replace_all(" ", "", literal=True).str.split("-")
    words = cleaned.str.replace_all(_PARTICLE_PATTERN, "").str.extract_all(r"\p{L}{2,}")
    candidates = [
        texts.list.get(index, null_on_oob=True) for texts in (parts, words) for index in (0, 1)
    ]
    indices = table.get_indices(pl.concat(candidates))
    slices = [indices.slice(index * len(names), len(names)) for index in range(len(candidates))]
    return pl.select(pl.coalesce(slices)).to_series()
