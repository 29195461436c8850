"""Assembles a card's document: the table of systems, then each system under the template."""

from msgspec.structs import replace

from evenhand.model_card.gaps import MAX_MONITORING_AGE
from evenhand.model_card.report import annex_iv, blocks, overview, standard
from evenhand.model_card.schema import ModelCardRecord, SystemCard
from evenhand.reporting.document import DefinitionList, Document, Section
from evenhand.reporting.findings import build_all_findings_section
from evenhand.reporting.legal import build_legal_section
from evenhand.reporting.sections import assemble_document, build_method_section

_METHOD_POINTS = (
    "Every figure is copied from the records that are listed. No data was read and no test was "
    "run for this document, and each record has its own chance of a false alarm.",
    "A system has a disparity if any current record has a finding past its limit, accepted or "
    "not. A possible cause, such as a proxy, prevents a pass but is not a disparity. "
    "A search for alternatives does not change the verdict, as it does not show which model "
    "is in use.",
    "A record is dated only by the audit date and the period that its author stated. A later "
    "record with the same settings supersedes it, unless it leaves an earlier disparity undecided "
    "or lacks that disparity's group or segment.",
    "An audit is stale a year after its date or the end of its period. Monitoring is stale "
    f"{MAX_MONITORING_AGE.days} days after the end of the first period that it lacks.",
)


def build_document(record: ModelCardRecord) -> Document:
    is_annex = record.settings.template == "annex-iv"
    first = record.systems[0]
    details = [
        ("System", first.details.system),
        ("Owner", first.details.owner),
        ("Last audit", overview.describe_last_audit(first)),
    ]
    sections = [
        overview.build_systems_section(record),
        *(item for system in record.systems for item in _build_system_sections(system, record)),
        build_method_section(_METHOD_POINTS),
        build_legal_section("four_fifths", "eu_ai_act"),
    ]
    return assemble_document(
        record,
        title="Bias evidence for EU AI Act Annex IV" if is_annex else "Model card",
        subtitle_parts=[f"as of {record.date}"],
        verdict=overview.get_card_headline(record),
        summary=overview.build_summary(record),
        sections=sections,
        details=details if len(record.systems) == 1 else (),
    )


def _build_system_sections(system: SystemCard, record: ModelCardRecord) -> list[Section]:
    template = annex_iv if record.settings.template == "annex-iv" else standard
    provenance = [
        (
            item.name,
            f"Evenhand {item.version} · Input SHA-256 {item.input.sha256 or 'not recorded'}",
        )
        for item in system.evidence
    ]
    sections = [
        Section("Findings", blocks.build_finding_blocks(system, record.date)),
        Section("Missing or stale evidence", blocks.build_gap_blocks(system)),
        *template.build_sections(system, record.date),
        Section("Sign-off", [blocks.build_sign_off(system)]),
        build_all_findings_section(blocks.list_all_findings(system), p_value_column=None),
        Section("Provenance", [DefinitionList(provenance)], is_appendix=True),
    ]
    if len(record.systems) == 1:
        return sections
    return [replace(item, title=f"{system.details.system}: {item.title}") for item in sections]
