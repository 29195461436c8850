"""A form that is built as its questions are asked, so that each is declared where it is used."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

type Answers = dict[str, list[str]]
# True while each named question has one of the listed answers.
type Condition = Mapping[str, Sequence[str]]
type Widget = Literal[
    "radio_cards", "checkboxes", "select", "text", "date", "radio_row", "select_row", "row_picker"
]


def make_id(*texts: str) -> str:
    """Hash `texts` to a field name or value, since a browser alters line breaks in users' text."""
    return "h" + hashlib.blake2s(repr(texts).encode(), digest_size=8).hexdigest()


def index_by_id(texts: Iterable[str]) -> dict[str, str]:
    """Map the ID of each of `texts` to the text, as a question's options."""
    return {make_id(text): text for text in texts}


def parse_number_input(text: str) -> float | None:
    """Parse a number or percentage with either decimal mark. None if invalid or ambiguous."""
    if text.endswith("%"):
        percentage = parse_number_input(text[:-1].strip())
        return None if percentage is None else float(f"{percentage:f}e-2")
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):  # 1,000 may be one or a thousand.
        return None
    if re.fullmatch(r"-?\d{1,15}", text):
        return int(text)
    if re.fullmatch(r"-?\d{0,15}[.,]\d+", text):
        return float(text.replace(",", "."))
    return None


def parse_money_input(text: str) -> float | None:
    """Parse an amount such as $50,000 or 50.000,50 €. A mark before three digits is thousands."""
    pattern = r"[$€£]?\s*(\d{1,3}(?:[,.'’\s]\d{3}){1,4}|\d{1,15})(?:[.,](\d\d?))?\s*[$€£]?"
    if not (match := re.fullmatch(pattern, text)):
        return None
    units = int(re.sub(r"\D", "", match[1]))
    return float(f"{units}.{match[2]}") if match[2] else units


@dataclass
class Question:
    """One form field. `Form` sets `answer` and `is_visible` when it is asked."""

    name: str
    label: str
    widget: Widget
    options: Mapping[str, str] = field(default_factory=dict)  # From value to text.
    _: KW_ONLY
    default: Sequence[str] = ()
    hint: str = ""
    option_hints: Mapping[str, str] = field(default_factory=dict)
    option_cells: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Of a row_picker.
    reloads_form: bool = False  # Other questions depend on it, so a change is submitted at once.
    required_message: str = ""  # The error if it is unanswered. Empty if it is optional.
    keywords: Sequence[str] = ()  # The settings whose errors show here, besides `name`.
    condition: Condition = field(default_factory=dict)
    answer: Sequence[str] = ()
    is_visible: bool = True


@dataclass
class Section:
    """Questions under one heading. `column` is the column that they concern, if only one."""

    title: str
    hint: str = ""
    _: KW_ONLY
    column: str | None = None
    keywords: Sequence[str] = ()  # The settings whose errors show under the heading.
    is_collapsed: bool = False
    questions: list[Question] = field(default_factory=list)

    @property
    def name(self) -> str:
        return make_id("section", self.title)


class Form:
    """Sections with the `answers` so far. `errors` is keyed by a question's or section's name."""

    def __init__(self, answers: Answers) -> None:
        self.answers = answers
        self.sections: list[Section] = []
        self.errors: dict[str, str] = {}
        self.examples_by_column_id: dict[str, str] = {}
        self._visible_questions: dict[str, Question] = {}

    @property
    def current_section(self) -> Section:
        return self.sections[-1]

    def add_section(self, section: Section) -> None:
        """Start `section`, which receives the questions asked next."""
        self.sections.append(section)

    def ask_values(self, question: Question) -> list[str]:
        """Add `question` and return its valid answers, or none if its condition hides it."""
        values = self.answers.get(question.name, question.default)
        if question.options:
            values = [option for option in question.options if option in values]
        question.answer = [value.strip() for value in values if value.strip()]
        question.is_visible = self._is_satisfied(question.condition)
        self.current_section.questions.append(question)
        if not question.is_visible:
            return []
        self._visible_questions[question.name] = question
        if question.required_message and not question.answer:
            self.errors[question.name] = question.required_message
        return list(question.answer)

    def ask_value(self, question: Question) -> str:
        """Add `question` and return its first answer, or an empty string."""
        return next(iter(self.ask_values(question)), "")

    def ask_number(self, question: Question) -> float | None:
        """Add `question` and return its answer as a number, or None if blank or invalid."""
        text = self.ask_value(question)
        number = parse_number_input(text)
        if text and number is None:
            self.add_error("Write a plain number, such as 0.5, 80% or 1200.", question.name)
        return number

    def add_error(self, message: str, name: str | None = None) -> None:
        """Attach `message` to the question `name` or the current section, unless it has one."""
        self.errors.setdefault(name or self.current_section.name, message)

    def find_error_target(self, keyword: str | None, column: str | None) -> str | None:
        """Return the name of the question or section that sets `keyword`, for `column` if any."""
        targets: list[tuple[Section, str]] = []
        for section in self.sections:
            targets += [
                (section, question.name)
                for question in section.questions
                if question.is_visible and keyword in (question.name, *question.keywords)
            ]
            if keyword in section.keywords:
                targets.append((section, section.name))
        column_targets = [name for section, name in targets if column and section.column == column]
        return next(iter(column_targets or [name for _, name in targets]), None)

    def find_column_question(self, column: str) -> str | None:
        """Return the name of the visible question whose answer is `column`."""
        questions = self._visible_questions.items()
        return next((name for name, item in questions if make_id(column) in item.answer), None)

    def store_answers(self, form_data: Iterable[tuple[str, str]]) -> None:
        """Update `answers` for this form's questions. Other questions keep their answers."""
        submitted: Answers = {}
        for name, value in form_data:
            submitted.setdefault(name, []).append(value)
        for section in self.sections:
            for question in section.questions:
                # A browser submits nothing for checkboxes that are all clear.
                if question.name in submitted or question.widget == "checkboxes":
                    self.answers[question.name] = submitted.get(question.name, [])

    def _is_satisfied(self, condition: Condition) -> bool:
        return all(
            name in self._visible_questions
            and not set(self._visible_questions[name].answer or [""]).isdisjoint(values)
            for name, values in condition.items()
        )
