"""Whatever the options, a gross disparity never ends in a pass."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import evenhand

ROW_COUNT = 24_000  # Enough for a pass if nothing is planted.
DECISIONS = {
    "decision": {"decision": "status", "favorable": "yes"},
    "adverse": {"decision": "status", "adverse": "no"},
    "outcome": {"decision": "status", "favorable": "yes", "outcome": "outcome"},
    "compare": {"decision": "status", "favorable": "yes", "compare": "other_status"},
    "classes": {"decision": "tier", "favorable": ["gold", "silver"], "classes": True},
    "stages": {"stages": ["screen", "offer"], "favorable": "yes"},
    "cutoff": {"score": "amount", "higher_is": "favorable", "cutoff": 100},
    "amount": {"amount": "amount", "higher_is": "favorable"},
}
UNITS = [
    {},
    {"by": "job"},
    {"strata": "job"},
    {"by": ["job", "site"]},
    {"strata": ["job", "site"]},
    {"by": "job", "strata": "site"},
]


@dataclass(frozen=True)
class Scenario:
    decision: str
    units: dict
    groups: tuple = ("sex",)
    is_local: bool = False  # The disparity is in one of the units, and absent from the others.
    is_offset: bool = False  # Another unit has the opposite disparity.
    is_rare: bool = False  # The unfavourable result is rare.
    is_weighted: bool = False
    reference: str | None = None
    blank_column: str | None = None
    hides_refusals: bool = False  # The blanks are the harmed group's unfavourable rows.
    seed: int = 0


scenarios = st.builds(
    Scenario,
    decision=st.sampled_from(list(DECISIONS)),
    units=st.sampled_from(UNITS),
    groups=st.sampled_from([("sex",), ("sex", "race")]),
    is_local=st.booleans(),
    is_offset=st.booleans(),
    is_rare=st.booleans(),
    is_weighted=st.booleans(),
    reference=st.sampled_from([None, "F", "M"]),
    blank_column=st.sampled_from([None, "sex", "result", "job"]),
    hides_refusals=st.booleans(),
    seed=st.integers(0, 1_000),
)


def audit_scenario(scenario, *, is_planted):
    rng = np.random.default_rng(scenario.seed)
    job, site, is_female = rng.integers(0, [[3], [2], [2]], (3, ROW_COUNT))
    harmed_mask = (is_female == 1) & is_planted
    if scenario.is_local and scenario.units:
        # With `site` among the units, the disparity is in one of its values too.
        unit_mask = (site == 0) | ("site" not in str(scenario.units))
        opposite_mask = (is_female == 0) & (job == 1) & scenario.is_offset & is_planted
        harmed_mask = ((harmed_mask & (job == 0)) | opposite_mask) & unit_mask
    # The rare rates would move a mean amount by only 7%, which is not gross against a 5% limit.
    is_rare = scenario.is_rare and scenario.decision != "amount"
    fair_rate, harmed_rate = (0.94, 0.76) if is_rare else (0.6, 0.25)
    favorable_mask = rng.random(ROW_COUNT) < np.where(harmed_mask, harmed_rate, fair_rate)
    coin_mask = rng.random(ROW_COUNT) < 0.5
    screen_mask = favorable_mask | coin_mask
    amounts = rng.uniform(1, 1.2, ROW_COUNT) * np.where(favorable_mask, 100, 60)
    frame = pl.DataFrame(
        {
            "job": job,
            "site": site,
            "sex": np.where(is_female, "F", "M"),
            "race": rng.choice(["A", "B"], ROW_COUNT),
            "status": np.where(favorable_mask, "yes", "no"),
            "other_status": np.where(coin_mask, "yes", "no"),
            "tier": np.where(favorable_mask, np.where(coin_mask, "gold", "silver"), "none"),
            "screen": np.where(screen_mask, "yes", "no"),
            "offer": np.where(screen_mask, np.where(favorable_mask, "yes", "no"), ""),
            "amount": amounts,
            "outcome": coin_mask,
            "weight": rng.uniform(1, 2, ROW_COUNT) * (1 + 3 * job),
        }
    )
    if scenario.blank_column:
        blank_mask = rng.random(ROW_COUNT) < 0.02
        if scenario.hides_refusals:
            # Enough of them to make the remaining rates equal.
            kept_share = harmed_rate * (1 - fair_rate) / (fair_rate * (1 - harmed_rate))
            blank_mask = harmed_mask & ~favorable_mask & (rng.random(ROW_COUNT) > kept_share)
        names = [scenario.blank_column]
        if scenario.blank_column == "result":
            names = ["status", "tier", "screen", "offer", "amount"]
        frame = frame.with_columns(pl.when(pl.Series(~blank_mask)).then(pl.col(names)))
    return evenhand.audit(
        frame,
        scenario.groups,
        weight="weight" if scenario.is_weighted else None,
        reference=scenario.reference and {"sex": scenario.reference},
        **DECISIONS[scenario.decision],
        **scenario.units,
    )


@pytest.mark.parametrize("decision", DECISIONS)
def test_scenario_passes_without_a_disparity(decision):
    scenario = Scenario(decision, {"by": "job", "strata": "site"}, is_weighted=True)
    assert audit_scenario(scenario, is_planted=False).verdict == "within_threshold"


@pytest.mark.slow
@settings(max_examples=400, phases=[Phase.generate])
@given(scenarios)
def test_audit_never_passes_a_gross_disparity(scenario):
    assert audit_scenario(scenario, is_planted=True).verdict != "within_threshold"
