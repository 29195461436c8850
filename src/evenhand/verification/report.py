"""A verification's record as a document."""

from evenhand.reporting.document import BulletList, DefinitionList, Document, Section, Status
from evenhand.reporting.sections import assemble_document
from evenhand.reporting.statuses import VERDICT_NAMES
from evenhand.results.schema import InputIdentity
from evenhand.verification.schema import VerificationRecord

MAX_LISTED_DIFFERENCES = 30
FILE_COMPARISON_TEXTS = {
    True: "The file is the one that was audited, byte for byte.",
    False: "The file is not the one that was audited: its SHA-256 differs.",
    None: "The bytes were not compared, as the record or this data has no file hash.",
}


def build_document(record: VerificationRecord) -> Document:
    difference_count = len(record.differences)
    figures_text = "Every figure agrees, within rounding."
    if difference_count:
        figures_text = f"Figures or statements that differ: {difference_count:,}."
    texts = [difference.text for difference in record.differences[:MAX_LISTED_DIFFERENCES]]
    if (omitted_count := difference_count - MAX_LISTED_DIFFERENCES) > 0:
        texts.append(f"And {omitted_count:,} more, which the JSON output lists.")
    inputs = [
        ("Audited", f"{record.saved_input.name}, with Evenhand {record.saved_version}"),
        ("Its SHA-256", _format_digests(record.saved_input)),
        ("Checked", f"{record.input.name}, with Evenhand {record.version}"),
        ("Its SHA-256", _format_digests(record.input)),
    ]
    status = Status("Differs from the record", "bad")
    if record.matches:
        status = Status("Matches the record", "good")
        figures_text += " Some parts cannot be checked, and are listed." if record.unchecked else ""
    rule_text = _describe_rule_change(record)
    return assemble_document(
        record,
        title="Verification",
        verdict=status,
        summary=f"{FILE_COMPARISON_TEXTS[record.same_file]} {figures_text}{rule_text}",
        sections=[
            Section("What differs", [BulletList(texts)] if texts else []),
            Section(
                "What was not checked", [BulletList(record.unchecked)] if record.unchecked else []
            ),
            Section("The two inputs", [DefinitionList(inputs)]),
        ],
    )


def _format_digests(identity: InputIdentity) -> str:
    joined = f"; joined file: {identity.join_sha256}" if identity.join_sha256 else ""
    return (identity.sha256 or "none") + joined


def _describe_rule_change(record: VerificationRecord) -> str:
    if not (record.rule_changed and record.saved_verdict and record.current_verdict):
        return ""
    return (
        f" The verdict rule has changed since Evenhand {record.saved_version}, so the verdict and "
        "findings were not checked: the record says "
        f"“{VERDICT_NAMES[record.saved_verdict]}”, and today's rule gives "
        f"“{VERDICT_NAMES[record.current_verdict]}”."
    )
