"""`BiasDetector`: `audit` for a caller who holds arrays."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
lazy from matplotlib.figure import Figure

from evenhand.auditing.api import audit
from evenhand.auditing.result import AuditResult
from evenhand.comparison.schema import GroupResult
from evenhand.config.options import SETTING_SPECS
from evenhand.config.tables import AcceptancesLike, LimitsLike, ReportDetailsLike
from evenhand.config.types import (
    DecimalMark,
    FailOn,
    Label,
    LabelValues,
    PathLike,
    ScopedLabelValues,
)
from evenhand.exceptions import (
    InputError,
    Parameter,
    format_values,
    import_optional,
    quote_value,
    suggest_match,
)
from evenhand.preprocessing.arrays import get_frame_columns
from evenhand.preprocessing.labels import normalize_label
from evenhand.reporting.phrases import format_intersection
from evenhand.results.schema import Finding
from evenhand.results.verdict import SELECTION_MEASURES, is_material

_DEFAULT_SIDE_NOTE = "A prediction of 1 is taken as favourable. If it is not, pass adverse=1."
_RECOMMENDATIONS = {
    "HIGH": "Review before further use: find what drives the gap, and look for an alternative.",
    "MEDIUM": "Find what drives the gap, and whether that is needed for the decision.",
    "LOW": "A small but real gap: keep watching it.",
}
_METRIC_BY_COLUMN = {"accuracy": "accuracy", "precision": "ppv", "recall": "tpr"}
_BINARY_LABELS = frozenset({"0", "1", "True", "False", "", "nan", "<NA>"})


class BiasDetector:
    """Audit predictions against protected attributes. `result` holds the whole audit.

    Args:
        y_true: The outcomes, or None.
        y_pred: The predicted labels. A 1 is favourable unless `favorable` or `adverse` is given.
        sensitive_features: The protected attributes: a frame, a mapping of arrays, or one array.
        bands: Edges that cut a numeric attribute, such as {"age": [40]}.
        reference: A fixed comparison group per attribute.
        unknown: Labels that mean "not disclosed", in any column or as `{column: labels}`.
        known: Labels that are groups, though they look like unknowns or totals.
        merge: Labels to count as others, as {column: {old: new}}.
        favorable: The values of `y_pred` that are good for the person.
        adverse: The values of `y_pred` that are bad for the person, in place of `favorable`.
        otherwise: Values that count as the opposite side, or "*" for all the rest.
        exclude: Values whose rows are left out.
        outcome_positive: The values of `y_true` that a positive prediction predicts.
        outcome_negative: The values of `y_true` for their absence, where there are several.
        classes: Whether to add a table for each value of `y_pred`.
        compare: "y_true", to audit the outcomes beside the predictions.
        period: The period audited, such as "2026-07".
        threshold: The lowest acceptable impact ratio. Defaults to 0.8.
        max_adverse_ratio: The highest acceptable ratio of unfavourable rates, or of error rates.
            Defaults to 1.5.
        alpha: The probability of any false alarm. Defaults to 0.05.
        limits: The largest tolerated gap per measure.
        fail_on: The verdict at which `result.check` fails.
        accept: Findings that do not fail `result.check` until they expire.
        report: The "system", "purpose", "owner", "builder", "reviewer", "legend" and "paper".
        min_cell: Hide every count under this.
        decimal: The decimal mark, where numbers held as text are ambiguous.
        policy: A TOML file that supplies any of these keywords.

    Example:
        >>> import evenhand
        >>> data = evenhand.datasets.lending()
        >>> approved = data["decision"] == "Approved"
        >>> detector = evenhand.BiasDetector(data["repaid"], approved, data.select("group"))
        >>> detector.disparate_impact_ratio("group")["B"]["passes_four_fifths"]
        False
    """

    def __init__(
        self,
        y_true: Any,
        y_pred: Any,
        sensitive_features: Any,
        *,
        bands: Mapping[str, float | Iterable[float]] | None = None,
        reference: Mapping[str, Label] | None = None,
        unknown: ScopedLabelValues | None = None,
        known: ScopedLabelValues | None = None,
        merge: Mapping[str, Mapping[Any, Label]] | None = None,
        favorable: LabelValues | None = None,
        adverse: LabelValues | None = None,
        otherwise: LabelValues | None = None,
        exclude: ScopedLabelValues | None = None,
        outcome_positive: LabelValues | None = None,
        outcome_negative: LabelValues | None = None,
        classes: bool | None = None,
        compare: str | None = None,
        period: str | int | None = None,
        threshold: float | None = None,
        max_adverse_ratio: float | None = None,
        alpha: float | None = None,
        limits: LimitsLike | None = None,
        fail_on: FailOn | None = None,
        accept: AcceptancesLike | None = None,
        report: ReportDetailsLike | None = None,
        min_cell: int | None = None,
        decimal: DecimalMark | None = None,
        policy: PathLike | None = None,
    ) -> None:
        keywords = {name: value for name, value in locals().items() if name in SETTING_SPECS}
        attributes = _get_attribute_columns(sensitive_features)
        self._uses_default_side = favorable is None and adverse is None
        if self._uses_default_side:
            _validate_binary_predictions(y_pred)
            keywords["favorable"] = favorable = 1
        data = attributes | {"y_pred": y_pred}
        if y_true is not None:
            data["y_true"] = y_true
            keywords["outcome"] = "y_true"
            # Outcomes in the predictions' own labels have the same positive class.
            if outcome_positive is None and (_is_binary(y_pred) or not _is_binary(y_true)):
                keywords["outcome_positive"] = adverse if favorable is None else favorable
        self.result: AuditResult = audit(
            data, list(attributes), decision="y_pred", policy=policy, **keywords
        )
        self._original_values = {
            name: _map_labels_to_values(values) for name, values in attributes.items()
        }

    def disparate_impact_ratio(self, column: str) -> dict[Any, dict[str, Any]]:
        """Return the selection rate, impact ratio and verdict of each group in `column`."""
        return {
            value: {
                "selection_rate": group.rate,
                "n_candidates": group.n,
                "n_selected": group.favorable,
                "di_ratio": group.impact_ratio,
                "passes_four_fifths": (
                    None if group.impact_ratio is None else not group.below_threshold
                ),
                "adverse_ratio": group.adverse_ratio.value if group.adverse_ratio else None,
                "interval": group.impact_ratio_interval,
                "verdict": group.verdict,
            }
            for value, group in self._get_groups(column).items()
        }

    def metric_frame_analysis(self, column: str) -> Any:
        """Return a pandas frame of metrics by group in `column`, with NaN where undefined."""
        pandas = import_optional("pandas", "pandas")
        groups = self._get_groups(column)
        rows = [
            {
                name: group.metrics[metric].value if group.metrics else None
                for name, metric in _METRIC_BY_COLUMN.items()
            }
            | {"selection_rate": group.rate, "count": group.n}
            for group in groups.values()
        ]
        frame = pandas.DataFrame(rows, index=list(groups), dtype=float)
        return frame.astype({"count": int}).rename_axis(column)

    def full_audit(self) -> dict[str, Any]:
        """Return the findings on selection rates, and the groups that are inconclusive."""
        record = self.result.record
        findings = [finding for finding in record.findings if finding.measure in SELECTION_MEASURES]
        return {
            "n_samples": record.people,
            "overall_selection_rate": record.rate,
            "overall_accuracy": record.accuracy,
            "attributes_audited": list(record.settings.groups),
            "findings": list(map(_flatten_finding, findings)),
            "total_findings": len(findings),
            "has_disparate_impact": any(map(is_material, findings)),
            "inconclusive": [
                {
                    "attribute": format_intersection(table.attributes),
                    "group": format_intersection(group.group),
                    "di_ratio": group.impact_ratio,
                    "people_needed": group.people_needed,
                }
                for table in record.tables
                for group in table.groups
                if group.verdict == "inconclusive"
            ],
        }

    def generate_report(self) -> str:
        """Return the report as text."""
        report = str(self.result)
        return f"{_DEFAULT_SIDE_NOTE}\n\n{report}" if self._uses_default_side else report

    def plot_prediction_rates(self, column: str) -> Figure:
        """Plot the selection rate of each group in `column`."""
        self._validate_column(str(column))
        return self.result.plot(str(column))

    def _get_groups(self, column: str) -> dict[Any, GroupResult]:
        """Return the groups of `column`, keyed by the caller's values where those are not text."""
        column = str(column)
        self._validate_column(column)
        table = next(table for table in self.result.tables if table.attributes == [column])
        value_by_label = self._original_values[column]
        return {value_by_label.get(group.group[0], group.group[0]): group for group in table.groups}

    def _validate_column(self, column: str) -> None:
        columns = list(self._original_values)
        if column not in columns:
            raise InputError(
                f"column must be one of {format_values(columns)}; got {quote_value(column)}.",
                hint=suggest_match(column, columns).strip(),
            )


def _get_impact_ratio(finding: Finding) -> float | None:
    if finding.measure == "impact_ratio":
        return finding.value
    own_rate, other_rate = (side.value if side else None for side in (finding.own, finding.other))
    return own_rate / other_rate if own_rate is not None and other_rate else None


def _flatten_finding(finding: Finding) -> dict[str, Any]:
    return {
        "attribute": format_intersection(finding.attributes),
        "group": format_intersection(finding.group),
        "di_ratio": _get_impact_ratio(finding),
        "adverse_ratio": finding.adverse_ratio.value if finding.adverse_ratio else None,
        "selection_rate": finding.own.value if finding.own else None,
        "severity": finding.severity,
        "recommendation": _RECOMMENDATIONS[finding.severity],
        "text": finding.text,
    }


def _get_attribute_columns(features: Any) -> dict[str, Any]:
    columns = features if isinstance(features, Mapping) else get_frame_columns(features)
    if columns is None:
        columns = {getattr(features, "name", None) or "group": features}
    if reserved_names := {"y_true", "y_pred"} & set(columns):
        cause = f"sensitive_features cannot have a column named {format_values(reserved_names)}."
        raise InputError(cause, field="groups")
    return {str(name): values for name, values in columns.items()}


def _list_distinct_values(values: Any) -> list[Any]:
    if hasattr(values, "unique"):
        values = values.unique()
    elif isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        values = np.unique(values)
    return list(set(np.asarray(values, dtype=object).ravel().tolist()))


def _map_labels_to_values(values: Any) -> dict[str, Any]:
    distinct = _list_distinct_values(values)
    return {normalize_label(value): value for value in distinct if not isinstance(value, str)}


def _is_binary(values: Any) -> bool:
    return set(map(normalize_label, _list_distinct_values(values))) <= _BINARY_LABELS


def _validate_binary_predictions(y_pred: Any) -> None:
    if not _is_binary(y_pred):
        labels = sorted(map(normalize_label, _list_distinct_values(y_pred)))
        raise InputError(
            f"y_pred holds {format_values(labels, 5)}, not 0 and 1.",
            hint=t"Set {Parameter('favorable')} to the values that are good for the person, or "
            t"{Parameter('adverse')} to those that are bad. For scores, call evenhand.audit with "
            t"{Parameter('score')}.",
        )
