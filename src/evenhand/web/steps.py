"""The work of each step of the page. Each runs in a worker thread and returns the next page."""

import dataclasses
from collections.abc import Iterable

from msgspec.structs import replace

import evenhand
from evenhand.exceptions import InputError
from evenhand.io.preview import read_delimited_head
from evenhand.progress import report_progress
from evenhand.reporting.renderers.html import render_html_fragment
from evenhand.web import previews
from evenhand.web.form import Form
from evenhand.web.label_scan import list_stored_columns, scan_labels
from evenhand.web.messages import format_error
from evenhand.web.next_steps import adapt_next_steps
from evenhand.web.questions.columns import ask_columns
from evenhand.web.questions.join import JOIN_QUESTION_NAMES, ask_joined_reading
from evenhand.web.questions.reading import SHOWN_ROW_COUNT, ask_reading
from evenhand.web.questions.values import ask_audit_settings
from evenhand.web.suggestions import is_numeric_sample, suggest_columns
from evenhand.web.uploads import AuditPlan, Keywords, Report, StoredFile, Upload

type FormData = Iterable[tuple[str, str]]

FILE_ERROR_KEY = "file"
"""The key in `Form.errors` of an error that belongs to no question."""

_DEMO_KEYWORD_BY_QUESTION = {
    "decision": "decision",
    "outcome": "outcome",
    "decision_score": "score",
}
_ATTRIBUTE_QUESTION_NAMES = ("groups", "sex", "race", "ethnicity", "birth_date")


def build_form(upload: Upload, page: str) -> Form:
    """Build the form of `page`, with the errors of its last submission."""
    form = Form(upload.answers)
    if page == "columns":
        ask_reading(form, upload)
        ask_columns(form, upload)
    elif upload.plan:
        ask_audit_settings(form, upload.plan)
    form.errors = upload.errors_by_page.get(page, {})
    return form


def open_upload(upload: Upload) -> str:
    """Preview a new file. Raise InputError if no answer could make it readable."""
    previews.reject_database(upload.file)
    try:
        previews.load_preview(upload)
    except InputError as error:
        if error.field != "encoding" and not upload.head_rows:
            upload.head_rows = read_delimited_head(upload.path)
            # Among rows of different widths, a title may have been taken for the header.
            if len(set(map(len, upload.head_rows[:SHOWN_ROW_COUNT]))) < 2:
                raise InputError(_format_upload_error(upload, error)) from None
        return _attach_error(upload, error, "columns")
    return "columns"


def open_demo(upload: Upload, settings: Keywords) -> str:
    """Preview a demo's data, and preselect the columns in its `settings`."""
    upload.is_demo = True
    previews.load_preview(upload)
    upload.suggested_columns["groups"] = settings["groups"]
    upload.suggested_columns["by"] = []
    upload.suggested_columns["controls"] = settings.get("controls", [])
    for name, keyword in _DEMO_KEYWORD_BY_QUESTION.items():
        upload.suggested_columns[name] = [settings[keyword]] if keyword in settings else []
    return "columns"


def set_joined_file(upload: Upload, file: StoredFile | None) -> str:
    """Offer the columns of the second `file` too, or stop offering any if it is None."""
    try:
        upload.joined_file = previews.load_joined_file(file) if file else None
    except InputError as error:
        assert file
        raise InputError(file.restore_filename(format_error(error))) from None
    upload.plan = None
    upload.answers.pop("join_sheet", None)
    _reset_joined_answers(upload)
    return "columns"


def submit_columns(upload: Upload, form_data: FormData, action: str) -> str:
    """Store the chosen columns and scan their labels. The "reload" `action` only previews."""
    build_form(upload, "columns").store_answers(form_data)
    upload.plan = None
    if action == "remove_join":
        return set_joined_file(upload, None)
    try:
        are_questions_current = [_apply_joined_answers(upload), _apply_read_answers(upload)]
        if not all(are_questions_current) or action == "reload":
            return "columns"
        form = Form(upload.answers)
        settings = ask_columns(form, upload)
        if form.errors:
            upload.errors_by_page["columns"] = form.errors
            return "columns"
        columns = list_stored_columns(settings)
        previews.validate_header_choices(upload, columns, settings.get("on", ()))
        report_progress("Finding the values in those columns")
        labels_by_column = scan_labels(upload, columns, settings.get("on", ()))
    except InputError as error:
        if upload.preview is None and not upload.head_rows and len(upload.sheets) > 1:
            error.field = "sheet"
        return _attach_error(upload, error, "columns")
    controls = settings.get("controls", [])
    numeric_controls = [name for name in controls if is_numeric_sample(upload.sample_values[name])]
    upload.plan = AuditPlan(upload.job, settings, labels_by_column, numeric_controls)
    return "values"


def submit_values(upload: Upload, form_data: FormData, action: str) -> str:
    """Store the answers about values and run the audit. The "back" `action` only stores them."""
    build_form(upload, "values").store_answers(form_data)
    plan = upload.plan
    if action == "back" or plan is None:
        return "columns"
    form = Form(upload.answers)
    settings = ask_audit_settings(form, plan) | upload.get_source_settings()
    if form.errors:
        upload.errors_by_page["values"] = form.errors
        return "values"
    try:
        result = getattr(evenhand, plan.job.function_name)(upload.path, **settings)
    except InputError as error:
        return _attach_error(upload, error, "values", "columns")
    record = replace(result.record, input=replace(result.record.input, name=upload.filename))
    if upload.joined_file:
        settings["join"] = upload.joined_file.file.filename
        record = replace(
            record, settings=dataclasses.replace(record.settings, join=settings["join"])
        )
    result.record = record
    report_progress("Drawing the report")
    document = adapt_next_steps(result.build_document(), plan, settings)
    html = render_html_fragment(document)
    upload.report = Report(plan.job.command, settings, result, document, html)
    return "report/"


def _apply_read_answers(upload: Upload) -> bool:
    """Apply the job, sheet, encoding and header. Return whether the other questions still apply."""
    answers = ask_reading(Form(upload.answers), upload)
    upload.answers.pop("header", None)  # It is an index into one sheet's rows.
    has_same_job = answers.job_name == upload.job_name
    if not has_same_job:
        upload.job_name = answers.job_name
        upload.answers.pop("decision_type", None)
    if upload.preview and answers.settings == {"sheet": upload.preview.sheet}:
        upload.read_settings = answers.settings  # It confirms the shown sheet, and its header.
    if answers.settings != upload.read_settings:
        upload.read_settings = answers.settings
        upload.header_index = None
        upload.head_rows = []
    elif answers.header_index != upload.header_index or upload.preview is None:
        upload.header_index = answers.header_index
    else:
        return has_same_job
    return previews.load_preview(upload) and has_same_job


def _apply_joined_answers(upload: Upload) -> bool:
    """Apply the second file's sheet and header. Return whether its columns are unchanged."""
    sheet, header_index = ask_joined_reading(Form(upload.answers), upload)
    upload.answers.pop("join_header", None)
    joined = upload.joined_file
    if joined is None or (sheet, header_index) == (joined.sheet, joined.preview.header_index):
        return True
    is_same_sheet = sheet in (joined.sheet, joined.preview.sheet)
    try:
        upload.joined_file = previews.load_joined_file(
            joined.file, sheet, header_index if is_same_sheet else None
        )
    except InputError as error:
        error.field = "join_header" if is_same_sheet else "join_sheet"
        raise
    if upload.joined_file.sample_values.keys() == joined.sample_values.keys():
        return True
    _reset_joined_answers(upload)
    return False


def _reset_joined_answers(upload: Upload) -> None:
    upload.suggested_columns = suggest_columns(upload.sample_values)
    for name in (*_ATTRIBUTE_QUESTION_NAMES, *JOIN_QUESTION_NAMES):
        upload.answers.pop(name, None)


def _attach_error(upload: Upload, error: InputError, *pages: str) -> str:
    """Attach `error` to its field on the first of `pages` that has it, and return that page."""
    message = _format_upload_error(upload, error)
    if upload.preview is None and upload.head_rows and error.field != "encoding":
        message = f"Choose the row, if there is one. {message}"
        upload.errors_by_page["columns"] = {"header": message}
        return "columns"
    for page in pages:
        if target := build_form(upload, page).find_error_target(error.field, error.column):
            upload.errors_by_page[page] = {target: message}
            return page
    if error.column and (
        target := build_form(upload, "columns").find_column_question(error.column)
    ):
        upload.errors_by_page["columns"] = {target: message}
        return "columns"
    upload.errors_by_page[pages[0]] = {FILE_ERROR_KEY: message}
    return pages[0]


def _format_upload_error(upload: Upload, error: InputError) -> str:
    message = upload.file.restore_filename(format_error(error))
    return upload.joined_file.file.restore_filename(message) if upload.joined_file else message
