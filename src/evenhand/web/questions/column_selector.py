"""Questions whose options are the file's columns."""

from evenhand.exceptions import quote_value
from evenhand.reporting.phrases import join_words
from evenhand.web.field_labels import FIELD_LABELS
from evenhand.web.form import Condition, Form, Question, index_by_id, make_id
from evenhand.web.suggestions import NO_COLUMN
from evenhand.web.uploads import Keywords, Upload

NONE_ID = "none"
"""The explicit answer "None", to an optional question that must not be skipped."""

_MAX_EXAMPLE_COUNT = 4
_MAX_EXAMPLE_LENGTH = 30


class ColumnSelector:
    """Asks for columns, collects them in `settings`, and allows each at most one role."""

    def __init__(self, form: Form, upload: Upload) -> None:
        self.form = form
        self.suggested_columns = upload.suggested_columns
        self.sample_values = upload.sample_values
        self.column_by_id = index_by_id(self.sample_values)
        form.examples_by_column_id = {
            column_id: _format_examples(self.sample_values[column])
            for column_id, column in self.column_by_id.items()
        }
        self.settings: Keywords = {}
        self._role_by_column: dict[str, str] = {}

    def ask_column(
        self,
        keyword: str,
        condition: Condition | None = None,
        *,
        hint: str = "",
        required_message: str = "",
        name: str = "",
        label: str = "",
        is_list: bool = False,
    ) -> None:
        """Ask for one column of `keyword`. A second question for it has its own `name`."""
        name = name or keyword
        candidates = self.suggested_columns.get(name, [])
        question = Question(
            name,
            label or FIELD_LABELS[keyword],
            "select",
            {"": "Choose a column" if required_message else "None"} | self.column_by_id,
            hint=hint,
            required_message=required_message,
            keywords=[keyword, "not_selected"] if keyword == "selected" else [keyword],
            condition=condition or {},
        )
        if len(candidates) == 1:
            question.default = self._get_default_ids(name)
        elif candidates:
            names = [quote_value(column) for column in candidates if column != NO_COLUMN]
            question.hint = f"{hint} It may be {join_words(names, 'or')}.".strip()
            if not required_message:
                question.required_message = "Choose a column, or “None”."
                question.options = {"": "Choose", NONE_ID: "None"} | self.column_by_id
        for column in self._assign_role(question):
            self.settings[keyword] = (
                [*self.settings.get(keyword, []), column] if is_list else column
            )

    def ask_crossed_columns(self, keyword: str, condition: Condition, hint: str) -> None:
        """Ask for a few columns of `keyword`. Each question appears once the last is answered."""
        name = keyword
        self.ask_column(keyword, condition, hint=hint, is_list=True)
        for ordinal in ("second", "third"):
            condition = self.require_answer(name)
            name = f"{keyword}_{ordinal}"
            label = f"{FIELD_LABELS[keyword]} ({ordinal} column)"
            self.ask_column(keyword, condition, name=name, label=label, is_list=True)

    def ask_columns(self, keyword: str, hint: str) -> None:
        """Ask for any number of columns of `keyword`."""
        question = Question(
            keyword,
            FIELD_LABELS[keyword],
            "checkboxes",
            self.column_by_id,
            default=self._get_default_ids(keyword),
            hint=hint,
            option_hints=self.form.examples_by_column_id,
        )
        if columns := self._assign_role(question):
            self.settings[keyword] = columns

    def require_answer(self, name: str) -> Condition:
        """Return the condition that the question `name` has any column as its answer."""
        return {name: list(self.column_by_id)}

    def _get_default_ids(self, name: str) -> list[str]:
        return [make_id(column) for column in self.suggested_columns.get(name, [])]

    def _assign_role(self, question: Question) -> list[str]:
        answers = self.form.ask_values(question)
        columns = [self.column_by_id[answer] for answer in answers if answer != NONE_ID]
        for column in columns:
            role = self._role_by_column.setdefault(column, question.label)
            if role != question.label:
                self.form.add_error(
                    f"{quote_value(column)} is already chosen under “{role}”. Use it only once.",
                    question.name,
                )
        return columns


def _format_examples(values: list[str]) -> str:
    examples = [value.strip()[:_MAX_EXAMPLE_LENGTH] for value in values[:_MAX_EXAMPLE_COUNT]]
    if len(values) > _MAX_EXAMPLE_COUNT:
        examples.append("…")
    return ", ".join(examples) or "blank"
