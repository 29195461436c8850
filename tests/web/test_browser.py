"""Chromium, from choosing a file to a downloaded report."""

import json
import re
import shlex

import openpyxl
import pytest

from evenhand import cli
from evenhand.web.jobs import JOBS
from tests.browser import browser, find_serious_violations, open_monitored_page  # noqa: F401
from tests.conftest import get_shared_directory
from tests.web.driver import (
    APPLICANTS_CSV,
    DECISION_ANSWERS,
    FAULTY_AUDIT_SCRIPT,
    make_csv,
    start_server,
)
from tests.web.scenarios import (
    LAYOFFS_CSV,
    LOANS_CSV,
    SCENARIOS,
    assert_record_matches_command,
    write_files,
)
from tests.web.test_jobs import DOCUMENTS

pytestmark = pytest.mark.slow
HIRING_OPTIONS = "--group race --decision status --favorable Hired"


@pytest.fixture
def page(browser, server):  # noqa: F811
    page, errors, requests = open_monitored_page(browser)
    page.set_default_timeout(120_000)
    page.errors = errors
    page.goto(server.url)
    yield page
    page.close()
    assert errors == []
    assert [url for url in requests if not url.startswith(server.url)] == []


def upload_file(page, file):
    with page.expect_navigation():
        page.get_by_label("Choose a file").set_input_files(file)


def click_button(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).click()


def select_answers(page, answers):
    for label, answer in answers.items():
        page.get_by_role("radiogroup", name=label, exact=True).get_by_label(answer).check()


def make_file_payload(content, name="people.csv"):
    return {"name": name, "mimeType": "text/csv", "buffer": content}


def download_file(page, name, directory):
    with page.expect_download() as download_info:
        page.get_by_role("link", name=name).click()
    download_info.value.save_as(path := directory / download_info.value.suggested_filename)
    return path


def assert_page_matches_command(page, file, options, directory, capsys):
    """Compare the page and its downloads with the output of the command with `options`."""
    html_path = directory / "command.html"
    arguments = [str(file), *shlex.split(options), "--format=json", f"--out={html_path}"]
    assert cli.main(["audit", *arguments]) == 0
    expected = json.loads(capsys.readouterr().out)
    record = json.loads(download_file(page, "Record", directory).read_text())
    for part in ("input", "rows", "verdict", "tables", "findings"):
        assert record[part] == expected[part]

    def get_number_cells(text):
        return re.findall(r'<td class="number[^>]*>([^<]*)', text)

    saved_path = download_file(page, "Web page", directory)
    assert saved_path.name == f"{file.stem}-report.html"
    assert (
        get_number_cells(saved_path.read_text())
        == get_number_cells(html_path.read_text())
        == get_number_cells(page.content())
        != []
    )
    assert download_file(page, "PDF", directory).read_bytes().startswith(b"%PDF")
    assert len(openpyxl.load_workbook(download_file(page, "Excel", directory)).sheetnames) > 1
    return record


@pytest.mark.parametrize(
    ("name", "answers", "options"),
    [
        ("withdrawn.csv", {"Withdrew": "Leave out"}, " --exclude Withdrew"),
        ("second_sheet.xlsx", {}, ""),
    ],
)
def test_page_matches_command_on_saved_inputs(
    page, saved_inputs, tmp_path, capsys, name, answers, options
):
    upload_file(page, saved_inputs / name)
    click_button(page, "Continue")
    select_answers(page, DECISION_ANSWERS | answers)
    click_button(page, "Make the report")
    record = assert_page_matches_command(
        page, saved_inputs / name, HIRING_OPTIONS + options, tmp_path, capsys
    )
    assert record["findings"][0]["value"] == pytest.approx(0.5)


def test_page_matches_command_on_compas(page, real_data, tmp_path, capsys):
    page.get_by_label("Something else").check()
    upload_file(page, real_data / "compas.csv")
    page.get_by_label("What happened later").select_option(label="two_year_recid")
    click_button(page, "Continue")
    select_answers(
        page, {"Low": "Good", "Medium": "Bad", "High": "Bad", "0": "Went well", "1": "Went badly"}
    )
    page.get_by_label("People who will do badly").check()
    race = page.get_by_role("region", name="The groups in 'race'")
    race.get_by_label("Compare each group with").select_option(label="Caucasian")
    click_button(page, "Make the report")
    options = (
        "--group sex --group age --group race --band age=40 --reference race=Caucasian "
        "--decision score_text --adverse Medium --adverse High --outcome two_year_recid "
        "--outcome-positive 1"
    )
    record = assert_page_matches_command(page, real_data / "compas.csv", options, tmp_path, capsys)
    group = next(g for g in record["tables"][2]["groups"] if g["group"] == ["African-American"])
    assert group["impact_ratio"] == pytest.approx(0.632, abs=5e-4)
    assert group["metrics"]["fpr"]["value"] == pytest.approx(0.4485, abs=5e-5)


@pytest.mark.parametrize("width", [1280, 340])
def test_every_step_is_accessible_and_fits_viewport(page, width):
    def assert_accessible():
        for summary in page.locator("details:not([open]) > summary").element_handles():
            summary.click()
        assert find_serious_violations(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.set_viewport_size({"width": width, "height": 800})
    assert_accessible()
    click_button(page, "Try made-up hiring data")
    assert_accessible()
    with page.expect_navigation():
        page.get_by_label("What are you checking?").select_option(label="NYC Local Law 144")
    assert page.get_by_label("Analyse separately by").count() == 0
    page.get_by_role("combobox", name="Sex").select_option(label="Choose a column")
    click_button(page, "Continue")
    assert_accessible()
    page.get_by_role("combobox", name="Sex").select_option(label="sex")
    click_button(page, "Continue")
    click_button(page, "Make the report")
    assert_accessible()
    select_answers(page, {"Advance": "Good", "Reject": "Bad"})
    click_button(page, "Make the report")
    assert "Local Law 144" in page.locator("h1").inner_text()
    assert_accessible()
    # The page's own styles must not apply to the report's tables.
    display_values = page.locator("th").evaluate_all(
        "all => all.map(e => getComputedStyle(e).display)"
    )
    assert set(display_values) - {"none"} == {"table-cell"}


def test_page_is_operable_by_keyboard(page):
    def press_tab_until(text):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.innerText").startswith(text):
                return
        pytest.fail(f"Tab never reaches {text}")

    def press_enter():
        with page.expect_navigation():
            page.keyboard.press("Enter")

    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Tab")
        page.keyboard.press("Tab")
        # Playwright registers its dialog listener asynchronously; this round trip waits for it.
        assert page.evaluate("document.activeElement.id") == "file-input"
        page.keyboard.press("Space")
    with page.expect_navigation():
        chooser.value.set_files(make_file_payload(APPLICANTS_CSV))
    page.get_by_label("A decision").focus()
    press_enter()  # From a field, Enter means Continue, though another button comes first.
    press_tab_until("Make the report")
    press_enter()
    page.wait_for_selector("#error-summary:focus")
    for key in ("Tab", "Enter", "Space", "Tab", "ArrowRight"):
        page.keyboard.press(key)
    press_enter()
    assert "Black: 12 of 40" in page.locator("article").inner_text()


def test_page_collapses_wide_file_and_marks_remaining_labels(page):
    extra_columns = "".join(f",q{number}" for number in range(30))
    lines = [(f"White,Reason {number}{extra_columns}", 2) for number in range(6)]
    upload_file(
        page,
        make_file_payload(
            make_csv(f"race,status{extra_columns}", *lines, (f"Black,Hired{extra_columns}", 3))
        ),
    )
    assert page.get_by_role("checkbox").count() == 1
    assert find_serious_violations(page) == []
    page.get_by_text("The other 31 columns").click()
    page.get_by_role("checkbox", name="q29").check()
    click_button(page, "Continue")
    select_answers(page, {"Hired": "Good", "Reason 0": "Leave out"})
    page.get_by_role("button", name="Mark the rest as “Bad”").click()
    click_button(page, "Make the report")
    assert "13 people · by race and q29" in page.locator("article").inner_text()


def test_page_keeps_answers_on_back_navigation(page):
    upload_file(page, make_file_payload(APPLICANTS_CSV))
    click_button(page, "Continue")
    select_answers(page, {"Hired": "Good"})
    with page.expect_navigation():
        page.get_by_role("link", name="Columns").click()
    click_button(page, "Continue")
    select_answers(page, {"Rejected": "Bad"})
    click_button(page, "Make the report")
    page.go_back()
    assert page.locator(".radio-row :checked").count() == 2


def test_dropzone_accepts_drop_and_shows_upload_errors(page):
    page.get_by_label("Choose a file").set_input_files(make_file_payload(b"a" * 2_000_001))
    page.get_by_text("larger than the limit of 2 MB").wait_for()
    page.get_by_label("Choose a file").set_input_files(make_file_payload(b"race,status\n"))
    page.get_by_text("There are no rows in 'people.csv'").wait_for()
    assert "400" in page.errors.pop()
    data_transfer = page.evaluate_handle(
        "t => { const d = new DataTransfer(); d.items.add(new File([t], 'é.csv')); return d }",
        APPLICANTS_CSV.decode(),
    )
    with page.expect_navigation():
        page.dispatch_event("#dropzone", "drop", {"dataTransfer": data_transfer})
    assert page.locator(".filename").inner_text() == "é.csv"


def test_page_shows_progress_and_stopped_server(browser, tmp_path):  # noqa: F811
    with start_server(tmp_path, program=("-c", FAULTY_AUDIT_SCRIPT)) as own_server:
        page = browser.new_page()
        page.goto(own_server.url)
        upload_file(page, make_file_payload(APPLICANTS_CSV))
        click_button(page, "Continue")
        select_answers(page, DECISION_ANSWERS)
        page.get_by_role("button", name="Make the report").click()
        page.get_by_role("status").get_by_text("Counting slowly").wait_for()
    page.get_by_role("alert").get_by_text("Evenhand has stopped").wait_for()
    assert page.locator("#progress-panel").is_hidden()
    assert not list(tmp_path.iterdir())


def fill_answers(page, answers):
    """Answer by label, with the keys and values that `PageClient.submit_form` takes."""
    for key, answer in answers.items():
        scope = page.get_by_role("region", name=key[0]) if isinstance(key, tuple) else page
        label = key[1] if isinstance(key, tuple) else key
        field = scope.get_by_label(label, exact=True)
        field.evaluate("e => e.closest('details')?.setAttribute('open', '')")
        if isinstance(answer, list):
            for checkbox in field.get_by_role("checkbox").all():
                name = checkbox.evaluate("e => e.nextSibling.firstChild.textContent.trim()")
                checkbox.set_checked(name in answer)
        elif field.get_attribute("role") == "radiogroup":
            field.get_by_label(answer).first.click()
        elif field.evaluate("e => e.tagName") == "SELECT":
            field.select_option(label=answer)
        else:
            field.fill(answer)


def download_record(page, directory):
    return json.loads(download_file(page, "Record", directory).read_text())


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario_matches_command(page, name, tmp_path, monkeypatch, capsys):
    scenario = SCENARIOS[name]
    monkeypatch.chdir(tmp_path)
    write_files(scenario, tmp_path)
    page.get_by_label(JOBS[scenario.job].title).check()
    upload_file(page, tmp_path / "people.csv")
    if scenario.header_answer:
        with page.expect_navigation():
            page.get_by_label(scenario.header_answer, exact=True).click()
    if scenario.second_file:
        page.get_by_text("Are the groups in a second file?").click()
        with page.expect_navigation():
            page.get_by_label("Second file", exact=True).set_input_files(tmp_path / "groups.csv")
    for label, answer in scenario.join_answers.items():
        with page.expect_navigation():
            fill_answers(page, {label: answer})
    fill_answers(page, scenario.column_answers)
    click_button(page, "Continue")
    fill_answers(page, scenario.value_answers)
    click_button(page, "Make the report")
    assert_record_matches_command(download_record(page, tmp_path), scenario, capsys)


def test_blank_corner_workbook_is_read_as_counts(page, tmp_path, capsys):
    path = get_shared_directory("cases") / "blank_corner.xlsx"
    upload_file(page, path)
    assert page.get_by_label("Row 1", exact=True).is_checked()
    fill_answers(page, {"Protected attributes": ["column 1"]})
    click_button(page, "Continue")
    page.get_by_label("The good result").check()
    click_button(page, "Make the report")
    options = "--group 'column 1' --total Applicants --selected Hired"
    finding = assert_page_matches_command(page, path, options, tmp_path, capsys)["findings"][0]
    assert (finding["group"], finding["value"]) == (["Black"], pytest.approx(0.5))


@pytest.fixture
def people_path(tmp_path):
    write_files(SCENARIOS["local_law_144"], tmp_path)
    return tmp_path / "people.csv"


def test_amount_with_currency_symbols_is_suggested(page, tmp_path, capsys):
    (path := tmp_path / "loans.csv").write_bytes(LOANS_CSV)
    page.get_by_label("Lending").check()
    upload_file(page, path)
    fill_answers(page, {"The file records": "An amount", "Analyse separately by": "None"})
    click_button(page, "Continue")
    fill_answers(page, {"For the person, a higher number is": "Better"})
    click_button(page, "Make the report")
    options = ["--group=Race", "--amount=Credit Limit", "--higher-is=favorable", "--format=json"]
    assert cli.main(["audit", str(path), *options]) == 0
    # The order in which threads add amounts varies from run to run.
    expected = json.loads(
        capsys.readouterr().out, parse_float=lambda text: pytest.approx(float(text), rel=1e-8)
    )
    assert download_record(page, tmp_path)["findings"] == expected["findings"] != []


def test_chosen_column_shows_its_first_values(page, people_path):
    upload_file(page, people_path)
    examples = page.locator("#decision + .examples")
    assert examples.inner_text() == "Hired, Rejected"
    fill_answers(page, {"Decision": "race"})
    assert examples.inner_text() == "White, Asian"


def test_unsent_answers_survive_reload_and_back(page, people_path, tmp_path, capsys):
    upload_file(page, people_path)
    fill_answers(page, {"Protected attributes": ["race"], "Analyse separately by": "sex"})
    page.reload()
    click_button(page, "Continue")
    fill_answers(page, {"Hired": "Good", "Reviewer": "Legal"})
    page.reload()
    assert page.get_by_label("Reviewer").is_visible()
    page.go_back()
    segment_field = page.get_by_label("Analyse separately by", exact=True)
    assert segment_field.locator(":checked").inner_text() == "sex"
    click_button(page, "Continue")
    assert page.get_by_label("Reviewer").input_value() == "Legal"
    assert page.locator(".radio-row :checked").count() == 1
    assert page.get_by_role("region", name="The groups in").count() == 1
    fill_answers(page, {"Rejected": "Bad"})
    click_button(page, "Make the report")
    assert_page_matches_command(page, people_path, f"{HIRING_OPTIONS} --by sex", tmp_path, capsys)


def test_tabs_do_not_share_an_audit(page, browser, people_path, tmp_path, capsys):  # noqa: F811
    upload_file(page, people_path)
    click_button(page, "Continue")
    with browser.new_page() as other_tab:
        other_tab.goto(page.url.replace("/values", "/columns"))
        fill_answers(other_tab, {"Protected attributes": ["sex"]})
        click_button(other_tab, "Continue")
    fill_answers(page, DECISION_ANSWERS)
    click_button(page, "Make the report")
    options = f"--group sex {HIRING_OPTIONS}"
    assert_page_matches_command(page, people_path, options, tmp_path, capsys)


def test_finished_steps_are_links(page, people_path, tmp_path, capsys):
    def follow_step(name):
        with page.expect_navigation():
            page.get_by_role("navigation", name="Steps").get_by_role("link", name=name).click()

    upload_file(page, people_path)
    click_button(page, "Continue")
    fill_answers(page, DECISION_ANSWERS)
    click_button(page, "Make the report")
    report_url = page.url
    for name in ("Meanings", "Columns", "Report"):
        follow_step(name)
    assert page.url == report_url
    follow_step("Columns")
    fill_answers(page, {"Protected attributes": ["race"]})
    follow_step("Meanings")
    click_button(page, "Make the report")
    assert_page_matches_command(page, people_path, HIRING_OPTIONS, tmp_path, capsys)


def test_documents_and_numeric_ids_are_refused(page):
    for kind, content in DOCUMENTS.items():
        page.get_by_label("Choose a file").set_input_files(make_file_payload(content, "cv"))
        page.get_by_role("alert").get_by_text(kind).wait_for()
        assert "400" in page.errors.pop()
    upload_file(page, make_file_payload(LAYOFFS_CSV))
    fill_answers(page, {"Protected attributes": ["employee_id"], "Analyse separately by": "None"})
    click_button(page, "Continue")
    assert "looks like an ID" in page.locator("#error-summary").inner_text()


def test_second_file_attributes_are_ticked_beside_earlier_answers(page):
    upload_file(page, make_file_payload(b"id,sex,shift,status\n1,F,Day,Hired\n2,M,Late,Rejected\n"))
    groups = page.get_by_role("group", name="Protected attributes")
    groups.get_by_label("shift").check()
    groups.get_by_label("sex").uncheck()
    page.get_by_text("Are the groups in a second file?").click()
    with page.expect_navigation():
        page.locator("#join-input").set_input_files(make_file_payload(b"id,race\n1,A\n2,B\n"))
    names = ("sex", "shift", "race")
    assert [groups.get_by_label(name).is_checked() for name in names] == [False, True, True]
