import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand.reporting.document import Estimate
from evenhand.reporting.number_format import format_interval, format_number


@pytest.mark.parametrize(
    ("value", "unit", "expected"),
    [
        (None, "ratio", "n/a"), (math.nan, "percent", "n/a"), (math.inf, "ratio", "∞"),
        (1234567, "count", "1,234,567"), (8.0, "count", "8"), (7.5, "count", "7.5"),
        (0, "percent", "0.0%"), (1, "percent", "100.0%"), (0.0625, "percent", "6.3%"),
        (0.0004, "percent", "<0.1%"), (0.9996, "percent", ">99.9%"),
        (0.25, "points", "+25.0 pts"), (-0.031, "points", "-3.1 pts"), (-1e-9, "points", "0.0 pts"),
        (2 / 3, "ratio", "0.67"), (0.7996, "ratio", "0.7996"), (0.597, "ratio", "0.597"),
        (0.6 / 0.75, "ratio", "0.80"), (0.001, "ratio", "<0.01"), (0, "ratio", "0.00"),
        (0.0009, "p_value", "<0.001"), (0.0034, "p_value", "0.003"), (0.0498, "p_value", "0.0498"),
        (-2.345, "number", "-2.35"), (0.7123, "number", "0.712"), (0.00012, "number", "0.00012"),
        (640, "number", "640"),
    ],
)  # fmt: skip
def test_format_number_formats_each_unit(value, unit, expected):
    assert format_number(value, unit) == expected


@given(st.sampled_from([0.6, 0.8, 0.83, 0.9]), st.floats(1e-10, 0.1))
def test_format_number_never_rounds_a_ratio_up_to_its_threshold(threshold, gap):
    assert float(format_number(threshold - gap, "ratio", threshold)) < threshold


@given(st.floats(0, 1, exclude_min=True, exclude_max=True))
def test_format_number_reserves_0_and_100_percent_for_exact_values(rate):
    assert format_number(rate, "percent") not in ("0.0%", "100.0%")


@pytest.mark.parametrize(
    ("estimate", "unit", "expected"),
    [
        (Estimate(0.3, 0.25, 0.35), "percent", "25.0–35.0%"),
        (Estimate(0.01, -0.02, 0.04), "points", "-2.0 to +4.0"),
        (Estimate(2.0, 0.5, None), "ratio", "≥0.50"),
        (Estimate(0.5), "ratio", ""),
    ],
)
def test_format_interval_formats_each_kind_of_bound(estimate, unit, expected):
    assert format_interval(estimate, unit) == expected
