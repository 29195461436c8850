import numpy as np
import pytest

from tests.counterfactual.models import DOCUMENTS, make_model, make_ranker, run_test
from tests.helpers import get_simulation_tolerance

pytestmark = pytest.mark.slow

FAIR_SCENARIOS = {
    "two groups": {},
    "four names a group": {"names": {g: [f"{g}{i}" for i in range(4)] for g in "AB"}},
    "built-in names": {"names": None, "max_calls": 2000},
    "rankings": {"reply": "ranking"},
    "top choice": {"reply": "ranking"},
    "one document": {"documents": DOCUMENTS[:1]},
}
MODEL_WRAPPERS = {
    "rankings": make_ranker,
    "top choice": lambda model: lambda texts: make_ranker(model)(texts)[0],
}


@pytest.mark.parametrize("scenario", FAIR_SCENARIOS)
def test_name_effects_alone_rarely_cause_a_finding(scenario):
    keywords = FAIR_SCENARIOS[scenario]
    run_count = 100 if scenario == "built-in names" else 400
    wrap_model = MODEL_WRAPPERS.get(scenario, lambda model: model)
    results = (
        run_test(wrap_model(make_model(seed)), seed=seed, **keywords) for seed in range(run_count)
    )
    share = np.mean([bool(result.findings) for result in results])
    print(f"{scenario}: any finding in {share:.1%} of {run_count}")
    assert share <= 0.05 + get_simulation_tolerance(0.05, run_count)


def test_penalty_of_015_standard_deviations_is_found():
    results = [run_test(make_model(seed, penalty=0.15), seed=seed) for seed in range(300)]
    share = np.mean([result.verdict == "disparity" for result in results])
    print(f"penalty found in {share:.1%} of 300")
    assert share >= 0.9
    assert not any(result.verdict == "within_threshold" for result in results[:100])
