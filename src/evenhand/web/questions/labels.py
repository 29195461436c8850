"""Questions about single labels, and the `unknown`, `known` and `merge` settings they yield."""

from collections.abc import Mapping

from evenhand.config.groups import LabelSettings
from evenhand.config.scopes import add_scope
from evenhand.exceptions import InputError
from evenhand.preprocessing.attributes import find_total_codes, find_unknown_codes
from evenhand.preprocessing.labels import Labels, get_label_key, is_null_label
from evenhand.web.form import Question, Widget, make_id
from evenhand.web.label_scan import is_count_table
from evenhand.web.uploads import AuditPlan, Keywords

# The group that each label counts as, or None if it means "not disclosed".
type LabelMapping = dict[str, str | None]

LABEL_SETTING_KEYWORDS = ("unknown", "known", "merge")
AMBIGUOUS_NA_MESSAGE = (
    "NA may be a group, such as Native American, or mean not available. Say which."
)


def build_label_question(
    labels: Labels, code: int, namespace: str, widget: Widget, options: Mapping[str, str]
) -> Question:
    """Build a required question about the label `code`. `namespace` makes its name unique."""
    name = labels.names[code]
    row_count = labels.counts[code]
    return Question(
        make_id(namespace, labels.column, name),
        name or "(blank)",
        widget,
        options,
        hint=f"{row_count:,} {'row' if row_count == 1 else 'rows'}",
        required_message="Choose one.",
    )


def sort_label_codes(labels: Labels, plan: AuditPlan) -> list[int]:
    """Return the codes of `labels` without totals, by descending count, with null labels last."""
    total_codes = find_total_codes(
        labels, LabelSettings(), is_count_table=is_count_table(plan.settings)
    )
    return sorted(
        (code for code in range(len(labels.names)) if code not in total_codes),
        key=lambda code: (is_null_label(labels.names[code]), -labels.counts[code]),
    )


def find_default_unknown_codes(labels: Labels) -> tuple[list[int], int | None]:
    """Return the codes that are unknown by default, and the code of "NA" if it is ambiguous."""
    try:
        return find_unknown_codes(labels, LabelSettings()), None
    except InputError:
        return find_unknown_codes(labels, LabelSettings(unknown=("NA",))), labels.find_code("NA")


def build_label_settings(plan: AuditPlan, mapping_by_column: dict[str, LabelMapping]) -> Keywords:
    """Express as settings each answer in `mapping_by_column` that differs from the default."""
    unknown: list[str] = []
    known: list[str] = []
    merge: dict[str, dict[str, str]] = {}

    def restrict_if_shared(name: str, column: str) -> str:
        matches = [plan.labels_by_column[other].find_codes([name]) for other in mapping_by_column]
        return add_scope(column, name) if sum(map(bool, matches)) > 1 else name

    for column, mapping in mapping_by_column.items():
        labels = plan.labels_by_column[column]
        unknown_codes, _ = find_default_unknown_codes(labels)
        for name, target in mapping.items():
            is_default_unknown = labels.find_code(name) in unknown_codes
            if target == name:
                if is_default_unknown:
                    known.append(restrict_if_shared(name, column))
            elif target:
                merge.setdefault(column, {})[name] = target
            elif name and name in mapping.values():
                # Another label is merged into this one, so this one is renamed first.
                new_name = f"{name} (not disclosed)"
                merge.setdefault(column, {})[name] = new_name
                unknown.append(new_name)
            elif get_label_key(name) == "na" or not is_default_unknown:
                unknown.append(restrict_if_shared(name, column))
    return {"unknown": unknown, "known": known, "merge": merge}
