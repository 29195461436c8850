"""Every record that 0.1.0 wrote loads without loss and renders, whatever today's code computes."""

import html
import json
import re

import pytest

import evenhand
from evenhand.cli import main
from tests.storage.cases import API_CALLS, COMMAND_LINES, RECORD_PATHS
from tests.storage.json_comparison import find_differences

for_each_record = pytest.mark.parametrize("path", RECORD_PATHS, ids=lambda path: path.stem)


def test_frozen_records_cover_every_case_and_kind():
    assert {path.stem for path in RECORD_PATHS} == {*API_CALLS, *COMMAND_LINES}
    kinds = {json.loads(path.read_bytes())["kind"] for path in RECORD_PATHS}
    assert kinds == {"audit", "ll144", "diagnosis", "mitigate", "predict", "monitor", "verify"}


@for_each_record
def test_load_preserves_every_key_and_value(path):
    stored = json.loads(path.read_bytes())
    assert list(find_differences(stored, evenhand.load(path).to_dict())) == []


@for_each_record
def test_report_preserves_every_key_and_value(path, capsys):
    assert main(["report", str(path), "--format", "json"]) == 0
    stored = json.loads(path.read_bytes())
    assert list(find_differences(stored, json.loads(capsys.readouterr().out))) == []


@for_each_record
def test_report_renders_text_html_and_markdown(path, tmp_path, capsys):
    html_path = tmp_path / "report.html"
    markdown_path = tmp_path / "report.md"
    assert main(["report", str(path), "--out", str(html_path), "--out", str(markdown_path)]) == 0
    terminal_text = capsys.readouterr().out
    html_text = html.unescape(re.sub(r"<[^>]*>", "", html_path.read_text(encoding="utf-8")))
    markdown_text = markdown_path.read_text(encoding="utf-8").replace("\\", "")

    stored = json.loads(path.read_bytes())
    for text in (terminal_text, html_text, markdown_text):
        assert stored["input"]["name"] in text
    for entry in stored.get("findings", stored.get("differences", []))[:1]:
        is_published = stored["kind"] != "ll144"  # That summary has no findings.
        assert (entry["text"] in html_text) == is_published
        assert (entry["text"] in markdown_text) == is_published
