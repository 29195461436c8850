"""From a table's model to the entries of a record, in the units that readers use."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from evenhand.comparison.adjusted.design import MAX_LISTED_LEVEL_COUNT
from evenhand.comparison.adjusted.model import MIN_GROUP_SIZE, GroupModel
from evenhand.comparison.adjusted.schema import (
    AdjustedGap,
    AdjustedModel,
    Coefficient,
    ControlContribution,
    OmittedRows,
)
from evenhand.comparison.adjusted.table import GroupTableSample
from evenhand.comparison.conversion import to_optional_float
from evenhand.results.schema import IntervalEstimate
from evenhand.stats.arrays import FloatArray, divide_or_nan
from evenhand.stats.distributions import get_critical_z
from evenhand.stats.robust_regression import RegressionFit, compute_probabilities

_UNDEFINED_REASONS = {
    "too_few": "there are too few people to compare",
    "no_variation": "the decision does not vary among people who are alike",
    "determined": "the controls alone tell these groups apart",
    "no_overlap": "the groups do not overlap on a control",
    "separation": "the controls and the group predict the decision perfectly",
}
_MAX_EXPONENT = 700  # A larger one overflows.


def build_gap_entry(
    table: GroupTableSample, group: int, reference: int, alpha: float
) -> AdjustedGap:
    """Build the pair's entry, with an interval at level 1 - `alpha` and no verdict yet."""
    is_decision = table.sample.scale == "logit"
    caveat = table.get_undefined_caveat(group, reference)
    undefined = IntervalEstimate(None, None, _UNDEFINED_REASONS[caveat.kind] if caveat else None)
    entry = AdjustedGap(
        attributes=table.attributes,
        group=table.labels[group],
        reference=table.labels[reference],
        segment=table.segment,
        step=table.sample.step,
        n=int(table.sizes[group]),
        reference_n=int(table.sizes[reference]),
        verdict="inconclusive",
        gap=undefined,
        relative_gap=None if is_decision else undefined,
        odds_ratio=undefined if is_decision else None,
        caveats=table.list_caveats(group, reference),
    )
    if not table.pair_mask[group, reference]:
        return entry
    own, other = table.means[[group, reference]]
    entry = replace(entry, mean=float(own), reference_mean=float(other), raw_gap=float(own - other))
    if is_decision:
        odds_ratio = divide_or_nan((1 - own) * other, own * (1 - other))
        entry = replace(entry, raw_odds_ratio=to_optional_float(float(odds_ratio)))
    elif other > 0 and (table.sample.scale == "log" or _has_linear_percentages(table)):
        entry = replace(entry, raw_relative_gap=float(own / other - 1))
    if caveat:
        return entry
    return _add_decomposition(
        _add_estimates(entry, table, group, reference, alpha), table, group, reference
    )


def _has_linear_percentages(table: GroupTableSample) -> bool:
    return not (table.sample.basis_point_factor or table.sample.has_negative_values)


def _add_estimates(
    entry: AdjustedGap, table: GroupTableSample, group: int, reference: int, alpha: float
) -> AdjustedGap:
    model = table.model
    pair = group, reference
    difference = model.estimates.difference[pair]
    margin = model.estimates.compute_margin(get_critical_z(alpha))[pair]
    flexible = model.flexible_estimates
    flexible_difference = flexible.difference[pair] if flexible else np.nan
    points = np.array([difference, difference - margin, difference + margin, flexible_difference])
    bounded = points.clip(-_MAX_EXPONENT, _MAX_EXPONENT)
    if table.sample.scale == "logit":
        gaps = headline = _compute_rate_gaps(model, group, points)
        entry = replace(entry, odds_ratio=_build_estimate(np.exp(-bounded)))
        difference = -difference
    elif table.sample.scale == "log":
        # The group's mean, less what it would be if the group were treated as the reference.
        gaps = table.means[group] * -np.expm1(-bounded.clip(min=-100))
        headline = np.expm1(bounded)
        entry = replace(entry, relative_gap=_build_estimate(headline))
    else:
        gaps = headline = points
        relative_gap = IntervalEstimate(None, None, "the reference's mean is not positive")
        if not _has_linear_percentages(table):
            kind = "a rate that can be 0" if table.sample.basis_point_factor else "a signed amount"
            relative_gap = IntervalEstimate(None, None, f"{kind} has no percentages")
        elif table.means[reference] > 0:
            relative_gap = _build_estimate(points / table.means[reference])
        entry = replace(entry, relative_gap=relative_gap)
    return replace(
        entry,
        gap=_build_estimate(gaps),
        p_value=to_optional_float(model.estimates.p_value[pair]),
        coefficient=float(difference),
        standard_error=to_optional_float(model.estimates.standard_error[pair]),
        flexible_gap=to_optional_float(headline[3]),
        overlap=to_optional_float(round(table.balance.find_least_overlap(*pair)[0], 12)),
    )


def _build_estimate(points: FloatArray) -> IntervalEstimate:
    """Build an estimate from its value and its two bounds, in either order."""
    low, high = sorted(points[1:3].tolist())
    return IntervalEstimate(float(points[0]), (low, high) if high >= low else None)


def _compute_rate_gaps(model: GroupModel, group: int, differences: FloatArray) -> FloatArray:
    """Convert `differences` in log odds to differences in the favourable rate of `group`."""
    weights, predictions = model.predict_group(group)
    baseline = predictions - differences[0]
    rates = [weights @ compute_probabilities(baseline + shift) for shift in (0, *differences)]
    return np.array(rates[1:]) - float(rates[0])


def _add_decomposition(
    entry: AdjustedGap, table: GroupTableSample, group: int, reference: int
) -> AdjustedGap:
    parts = table.balance.decompose_gap(group, reference)
    raw, adjusted = get_headline_gaps(entry, is_relative=table.sample.scale == "log")
    assert raw is not None
    assert adjusted.value is not None
    factor = 1.0
    if table.sample.scale == "log" and (total := sum(parts.values())):
        factor = (1 + adjusted.value) * float(np.expm1(total)) / total  # Log points to a share.
    contributions = [ControlContribution(name, part * factor) for name, part in parts.items()]
    unattributed = raw - adjusted.value - sum(item.value for item in contributions)
    return replace(entry, contributions=contributions, unattributed=unattributed)


def get_headline_gaps(
    entry: AdjustedGap, *, is_relative: bool
) -> tuple[float | None, IntervalEstimate]:
    """Return the raw and the adjusted gap, in the unit of the contributions."""
    if is_relative and entry.relative_gap:
        return entry.raw_relative_gap, entry.relative_gap
    return entry.raw_gap, entry.gap


def build_model_entry(table: GroupTableSample) -> AdjustedModel:
    """Summarise the table's model. A segment's has no coefficients."""
    omitted = [
        OmittedRows(labels, int(count), int(size))
        for labels, count, size in zip(table.labels, table.omitted_counts, table.sizes, strict=True)
        if count
    ]
    entry = AdjustedModel(
        attributes=table.attributes,
        segment=table.segment,
        step=table.sample.step,
        controls=[control.name for control in table.sample.controls],
        n=int(table.sample.complete_mask.sum()),
        omitted=omitted,
    )
    if not table.pair_mask.any() or (fit := table.model.fit) is None:
        return entry
    terms = table.model.terms
    return replace(
        entry,
        parameter_count=fit.equations.rank,
        r_squared=to_optional_float(fit.r_squared),
        residual_sd=to_optional_float(fit.residual_sd),
        n=len(table.model.sample),
        outliers=len(table.outlier_rows),
        separated=len(table.model.sample) - fit.observation_count,
        collinear=[
            control.name
            for control in table.sample.controls
            if control.name != terms.absorbed_name
            and not fit.equations.kept_mask[terms.get_columns(control.name)].any()
        ],
        level_counts={name: factor.level_count for name, factor in terms.factors.items()},
        coefficients=list(_iterate_coefficients(table, fit)) if table.segment is None else [],
    )


def _iterate_coefficients(table: GroupTableSample, fit: RegressionFit) -> Iterator[Coefficient]:
    terms = table.model.terms
    sign = -1 if table.sample.scale == "logit" else 1  # Odds are of the unfavourable result.

    def build_coefficient(
        term: str, column: int, level: str | None = None, baseline: str | None = None
    ) -> Coefficient:
        if not fit.equations.kept_mask[column]:
            return Coefficient(term, level, baseline, None, None)
        error = to_optional_float(float(np.sqrt(np.abs(fit.covariance[column, column]))))
        return Coefficient(term, level, baseline, sign * float(fit.coefficients[column]), error)

    names = [" × ".join(labels) for labels in table.labels]
    for group in np.flatnonzero(table.pair_mask[:, table.reference]).tolist():
        if table.get_undefined_caveat(group, table.reference) is None:
            column = terms.group_slice.start + group
            term = " × ".join(table.attributes)
            yield build_coefficient(term, column, names[group], names[table.reference])
    for name in terms.numbers:
        yield build_coefficient(name, terms.get_columns(name).start)
    for name, factor in terms.factors.items():
        if factor.level_count > MAX_LISTED_LEVEL_COUNT:
            continue
        labels = terms.level_labels[name]
        # A rare level's coefficient would reveal the amounts of the few people in it.
        for level in np.flatnonzero(terms.level_sizes[name] >= MIN_GROUP_SIZE).tolist():
            if level != factor.baseline:
                column = terms.get_columns(name).start + level
                yield build_coefficient(name, column, labels[level], labels[factor.baseline])
