"""Compare the mitigators with Fairlearn and OxonFair, as a Markdown table of results and targets.

Usage: python benchmarks/mitigation.py [speed frontier defaults landing certificate oxonfair]

Times are CPU time on one thread. The peers have no monotone constraints, so `speed` and `frontier`
turn ours off. `oxonfair` is slow, and runs only if it is named.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", POLARS_MAX_THREADS="1")

import sys
import time
import warnings

import numpy as np
from fairlearn.postprocessing import ThresholdOptimizer
from mitigation_data import DATA_DIRECTORY, compute_metrics, load_acs, split_dataset
from mitigation_peers import (
    evaluate_exponentiated_gradient,
    evaluate_oxonfair,
    evaluate_unconstrained,
    fit_model,
    make_lightgbm,
)
from sklearn.base import BaseEstimator, ClassifierMixin

from evenhand.mitigate import FairBoostClassifier, FairClassifier, GroupThresholdClassifier

RESAMPLE_COUNT = 100
SEEDS = range(1_000, 1_100)  # Develop on other seeds, so that nothing is tuned to these.


def make_boost(**settings):
    return FairBoostClassifier(monotone=None, **settings)


def print_row(label, result, target="", is_met=None):
    status = "" if is_met is None else "met" if is_met else "**missed**"
    print(f"| {label} | {result} | {target} | {status} |", flush=True)


def measure_cpu_seconds(function, *arguments, run_count=3):
    durations = []
    for _ in range(run_count):
        start = time.process_time()
        function(*arguments)
        durations.append(time.process_time() - start)
    return float(np.median(durations))


def print_speedup(label, seconds, peer_seconds, min_speedup):
    speedup = peer_seconds / seconds
    result = f"{speedup:.1f}x ({seconds:.3f} s against {peer_seconds:.2f} s)"
    print_row(label, result, f"at least {min_speedup}x", speedup >= min_speedup)


def benchmark_speed():
    for name in ("ACS race", "COMPAS", "lending"):
        benchmark_training_speed(name)
    benchmark_threshold_speed()
    benchmark_scaling()


def benchmark_training_speed(name):
    """Average over three splits, since the peer's number of iterations varies."""
    durations = []
    for seed in SEEDS[:3]:
        train, _ = split_dataset(name, seed)
        durations.append(
            [
                evaluate_exponentiated_gradient(name, seed, "ratio")["seconds"],
                measure_cpu_seconds(make_lightgbm().fit, train.X, train.y, run_count=1),
                measure_cpu_seconds(fit_model, make_boost(), train, run_count=1),
                measure_cpu_seconds(fit_model, make_wrapped_lightgbm(), train, run_count=1),
            ]
        )
    peer_seconds, plain_seconds, boost_seconds, wrapper_seconds = np.mean(durations, axis=0)
    print_speedup(f"{name}: FairBoost over ExponentiatedGradient", boost_seconds, peer_seconds, 20)
    ratio = boost_seconds / plain_seconds
    result = f"{ratio:.1f}x ({plain_seconds:.2f} s plain)"
    print_row(f"{name}: FairBoost time over a plain fit", result, "at most 4x", ratio <= 4)
    label = f"{name}: FairClassifier over ExponentiatedGradient"
    print_speedup(label, wrapper_seconds, peer_seconds, 3)


def benchmark_scaling():
    population = load_acs("train", "race")
    small_sample, _ = split_dataset("ACS race")
    indices = np.random.default_rng(0).integers(0, len(population.y), 1_000_000)
    large_sample = population.take_rows(indices)
    small_seconds = measure_cpu_seconds(fit_model, make_boost(), small_sample)
    large_seconds = measure_cpu_seconds(fit_model, make_boost(), large_sample, run_count=1)
    ratio = large_seconds / small_seconds
    result = f"{ratio:.1f}x ({large_seconds:.1f} s)"
    print_row("FairBoost on 1,000,000 rows over 100,000", result, "at most 12x", ratio <= 12)


class PrecomputedScoreClassifier(ClassifierMixin, BaseEstimator):
    """A fitted model whose scores are already in X, so that timings exclude scoring."""

    classes_ = np.array([0, 1])

    def fit(self, X, y):
        return self

    def __sklearn_is_fitted__(self):
        return True

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, 0], X[:, 0]])


def precompute_scores(name, seed):
    """Return the seconds to score the training rows, then both samples with scores as X."""
    model_sample, _ = split_dataset(name, seed + 100)
    train, test = split_dataset(name, seed)
    if name == "COMPAS":
        model_sample = train.take_rows(np.arange(2_000))
        train = train.take_rows(np.arange(2_000, 4_300))
    model = make_lightgbm().fit(model_sample.X, model_sample.y)
    samples = (sample._replace(X=model.predict_proba(sample.X)[:, 1:]) for sample in (train, test))
    return measure_cpu_seconds(model.predict_proba, train.X), *samples


def make_postprocessors():
    estimator = PrecomputedScoreClassifier()
    return (
        GroupThresholdClassifier(estimator, max_gap=0.005, confidence=None, prefit=True),
        ThresholdOptimizer(estimator=estimator, prefit=True, predict_method="predict_proba"),
    )


def benchmark_threshold_speed():
    for name in ("ACS race", "COMPAS", "lending"):
        scoring_seconds, train, _ = precompute_scores(name, 0)
        model, peer = make_postprocessors()
        seconds = measure_cpu_seconds(fit_model, model, train)
        peer_seconds = measure_cpu_seconds(fit_model, peer, train)
        print_speedup(f"{name}: cutoffs over ThresholdOptimizer", seconds, peer_seconds, 10)
        label = f"{name}: the same, with scoring"
        print_speedup(label, seconds + scoring_seconds, peer_seconds + scoring_seconds, 10)
        if name == "ACS race":
            groups = np.random.default_rng(0).integers(0, 14, len(train.y))
            sample = train._replace(groups=np.char.add("group ", groups.astype(str)))
            model = GroupThresholdClassifier(PrecomputedScoreClassifier(), prefit=True)
            seconds = measure_cpu_seconds(fit_model, model, sample)
            print_row(
                "Certified cutoffs for 14 groups", f"{seconds:.2f} s", "under 1 s", seconds < 1
            )


def compute_margin_of_error(differences):
    """Compute two standard errors of the mean of `differences`."""
    count = len(differences)
    return 2 * np.std(differences, ddof=1) / np.sqrt(count) if count > 1 else 0


def interpolate_accuracy(name, ratio_by_seed):
    """Estimate each split's test accuracy at its test ratio, from five fits.

    The regression slope is pooled across splits, because five noisy points cannot determine it.
    """
    points = np.empty((len(ratio_by_seed), 5, 2))
    for split_points, (seed, ratio) in zip(points, ratio_by_seed.items(), strict=True):
        train, test = split_dataset(name, seed)
        for index, min_ratio in enumerate(ratio + np.linspace(-0.04, 0.04, 5)):
            model = make_boost(min_ratio=min(min_ratio, 0.99), confidence=None, random_state=index)
            metrics = compute_metrics(fit_model(model, train).predict(test.X), test)
            split_points[index] = metrics["ratio"], metrics["accuracy"]
    centroids = points.mean(axis=1)
    slope = np.polyfit(*(points - centroids[:, None]).reshape(-1, 2).T, 1)[0]
    return centroids[:, 1] + slope * (list(ratio_by_seed.values()) - centroids[:, 0])


def make_wrapped_lightgbm():
    return FairClassifier(make_lightgbm(), monotone=None)


def benchmark_accuracy_loss(name, peer_name, run_by_seed, max_ratio=None):
    """Compare our and the peer's loss of accuracy, in points, against one plain LightGBM fit."""
    plain_accuracy = np.array([evaluate_unconstrained(name, s)["accuracy"] for s in run_by_seed])
    ratio_by_seed = {seed: run["ratio"] for seed, run in run_by_seed.items()}
    losses = 100 * (plain_accuracy - interpolate_accuracy(name, ratio_by_seed))
    peer_losses = 100 * (plain_accuracy - [run["accuracy"] for run in run_by_seed.values()])
    loss = losses.mean()
    peer_loss = peer_losses.mean()
    margin = compute_margin_of_error(losses - peer_losses)
    result = f"{loss:.2f} against {peer_loss:.2f} ({loss / peer_loss:.2f}x)"
    result += f", ±{margin:.2f} over {len(losses)} splits" if margin else ""
    target = (f"at most {max_ratio}x", loss <= max_ratio * peer_loss) if max_ratio else ()
    ratio = np.mean(list(ratio_by_seed.values()))
    print_row(f"{name}: points lost at {peer_name}'s ratio of {ratio:.3f}", result, *target)


def benchmark_frontier():
    for name, constraint, split_count, max_ratio in [
        ("ACS race", "ratio", 3, 0.7),
        ("ACS race", "parity", 1, 0.7),
        ("ACS sex, strong proxy", "ratio", 5, 1.05),
    ]:
        runs = {
            s: evaluate_exponentiated_gradient(name, s, constraint) for s in SEEDS[:split_count]
        }
        benchmark_accuracy_loss(name, "Fairlearn", runs, max_ratio)


def benchmark_oxonfair():
    runs = {SEEDS[0]: evaluate_oxonfair("ACS race", SEEDS[0])}
    benchmark_accuracy_loss("ACS race", "OxonFair", runs)


def benchmark_defaults():
    """Aim at a ratio of 0.8, with and without monotone constraints and protected features."""
    for name in ("ACS race", "ACS race, without birthplace, age and marital status"):
        train, test = split_dataset(name, SEEDS[0])
        plain_accuracy = evaluate_unconstrained(name, SEEDS[0])["accuracy"]
        for monotone in ("auto", None):
            model = FairBoostClassifier(min_ratio=0.8, confidence=None, monotone=monotone)
            seconds = measure_cpu_seconds(fit_model, model, train, run_count=1)
            metrics = compute_metrics(model.predict(test.X), test)
            loss = 100 * (plain_accuracy - metrics["accuracy"])
            result = f"ratio {metrics['ratio']:.3f}, {loss:.2f} points lost, {seconds:.1f} s"
            print_row(f"{name}: monotone={monotone}", result)


def benchmark_landing():
    for name in ("ACS race", "COMPAS, resampled", "lending"):
        errors = []
        for seed in SEEDS[:10]:
            train, test = split_dataset(name, seed)
            model = fit_model(make_boost(min_ratio=0.8, confidence=None), train)
            errors.append(compute_metrics(model.predict(test.X), test)["ratio"] - 0.8)
        max_error = np.abs(errors).max()
        result = f"{np.mean(errors):+.3f} on average, {max_error:.3f} away at most, in 10 fits"
        print_row(f"{name}: test ratio less the bound", result, "within 0.03", max_error <= 0.03)


def benchmark_certificate():
    """Count false certificates. COMPAS's file is the population, so its true ratio is exact."""
    for rows_per_person in (1, 10):
        ratios = []
        for seed in SEEDS[:RESAMPLE_COUNT]:
            people, population = split_dataset("COMPAS, resampled", seed)
            person_ids = np.repeat(np.arange(len(people.y)), rows_per_person)
            train = people.take_rows(person_ids)
            model = FairBoostClassifier(min_ratio=0.8, random_state=seed)
            model.fit(train.X, train.y, sensitive_features=train.groups, person_id=person_ids)
            if model.certificate_.met:
                ratios.append(compute_metrics(model.predict(population.X), population)["ratio"])
        failure_count = sum(ratio < 0.8 for ratio in ratios)
        print_row(
            f"COMPAS, rows per person {rows_per_person}: certified, yet under the bound",
            f"{failure_count} in {RESAMPLE_COUNT} runs, of which {len(ratios)} were certified",
            "at most 5%",
            failure_count <= 0.05 * RESAMPLE_COUNT,
        )


PARTS = {
    "speed": benchmark_speed,
    "frontier": benchmark_frontier,
    "defaults": benchmark_defaults,
    "landing": benchmark_landing,
    "certificate": benchmark_certificate,
    "oxonfair": benchmark_oxonfair,
}

if __name__ == "__main__":
    if not DATA_DIRECTORY.is_dir() or not set(sys.argv[1:]) <= PARTS.keys():
        sys.exit(f"{__doc__}\nIt reads the ACS and COMPAS files in {DATA_DIRECTORY}.")
    warnings.simplefilter("ignore", FutureWarning)
    print("| Mitigation | Measured | Target | |\n|---|---|---|---|")
    for part in sys.argv[1:] or list(PARTS)[:-1]:
        PARTS[part]()
