"""`compute_bisg` beside the two bare joins, on tables of the published sizes, all in memory."""

import string
import sys
import time
import timeit

import numpy as np
import polars as pl
from comparison_table import print_header, print_row

import evenhand

ROW_COUNT = 1_000_000
SURNAME_COUNT = 162_000
AREA_COUNT = 33_000


def make_tables(rng):
    surnames, areas = evenhand.datasets.bisg_tables()
    letters = rng.choice(list(string.ascii_uppercase), (SURNAME_COUNT, 9))
    surnames = surnames.sample(SURNAME_COUNT, with_replacement=True, seed=0)
    areas = areas.sample(AREA_COUNT, with_replacement=True, seed=0)
    return (
        surnames.with_columns(name=pl.Series(["".join(row) for row in letters])),
        areas.with_columns(ZCTA5=(pl.int_range(AREA_COUNT) + 10_000).cast(pl.String)),
    )


def make_people(rng, surnames, areas):
    """As in the census, frequencies fall with rank, and a tenth of the names are not listed."""
    weights = 1 / (np.arange(SURNAME_COUNT) + 10)
    names = surnames["name"].gather(rng.choice(SURNAME_COUNT, ROW_COUNT, p=weights / weights.sum()))
    names = (names + "Q").zip_with(pl.Series(rng.random(ROW_COUNT) < 0.1), names)
    codes = areas["ZCTA5"].gather(rng.integers(0, AREA_COUNT, ROW_COUNT))
    return pl.DataFrame({"name": names, "ZCTA5": codes})


def main():
    timer = time.process_time if "--cpu" in sys.argv else time.perf_counter
    rng = np.random.default_rng(0)
    surnames, areas = make_tables(rng)
    people = make_people(rng, surnames, areas)
    area_shares = areas.select("ZCTA5", pl.nth(range(1, 7)) / 1000)

    def join_tables():
        joined = people.join(surnames, on="name", how="left", maintain_order="left")
        return joined.join(area_shares, on="ZCTA5", how="left", maintain_order="left")

    def estimate_races(rows=people):
        return evenhand.compute_bisg(
            rows, surname="name", geography="ZCTA5", surname_table=surnames, geography_table=areas
        )

    title_case_people = people.with_columns(pl.col("name").str.to_titlecase())
    seconds, title_case_seconds, baseline = (
        min(timeit.repeat(function, timer=timer, number=1, repeat=5))
        for function in (estimate_races, lambda: estimate_races(title_case_people), join_tables)
    )
    print_header()
    print_row("`compute_bisg`, 1M rows", seconds, "Two polars joins", baseline, max_ratio=3)
    print_row("The same, in title case", title_case_seconds, "The same", baseline, max_ratio=3)


if __name__ == "__main__":
    main()
