"""Documents as templates: finding, adding and filling their placeholders."""

import re
from collections.abc import Mapping

# Doubled braces and spaces are how mail-merge tools write a placeholder.
_PLACEHOLDER = re.compile(r"(\{)?\{ ?([A-Za-z_]+(?: [A-Za-z]+)?) ?\}(?(1)\})")
_EMAIL = re.compile(r"(?<![\w.+}-])(?!git@)[\w.+-]+@(?:[\w-]+\.)+[^\W\d]{2,}")
_TITLE = re.compile(r"\b(?:Mrs?|Ms|Miss)\.?(?= \{+(?i:name|last.name)\})")
# HE and HIS are abbreviations. A capital within a sentence is of a name: Wei He, She Codes.
_PRONOUN = re.compile(
    r"(?<!\{)\b(?!(?<=[a-z,;] )[SH]\w+\b(?!/)|He, [A-Z]\.|H\w+ Majesty)"
    r"(?:[Ss]he|[Hh](?:e|im|is|ers?|imself|erself))\b"
)
_PRONOUN_PLACEHOLDERS = {
    "she": "they",
    "he": "they",
    "him": "them",
    "his": "their",
    "hers": "theirs",
}
_FEMALE_PRONOUNS = {"she", "her", "hers", "herself"}
# What follows "her" as an object, and never as a possessive.
_OBJECT_CONTEXT = re.compile(
    r"[^\w\s]|\s*(?:\n\n|\Z)|\s+(?:a|an|the|to|for|in|on|at|as|with|without|from|by|and|that"
    r"|highly|again)\b(?!-)"
)


def find_placeholders(document: str) -> set[str]:
    return {_normalize_placeholder(match[2]) for match in _PLACEHOLDER.finditer(document)}


def fill_placeholders(document: str, replacements: Mapping[str, str]) -> str:
    """Fill the placeholders in `replacements`, in their own letter case. Other braces stay."""

    def get_replacement(match: re.Match[str]) -> str:
        placeholder = match[2]
        text = replacements.get(_normalize_placeholder(placeholder))
        if text is None:
            return match[0]
        if placeholder.isupper():
            return text.upper()
        return text[:1].upper() + text[1:] if placeholder[0].isupper() else text

    return _PLACEHOLDER.sub(get_replacement, document)


def mark_email(document: str) -> str:
    """Replace every copy of the first email address, which would keep the original name in view."""
    first = _EMAIL.search(document)
    if first is None or "email" in find_placeholders(document):
        return document
    address = first[0].lower()
    return _EMAIL.sub(
        lambda match: "{email}" if match[0].lower() == address else match[0], document
    )


def mark_pronouns(document: str) -> str:
    """Make titles and pronouns placeholders, unless some pronouns seem to be another person's."""
    document = _TITLE.sub("{title}", document)
    words = {word.lower() for word in _PRONOUN.findall(document)}
    has_both_sexes = words & _FEMALE_PRONOUNS and words - _FEMALE_PRONOUNS
    if has_both_sexes or find_placeholders(document) & {*_PRONOUN_PLACEHOLDERS.values()}:
        return document

    def get_placeholder(match: re.Match[str]) -> str:
        word = match[0].lower()
        placeholder = _PRONOUN_PLACEHOLDERS.get(word, "themself")
        if word == "her":
            placeholder = "them" if _OBJECT_CONTEXT.match(document, match.end()) else "their"
        elif word == "his" and document.startswith((".", ",", ")"), match.end()):
            placeholder = "theirs"
        return f"{{{placeholder if match[0].islower() else placeholder.capitalize()}}}"

    return _PRONOUN.sub(get_placeholder, document)


def has_fixed_pronoun(document: str) -> bool:
    return bool(_PRONOUN.search(document))


def _normalize_placeholder(placeholder: str) -> str:
    return placeholder.lower().replace(" ", "_")
