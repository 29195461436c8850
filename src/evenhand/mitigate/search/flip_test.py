"""The flip test: change only a proxy, and compare the effect on a model and on the baseline."""

from collections.abc import Callable, Sequence

import numpy as np

from evenhand.mitigate.search.proxies import Flip
from evenhand.mitigate.search.schema import JOINT_PROXY, FlipEffect
from evenhand.stats.arrays import BoolArray, FloatArray

# In the share of rows selected. Two fits of one model differ by a few points.
FLIP_TOLERANCE = 0.05
_SAMPLE_ROW_COUNT = 1_000

type DecisionFunction = Callable[[FloatArray], BoolArray]  # From all the encoded features.


class FlipTest:
    """`flips`, applied to the leading rows of `matrix`."""

    def __init__(
        self,
        flips: Sequence[Flip],
        matrix: FloatArray,
        decide_baseline: DecisionFunction,
    ) -> None:
        self.flips = flips
        self.matrix = matrix[:_SAMPLE_ROW_COUNT]
        self.baseline_effects = [self._compute_effect(decide_baseline, flip) for flip in flips]
        self._order = list(range(len(flips)))

    def find_overused_proxy(self, decide: DecisionFunction) -> str | None:
        """Return a proxy that moves `decide` more than the baseline, or the opposite way."""
        for index in self._order:
            flip = self.flips[index]
            low, high = sorted([0, self.baseline_effects[index]])
            effect = self._compute_effect(decide, flip)
            if not low - FLIP_TOLERANCE <= effect <= high + FLIP_TOLERANCE:
                # The next candidate on a path most likely fails the same flip. A joint flip stays
                # last, so that a single feature is named where one is enough.
                if flip.name != JOINT_PROXY:
                    self._order.remove(index)
                    self._order.insert(0, index)
                return flip.name
        return None

    def list_effects(self, decide: DecisionFunction | None) -> list[FlipEffect]:
        """List each flip's effect on the baseline, and on `decide` if there is one."""
        return [
            FlipEffect(
                feature=flip.name,
                change=flip.description,
                before=baseline_effect,
                after=None if decide is None else self._compute_effect(decide, flip),
            )
            for flip, baseline_effect in zip(self.flips, self.baseline_effects, strict=True)
        ]

    def _compute_effect(self, decide: DecisionFunction, flip: Flip) -> float:
        row_count = len(self.matrix)
        matrix = np.vstack([self.matrix, self.matrix])
        shape = (row_count, len(flip.feature_indices))
        matrix[:row_count, flip.feature_indices] = np.resize(flip.old_values, shape)
        matrix[row_count:, flip.feature_indices] = np.resize(flip.new_values, shape)
        selected_mask = decide(matrix)
        return float(selected_mask[row_count:].mean() - selected_mask[:row_count].mean())
