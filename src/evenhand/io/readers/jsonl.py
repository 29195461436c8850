"""Reads JSON Lines: one object per line, with every value as text."""

import json
import re
from collections.abc import Iterator

import polars as pl

from evenhand.exceptions import quote_value
from evenhand.io.batch import Batch
from evenhand.io.headers import ColumnSelection
from evenhand.io.readers.text import Block, LineError, TextFile, count_line_breaks, decode_utf8

_SAMPLE_LINE_COUNT = 200


def is_json(file: TextFile) -> bool:
    """Whether `file` holds JSON, by its suffix or its first characters."""
    suffixes = {suffix.lower() for suffix in file.path.suffixes[-2:]}
    has_json_suffix = bool(suffixes & {".json", ".jsonl", ".ndjson"}) and ".csv" not in suffixes
    return has_json_suffix or file.head.lstrip().startswith(('{"', '{ "', "[{"))


def read_jsonl(file: TextFile, selection: ColumnSelection) -> Iterator[Batch]:
    """Yield the selected keys of each object, one batch per block."""
    keys = _read_sample_keys(file)
    if selection.count_matches(keys) < len(selection.columns):  # Writers omit null values' keys.
        keys = _read_all_keys(file)
    key_by_name = {name: keys[index] for name, index in selection.locate_columns(keys).items()}
    schema = dict.fromkeys(key_by_name.values(), pl.String)

    def parse_block(block: Block) -> Batch:
        try:
            frame = pl.read_ndjson(block.content, schema=schema)
        except pl.exceptions.PolarsError:
            lines = [json.dumps(record) for record in _parse_records(block.content)]
            frame = pl.read_ndjson("\n".join(lines).encode(), schema=schema)
        for column in frame:
            if column.has_nulls():
                _reject_case_variants(column.name, block.content)
        columns = {name: frame.get_column(key) for name, key in key_by_name.items()}
        return Batch(pl.DataFrame(columns))

    return file.parse_blocks(parse_block, has_quoted_cells=False)


def _reject_case_variants(key: str, content: bytes) -> None:
    """Reject a line that has `key` in another letter case, which would be read as null."""
    escaped_key = re.escape(key.encode())
    if match := re.search(rb'"(?!%b")(?i:%b)"\s*:' % (escaped_key, escaped_key), content):
        raise LineError(
            count_line_breaks(content[: match.start()]) + 1,
            f"spells the key {quote_value(key)} in another case.",
            "Use the same case on every line.",
        )


def _read_sample_keys(file: TextFile) -> list[str]:
    def list_sample_keys(block: Block) -> list[str]:
        if not block.is_first:
            return []
        lines = block.content.split(b"\n", _SAMPLE_LINE_COUNT)[:_SAMPLE_LINE_COUNT]
        return _list_keys(b"\n".join(lines))

    return next(file.parse_blocks(list_sample_keys, has_quoted_cells=False), [])


def _read_all_keys(file: TextFile) -> list[str]:
    key_lists = file.parse_blocks(lambda block: _list_keys(block.content), has_quoted_cells=False)
    return list(dict.fromkeys(key for keys in key_lists for key in keys))


def _list_keys(content: bytes) -> list[str]:
    return list(dict.fromkeys(key for record in _parse_records(content) for key in record))


def _parse_records(content: bytes) -> Iterator[dict[str, object]]:
    for line_number, line in enumerate(decode_utf8(content).split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line, parse_constant=lambda _: None)  # Python writes NaN.
        except ValueError, RecursionError:
            record = None
        if not isinstance(record, dict):
            raise LineError(
                line_number,
                "is not a JSON object.",
                "Save one {...} per line, or an array of them with nothing around it.",
            )
        yield record
