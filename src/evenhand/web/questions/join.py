"""Questions about a second file, such as demographics, whose columns are added to the first."""

from evenhand.preprocessing.column_roles import is_id_name
from evenhand.web.field_labels import FIELD_LABELS
from evenhand.web.form import Form, Question, Section, index_by_id, make_id
from evenhand.web.questions.reading import ask_header_index, ask_sheet
from evenhand.web.uploads import Keywords, Upload

JOIN_QUESTION_NAMES = ("on", "joined_key")
_REQUIRED_MESSAGE = "Choose the column that identifies a person in both files."


def ask_joined_reading(form: Form, upload: Upload) -> tuple[str | None, int | None]:
    """Add the second file's section, and return its sheet and header index."""
    if upload.is_demo or upload.preview is None:
        return None, None
    joined = upload.joined_file
    title = "The second file" if joined else "Are the groups in a second file?"
    form.add_section(Section(title, keywords=["join"], is_collapsed=not joined))
    if joined is None:
        return None, None
    preview = joined.preview
    sheet = ask_sheet(form, "join_sheet", preview.sheets, preview.sheet)
    return sheet, ask_header_index(form, "join_header", preview.head_rows, preview.header_index)


def ask_join_keys(form: Form, upload: Upload) -> Keywords:
    """Add the second file's questions, and return `on` if there is such a file."""
    ask_joined_reading(form, upload)
    joined = upload.joined_file
    if joined is None:
        return {}
    shared_columns = [name for name in upload.own_sample_values if name in joined.sample_values]
    keys = []
    for name, label, columns in (
        ("on", FIELD_LABELS["on"], upload.own_sample_values),
        ("joined_key", "ID in the second file", joined.sample_values),
    ):
        column_by_id = index_by_id(columns)
        candidates = list(filter(is_id_name, shared_columns)) or list(filter(is_id_name, columns))
        question = Question(
            name,
            label,
            "select",
            {"": "Choose a column"} | column_by_id,
            default=[make_id(candidates[0])] if len(candidates) == 1 else [],
            required_message=_REQUIRED_MESSAGE,
        )
        keys.append(column_by_id.get(form.ask_value(question), ""))
    return {"on": ["=".join(dict.fromkeys(keys))]}
