"""Raises that close the adjusted gaps, within a budget. Nobody's pay goes down."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evenhand.comparison.adjusted.entries import build_gap_entry
from evenhand.comparison.adjusted.table import GroupTableSample
from evenhand.pay.loading import Payroll
from evenhand.pay.schema import RemediatedGap, Remediation
from evenhand.results.schema import Finding
from evenhand.stats.arrays import FloatArray, IntArray

_BISECTION_STEP_COUNT = 60
_CENTS = 100
_MAX_ROUND_COUNT = 8
_MIN_OPEN_GAP = 1e-4  # In log points.


@dataclass(frozen=True)
class RaisePlan:
    """`raises` and `expected_pay` have an entry per row. The latter is NaN if not underpaid."""

    raises: FloatArray
    expected_pay: FloatArray
    summary: Remediation


class _Shortfalls(NamedTuple):
    """The rows of a finding's group that are paid below the model's expectation."""

    rows: IntArray
    pay: FloatArray
    log_shortfalls: FloatArray
    influences: FloatArray  # The change in the gap for each unit of a row's log pay.
    gap: float  # In log points.


def plan_raises(
    payroll: Payroll, findings: Sequence[Finding], budget: float | None, alpha: float
) -> RaisePlan:
    """Close each finding: in segments first, then what is left overall.

    An intersection's is closed only where no single attribute has one.
    """
    selected = [finding for finding in findings if len(finding.attributes) == 1] or findings
    targets = sorted(selected, key=lambda finding: finding.segment is None)
    raises, expected_pay, costs = _close_gaps(payroll, targets, [None] * len(targets))
    full_cost = round(sum(costs), 2)
    if budget is not None and budget < full_cost:
        budgets = [budget * cost / sum(costs) for cost in costs]
        raises, expected_pay, _ = _close_gaps(payroll, targets, budgets)
    raised_payroll = payroll.add_raises(raises)
    summary = Remediation(
        cost=round(float(raises.sum()), 2),
        full_cost=full_cost,
        payroll=float(payroll.pay.sum()),
        below_expected=payroll.count_people(np.isfinite(expected_pay)),
        raised=payroll.count_people(raises > 0),
        gaps=[_refit_gap(raised_payroll, target, alpha) for target in selected],
    )
    return RaisePlan(raises, expected_pay, summary)


def _close_gaps(
    payroll: Payroll, targets: Sequence[Finding], budgets: Sequence[float | None]
) -> tuple[FloatArray, FloatArray, list[float]]:
    """Return the raises, the expected pay and each target's cost, refitting after each target."""
    raises = np.zeros(len(payroll.pay))
    expected_pay = np.full(len(payroll.pay), np.nan)
    costs = [0.0] * len(targets)
    # Raises for one finding can reopen another's gap. A budget is spent in one round.
    for round_index in range(1 if any(item is not None for item in budgets) else _MAX_ROUND_COUNT):
        previous_cost = sum(costs)
        for index, (target, budget) in enumerate(zip(targets, budgets, strict=True)):
            shortfalls = _find_shortfalls(payroll.add_raises(raises), target)
            if round_index and shortfalls.gap < _MIN_OPEN_GAP:
                continue
            log_raises = (
                _share_raises(shortfalls) if budget is None else _spend_budget(shortfalls, budget)
            )
            amounts = np.floor(shortfalls.pay * np.expm1(log_raises) * _CENTS) / _CENTS
            raises[shortfalls.rows] += amounts
            expected = shortfalls.pay * np.exp(shortfalls.log_shortfalls)
            expected_pay[shortfalls.rows] = np.fmax(expected_pay[shortfalls.rows], expected)
            costs[index] += float(amounts.sum())
        if len(targets) == 1 or sum(costs) == previous_cost:
            break
    return raises, expected_pay, costs


def _build_table(payroll: Payroll, target: Finding) -> tuple[GroupTableSample, IntArray]:
    """Return the table of `target`, and the rows of `payroll` in its model."""
    sample = payroll.sample
    rows = np.arange(len(sample))
    if sample.segments and target.segment is not None:
        rows = rows[sample.segments.codes == sample.segments.labels.index(target.segment)]
    names = [attribute.name for attribute in sample.attributes]
    table = GroupTableSample(sample.select_rows(rows), tuple(map(names.index, target.attributes)))
    return table, np.delete(rows[table.known_mask][table.sample.complete_mask], table.outlier_rows)


def _find_shortfalls(payroll: Payroll, target: Finding) -> _Shortfalls:
    table, rows = _build_table(payroll, target)
    model = table.model
    assert model.fit is not None
    group = table.labels.index(target.group)
    reference = table.labels.index(target.against)
    gap = -float(model.estimates.difference[group, reference])
    equations = model.fit.equations
    inverse_rows = equations.inverse[model.terms.group_slice]
    contrast = inverse_rows[group] - inverse_rows[reference]
    influences = model.terms.design.predict_rows(-equations.level_means @ contrast, contrast)
    # The expected pay is that of a person in the reference group with the same controls.
    log_shortfalls = model.fit.predictions + gap - model.targets
    mask = (model.groups.codes == group) & (log_shortfalls > 1e-9)
    return _Shortfalls(
        rows[mask], payroll.pay[rows[mask]], log_shortfalls[mask], influences[mask], max(gap, 0)
    )


def _share_raises(shortfalls: _Shortfalls) -> FloatArray:
    """Make up the same share of everyone's shortfall: the share that closes the gap."""
    total_effect = float(shortfalls.influences @ shortfalls.log_shortfalls)
    share = min(shortfalls.gap / total_effect, 1) if total_effect > 0 else 0
    return share * shortfalls.log_shortfalls


def _spend_budget(shortfalls: _Shortfalls, budget: float) -> FloatArray:
    """Close as much of the gap as `budget` can, with nobody raised past their expected pay.

    At the optimum, the last unit of money moves the gap equally for everyone between their bounds.
    """
    if not len(shortfalls.rows):
        return shortfalls.log_shortfalls
    log_returns = np.log(np.maximum(shortfalls.influences, 1e-100) / shortfalls.pay)

    def get_log_raises(level: float) -> FloatArray:
        return (level + log_returns).clip(0, shortfalls.log_shortfalls)

    def is_feasible(level: float) -> bool:
        log_raises = get_log_raises(level)
        is_affordable = shortfalls.pay @ np.expm1(log_raises) <= budget
        return bool(is_affordable and shortfalls.influences @ log_raises <= shortfalls.gap)

    high = float((shortfalls.log_shortfalls - log_returns).max())
    return get_log_raises(_find_last_feasible(is_feasible, -float(log_returns.max()), high))


def _find_last_feasible(is_feasible: Callable[[float], bool], low: float, high: float) -> float:
    for _ in range(_BISECTION_STEP_COUNT):
        middle = (low + high) / 2
        low, high = (middle, high) if is_feasible(middle) else (low, middle)
    return low


def _refit_gap(payroll: Payroll, target: Finding, alpha: float) -> RemediatedGap:
    table, _ = _build_table(payroll, target)
    pair = table.labels.index(target.group), table.labels.index(target.against)
    after = build_gap_entry(table, *pair, alpha).relative_gap
    assert after is not None
    assert target.relative_gap is not None
    before = target.relative_gap.value
    return RemediatedGap(
        target.attributes, target.group, target.against, target.segment, before, after
    )
