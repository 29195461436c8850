"""The parts that every report has: its frame, how the data was read, and the method."""

from collections.abc import Iterable, Sequence

from evenhand.config.tables import ReportDetails
from evenhand.reporting.document import Block, BulletList, Document, Paragraph, Section, Status
from evenhand.results.schema import Record, RowCounts


def assemble_document(
    record: Record,
    *,
    title: str,
    subtitle_parts: Iterable[str] = (),
    verdict: Status,
    summary: str,
    sections: Iterable[Section],
    next_steps: Sequence[str] = (),
    details: Sequence[tuple[str, str | None]] = (),
    signature_label: str = "",
) -> Document:
    """Build a document whose subtitle and footer identify the input, without empty sections."""
    report = getattr(getattr(record, "settings", None), "report", ReportDetails())
    return Document(
        title=title,
        subtitle=" · ".join([record.input.name, *subtitle_parts]),
        verdict=verdict,
        summary=summary,
        sections=[section for section in sections if section.blocks],
        next_steps=next_steps,
        details=details,
        footer=_format_footer(record),
        signature_label=signature_label,
        legend=(report.legend or "").strip(),
        paper=report.paper or "a4",
    )


def _format_footer(record: Record) -> str:
    footer = f"Evenhand {record.version}"
    if record.input.sha256:
        footer += f" · Input SHA-256 {record.input.sha256}"
    if record.input.join_sha256:
        footer += f" · Joined file SHA-256 {record.input.join_sha256}"
    return footer


def list_report_details(report: ReportDetails) -> list[tuple[str, str | None]]:
    """Return (label, value) for each field of `report` that is set."""
    value_by_label = {
        "System": report.system,
        "Purpose": report.purpose,
        "Owner": report.owner,
        "Builder": report.builder,
        "Reviewer": report.reviewer,
    }
    return [(label, value) for label, value in value_by_label.items() if value]


def build_reading_section(row_counts: RowCounts | None, notes: Sequence[str]) -> Section:
    """Build the section that accounts for every row and lists the reader's `notes`."""
    blocks: list[Block] = []
    if row_counts is not None:
        blocks.append(Paragraph(_describe_row_counts(row_counts)))
    if notes:
        blocks.append(BulletList(notes))
    return Section("How the data was read", blocks)


def _describe_row_counts(row_counts: RowCounts) -> str:
    text = f"Rows read: {row_counts.read:,}. Used: {row_counts.used:,}."
    if row_counts.excluded:
        reasons = (f"{count:,} {reason}" for reason, count in row_counts.excluded.items())
        text += f" Left out: {'; '.join(reasons)}."
    return text


def build_method_section(points: Sequence[str]) -> Section:
    return Section("Method", [BulletList(points)], is_appendix=True)
