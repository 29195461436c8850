"""One table of groups in one segment: its raw means, its model, and the caveats on each pair."""

from functools import cached_property

import numpy as np

from evenhand.comparison.adjusted.balance import ControlBalance
from evenhand.comparison.adjusted.model import MIN_GROUP_SIZE, GroupModel
from evenhand.comparison.adjusted.outliers import find_outlier_rows
from evenhand.comparison.adjusted.sample import ModelSample
from evenhand.comparison.adjusted.schema import Caveat
from evenhand.comparison.adjusted.unknown_group import find_unknown_sensitive_gaps
from evenhand.comparison.rule import has_minimum_share
from evenhand.preprocessing.attributes import Crossing
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray, divide_or_nan, sum_by_key
from evenhand.stats.factor_design import Factor

_MIN_OVERLAP = 0.5
_MAX_VARIANCE_INFLATION = 10
_MIN_PROXY_R_SQUARED = 0.8  # Below it, no single control is named as the cause.
_MAX_OMITTED_SHARE = 0.1


class GroupTableSample:
    """The groups of `crossing`. `sample` keeps the rows of `known_mask`, which have one."""

    _unknown_mask: BoolArray | None = None  # Set by `flag_unknown_sensitive_pairs`.

    def __init__(self, sample: ModelSample, crossing: Crossing, segment: str | None = None) -> None:
        self.segment = segment
        self._crossing = crossing
        attributes = [sample.attributes[index] for index in crossing]
        self.attributes = [attribute.name for attribute in attributes]
        self.known_mask = np.all([attribute.codes >= 0 for attribute in attributes], axis=0)
        self.sample = sample.select_rows(self.known_mask)
        shape = [max(len(attribute.labels), 1) for attribute in attributes]
        keys, *other_codes = (self.sample.attributes[index].codes for index in crossing)
        for codes, label_count in zip(other_codes, shape[1:], strict=True):
            keys = keys * label_count + codes
        self.codes, group_keys, self.sizes = _compact_keys(keys)
        group_codes = np.transpose(np.unravel_index(group_keys, shape)).tolist()
        self.labels = [
            [attribute.labels[code] for attribute, code in zip(attributes, codes, strict=True)]
            for codes in group_codes
        ]
        references = [attribute.reference for attribute in attributes]
        self.named_mask = np.array(
            [
                all(item in (None, code) for item, code in zip(references, codes, strict=True))
                for codes in group_codes
            ],
            dtype=bool,
        ) & any(reference is not None for reference in references)
        omitted_codes = self.codes[~self.sample.complete_mask]
        self.omitted_counts = np.bincount(omitted_codes, minlength=len(self.labels))
        self.testable_mask = self._count_modelled_people() >= MIN_GROUP_SIZE
        large_mask = has_minimum_share(self.sizes.astype(float), len(self.sample))
        if not large_mask.any():
            large_mask = self.testable_mask
        self.comparator_mask = (large_mask | self.named_mask) & self.testable_mask

    def build_subtable(self, sample: ModelSample, segment: str) -> GroupTableSample:
        """Build the same table on `sample`, a part of its rows."""
        return GroupTableSample(sample, self._crossing, segment)

    def _count_modelled_people(self) -> IntArray:
        if self.sample.person_codes is None:
            return self.sizes - self.omitted_counts
        group_count = max(len(self.labels), 1)
        keys = (self.sample.person_codes * group_count + self.codes)[self.sample.complete_mask]
        return np.bincount(np.unique(keys) % group_count, minlength=len(self.labels))

    @cached_property
    def means(self) -> FloatArray:
        """Each group's raw mean, rows that lack a control included."""
        values = self.sample.values
        if self.sample.sample_weights is None and not self.omitted_counts.any():
            return sum_by_key(self.codes, values) / self.sizes
        weights = self.sample.weights
        if self.omitted_counts.any():
            weights = weights * ~np.isnan(values)
            values = np.nan_to_num(values)
        return divide_or_nan(
            sum_by_key(self.codes, weights * values), sum_by_key(self.codes, weights)
        )

    @cached_property
    def reference(self) -> int:
        """The named reference, or else the comparator with the best raw mean."""
        merit = np.nan_to_num(self.sample.direction * self.means, nan=-np.inf).round(12)
        named_mask = self.named_mask & self.comparator_mask
        return int(np.lexsort((self.sizes, merit, self.comparator_mask, named_mask))[-1])

    @cached_property
    def pair_mask(self) -> BoolArray:
        """Which groups (rows) are tested against which comparators (columns)."""
        pair_mask = np.outer(self.testable_mask, self.comparator_mask)
        np.fill_diagonal(pair_mask, val=False)
        return pair_mask

    @cached_property
    def complete_model(self) -> GroupModel:
        """The regression on every complete row. It exists only if `pair_mask` holds a pair."""
        complete_mask = self.sample.complete_mask
        codes = self.codes[complete_mask] if self.omitted_counts.any() else self.codes
        groups = Factor(codes, len(self.labels), self.reference)
        return GroupModel(self.sample.select_rows(complete_mask), groups)

    @cached_property
    def outlier_rows(self) -> IntArray:
        """The rows of `complete_model` that `model` leaves out."""
        return find_outlier_rows(self.complete_model)

    @cached_property
    def model(self) -> GroupModel:
        """The regression that the gaps come from."""
        model = self.complete_model
        if not len(self.outlier_rows):
            return model
        rows = np.delete(np.arange(len(model.sample)), self.outlier_rows)
        groups = model.groups._replace(codes=model.groups.codes[rows])
        return GroupModel(model.sample.select_rows(rows), groups)

    @cached_property
    def balance(self) -> ControlBalance:
        return ControlBalance(self.model)

    def flag_unknown_sensitive_pairs(self, sample: ModelSample, bound: float) -> None:
        """Add a caveat to the pairs that the unknown rows of `sample` could put past `bound`."""
        if self.pair_mask.any() and not self.known_mask.all():
            self._unknown_mask = find_unknown_sensitive_gaps(
                sample, self.known_mask, self.codes, self.reference, bound
            )

    def get_undefined_caveat(self, group: int, comparator: int) -> Caveat | None:
        """Return why the pair has no adjusted gap, or None if it has one."""
        if not self.pair_mask[group, comparator]:
            return Caveat("too_few")
        estimates = self.model.estimates
        overlap, control = self.balance.find_least_overlap(group, comparator)
        if overlap < 1e-9 and control in self.model.terms.factors:
            return Caveat("determined", control)
        if np.isnan(estimates.difference[group, comparator]):
            if estimates.diverging_mask[group, comparator]:
                return Caveat("separation")
            if np.isnan(estimates.variance_inflation[group, comparator]):
                return Caveat("no_variation")
            return Caveat("determined", self._find_proxy(group, comparator))
        if overlap < 1e-9 and self.balance.find_least_overlap(comparator, group)[0] < 1e-9:
            return Caveat("no_overlap", control)
        return None

    def list_caveats(self, group: int, comparator: int) -> list[Caveat]:
        """List what prevents a pass for the pair, whatever its interval."""
        if caveat := self.get_undefined_caveat(group, comparator):
            return [caveat]
        caveats = []
        overlap, control = self.balance.find_least_overlap(group, comparator)
        if overlap < _MIN_OVERLAP:
            caveats.append(Caveat("low_overlap", control, overlap))
        if self.model.estimates.variance_inflation[group, comparator] > _MAX_VARIANCE_INFLATION:
            caveats.append(Caveat("near_proxy", self._find_proxy(group, comparator)))
        omitted_share = float((self.omitted_counts / self.sizes)[[group, comparator]].max())
        if omitted_share > _MAX_OMITTED_SHARE:
            caveats.append(Caveat("missing_values", value=omitted_share))
        if self._unknown_mask is not None and self._unknown_mask[group, comparator]:
            caveats.append(Caveat("unknown_group", value=float(1 - self.known_mask.mean())))
        if self.model.separated_pair_mask[group, comparator]:
            caveats.append(Caveat("separation"))
        return caveats

    def _find_proxy(self, group: int, comparator: int) -> str | None:
        r_squared, control = self.balance.find_closest_proxy(group, comparator)
        return control if r_squared >= _MIN_PROXY_R_SQUARED else None


def _compact_keys(keys: IntArray) -> tuple[IntArray, IntArray, IntArray]:
    """Return dense codes for `keys`, the distinct keys and their counts, sorting only if sparse."""
    if keys.max(initial=0) > len(keys):
        distinct_keys, codes, counts = np.unique(keys, return_inverse=True, return_counts=True)
        return codes, distinct_keys, counts
    counts = np.bincount(keys)
    codes = keys if counts.all() else (np.cumsum(counts > 0) - 1)[keys]
    return codes, np.flatnonzero(counts), counts[counts > 0]
