import numpy as np
import pandas as pd
import pytest

import evenhand
from evenhand.config.features import SearchSettings
from evenhand.config.loading import build_settings
from evenhand.mitigate.bound import Bound
from evenhand.mitigate.search.dataset import load_search_dataset
from evenhand.mitigate.search.decision_audit import audit_decisions
from tests.mitigate.datasets import make_sample
from tests.storage.json_comparison import find_differences


@pytest.mark.parametrize("weight", [None, "weight"])
def test_audit_decisions_matches_public_audit(weight):
    rng = np.random.default_rng(0)
    frame = make_sample(1_200, shares=[0.5, 0.4, 0.1]).to_frame()
    frame["race"] = frame["race"].mask(rng.random(1_200) < 0.05)
    frame["age"] = rng.integers(20, 60, 1_200)
    frame["weight"] = rng.integers(1, 4, 1_200)
    arguments = {"groups": ["race", "age"], "bands": {"age": [40]}, "reference": {"race": "A"}}
    arguments |= {"target": "repaid", "favorable": 1, "features": "savings", "weight": weight}
    settings = build_settings(SearchSettings, arguments)
    dataset = load_search_dataset(frame, "repaid", settings, keep_column_order=False)
    indices = np.flatnonzero(dataset.attributes[0].codes != 2)  # C has no test rows.
    selected_mask = dataset.matrix[indices, 0] > 0
    bound = Bound.from_parameters("demographic_parity", 0.7, None)

    record = audit_decisions(dataset, indices, selected_mask, bound, settings)

    columns = {
        attribute.name: np.array([*attribute.labels, None])[attribute.codes[indices]]
        for attribute in dataset.attributes
    }
    columns["decision"] = np.where(selected_mask, "selected", "passed over")
    columns["repaid"] = dataset.targets.favorable_mask[indices].astype(int)
    columns["weight"] = dataset.targets.get_weights()[indices]
    expected = evenhand.audit(
        pd.DataFrame(columns),
        ["race", "age"],
        decision="decision",
        favorable="selected",
        outcome="repaid",
        outcome_positive=1,
        outcome_negative=0,
        weight=weight,
        known=["A", "B", "under 40", "40 and over"],
        reference={"race": "A"},
        threshold=0.7,
    )
    assert expected.findings
    actual = evenhand.AuditResult(record)
    # Weights are summed in a different order.
    assert list(find_differences(expected.to_dict(), actual.to_dict(), 1e-9)) == []
