"""Protected attributes: which labels are groups, which are unknown and which are totals."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from itertools import combinations, islice, pairwise
from typing import Self
lazy import difflib

import numpy as np

from evenhand.config.features import AttributeSettings
from evenhand.config.groups import GroupSettings, LabelSettings
from evenhand.config.scopes import get_column_labels
from evenhand.exceptions import (
    InputError,
    Parameter,
    format_values,
    is_person_identifier,
    is_personal_text,
    quote_value,
    select_quotable_values,
    suggest_match,
)
from evenhand.preprocessing.column_roles import (
    ProtectedKind,
    get_protected_kinds,
    has_id_cardinality,
    is_open_category_name,
)
from evenhand.preprocessing.labels import Labels, get_label_key, parse_number
from evenhand.preprocessing.placeholders import PLACEHOLDER_NUMBERS, find_placeholder_codes
from evenhand.preprocessing.races import parse_race
from evenhand.preprocessing.vocabulary import has_total_word, is_total_label, is_unknown_label
from evenhand.stats.arrays import BoolArray, IntArray

MAX_GROUP_COUNT = 2_000
WRITE_IN_LABEL = "Other (write-in)"

_MAX_UNVALIDATED_GROUP_COUNT = 6
_MIN_FREE_TEXT_COUNT = 50
_MAX_SHARED_LABEL_COUNT = 20
_MIN_STRAY_PERSON_COUNT = 30
_COMMON_SHORT_CODES = frozenset(
    {"m", "f", "x", "u", "o", "nb", "y", "n", "yes", "no", "man", "men"}
)

type Crossing = tuple[int, ...]
"""The indices of the attributes whose intersections form one table."""


@dataclass(frozen=True)
class Attribute:
    """A grouping of cells or rows: entry i is in `labels[codes[i]]`, or unknown if that is -1."""

    name: str
    labels: list[str]
    codes: IntArray
    reference: int | None = None

    def select_rows(self, indices: IntArray | BoolArray) -> Self:
        return replace(self, codes=self.codes[indices])


class NumericAttributeError(InputError):
    """An attribute holds a quantity, such as age, so it requires `bands`."""


def list_crossings(attribute_count: int) -> list[Crossing]:
    """List an audit's tables: each attribute, each pair, and all three if there are three."""
    sizes = (1, 2, 3) if attribute_count == 3 else (1, 2)
    return [crossing for size in sizes for crossing in combinations(range(attribute_count), size)]


def cross_attributes(outer: Attribute, inner: Attribute) -> Attribute:
    """Return the combinations that occur of two attributes, neither of which has unknowns."""
    keys, codes = np.unique(outer.codes * len(inner.labels) + inner.codes, return_inverse=True)
    pairs = (divmod(key, len(inner.labels)) for key in keys.tolist())
    labels = [f"{outer.labels[first]} × {inner.labels[second]}" for first, second in pairs]
    return Attribute(f"{outer.name} × {inner.name}", labels, codes)


def find_declared_codes(labels: Labels, texts: Iterable[str]) -> set[int]:
    """Return the codes of the `texts` that are bare or are scoped to the column of `labels`."""
    return labels.find_codes(get_column_labels(texts, labels.column))


def find_total_codes(
    labels: Labels, settings: LabelSettings, *, is_count_table: bool = False
) -> list[int]:
    """Return the codes of the labels that sum other rows, such as "Total" or "White Total"."""
    total_codes = {
        code
        for code, name in enumerate(labels.names)
        if is_total_label(get_label_key(name), labels.code_by_key, is_count_table=is_count_table)
    }
    both_code = labels.find_code("both")
    if is_count_table and both_code is not None and _is_sum(labels, both_code, total_codes):
        total_codes.add(both_code)
    return sorted(total_codes - find_declared_codes(labels, settings.known))


def _is_sum(labels: Labels, code: int, total_codes: set[int]) -> bool:
    """Return whether a label that may also be a group, such as "Both", sums the others."""
    other_codes = set(range(len(labels.names))) - total_codes - {code}
    counts = list(labels.get_counts(other_codes).values())
    if len(counts) < 2:
        return False
    if ProtectedKind.SEX in get_protected_kinds(labels.column):
        return labels.counts[code] > max(counts)  # Its parts may be rounded or suppressed.
    return labels.counts[code] == sum(counts)


def find_unknown_codes(
    labels: Labels, settings: LabelSettings, *, is_quantity: bool = False
) -> list[int]:
    """Return the codes of the labels that are null or mean "not disclosed".

    Unless the column `is_quantity`, so does an isolated code such as 8888 or -9.
    """
    known_codes = find_declared_codes(labels, settings.known)
    declared_codes = find_declared_codes(labels, settings.unknown)
    unknown_codes = declared_codes | {
        code
        for code, name in enumerate(labels.names)
        if code not in known_codes and is_unknown_label(get_label_key(name))
    }
    na_code = labels.find_code("NA")
    if na_code in unknown_codes and na_code not in declared_codes:
        _reject_ambiguous_na(labels, unknown_codes)
    if not is_quantity:
        group_codes = [code for code in range(len(labels.names)) if code not in unknown_codes]
        unknown_codes |= set(find_placeholder_codes(labels, group_codes)) - known_codes
    return sorted(unknown_codes)


def find_write_ins(labels: Labels, declared_codes: Container[int]) -> dict[str, str]:
    """Map each label that is one person's own text to WRITE_IN_LABEL, so no report quotes it."""
    is_free_text = labels.counts.count(1) >= max(_MIN_FREE_TEXT_COUNT, 0.8 * len(labels.names))
    stray_names = _find_stray_identifiers(labels)
    names = [
        name
        for code, (name, count) in enumerate(zip(labels.names, labels.counts, strict=True))
        if (is_personal_text(name, count) or (is_free_text and count == 1) or name in stray_names)
        and (parse_number(name) is None or name in stray_names)
        and code not in declared_codes
        and not (is_unknown_label(get_label_key(name)) or parse_race(name))
    ]
    # Where they are the majority, the column is not an attribute, and `validate_groups` says so.
    return dict.fromkeys(names, WRITE_IN_LABEL) if 2 * len(names) < sum(labels.counts) else {}


def _find_stray_identifiers(labels: Labels) -> set[str]:
    """Return the names and IDs that a shifted row seems to have put among a few shared labels.

    One person's label is ordinary among many labels, or as a religion or a country, whose shape is
    that of a name. So is a misspelling.
    """
    shared_keys = [get_label_key(name) for name, count in labels.get_counts().items() if count > 1]
    if len(shared_keys) > _MAX_SHARED_LABEL_COUNT or sum(labels.counts) < _MIN_STRAY_PERSON_COUNT:
        return set()
    is_open = is_open_category_name(labels.column) and not {"no", "n", "0"} & set(shared_keys)
    return {
        name
        for name, count in labels.get_counts().items()
        if is_person_identifier(name, count)
        and (not is_open or any(map(str.isdigit, name)))
        and not difflib.get_close_matches(get_label_key(name), shared_keys, 1, 0.8)
        and parse_number(name) not in PLACEHOLDER_NUMBERS
        and not is_total_label(get_label_key(name), shared_keys, is_count_table=False)
    }


def anonymize_labels(labels: Labels) -> Labels:
    """Replace each label that one person has, where it may be their name or ID."""
    quotable_counts = select_quotable_values(labels.get_counts())
    numbers = iter(range(1, len(labels.names) + 1))
    names = [
        name if count != 1 or name in quotable_counts else f"(one person, no. {next(numbers)})"
        for name, count in zip(labels.names, labels.counts, strict=True)
    ]
    return replace(labels, names=names)


def build_attribute(
    labels: Labels, settings: AttributeSettings, notes: list[str], *, is_count_table: bool = False
) -> Attribute:
    """Build the groups of a label column, and append to `notes` how its labels were read."""
    unknown_codes = find_unknown_codes(labels, settings)
    total_codes = find_total_codes(labels, settings, is_count_table=is_count_table)
    group_codes = sorted(set(range(len(labels.names))).difference(unknown_codes, total_codes))
    validate_groups(labels.column, labels.get_counts(group_codes))
    if is_count_table:
        _reject_ambiguous_totals(
            labels, set(group_codes) - find_declared_codes(labels, settings.known)
        )
    notes += labels.notes
    notes += describe_unknown_labels(labels, unknown_codes)

    new_codes = np.full(len(labels.names), -1)
    new_codes[group_codes] = np.arange(len(group_codes))
    names = [labels.names[code] for code in group_codes]
    reference_label = settings.reference.get(labels.column)
    if reference_label is not None and (code := labels.find_code(reference_label)) is not None:
        reference_label = labels.names[code]
    reference = _find_reference_index(labels.column, names, reference_label)
    return Attribute(labels.column, names, new_codes[labels.codes], reference)


def build_banded_attribute(column: str, band_codes: IntArray, settings: GroupSettings) -> Attribute:
    """Build the groups of a numeric attribute from the band of each entry."""
    edges = [f"{edge:.15g}" for edge in settings.bands[column]]
    inner_names = [f"{low} to under {high}" for low, high in pairwise(edges)]
    names = [f"under {edges[0]}", *inner_names, f"{edges[-1]} and over"]
    reference = _find_reference_index(column, names, settings.reference.get(column))
    return Attribute(column, names, band_codes, reference)


def describe_unknown_labels(labels: Labels, unknown_codes: Iterable[int]) -> list[str]:
    """Return the report's note on the labels with `unknown_codes`, if anyone has them."""
    counts = labels.get_counts(code for code in unknown_codes if labels.counts[code])
    if blank_count := sum(counts.pop(name, 0) for name in ("", "nan", "NaN")):
        counts["(blank)"] = blank_count
    note = f"In {quote_value(labels.column)}, {format_values(counts)} counted as unknown."
    return [note] if counts else []


def _find_reference_index(column: str, names: list[str], reference: str | None) -> int | None:
    if reference is None:
        return None
    keys = [get_label_key(name) for name in names]
    if get_label_key(reference) not in keys:
        raise InputError(
            f"The reference {quote_value(reference)} is not a known group of "
            f"{quote_value(column)}, which has {format_values(names)}.",
            hint=suggest_match(reference, names).strip(),
            field="reference",
            column=column,
        )
    return keys.index(get_label_key(reference))


def _reject_ambiguous_na(labels: Labels, unknown_codes: set[int]) -> None:
    group_keys = [
        get_label_key(name) for code, name in enumerate(labels.names) if code not in unknown_codes
    ]
    short_keys = {key for key in group_keys if len(key) <= 3 and key.isalpha()}
    if short_keys - _COMMON_SHORT_CODES and 2 * len(short_keys) >= len(group_keys):
        scoped = {labels.column: ["NA"]}
        raise InputError(
            f"Column {quote_value(labels.column)} holds short codes: "
            f"{format_values(labels.get_counts())}. "
            "'NA' may be a group, such as Native American, or mean not available.",
            hint=t"Set {Parameter('known', scoped)} or {Parameter('unknown', scoped)}.",
            field="unknown",
            column=labels.column,
        )


def _reject_ambiguous_totals(labels: Labels, codes: set[int]) -> None:
    for code in sorted(codes):
        name = labels.names[code]
        if has_total_word(get_label_key(name)):
            raise InputError(
                f"In {quote_value(labels.column)}, {quote_value(name)} may be a sum of other rows.",
                hint=t"If so, remove its row. If it is a group, set {Parameter('known', name)}.",
                field="known",
                column=labels.column,
            )


def validate_groups(column: str, counts: dict[str, int]) -> None:
    """Raise InputError if the labels are a quantity or an ID, or exceed MAX_GROUP_COUNT."""
    distinct_count = len(counts)
    if distinct_count <= _MAX_UNVALIDATED_GROUP_COUNT:
        return
    person_count = sum(counts.values())
    sample = list(islice(counts, MAX_GROUP_COUNT))
    numbers = [number for number in map(parse_number, sample) if number is not None]
    summary = f"Column {quote_value(column)} has {distinct_count:,} distinct values."
    if len(numbers) >= 0.9 * len(sample) and _is_quantity(column, numbers):
        raise NumericAttributeError(
            f"{summary} These are numbers, not groups.",
            hint=t"Cut them into bands, such as {Parameter('bands', {column: [40]})}.",
            field="bands",
            column=column,
        )
    if distinct_count == person_count or has_id_cardinality(distinct_count, person_count):
        raise InputError(
            f"{summary} It looks like an ID.",
            hint=t"Set {Parameter('groups')} to a column of groups, such as race or sex, or cut "
            t"numbers into groups with {Parameter('bands')}.",
            field="groups",
            column=column,
        )
    if distinct_count > MAX_GROUP_COUNT:
        raise InputError(
            f"{summary} The limit is {MAX_GROUP_COUNT:,} groups.",
            hint=t"Combine some with {Parameter('merge')} or {Parameter('bands')}.",
            field="groups",
            column=column,
        )


def _is_quantity(column: str, numbers: list[float]) -> bool:
    # Category codes are integers that start near 0, or long ones such as ZIP codes.
    if not all(number.is_integer() for number in numbers):
        return True
    if get_protected_kinds(column) & {ProtectedKind.AGE, ProtectedKind.BIRTH}:
        return max(numbers) > 15
    return len(numbers) > 20 and min(numbers) >= 10 and max(numbers) <= 120
