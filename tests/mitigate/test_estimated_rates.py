"""Rates, certificates and the search where groups are known only by probabilities."""

import numpy as np
import polars as pl
import pytest

from evenhand import InputError
from evenhand.mitigate import search_alternatives
from evenhand.mitigate.bound import Bound
from evenhand.mitigate.cells import RateCells
from evenhand.mitigate.certification import certify_decisions
from evenhand.mitigate.targets import CrossedGroups, TrainingTargets
from evenhand.preprocessing.memberships import Memberships
from tests.helpers import get_simulation_tolerance

PROBABILITIES = {"A": "p_a", "B": "p_b"}


@pytest.mark.parametrize("ratio, min_share, max_share", [(0.799, 0, 0.05), (1, 0.9, 1)])
def test_certificate_passes_a_ratio_under_the_bound_within_alpha(ratio, min_share, max_share):
    rng = np.random.default_rng(0)
    run_count = 500
    shares = rng.beta(0.5, 0.8, 4000)
    groups = CrossedGroups.from_memberships(Memberships(["A", "B"], np.array([1 - shares, shares])))
    cells = RateCells(TrainingTargets(shares > 0.5, groups), "demographic_parity")
    bound = Bound("demographic_parity", 0.8, None)
    pass_count = 0
    for _ in range(run_count):
        is_b = rng.random(len(shares)) < shares
        selected = rng.random(len(shares)) < np.where(is_b, 0.6 * ratio, 0.6)
        pass_count += certify_decisions(selected, cells, bound, 0.95, total_row_count=1).met
    tolerance = get_simulation_tolerance(0.05, run_count)
    assert min_share <= pass_count / run_count <= max_share + tolerance


@pytest.mark.slow
def test_alternative_meets_the_bound_for_the_true_groups():
    rng = np.random.default_rng(0)
    shares = rng.beta(0.3, 0.5, 48_000)
    is_b = rng.random(len(shares)) < shares
    merit, history = rng.normal(size=(2, len(shares))) - [0 * is_b, 1.2 * is_b]
    people = pl.DataFrame(
        {"p_a": 1 - shares, "p_b": shares, "merit": merit, "history": history}
    ).with_columns(repaid=rng.logistic(size=len(shares)) < 2 * merit + 0.7 * history)
    result = search_alternatives(
        people, target="repaid", favorable=True, probabilities=PROBABILITIES, max_cost=0.05
    )
    assert result.record.features == ["history", "merit"]
    assert result.verdict == "certified"
    selected = result.model.apply(people).to_polars()["favorable"].to_numpy()
    assert selected[is_b].mean() / selected[~is_b].mean() >= 0.8


@pytest.mark.parametrize(
    "settings, message",
    [({"groups": "sex"}, "not both"), ({"features": ["p_b"]}, "cannot be a feature")],
)
def test_invalid_roles_are_rejected(settings, message):
    with pytest.raises(InputError, match=message):
        search_alternatives({}, target="y", favorable=1, probabilities=PROBABILITIES, **settings)
