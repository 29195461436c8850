"""Each training row's outcome, protected group, weight and person."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evenhand.exceptions import InputError, format_values
from evenhand.preprocessing.arrays import normalize_weights
from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.memberships import Memberships
from evenhand.preprocessing.row_dataset import RowDataset
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan, sum_by_key
from evenhand.stats.membership import compute_mean_weights

MAX_CROSSED_GROUP_COUNT = 200


@dataclass(frozen=True)
class CrossedGroups:
    """Each row's group, with all attributes crossed. `codes` index `names`, and -1 is unknown.

    With `memberships`, rates follow its probabilities, and `codes` hold only the likeliest groups.
    """

    names: list[tuple[str, ...]]
    codes: IntArray
    memberships: Memberships | None = None

    @classmethod
    def from_memberships(cls, memberships: Memberships) -> Self:
        codes = memberships.build_modal_attribute().codes
        return cls([(label,) for label in memberships.labels], codes, memberships)

    def select_rows(self, indices: IntArray) -> Self:
        memberships = self.memberships and self.memberships.select_rows(indices)
        return replace(self, codes=self.codes[indices], memberships=memberships)

    def compute_rate_weights(self, group_index: int, weights: FloatArray) -> FloatArray:
        """Compute each row's weight in one group's rate. They add up to 1."""
        if self.memberships:
            mean_weights = compute_mean_weights(self.memberships.probabilities, weights)
            return np.asarray(mean_weights[group_index])
        weights = weights * (self.codes == group_index)
        return divide_or_nan(weights, weights.sum())

    @classmethod
    def from_attributes(cls, attributes: Sequence[Attribute]) -> Self:
        """Cross `attributes`, stopping early once there are too many groups to train on."""
        names: list[tuple[str, ...]] = [()]
        codes = np.zeros(len(attributes[0].codes) if attributes else 0, dtype=np.intp)
        for attribute in attributes:
            label_count = len(attribute.labels)
            unknown_mask = (codes < 0) | (attribute.codes < 0)
            pair_codes = np.where(unknown_mask, 0, codes * label_count + attribute.codes + 1)
            present_pairs = np.flatnonzero(np.bincount(pair_codes)[1:])
            names = [
                (*names[pair // label_count], attribute.labels[pair % label_count])
                for pair in present_pairs
            ]
            code_by_pair = np.full(pair_codes.max(initial=0) + 1, -1)
            code_by_pair[present_pairs + 1] = np.arange(len(present_pairs))
            codes = code_by_pair[pair_codes]
            if len(names) > MAX_CROSSED_GROUP_COUNT:
                break
        return cls(names, codes)


@dataclass(frozen=True)
class TrainingTargets:
    """What training and certification use of each row, apart from its features."""

    favorable_mask: BoolArray
    groups: CrossedGroups
    weights: FloatArray | None = None  # Scaled to a mean of 1. None if all are equal.
    person_codes: IntArray | None = None  # Equal on one person's rows. None if nobody repeats.

    @classmethod
    def from_dataset(cls, dataset: RowDataset) -> Self:
        """Cross the attributes of `dataset`. Raises InputError for too few or too many groups."""
        attributes = dataset.attributes
        if dataset.memberships:
            groups = CrossedGroups.from_memberships(dataset.memberships)
        else:
            groups = CrossedGroups.from_attributes(attributes)
        if not 2 <= len(groups.names) <= MAX_CROSSED_GROUP_COUNT:
            raise InputError(
                f"Training requires 2 to {MAX_CROSSED_GROUP_COUNT} known groups; got "
                f"{len(groups.names):,} from {format_values(each.name for each in attributes)}.",
                field="groups",
            )
        return cls(
            dataset.favorable == 1,
            groups,
            normalize_weights(dataset.sample_weights),
            dataset.person_codes,
        )

    def __len__(self) -> int:
        return len(self.favorable_mask)

    def count_people(self) -> int:
        """Count the distinct people."""
        return len(self if self.person_codes is None else np.unique(self.person_codes))

    def sum_by_person(self, values: FloatArray) -> FloatArray:
        """Sum `values` over each person's rows, since only people are independent."""
        return values if self.person_codes is None else sum_by_key(self.person_codes, values)

    def compute_effective_size(self) -> float:
        """Compute Kish's effective number of people."""
        weights = self.sum_by_person(self.get_weights())
        return float(weights.sum() ** 2 / (weights @ weights))

    def get_weights(self) -> FloatArray:
        """Return `weights`, or ones if there are none."""
        return np.ones(len(self)) if self.weights is None else self.weights

    def count_by_group_and_label(self, *, is_weighted: bool = True) -> FloatArray:
        """Count rows in an array of shape (groups + 1, 2), with the unknown group last."""
        group_count = len(self.groups.names) + 1
        cell_indices = 2 * (self.groups.codes % group_count) + self.favorable_mask
        weights = self.weights if is_weighted else None
        return sum_by_key(cell_indices, weights, 2 * group_count).reshape(group_count, 2)

    def select_rows(self, indices: IntArray) -> Self:
        """Return the rows at `indices`, with every group's name kept."""
        return replace(
            self,
            favorable_mask=self.favorable_mask[indices],
            groups=self.groups.select_rows(indices),
            weights=None if self.weights is None else self.weights[indices],
            person_codes=None if self.person_codes is None else self.person_codes[indices],
        )

    def split_rows(
        self, holdout_fraction: float, rng: np.random.Generator, fold_index: int = 0
    ) -> tuple[IntArray, IntArray]:
        """Return (train, holdout) indices, stratified by group and label, without zero weights.

        All the rows of a person are on one side. With equal states of `rng`, successive values of
        `fold_index` hold out different people.
        """
        row_indices = np.flatnonzero(self.get_weights())
        first_indices = row_indices
        person_indices = np.arange(len(row_indices))
        if self.person_codes is not None:
            _, positions, person_indices = np.unique(
                self.person_codes[row_indices], return_index=True, return_inverse=True
            )
            first_indices = row_indices[positions]
        strata = (2 * self.groups.codes + self.favorable_mask).astype(np.int16)[first_indices]
        order = rng.permutation(len(strata))
        order = order[np.argsort(strata[order], kind="stable")]
        holdout_mask = np.empty(len(order), dtype=bool)
        positions = np.arange(len(order) + 1) + fold_index
        holdout_mask[order] = np.diff(np.floor(positions * holdout_fraction)) > 0
        if holdout_mask.all() or not holdout_mask.any():
            raise InputError(
                f"{len(order)} samples are too few to hold out a fraction of "
                f"{holdout_fraction:.3g}."
            )
        holdout_mask = holdout_mask[person_indices]
        return row_indices[~holdout_mask], row_indices[holdout_mask]


def renumber_by_first_row(person_codes: IntArray) -> IntArray:
    """Code each person by their first row, so that a split does not depend on their IDs."""
    _, first_indices, codes = np.unique(person_codes, return_index=True, return_inverse=True)
    return first_indices[codes]
