"""Recode a cube's sex, race and ethnicity columns as the rule's two attributes."""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from evenhand.auditing.schema import CategoryMapping
from evenhand.config.features import LocalLaw144Settings
from evenhand.config.scopes import get_column_labels
from evenhand.exceptions import (
    InputError,
    Parameter,
    format_values,
    quote_value,
    select_quotable_values,
)
from evenhand.local_law_144.categories import CATEGORY_SCHEMES, SEXES
from evenhand.local_law_144.settings import get_category_columns
from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.cube import Cube
from evenhand.preprocessing.labels import get_label_key
from evenhand.preprocessing.races import HISPANIC, RACES


class CategorizedCube(NamedTuple):
    """A cube by sex and race/ethnicity, with how each label was mapped."""

    cube: Cube
    mapping: list[CategoryMapping]
    notes: list[str]


def categorize_cube(cube: Cube, settings: LocalLaw144Settings) -> CategorizedCube:
    """Recode the attributes of `cube`. Raises InputError for a label that has no category."""
    attribute_by_keyword = {}
    mapping = []
    for keyword, raw in zip(get_category_columns(settings).values(), cube.attributes, strict=True):
        entries = _map_labels(raw, cube, keyword, settings)
        attribute_by_keyword[keyword] = _recode_attribute(raw, keyword, entries)
        mapping += entries
    race = attribute_by_keyword["race"]
    notes = []
    if ethnicity := attribute_by_keyword.get("ethnicity"):
        if unanswered_count := cube.count_people((ethnicity.codes < 0) & (race.codes >= 0)):
            notes.append(
                f"With no answer in {quote_value(ethnicity.name)}, and so counted by race alone: "
                f"{unanswered_count:,}."
            )
        hispanic_mask = ethnicity.codes == ethnicity.labels.index(HISPANIC)
        race = replace(race, codes=np.where(hispanic_mask, RACES.index(HISPANIC), race.codes))
    categorized = _add_empty_cells(cube, attribute_by_keyword["sex"], race)
    return CategorizedCube(categorized, mapping, notes)


def _map_labels(
    attribute: Attribute, cube: Cube, keyword: str, settings: LocalLaw144Settings
) -> list[CategoryMapping]:
    """Map each label that has people to a category or, if it is in `known`, to itself."""
    counts = np.bincount(attribute.codes + 1, cube.person_counts, len(attribute.labels) + 1)[1:]
    known = () if keyword == "ethnicity" else get_column_labels(settings.known, attribute.name)
    known_keys = set(map(get_label_key, known))
    entries = []
    unmapped_counts = {}
    for label, count in zip(attribute.labels, map(round, counts.tolist()), strict=True):
        if not count:
            continue
        if category := CATEGORY_SCHEMES[keyword].parse_label(label):
            entries.append(CategoryMapping(attribute.name, label, category, count))
        elif get_label_key(label) in known_keys:
            entries.append(CategoryMapping(attribute.name, label, label, count))
        else:
            unmapped_counts[label] = count
    if unmapped_counts:
        raise _build_unmapped_error(attribute.name, keyword, unmapped_counts)
    return entries


def _build_unmapped_error(column: str, keyword: str, counts: dict[str, int]) -> InputError:
    label = max(select_quotable_values(counts), key=counts.__getitem__, default="LABEL")
    hint = (
        t"Map each with {Parameter('merge', {column: {label: 'CATEGORY'}})}, or count it as not "
        t"disclosed with {Parameter('unknown', {column: [label]})}"
    )
    if keyword != "ethnicity":
        hint += t", or show it separately with {Parameter('known', {column: [label]})}"
    return InputError(
        f"Column {quote_value(column)} holds {format_values(counts)}, which cannot be mapped to "
        f"one of {format_values(CATEGORY_SCHEMES[keyword].categories)}.",
        hint=hint + t".",
        column=column,
    )


def _recode_attribute(raw: Attribute, keyword: str, entries: list[CategoryMapping]) -> Attribute:
    """Label the rule's categories first, in its order, and then any groups outside them."""
    category_by_label = {entry.label: entry.category for entry in entries}
    # A category may have people but no decisions, and so no entry.
    for label in raw.labels:
        if category := CATEGORY_SCHEMES[keyword].parse_label(label):
            category_by_label.setdefault(label, category)
    labels = list(
        dict.fromkeys([*CATEGORY_SCHEMES[keyword].categories, *category_by_label.values()])
    )
    new_codes = [
        labels.index(category_by_label[label]) if label in category_by_label else -1
        for label in raw.labels
    ]
    # The appended element is the one that the unknown code, -1, selects.
    return Attribute(raw.name, labels, np.array([*new_codes, -1])[raw.codes])


def _add_empty_cells(cube: Cube, sex: Attribute, race: Attribute) -> Cube:
    """Append a cell of zero people for each intersection, so that empty categories are listed."""
    sex_codes, race_codes = np.array(list(product(range(len(SEXES)), range(len(RACES))))).T
    padding = (0, len(sex_codes))
    person_counts = np.pad(cube.person_counts, padding)
    return replace(
        cube.select_cells(np.pad(np.arange(len(cube.person_counts)), padding)),
        attributes=[
            replace(sex, codes=np.concatenate([sex.codes, sex_codes])),
            replace(race, codes=np.concatenate([race.codes, race_codes])),
        ],
        person_counts=person_counts,
        weights=person_counts,
        blank_sizes={name: np.pad(size, padding) for name, size in cube.blank_sizes.items()},
    )
