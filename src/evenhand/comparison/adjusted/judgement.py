"""The verdict rule for adjusted gaps: which are findings, and which groups pass."""

from collections.abc import Iterator

import numpy as np

from evenhand.comparison.adjusted.limits import GapLimits
from evenhand.comparison.adjusted.model import PairEstimates
from evenhand.comparison.adjusted.table import GroupTableSample
from evenhand.results.schema import GroupVerdict, Severity
from evenhand.results.verdict import get_severity
from evenhand.stats.arrays import BoolArray, FloatArray
from evenhand.stats.distributions import get_critical_z

_TOLERANCE = 1e-9  # A planted gap of exactly a limit reaches it.


class TableJudgement:
    """Applies `limits` to `table`. Matrices are of a group (rows) against a comparator."""

    def __init__(
        self, table: GroupTableSample, significant_mask: BoolArray, limits: GapLimits, alpha: float
    ) -> None:
        self.table = table
        self._limits = limits
        if not table.pair_mask.any():
            self._finding_mask = self._suspected_mask = table.pair_mask
            return
        one_sided_z = get_critical_z(2 * alpha)
        estimates = table.model.estimates
        flexible = table.model.flexible_estimates or estimates
        self._harm = self._get_harm(estimates)
        flexible_harm = self._get_harm(flexible)
        margin = estimates.compute_margin(one_sided_z)
        self._shown_mask = self._harm - margin > limits.material
        linear_cleared_mask = self._harm + margin < limits.bound
        # With flexible terms, a pass must keep its bound and show no material gap either.
        self._cleared_mask = linear_cleared_mask & (
            flexible_harm + flexible.compute_margin(one_sided_z) < limits.bound
        )
        flexible_gap_mask = (flexible.p_value <= alpha) & (flexible_harm >= limits.material)
        self._cleared_mask &= ~(flexible_gap_mask & (self._harm < flexible_harm / 2))

        significant_mask = significant_mask & (self._harm > 0)
        material_mask = significant_mask & (self._harm >= limits.material - _TOLERANCE)
        # A gap that a straight line created is no finding, though it is no pass either.
        artifact_mask = significant_mask & (flexible_harm < self._harm / 2) & ~flexible_gap_mask
        self._finding_mask = significant_mask & ~artifact_mask
        self._cleared_mask &= ~(artifact_mask & material_mask)
        self._form_mask = material_mask & ~flexible_gap_mask & np.isfinite(flexible_harm)
        self._form_mask |= linear_cleared_mask & ~self._cleared_mask
        self._suspected_mask = table.pair_mask & (
            (material_mask & artifact_mask)
            | ((self._harm >= limits.bound) & (estimates.p_value <= alpha))
        )

        # Outliers give no finding, but a pass must hold with them too.
        self._outlier_mask = np.zeros_like(table.pair_mask)
        if len(table.outlier_rows):
            complete = table.complete_model.estimates
            harm = self._get_harm(complete)
            significant_harm = np.where(complete.p_value <= alpha, harm, 0)
            open_mask = harm + complete.compute_margin(one_sided_z) >= limits.bound
            open_mask |= significant_harm >= limits.material
            self._cleared_mask &= ~open_mask
            self._suspected_mask |= table.pair_mask & (significant_harm >= limits.bound)
            self._outlier_mask = open_mask | material_mask

    def _get_harm(self, estimates: PairEstimates) -> FloatArray:
        return -self.table.sample.direction * estimates.difference

    def find_comparator(self, group: int) -> int | None:
        """Return the comparator of the finding on `group`, or None if it has none.

        It is the named reference or the largest significant comparator, unless that gap is within
        the limit and the crossing is shown against another.
        """
        table = self.table
        comparators = [
            comparator
            for comparator in np.flatnonzero(self._finding_mask[group]).tolist()
            if table.get_undefined_caveat(group, comparator) is None
        ]
        if not comparators:
            return None
        comparators.sort(key=lambda index: (not table.named_mask[index], -table.sizes[index]))
        if self.get_severity(group, comparators[0]) != "LOW":
            return int(comparators[0])
        shown = (index for index in comparators if self._shown_mask[group, index])
        return int(next(shown, comparators[0]))

    def get_severity(self, group: int, comparator: int) -> Severity:
        harm = self._harm[group, comparator] + _TOLERANCE
        return get_severity(
            exceeds_limit=harm >= self._limits.material,
            exceeds_high_limit=harm >= self._limits.high,
        )

    def get_verdict(self, group: int) -> GroupVerdict:
        """Return a disparity for a material finding. A pass must hold against every comparator."""
        table = self.table
        comparator = self.find_comparator(group)
        if comparator is not None and self.get_severity(group, comparator) != "LOW":
            return "disparity"
        if not (table.testable_mask[group] and table.pair_mask.any()):
            return "inconclusive"
        passes = all(
            self._cleared_mask[group, comparator] and not table.list_caveats(group, comparator)
            for comparator in np.flatnonzero(table.pair_mask[group]).tolist()
        )
        return "within_threshold" if passes else "inconclusive"

    def iterate_disparities(self, min_harm: float = 0) -> Iterator[tuple[int, int]]:
        """Yield each group with a material finding of at least `min_harm`, and its comparator."""
        for group in range(len(self.table.labels)):
            comparator = self.find_comparator(group)
            if comparator is None or self.get_severity(group, comparator) == "LOW":
                continue
            if self._harm[group, comparator] >= min_harm:
                yield group, comparator

    def find_caveat_comparator(self, group: int) -> int | None:
        """Return a comparator with a caveat that the reverse comparison would not show."""
        table = self.table
        for comparator in np.flatnonzero(table.pair_mask[group]).tolist():
            if table.list_caveats(group, comparator) and not table.list_caveats(comparator, group):
                return int(comparator)
        return None

    def is_suspected(self, group: int) -> bool:
        """Return whether `group` is past the bound by an uncorrected test."""
        return bool(self._suspected_mask[group].any())

    def depends_on_outliers(self, group: int, comparator: int) -> bool:
        """Return whether outliers were left out of a pair that has a finding or cannot pass."""
        return bool(self._outlier_mask[group, comparator] or self._outlier_mask[comparator, group])

    def depends_on_form(self, group: int, comparator: int) -> bool:
        """Return whether flexible terms change the verdict on the pair, in either direction."""
        return bool(self._form_mask[group, comparator] or self._form_mask[comparator, group])
