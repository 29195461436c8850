"""The sections of the default template."""

import datetime

from evenhand.model_card.report import blocks
from evenhand.model_card.schema import AUDIT_KINDS, SystemCard
from evenhand.reporting.document import Block, DefinitionList, Section


def build_sections(system: SystemCard, today: datetime.date) -> list[Section]:
    details = system.details
    description = DefinitionList(
        [
            ("System", details.system),
            ("Purpose", details.purpose),
            ("Owner", details.owner),
            ("In use since", str(details.in_use_since or "") or None),
        ]
    )
    source = DefinitionList([("Source and explanation", details.data_source)])

    def build_evidence(label: str, *kinds: str) -> list[Block]:
        return blocks.build_evidence_blocks(system, *kinds) or [DefinitionList([(label, None)])]

    return [
        Section("Purpose and owner", [description]),
        Section("Data", [source, blocks.build_data_table(system)]),
        Section(
            "Audits",
            [
                *build_evidence("Audit", *AUDIT_KINDS),
                *blocks.build_evidence_blocks(system, "verify"),
                *blocks.build_group_blocks(system),
            ],
        ),
        Section("Causes", blocks.build_evidence_blocks(system, "diagnosis")),
        Section("Alternatives considered", build_evidence("Search for alternatives", "mitigate")),
        Section("Monitoring", build_evidence("Monitoring", "monitor")),
        Section("Accepted risks", blocks.build_acceptance_blocks(system, today)),
    ]
