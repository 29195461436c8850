"""The scored versions of an experiment, whether it was run here or read from a log."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from evenhand.counterfactual.schema import ScoreKind
from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.features import Feature
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, kw_only=True)
class Observations:
    """One entry per version. Versions of one item differ only in their stimulus."""

    attributes: list[Attribute]
    items: IntArray
    stimuli: Attribute
    has_sampled_stimuli: bool  # Names stand for their group. A phrase or value stands for itself.
    scores: FloatArray  # NaN if there is no usable reply.
    score_kind: ScoreKind
    is_higher_favorable: bool
    # How versions depend on each other, by document first. By default, `items`.
    clusterings: list[IntArray] = field(default_factory=list)
    spillover: float = 1  # See `MatchedModel`.
    controls: list[Feature] = field(default_factory=list)

    def count_documents(self) -> int:
        """Count the documents that have a usable score. In a ranking, each makes many items."""
        documents = self.clusterings[0] if self.clusterings else self.items
        return len(np.unique(documents[~np.isnan(self.scores)]))

    def select_rows(self, mask: BoolArray) -> Self:
        return replace(
            self,
            attributes=[attribute.select_rows(mask) for attribute in self.attributes],
            items=_renumber_codes(self.items[mask]),
            stimuli=self.stimuli.select_rows(mask),
            scores=self.scores[mask],
            clusterings=[_renumber_codes(clusters[mask]) for clusters in self.clusterings],
            controls=[control.select_rows(mask) for control in self.controls],
        )


def _renumber_codes(codes: IntArray) -> IntArray:
    return np.unique(codes, return_inverse=True)[1]
