"""Whole audits against Fairlearn, scikit-learn, SciPy and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from fairlearn import metrics as fairlearn_metrics
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as sklearn_metrics
from statsmodels.stats.contingency_tables import StratifiedTable

import evenhand
from tests.auditing.helpers import FAVORABLE_SCORE
from tests.helpers import get_groups_by_label

SEEDS = st.integers(0, 10**6)
TEN_EXAMPLES = settings(max_examples=10)
DECISION = {"decision": "selected", "favorable": 1}


def make_dataset(seed, row_count=600):
    rng = np.random.default_rng(seed)
    race = rng.integers(0, 3, row_count)
    score = rng.beta(2 + race / 2, 3).round(rng.choice([1, 2, 12]))
    return pd.DataFrame(
        {
            "race": np.array(["a", "b", "c"])[race],
            "sex": rng.choice(["F", "M"], row_count),
            "site": rng.integers(0, 3, row_count),
            "score": score,
            "selected": (score + rng.normal(0, 0.2, row_count) > 0.45).astype(int),
            "y": (rng.random(row_count) < score).astype(int),
            "weight": rng.uniform(0.2, 3, row_count),
        }
    )


def iterate_group_rows(result, frame):
    for table in result.tables:
        for group in table.groups:
            yield group, frame[(frame[table.attributes] == group.group).all(axis=1)]


@TEN_EXAMPLES
@given(SEEDS)
def test_rates_and_gaps_match_fairlearn(seed):
    frame = make_dataset(seed)
    result = evenhand.audit(frame, "race", outcome="y", **DECISION)
    (table,) = result.tables
    oracles = {
        "tpr": fairlearn_metrics.true_positive_rate,
        "fpr": fairlearn_metrics.false_positive_rate,
        "fnr": fairlearn_metrics.false_negative_rate,
        "tnr": fairlearn_metrics.true_negative_rate,
        "ppv": sklearn_metrics.precision_score,
        "accuracy": sklearn_metrics.accuracy_score,
    }
    for group, rows in iterate_group_rows(result, frame):
        assert group.rate == pytest.approx(fairlearn_metrics.selection_rate(rows.y, rows.selected))
        for name, oracle in oracles.items():
            assert group.metrics[name].value == pytest.approx(oracle(rows.y, rows.selected))
        expected_npv = sklearn_metrics.precision_score(rows.y, rows.selected, pos_label=0)
        assert group.metrics["npv"].value == pytest.approx(expected_npv)
        pair = frame[frame.race.isin([*group.group, *table.reference])]
        expected_gap = fairlearn_metrics.equalized_odds_difference(
            pair.y, pair.selected, sensitive_features=pair.race
        )
        assert group.gaps["equalized_odds"].value == pytest.approx(expected_gap)
    arguments = {"y_true": frame.y, "y_pred": frame.selected, "sensitive_features": frame.race}
    min_ratio = min(group.impact_ratio for group in table.groups)
    assert min_ratio == pytest.approx(fairlearn_metrics.demographic_parity_ratio(**arguments))
    expected_difference = fairlearn_metrics.demographic_parity_difference(**arguments)
    assert table.demographic_parity_difference == pytest.approx(expected_difference)


@TEN_EXAMPLES
@given(SEEDS, st.sampled_from([None, "weight"]))
def test_auc_and_brier_match_scikit_learn(seed, weight):
    frame = make_dataset(seed)
    result = evenhand.audit(frame, ["race", "sex"], outcome="y", weight=weight, **FAVORABLE_SCORE)
    for group, rows in iterate_group_rows(result, frame):
        weights = rows.weight if weight else None
        expected_auc = sklearn_metrics.roc_auc_score(rows.y, rows.score, sample_weight=weights)
        assert group.metrics["auc"].value == pytest.approx(expected_auc)
        expected_brier = sklearn_metrics.brier_score_loss(rows.y, rows.score, sample_weight=weights)
        assert group.metrics["brier"].value == pytest.approx(expected_brier)


@TEN_EXAMPLES
@given(SEEDS)
def test_stratified_results_match_statsmodels(seed):
    frame = make_dataset(seed)
    result = evenhand.audit(frame, "race", strata="site", reference={"race": "c"}, **DECISION)
    for race in "ab":
        tables = [
            pd.crosstab(rows.race, rows.selected).loc[[race, "c"], [1, 0]].to_numpy()
            for _, rows in frame.groupby("site")
        ]
        oracle = StratifiedTable(tables)
        actual = get_groups_by_label(result)[race].stratified
        assert actual.impact_ratio == pytest.approx(oracle.riskratio_pooled)
        assert actual.breslow_day_p == pytest.approx(oracle.test_equal_odds().pvalue, abs=1e-9)
        if actual.p_value < 1:  # With an excess under 0.5, statsmodels overcorrects.
            expected = oracle.test_null_odds(correction=True).pvalue
            assert actual.p_value == pytest.approx(expected, abs=1e-9)


@TEN_EXAMPLES
@given(SEEDS)
def test_cutoff_sweep_matches_the_audit_at_each_cutoff(seed):
    frame = make_dataset(seed)
    keywords = {"groups": "race", "outcome": "y", **FAVORABLE_SCORE}
    scores = evenhand.audit(frame, **keywords).record.scores
    assert scores.median == pytest.approx(frame.score.median())
    for index in (1, len(scores.cutoffs) // 2):
        groups = get_groups_by_label(
            evenhand.audit(frame, cutoff=scores.cutoffs[index], **keywords)
        )
        for label, group in groups.items():
            sweep = get_groups_by_label(scores)[label].sweep
            assert sweep.impact_ratio[index] == pytest.approx(group.impact_ratio)
            assert sweep.tpr_gap[index] == pytest.approx(group.gaps["equal_opportunity"].value)
        is_any_below = any(group.below_threshold for group in groups.values())
        assert scores.tables[0].cutoffs_below_threshold[index] == is_any_below


@TEN_EXAMPLES
@given(SEEDS)
def test_amount_statistics_match_scipy_and_scikit_learn(seed):
    frame = make_dataset(seed)
    result = evenhand.audit(
        frame, "sex", amount="score", actual="weight", reference={"sex": "M"}, higher_is="favorable"
    )
    women, men = (frame[frame.sex == sex] for sex in "FM")
    actual = get_groups_by_label(result.record.scores)["F"]
    expected_interval = stats.ttest_1samp(women.score, 0).confidence_interval()
    assert actual.mean.interval == pytest.approx(expected_interval)
    t_statistic = stats.ttest_ind(women.score, men.score).statistic
    cohens_d = t_statistic * (1 / len(women) + 1 / len(men)) ** 0.5
    assert actual.standardized_mean_difference == pytest.approx(cohens_d)
    expected_mae = sklearn_metrics.mean_absolute_error(women.weight, women.score)
    assert actual.errors.mean_absolute == pytest.approx(expected_mae)
    expected_rmse = sklearn_metrics.root_mean_squared_error(women.weight, women.score)
    assert actual.errors.root_mean_square == pytest.approx(expected_rmse)


def test_estimated_groups_match_least_squares_and_remove_attenuation():
    rng = np.random.default_rng(0)
    row_count = 40_000
    probability = rng.beta(1, 2, row_count)
    selected = rng.random(row_count) < np.where(rng.random(row_count) < probability, 0.34, 0.5)
    frame = pd.DataFrame({"b": probability, "w": 1 - probability, "selected": selected})
    result = evenhand.audit(frame, probabilities={"Black": "b", "White": "w"}, **DECISION)
    black = result.record.estimated.groups[0]
    coefficients = sm.OLS(selected * 1.0, frame[["b", "w"]]).fit().params
    assert black.regression_ratio.value == pytest.approx(coefficients.b / coefficients.w)
    low, high = black.regression_ratio.interval
    assert low < 0.68 < high < 0.8 < black.weighted_ratio
    assert result.verdict == "disparity"
    assert result.findings[0].estimated
    assert "estimated" in result.findings[0].text


@TEN_EXAMPLES
@given(SEEDS)
def test_audit_is_invariant_to_row_order_and_to_counts(seed):
    frame = make_dataset(seed).drop(columns="weight")
    keywords = {"groups": ["race", "sex"], "outcome": "y", "strata": "site", **DECISION}
    expected = evenhand.audit(frame, **keywords).to_dict()
    shuffled = frame.sample(frac=1, random_state=seed)
    assert evenhand.audit(shuffled, **keywords).to_dict() == expected
    counted = frame.drop(columns="score").value_counts().reset_index()
    from_counts = evenhand.audit(counted, count="count", **keywords).to_dict()
    for key in ("tables", "findings", "verdict", "people", "strata"):
        assert from_counts[key] == expected[key]
