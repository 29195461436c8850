"""The single evaluation on the test rows, of the baseline and the selected alternative."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.comparison.conversion import to_optional_float
from evenhand.config.features import SearchSettings
from evenhand.mitigate.blend import Blend
from evenhand.mitigate.cells import RateCells, get_measurable_mask, select_measurable_groups
from evenhand.mitigate.certification import (
    certify_decisions,
    compute_constraint_slack,
    get_one_sided_z,
)
from evenhand.mitigate.performance import compute_ranking_quality
from evenhand.mitigate.scorers import Scorer
from evenhand.mitigate.search.baseline import Baseline
from evenhand.mitigate.search.dataset import SearchDataset
from evenhand.mitigate.search.decision_audit import audit_decisions
from evenhand.mitigate.search.gap_changes import list_gap_changes
from evenhand.mitigate.search.methods import sample_contribution_rows
from evenhand.mitigate.search.model_selection import SelectedModel
from evenhand.mitigate.search.paired_comparison import (
    compute_accuracy_cost,
    compute_auc_cost,
    count_swaps,
    is_better_than_constant,
    is_disparity_reduced,
)
from evenhand.mitigate.search.schema import (
    AccuracyCost,
    FeatureImportance,
    GapChange,
    GroupSwaps,
    ModelAssessment,
    SearchVerdict,
)
from evenhand.mitigate.task import TrainingTask
from evenhand.preprocessing.memberships import ESTIMATED_ATTRIBUTE
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan
from evenhand.stats.distributions import get_critical_z


@dataclass(frozen=True)
class SearchAssessment:
    verdict: SearchVerdict
    baseline: ModelAssessment
    importances: list[FeatureImportance]
    alternative: ModelAssessment | None = None
    accuracy_cost: AccuracyCost | None = None
    swaps: Sequence[GroupSwaps] = ()
    auc_cost: AccuracyCost | None = None
    gaps: Sequence[GapChange] = ()


class ModelAssessor:
    """Evaluates models on the rows of `dataset` at `test_indices`."""

    def __init__(
        self,
        dataset: SearchDataset,
        test_indices: IntArray,
        task: TrainingTask,
        settings: SearchSettings,
    ) -> None:
        self.dataset = dataset
        self.test_indices = test_indices
        self.task = task
        self.bound = task.bound
        self.settings = settings
        self.targets = dataset.targets.select_rows(test_indices)
        self.cells = RateCells(self.targets, task.bound.constraint, has_auc=True)

    def assess_models(self, baseline: Baseline, selected: SelectedModel | None) -> SearchAssessment:
        """Evaluate both models, and determine the verdict."""
        baseline_scores = baseline.scores[self.test_indices]
        baseline_cutoff = baseline.candidate.cutoff
        baseline_mask = baseline_scores > baseline_cutoff
        baseline_assessment = self._assess_scores(baseline.name, baseline_scores, baseline_cutoff)
        importances = self._compute_importances(baseline, selected)
        is_baseline_certified = baseline_assessment.certificate.met
        verdict: SearchVerdict = "not_needed" if is_baseline_certified else "none_found"
        if selected is None:
            return SearchAssessment(verdict, baseline_assessment, importances)

        scores = selected.compute_scores(self.dataset.matrix[self.test_indices])
        alternative_mask = scores > selected.cutoff
        alternative = self._assess_scores(selected.method, scores, selected.cutoff, baseline_mask)
        if not is_baseline_certified and alternative.beats_constant:
            if alternative.certificate.met:
                verdict = "certified"
            elif self._is_improvement(baseline, baseline_mask, alternative_mask):
                verdict = "improved"
        z_critical = get_critical_z(self.settings.alpha)
        cost = compute_accuracy_cost(self.targets, baseline_mask, alternative_mask, z_critical)
        swaps = count_swaps(self.targets, baseline_mask, alternative_mask)
        auc_cost = compute_auc_cost(self.targets, baseline_scores, scores, z_critical)
        all_codes = {each.name: each.codes for each in self.dataset.attributes}
        all_codes |= self.dataset.other_attribute_codes
        test_codes = {name: codes[self.test_indices] for name, codes in all_codes.items()}
        memberships = self.targets.groups.memberships
        estimated = {ESTIMATED_ATTRIBUTE: memberships} if memberships else {}
        gaps = list_gap_changes(
            test_codes | estimated, self.targets, baseline_mask, alternative_mask
        )
        return SearchAssessment(
            verdict, baseline_assessment, importances, alternative, cost, swaps, auc_cost, gaps
        )

    def _assess_scores(
        self, method: str, scores: FloatArray, cutoff: float, baseline_mask: BoolArray | None = None
    ) -> ModelAssessment:
        selected_mask = scores > cutoff
        certificate = certify_decisions(
            selected_mask,
            self.cells,
            self.bound,
            1 - self.settings.alpha,
            total_row_count=self.dataset.row_counts.used,
            baseline_mask=baseline_mask,
        )
        evaluation = self.cells.evaluate_scores(scores, cutoff)
        (evaluation,), sizes = select_measurable_groups([evaluation], self.cells.sizes)
        disparity = to_optional_float(self.bound.compute_disparity(evaluation.rates, sizes).item())
        audit = audit_decisions(
            self.dataset, self.test_indices, selected_mask, self.bound, self.settings
        )
        ranking = compute_ranking_quality(scores, self.targets)
        selected_weights = self.targets.get_weights() * selected_mask
        bad_rate = divide_or_nan(
            selected_weights @ ~self.targets.favorable_mask, selected_weights.sum()
        )
        z_critical = get_one_sided_z(1 - self.settings.alpha)
        return ModelAssessment(
            method,
            disparity,
            certificate,
            audit,
            auc=to_optional_float(ranking.auc),
            ks=to_optional_float(ranking.ks),
            bad_rate=to_optional_float(bad_rate.item()),
            beats_constant=is_better_than_constant(
                evaluation, self.targets, self.settings.metric, z_critical
            ),
        )

    def _is_improvement(
        self, baseline: Baseline, baseline_mask: BoolArray, alternative_mask: BoolArray
    ) -> bool:
        """Test that the worst pair on validation rows improves, and no other becomes as bad."""
        bound = self.bound
        evaluations = list(map(self.cells.evaluate_decisions, (baseline_mask, alternative_mask)))
        evaluations, sizes = select_measurable_groups(evaluations, self.cells.sizes)
        baseline_slack, alternative_slack = compute_constraint_slack(evaluations, sizes, bound, 0)
        if alternative_slack <= baseline_slack:
            return False
        pair = self._find_worst_validation_pair(baseline)
        z_critical = get_one_sided_z(1 - self.settings.alpha)
        return is_disparity_reduced(
            self.targets, baseline_mask, alternative_mask, bound, pair, z_critical
        )

    def _find_worst_validation_pair(self, baseline: Baseline) -> tuple[int, ...]:
        sizes = self.task.holdout_cells.sizes
        rates = baseline.candidate.holdout.rates
        slack = self.bound.compute_slack(self.bound.compute_pairwise_disparities(rates, sizes, 0))
        small_mask = ~get_measurable_mask(sizes)
        slack[:, small_mask] = np.inf
        slack[:, :, small_mask] = np.inf
        return tuple(map(int, np.unravel_index(slack.argmin(), slack.shape)))

    def _compute_importances(
        self, baseline: Baseline, selected: SelectedModel | None
    ) -> list[FeatureImportance]:
        encodings = self.dataset.encodings
        sample = sample_contribution_rows(len(self.test_indices), self.task.seed)
        matrix = self.dataset.matrix[self.test_indices[sample]]
        before = _compute_importance_shares(baseline.scorer, matrix, range(len(encodings)))
        after = np.full(len(encodings), np.nan)
        if selected:
            after = _compute_importance_shares(selected.scorer, matrix, selected.feature_indices)
        return [
            FeatureImportance(
                encodings[index].name,
                to_optional_float(before[index]),
                to_optional_float(after[index]),
            )
            for index in np.lexsort([-np.nan_to_num(before), -np.nan_to_num(after)])
        ]


def _compute_importance_shares(
    scorer: Scorer | Blend | None, matrix: FloatArray, feature_indices: Sequence[int]
) -> FloatArray:
    """Compute each feature's share of the mean absolute contribution, or NaN without `scorer`."""
    if scorer is None:
        return np.full(matrix.shape[1], np.nan)
    magnitudes = np.zeros(matrix.shape[1])
    contributions = scorer.explain_scores(matrix[:, feature_indices]).contributions
    magnitudes[feature_indices] = np.abs(contributions).mean(axis=0)
    return magnitudes / (magnitudes.sum() or np.nan)
