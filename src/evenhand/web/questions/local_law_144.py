"""Questions for Local Law 144: the category of each label, and the summary's required fields."""

from evenhand.exceptions import quote_value
from evenhand.local_law_144.categories import CATEGORY_SCHEMES, SEXES
from evenhand.preprocessing.labels import Labels
from evenhand.preprocessing.races import RACES
from evenhand.web.field_labels import FIELD_LABELS
from evenhand.web.form import Form, Question, Section, Widget, make_id
from evenhand.web.questions.labels import (
    AMBIGUOUS_NA_MESSAGE,
    LABEL_SETTING_KEYWORDS,
    LabelMapping,
    build_label_question,
    build_label_settings,
    find_default_unknown_codes,
    sort_label_codes,
)
from evenhand.web.uploads import AuditPlan, Keywords

_OUTSIDE_OPTION = "Outside these: show apart"
_UNKNOWN_OPTION = "Not disclosed"
SUMMARY_FIELDS: tuple[tuple[str, Widget, str], ...] = (
    ("audit_date", "date", ""),
    ("in_use_since", "date", ""),
    ("data_source", "text", "Such as: all applications in 2026, from our tracking system."),
    ("auditor", "text", "Software cannot be the auditor."),
)


def ask_local_law_144_settings(form: Form, plan: AuditPlan) -> Keywords:
    """Ask for each label's category, the summary's fields and the categories to leave out."""
    mapping_by_column = {}
    outside_labels = []
    for keyword in CATEGORY_SCHEMES:
        if column := plan.settings.get(keyword):
            mapping_by_column[column], column_outside_labels = _ask_categories(form, plan, keyword)
            outside_labels += column_outside_labels
    settings = build_label_settings(plan, mapping_by_column)
    settings["known"] = list(dict.fromkeys([*settings["known"], *outside_labels]))
    return settings | _ask_summary_fields(form) | {"leave_out": _ask_leave_out_reasons(form)}


def _ask_categories(form: Form, plan: AuditPlan, keyword: str) -> tuple[LabelMapping, list[str]]:
    """Return each label's category, and the labels that the user moved outside the categories."""
    labels = plan.labels_by_column[plan.settings[keyword]]
    form.add_section(
        Section(
            f"The rule's categories for {quote_value(labels.column)}",
            "Check where each label goes. The report prints these choices.",
            column=labels.column,
            keywords=LABEL_SETTING_KEYWORDS,
        )
    )
    unknown_codes, ambiguous_code = find_default_unknown_codes(labels)
    mapping: LabelMapping = {}
    outside_labels = []
    for code in sort_label_codes(labels, plan):
        name = labels.names[code]
        default = _UNKNOWN_OPTION if code in unknown_codes else _get_default_option(name, keyword)
        question = _build_category_question(labels, code, keyword)
        if code == ambiguous_code:
            question.required_message = AMBIGUOUS_NA_MESSAGE
        if default and code != ambiguous_code:
            question.default = [default]
        else:
            question.options = {"": "Choose", **question.options}
        answer = form.ask_value(question)
        if answer == _UNKNOWN_OPTION:
            mapping[name] = None
        elif answer:
            mapping[name] = name if answer in (default, _OUTSIDE_OPTION) else answer
        if answer == _OUTSIDE_OPTION and answer != default:
            outside_labels.append(name)
    return mapping, outside_labels


def _get_default_option(label: str, keyword: str) -> str | None:
    scheme = CATEGORY_SCHEMES[keyword]
    category = scheme.parse_label(label)
    if category and category not in scheme.categories:  # Such as non-binary.
        return _OUTSIDE_OPTION
    return category


def _build_category_question(labels: Labels, code: int, keyword: str) -> Question:
    texts = list(CATEGORY_SCHEMES[keyword].categories)
    if labels.names[code] and keyword != "ethnicity":
        texts.append(_OUTSIDE_OPTION)
    texts.append(_UNKNOWN_OPTION)
    options = {text: text for text in texts}
    question = build_label_question(labels, code, keyword, "select_row", options)
    question.required_message = "Choose a category."
    return question


def _ask_summary_fields(form: Form) -> Keywords:
    hint = "The rule asks for each of these. One that you leave empty shows as a gap in the report."
    form.add_section(Section("For the published summary", hint))
    return {
        keyword: form.ask_value(Question(keyword, FIELD_LABELS[keyword], widget, hint=field_hint))
        for keyword, widget, field_hint in SUMMARY_FIELDS
    }


def _ask_leave_out_reasons(form: Form) -> dict[str, str]:
    form.add_section(
        Section(
            FIELD_LABELS["leave_out"],
            "The auditor may give no ratio for a category under 2% of the data. To do so, write "
            "the justification beside it.",
            keywords=["leave_out"],
            is_collapsed=True,
        )
    )
    reasons = {
        category: form.ask_value(Question(make_id("leave_out", category), category, "text"))
        for category in RACES + SEXES
    }
    return {category: reason for category, reason in reasons.items() if reason}
