"""The steps of a search: split, fit the baseline, train candidates, select one, test it."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from sklearn.base import BaseEstimator

from evenhand.config.features import RecordSettings, SearchSettings
from evenhand.config.options import project_settings
from evenhand.mitigate.bound import MIN_MEASURABLE_SIZE, Bound
from evenhand.mitigate.cells import compute_fraction
from evenhand.mitigate.certification import get_one_sided_z
from evenhand.mitigate.cutoff import RateRange
from evenhand.mitigate.model import Model
from evenhand.mitigate.performance import compute_uninformed_accuracy
from evenhand.mitigate.reasons import compute_medians, compute_reason_offsets
from evenhand.mitigate.search.assessment import ModelAssessor
from evenhand.mitigate.search.baseline import compute_default_max_cost, fit_baseline
from evenhand.mitigate.search.dataset import SearchDataset
from evenhand.mitigate.search.methods import (
    ESTIMATOR_METHOD,
    CandidateTrainer,
    Method,
    MethodResult,
    MethodUnavailableError,
)
from evenhand.mitigate.search.model_selection import ModelSelector
from evenhand.mitigate.search.result import SearchResult
from evenhand.mitigate.search.safeguards import build_flip_test, find_directions
from evenhand.mitigate.search.schema import JOINT_PROXY, SearchRecord
from evenhand.mitigate.targets import TrainingTargets
from evenhand.mitigate.task import TrainingTask
from evenhand.preprocessing.memberships import list_attribute_names
from evenhand.progress import report_progress
from evenhand.stats.arrays import IntArray
from evenhand.stats.background import limit_blas_threads

# Validation and test rows both vary, so a bare pass on the first fails the second half the time.
_EXTRA_STANDARD_ERRORS = 1.2
_SAMPLE_PERSON_COUNT = 100_000  # The trees stop growing at this size.
_SAMPLE_GROUP_SIZE = 2_000
_MAX_THREAD_COUNT = 4  # Each holds a copy of the training rows.


@limit_blas_threads()
def run_search(
    dataset: SearchDataset, settings: SearchSettings, bound: Bound, estimator: BaseEstimator | None
) -> SearchResult:
    """Search `dataset` for a model that satisfies `bound`."""
    report_progress("Fitting the baseline")
    task, test_indices = split_dataset(dataset, settings, bound)
    trainer = CandidateTrainer(dataset, task, estimator)
    baseline = fit_baseline(trainer, settings, use_own_cutoff=settings.selection_rate is None)
    selection_rate = settings.selection_rate or baseline.candidate.train.selection_rate
    task.rate_range = RateRange(selection_rate, selection_rate)
    max_cost = settings.max_cost
    if max_cost is None:
        max_cost = compute_default_max_cost(baseline, task, settings.metric)

    trainer.directions = find_directions(trainer, baseline, settings)
    flip_test = build_flip_test(trainer, baseline)
    z_critical = get_one_sided_z(1 - settings.alpha)
    selector = ModelSelector(
        task, baseline, flip_test, metric=settings.metric, max_cost=max_cost, z_critical=z_critical
    )
    skipped_methods = _run_methods(trainer, selector)

    report_progress("Testing on untouched rows")
    selected = selector.selected
    assessor = ModelAssessor(dataset, test_indices, task, settings)
    assessment = assessor.assess_models(baseline, selected)
    test_targets = assessor.targets
    record = SearchRecord(
        input=dataset.input_identity,
        settings=project_settings(settings, RecordSettings),
        target=dataset.target,
        bound=bound,
        selection_rate=selection_rate,
        max_cost=max_cost,
        seed=settings.seed,
        rows=dataset.row_counts,
        split={
            "training": len(task.train_indices),
            "validation": len(task.holdout_indices),
            "test": len(test_indices),
        },
        features=[encoding.name for encoding in dataset.encodings],
        left_out=dataset.excluded_features,
        verdict=assessment.verdict,
        baseline=assessment.baseline,
        alternative=assessment.alternative,
        accuracy_cost=assessment.accuracy_cost,
        swaps=list(assessment.swaps),
        lowered=[swaps.group for swaps in assessment.swaps if swaps.group and swaps.is_lowered],
        importances=assessment.importances,
        candidates=selector.list_trials(),
        cost_to_meet=selector.cost_to_meet,
        notes=[*dataset.notes, *trainer.notes],
        metric=settings.metric,
        auc_cost=assessment.auc_cost,
        constant_accuracy=compute_uninformed_accuracy(test_targets),
        constant_bad_rate=compute_fraction(~test_targets.favorable_mask, test_targets.weights),
        monotone=trainer.directions,
        flips=flip_test.list_effects(selected.decide if selected else None),
        gaps=list(assessment.gaps),
        repeated_people=dataset.repeated_people,
        skipped=skipped_methods,
    )
    if selected is None or not record.is_baseline_replaced:
        return SearchResult(record, dataset.input_paths)
    encodings = [dataset.encodings[index] for index in selected.feature_indices]
    names = {encoding.name for encoding in encodings}
    train_matrix = trainer.train_matrix[:, selected.feature_indices]
    model = Model(
        features=encodings,
        scorer=selected.scorer,
        cutoff=selected.cutoff,
        labels=dataset.labels,
        method=selected.method,
        target=dataset.target,
        attributes=list_attribute_names(settings) if selected.is_trained_with_groups else [],
        certificate=record.final_model.certificate,
        monotone={name: sign for name, sign in trainer.directions.items() if name in names},
        medians=compute_medians(encodings, train_matrix),
        reason_offsets=compute_reason_offsets(selected.scorer, train_matrix, selected.cutoff),
    )
    return SearchResult(record, dataset.input_paths, model)


def _run_methods(trainer: CandidateTrainer, selector: ModelSelector) -> dict[str, str]:
    """Give every method's candidates to `selector`, and return why any method was skipped."""
    skipped_methods = {}
    methods = trainer.list_methods(selector.baseline_trial.disparity)
    # LightGBM's thread count is global, so the user's estimator must not run beside our trees.
    results = _train_concurrently([method for method in methods if method[0] != ESTIMATOR_METHOD])
    for name, run_method in methods:
        report_progress(f"Comparing: {name}")
        try:
            selector.add_candidates(name, results.pop(name) if name in results else run_method())
        except MethodUnavailableError as error:
            skipped_methods[name] = str(error)
    proxy_names = selector.list_overused_proxies()
    _run_without_features(trainer, selector, [each for each in proxy_names if each != JOINT_PROXY])
    if JOINT_PROXY in selector.list_overused_proxies():
        names = [encoding.name for encoding in trainer.dataset.encodings]
        undirected_names = [name for name in names if name not in trainer.directions]
        if set(undirected_names) - set(proxy_names):
            _run_without_features(trainer, selector, [*proxy_names, *undirected_names])
    return skipped_methods


def _run_without_features(
    trainer: CandidateTrainer, selector: ModelSelector, names: list[str]
) -> None:
    for name, result in _train_concurrently(trainer.list_proxy_free_methods(names)).items():
        selector.add_candidates(name, result)


def _train_concurrently(methods: list[Method]) -> dict[str, MethodResult]:
    """Run one method on each core, which takes less time than giving every core to each."""
    executor = ThreadPoolExecutor(min(os.process_cpu_count() or 1, _MAX_THREAD_COUNT))
    try:
        futures = [(name, executor.submit(run_method)) for name, run_method in methods]
        results = {}
        for number, (name, future) in enumerate(futures, 1):
            report_progress(f"Trying {number} of {len(methods)}: {name}")
            results[name] = future.result()
        return results
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


def split_dataset(
    dataset: SearchDataset, settings: SearchSettings, bound: Bound
) -> tuple[TrainingTask, IntArray]:
    """Return the task, which trains on half and validates on a quarter, and the test indices.

    Past a sample that is large enough for each, all further rows go to the test.
    """
    targets = dataset.targets
    rng = np.random.default_rng(settings.seed)
    sample_fraction = _compute_sample_fraction(targets)
    train_fraction = min(sample_fraction, 0.5)
    validation_fraction = min(sample_fraction, 0.25)
    search_fraction = train_fraction + validation_fraction
    other_indices, test_indices = targets.split_rows(1 - search_fraction, rng)
    train_indices, validation_indices = targets.select_rows(other_indices).split_rows(
        validation_fraction / search_fraction, rng
    )
    task = TrainingTask(
        targets,
        other_indices[train_indices],
        other_indices[validation_indices],
        bound=bound,
        selection_rate=settings.selection_rate,
        z_critical=get_one_sided_z(1 - settings.alpha) + _EXTRA_STANDARD_ERRORS,
        seed=settings.seed,
        labels=dataset.labels,
        has_auc=True,
    )
    return task, test_indices


def _compute_sample_fraction(targets: TrainingTargets) -> float:
    """Compute the fraction of people that is enough overall, and of each group and each label."""
    counts = targets.count_by_group_and_label(is_weighted=False)
    sizes = np.r_[counts[:-1].sum(axis=1), counts.sum(axis=0)]
    # A smaller group cannot be measured even on a quarter of its rows.
    min_size = sizes[sizes >= 4 * MIN_MEASURABLE_SIZE].min(initial=len(targets))
    fraction = max(_SAMPLE_PERSON_COUNT / len(targets), _SAMPLE_GROUP_SIZE / min_size)
    return float(fraction * len(targets) / targets.compute_effective_size())
