"""Questions about each protected attribute: its groups, unknown labels, bands and reference."""

import re

from evenhand.exceptions import quote_value
from evenhand.preprocessing.column_roles import ProtectedKind, get_protected_kinds
from evenhand.preprocessing.labels import Labels, parse_number
from evenhand.web.field_labels import FIELD_LABELS
from evenhand.web.form import Form, Question, Section, index_by_id, make_id, parse_number_input
from evenhand.web.label_scan import MAX_LABEL_QUESTION_COUNT, requires_bands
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

_NOT_A_NUMBER_MESSAGE = (
    "This is not a number. Count it as not disclosed, or correct it in the file."
)
_MAX_NUMERIC_CODE_COUNT = 6  # With more distinct numbers, bands are offered.


def ask_group_settings(form: Form, plan: AuditPlan) -> Keywords:
    """Ask one section of questions for each column in `groups`."""
    bands: dict[str, list[float]] = {}
    references: dict[str, str] = {}
    mapping_by_column: dict[str, LabelMapping] = {}
    for column in plan.settings["groups"]:
        title = f"The groups in {quote_value(column)}"
        form.add_section(Section(title, column=column, keywords=LABEL_SETTING_KEYWORDS))
        if column not in plan.labels_by_column:  # Age, from a date of birth.
            bands[column] = _ask_band_edges(form, plan, column, is_required=True)
            continue
        labels = plan.labels_by_column[column]
        is_quantity = requires_bands(labels, plan.settings)
        codes = sort_label_codes(labels, plan)
        text_codes = [code for code in codes if parse_number(labels.names[code]) is None]
        number_count = len(codes) - len(text_codes)
        is_numeric = number_count > max(_MAX_NUMERIC_CODE_COUNT, len(text_codes))
        if is_numeric and (edges := _ask_band_edges(form, plan, column, is_required=is_quantity)):
            bands[column] = edges
        is_banded = column in bands or is_quantity
        mapping = _ask_label_mapping(form, labels, text_codes if is_banded else codes, is_banded)
        mapping_by_column[column] = mapping
        if not is_banded and (reference := _ask_reference(form, column, mapping)):
            references[column] = reference
    return {"bands": bands, "reference": references} | build_label_settings(plan, mapping_by_column)


def _ask_band_edges(form: Form, plan: AuditPlan, column: str, *, is_required: bool) -> list[float]:
    question = Question(
        make_id("bands", column),
        FIELD_LABELS["bands"],
        "text",
        hint="Each number starts a band: 40, 55 gives under 40, 40 to under 55, and 55 and over.",
        keywords=["bands"],
    )
    if is_required:
        question.required_message = "Say where to cut these numbers, such as 40."
        if ProtectedKind.AGE in get_protected_kinds(column):
            question.default = [str(plan.job.age_band_edge)]
            question.hint += " Employment audits usually cut at 40, and lending audits at 62."
    else:
        question.hint += " Leave it empty if the numbers are codes for groups."
    tokens = re.findall(r"[^\s,;]+", form.ask_value(question))
    edges = [edge for edge in map(parse_number_input, tokens) if edge is not None]
    # A comma separates edges, so a leading zero is the rest of a number such as 50,000 or 0,05.
    has_leading_zero = any(re.match(r"0\d", token) for token in tokens)
    if len(edges) < len(tokens) or edges != sorted(set(edges)) or has_leading_zero:
        message = "Write plain numbers in rising order, such as 40, 55 or 50000."
        form.add_error(message, question.name)
    return edges


def _ask_label_mapping(
    form: Form, labels: Labels, codes: list[int], is_banded: bool
) -> LabelMapping:
    """Ask whether each label in `codes` is a group, unknown, or part of another group."""
    section = form.current_section
    unknown_codes, ambiguous_code = find_default_unknown_codes(labels)
    listed_codes = [
        code
        for rank, code in enumerate(codes)
        if rank < MAX_LABEL_QUESTION_COUNT or code in unknown_codes
    ]
    if listed_codes:
        section.hint = "Usually there is nothing to change here."
    group_by_id = index_by_id(
        labels.names[code] for code in listed_codes if code not in unknown_codes
    )
    mapping: LabelMapping = {}
    question_name_by_label = {}
    for code in listed_codes:
        name = labels.names[code]
        options = _build_label_options(name, group_by_id, is_banded)
        question = build_label_question(labels, code, "group", "select_row", options)
        question_name_by_label[name] = question.name
        if code == ambiguous_code or (is_banded and code not in unknown_codes):
            question.options = {"": "Choose"} | options
            question.required_message = _NOT_A_NUMBER_MESSAGE if is_banded else AMBIGUOUS_NA_MESSAGE
            section.hint = f"Say what {quote_value(name)} means."
        else:
            question.default = ["unknown" if code in unknown_codes else "group"]
        if answer := form.ask_value(question):
            mapping[name] = name if answer == "group" else group_by_id.get(answer)
    if omitted_count := len(codes) - len(listed_codes):
        section.hint += f" The {omitted_count:,} rarest are not listed."
    for name, target in mapping.items():
        if target is not None and mapping.get(target) != target:
            message = f"{quote_value(target)} is not kept as a group. Choose another."
            form.add_error(message, question_name_by_label[name])
    return mapping


def _build_label_options(name: str, group_by_id: dict[str, str], is_banded: bool) -> dict[str, str]:
    options = {"unknown": "Not disclosed"}
    if is_banded:
        return options
    if name:
        options = {"group": "A group"} | options
    return options | {
        group_id: f"Count as {group}" for group_id, group in group_by_id.items() if group != name
    }


def _ask_reference(form: Form, column: str, mapping: LabelMapping) -> str | None:
    group_by_id = index_by_id(name for name, target in mapping.items() if target == name)
    question = Question(
        make_id("reference", column),
        FIELD_LABELS["reference"],
        "select",
        {"": "The group that does best (usual)"} | group_by_id,
        hint="Choose a group only if your policy names one.",
        keywords=["reference"],
    )
    return group_by_id.get(form.ask_value(question))
