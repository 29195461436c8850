"""The section that says what `min_cell` removed from a report."""

from evenhand.auditing.schema import AuditRecord
from evenhand.reporting.document import Paragraph, Section


def build_section(record: AuditRecord) -> Section:
    """Build "Small counts", which has no blocks unless `min_cell` is set."""
    blocks = [Paragraph(_describe_suppression(record))] if record.settings.min_cell else []
    return Section("Small counts", blocks)


def _describe_suppression(record: AuditRecord) -> str:
    settings = record.settings
    parts = [
        f"A group is hidden if fewer than {settings.min_cell:,} of its people had one of the "
        "possible decisions. Larger groups are hidden with it where subtraction would give it "
        "away. The verdict and the findings were reached before anything was hidden."
    ]
    if record.withheld:
        parts.append(f"Withheld whole: {'; '.join(record.withheld)}.")
    if settings.strata_name:
        parts.append(
            f"The ratios below are pooled, but verdicts compare within each {settings.strata_name}."
        )
    tables = [*record.tables, *(table for result in record.classes for table in result.tables)]
    if any(table.hidden and not table.reference for table in tables):
        parts.append(
            "A table whose reference group is hidden has no ratios, which would give it away."
        )
    if record.kind == "ll144" and any(table.hidden or not table.groups for table in tables):
        parts.append(
            "The rule asks for every category's figures, so ask counsel before publishing."
        )
    return " ".join(parts)
