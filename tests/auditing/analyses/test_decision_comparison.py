import numpy as np

import evenhand
from tests.auditing.helpers import ROW_COUNT, TWO_GROUPS, get_report_text

SETTINGS = {"groups": "g", "decision": "old", "compare": "new", "favorable": 1}


def test_comparison_counts_changed_decisions():
    columns = {
        "g": list("aabbb"),
        "old": [1, 1, 0, 0, 1],
        "new": [1, 0, 1, 1, None],
        "y": [1, 0, 1, 0, 1],
    }
    comparison = evenhand.audit(columns, outcome="y", **SETTINGS).record.comparison
    assert [
        (group.swapped_in, group.swapped_out, group.ratio_before, group.ratio_after)
        for group in comparison.groups
    ] == [(0, 1, 1, 0.5), (2, 0, 0, 1)]
    assert comparison.missing == 1
    assert (comparison.overall.accuracy_before, comparison.overall.accuracy_after) == (0.5, 0.75)


def test_comparison_disparity_is_reported_outside_the_verdict():
    columns = {"g": TWO_GROUPS, "old": np.arange(ROW_COUNT) % 2, "new": (TWO_GROUPS == "A") * 1}
    text = get_report_text(evenhand.audit(columns, **SETTINGS))
    assert "Under new, which the verdict does not cover, there is a disparity for g B" in text
