import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from statsmodels.stats.proportion import confint_proportions_2indep, score_test_proportions_2indep

from evenhand import datasets
from evenhand.mitigate import (
    AdversarialClassifier,
    FairBoostClassifier,
    FairClassifier,
    FairLogisticRegression,
    GroupThresholdClassifier,
    resample,
)
from evenhand.mitigate.bound import Bound
from evenhand.mitigate.cells import Evaluation, RateCells
from evenhand.mitigate.certification import Candidate, certify_decisions, select_candidate
from evenhand.mitigate.targets import CrossedGroups, TrainingTargets
from tests.helpers import get_simulation_tolerance
from tests.mitigate.datasets import (
    Sample,
    compute_disparity,
    compute_rates,
    compute_ratio,
    make_sample,
)

PARITY = Bound.from_parameters("demographic_parity", 0.8, None)


def make_cells(*sizes):
    codes = np.repeat(np.arange(len(sizes)), sizes)
    groups = CrossedGroups([(name,) for name in "ABC"[: len(sizes)]], codes)
    return RateCells(TrainingTargets(np.ones(len(codes), bool), groups), "demographic_parity")


def certify_counts(*counts, bound=PARITY):
    selected_mask = np.concatenate([np.arange(n) < k for k, n in counts])
    cells = make_cells(*(n for _, n in counts))
    return certify_decisions(
        selected_mask, cells, bound, 0.95, total_row_count=4 * len(selected_mask)
    )


@pytest.mark.parametrize("selected", range(170, 200, 3))
def test_certify_decisions_matches_one_sided_score_test_for_ratio(selected):
    oracle = score_test_proportions_2indep(
        selected, 400, 300, 600, value=0.8, compare="ratio", alternative="larger", correction=False
    )
    certificate = certify_counts((selected, 400), (300, 600))
    assert certificate.met == (oracle.pvalue < 0.05) == (certificate.limit >= 0.8)
    assert certificate.estimate == pytest.approx(selected / 200)


def test_certify_decisions_matches_newcombe_limit_for_gap():
    bound = Bound.from_parameters("demographic_parity", None, 0.1)
    certificate = certify_counts((180, 400), (300, 600), bound=bound)
    _, limit = confint_proportions_2indep(300, 600, 180, 400, method="newcomb", alpha=0.1)
    assert certificate.limit == pytest.approx(limit)
    assert not certificate.met


def test_rows_needed_is_sufficient_and_close_to_minimal():
    certificate = certify_counts((18, 40), (30, 60))
    assert not certificate
    assert "45.0% of 40 for A against 50.0% of 60 for B" in certificate.reason
    growth = certificate.rows_needed / 400
    for factor, is_met in ((int(growth) + 1, True), (int(growth * 0.8), False)):
        larger = certify_counts((18 * factor, 40 * factor), (30 * factor, 60 * factor))
        assert larger.met == is_met


def test_rows_needed_is_none_for_true_violation():
    certificate = certify_counts((1_000, 4_000), (3_000, 6_000))
    assert not certificate.met
    assert certificate.rows_needed is None


@pytest.mark.parametrize("counts", [[(0, 900), (0, 900)], [(900, 900), (900, 900)]])
def test_certify_decisions_rejects_constant_classifier(counts):
    assert not certify_counts(*counts).met


@pytest.mark.parametrize("group_size", [1, 12])
def test_certificate_is_not_met_with_small_group(group_size):
    sample = make_sample(6_000)
    sample.groups[:group_size] = "C"
    certificate = sample.fit(FairLogisticRegression()).certificate_
    assert not certificate.met
    assert "for C" in certificate.reason
    assert certificate.rows_needed > 6_000


@pytest.mark.parametrize("method", ["over", "under"])
@pytest.mark.parametrize("seed", range(4))
def test_certificate_is_revoked_on_resampled_rows(method, seed):
    sample = make_sample(3_000, seed, [0.5, 0.3, 0.2] if seed % 2 else [0.8, 0.2])
    model = Sample(*resample(*sample, method=method)).fit(FairLogisticRegression(min_ratio=0.7))
    assert not model.certificate_.met
    assert "as after resampling" in model.certificate_.reason


def test_certificate_is_not_met_without_confidence():
    certificate = make_sample(3_000).fit(FairLogisticRegression(confidence=None)).certificate_
    assert not certificate.met
    assert certificate.limit is None


@pytest.mark.parametrize("factory", [FairBoostClassifier, FairLogisticRegression])
@pytest.mark.parametrize("seed", range(3))
def test_fit_without_confidence_lands_on_bound(factory, seed):
    model = make_sample(8_000, seed).fit(factory(confidence=None))
    population = make_sample(30_000, 10_000)
    ratio = compute_disparity(model.constraint, model.predict(population.X), population)
    assert ratio == pytest.approx(0.8, abs=0.03)


@pytest.mark.slow
def test_fit_without_confidence_corrects_for_memorized_rows():
    features = ["income", "debt_ratio", "credit_history_years", "prior_defaults"]
    population = datasets.lending(50_000, 1_000)
    ratios = []
    for seed in range(8):
        loans = datasets.lending(10_000, seed)
        model = FairBoostClassifier(confidence=None, monotone=None)
        model.fit(loans[features], loans["repaid"], sensitive_features=loans["group"])
        ratios.append(compute_ratio(model.predict(population[features]), population["group"]))
    # Each ratio has a standard deviation of 0.012. Uncorrected, their mean is 0.78.
    assert np.mean(ratios) == pytest.approx(0.8, abs=0.012)


def test_certificate_is_not_met_by_model_that_loses_to_constant():
    sample = make_sample(6_000, shift=0)
    y = sample.y | (np.random.default_rng(1).random(6_000) < 0.8)
    certificate = sample._replace(y=y).fit(FairLogisticRegression()).certificate_
    assert certificate.limit > 0.8
    assert not certificate.met
    assert "of deciding alike for everyone" in certificate.reason


def repeat_rows(sample, row_count_per_person):
    person_ids = np.repeat(np.arange(len(sample.y)), row_count_per_person)
    X = sample.X.iloc[person_ids].reset_index(drop=True)
    return Sample(X, sample.y[person_ids], sample.groups.to_numpy()[person_ids]), person_ids


@pytest.mark.parametrize(
    "model", [FairLogisticRegression(), GroupThresholdClassifier(LogisticRegression(), cv=2)]
)
def test_certificate_counts_people_and_not_rows(model):
    sample, person_ids = repeat_rows(make_sample(800), 5)
    certificate = sample.fit(model, person_id=person_ids.astype(str)).certificate_
    assert certificate.rows == 1_000
    assert sum(rate.n for rate in certificate.rates) == pytest.approx(200)
    certificate = model.certify(*sample[:2], sensitive_features=sample.groups, person_id=person_ids)
    assert sum(rate.n for rate in certificate.rates) == pytest.approx(800)


@pytest.mark.slow
def test_certificate_holds_with_ten_rows_a_person():
    population = make_sample(30_000, 10_000)
    run_count = 60
    violations = []
    for seed in range(run_count):
        sample, person_ids = repeat_rows(make_sample(2_400, seed), 10)
        model = sample.fit(FairBoostClassifier(), person_id=person_ids)
        if model.certificate_.met:
            decisions = model.predict(population.X)
            violations.append(compute_disparity(model.constraint, decisions, population) < 0.8)
    assert len(violations) >= run_count / 4
    assert sum(violations) / run_count <= 0.05 + get_simulation_tolerance(0.05, run_count)


def test_certify_evaluates_new_rows_and_requires_every_group():
    model = make_sample(3_000, shares=[0.4, 0.3, 0.3]).fit(FairLogisticRegression())
    X, y, groups = make_sample(9_000, 1, [0.4, 0.3, 0.3])
    certificate = model.certify(X, y, sensitive_features=groups)
    assert certificate.met
    assert certificate.rows == 9_000
    assert certificate.accuracy == model.score(X, y)
    expected_rates = compute_rates(model.predict(X), groups).tolist()
    assert [rate.rate for rate in certificate.rates] == pytest.approx(expected_rates)
    mask = (groups != "C").to_numpy()
    assert not model.certify(X[mask], y[mask], sensitive_features=groups[mask]).met


def test_select_candidate_controls_error_rate_over_sixty_candidates():
    rng = np.random.default_rng(0)
    sizes = make_cells(500, 500).sizes
    run_count = 400
    train = Evaluation(np.array([[0.5, 0.5]]), 0.7, 0.5)
    pass_count = 0
    for _ in range(run_count):
        holdout_rates = rng.binomial(500, [0.399, 0.5], (60, 1, 2)) / 500
        path = [
            Candidate(None, 0, train, Evaluation(rates, rng.random(), 0.45))
            for rates in holdout_rates
        ]
        pass_count += select_candidate(path, sizes, PARITY, 0.95)[1]
    assert 0 < pass_count / run_count <= 0.05 + get_simulation_tolerance(0.05, run_count)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "shares"),
    [
        (FairBoostClassifier(), [0.6, 0.4]),
        (FairBoostClassifier("equalized_odds", max_gap=0.12), [0.6, 0.4]),
        (AdversarialClassifier(), [0.6, 0.4]),
        (FairLogisticRegression(), [0.5, 0.3, 0.2]),
        (FairClassifier(LogisticRegression(), "equal_opportunity", max_gap=0.12), [0.6, 0.4]),
        (GroupThresholdClassifier(LogisticRegression()), [0.5, 0.3, 0.2]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_certificate_holds_in_population(model, shares):
    population = make_sample(60_000, 10_000, shares)
    run_count = 100
    group_arguments = [population.groups] if isinstance(model, GroupThresholdClassifier) else []
    row_count = 6_000 if model.constraint == "equalized_odds" else 4_000  # Twice the rates to show.
    violations = []
    for seed in range(run_count):
        if make_sample(row_count, seed, shares).fit(model).certificate_.met:
            decisions = model.predict(population.X, *group_arguments)
            disparity = compute_disparity(model.constraint, decisions, population)
            violations.append(disparity > model.max_gap if model.max_gap else disparity < 0.8)
    assert len(violations) >= run_count / 2
    assert sum(violations) / run_count <= 0.05 + get_simulation_tolerance(0.05, run_count)
