"""Questions about the direction of decisions, scores and outcomes, which never has a default."""

import numpy as np

from evenhand.config.scopes import add_scope
from evenhand.exceptions import format_values, quote_value
from evenhand.preprocessing.decisions import WILDCARD
from evenhand.preprocessing.labels import Labels, build_labels, is_null_label
from evenhand.preprocessing.vocabulary import is_null_number
from evenhand.web.field_labels import FIELD_LABELS
from evenhand.web.form import Form, Question, Section, make_id
from evenhand.web.label_scan import ANY_DATE
from evenhand.web.questions.labels import build_label_question, sort_label_codes
from evenhand.web.uploads import AuditPlan, Keywords

# Keyed by "favorable", "adverse" and "exclude".
type LabelsBySide = dict[str, list[str]]

_DECISION_OPTIONS = {"favorable": "Good", "adverse": "Bad", "exclude": "Leave out"}
_OUTCOME_OPTIONS = {"favorable": "Went well", "adverse": "Went badly", "exclude": "Not known"}
_MAX_WORD_COUNT = 10
_OPPOSITE_SIDES = {"favorable": "adverse", "adverse": "favorable"}


def ask_decision_settings(form: Form, plan: AuditPlan) -> Keywords:
    """Ask which values of the decision, score, amount and outcome are favorable."""
    columns = plan.settings
    settings: Keywords = {}
    decisions = _ask_decision_sides(form, plan) if {"decision", "stages"} & columns.keys() else {}
    excluded_words = []
    if numeric_column := columns.get("score") or columns.get("amount"):
        settings |= _ask_score_settings(form, numeric_column, allows_cutoff=not decisions)
        excluded_words = _ask_excluded_words(form, plan.labels_by_column.get(numeric_column))
    if "selected" in columns and _ask_selected_side(form, columns["selected"]) == "adverse":
        settings |= {"selected": columns.get("not_selected"), "not_selected": columns["selected"]}
    outcomes = _ask_outcome_sides(form, plan) if "outcome" in columns else {}
    if decisions and outcomes:
        positive_side = _ask_positive_side(form, columns["decision"]) or "favorable"
    elif decisions:
        positive_side = _select_named_side(decisions)
    else:
        positive_side = settings.get("higher_is") or "favorable"
    negative_side = _OPPOSITE_SIDES[positive_side]
    if decisions:
        settings[positive_side] = decisions[positive_side]
        settings["otherwise"] = [
            WILDCARD if name == ANY_DATE else name for name in decisions[negative_side]
        ]
    if outcomes:
        settings["outcome_positive"] = outcomes[positive_side]
        settings["outcome_negative"] = outcomes[negative_side]
    excluded_labels = [
        *excluded_words,
        *_scope_shared_labels(decisions, outcomes, columns.get("decision", "")),
        *_scope_shared_labels(outcomes, decisions, columns.get("outcome", "")),
    ]
    return settings | {"exclude": excluded_labels}


def _select_named_side(decisions: LabelsBySide) -> str:
    """Return the side whose labels the settings and the report name. Dates cannot be named."""
    if ANY_DATE in decisions["adverse"]:
        return "favorable"
    is_unnamed = ANY_DATE in decisions["favorable"] or decisions["favorable"] == [""]
    return "adverse" if is_unnamed else "favorable"


def _ask_excluded_words(form: Form, labels: Labels | None) -> list[str]:
    """Ask to leave out each word among a column's numbers. The audit rejects a column of words."""
    if labels is None or len(labels.names) > _MAX_WORD_COUNT:
        return []
    words = []
    for code, name in enumerate(labels.names):
        if is_null_number(name):
            continue
        options = {"": "Choose", "exclude": "Leave these rows out"}
        question = build_label_question(labels, code, "word", "select_row", options)
        question.required_message = "This is not a number. Leave it out, or correct the file."
        if form.ask_value(question):
            words.append(add_scope(labels.column, name))
    return words


def _scope_shared_labels(sides: LabelsBySide, other_sides: LabelsBySide, column: str) -> list[str]:
    """List the excluded labels, restricted to `column` if there is another that may share them."""
    return [add_scope(column, name) if other_sides else name for name in sides.get("exclude", [])]


def _get_decision_labels(plan: AuditPlan) -> Labels:
    """Return the decision's labels, or those of all stages together, which share one meaning."""
    columns = plan.settings.get("stages") or [plan.settings["decision"]]
    parts = [plan.labels_by_column[column] for column in columns]
    if len(parts) == 1:
        return parts[0]
    names = [name for labels in parts for name in labels.names]
    counts = np.concatenate([labels.counts for labels in parts])
    return build_labels("the steps", names, counts)


def _ask_decision_sides(form: Form, plan: AuditPlan) -> LabelsBySide:
    labels = _get_decision_labels(plan)
    column_names = format_values(plan.settings.get("stages") or [labels.column])
    form.add_section(
        Section(
            "Which decisions are good for the person?",
            f"Mark each value of {column_names}. Good is what the person would want, such as being "
            "hired, kept on or approved. Leave out those who withdrew or are still waiting.",
            column=labels.column,
            keywords=["favorable", "adverse", "otherwise", "exclude"],
        )
    )
    sides = _ask_label_sides(form, plan, labels, _DECISION_OPTIONS)
    if not form.errors and not sides["favorable"]:
        form.add_error("Mark at least one value as good for the person.")
    if not form.errors and not sides["adverse"]:  # Every group would pass, at 100%.
        form.add_error(
            "Mark at least one value as bad for the person. If none is, the file lacks the people "
            "who were turned down, and an audit needs them."
        )
    return sides


def _ask_outcome_sides(form: Form, plan: AuditPlan) -> LabelsBySide:
    column = plan.settings["outcome"]
    form.add_section(
        Section(
            "How did things turn out?",
            f"Mark each value of {quote_value(column)}. A loan that was repaid went well; "
            "a default, or a new offence, went badly.",
            column=column,
            keywords=["outcome_positive", "outcome_negative"],
        )
    )
    sides = _ask_label_sides(form, plan, plan.labels_by_column[column], _OUTCOME_OPTIONS)
    if not form.errors and not (sides["favorable"] and sides["adverse"]):
        form.add_error("Mark at least one value that went well, and one that went badly.")
    return sides


def _ask_label_sides(
    form: Form, plan: AuditPlan, labels: Labels, options: dict[str, str]
) -> LabelsBySide:
    codes = sort_label_codes(labels, plan)
    null_labels = [labels.names[code] for code in codes if is_null_label(labels.names[code])]
    # Beside a single non-null label, such as a tick, or beside dates, a blank may mean no.
    is_null_undecided = len(codes) - len(null_labels) > 1 and ANY_DATE not in labels.names
    sides: LabelsBySide = {side: [] for side in options}
    for code in codes:
        name = labels.names[code]
        question = build_label_question(labels, code, options["favorable"], "radio_row", options)
        if name == ANY_DATE:
            question.options = {side: options[side] for side in _OPPOSITE_SIDES}
        if name in null_labels and is_null_undecided:
            question.default = ["exclude"]
        if side := form.ask_value(question):
            sides[side].append(name)
    # The audit excludes null labels by default, so `exclude` lists them only where ambiguous.
    if sides["favorable"] and sides["adverse"] and "" not in sides["favorable"] + sides["adverse"]:
        sides["exclude"] = [name for name in sides["exclude"] if name not in null_labels]
    return sides


def _ask_positive_side(form: Form, column: str) -> str:
    question = Question(
        make_id("positive_side", column),
        "What does the decision try to pick out?",
        "radio_cards",
        {"favorable": "People who will do well", "adverse": "People who will do badly"},
        hint="This settles which mistake the report calls a false positive.",
        option_hints={
            "favorable": "As in hiring or lending",
            "adverse": "As in a risk or fraud alert",
        },
        required_message="Choose one.",
    )
    return form.ask_value(question)


def _ask_score_settings(form: Form, column: str, *, allows_cutoff: bool) -> Keywords:
    form.add_section(Section(f"What does {quote_value(column)} mean?", column=column))
    direction_question = Question(
        make_id("higher_is", column),
        FIELD_LABELS["higher_is"],
        "radio_cards",
        {"favorable": "Better", "adverse": "Worse"},
        option_hints={
            "favorable": "Such as a test result or pay",
            "adverse": "Such as a risk or a price",
        },
        required_message="Say whether a higher number is better or worse.",
        keywords=["higher_is"],
    )
    settings: Keywords = {"higher_is": form.ask_value(direction_question)}
    if allows_cutoff:
        cutoff_question = Question(
            make_id("cutoff", column),
            FIELD_LABELS["cutoff"],
            "text",
            hint="Give the one that was used, if any: a number at or above it counts as high. "
            "If the file has percent signs, use one here too.",
            keywords=["cutoff"],
        )
        settings["cutoff"] = form.ask_number(cutoff_question)
    return settings


def _ask_selected_side(form: Form, column: str) -> str:
    form.add_section(Section("Is being selected good for the person?"))
    question = Question(
        make_id("selected", column),
        f"The people counted in {quote_value(column)} got",
        "radio_cards",
        {"favorable": "The good result", "adverse": "The bad result"},
        option_hints={
            "favorable": "Such as hired or approved",
            "adverse": "Such as laid off or flagged",
        },
        required_message="Choose one.",
    )
    return form.ask_value(question)
