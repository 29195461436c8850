"""Exceptions whose messages name parameters independently of the interface that shows them."""

import importlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import PurePath
from string.templatelib import Template, convert
from types import ModuleType
from typing import NamedTuple, Self
lazy import difflib

MIN_SHARED_COUNT = 10
"""A value that this many people share describes none of them."""

_MAX_RARE_COUNT = 2
_MAX_RARE_VALUE_COUNT = 5
# An email address, a phone number or an ID.
_PERSONAL_TEXT = re.compile(r"\S@\S|\d{3}[-)] ?\d{3,4}\b(?<!00|99)|^\D*[^\W\d_]\D*\d{5}")
# A long category, such as "Any other Black, African or Caribbean background", has few of these.
_SENTENCE_WORD = re.compile(r"(?<!\S)(?!(?:or|and|of|other|not)\b)[a-z]")
_MIN_SENTENCE_WORD_COUNT = 5
_STANDARD_ANSWER = re.compile(r"(?i)protected veteran|have a disability")  # From the OFCCP's forms.
_NAME_WORD = r"[A-ZÀ-Þ][\w'’.-]*"
_PERSON_NAME = re.compile(
    rf"{_NAME_WORD}(?:,? (?:[a-z]{{2,3}} ){{0,2}}{_NAME_WORD}){{1,3}}"
    r"|[A-ZÀ-Þ](?:[a-zß-ÿ'’][^\W\d]*(?:-\w+)?|[A-ZÀ-Þ'’-]{4,})"
)
_PERSON_ID = re.compile(r"[A-Za-z]{1,6}[-_]?\d{3,}[A-Za-z]?|\d{5,}|(?=.*\d)[\da-fA-F-]{12,}")
# A word that shows a capitalised phrase to be a status or a category, which the user must see.
_LABEL_WORD = re.compile(
    r"(?i)\b(?:no|not|non|in|on|to|or|and|other|offer|position|job|status|review|interview|screen"
    r"|hold|total|unknown|withdrew|withdrawn|\w{2,}(?:[^aeioumr]ed|[ir]r?ied|ding|ation)|races?"
    r"|hired|deferred|referred|offered|yes|true|false|none|maybe|pass|fail|accept|reject"
    r"|advance|nan|null|exempt|error"
    r"|asian|american|african|native|islander|eastern|hispanic|latin\w|mixed|arab"
    r"|multi\w+|(?:fe)?male|(?:wo)?man|(?:non)?binary|trans\w*|\w*gender\w*|intersex|diverse?"
    r"|two.spirit|queer|questioning|hijra|bisexual|lesbian|gay|veteran|caribbean|pacific|nations"
    r"|indigenous|aboriginal|inuit|m[eé]tis|m[aā]ori|roma|traveller|gypsy|irish|british|jewish"
    r"|indian|pakistani|bangladeshi|chinese|japanese|vietnamese|korean|filipin[oa]|hmong|samoan"
    r"|tongan|chamorro|hawaiian|mexican|cuban|rican|european)\b"
)


class Parameter(NamedTuple):
    """A keyword inside a message, optionally with a suggested `value`."""

    name: str
    value: object = None


type Message = str | Template
type MessageParts = tuple[str | Parameter, ...]
type ParameterFormatter = Callable[[Parameter], str]


def format_keyword(parameter: Parameter) -> str:
    """Format `parameter` as a Python caller writes it."""
    if parameter.value is None:
        return parameter.name
    return f"{parameter.name}={parameter.value!r}"


class InputError(ValueError):
    """The data or the settings cannot be used as given.

    `cause` says what is wrong and `hint` how to fix it. Either may be a t-string that interpolates
    `Parameter` objects, which `str()` shows as keywords, the command as flags and the web page as
    labels. `field` is the keyword to change; it defaults to the first parameter mentioned.
    `column` is the column at fault, where `field` covers several.
    """

    def __init__(
        self,
        cause: Message,
        *,
        hint: Message = "",
        field: str | None = None,
        column: str | None = None,
    ) -> None:
        self.column = column
        self.cause = tuple(_flatten_message(cause))
        self.hint = tuple(_flatten_message(hint))
        names = (part.name for part in self.cause + self.hint if isinstance(part, Parameter))
        self.field = field or next(names, None)
        super().__init__(self.format_message(format_keyword))

    def format_message(self, format_parameter: ParameterFormatter) -> str:
        """Join the cause and the hint, with each parameter formatted by `format_parameter`."""
        texts = (format_parts(parts, format_parameter) for parts in (self.cause, self.hint))
        return " ".join(filter(None, texts))

    def add_prefix(self, prefix: str) -> Self:
        """Put `prefix`, such as the name of the file at fault, before the cause."""
        self.cause = (prefix, *self.cause)
        self.args = (self.format_message(format_keyword),)
        return self


class GateError(AssertionError):
    """A result did not pass `check`."""


def format_parts(parts: MessageParts, format_parameter: ParameterFormatter) -> str:
    """Format an error's `cause` or `hint`."""
    return "".join(part if isinstance(part, str) else format_parameter(part) for part in parts)


def _flatten_message(message: Message) -> Iterator[str | Parameter]:
    for item in [message] if isinstance(message, str) else message:
        if isinstance(item, str):
            yield item
        elif isinstance(item.value, Parameter):
            yield item.value
        elif isinstance(item.value, Template):
            yield from _flatten_message(item.value)
        else:
            yield format(convert(item.value, item.conversion), item.format_spec)


def join_parameters(names: Iterable[str], separator: str = " or ") -> Template:
    """Join keywords into a fragment of a message."""
    joined = t""
    for index, name in enumerate(names):
        joined += t"{separator if index else ''}{Parameter(name)}"
    return joined


def quote_value(value: object, max_length: int = 60) -> str:
    """Quote a user's value, truncated to `max_length` and with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= max_length else text[: max_length - 1] + "…")


def quote_path(path: str | os.PathLike[str]) -> str:
    """Quote a relative path as it was given, and an absolute one by its last component."""
    pure_path = PurePath(str(path))
    return quote_value(pure_path.name if pure_path.is_absolute() else path, 200)


def is_personal_text(value: str, count: int) -> bool:
    """Return whether a value that `count` people have looks like one person's own text."""
    if count > _MAX_RARE_COUNT:
        return False
    text = value[:200]
    is_sentence = len(_SENTENCE_WORD.findall(text)) >= _MIN_SENTENCE_WORD_COUNT
    return bool(_PERSONAL_TEXT.search(text) or (is_sentence and not _STANDARD_ANSWER.search(text)))


def select_quotable_values(counts: Mapping[str, int]) -> dict[str, int]:
    """Remove the values that may be a person's name, ID or free text."""
    rare_value_count = sum(0 < count <= _MAX_RARE_COUNT for count in counts.values())
    if rare_value_count > _MAX_RARE_VALUE_COUNT and 2 * rare_value_count > len(counts):
        return {value: count for value, count in counts.items() if count >= MIN_SHARED_COUNT}
    return {
        value: count
        for value, count in counts.items()
        if not (is_personal_text(str(value), count) or is_person_identifier(str(value), count))
    }


def is_person_identifier(value: str, count: int) -> bool:
    """Return whether a value that `count` people have looks like one person's name or ID."""
    text = value[:200].strip()
    if count != 1:
        return False
    is_name = _PERSON_NAME.fullmatch(text) and not _LABEL_WORD.search(text)
    return bool(is_name or _PERSON_ID.fullmatch(text))


def format_values(
    values: Iterable[object] | Mapping[str, int],
    max_count: int = 12,
    total_count: int | None = None,
) -> str:
    """Quote up to `max_count` values, out of `total_count` (default: those given).

    A mapping is listed with its counts, most frequent first, and without personal values.
    """
    if isinstance(values, Mapping):
        ranked = sorted(
            select_quotable_values(values).items(), key=lambda item: (-item[1], item[0])
        )
        texts = [f"{quote_value(value)} ({count:,})" for value, count in ranked[:max_count]]
    else:
        values = list(values)
        texts = [quote_value(value) for value in values[:max_count]]
    omitted_count = (total_count or len(values)) - len(texts)
    if omitted_count and not texts:
        noun = "value" if omitted_count == 1 else "values"
        return f"{omitted_count:,} rare {noun} (not quoted, for privacy)"
    return ", ".join(texts) + (f" and {omitted_count:,} more" if omitted_count else "")


def suggest_match(word: str, choices: Iterable[str]) -> str:
    """Return " Did you mean ...?" for the closest of `choices`, or "" if none is close."""
    choice_by_key = {choice.casefold(): choice for choice in choices}
    matches = difflib.get_close_matches(word.casefold(), choice_by_key, n=1)
    return f" Did you mean {quote_value(choice_by_key[matches[0]])}?" if matches else ""


def import_optional(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or raise InputError naming the `extra` that installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"Module {error.name} is not installed. It comes with the '{extra}' extra.",
            hint=f"In Evenhand's directory, run: pip install '.[{extra}]'",
        ) from error
