"""The first form's questions about the role of each column."""

from evenhand.config.derived_columns import AGE_COLUMN
from evenhand.web.field_labels import FIELD_LABELS
from evenhand.web.form import Form, Question, Section
from evenhand.web.jobs import Job
from evenhand.web.questions.column_selector import NONE_ID, ColumnSelector
from evenhand.web.questions.join import ask_join_keys
from evenhand.web.uploads import Keywords, Upload

_DECISION_TYPE_CARDS = {
    "decision": ("A decision", "Such as {example}"),
    "score": ("A score", "A number that rates each person"),
    "furthest_stage": ("The last step reached", "A funnel in one column, such as Interview"),
    "stages": ("A result for each step", "A funnel with a column for each step"),
    "total": ("A table of counts", "A row for each group, not each person"),
    "amount": ("An amount", "Such as a price or a credit limit"),
}
# Each keyword, the decision type that requires it, and a description of its column.
_DECISION_COLUMNS = (
    ("decision", "decision", "says what was decided"),
    ("score", "score", "holds the score"),
    ("furthest_stage", "furthest_stage", "says how far each person got"),
    ("amount", "amount", "holds the amount"),
    ("selected", "total", "counts those who were picked, such as hired or laid off"),
)
_PERSON_ROW_TYPES = ("decision", "score", "furthest_stage", "stages", "amount")
# Each keyword's hint, and the decision types that allow it.
_OPTIONAL_COLUMNS = {
    "outcome": (
        "The outcome, such as repaid or still employed. It shows who bears the mistakes.",
        ("decision", "score"),
    ),
    "count": ("Only if a row stands for several people.", _PERSON_ROW_TYPES),
    "person_id": (
        "Only if a person has several rows. A column named as an ID is found without this.",
        _PERSON_ROW_TYPES,
    ),
    "weight": ("Only if the file is a weighted sample, as from a survey.", _PERSON_ROW_TYPES),
}
_MIN_STAGE_COUNT = 2
_MAX_STAGE_COUNT = 8


def ask_columns(form: Form, upload: Upload) -> Keywords:
    """Ask for the column of each keyword of the upload's job."""
    if upload.preview is None:
        return {}
    job = upload.job
    selector = ColumnSelector(form, upload)
    selector.settings |= ask_join_keys(form, upload)
    form.add_section(Section("Who should be compared?"))
    if job.command == "ll144":
        _ask_category_columns(selector)
    else:
        _ask_attribute_columns(selector)
    if job.command == "pay":
        _ask_pay_columns(selector)
    else:
        _ask_decision_columns(selector, job)
    _ask_optional_columns(selector, job)
    return selector.settings


def _ask_category_columns(selector: ColumnSelector) -> None:
    for keyword in ("sex", "race"):
        selector.ask_column(keyword, required_message=f"Choose the column that holds {keyword}.")
    selector.ask_column("ethnicity", hint="Only if it is asked apart from race.")


def _ask_attribute_columns(selector: ColumnSelector) -> None:
    selector.ask_columns("groups", "Tick each one to check, such as race, sex or age.")
    selector.ask_column("birth_date", hint="Only to compare by age where no column holds it.")
    has_birth_date = selector.require_answer("birth_date")
    question = Question(
        "as_of",
        FIELD_LABELS["as_of"],
        "date",
        hint="Usually the day of the decision.",
        condition=has_birth_date,
    )
    form = selector.form
    as_of_date = form.ask_value(question)
    selector.ask_column(
        "as_of", has_birth_date, name="as_of_column", label="Or age on each row's own date"
    )
    settings = selector.settings
    groups = settings.get("groups", [])
    if "birth_date" not in settings:
        if not groups:
            message = "Tick at least one column that says which group a person is in."
            form.add_error(message, "groups")
        return
    if bool(as_of_date) == ("as_of" in settings):
        form.add_error("Give either a date here or a column of dates below.", "as_of")
    if AGE_COLUMN in map(str.casefold, groups):
        form.add_error("A column of ages is ticked above. Use only one of the two.", "birth_date")
    settings.setdefault("as_of", as_of_date)
    settings["groups"] = [*groups, AGE_COLUMN]


def _ask_pay_columns(selector: ColumnSelector) -> None:
    selector.form.add_section(Section("What are people paid?"))
    message = "Choose the column that holds basic pay."
    selector.ask_column("pay", hint="The salary or wage.", required_message=message)
    selector.ask_column("bonus", hint="Optional. It is reported apart from basic pay.")
    selector.ask_column("fte", hint="Optional, such as 0.6 or 60.")
    selector.ask_column("hours", hint="Optional, in place of the share.")


def _ask_decision_columns(selector: ColumnSelector, job: Job) -> None:
    selector.form.add_section(Section("What was decided?"))
    cards = {name: _DECISION_TYPE_CARDS[name] for name in job.decision_types}
    question = Question(
        "decision_type",
        "The file records",
        "radio_cards",
        {name: text for name, (text, _) in cards.items()},
        default=[_suggest_decision_type(selector.suggested_columns, job)],
        option_hints={
            name: hint.format(example=job.decision_example) for name, (_, hint) in cards.items()
        },
        required_message="Choose one.",
    )
    selector.form.ask_value(question)
    for keyword, decision_type, description in _DECISION_COLUMNS:
        if decision_type in cards:
            selector.ask_column(
                keyword,
                {"decision_type": [decision_type]},
                hint=f"The column that {description}.",
                required_message=f"Choose the column that {description}.",
            )
    if "furthest_stage" in cards:
        selector.ask_column(
            "exclude",
            {"decision_type": ["furthest_stage"]},
            hint="Only if another column says who withdrew or is still waiting.",
            name="status",
            label="Status",
        )
    if "total" in cards:
        _ask_total_columns(selector)
    if "stages" in cards:
        _ask_stage_columns(selector)


def _ask_total_columns(selector: ColumnSelector) -> None:
    condition = {"decision_type": ["total"]}
    selector.ask_column("total", condition, hint="Everyone, whether picked or not.")
    selector.ask_column(
        "not_selected",
        condition | {"total": ["", NONE_ID]},
        label="Or the number not selected",
        hint="Only if no column counts everyone.",
    )
    settings = selector.settings
    if "selected" in settings and settings.keys().isdisjoint(("total", "not_selected")):
        selector.form.add_error(
            "Choose the column that counts everyone, or the rest below.", "total"
        )


def _ask_stage_columns(selector: ColumnSelector) -> None:
    for number in range(1, _MAX_STAGE_COUNT + 1):
        is_required = number <= _MIN_STAGE_COUNT
        previous_answer = {} if is_required else selector.require_answer(f"stage_{number - 1}")
        selector.ask_column(
            "stages",
            {"decision_type": ["stages"], **previous_answer},
            name=f"stage_{number}",
            label=f"Step {number}",
            hint="The column that says who passed the first step." if number == 1 else "",
            required_message="Choose the column of this step." if is_required else "",
            is_list=True,
        )


def _suggest_decision_type(suggested_columns: dict[str, list[str]], job: Job) -> str:
    count_column_count = len(suggested_columns["total"]) + len(suggested_columns["selected"])
    has_counts = suggested_columns["selected"] and count_column_count > 1
    if has_counts and not suggested_columns["decision"]:
        return "total"
    names = ("decision", "furthest_stage", "score", "amount")
    return next(
        (name for name in names if name in job.decision_types and suggested_columns[name]),
        "decision",
    )


def _ask_optional_columns(selector: ColumnSelector, job: Job) -> None:
    selector.form.add_section(Section("Anything more?", "Each of these may be “None”."))
    keywords = list(job.optional_keywords)
    if job.command == "audit" and selector.suggested_columns["weight"] and "weight" not in keywords:
        keywords.insert(keywords.index("controls"), "weight")
    for keyword in keywords:
        if keyword == "score":
            selector.ask_column(
                "score",
                {"decision_type": ["decision"]},
                hint="It shows what a different cutoff would do.",
                name="decision_score",
                label="Score behind the decision",
            )
        elif keyword == "by":
            hint = f"Such as {job.segment_example}. A gap in one can hide in the total."
            selector.ask_crossed_columns("by", {}, hint)
        elif keyword == "strata":
            hint = "The strata, such as job opening or site, so that like is compared with like."
            selector.ask_crossed_columns("strata", {}, hint)
        elif keyword == "controls":
            _ask_controls(selector, job)
        else:
            hint, decision_types = _OPTIONAL_COLUMNS[keyword]
            selector.ask_column(keyword, {"decision_type": decision_types}, hint=hint)


def _ask_controls(selector: ColumnSelector, job: Job) -> None:
    title = "Compare only people who are alike"
    selector.form.add_section(Section(title, is_collapsed=job.command != "pay"))
    selector.ask_columns(
        "controls",
        f"Tick fair reasons for a difference, such as {job.control_example}. The verdict is then "
        "on the gap that is left, so a reason that is itself biased will hide bias.",
    )
