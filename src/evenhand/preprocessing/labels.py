"""Label normalisation. It runs on distinct values, so it has no cost per row."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from evenhand.exceptions import format_values, quote_value
from evenhand.preprocessing.vocabulary import NULL_LABELS
from evenhand.stats.arrays import BoolArray, FloatArray, IntArray

_MAX_NOTE_COUNT = 20
_BOOLEAN_SYNONYMS = {"yes": "1", "true": "1", "y": "1", "no": "0", "false": "0", "n": "0"}
_SEX_SYNONYMS = {"m": "male", "f": "female"}
_ALL_SYNONYMS = _SEX_SYNONYMS | _BOOLEAN_SYNONYMS
_INVISIBLE_CHARACTER = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_INTEGRAL_DECIMAL = re.compile(r"(-?\d+)[.,]0{1,2}")
_FINAL_PERIOD = re.compile(r"(?<=[^\W\d_]{3})\.$")  # After a word, unlike that of "n.a." or "1.".
_QUOTED_STRING = r""""[^"]*"|'[^']*'"""
# Engines write a list's items without quotes. An interval such as [25, 35] starts with no letter.
_LIST_ITEM = rf"{_QUOTED_STRING}|[^\W\d][^,\[\]]*+"
_STRING_LIST = re.compile(rf"\[ ?(?:(?:{_LIST_ITEM}),? ?)*\]")
_NULL_ITEMS = ("None", "null", "NULL")
_DIGITS = re.compile(r"(\d{1,18})")


@dataclass(frozen=True)
class Labels:
    """A dictionary-encoded column: entry i has the label `names[codes[i]]`."""

    column: str
    names: list[str]
    codes: IntArray
    counts: list[int]  # The number of people with each label.
    code_by_key: dict[str, int]  # Has the key of every spelling.
    notes: list[str]

    def find_code(self, text: str) -> int | None:
        """Return the code of the label that `text` is a spelling of, or None."""
        key = get_label_key(text)
        if key in self.code_by_key:
            return self.code_by_key[key]
        return self.code_by_key.get(_BOOLEAN_SYNONYMS.get(key, key))

    def find_codes(self, texts: Iterable[str]) -> set[int]:
        """Return the codes of those `texts` that occur in the column."""
        return {code for text in texts if (code := self.find_code(text)) is not None}

    def get_counts(self, codes: Iterable[int] | None = None) -> dict[str, int]:
        """Map the labels with `codes` (default: all) to their counts."""
        codes = range(len(self.names)) if codes is None else codes
        return {self.names[code]: self.counts[code] for code in codes}

    def get_mask(self, codes: Iterable[int]) -> BoolArray:
        """Return a mask of the entries that have any of `codes`."""
        label_mask = np.zeros(len(self.names), dtype=bool)
        label_mask[list(codes)] = True
        return label_mask[self.codes]


def normalize_label(value: object) -> str:
    """Return the display form of a raw value: NFC, single spaces, and 1.0 as 1."""
    text = "" if value is None else _INVISIBLE_CHARACTER.sub("", str(value))
    text = " ".join(unicodedata.normalize("NFC", text).split())
    if text.startswith("[") and _STRING_LIST.fullmatch(text):  # A multi-select answer.
        items = [item for item in re.findall(_LIST_ITEM, text) if item not in _NULL_ITEMS]
        return "; ".join(item[1:-1] if item[0] in "'\"" else item for item in items)
    if text in ("true", "false"):  # Engines differ in how they spell a boolean.
        return text.capitalize()
    match = _INTEGRAL_DECIMAL.fullmatch(text)
    return match[1] if match else text


@lru_cache(maxsize=4096)
def get_label_key(text: str) -> str:
    """Return the form in which labels are compared, ignoring case, spacing and Unicode form."""
    key = unicodedata.normalize("NFKC", normalize_label(text)).casefold().replace("’", "'")
    return _FINAL_PERIOD.sub("", key) if key.endswith(".") else key


def is_null_label(text: str) -> bool:
    """Return whether `text` is a spelling of null."""
    return get_label_key(text) in NULL_LABELS


def parse_number(text: str) -> float | None:
    """Parse a label with either decimal mark, or return None if it is not a number."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None


def build_labels(
    column: str,
    values: Sequence[object],
    counts: FloatArray,
    merge: Mapping[str, str] | None = None,
) -> Labels:
    """Join the spellings of each label in `values`, and name it by its most frequent spelling.

    `counts` has the number of people for each value. `merge` maps old labels to new ones.
    """
    texts = ["" if value is None else str(value) for value in values]
    code_by_text = {text: code for code, text in enumerate(dict.fromkeys(texts))}
    raw_codes = np.fromiter(map(code_by_text.__getitem__, texts), np.intp, len(texts))
    spellings = [normalize_label(text) for text in code_by_text]
    renames = {get_label_key(old): normalize_label(new) for old, new in (merge or {}).items()}
    renamed_keys = [get_label_key(renames.get(get_label_key(text), text)) for text in spellings]
    synonyms = _select_synonyms(set(renamed_keys))
    canonical_keys = [synonyms.get(key, key) for key in renamed_keys]

    spelling_counts: dict[str, Counter[str]] = {}
    raw_counts = np.bincount(raw_codes, counts).tolist()
    for spelling, key, count in zip(spellings, canonical_keys, raw_counts, strict=True):
        spelling_counts.setdefault(key, Counter())[spelling] += round(count)
    user_names = {
        synonyms.get(get_label_key(name), get_label_key(name)): name for name in renames.values()
    }
    sorted_keys = sorted(spelling_counts, key=_get_natural_sort_key)
    name_by_key = {
        key: user_names.get(key) or _select_spelling(spelling_counts[key]) for key in sorted_keys
    }
    code_by_key = {key: code for code, key in enumerate(sorted_keys)}
    codes = [code_by_key[key] for key in canonical_keys]
    code_by_alias = dict(zip(map(get_label_key, spellings), codes, strict=True))
    code_by_alias |= dict(zip(renamed_keys, codes, strict=True))
    notes = [
        f"In {quote_value(column)}, {format_values(spelling_counts[key])} counted as "
        f"{quote_value(name)}."
        for key, name in name_by_key.items()
        if set(spelling_counts[key]) != {name} and key not in NULL_LABELS
    ]
    return Labels(
        column=column,
        names=list(name_by_key.values()),
        codes=np.array(codes, dtype=np.intp)[raw_codes],
        counts=[spelling_counts[key].total() for key in sorted_keys],
        code_by_key=code_by_alias | code_by_key,
        notes=notes[:_MAX_NOTE_COUNT],
    )


def find_label_indices(values: Iterable[object], known_labels: Sequence[str]) -> IntArray:
    """Return the index of each value in `known_labels`, or -1.

    Unlike `build_labels`, the result for one value does not depend on the other values.
    """
    known_keys = [get_label_key(label) for label in known_labels]
    index_by_key = {_ALL_SYNONYMS.get(key, key): index for index, key in enumerate(known_keys)}
    index_by_key |= {key: index for index, key in enumerate(known_keys)}
    indices = []
    for value in values:
        key = get_label_key(normalize_label(value))
        synonym_index = index_by_key.get(_ALL_SYNONYMS.get(key, key), -1)
        indices.append(index_by_key.get(key, synonym_index))
    return np.array(indices, dtype=np.intp)


def _select_synonyms(keys: set[str]) -> dict[str, str]:
    """Return the abbreviations that are unambiguous in a column with these `keys`."""
    if keys & {"male", "female"}:
        return _SEX_SYNONYMS
    other_keys = keys - _BOOLEAN_SYNONYMS.keys() - {"0", "1"} - NULL_LABELS
    # Among other short codes, N may be Native and 1 just the first of several.
    return {} if any(len(key) <= 2 for key in other_keys) else _BOOLEAN_SYNONYMS


def _select_spelling(counts: Counter[str]) -> str:
    return min(counts, key=lambda text: (-counts[text], -len(text), not text.istitle(), text))


def _get_natural_sort_key(key: str) -> tuple[list[str], str]:
    return [part.zfill(18) if part.isdigit() else part for part in _DIGITS.split(key)], key
