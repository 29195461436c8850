"""Questions about the order of the steps in a column that holds the last step reached."""

from evenhand.config.scopes import add_scope, get_scope
from evenhand.exceptions import quote_value
from evenhand.preprocessing.labels import is_null_label
from evenhand.web.form import Form, Section
from evenhand.web.questions.labels import build_label_question, sort_label_codes
from evenhand.web.uploads import AuditPlan, Keywords


def ask_stage_order(form: Form, plan: AuditPlan) -> Keywords:
    """Ask for each label's position in the funnel. Labels at one position are merged."""
    column = plan.settings["furthest_stage"]
    labels = plan.labels_by_column[column]
    form.add_section(
        Section(
            "In what order do the steps come?",
            f"Number each value of {quote_value(column)}, from the first step to the last. "
            "Values that mean the same step share its number: “Rejected after interview” reached "
            "the interview. Leave out only those who withdrew or are still waiting.",
            column=column,
            keywords=["furthest_stage", "stages", "exclude"],
        )
    )
    codes = [
        code for code in sort_label_codes(labels, plan) if not is_null_label(labels.names[code])
    ]
    step_options = {str(number): f"Step {number}" for number in range(1, len(codes) + 1)}
    options = {"": "Choose"} | step_options | {"exclude": "Leave out"}
    stage_by_number: dict[int, str] = {}
    stage_by_label = {}
    excluded_labels = []
    for code in codes:
        name = labels.names[code]
        question = build_label_question(labels, code, "furthest_stage", "select_row", options)
        answer = form.ask_value(question)
        if answer == "exclude":
            # A label such as "9=Withdrew" would otherwise name a column.
            excluded_labels.append(add_scope(column, name) if get_scope(name) else name)
        elif answer and (stage := stage_by_number.setdefault(int(answer), name)) != name:
            stage_by_label[name] = stage
    if not form.errors and len(stage_by_number) < 2:
        form.add_error("Number at least two steps.")
    stages = [stage for _, stage in sorted(stage_by_number.items())]
    merge = {column: stage_by_label} if stage_by_label else {}
    if status_column := plan.settings.get("exclude"):
        excluded_labels += _ask_excluded_statuses(form, plan, status_column)
    return {"furthest_stage": {column: stages}, "exclude": excluded_labels, "merge": merge}


def _ask_excluded_statuses(form: Form, plan: AuditPlan, column: str) -> list[str]:
    labels = plan.labels_by_column[column]
    hint = f"Mark each value of {quote_value(column)}. Keep those who were hired or turned down."
    form.add_section(Section("Who withdrew or is still waiting?", hint, column=column))
    options = {"": "Choose", "keep": "Keep", "exclude": "Leave out"}
    excluded_labels = []
    for code in sort_label_codes(labels, plan):
        question = build_label_question(labels, code, "status", "select_row", options)
        if labels.names[code] and form.ask_value(question) == "exclude":
            excluded_labels.append(add_scope(column, labels.names[code]))
    return excluded_labels
