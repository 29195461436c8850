"""Reads a JSON array of objects, with every value as text."""

import json
import re

import polars as pl

from evenhand.exceptions import InputError
from evenhand.io import limits
from evenhand.io.batch import Batch
from evenhand.io.headers import ColumnSelection
from evenhand.io.readers.text import TextFile, decode_utf8
from evenhand.preprocessing.vocabulary import fold_text

_ARRAY_START = re.compile(r"\s*\[\s*[{\]]")


def is_json_array(file: TextFile) -> bool:
    """Whether `file` starts an array of objects."""
    return _ARRAY_START.match(file.head) is not None


def read_json_array(file: TextFile, selection: ColumnSelection) -> Batch:
    """Return the selected keys of each object. A missing key is null."""
    records = _parse_records(file)
    keys = list(dict.fromkeys(key for record in records for key in record))
    columns = {}
    for name, index in selection.locate_columns(keys).items():
        if sum(fold_text(key) == fold_text(name) for key in keys) > 1:
            _reject_case_variants(keys[index], records)
        columns[name] = [_format_value(record.get(keys[index])) for record in records]
    return Batch(pl.DataFrame(columns, dict.fromkeys(columns, pl.String)))


def _parse_records(file: TextFile) -> list[dict[str, object]]:
    texts = []
    length = 0
    for text in file.parse_blocks(lambda block: decode_utf8(block.content), has_quoted_cells=False):
        texts.append(text)
        length += len(text)
        if length > limits.MAX_JSON_ARRAY_BYTES:
            raise InputError(
                f"The JSON array exceeds the limit of {limits.MAX_JSON_ARRAY_BYTES:,} bytes.",
                hint="Save it as JSON Lines, which has no such limit.",
            )
    try:
        records: list[dict[str, object]] = json.loads(
            "".join(texts), parse_int=str, parse_float=str, parse_constant=lambda _: None
        )
    except json.JSONDecodeError as error:
        raise InputError(
            f"Line {error.lineno} is not valid JSON at character {error.colno}: {error.msg}."
        ) from None
    except RecursionError:
        raise InputError("The JSON is nested too deeply.") from None
    if not records:
        raise InputError("The JSON array is empty.")
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f"Item {number} of the JSON array is not an object.")
    return records


def _reject_case_variants(key: str, records: list[dict[str, object]]) -> None:
    """Reject an object that has `key` only in another letter case, which would be read as null."""
    for number, record in enumerate(records, 1):
        if key not in record and fold_text(key) in map(fold_text, record):
            raise InputError(
                f"Item {number} of the JSON array spells the key {key!r} in another case.",
                hint="Use the same case in every item.",
            )


def _format_value(value: object) -> str | None:
    return (
        value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    )
