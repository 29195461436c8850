import copy
import json
import random

import jsonschema
import pytest

import evenhand
from evenhand import InputError
from evenhand.cli import main
from tests.helpers import HIRED, rewrite_json
from tests.storage.cases import API_CALLS, FORMAT_1_DIRECTORY, RECORD_PATHS
from tests.storage.datasets import make_people
from tests.storage.regenerate import render_schema


def iterate_leaves(value, path=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from iterate_leaves(item, (*path, key))
    else:
        yield path, value


@pytest.mark.parametrize("name", API_CALLS)
def test_saved_result_fits_the_schema_loads_alike_and_verifies(name, tmp_path):
    call, settings = API_CALLS[name]
    result = call(make_people(), **settings)
    jsonschema.Draft202012Validator(json.loads(render_schema())).validate(result.to_dict())
    loaded = evenhand.load(result.save(tmp_path / "record.json"))
    assert type(loaded) is type(result)
    assert (loaded.record, loaded.build_document()) == (result.record, result.build_document())
    assert evenhand.verify(loaded, make_people().reverse().to_arrow()).differences == []


def test_schema_rejects_an_invalid_verdict(record_path):
    with pytest.raises(jsonschema.ValidationError):
        validator = jsonschema.Draft202012Validator(json.loads(render_schema()))
        validator.validate(json.loads(rewrite_json(record_path, verdict="fine").read_text()))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_load_opens_a_record_saved_by_a_windows_shell(record_path, encoding):
    record_path.write_text(
        record_path.read_text(encoding="utf-8"), encoding=encoding, newline="\r\n"
    )
    assert evenhand.load(record_path).verdict == "disparity"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 2, "tables": "new"}, "newer Evenhand"),
        ({"version": "9.0.0", "novelty": [1]}, "newer Evenhand"),
        ({"version": "9.0.0", "settings": {"novelty": 1}}, "newer Evenhand"),
        ({"kind": "model"}, "kind 'model'"),
        ({"kind": "monitor"}, "damaged"),
        ({"format_version": 0}, "no format 0"),
        ({"tables": None}, "damaged.*tables"),
        ({"rate": float("nan")}, "damaged.*NaN"),
        ({"verdict": "within_threshold"}, "damaged.*verdict"),
    ],
)
def test_load_rejects_a_record_it_cannot_read_whole(record_path, changes, message):
    with pytest.raises(InputError, match=message):
        evenhand.load(rewrite_json(record_path, **changes))


def test_load_opens_a_later_release_that_adds_nothing(record_path):
    assert evenhand.load(rewrite_json(record_path, version="9.0.0")).record.version == "9.0.0"


@pytest.mark.parametrize(
    "content", [b"", b"a,b\n1,2\n", b"[1]", b"{}", b"\xff\x00\xfe", b"[" * 9999]
)
def test_load_rejects_a_foreign_file(tmp_path, content):
    (tmp_path / "other.json").write_bytes(content)
    with pytest.raises(InputError, match="not an Evenhand record"):
        evenhand.load(tmp_path / "other.json")


def test_load_rejects_a_truncated_or_missing_file(record_path):
    record_path.write_bytes(record_path.read_bytes()[:900])
    with pytest.raises(InputError, match=r"damaged.*not whole JSON"):
        evenhand.load(record_path)
    for path in (record_path.parent, record_path.with_name("absent.json")):
        with pytest.raises(InputError, match="Cannot read"):
            evenhand.load(path)


@pytest.mark.parametrize("run_count", [60, pytest.param(2000, marks=pytest.mark.slow)])
def test_load_renders_or_rejects_any_damaged_record(tmp_path, run_count):
    rng = random.Random(run_count)
    path = tmp_path / "damaged.json"
    loaded_count = 0
    originals = [json.loads(sample.read_bytes()) for sample in RECORD_PATHS]
    for _ in range(run_count):
        stored = parent = copy.deepcopy(rng.choice(originals))
        key_path = rng.choice(list(iterate_leaves(stored)))[0]
        *inner, last = key_path[: rng.randint(1, len(key_path))]
        for key in inner:
            parent = parent[key]
        parent[last] = rng.choice([None, [], {}, "", "x", -1, 0, 1e300, 10**30, True, ["x"]])
        if rng.random() < 0.3:
            del parent[last]
        path.write_text(json.dumps(stored))
        try:
            result = evenhand.load(path)
        except InputError:
            continue
        assert str(result) and result.to_bytes(".html")
        loaded_count += 1
    assert 0 < loaded_count < run_count


def test_report_renders_without_the_data_and_gates_only_when_asked(record_path, hires_path, capsys):
    hires_path.unlink()
    page = record_path.with_suffix(".html")
    assert main(["report", str(record_path), "--out", str(page)]) == 0
    assert "12 of 40" in capsys.readouterr().out and "12 of 40" in page.read_text()
    assert main(["report", str(record_path), "--fail-on", "disparity"]) == 1
    assert main(["report", str(record_path), "--out", str(record_path)]) == 2


def test_load_suppresses_small_cells_as_the_audit_does(record_path, hires_path):
    later = evenhand.load(record_path, min_cell=5)
    expected = evenhand.audit(hires_path, "race", **HIRED, fail_on="disparity", min_cell=5)
    assert later.record == expected.record and ["Asian"] in later.tables[0].hidden
    with pytest.raises(InputError, match="already hides"):
        evenhand.load(later.save(record_path.with_name("public.json")), min_cell=10)


def test_load_rejects_min_cell_for_a_kind_that_cannot_hide_cells():
    with pytest.raises(InputError, match="kind 'diagnosis'") as raised:
        evenhand.load(FORMAT_1_DIRECTORY / "records" / "diagnose.json", min_cell=10)
    assert raised.value.field == "min_cell"


@pytest.mark.parametrize("changes", [{"n": -1}, {"favorable": -1}, {"favorable": 10_000}])
def test_load_rejects_an_impossible_count(record_path, changes):
    tables = json.loads(record_path.read_text())["tables"]
    tables[0]["groups"][0] |= changes
    with pytest.raises(evenhand.InputError, match="damaged"):
        evenhand.load(rewrite_json(record_path, tables=tables))
