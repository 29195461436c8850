"""Free-text race labels as EEO-1 categories. An ambiguous label has no category."""

import re
from collections.abc import Container

from evenhand.preprocessing.column_roles import ProtectedKind, get_protected_kinds
from evenhand.preprocessing.labels import Labels, get_label_key
from evenhand.preprocessing.vocabulary import is_unknown_label

HISPANIC = "Hispanic or Latino"
NOT_HISPANIC = "Not Hispanic or Latino"
_MULTIRACIAL = "Two or More Races"
_ASIAN = "Asian"
_PACIFIC_ISLANDER = "Native Hawaiian or Pacific Islander"

_HISPANIC_TERM = r"(hispanics?|latin(os?|as?|x|e)|chican[oa])( origin)?"
RACE_PATTERNS = {
    HISPANIC: rf"{_HISPANIC_TERM}( latin\w+)*( of any race)?|spanish origin",
    "White": r"whites?|caucasians?|european american|white caucasian",
    "Black or African American": r"blacks?|(black )?(african|afro) americans?",
    _PACIFIC_ISLANDER: r"(native )?hawaiians?"
    r"|((native )?hawaiian (and )?)?(other )?pacific islanders?|nho?pi",
    _ASIAN: r"((east|south|southeast) )?asians?( american| indian)?",
    "Native American or Alaska Native": r"native americans?|alaskan? natives?|native alaskans?"
    r"|american indians?( (and )?alaskan? natives?)?|ai ?an",
    _MULTIRACIAL: r"(two|2) plus( races)?|multi ?(racial|race)|multiple( races)?|bi ?racial"
    r"|mixed( race)?|more than one race",
}
NOT_HISPANIC_PATTERN = re.compile(
    rf"\b(not|non) (of )?{_HISPANIC_TERM}(( or |/| ){_HISPANIC_TERM})?\b"
)
_COUNTRY_SUFFIX = re.compile(r"\((?:united states(?: of america)?|usa?|u\.s\.(?:a\.)?)\)")

RACES = list(RACE_PATTERNS)


def normalize_category(label: str) -> str:
    """Remove punctuation, and the country that applicant trackers append."""
    text = _COUNTRY_SUFFIX.sub("", get_label_key(label))
    text = re.sub(r"\b(two|2)( or more\b|\+)", r"\1 plus", text)
    text = re.sub(r"(?<=latin[oa])(/[aoxe])+\b", "", text)
    return " ".join(re.sub(r"[-_.()–]", " ", text).split())


def match_category(text: str, patterns: dict[str, str]) -> str | None:
    """Return the category that every alternative in `text` names, as in Black/African American."""
    for alternatives in ([text.replace("/", " ")], re.split(r" or |/", text)):
        for category, pattern in patterns.items():
            if all(re.fullmatch(pattern, alternative.strip()) for alternative in alternatives):
                return category
    return None


def parse_race(label: str) -> str | None:
    """Return one of RACES, or None if `label` is ambiguous. It may list several races."""
    text = NOT_HISPANIC_PATTERN.sub("", normalize_category(label))
    text = text.strip(" ,;/").removesuffix(" alone")
    if race := match_category(text, RACE_PATTERNS):
        return race
    parts = re.split(r"[,;|+&]| and ", text)
    races = {match_category(part.strip(), RACE_PATTERNS) for part in parts}
    # "Asian and Pacific Islander" is an older single category as often as it is two selections.
    if None in races or (races == {_ASIAN, _PACIFIC_ISLANDER} and re.search("&| and ", text)):
        return None
    if HISPANIC in races:
        return HISPANIC
    return _MULTIRACIAL if len(races) > 1 else races.pop()


def find_multiple_selections(labels: Labels, declared_codes: Container[int]) -> dict[str, str]:
    """Map each label that lists several races to its category, as the column already spells it."""
    race_kinds = {ProtectedKind.RACE, ProtectedKind.ETHNICITY}
    if not get_protected_kinds(labels.column) & race_kinds:
        return {}
    category_by_name = {
        name: category
        for code, name in enumerate(labels.names)
        if code not in declared_codes and (category := _parse_selections(name, labels))
    }
    if not category_by_name:
        return {}
    single_names = sorted(labels.get_counts().items(), key=lambda item: item[1])
    spellings = {parse_race(name): name for name, _ in single_names if name not in category_by_name}
    return {name: spellings.get(category, category) for name, category in category_by_name.items()}


def _parse_selections(label: str, labels: Labels) -> str | None:
    """Return the category of a list of races, or None if `label` is not such a list."""
    parts = [part.strip() for part in re.split("[;|]" if re.search("[;|]", label) else ",", label)]
    if len(parts) < 2 or any(is_unknown_label(get_label_key(part)) for part in parts):
        return None
    # A choice outside the EEO-1 list is recognised by also occurring alone.
    races = {parse_race(part) or labels.find_code(part) for part in parts}
    if None in races or len(races) < 2:
        return None
    return HISPANIC if HISPANIC in races else _MULTIRACIAL
