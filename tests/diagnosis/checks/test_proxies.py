import numpy as np
import polars as pl

import evenhand
from evenhand import datasets
from tests.diagnosis.datasets import get_findings, make_dataset, run_basic_diagnosis


def test_check_proxies_finds_a_pair_of_individually_uninformative_features():
    features = ["skill", "commute", "break_months", "region"]
    result = run_basic_diagnosis(make_dataset(0, 3000, "pair"), features=features)
    (pair,) = result.proxies
    assert (pair.features, pair.kind) == (["commute", "break_months"], "pair")
    assert pair.auc > 0.8
    assert max(pair.alone) < 0.55
    assert "Harmless singly" in get_findings(result, "proxy")[0].text


def test_check_proxies_finds_a_pair_with_80_noise_features():
    noise = pl.DataFrame(np.random.default_rng(0).normal(size=(3000, 80)))
    frame = make_dataset(0, 3000, "pair").select("race", "commute", "break_months").hstack(noise)
    assert evenhand.diagnose(frame, "race").proxies[0].features == ["commute", "break_months"]


def test_check_proxies_does_not_overfit_a_random_category_with_many_levels():
    desks = [f"desk {number}" for number in np.random.default_rng(0).integers(0, 900, 3000)]
    frame = make_dataset(0, 3000).select("race", "skill", desk=pl.Series(desks))
    result = evenhand.diagnose(frame, "race")
    assert result.record.features == ["skill", "desk"]
    assert result.proxies == []


def test_check_proxies_finds_the_features_that_explain_the_lending_gap():
    result = evenhand.diagnose(datasets.lending(), **datasets.DEMO_SETTINGS["lending"])
    singles = {proxy.features[0] for proxy in result.proxies if proxy.kind == "single"}
    assert singles == {"income", "debt_ratio", "credit_history_years", "prior_defaults"}
    aucs = [proxy.auc for proxy in result.proxies]
    assert aucs == sorted(aucs, reverse=True)
    (decomposition,) = result.record.drivers
    assert decomposition.gap < -0.4
    assert abs(decomposition.left.value) < 0.005  # The model has no other input.
    assert result.subgroups == []  # The model is additive.
