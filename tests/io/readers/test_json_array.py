import json

import pytest

from evenhand.exceptions import InputError
from evenhand.io import limits
from tests.io.helpers import read_rows


@pytest.mark.parametrize("indent", [None, 2])
def test_read_json_array_reads_values_as_text(indent, write_file, small_blocks):
    records = [{"race": "Métis", "status": 1}, {"status": True}, {"race": 1.5, "status": None}]
    path = write_file(json.dumps(records * 100, indent=indent), "export")
    assert read_rows(path) == [("Métis", "1"), (None, "true"), ("1.5", None)] * 100


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[]", "empty"),
        ('[{"race": "A", "status": 1},\n{"race"', "Line 2 is not valid JSON"),
        ('[{"race": "A", "status": 1}, 3]', "Item 2 .* not an object"),
        ('[{"race": "A", "status": 1}, {"Race": "B"}]', "Item 2 .* another case"),
        ("[" + "{}," * 500 + "{}]", "limit of 1,000 bytes"),
    ],
    ids=range(5),
)
def test_read_json_array_rejects_with_the_cause(content, message, write_file, monkeypatch):
    monkeypatch.setattr(limits, "MAX_JSON_ARRAY_BYTES", 1_000)
    with pytest.raises(InputError, match=message):
        read_rows(write_file(content, "a.json"))
