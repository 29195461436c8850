"""Questions that the rest of the first form depends on: the job, sheet, encoding and header."""

from typing import NamedTuple

from evenhand.io.preview import NO_HEADER_INDEX
from evenhand.web.field_labels import FIELD_LABELS, JOB_LABEL
from evenhand.web.form import Form, Question, Section, index_by_id
from evenhand.web.jobs import JOBS
from evenhand.web.uploads import Keywords, Upload

SHOWN_ROW_COUNT = 20
"""The number of rows offered as the header, counted from the current one."""

_MAX_SHOWN_COLUMN_COUNT = 40
_ENCODING_OPTIONS = {
    "": "Work it out",
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp1252": "Western European (Windows)",
    "mac_roman": "Western European (older Mac)",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp932": "Japanese",
    "cp949": "Korean",
    "gb18030": "Chinese, simplified",
    "cp950": "Chinese, traditional",
}


class ReadAnswers(NamedTuple):
    job_name: str
    settings: Keywords  # The sheet or the encoding.
    header_index: int | None


def ask_reading(form: Form, upload: Upload) -> ReadAnswers:
    """Ask the questions whose change reloads the form."""
    form.add_section(Section("Your job and your file"))
    job_question = Question(
        "job",
        JOB_LABEL,
        "select",
        {name: job.title for name, job in JOBS.items()},
        default=[upload.job_name],
        hint="Only this job's questions are asked.",
        reloads_form=True,
    )
    job_name = form.ask_value(job_question) or upload.job_name
    shown_sheet = upload.preview.sheet if upload.preview else None
    sheet = ask_sheet(form, "sheet", upload.sheets, shown_sheet)
    settings: Keywords = {"sheet": sheet} if sheet else {}
    header_index = ask_header_index(form, "header", upload.head_rows, upload.header_index)
    if not (upload.sheets or upload.is_demo):
        settings = _ask_encoding(form)
    return ReadAnswers(job_name, settings, header_index)


def ask_sheet(form: Form, keyword: str, sheets: list[str], shown_sheet: str | None) -> str | None:
    """Ask for one of several `sheets`. Without one, the reader refuses if two sheets would do."""
    if len(sheets) < 2:
        return None
    sheet_by_id = index_by_id(sheets)
    is_detected = shown_sheet and not any(form.answers.get(keyword, ()))
    question = Question(
        keyword,
        FIELD_LABELS[keyword],
        "select",
        {"": f"Work it out (showing {shown_sheet})" if is_detected else "Work it out"}
        | sheet_by_id,
        hint=f"This workbook has {len(sheets)} sheets. Only one is read.",
        reloads_form=True,
    )
    return sheet_by_id.get(form.ask_value(question))


def _ask_encoding(form: Form) -> Keywords:
    form.add_section(Section("Do accents or letters look wrong?", is_collapsed=True))
    question = Question(
        "encoding", FIELD_LABELS["encoding"], "select", _ENCODING_OPTIONS, reloads_form=True
    )
    encoding = form.ask_value(question)
    return {"encoding": encoding} if encoding else {}


def ask_header_index(
    form: Form, name: str, head_rows: list[list[str]], header_index: int | None
) -> int | None:
    """Ask which of `head_rows` is the header. Only the first file may have none."""
    if not head_rows:
        return None
    rows = head_rows[: max(header_index or 0, 0) + SHOWN_ROW_COUNT]
    width = min(max(map(len, rows)), _MAX_SHOWN_COLUMN_COUNT)
    options = {str(index): f"Row {index + 1}" for index in range(len(rows))}
    is_first_file = name == "header"
    if is_first_file:
        options[str(NO_HEADER_INDEX)] = "No row has the names"
    question = Question(
        name,
        FIELD_LABELS["header"] if is_first_file else "Row with the second file's column names",
        "row_picker",
        options,
        default=[str(header_index)],
        hint="Only the rows below the marked one are read.",
        option_cells={
            str(index): [cell.removesuffix(" 00:00:00") for cell in (row + [""] * width)[:width]]
            for index, row in enumerate(rows)
        },
        reloads_form=True,
    )
    answer = form.ask_value(question)
    return int(answer) if answer else None
