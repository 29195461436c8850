"""Bayes' rule: P(race | surname, area) is proportional to P(race | surname) P(area | race)."""

import polars as pl

from evenhand.bisg.tables import RACES, normalize_rows

SOURCE_COLUMN = "bisg_source"
SOURCES = ("none", "surname", "geography", "both")
OUTPUT_COLUMNS = (*(f"p_{race}" for race in RACES), SOURCE_COLUMN)


def compute_posterior(
    surname_shares: pl.DataFrame,
    surname_indices: pl.Series,
    area_counts: pl.DataFrame,
    area_indices: pl.Series,
) -> pl.DataFrame:
    """Return OUTPUT_COLUMNS for each pair of row indices, of which null means unmatched."""
    national_counts = area_counts.sum()
    # One more row stands for no match: the national shares, and a constant likelihood.
    priors = pl.concat([surname_shares, normalize_rows(national_counts)], rechunk=True)
    likelihoods = pl.concat([area_counts, national_counts], rechunk=True)
    likelihoods = likelihoods.select(pl.all() / pl.all().last())
    prior_rows = priors[surname_indices.fill_null(len(surname_shares))]
    products = prior_rows * likelihoods[area_indices.fill_null(len(area_counts))]
    totals = products.sum_horizontal()
    # A product of zero means that the area has no one of any race that bears the surname.
    is_possible = totals > 0
    if not is_possible.all():
        area_indices = area_indices.set(~is_possible, None)
        return compute_posterior(surname_shares, surname_indices, area_counts, area_indices)
    source_codes = (
        surname_indices.is_not_null().cast(pl.UInt32)
        + area_indices.is_not_null().cast(pl.UInt32) * 2
    )
    probabilities = products / totals.set(source_codes == 0, None)
    sources = pl.Series(SOURCES).gather(source_codes)
    return pl.DataFrame(dict(zip(OUTPUT_COLUMNS, [*probabilities, sources], strict=True)))
