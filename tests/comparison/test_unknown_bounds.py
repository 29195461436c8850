import polars as pl
import pytest

import evenhand
from tests.helpers import audit_counts, get_groups_by_label


def test_unknown_bounds_are_the_extremes_of_every_assignment():
    result = audit_counts({"a": (48, 80), "b": (18, 40), "Declined": (4, 7)})
    ratios = [
        ((18 + hired) / (40 + hired + rejected)) / ((52 - hired) / (87 - hired - rejected))
        for hired in range(5)
        for rejected in range(4)
    ]
    bounds = get_groups_by_label(result)["b"].unknown_bounds
    assert bounds.impact_ratio == pytest.approx((min(ratios), max(ratios)))
    assert bounds.could_flip
    assert result.tables[0].unknown == 7


def test_unknown_bounds_cannot_flip_a_large_gap():
    result = audit_counts({"a": (48, 80), "b": (8, 40), "": (1, 2)})
    assert not get_groups_by_label(result)["b"].unknown_bounds.could_flip


def test_unknown_bounds_exclude_intersections_that_a_known_attribute_rules_out():
    rows = [("a", "F", 9, 10), ("a", "M", 5, 10), ("b", "F", 5, 10), (None, "M", 0, 10)]
    frame = pl.DataFrame(rows, ["race", "sex", "k", "n"], orient="row")
    result = evenhand.audit(frame, ["race", "sex"], total="n", selected="k")
    intersections = get_groups_by_label(result.tables[2:])
    assert intersections["b F"].unknown_bounds.impact_ratio == pytest.approx((5 / 9, 5 / 9))
    assert intersections["a M"].unknown_bounds.impact_ratio == pytest.approx((2.5 / 9, 5 / 9))
