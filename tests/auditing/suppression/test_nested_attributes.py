from itertools import permutations, product

import numpy as np
import polars as pl
import pytest
from scipy.optimize import LinearConstraint

import evenhand
from tests.auditing.suppression.test_disclosure import (
    UNKNOWN_LABEL,
    CountTable,
    find_alternative_counts,
)
from tests.conftest import get_shared_directory
from tests.helpers import HIRED


def get_shown_sizes(result):
    return {
        table.attributes[0]: {group.group[0]: group.n for group in table.groups}
        for table in result.tables
        if len(table.attributes) == 1
    }


@pytest.mark.parametrize("groups", list(permutations(["sex", "race", "hispanic"])))
def test_min_cell_is_not_undone_by_subtracting_nested_groups(groups):
    path = get_shared_directory("cases") / "nested_small_cell.csv"
    result = evenhand.audit(path, groups, **HIRED, min_cell=10)
    sizes = get_shown_sizes(result)
    # Yes is Hispanic and a hidden group of 3, and No is everyone else.
    assert not ("Hispanic" in sizes["race"] and sizes["hispanic"])
    assert len(sizes["sex"]) == 2


def test_min_cell_hides_a_difference_between_two_large_groups():
    counts = {("White", "No"): 50, ("Hispanic", "Yes"): 50, ("Hispanic", "No"): 1}
    rows = [
        (sex, race, hispanic, status, count)
        for ((race, hispanic), count), sex, status in product(counts.items(), "FM", ["Hired", "No"])
    ]
    frame = pl.DataFrame(rows, ["sex", "race", "hispanic", "status", "n"], orient="row")
    result = evenhand.audit(frame, frame.columns[:3], **HIRED, count="n", min_cell=10)
    assert get_shown_sizes(result)["hispanic"] == {}


@pytest.mark.parametrize(
    "is_flagged",
    [pl.col("race") != "Aa", (pl.col("race") != "Aa") & (pl.col("sex") == "Female")],
    ids=["from_one_attribute", "from_two_attributes"],
)
def test_solver_that_knows_the_nesting_finds_no_small_count(is_flagged):
    table = CountTable("three", 0)
    is_known = pl.all_horizontal(pl.col(name).is_in(table.labels[name]) for name in table.labels)
    is_possible = is_known & (is_flagged == (pl.col("veteran") == "Yes"))
    possible_mask = table.cells.select(is_possible).to_series().to_numpy()
    for sex, race in product(table.labels["sex"], table.labels["race"]):
        small_mask = table.get_mask(["sex", "race", "status"], [sex, race, "Hired"])
        # The unflagged race is the smallest, so that its cells are the cheapest to hide.
        sizes = np.where(table.get_mask(["race"], ["Aa"]), 20, 60)
        sizes[table.get_mask(["race", "status"], ["Aa", "Rejected"])] = 30
        record = table.publish_record(np.where(small_mask, 1, sizes) * possible_mask)
        published = table.build_constraints(record)
        constraints = LinearConstraint(
            np.vstack([published.A, ~possible_mask]), [*published.lb, 0], [*published.ub, 0]
        )
        assert find_alternative_counts(constraints, small_mask) is not None, (sex, race)


@pytest.mark.parametrize("extra", [[], ["disabled"]], ids=["three", "four"])
@pytest.mark.parametrize("order", list(permutations(["sex", "race", "veteran"])))
@pytest.mark.parametrize("small_cell", [("Female", "Bb"), ("Male", "Aa")])
def test_solver_finds_no_small_count_behind_a_flag_in_any_order(small_cell, order, extra):
    table = CountTable("four", 0)
    table.labels = {name: table.labels[name] for name in (*order, *extra)}
    is_known = pl.all_horizontal(pl.exclude("status") != UNKNOWN_LABEL)
    is_flagged = (pl.col("race") != "Aa") & (pl.col("sex") == "Female")
    is_possible = is_known & (is_flagged == (pl.col("veteran") == "Yes"))
    possible_mask = table.cells.select(is_possible).to_series().to_numpy()
    small_mask = table.get_mask(["sex", "race", "status"], [*small_cell, "Hired"])
    sizes = np.where(table.get_mask(["race"], ["Aa"]), 20, 60)
    record = table.publish_record(np.where(small_mask, 1, sizes) * possible_mask)
    published = table.build_constraints(record)
    constraints = LinearConstraint(
        np.vstack([published.A, ~possible_mask]), [*published.lb, 0], [*published.ub, 0]
    )
    assert find_alternative_counts(constraints, small_mask) is not None
