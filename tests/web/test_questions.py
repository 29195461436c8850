"""The page's forms over HTTP, from an upload to the record."""

import io
import json
import re
import sqlite3

import polars as pl
import pytest

import evenhand
from tests.conftest import get_shared_directory
from tests.web.driver import APPLICANTS_CSV, DECISION_ANSWERS, make_csv
from tests.web.scenarios import DATES, make_workbook

EXPECTED_COUNTS = {"Black": (12, 40), "White": (48, 80)}


def get_group_counts(client, table_index=0):
    groups = client.download_record()["tables"][table_index]["groups"]
    return {
        " ".join(group["group"]): (group["favorable"], group["n"]) for group in groups if group["n"]
    }


@pytest.mark.parametrize(
    ("name", "extra_answers"),
    [
        ("clean.csv", {}),
        ("excel_utf8_bom.csv", {}),
        ("excel_unicode.txt", {}),
        ("excel_europe.csv", {}),
        ("title_and_total.csv", {}),
        ("case_and_spaces.csv", {}),
        ("second_sheet.xlsx", {}),
        ("declined.csv", {}),
        ("blank_decisions.csv", {}),
        ("withdrawn.csv", {"Withdrew": "Leave out"}),
    ],
)
def test_suggested_columns_give_expected_counts(client, saved_inputs, name, extra_answers):
    client.upload_file(saved_inputs / name).submit_form().submit_form(
        DECISION_ANSWERS | extra_answers
    )
    assert get_group_counts(client) == EXPECTED_COUNTS
    assert client.download_record()["input"]["name"] == name


def test_decision_sides_have_no_default_and_survive_errors(client):
    client.upload_file(APPLICANTS_CSV).submit_form()
    assert client["Hired"].selected == client["Rejected"].selected == []
    client.submit_form({"Hired": "Good", "Compare each group with": "Black"})
    assert (client["Hired"].error, client["Rejected"].error) == ("", "Choose one.")
    assert client["Hired"].selected == ["Good"]
    assert client["Compare each group with"].selected == ["Black"]
    client.submit_form({"Hired": "Bad", "Rejected": "Bad"})
    assert client.errors == ["Mark at least one value as good for the person."]
    assert get_group_counts(client.submit_form({"Rejected": "Good"})) == {
        "Black": (28, 40),
        "White": (32, 80),
    }


def test_back_action_keeps_answers_and_earlier_report(client):
    first_report_url = (
        client.upload_file(APPLICANTS_CSV).submit_form().submit_form(DECISION_ANSWERS).url
    )
    client.follow_link("../columns").submit_form().submit_form(
        {"Lowest acceptable ratio": "0,4"}, "back"
    )
    assert client.page == "columns"
    client.submit_form().submit_form()
    assert client.download_record()["settings"]["threshold"] == 0.4
    assert client.open_url(first_report_url).download_record()["settings"]["threshold"] == 0.8


def test_label_scan_covers_rows_beyond_preview(client):
    client.upload_file(
        APPLICANTS_CSV + b"White,Hired\n" * 5_000 + b"Black,Withdrew\n"
    ).submit_form()
    assert client.submit_form(DECISION_ANSWERS)["Withdrew"].error


def test_count_table_is_suggested_and_requires_confirmation(client, saved_inputs):
    assert client.upload_file(saved_inputs / "counts.csv")["Number selected"].selected == ["hired"]
    label = "The people counted in 'hired' got"
    assert client.submit_form().submit_form()[label].error
    assert get_group_counts(client.submit_form({label: "The good result"})) == EXPECTED_COUNTS


def test_count_column_is_suggested(client):
    rows = (
        b"race,status,count\nWhite,Hired,48\nWhite,Rejected,32\nBlack,Hired,12\nBlack,Rejected,28"
    )
    assert (
        get_group_counts(client.upload_file(rows).submit_form().submit_form(DECISION_ANSWERS))
        == EXPECTED_COUNTS
    )


def test_swapped_counts_error_is_attached_to_selected_field(client):
    client.upload_file(b"race,applicants,hired\nWhite,80,48\nBlack,40,12\n")
    client.submit_form({"Number considered": "hired", "Number selected": "applicants"})
    client.submit_form({"The people counted in 'applicants' got": "The good result"})
    assert "at most 'hired'" in client["Number selected"].error


@pytest.mark.parametrize(("answer", "is_group"), [("A group", True), ("Not disclosed", False)])
def test_ambiguous_na_requires_answer(client, saved_inputs, answer, is_group):
    client.upload_file(saved_inputs / "race_codes.csv").submit_form().submit_form(DECISION_ANSWERS)
    assert "Native American" in client["NA"].error
    assert ("NA" in get_group_counts(client.submit_form({"NA": answer}))) == is_group


def test_label_mapping_is_per_column(client):
    lines = [(f"{s},{r},{d}", 5) for s in ("1", "3", "NA") for r in ("3", "W", "NA") for d in "YN"]
    client.upload_file(make_csv("sex,race,hired", *lines)).submit_form()
    client.submit_form(
        {"Y": "Good", "N": "Bad", ("'sex'", "3"): "Not disclosed", ("'race'", "NA"): "A group"}
    )
    assert get_group_counts(client, 0) == {"1": (15, 30)}
    assert get_group_counts(client, 1) == {"3": (15, 30), "NA": (15, 30), "W": (15, 30)}


def test_label_mapping_allows_merge_but_not_chain(client):
    client.upload_file(APPLICANTS_CSV + b"Caucasian,Hired\n").submit_form()
    client.submit_form(DECISION_ANSWERS | {"Caucasian": "Count as White", "White": "Not disclosed"})
    assert "not kept as a group" in client["Caucasian"].error
    assert get_group_counts(client.submit_form({"White": "A group"})) == EXPECTED_COUNTS | {
        "White": (49, 81)
    }


def test_blank_decision_beside_single_label_requires_answer(client):
    content = APPLICANTS_CSV.replace(b"Hired", b"x").replace(b"Rejected", b"")
    client.upload_file(content).submit_form().submit_form({"x": "Good"})
    assert client["(blank)"].error
    assert get_group_counts(client.submit_form({"(blank)": "Bad"})) == EXPECTED_COUNTS
    client.follow_link("../values").submit_form({"(blank)": "Leave out"})
    assert "at least one value as bad" in client.errors[0]


def test_decision_sides_require_adverse_label(client):
    client.upload_file(APPLICANTS_CSV).submit_form().submit_form(
        {"Hired": "Good", "Rejected": "Leave out"}
    )
    assert client.page == "values" and "turned down" in client.errors[0]


def test_cutoff_rejects_wrong_scale_and_accepts_percentage(client):
    rows = make_csv("race,risk", ("White,20%", 60), ("White,70%", 20), ("Black,70%", 40))
    client.upload_file(rows).submit_form({"The file records": "A score", "Score": "risk"})
    cutoff_label = "Cutoff (optional)"
    client.submit_form({"For the person, a higher number is": "Worse", cutoff_label: "70"})
    assert "selects no one" in client[cutoff_label].error
    client.submit_form({cutoff_label: "70 %", "Lowest acceptable ratio": "82,5%"})
    assert get_group_counts(client) == {"Black": (0, 40), "White": (60, 80)}
    assert client.download_record()["settings"]["threshold"] == 0.825


def test_preview_omits_midnight_from_workbook_dates(client):
    stream = io.BytesIO()
    frame = pl.read_csv(APPLICANTS_CSV)
    frame.with_columns(applied=pl.date(2026, 3, 9)).write_excel(stream)
    assert "<td>2026-03-09</td>" in client.upload_file(stream.getvalue(), "people.xlsx").html


def test_sheet_question_selects_sheet(client):
    autumn_csv = APPLICANTS_CSV + b"Black,Hired\n"
    client.upload_file(
        make_workbook(Notes=b"", Spring=APPLICANTS_CSV, Autumn=autumn_csv), "both.xlsx"
    )
    assert client.submit_form({"Sheet": "Notes"}, "reload")["Sheet"].error == "The sheet is empty."
    client.submit_form({"Sheet": "Spring"}, "reload").submit_form().submit_form(DECISION_ANSWERS)
    assert get_group_counts(client) == EXPECTED_COUNTS
    client.follow_link("../columns").submit_form({"Sheet": "Autumn"}).submit_form()
    assert get_group_counts(client) == EXPECTED_COUNTS | {"Black": (13, 41)}


def test_sheet_must_be_chosen_if_several_have_the_columns(client):
    fair_csv = make_csv("race,status", *((f"{r},{s}", 50) for r in "AB" for s in DECISION_ANSWERS))
    client.upload_file(make_workbook(Last=fair_csv, This=APPLICANTS_CSV)).submit_form()
    assert client["Sheet"].error.endswith("'Last', 'This'. Choose a sheet.")
    client.submit_form({"Sheet": "This"}).submit_form(DECISION_ANSWERS)
    assert get_group_counts(client) == EXPECTED_COUNTS


def test_ambiguous_column_has_no_default(client):
    client.upload_file(b"race,Screen Result,Final\nA,Pass,Hired\nB,Fail,Rejected\n")
    assert "It may be &#39;Screen Result&#39; or &#39;Final&#39;." in client.html
    assert client.submit_form()["Decision"].error


@pytest.mark.parametrize(("answer", "expected"), [("Applicants", (12, 40)), ("None", (1, 2))])
def test_possible_count_column_requires_answer(client, answer, expected):
    rows = "White,Hired,48\nWhite,Rejected,32\nBlack,Hired,12\nBlack,Rejected,28\n"
    client.upload_file(f"race,status,Applicants\n{rows}".encode()).submit_form()
    assert client["People in each row"].error
    client.submit_form({"People in each row": answer}).submit_form(DECISION_ANSWERS)
    assert get_group_counts(client)["Black"] == expected


@pytest.mark.parametrize(
    ("name", "label", "column"),
    [
        ("job_groups.csv", "Analyse separately by", "job_group"),
        ("one_site.csv", "Analyse separately by", "site"),
        ("weighted_sites.csv", "Sampling weight", "weight"),
    ],
)
def test_column_that_can_hide_a_gap_requires_answer(client, name, label, column):
    """Each file passes if the column is overlooked."""
    client.upload_file(get_shared_directory("cases") / name, job="hiring").submit_form()
    assert client[label].error == "Choose a column, or “None”."
    client.submit_form({"Analyse separately by": "None"} | {label: column})
    sides = (
        {"1": "Good", "0": "Bad"}
        if column == "weight"
        else {client.fields[0].label: "The good result"}
    )
    assert client.submit_form(sides).download_record()["verdict"] == "disparity"


def test_count_table_requires_total_or_remainder(client, saved_inputs):
    client.upload_file(saved_inputs / "counts.csv").submit_form({"Number considered": "None"})
    assert "or the rest below" in client["Number considered"].error


def test_decimal_question_resolves_ambiguous_numbers(client):
    rows = make_csv("race;score", ("White;1,500", 30), ("White;900", 10), ("Black;900", 20))
    client.upload_file(rows).submit_form({"The file records": "A score", "Score": "score"})
    client.submit_form(
        {"For the person, a higher number is": "Better", "Cutoff (optional)": "1,000"}
    )
    assert "plain number" in client["Cutoff (optional)"].error
    client.submit_form({"Cutoff (optional)": "1000"})
    decimal_label = "Decimal mark in the file"
    assert client[decimal_label].error.endswith("thousands or decimals. Choose the decimal mark.")
    client.submit_form({decimal_label: "A point, as in 1,234.5"})
    assert get_group_counts(client) == {"Black": (0, 20), "White": (30, 40)}


def test_encoding_question_selects_encoding(client):
    client.upload_file(APPLICANTS_CSV.decode().replace("White", "Русские").encode("cp1251"))
    client.submit_form({"Text encoding": "UTF-8"}, "reload")
    assert "Choose its text encoding" in client["Text encoding"].error
    client.submit_form({"Text encoding": "Cyrillic"}, "reload").submit_form().submit_form(
        DECISION_ANSWERS
    )
    assert get_group_counts(client)["Русские"] == (48, 80)


def test_band_edges_are_validated_and_applied(client):
    lines = [(f"{age},{status}", 1) for age in range(20, 60) for status in DECISION_ANSWERS]
    client.upload_file(make_csv("Age,status", *lines, ("n/k,Hired", 1))).submit_form()
    bands_label = "Cut into bands at"
    assert client[bands_label].selected == ["40"]
    for invalid_edges in ("", "forty", "55, 40", "50,000"):
        assert client.submit_form(DECISION_ANSWERS | {bands_label: invalid_edges})[
            bands_label
        ].error
    assert "not a number" in client["n/k"].error
    client.submit_form({bands_label: "30,55", "n/k": "Not disclosed"})
    expected = {"under 30": (10, 20), "30 to under 55": (25, 50), "55 and over": (5, 10)}
    assert get_group_counts(client) == expected


def test_band_edges_are_offered_for_any_numeric_column(client):
    lines = [
        (f"{20_000 + 1_000 * step},{list(DECISION_ANSWERS)[step % 2]}", 1) for step in range(60)
    ]
    client.upload_file(make_csv("income,status", *lines)).submit_form(
        {"Protected attributes": ["income"]}
    )
    client.submit_form(DECISION_ANSWERS | {"Cut into bands at": "40000"})
    assert get_group_counts(client) == {"under 40000": (10, 20), "40000 and over": (20, 40)}


def test_column_errors_are_attached_to_their_fields(client, saved_inputs):
    groups_label = "Protected attributes"
    client.upload_file(saved_inputs / "clean.csv")
    assert "at least one" in client.submit_form({groups_label: []})[groups_label].error
    assert "looks like an ID" in client.submit_form({groups_label: ["id"]})[groups_label].error
    assert "--" not in client[groups_label].error
    assert "already chosen" in client.submit_form({groups_label: ["status"]})["Decision"].error
    assert (
        "A score"
        in client.submit_form({groups_label: ["race"], "Decision": "score"})["Decision"].error
    )
    client.submit_form({"Decision": "status", "Score behind the decision": "office"})
    client.submit_form(DECISION_ANSWERS | {"For the person, a higher number is": "Better"})
    assert "should hold numbers" in client["Score behind the decision"].error
    client.upload_file(saved_inputs / "two_race_columns.csv").submit_form()
    assert "at least one" in client[groups_label].error


def test_unreadable_upload_is_rejected_and_removed(client, server, saved_inputs, tmp_path):
    with sqlite3.connect(tmp_path / "people.db") as database:
        database.execute("create table people (race, status)")
    initial_files = server.list_files()
    for content, cause in [
        ((saved_inputs / "stray_comma.csv").read_bytes(), "Line 121"),
        ((saved_inputs / "header_only.csv").read_bytes(), "no rows in 'mine.csv'"),
        (b"", "empty"),
        (b"PK\x03\x04 cut short", "Cannot read 'mine.csv'"),
        ((tmp_path / "people.db").read_bytes(), "Export the table as CSV"),
    ]:
        headers = {"x-file-name": "mine.csv"}
        response = client.http.post(server.url + "upload", content=content, headers=headers)
        assert response.status_code == 400
        assert cause in response.text
        assert str(server.temp_directory) not in response.text
    assert server.list_files() == initial_files


@pytest.mark.parametrize("name", ["people.parquet", "people.jsonl"])
def test_upload_reads_parquet_and_jsonl(client, name):
    stream = io.BytesIO()
    frame = pl.read_csv(APPLICANTS_CSV)
    (frame.write_parquet if name.endswith("parquet") else frame.write_ndjson)(stream)
    assert (
        get_group_counts(
            client.upload_file(stream.getvalue(), name).submit_form().submit_form(DECISION_ANSWERS)
        )
        == EXPECTED_COUNTS
    )


@pytest.mark.parametrize(
    ("name", "answers"),
    [
        ("hiring", {"Advance": "Good", "Reject": "Bad"}),
        pytest.param(
            "lending",
            {
                "Approved": "Good",
                "Denied": "Bad",
                "For the person, a higher number is": "Better",
                "1": "Went well",
                "0": "Went badly",
                "What does the decision try to pick out?": "People who will do well",
            },
            marks=pytest.mark.slow,
        ),
    ],
)
def test_demo_matches_library_audit(client, server, name, answers):
    client.post_request(f"{server.url}demo/{name}").submit_form().submit_form(answers)
    rows = getattr(evenhand.datasets, name)()
    expected = evenhand.audit(rows, **evenhand.datasets.DEMO_SETTINGS[name]).to_json()
    # A sum of scores may differ in its last bit with the order of adding.
    page_tables, expected_tables = (
        json.loads(text, parse_float=lambda digits: f"{float(digits):.10g}")["tables"]
        for text in (client.download_file("record.json").text, expected)
    )
    assert page_tables == expected_tables
    assert pl.read_csv(client.download_file("../data.csv").content).height == rows.height
    report = re.search(r"<article>.*</article>", client.html, re.DOTALL)[0]
    assert not re.findall(r" \(?--[a-z]+", report)


def test_local_law_144_requires_category_for_every_label(client):
    labels = ("Caucasian", "Afro-Caribbean", "Martian", "Declined")
    lines = [
        (f"{s},{r},{d}", 10) for s in ("F", "M", "X") for r in labels for d in DECISION_ANSWERS
    ]
    client.upload_file(make_csv("gender,race,status", *lines), job="ll144")
    client.submit_form().submit_form(DECISION_ANSWERS)
    assert client["Caucasian"].selected == ["White"]
    assert client["Afro-Caribbean"].error == client["Martian"].error == "Choose a category."
    leave_out_field = ("Leave out", "White")
    client.submit_form(
        {
            "Afro-Caribbean": "Black or African American",
            "Martian": "Outside these: show apart",
            "Date of this audit": "2026-11-02",
            leave_out_field: "Too few",
        }
    )
    assert "under 2%" in client.errors[0]
    client.submit_form({leave_out_field: ""})
    assert get_group_counts(client, 1) == dict.fromkeys(
        ["White", "Black or African American"], (30, 60)
    )
    record = client.download_record()
    outside_groups = [
        group["group"] for table in record["tables"][:2] for group in table["outside"]
    ]
    assert outside_groups == [["Non-binary"], ["Martian"]]
    assert record["settings"]["audit_date"] == "2026-11-02"


def test_amount_with_strata_and_weights_matches_library_settings(client, tmp_path):
    lines = [
        (f"{s},{50 + 3 * i + (s == 'M')},{i % 2},{1 + i % 3}", 2) for s in "FM" for i in range(9)
    ]
    (path := tmp_path / "pay.csv").write_bytes(make_csv("sex,salary,site,w", *lines))
    assert client.upload_file(path)["The file records"].selected == ["An amount"]
    client.submit_form(
        {"Analyse separately by": "None", "Compare within": "site", "Sampling weight": "w"}
    )
    client.submit_form({"For the person, a higher number is": "Better"})
    settings = {"amount": "salary", "higher_is": "favorable", "strata": "site", "weight": "w"}
    expected = evenhand.audit(path, "sex", **settings).to_dict()
    assert client.download_record()["settings"] == expected["settings"]


def test_pages_escape_user_text(client):
    markup = "<style>p{}</style><img src=x onerror=alert(1)>"
    rows = APPLICANTS_CSV.replace(b"Black", markup.encode()).replace(b"race", b"race <img>")
    pages = [client.upload_file(rows, "<img src=x>.csv").html, client.submit_form().html]
    pages += [
        client.submit_form({"Reviewer": '"><img>'}).html,
        client.submit_form(DECISION_ANSWERS).html,
    ]
    assert markup in get_group_counts(client)
    assert all("&lt;img" in page and "<img" not in page for page in pages)


def test_library_error_is_attached_to_section_of_its_column(client):
    rows = [f"{sex},{race},20,10" for sex in "FM" for race in ("White", "Minority total")]
    client.upload_file(make_csv("sex,race,applicants,hired", *((row, 1) for row in rows)))
    client.submit_form().submit_form({"The people counted in 'hired' got": "The good result"})
    assert "may be a sum of other rows" in client.errors[0]
    section_id = re.search(r'id="(\w+)-title">The groups in &#39;race&#39;', client.html)[1]
    assert f'id="{section_id}-error"' in client.html


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ({"(blank)": "Good", "N/A": "Leave out"}, (10, 40)),
        ({"(blank)": "Bad", "Active": "Good"}, (20, 60)),
        ({"(blank)": "Good", "12/31/9999": "Good"}, (30, 60)),
        ({"(blank)": "Good", "0": "Good"}, (30, 60)),
    ],
)
def test_each_label_beside_dates_has_its_own_answer(client, answers, expected):
    _, label = answers
    lines = [*((date, 1) for date in DATES[:30]), ("", 10), (label, 20)]
    rows = make_csv("sex,Left", *((f"{sex},{cell}", n) for sex in "FM" for cell, n in lines))
    client.upload_file(rows).submit_form({"Decision": "Left"})
    assert client["(blank)"].selected == []
    assert get_group_counts(client.submit_form(answers | {"(any date)": "Bad"}))["F"] == expected


def test_funnel_excludes_a_label_with_an_equals_sign(client):
    client.upload_file(APPLICANTS_CSV.replace(b"status", b"stage") + b"Black,9=Withdrew\n")
    answers = {"Rejected": "Step 1", "Hired": "Step 2", "9=Withdrew": "Leave out"}
    assert get_group_counts(client.submit_form().submit_form(answers)) == EXPECTED_COUNTS
