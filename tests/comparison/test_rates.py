import numpy as np
import polars as pl
import pytest

import evenhand
from tests.helpers import HIRED, audit_counts, get_groups_by_label, make_applicants


@pytest.mark.parametrize("table", [{"a": (0, 50), "b": (0, 50)}, {"a": (30, 50)}])
def test_undefined_ratio_has_a_reason(table):
    group = get_groups_by_label(audit_counts(table))["a"]
    assert group.impact_ratio is None
    assert group.below_threshold is None
    assert group.verdict == "inconclusive"
    assert group.reason


@pytest.mark.parametrize("counts", [(14, 40), (19, 40)])
def test_people_needed_is_enough_to_decide_the_verdict(counts):
    table = {"a": (30, 60), "b": counts}
    people_needed = get_groups_by_label(audit_counts(table))["b"].people_needed
    factor = int(np.ceil(1 + people_needed / counts[1]))
    scaled = {label: (k * factor, n * factor) for label, (k, n) in table.items()}
    assert audit_counts(scaled).verdict != "inconclusive"


def test_weights_change_rates_but_not_the_sample_size():
    frame = make_applicants({"a": (6, 10), "b": (3, 10)})

    def audit_group(weight):
        result = evenhand.audit(frame.with_columns(w=weight), "race", weight="w", **HIRED)
        return get_groups_by_label(result)["b"]

    unweighted = get_groups_by_label(evenhand.audit(frame, "race", **HIRED))["b"]
    uniform = audit_group(1000.0)
    assert (uniform.n, uniform.verdict) == (10, "inconclusive")
    assert uniform.impact_ratio_interval == pytest.approx(unweighted.impact_ratio_interval)
    uneven = audit_group(pl.when(pl.col("status") == "Hired").then(7).otherwise(3))
    assert uneven.rate == pytest.approx(0.5)
