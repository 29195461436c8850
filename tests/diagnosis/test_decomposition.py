import numpy as np
import polars as pl
import pytest

import evenhand
from tests.diagnosis.datasets import make_linear_dataset, run_basic_diagnosis
from tests.helpers import get_simulation_tolerance


def test_decompose_gaps_sums_to_the_gap_in_any_feature_order():
    frame = make_linear_dataset(0)
    (forward,) = run_basic_diagnosis(frame, features=["a", "b"]).record.drivers
    (backward,) = run_basic_diagnosis(frame, features=["b", "a"]).record.drivers
    values = [contribution.gap.value for contribution in forward.contributions]
    total = sum(values) + forward.in_combination + forward.left.value
    assert total == pytest.approx(forward.gap, abs=1e-6)
    assert values == pytest.approx([part.gap.value for part in backward.contributions])


@pytest.mark.slow
def test_decompose_gaps_intervals_have_nominal_coverage():
    run_count = 200
    true_values = {"a": -0.12, "b": -0.04, "residual": -0.1}
    covered_counts = np.zeros(len(true_values))
    for seed in range(run_count):
        (decomposition,) = run_basic_diagnosis(make_linear_dataset(seed)).record.drivers
        intervals = {part.feature: part.gap.interval for part in decomposition.contributions}
        intervals["residual"] = decomposition.left.interval
        covered_counts += [
            intervals[name][0] <= value <= intervals[name][1] for name, value in true_values.items()
        ]
    tolerance = get_simulation_tolerance(0.95, run_count)
    assert covered_counts / run_count == pytest.approx([0.95] * 3, abs=tolerance)


def test_decompose_gaps_covers_an_intersection():
    counts = {"race": list("AABB"), "sex": list("FMFM"), "n": [900] * 4, "k": [600, 300, 300, 600]}
    table = pl.DataFrame(counts).join(pl.DataFrame({"site": ["East", "West"]}), how="cross")
    result = evenhand.diagnose(table, ["race", "sex"], total="n", selected="k")
    decomposition = next(entry for entry in result.record.drivers if entry.group == ["B", "F"])
    assert result.verdict == "disparity"
    assert decomposition.left.value == pytest.approx(-1 / 3, abs=1e-3)
