"""The points of an audit's "Method" appendix."""

from evenhand.auditing.schema import AuditRecord
from evenhand.config.features import AuditSettings
from evenhand.reporting.phrases import (
    describe_weighting,
    format_alpha,
    format_confidence_level,
    format_threshold,
)


def list_method_points(record: AuditRecord) -> list[str]:
    settings = record.settings
    points = [
        "The reference is the group that you named or else, among groups with at least 2% of the "
        "table's known people, the one with the highest rate.",
        *list_rule_points(record),
        f"Intervals are {format_confidence_level(settings)} score intervals. In tables, those of "
        "ratios and gaps are simultaneous: they hold together across the table, whichever group "
        "comes out on top, so they are wider than a single comparison's.",
        "A finding shows an association. It does not show the cause, or anyone's intent.",
    ]
    return points + describe_weighting(settings)


def list_rule_points(record: AuditRecord) -> list[str]:
    """Describe the rule that gave the verdict of `record`."""
    settings = record.settings
    threshold = format_threshold(settings)
    if not record.has_current_rule:
        return [
            f"Evenhand {record.version} judged the ratio of favourable rates against {threshold}, "
            "and other gaps by their size. It did not judge the ratio of unfavourable rates, or "
            "allow for missing data. Audit the data again for a verdict by today's rule."
        ]
    limit = f"{settings.max_adverse_ratio:g}"
    return [
        "A group is compared with each group that has at least 2% of the table, and with any "
        f"reference that you named. The limits are {threshold} on the ratio of favourable rates, "
        f"and {limit} on the ratio of unfavourable rates.",
        f"Disparity: {_get_test_name(settings)} is significant after Holm's correction for every "
        "comparison in the audit, and the group is past a limit against the largest such group, or "
        "is shown to be against any. A process that treats all groups alike gets any finding in at "
        f"most {format_alpha(settings)} of audits.",
        f"Within: one-sided {format_confidence_level(settings)} bounds clear both limits in every "
        "comparison. A pass needs that of every group of each attribute, and no intersection past "
        "a limit at two standard deviations. Inconclusive: neither of these.",
        "Severity: MEDIUM past a limit, and HIGH under a ratio of 0.6 or from an unfavourable "
        f"ratio of 2. A gap in errors is MEDIUM past a ratio of {limit} or, unless the policy sets "
        "another limit, 10 points; it is HIGH from a ratio of 2 or past twice the points. LOW is a "
        "small but real gap. Any MEDIUM or HIGH finding makes the verdict a disparity.",
    ]


def _get_test_name(settings: AuditSettings) -> str:
    if settings.strata_name:
        return "the Cochran-Mantel-Haenszel test, exact where sparse,"
    return "Fisher's exact test"
