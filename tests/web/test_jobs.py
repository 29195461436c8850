"""Each job over HTTP: its questions, its figures and the command that repeats it."""

import io
import re
import zipfile

import openpyxl
import pytest

from tests.web.driver import APPLICANTS_CSV, DECISION_ANSWERS, PageClient, make_csv
from tests.web.scenarios import (
    ACTUAL_PAY_ANSWERS,
    NO_SEGMENT_ANSWERS,
    PAY_CSV,
    SCENARIOS,
    assert_record_matches_command,
    write_files,
)
from tests.web.test_reproduction import assert_commands_reproduce_record

HEADER_LABEL = "Row with the column names"


def submit_columns(client, scenario):
    client.upload_file(scenario.content, job=scenario.job)
    if scenario.header_answer:
        client.submit_form({HEADER_LABEL: scenario.header_answer}, "reload")
    if scenario.second_file:
        client.upload_second_file(scenario.second_file)
    for label, answer in scenario.join_answers.items():
        client.submit_form({label: answer}, "reload")
    client.submit_form(scenario.column_answers)
    assert client.page == "values", client.errors
    return client


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario_matches_command(client, name, tmp_path, monkeypatch, capsys):
    scenario = SCENARIOS[name]
    monkeypatch.chdir(tmp_path)
    write_files(scenario, tmp_path)
    submit_columns(client, scenario).submit_form(scenario.value_answers)
    assert_record_matches_command(client.download_record(), scenario, capsys)
    assert_commands_reproduce_record(client, "people.csv", scenario.content, tmp_path, capsys)
    for html in (client.html, client.download_file("report.html").text):
        report = re.search(r"<article>.*</article>", html, re.DOTALL)[0]
        assert not re.findall(r"evenhand (?:diagnose|mitigate)| \(?--[a-z]+", report)


def test_job_selects_questions(client):
    def get_labels():
        return {form_field.label for form_field in client.fields}

    client.upload_file(APPLICANTS_CSV, job="layoffs")
    assert {"Date of birth", "Decision"} <= get_labels()
    assert get_labels().isdisjoint({"Step 1", "Basic pay", "Sex", "What happened later"})
    client.submit_form({"What are you checking?": "Pay equity"})
    assert (client.page, client.errors) == ("columns", [])
    assert "Basic pay" in get_labels()
    assert "Decision" not in get_labels()


def test_pay_demo_offers_raises(client, server):
    client.post_request(f"{server.url}demo/pay").submit_form().submit_form(ACTUAL_PAY_ANSWERS)
    workbook = openpyxl.load_workbook(io.BytesIO(client.download_file("raises.xlsx").content))
    header, *rows = workbook.active.values
    total = sum(row[header.index("adjustment")] for row in rows)
    assert total == pytest.approx(client.download_record()["remediation"]["cost"], rel=1e-3)
    assert total > 0


def test_pay_without_controls_names_the_field_as_next_step(client, server):
    client.post_request(f"{server.url}demo/pay").submit_form({"Allow for differences in": []})
    assert "under “Allow for differences in”" in client.submit_form(ACTUAL_PAY_ANSWERS).html
    assert client.http.get(client.url.join("raises.xlsx")).status_code == 404


def test_funnel_requires_two_steps(client):
    scenario = SCENARIOS["hiring_funnel_in_one_column"]
    submit_columns(client, scenario).submit_form(dict.fromkeys(scenario.value_answers, "Step 1"))
    assert client.errors == ["Number at least two steps."]


def test_birth_date_requires_reference_date_and_date_order(client):
    scenario = SCENARIOS["layoffs_with_second_file_and_birth_dates"]
    submit_columns(client, scenario).submit_form({"Retained": "Good", "Laid off": "Bad"})
    assert "Choose the order" in client["Order of dates in the file"].error
    client.follow_link("columns").submit_form({"Age on this date": ""})
    assert "either a date" in client["Age on this date"].error


def test_second_file_is_validated_and_removable(client, server):
    client.upload_file(APPLICANTS_CSV)
    initial_files = server.list_files()
    headers = {"x-file-name": "mine.csv"}
    response = client.http.post(client.url.join("join"), content=b"id,sex\n", headers=headers)
    assert "no rows in 'mine.csv'" in response.text
    assert server.list_files() == initial_files
    assert client.upload_second_file(b"key,sex\n1,F\n").submit_form()["ID in the first file"].error
    assert "sex" not in client.submit_form(action="remove_join")["Decision"].value_by_text


def test_tabs_keep_their_own_columns_and_label_rules(client, server):
    lines = [
        (f"{r},{s},{d}", 5) for r in ("White", "Black") for s in "FM" for d in DECISION_ANSWERS
    ]
    client.upload_file(make_csv("race,sex,status", *lines))
    client.submit_form({"Protected attributes": ["race"]})
    other_tab = PageClient(server).open_url(client.url.join("columns"))
    other_tab.submit_form({"Protected attributes": ["sex"]})
    other_tab.submit_form({"Hired": "Bad", "Rejected": "Good"})
    assert client.open_url(client.url)["Hired"].selected == []
    assert client.submit_form(DECISION_ANSWERS).download_record()["settings"]["groups"] == ["race"]
    assert other_tab.download_record()["settings"]["groups"] == ["sex"]


def test_header_is_refused_if_the_audit_would_use_another_row(client):
    client.upload_file(b"race,status,note\n" + APPLICANTS_CSV.replace(b"\n", b",x\n"))
    client.submit_form({HEADER_LABEL: "Row 2"}, "reload").submit_form()
    assert "fit row 1" in client[HEADER_LABEL].error


@pytest.mark.parametrize("column", ["applicant_id", "ref"])
def test_numeric_id_is_not_offered_bands(client, column):
    lines = [(f"{7000 + index},{list(DECISION_ANSWERS)[index % 2]}", 1) for index in range(300)]
    client.upload_file(make_csv(f"{column},status", *lines))
    client.submit_form({"Protected attributes": [column]})
    assert "looks like an ID" in client["Protected attributes"].error


def make_word_document():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
        archive.writestr("word/document.xml", "<document/>")
    return stream.getvalue()


DOCUMENTS = {"a Word document": make_word_document(), "a PDF": b"%PDF-1.7\n\xe2\xe3\xcf\xd3"}


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_document_upload_is_rejected_by_kind(client, server, kind):
    response = client.http.post(server.url + "upload", content=DOCUMENTS[kind])
    assert (response.status_code, kind in response.text) == (400, True)


def test_row_of_counts_is_never_guessed_as_header(client):
    client.upload_file(b"Black,40,12\nWhite,80,48\nAsian,50,30\n")
    assert "may be data" in client[HEADER_LABEL].error
    assert client[HEADER_LABEL].selected == []
    assert client.submit_form({HEADER_LABEL: "Row 1"}, "reload").errors == []


@pytest.mark.parametrize(
    ("job", "label"), [("hiring", "Compare within"), ("layoffs", "Analyse separately by")]
)
def test_next_steps_name_fields_of_the_job(client, job, label):
    client.upload_file(APPLICANTS_CSV, job=job).submit_form().submit_form(DECISION_ANSWERS)
    assert f"then fill in “{label}”." in client.html
    workbook = openpyxl.load_workbook(io.BytesIO(client.download_file("report.xlsx").content))
    assert f"then fill in “{label}”." in str([list(sheet.values) for sheet in workbook])
    assert client.follow_link("../columns")[label]


def test_local_law_144_next_step_names_the_empty_fields(client):
    scenario = SCENARIOS["local_law_144"]
    answers = {"Date of this audit": "2026-03-31", "Source of the data": "All applications"}
    submit_columns(client, scenario).submit_form(scenario.value_answers | answers)
    assert "fill in “Date the tool came into use” and “Independent auditor”." in client.html


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("layoffs_ticked_in_two_segment_columns", "had Impacted = X"),
        ("layoffs_from_termination_dates", "50 of 130 (38.5%) had no Termination Date"),
        ("hiring_funnel_in_one_column", "40 of 100 (40.0%) reached Interview"),
        ("hiring_funnel_from_dates", "20 of 100 (20.0%)"),
        ("layoffs_as_counts_of_the_bad_result", "were counted in laid off"),
    ],
)
def test_report_names_the_bad_result_as_the_file_does(client, name, expected):
    scenario = SCENARIOS[name]
    assert expected in submit_columns(client, scenario).submit_form(scenario.value_answers).html


def test_basis_of_part_time_pay_has_no_default(client):
    client.upload_file(PAY_CSV, job="pay").submit_form(NO_SEGMENT_ANSWERS).submit_form()
    assert client[next(iter(ACTUAL_PAY_ANSWERS))].error == "Choose one."


def test_second_file_sheet_must_be_chosen_if_several_have_the_key(client):
    scenario = SCENARIOS["hiring_funnel_with_second_workbook"]
    client.upload_file(scenario.content).upload_second_file(scenario.second_file).submit_form()
    assert client["Sheet of the second file"].error.endswith("'Last', 'This'. Choose a sheet.")


def test_paper_and_legend_appear_in_the_report(client):
    answers = DECISION_ANSWERS | {"Paper size": "US Letter", "Legend": "For counsel only"}
    client.upload_file(APPLICANTS_CSV).submit_form().submit_form(answers)
    assert client.download_record()["settings"]["report"]["paper"] == "letter"
    assert "For counsel only" in client.download_file("report.html").text


def test_pay_statement_downloads_only_the_published_indicators(client, server):
    client.post_request(f"{server.url}demo/pay").submit_form()
    client.submit_form(ACTUAL_PAY_ANSWERS | {"Kind of pay report": "EU figures for publication"})
    assert client.download_record()["kind"] == "pay_statement"


def test_count_table_with_many_groups_is_not_taken_for_ids(client):
    lines = [(f"Group {letter},100,40", 1) for letter in "ABCDEFGH"]
    client.upload_file(make_csv("race,applicants,hired", *lines)).submit_form()
    client.submit_form({"The people counted in 'hired' got": "The good result"})
    assert client.download_record()["people"] == 800


def test_pay_errors_are_attached_to_their_fields(client):
    client.upload_file(PAY_CSV, job="pay").submit_form(
        NO_SEGMENT_ANSWERS | {"Basic pay": "grade", "Share of full time": "None"}
    ).submit_form()
    assert "should hold numbers" in client["Basic pay"].error
    client.submit_form({"Basic pay": "salary", "Allow for differences in": ["grade"]})
    assert client.submit_form({"Budget for raises": "-5"}).errors == [
        "Write an amount of 0 or more, such as 50,000."
    ]
