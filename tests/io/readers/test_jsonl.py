import pytest

from evenhand.exceptions import InputError
from tests.io.helpers import read_rows


def test_read_jsonl_accepts_late_keys_and_mixed_types(write_file, small_blocks):
    content = '{"race": 1}\n' * 900 + '{"status": true, "race": "x"}\n{"race": NaN}\n'
    assert read_rows(write_file(content)) == [("1", None)] * 900 + [("x", "true"), (None, None)]
    with pytest.raises(InputError, match="Line 903 is not a JSON object"):
        read_rows(write_file(content + '{"race":\n'))


def test_read_jsonl_rejects_a_key_in_another_case(write_file):
    path = write_file('{"race": "a"}\n' * 300 + '{"Race": "b"}\n')
    with pytest.raises(InputError, match="Line 301 spells the key 'race' in another case"):
        read_rows(path, {"race": "groups"})
