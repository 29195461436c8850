"""The sections of a search's report that show its candidates."""

from functools import partial
from itertools import groupby

from evenhand.config.types import MetricName
from evenhand.exceptions import quote_value
from evenhand.mitigate.bound import MIN_MEASURABLE_SIZE
from evenhand.mitigate.search.descriptions import get_disparity_metric
from evenhand.mitigate.search.schema import JOINT_PROXY, SearchRecord, Trial
from evenhand.reporting.document import (
    Block,
    BulletList,
    Cell,
    Column,
    Estimate,
    LineChart,
    ReferenceLine,
    Section,
    Series,
    Table,
)


def build_frontier_section(record: SearchRecord) -> Section:
    baseline, *trials = record.candidates
    best_trials = [
        max(path, key=lambda trial: _get_rank_key(record, trial))
        for _, path in groupby(trials, lambda trial: trial.method)
    ]
    note = (
        f"On validation rows, without groups of under {MIN_MEASURABLE_SIZE}. "
        f"Candidates: {len(trials):,}."
    )
    table = _build_trial_table("The best of each method", record, [baseline, *best_trials], note)
    blocks: list[Block] = [_build_frontier_chart(record), table]
    if record.skipped:
        blocks.append(
            BulletList([f"{name}: skipped. {why}" for name, why in record.skipped.items()])
        )
    return Section("What was tried", blocks)


def build_all_candidates_section(record: SearchRecord) -> Section:
    table = _build_trial_table("All tried", record, record.candidates)
    return Section("Every candidate", [table], is_appendix=True)


def _get_fairness(record: SearchRecord, disparity: float | None) -> float:
    """Return the ratio or the negated gap, so that higher is fairer. Undefined is the lowest."""
    if disparity is None:
        return -1
    return -disparity if record.bound.min_ratio is None else disparity


def _get_rank_key(record: SearchRecord, trial: Trial) -> tuple[bool, bool, bool, float, float]:
    """Prefer the chosen trial, then those within `max_cost` by fairness up to the bound."""
    quality = trial.get_quality(record.metric)
    is_affordable = record.candidates[0].get_quality(record.metric) - quality <= record.max_cost
    max_fairness = _get_fairness(record, get_disparity_metric(record.bound).limit)
    fairness = min(_get_fairness(record, trial.disparity), max_fairness)
    return (
        trial.chosen,
        not trial.rejection,
        is_affordable,
        fairness if is_affordable else 0,
        quality,
    )


def _find_pareto_frontier(record: SearchRecord) -> list[Trial]:
    trials = sorted(
        (trial for trial in record.candidates if not trial.rejection),
        key=lambda trial: (
            -_get_fairness(record, trial.disparity),
            -trial.get_quality(record.metric),
        ),
    )
    frontier: list[Trial] = []
    for trial in trials:
        if not frontier or trial.get_quality(record.metric) > frontier[-1].get_quality(
            record.metric
        ):
            frontier.append(trial)
    return frontier


def _build_frontier_chart(record: SearchRecord) -> LineChart:
    metric = get_disparity_metric(record.bound)
    baseline, *trials = record.candidates
    accepted_trials = [trial for trial in trials if not trial.rejection]
    is_auc = record.metric == "auc"
    build_series = partial(_build_series, record.metric)
    all_series = [
        build_series("Constrained", [trial for trial in accepted_trials if trial.step]),
        build_series("Other changes", [trial for trial in accepted_trials if not trial.step]),
        build_series("Frontier", _find_pareto_frontier(record), is_connected=True),
        build_series("Baseline", [baseline]),
        build_series("Chosen", [trial for trial in trials if trial.chosen]),
        build_series("Rejected", [trial for trial in trials if trial.rejection]),
    ]
    return LineChart(
        "Accuracy and fairness frontier",
        f"Each candidate's {'AUC' if is_auc else 'accuracy'} against its {metric.name.lower()}, "
        "on validation rows.",
        [series for series in all_series if series.values],
        x_title=metric.name,
        y_title="AUC" if is_auc else "Accuracy",
        x_unit=metric.unit,
        x_reference_line=ReferenceLine(metric.limit, "Bound"),
    )


def _build_series(
    metric: MetricName, name: str, trials: list[Trial], *, is_connected: bool = False
) -> Series:
    qualities = [
        Estimate(trial.get_quality(metric)) for trial in trials if trial.disparity is not None
    ]
    disparities = [trial.disparity for trial in trials if trial.disparity is not None]
    return Series(name, qualities, disparities, is_connected)


def _describe_outcome(trial: Trial) -> str:
    if trial.rejection == "constant":
        return " (no better than a constant)"
    if trial.proxy == JOINT_PROXY:
        return " (leans on proxies together)"
    if trial.rejection == "proxy":
        return f" (leans on {quote_value(trial.proxy)})"
    return " (chosen)" if trial.chosen else ""


def _build_trial_table(
    title: str, record: SearchRecord, trials: list[Trial], note: str = ""
) -> Table:
    metric = get_disparity_metric(record.bound)
    columns = [
        Column("Method"),
        Column("Step", "count", is_detail=True),
        Column("Accuracy", "percent"),
        Column("AUC", "percent"),
        Column("Selected", "percent", is_detail=True),
        Column(metric.name, metric.unit),
    ]
    rows: list[list[Cell]] = [
        [
            trial.method + _describe_outcome(trial),
            trial.step or "",
            trial.accuracy,
            trial.auc,
            trial.selection_rate,
            trial.disparity,
        ]
        for trial in trials
    ]
    return Table(title, columns, rows, note)
