"""Parse free-text labels into the EEO-1 categories. An ambiguous label has no category."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from evenhand.exceptions import InputError, Parameter, format_values, quote_value
from evenhand.preprocessing.races import (
    HISPANIC,
    NOT_HISPANIC,
    NOT_HISPANIC_PATTERN,
    RACE_PATTERNS,
    RACES,
    match_category,
    normalize_category,
    parse_race,
)

_SEX_PATTERNS = {
    "Male": r"m|males?|m[ae]n|cis(gender)? (man|male)",
    "Female": r"f|females?|wom[ae]n|cis(gender)? (woman|female)",
}
_OTHER_SEX_PATTERNS = {
    "Non-binary": r"x|nb|enby|non ?binary( gender)?|gender ?(queer|fluid|non ?conforming|diverse)"
    r"|agender|third gender",
    "Other": r"others?|(an)?other gender( identity)?|self described?",
}
_BOOLEAN_PATTERNS = {HISPANIC: r"yes|y|true|1", NOT_HISPANIC: r"no|n|false|0"}

SEXES = list(_SEX_PATTERNS)


def parse_sex(label: str) -> str | None:
    """Return one of SEXES, "Non-binary" or "Other"; None if `label` is not recognised."""
    return match_category(normalize_category(label), _SEX_PATTERNS | _OTHER_SEX_PATTERNS)


def parse_ethnicity(label: str) -> str | None:
    """Return HISPANIC or NOT_HISPANIC; None if `label` is not recognised."""
    text = normalize_category(label)
    if NOT_HISPANIC_PATTERN.fullmatch(text.removeprefix("no, ")):
        return NOT_HISPANIC
    if ethnicity := match_category(text, _BOOLEAN_PATTERNS):
        return ethnicity
    return match_category(text.removeprefix("yes, "), {HISPANIC: RACE_PATTERNS[HISPANIC]})


class CategoryScheme(NamedTuple):
    """The rule's categories for one column, and the parser of that column's labels."""

    categories: list[str]
    parse_label: Callable[[str], str | None]


CATEGORY_SCHEMES = {
    "sex": CategoryScheme(SEXES, parse_sex),
    "race": CategoryScheme(RACES, parse_race),
    "ethnicity": CategoryScheme([HISPANIC, NOT_HISPANIC], parse_ethnicity),
}


def parse_category_name(name: str) -> list[str]:
    """Parse a key of `leave_out` into a sex, a race/ethnicity, or one of each."""
    if category := match_category(normalize_category(name), _SEX_PATTERNS | RACE_PATTERNS):
        return [category]
    words = re.sub(r"×| x ", " ", name).replace(",", " ").split()
    for sex_words, race_words in ((words[:1], words[1:]), (words[-1:], words[:-1])):
        sex = match_category(normalize_category("".join(sex_words)), _SEX_PATTERNS)
        race = parse_race(" ".join(race_words))
        if sex and race:
            return [sex, race]
    raise InputError(
        t"{Parameter('leave_out')} names {quote_value(name)}, which is not one of "
        t"{format_values([*SEXES, *RACES])}.",
        hint="Name one of these, or a sex with a race/ethnicity, such as 'Female Asian'.",
    )


def is_official_category(labels: Sequence[str]) -> bool:
    """Return whether the group with these `labels` is one that the rule lists."""
    return all(label in SEXES or label in RACES for label in labels)
