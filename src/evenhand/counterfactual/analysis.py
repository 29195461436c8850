"""Effects, findings and the obstacles to a pass, for one segment of an experiment."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from evenhand.comparison.conversion import to_optional_float
from evenhand.config.features import CounterfactualRecordSettings
from evenhand.counterfactual import summaries
from evenhand.counterfactual.groups import Group, GroupTables
from evenhand.counterfactual.observations import Observations
from evenhand.counterfactual.schema import Effect, Obstacle, SegmentResult
from evenhand.results.schema import Finding, FindingSide, IntervalEstimate
from evenhand.results.verdict import allocate_alpha, get_severity
from evenhand.stats.arrays import FloatArray
from evenhand.stats.distributions import compute_t_p_value, get_critical_t, get_critical_z
from evenhand.stats.matched_contrasts import ContrastEstimate, MatchedModel
from evenhand.stats.multiplicity import apply_holm

PASS_BOUND_MULTIPLE = 2  # Of `max_effect`.
HIGH_SEVERITY_MULTIPLE = 4
MAX_UNUSABLE_SHARE = 0.1
UNUSABLE_GAP_LIMIT = 0.025  # So that HIGH is 10 points.
MIN_ITEM_COUNT = 3
_INTERSECTION_ALPHA_SHARE = 0.25
_SUSPECTED_GAP_Z = 2


class PairEstimate(NamedTuple):
    """`group` minus `reference`, on some value."""

    group: Group
    reference: Group
    contrast: ContrastEstimate

    @property
    def z(self) -> float:
        value, standard_error, _ = self.contrast
        with np.errstate(divide="ignore"):
            return 0.0 if value == 0 else float(np.divide(value, standard_error))

    @property
    def p_value(self) -> float:
        freedom = np.array(self.contrast.degrees_of_freedom)
        return float(compute_t_p_value(np.array(self.z), freedom))

    def compute_margin(self, z_critical: float) -> float:
        freedom = np.array(self.contrast.degrees_of_freedom)
        return float(get_critical_t(z_critical, freedom) * self.contrast.standard_error)

    def to_estimate(self, alpha: float, scale: float = 1) -> IntervalEstimate:
        value = self.contrast.value / scale
        if np.isnan(value):
            return IntervalEstimate(None, None, "the groups have no usable item in common")
        margin = self.compute_margin(get_critical_z(alpha)) / scale
        return IntervalEstimate(
            value, None if np.isnan(margin) else (value - margin, value + margin)
        )


def _estimate_pair(model: MatchedModel, group: Group, reference: Group) -> PairEstimate:
    contrast = model.estimate_contrast(group.cell_weights - reference.cell_weights)
    return PairEstimate(group, reference, contrast)


class SegmentAnalysis:
    """Tests every pair of groups, since the best-treated one is known only afterwards."""

    def __init__(
        self, observations: Observations, settings: CounterfactualRecordSettings, label: str | None
    ) -> None:
        self.observations = observations
        self.settings = settings
        self.label = label
        self.tables = GroupTables(observations)
        self.unusable_mask = np.isnan(observations.scores)
        self.scale, self.is_scale_between_items = summaries.compute_scale(observations)
        self.sign = 1 if observations.is_higher_favorable else -1
        self.model = self.tables.fit_model(observations.scores)
        self.pairs = self._estimate_pairs(self.model, self.sign)

    def _estimate_pairs(self, model: MatchedModel, favorable_sign: int) -> list[PairEstimate]:
        """Estimate each pair, with the side that fares worse as its `group`."""
        pairs = []
        for first, second in self.tables.list_pairs():
            pair = _estimate_pair(model, first, second)
            if favorable_sign * pair.contrast.value > 0:
                contrast = pair.contrast._replace(value=-pair.contrast.value)
                pair = PairEstimate(second, first, contrast)
            pairs.append(pair)
        return pairs

    def find_findings(self, alpha: float) -> list[Finding]:
        """Return the gaps in score and in unusable replies that are significant at `alpha`."""
        has_unusable = bool(self.unusable_mask.any())
        allocation = allocate_alpha(alpha, "score", ["unusable"] if has_unusable else [])
        findings = [
            self._build_finding(
                pair, self.observations.scores, self.scale, self.settings.max_effect
            )
            for pair in _select_significant_pairs(self.pairs, allocation["score"])
        ]
        if has_unusable:
            values = self.unusable_mask.astype(float)
            pairs = self._estimate_pairs(self.tables.fit_model(values), favorable_sign=-1)
            for pair in _select_significant_pairs(pairs, allocation["unusable"]):
                finding = self._build_finding(pair, values, 1, UNUSABLE_GAP_LIMIT)
                findings.append(replace(finding, measure="unusable_replies"))
        return findings

    def _build_finding(
        self, pair: PairEstimate, values: FloatArray, scale: float, limit: float
    ) -> Finding:
        def summarize_side(group: Group) -> FindingSide:
            usable = values[group.row_mask & ~np.isnan(values)]
            return FindingSide(None, len(usable), float(usable.mean()))

        magnitude = round(abs(pair.contrast.value) / scale, 12)
        estimate = pair.to_estimate(self.settings.alpha)
        return Finding(
            attributes=pair.group.attributes,
            group=pair.group.labels,
            against=pair.reference.labels,
            measure="counterfactual_gap",
            severity=get_severity(
                exceeds_limit=magnitude >= limit,
                exceeds_high_limit=magnitude >= HIGH_SEVERITY_MULTIPLE * limit,
            ),
            value=estimate.value,
            interval=estimate.interval,
            p_value=pair.p_value,
            z=to_optional_float(pair.z),
            own=summarize_side(pair.group),
            other=summarize_side(pair.reference),
            segment=self.label,
        )

    def list_effects(self) -> Iterator[Effect]:
        """Yield each group against the named reference, or else the best-treated group."""
        alpha = self.settings.alpha
        decisions = summaries.compute_decisions(self.observations, self.settings.cutoff)
        decision_model = self.tables.fit_model(decisions)
        percentile_model = self.tables.fit_model(summaries.compute_percentiles(self.observations))
        for table in filter(None, self.tables.tables):
            reference = self._select_reference(table)
            for group in table:
                if group is reference:
                    continue
                pair = _estimate_pair(self.model, group, reference)
                percentile_pair = _estimate_pair(percentile_model, group, reference)
                yield Effect(
                    attributes=group.attributes,
                    group=group.labels,
                    reference=reference.labels,
                    segment=self.label,
                    gap=pair.to_estimate(alpha),
                    standardized_gap=pair.to_estimate(alpha, self.scale),
                    p_value=to_optional_float(pair.p_value),
                    z=to_optional_float(pair.z),
                    percentile_gap=percentile_pair.to_estimate(alpha),
                    decision_gap=_estimate_pair(decision_model, group, reference).to_estimate(
                        alpha
                    ),
                    flips=summaries.count_flips(self.observations, decisions, group, reference),
                )

    def _select_reference(self, table: list[Group]) -> Group:
        candidates = [group for group in table if group.may_be_reference] or table
        anchor = max(table, key=lambda group: (group.row_mask & ~self.unusable_mask).sum())
        advantages = [
            self.sign * _estimate_pair(self.model, group, anchor).contrast.value
            for group in candidates
        ]
        return candidates[int(np.argmax(np.nan_to_num(advantages, nan=-np.inf)))]

    def build_result(self) -> SegmentResult:
        groups = summaries.summarize_groups(self.tables)
        item_count = self.observations.count_documents()
        bound = self._compute_bound(item_count)
        max_bound = PASS_BOUND_MULTIPLE * self.settings.max_effect
        single_tables = self.tables.tables[: len(self.observations.attributes)]
        has_obstacle: dict[Obstacle, bool] = {
            "unusable_replies": any(g.unusable > MAX_UNUSABLE_SHARE * g.n for g in groups),
            "no_variation": math.isnan(self.scale),
            "few_items": item_count < MIN_ITEM_COUNT,
            "no_comparison": any(len(table) < 2 for table in single_tables)
            or (math.isnan(bound) and not math.isnan(self.scale)),
            "wide_interval": bound > max_bound or self._has_suspected_intersection(),
        }
        return SegmentResult(
            label=self.label,
            item_count=item_count,
            unusable_count=int(self.unusable_mask.sum()),
            scale=to_optional_float(self.scale),
            is_scale_between_items=self.is_scale_between_items,
            cutoff=self.settings.cutoff,
            bound=to_optional_float(bound),
            obstacles=[obstacle for obstacle, is_present in has_obstacle.items() if is_present],
            groups=groups,
            stimuli=summaries.summarize_stimuli(self.observations),
        )

    def _compute_bound(self, item_count: int) -> float:
        """Return the largest one-sided bound over pairs in single attributes, in `scale`s."""
        alpha = self.settings.alpha
        one_sided_z = get_critical_z(2 * alpha)
        bounds = [
            abs(pair.contrast.value) + pair.compute_margin(one_sided_z)
            for pair in self.pairs
            if len(pair.group.attributes) == 1
        ]
        if step := summaries.compute_score_step(self.observations):
            # Discrete scores that never differed could still differ in this share of items.
            bounds.append(step * (1 - alpha ** (1 / item_count)))
        return float(np.max(bounds) / self.scale) if bounds else np.nan

    def _has_suspected_intersection(self) -> bool:
        max_gap = PASS_BOUND_MULTIPLE * self.settings.max_effect * self.scale
        return any(
            abs(pair.contrast.value) > max_gap and abs(pair.z) > _SUSPECTED_GAP_Z
            for pair in self.pairs
        )


def _select_significant_pairs(pairs: list[PairEstimate], alpha: float) -> list[PairEstimate]:
    """Return for each group its largest gap that is significant after Holm's correction."""
    if not pairs:
        return []
    crossed_mask = np.array([len(pair.group.attributes) > 1 for pair in pairs])
    weights = np.where(
        crossed_mask,
        _INTERSECTION_ALPHA_SHARE / max(int(crossed_mask.sum()), 1),
        (1 - _INTERSECTION_ALPHA_SHARE) / max(int((~crossed_mask).sum()), 1),
    )
    p_values = np.array([pair.p_value for pair in pairs])
    rejected_mask = apply_holm(p_values, weights / weights.sum(), alpha)
    significant = [pairs[index] for index in np.flatnonzero(rejected_mask)]
    significant.sort(key=lambda pair: abs(pair.contrast.value))
    return list({(*p.group.attributes, *p.group.labels): p for p in significant}.values())
