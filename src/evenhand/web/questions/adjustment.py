"""Questions about adjusted gaps: the type of each control, and a pay audit's budget and report."""

from evenhand.exceptions import quote_value
from evenhand.preprocessing.column_roles import is_code_name
from evenhand.web.field_labels import FIELD_LABELS
from evenhand.web.form import Form, Question, Section, make_id, parse_money_input
from evenhand.web.uploads import AuditPlan, Keywords

_CONTROL_TYPE_OPTIONS = {"quantity": "A quantity", "code": "A code"}
_STATEMENT_OPTIONS = {
    "": "The full audit",
    "eu": "EU figures for publication",
    "uk": "UK figures for publication",
}


def ask_control_types(form: Form, plan: AuditPlan) -> Keywords:
    """Ask which numeric controls are codes, and return them as `categories`."""
    if not plan.numeric_controls:
        return {}
    hint = "More of a quantity, such as tenure, counts for more. A code only names a job or a site."
    form.add_section(Section("What kind of numbers are these?", hint, keywords=["categories"]))
    categories = []
    for column in plan.numeric_controls:
        question = Question(
            make_id("categories", column),
            column,
            "select",
            _CONTROL_TYPE_OPTIONS,
            default=["code" if is_code_name(column) else "quantity"],
        )
        if form.ask_value(question) == "code":
            categories.append(column)
    return {"categories": categories}


def ask_pay_settings(form: Form, plan: AuditPlan) -> Keywords:
    """Ask what pay covers, the kind of report, and a budget if raises can be planned."""
    settings = _ask_pay_basis(form, plan)
    form.add_section(Section("What should the report hold?"))
    question = Question(
        "statement",
        FIELD_LABELS["statement"],
        "select",
        _STATEMENT_OPTIONS,
        hint="The figures for publication compare women with men.",
    )
    settings["statement"] = form.ask_value(question)
    if "controls" in plan.settings or "by" in plan.settings:
        hint = "Leave it empty to see the cost of closing the whole gap."
        text = form.ask_value(Question("budget", FIELD_LABELS["budget"], "text", hint=hint))
        settings["budget"] = parse_money_input(text)
        if text and settings["budget"] is None:
            form.add_error("Write an amount of 0 or more, such as 50,000.", "budget")
    return settings


def _ask_pay_basis(form: Form, plan: AuditPlan) -> Keywords:
    """Unset the working time if pay is already a rate: dividing it again can reverse a gap."""
    time_column = plan.settings.get("fte") or plan.settings.get("hours")
    if not time_column:
        return {}
    pay_column = plan.settings["pay"]
    form.add_section(Section("How is part-time pay recorded?"))
    question = Question(
        make_id("pay_basis", pay_column),
        f"For someone who works half time, {quote_value(pay_column)} holds",
        "radio_cards",
        {"actual": "What they are paid", "rate": "The full-time or hourly rate"},
        option_hints={
            "actual": f"It is divided by {quote_value(time_column)}",
            "rate": "It is compared as it is",
        },
        required_message="Choose one.",
    )
    return {"fte": None, "hours": None} if form.ask_value(question) == "rate" else {}
