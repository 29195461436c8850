"""The second form: the interpretation of the chosen columns' values, and the optional settings."""

from evenhand.web.field_labels import FIELD_LABELS
from evenhand.web.form import Form, Question, Section
from evenhand.web.questions.adjustment import ask_control_types, ask_pay_settings
from evenhand.web.questions.decisions import ask_decision_settings
from evenhand.web.questions.funnels import ask_stage_order
from evenhand.web.questions.groups import ask_group_settings
from evenhand.web.questions.local_law_144 import ask_local_law_144_settings
from evenhand.web.uploads import AuditPlan, Keywords

_NUMERIC_KEYWORDS = ("score", "amount", "count", "total", "weight", "bands", "pay", "controls")
_DATE_ORDER_OPTIONS = {
    "": "Work it out",
    "dmy": "Day first, as in 31/12/1980",
    "mdy": "Month first, as in 12/31/1980",
}
_DECIMAL_OPTIONS = {
    "": "Work it out",
    ".": "A point, as in 1,234.5",
    ",": "A comma, as in 1.234,5",
}
_REPORT_DETAIL_LABELS = {
    "system": "Tool or process audited",
    "owner": "Its owner",
    "reviewer": "Reviewer",
}
_PAPER_OPTIONS = {"": "A4", "letter": "US Letter"}


def ask_audit_settings(form: Form, plan: AuditPlan) -> Keywords:
    """Ask every remaining question, and return the non-empty keywords of `plan.job`."""
    command = plan.job.command
    if command == "pay":
        settings = plan.settings | ask_pay_settings(form, plan)
    elif "furthest_stage" in plan.settings:
        settings = plan.settings | ask_stage_order(form, plan)
    else:
        settings = plan.settings | ask_decision_settings(form, plan)
    settings |= ask_control_types(form, plan)
    if command == "ll144":
        settings |= ask_local_law_144_settings(form, plan)
    else:
        merged_stages = settings.get("merge", {})
        settings |= ask_group_settings(form, plan)
        settings["merge"] |= merged_stages
    form.add_section(Section("More options", is_collapsed=True))
    if any(settings.get(keyword) for keyword in _NUMERIC_KEYWORDS):
        question = Question("decimal", FIELD_LABELS["decimal"], "select", _DECIMAL_OPTIONS)
        settings["decimal"] = form.ask_value(question)
    if "birth_date" in settings:
        keyword = "date_order"
        question = Question(keyword, FIELD_LABELS[keyword], "select", _DATE_ORDER_OPTIONS)
        settings[keyword] = form.ask_value(question)
    if command != "pay":
        settings["threshold"] = _ask_proportion(
            form, "threshold", 1, "0.8 unless you say otherwise: the four-fifths rule of thumb."
        )
        settings["max_adverse_ratio"] = _ask_max_adverse_ratio(form)
        settings["min_cell"] = _ask_min_cell(form)
    settings["alpha"] = _ask_proportion(
        form, "alpha", 0.5, "0.05 unless you say otherwise: one audit in twenty, at most."
    )
    settings["report"] = _ask_report_details(form)
    return _drop_empty_values(settings)


def _ask_proportion(form: Form, keyword: str, maximum: float, hint: str) -> float | None:
    proportion = form.ask_number(Question(keyword, FIELD_LABELS[keyword], "text", hint=hint))
    if proportion is not None and not 0 < proportion <= maximum:
        form.add_error(f"Write a number above 0 and no more than {maximum}.", keyword)
    return proportion


def _ask_max_adverse_ratio(form: Form) -> float | None:
    keyword = "max_adverse_ratio"
    hint = "1.5 unless you say otherwise: how many times as often a group may get the bad result."
    ratio = form.ask_number(Question(keyword, FIELD_LABELS[keyword], "text", hint=hint))
    if ratio is not None and ratio < 1:
        form.add_error("Write a number of 1 or more.", keyword)
    return ratio


def _ask_min_cell(form: Form) -> float | None:
    hint = "For a report that will be published, so that nobody can be picked out."
    min_cell = form.ask_number(Question("min_cell", FIELD_LABELS["min_cell"], "text", hint=hint))
    if min_cell is not None and min_cell not in range(2, 1001):
        form.add_error("Write a whole number from 2 to 1000.", "min_cell")
    return min_cell


def _ask_report_details(form: Form) -> Keywords:
    details = {
        name: form.ask_value(Question(name, label, "text", hint="Printed on the report."))
        for name, label in _REPORT_DETAIL_LABELS.items()
    }
    hint = "Printed on every page, such as: Privileged and confidential."
    details["legend"] = form.ask_value(Question("legend", "Legend", "text", hint=hint))
    details["paper"] = form.ask_value(Question("paper", "Paper size", "select", _PAPER_OPTIONS))
    return _drop_empty_values(details)


def _drop_empty_values(settings: Keywords) -> Keywords:
    return {keyword: value for keyword, value in settings.items() if value or value == 0}
