import pytest

from evenhand.auditing.analyses import ANALYSES, allocate_audit_alpha
from evenhand.config.features import AggregationSettings

GROUPS = {"groups": ("g",)}
PROBABILITIES = {"probabilities": {"a": "p", "b": "q"}}


@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        (GROUPS | {"decision": "d", "strata": "site"}, {"selection_rates": 0.06}),
        (GROUPS | {"score": "s"}, {"selection_rates": 0.06}),
        (GROUPS | {"stages": ("a",)}, {"selection_rates": 0.06}),
        (GROUPS | {"stages": ("a", "b")}, {"selection_rates": 0.03, "stages": 0.03}),
        (GROUPS | {"amount": "pay"}, {"amounts": 0.06}),
        (GROUPS | {"amount": "pay", "cutoff": 1.0}, {"selection_rates": 0.03, "amounts": 0.03}),
        (
            GROUPS | {"score": "s", "outcome": "y"},
            {"selection_rates": 0.03, "error_rates": 0.015, "scores": 0.015},
        ),
        (
            GROUPS | PROBABILITIES | {"decision": "d", "classes": True, "compare": "e"},
            {
                "selection_rates": 0.03,
                "estimated_groups": 0.03,
            },
        ),
        (
            GROUPS | {"decision": "d", "classes": True, "favorable": ("A", "B")},
            {"selection_rates": 0.03, "classes": 0.03},
        ),
        (PROBABILITIES | {"decision": "d"}, {"estimated_groups": 0.06}),
    ],
)
def test_allocate_audit_alpha_divides_alpha_between_test_families(keywords, expected):
    allocation = allocate_audit_alpha(AggregationSettings(**keywords), 0.06)
    assert tuple(allocation) == ANALYSES
    actual = {
        analysis.__name__.rpartition(".")[2]: alpha
        for analysis, alpha in allocation.items()
        if alpha
    }
    assert actual == pytest.approx(expected)
