import datetime
import re

import pytest

from evenhand import InputError
from evenhand.config.tables import Acceptance
from evenhand.results.gate import describe_blocking_findings
from evenhand.results.schema import Finding, FindingSide
from tests.helpers import audit_counts

ENTRY = {
    "attributes": ["race"],
    "group": ["Black"],
    "reason": "Under review",
    "approver": "Counsel",
    "expires": datetime.date.max,
}


def list_failures(selected, reference_selected=600, **terms):
    counts = {"White": (reference_selected, 1000), "Black": (selected, 1000)}
    return audit_counts(counts, accept=ENTRY | terms).list_gate_failures("disparity")


@pytest.mark.parametrize(("selected", "is_covered"), [(400, True), (300, True), (299, False)])
def test_acceptance_covers_an_impact_ratio_down_to_its_size(selected, is_covered):
    failures = list_failures(selected, size=0.5)
    assert len(failures) == (not is_covered)
    assert all("is 0.498, which is worse than the accepted size, 0.5" in text for text in failures)


@pytest.mark.parametrize(
    ("selected", "reference_selected"), [(401, 600), (0, 600), (900, 970), (900, 1000)]
)
def test_acceptance_without_size_fails_until_the_suggested_line_is_added(
    selected, reference_selected
):
    (failure,) = list_failures(selected, reference_selected)
    terms = {"size": float(re.search(r"entry: size = (\S+)$", failure)[1])}
    if match := re.search(r'measure = "(\w+)"', failure):
        terms["measure"] = match[1]
    assert list_failures(selected, reference_selected, **terms) == []
    if selected:
        assert list_failures(selected - 5, reference_selected, **terms)


def test_size_of_one_ratio_does_not_cover_growth_in_the_other():
    # Layoffs of 8% against 4%, then of 7% against 1%, then of 80% against 40%.
    assert list_failures(920, 960, size=2, measure="adverse_ratio") == []
    assert list_failures(930, 990, size=2, measure="adverse_ratio")
    (failure,) = list_failures(930, 990, size=0.9)
    assert 'set measure = "adverse_ratio"' in failure and failure.endswith("size = 7")
    (failure,) = list_failures(200, 600, size=2, measure="adverse_ratio")
    assert 'set measure = "impact_ratio"' in failure and failure.endswith("size = 0.333")


def test_entry_for_each_ratio_covers_a_gap_that_crosses_either_limit():
    entries = [ENTRY | {"size": 0.6}, ENTRY | {"size": 4, "measure": "adverse_ratio"}]
    for selected in (600, 750):
        result = audit_counts({"White": (900, 1000), "Black": (selected, 1000)}, accept=entries)
        assert result.findings and result.list_gate_failures("disparity") == []


def test_covering_acceptance_is_preferred_to_one_that_expires_later():
    entries = [ENTRY, ENTRY | {"size": 0.5, "expires": datetime.date(2999, 1, 1)}]
    result = audit_counts({"White": (600, 1000), "Black": (300, 1000)}, accept=entries)
    assert result.list_gate_failures("disparity") == []


@pytest.mark.parametrize(
    ("measure", "value", "size", "is_covered"),
    [
        ("mean_gap", -2000, 2500, True),
        ("mean_gap", -3000, 2500, False),
        ("mean_gap", None, 2500, False),
        ("representation", 0.4, 0.5, False),
        ("subgroup_rate", 0.1, 0.3, False),
        ("subgroup_rate", 0.1, 0.4, True),
    ],
)
def test_size_follows_the_direction_of_the_measure(measure, value, size, is_covered):
    finding = Finding(
        attributes=["race"],
        group=["Black"],
        measure=measure,
        severity="HIGH",
        value=value,
        interval=None,
        p_value=0.001,
        own=FindingSide(10, 100, 0.1),
        other=FindingSide(50, 100, 0.5),
    )
    failures = describe_blocking_findings(
        [finding], [Acceptance(**ENTRY, measure=measure, size=size)]
    )
    assert (not failures) == is_covered


@pytest.mark.parametrize("size", [55, -0.5, float("nan"), "large"])
def test_invalid_size_is_rejected(size):
    with pytest.raises(InputError, match="size"):
        list_failures(300, size=size)
