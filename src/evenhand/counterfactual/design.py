"""Balanced designs: which stimulus fills which document, and which versions are sent together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np

from evenhand.counterfactual.observations import Observations
from evenhand.counterfactual.schema import ScoreKind
from evenhand.counterfactual.signals import Signal, get_background_replacements
from evenhand.counterfactual.templates import fill_placeholders
from evenhand.exceptions import InputError, Parameter
from evenhand.preprocessing.attributes import Attribute
from evenhand.stats.arrays import FloatArray, IntArray


class Version(NamedTuple):
    document_index: int
    group_index: int
    stimulus_index: int  # Within its group.
    item: int
    block: int  # In a ranking, the lists that hold the same documents in the same order.


@dataclass
class Design:
    """Versions in the order in which they are sent, `request_size` to a request."""

    signal: Signal
    versions: list[Version]
    request_size: int = 1
    notes: list[str] = field(default_factory=list)
    spillover: float = 1

    def build_requests(self, documents: Sequence[str]) -> list[list[str]]:
        groups = list(self.signal.stimuli_by_group.values())
        texts = [
            fill_placeholders(
                documents[version.document_index],
                get_background_replacements(version.document_index)
                | dict(groups[version.group_index][version.stimulus_index].replacements),
            )
            for version in self.versions
        ]
        size = self.request_size
        return [texts[start : start + size] for start in range(0, len(texts), size)]

    def list_ranked_names(self, request_index: int) -> list[str]:
        """List the names in a request, if it is a ranking of versions that differ by name."""
        size = self.request_size
        if size == 1 or not self.signal.is_sampled:
            return []
        groups = list(self.signal.stimuli_by_group.values())
        versions = self.versions[request_index * size : (request_index + 1) * size]
        return [groups[version.group_index][version.stimulus_index].label for version in versions]

    def build_observations(
        self, scores: FloatArray, score_kind: ScoreKind, *, is_higher_favorable: bool
    ) -> Observations:
        documents, groups, stimuli, items, blocks = np.array(self.versions).T
        stimulus_lists = list(self.signal.stimuli_by_group.values())
        offsets = np.cumsum([0, *map(len, stimulus_lists)])
        stimulus_labels = [stimulus.label for stimuli in stimulus_lists for stimulus in stimuli]
        attributes = []
        for index, name in enumerate(self.signal.attributes):
            group_labels = [group[index] for group in self.signal.stimuli_by_group]
            labels = list(dict.fromkeys(group_labels))
            codes = np.array([labels.index(label) for label in group_labels])
            attributes.append(Attribute(name, labels, codes[groups]))
        return Observations(
            attributes=attributes,
            items=items,
            stimuli=Attribute("stimulus", stimulus_labels, offsets[groups] + stimuli),
            has_sampled_stimuli=self.signal.is_sampled,
            scores=scores,
            score_kind=score_kind,
            is_higher_favorable=is_higher_favorable,
            # The ranks of one list depend on each other, and so do all versions of a document.
            clusterings=[documents, blocks] if self.request_size > 1 else [],
            spillover=self.spillover,
        )


class _StimulusRotation:
    """Deals out each group's least-used stimuli, breaking ties at random."""

    def __init__(self, signal: Signal, rng: np.random.Generator) -> None:
        self._use_counts = [np.zeros(len(group)) for group in signal.stimuli_by_group.values()]
        self._rng = rng

    def draw_stimuli(self, group_index: int, count: int) -> IntArray:
        use_counts = self._use_counts[group_index]
        indices = np.argsort(use_counts + self._rng.random(len(use_counts)))[:count]
        use_counts[indices] += 1
        return indices


def plan_scoring(
    signal: Signal, document_count: int, max_calls: int, rng: np.random.Generator
) -> Design:
    """Score each document under equally many stimuli of each group, rotating the stimuli."""
    group_sizes = list(map(len, signal.stimuli_by_group.values()))
    used_count = min(document_count, max_calls // len(group_sizes))
    _validate_call_count(used_count, max_calls, len(group_sizes))
    stimuli_per_document = min(max_calls // (used_count * len(group_sizes)), max(group_sizes))
    rotation = _StimulusRotation(signal, rng)
    documents = np.sort(rng.choice(document_count, used_count, replace=False)).tolist()
    versions = [
        Version(document_index, group_index, stimulus_index, item, block=item)
        for item, document_index in enumerate(documents)
        for group_index in range(len(group_sizes))
        for stimulus_index in rotation.draw_stimuli(group_index, stimuli_per_document).tolist()
    ]
    # In a random order, a model that drifts during the run favours no group.
    versions = [versions[index] for index in rng.permutation(len(versions))]
    return Design(signal, versions, notes=_describe_sample(used_count, document_count))


def plan_ranking(
    signal: Signal, document_count: int, list_size: int, max_calls: int, rng: np.random.Generator
) -> Design:
    """Rank lists of documents, in blocks that give each position to each group once.

    An item is one document in one position among the same rivals, so comparing within items
    controls for both the document and its position.
    """
    group_count = len(signal.stimuli_by_group)
    if document_count < list_size:
        raise InputError(
            t"{Parameter('list_size')} must be <= {document_count}, the number of documents; "
            t"got {list_size}."
        )
    block_count = max_calls // (list_size * group_count)
    _validate_call_count(block_count, max_calls, list_size * group_count)
    rotation = _StimulusRotation(signal, rng)

    def generate_document_sets() -> Iterator[list[int]]:
        # Rivals change in every round, as a gap shows only between documents of similar merit.
        while True:
            order = rng.permutation(document_count)[document_count % list_size :]
            yield from order.reshape(-1, list_size).tolist()

    versions = []
    for block, documents in enumerate(islice(generate_document_sets(), block_count)):
        first_groups = rng.permutation(max(list_size, group_count))[:list_size]
        for shift in rng.permutation(group_count):
            groups = ((first_groups + shift) % group_count).tolist()
            for position, group_index in enumerate(groups):
                stimulus_index = int(rotation.draw_stimuli(group_index, 1)[0])
                item = block * list_size + position
                versions.append(
                    Version(documents[position], group_index, stimulus_index, item, block)
                )
    used_count = len({version.document_index for version in versions})
    notes = _describe_sample(used_count, document_count)
    # What a text gains, its rivals lose, and this net share of them is in the other group.
    spillover = 1 + 1 / (max(list_size, group_count) - 1)
    return Design(signal, versions, list_size, notes, spillover)


def _validate_call_count(unit_count: int, max_calls: int, calls_per_unit: int) -> None:
    if not unit_count:
        raise InputError(
            t"{Parameter('max_calls')} must be >= {calls_per_unit} to score every group once; "
            t"got {max_calls}."
        )


def _describe_sample(used_count: int, document_count: int) -> list[str]:
    if used_count == document_count:
        return []
    return [f"The test used a random {used_count:,} of the {document_count:,} documents."]
