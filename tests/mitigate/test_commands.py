"""`evenhand mitigate` and `evenhand predict`, end to end."""

import json
from pathlib import Path

import polars as pl

from evenhand.cli import main
from evenhand.mitigate import search_alternatives


def test_commands_match_python_api(sample, applicants_path, monkeypatch, capsys):
    monkeypatch.chdir(applicants_path.parent)
    sample.to_frame().to_csv("loans.csv", index=False)
    search = "mitigate loans.csv --group race --target repaid --favorable 1 --max-cost 0.15"
    assert main([*search.split(), "--save", "model.json", "--out", "search.json"]) == 0
    search_output = capsys.readouterr()
    assert "Saved the model" in search_output.err
    expected = search_alternatives("loans.csv", "race", target="repaid", favorable=1, max_cost=0.15)
    assert json.loads(Path("search.json").read_text()) == expected.to_dict()
    assert main(["report", "search.json"]) == 0
    assert capsys.readouterr().out == search_output.out

    output_options = ["--out", "decisions.csv", "--out", "decisions.xlsx", "--format", "json"]
    assert main(["predict", "model.json", "applicants.csv", *output_options]) == 0
    printed = json.loads(capsys.readouterr().out)["decisions"]
    text_names = ["applicant_id", *(name for name in printed[0] if name.endswith("_value"))]
    saved = pl.read_csv("decisions.csv", schema_overrides=dict.fromkeys(text_names, pl.String))
    assert saved.to_dicts() == printed
    assert printed[1]["applicant_id"] == "00001"
    assert saved["decision"].to_list() == expected.model.predict(sample.X).tolist()

    for command, message in [
        ("predict search.json applicants.csv", "not a complete Evenhand model"),
        ("predict model.json applicants.csv --out applicants.csv", "is an input"),
        (f"{search} --save loans.csv", "is an input"),
        (f"{search} --save a.json --out a.json", "the same file"),
        (f"{search} --min-ratio most", "--min-ratio cannot be 'most'"),
    ]:
        assert main(command.split()) == 2
        assert message in capsys.readouterr().err
