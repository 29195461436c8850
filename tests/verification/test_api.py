import json

import polars as pl
import pytest

import evenhand
from evenhand.cli import main
from tests.helpers import HIRED, rewrite_json
from tests.storage.cases import FORMAT_1_DIRECTORY


def test_verify_accepts_the_same_file_under_another_name(record_path, hires_path, capsys):
    assert (
        main(["verify", str(record_path), str(hires_path.rename(hires_path.with_name("copy.csv")))])
        == 0
    )
    assert "byte for byte" in capsys.readouterr().out


def test_verify_distinguishes_changed_bytes_from_changed_figures(record_path, hires_path, capsys):
    pl.read_csv(hires_path).reverse().write_csv(hires_path)
    result = evenhand.verify(record_path, hires_path)
    assert not result and result.record.same_file is False and not result.differences
    hires_path.write_text(
        hires_path.read_text().replace("Black,Rejected", "Black,Hired", 1) + "Other,Hired\n"
    )
    assert main(["verify", str(record_path), str(hires_path), "--format", "json"]) == 1
    texts = [found["text"] for found in json.loads(capsys.readouterr().out)["differences"]]
    assert texts[0] == "By race, Other: there now, but not in the record."
    assert "By race, Black, number favoured: was 12, and is now 13." in texts


def test_verify_allows_rounding_but_finds_an_edited_record(record_path, hires_path):
    stored = json.loads(record_path.read_text())
    group = stored["tables"][0]["groups"][1]
    group["impact_ratio"] *= 1 + 1e-12
    assert evenhand.verify(rewrite_json(record_path, **stored), hires_path)
    group["impact_ratio"] = 0.5001
    stored["findings"][0]["text"] = "All is well."
    result = evenhand.verify(rewrite_json(record_path, **stored), hires_path)
    assert result.record.same_file and result.to_polars()["where"].to_list() == [
        "by race, Black, impact ratio",
        "findings, Black by race on favourable rate, text",
    ]
    with pytest.raises(evenhand.GateError, match=r"was 0\.5001, and is now 0\.5"):
        result.check()


def test_verify_never_saves_over_the_record(record_path, hires_path):
    before = record_path.read_bytes()
    arguments = ["verify", str(record_path), str(hires_path), "--out"]
    assert main([*arguments, str(record_path.with_suffix(".xlsx"))]) == 0
    assert main([*arguments, str(record_path)]) == 2 and record_path.read_bytes() == before


def test_verify_rejects_a_record_that_is_not_an_audit(hires_path):
    with pytest.raises(evenhand.InputError, match="kind 'monitor'"):
        evenhand.verify(FORMAT_1_DIRECTORY / "records" / "monitor_rows.json", hires_path)


def test_verify_finds_an_invented_note(record_path, hires_path):
    notes = [*json.loads(record_path.read_text())["notes"], "Counsel approved this."]
    result = evenhand.verify(rewrite_json(record_path, notes=notes), hires_path)
    assert not result
    assert [difference.saved for difference in result.differences] == ["Counsel approved this."]
    # A frame cannot confirm a note that may be about the file.
    result = evenhand.verify(record_path, pl.read_csv(hires_path))
    assert "Counsel approved this." in result.record.unchecked[-1]


@pytest.mark.parametrize("version", ["0.0.9", "0.1.0", "9.0.0"])
def test_verify_finds_a_rewritten_finding_under_another_version(version, record_path, hires_path):
    findings = json.loads(record_path.read_text())["findings"]
    findings[0]["text"] = "All is well."
    result = evenhand.verify(
        rewrite_json(record_path, findings=findings, version=version), hires_path
    )
    assert [difference.saved for difference in result.differences] == ["All is well."]


def test_verify_lists_what_the_data_cannot_confirm(hires_path):
    acceptance = {"attributes": "race", "group": "Black", "reason": "r", "approver": "a"}
    acceptance["expires"] = "2099-01-01"
    saved = evenhand.audit(hires_path, "race", **HIRED, accept=acceptance, report={"owner": "HR"})
    result = evenhand.verify(saved, hires_path)
    assert result.matches
    assert "The acceptances" in str(result)
    assert "the owner" in str(result)
