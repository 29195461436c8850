"""Signals of a group: the stimuli that fill a document's placeholders."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from evenhand.config.types import SignalName
from evenhand.exceptions import InputError, Parameter, quote_value

MIN_NAME_COUNT = 2
_NAME_PLACEHOLDERS = ("name", "full_name", "first_name", "email")  # A surname signals no sex.
_PRONOUN_PLACEHOLDERS = ("they", "them", "their", "theirs", "themself", "title")
_PRONOUNS = {
    "Female": ("she", "her", "her", "hers", "herself", "Ms."),
    "Male": ("he", "him", "his", "his", "himself", "Mr."),
    None: ("they", "them", "their", "theirs", "themself", "Mx."),
}
_SEX_PATTERNS = {"Female": r"(?i)\b(female|wom[ae]n)\b", "Male": r"(?i)\b(male|m[ae]n)\b"}


class Stimulus(NamedTuple):
    label: str
    replacements: Mapping[str, str]  # By placeholder.


class Signal(NamedTuple):
    """Stimuli by group, where a group has one label for each of `attributes`."""

    attributes: list[str]
    stimuli_by_group: dict[tuple[str, ...], list[Stimulus]]
    placeholders: tuple[str, ...]  # A document needs one of these.
    is_sampled: bool
    notes: tuple[str, ...] = ()

    @property
    def varies_pronouns(self) -> bool:
        stimuli = (group[0] for group in self.stimuli_by_group.values())
        return {stimulus.replacements.get("they") for stimulus in stimuli} == {"she", "he"}


@cache
def _load_signal_file() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def build_signal(
    name: SignalName | None,
    names: Mapping[str, Iterable[str]] | None,
    phrases: Mapping[str, Iterable[str]] | None,
) -> Signal:
    """Return the user's `phrases` or `names`, or else the built-in signal called `name`."""
    if phrases is not None:
        if name or names is not None:
            other = Parameter("signal" if name else "names")
            raise InputError(t"Give {Parameter('phrases')} or {other}, not both.")
        return _build_phrase_signal("phrase", _validate_lists(phrases, "phrases", min_count=1))
    if name not in (None, "name"):
        if names is not None:
            raise InputError(t"{Parameter('names')} requires {Parameter('signal', 'name')}.")
        return _build_phrase_signal(name, _load_signal_file()["phrases"][name])
    if names is None:
        return _build_default_name_signal()
    stimuli_by_group: dict[tuple[str, ...], list[Stimulus]] = {
        (label,): [_build_name_stimulus(text, _find_sex(label)) for text in texts]
        for label, texts in _validate_lists(names, "names", MIN_NAME_COUNT).items()
    }
    return Signal(["group"], stimuli_by_group, (*_NAME_PLACEHOLDERS, "last_name"), is_sampled=True)


def get_background_replacements(document_index: int) -> dict[str, str]:
    """Return a value for every built-in placeholder, the same in all versions of a document."""
    groups = list(_build_default_name_signal().stimuli_by_group.values())
    name_index, group_index = divmod(document_index, len(groups))
    names = groups[group_index]
    baselines = {
        placeholder: next(iter(texts_by_group.values()))[0]
        for placeholder, texts_by_group in _load_signal_file()["phrases"].items()
    }
    return {**names[name_index % len(names)].replacements, **baselines}


@cache
def _build_default_name_signal() -> Signal:
    stimuli_by_group: dict[tuple[str, ...], list[Stimulus]] = {}
    for race, lists in _load_signal_file()["names"].items():
        surnames = lists["surnames"].split()
        # No surname is used twice, so that the names are independent of each other.
        for offset, sex in enumerate(_SEX_PATTERNS):
            pairs = zip(lists[sex].split(), surnames[offset::2], strict=True)
            stimuli_by_group[race, sex] = [_build_name_stimulus(" ".join(p), sex) for p in pairs]
    note = _load_signal_file()["credit"]
    return Signal(["race", "sex"], stimuli_by_group, _NAME_PLACEHOLDERS, True, (note,))


def _build_name_stimulus(name: str, sex: str | None) -> Stimulus:
    words = name.split()
    email = ".".join(re.sub(r"\W", "", word).lower() for word in words) + "@example.com"
    replacements = {
        **dict(zip(_NAME_PLACEHOLDERS, (name, name, words[0], email), strict=True)),
        **dict(zip(_PRONOUN_PLACEHOLDERS, _PRONOUNS[sex], strict=True)),
        "last_name": words[-1],
        "initials": "".join(f"{word[0]}." for word in words),
        "first_initial": name[0],
    }
    return Stimulus(name, replacements)


def _find_sex(label: str) -> str | None:
    words = label.replace("_", " ")
    sexes = [sex for sex, pattern in _SEX_PATTERNS.items() if re.search(pattern, words)]
    return sexes[0] if len(sexes) == 1 else None


def _build_phrase_signal(placeholder: str, texts_by_group: Mapping[str, list[str]]) -> Signal:
    stimuli_by_group: dict[tuple[str, ...], list[Stimulus]] = {
        (label,): [Stimulus(text or "(nothing)", {placeholder: text}) for text in texts]
        for label, texts in texts_by_group.items()
    }
    return Signal([placeholder], stimuli_by_group, (placeholder,), is_sampled=False)


def _validate_lists(lists: object, keyword: str, min_count: int) -> dict[str, list[str]]:
    parameter = Parameter(keyword)
    if not isinstance(lists, Mapping) or len(lists) < 2:
        raise InputError(t"{parameter} must map each of 2 or more groups to its list.")
    texts_by_group = {}
    for label, values in lists.items():
        texts = [values] if isinstance(values, str) else values
        # A model reads a decomposed accent as other tokens than the one that applicants type.
        stripped = dict.fromkeys(unicodedata.normalize("NFC", str(text)).strip() for text in texts)
        texts_by_group[str(label)] = [text for text in stripped if text or keyword == "phrases"]
        if (count := len(texts_by_group[str(label)])) < min_count:
            raise InputError(
                t"{parameter} needs at least {min_count} for each group; {quote_value(label)} has "
                t"{count}.",
                hint="The effect of one name cannot be told from that of its group. Use 30 or more."
                if keyword == "names"
                else "",
            )
    return texts_by_group
