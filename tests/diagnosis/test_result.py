import datetime

import msgspec
import pytest

from evenhand import GateError, InputError
from evenhand.diagnosis.result import DiagnosisResult
from evenhand.diagnosis.schema import DiagnosisRecord
from tests.diagnosis.datasets import (
    BASIC_COLUMNS,
    get_check,
    get_finding_texts,
    make_dataset,
    run_basic_diagnosis,
    run_full_diagnosis,
)


def test_check_fails_on_a_check_that_did_not_run():
    result = run_basic_diagnosis(make_dataset(0, 6000), features=["skill"])
    assert (result.findings, result.verdict) == ([], "inconclusive")
    assert get_check(result, "overrides").needs == ["final"]
    assert get_check(result, "merit").needs == ["score", "merit"]
    assert "are not cleared" in " ".join(str(result).split())
    result.check("disparity")
    with pytest.raises(GateError, match="Needs --control"):
        result.check("inconclusive")


def test_check_passes_an_accepted_finding_until_it_expires():
    rows = make_dataset(0, 1500, "proxy").select(BASIC_COLUMNS)
    acceptance = {
        "attributes": "race",
        "group": "Black",
        "measure": "proxy",
        "reason": "On-call staff must live near.",
        "approver": "Counsel",
        "size": 1,
    }
    run_basic_diagnosis(rows, accept=acceptance | {"expires": datetime.date.max}).check("disparity")
    expired = run_basic_diagnosis(rows, accept=acceptance | {"expires": datetime.date(2020, 1, 1)})
    with pytest.raises(GateError, match=r"commute.*expired on 2020-01-01"):
        expired.check("disparity")


def test_diagnosis_result_round_trips_through_json():
    result = run_full_diagnosis(make_dataset(0, 3000, "subgroup"))
    record = msgspec.json.decode(result.to_json(), type=DiagnosisRecord)
    assert record == result.record
    assert str(DiagnosisResult(record)) == str(result)
    assert result.to_dict()["subgroups"][0]["where"] == {"sex": "Female", "region": "North"}
    assert result.to_polars()["text"].to_list() == get_finding_texts(result)
    assert result.plot("drivers").axes


def test_save_does_not_overwrite_the_population_file(frame, tmp_path):
    path = tmp_path / "shares.json"
    content = '{"race": "White", "share": 0.5}\n'
    path.write_text(content)
    result = run_basic_diagnosis(frame, features="skill", population=path)
    with pytest.raises(InputError, match="input"):
        result.save(path)
    assert path.read_text() == content
