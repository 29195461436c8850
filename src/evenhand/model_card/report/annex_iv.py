"""The nine points of Annex IV to Regulation (EU) 2024/1689. What no record shows is missing."""

import datetime

from evenhand.model_card.report import blocks
from evenhand.model_card.schema import AUDIT_KINDS, SystemCard
from evenhand.reporting.document import Block, DefinitionList, Section


def _list_missing(*labels: str) -> DefinitionList:
    return DefinitionList([(label, None) for label in labels])


def build_sections(system: SystemCard, today: datetime.date) -> list[Section]:
    details = system.details
    description = DefinitionList(
        [
            ("System", details.system),
            ("Owner", details.owner),
            ("In use since", str(details.in_use_since or "") or None),
            ("(a) Intended purpose", details.purpose),
            ("(a) Provider and version", None),
            ("(b), (c) Other hardware and software, and versions", None),
            ("(d) to (f) Forms supplied, hardware and illustrations", None),
            ("(g), (h) User interface and instructions for use", None),
        ]
    )
    group_blocks = blocks.build_group_blocks(system)
    has_accuracy = any(
        group.accuracy is not None for item in system.list_current() for group in item.groups
    )

    def build_evidence(label: str, *kinds: str) -> list[Block]:
        return blocks.build_evidence_blocks(system, *kinds) or [_list_missing(label)]

    return [
        Section("1. General description of the AI system", [description]),
        Section(
            "2. Elements of the AI system and the process for its development",
            [
                _list_missing(
                    "(a) to (c) Methods, design specifications and architecture",
                    "(d) Training data and its provenance",
                    "(e) Assessment of human oversight measures",
                    "(f) Pre-determined changes",
                    "(g) Tests of robustness",
                    "(h) Cybersecurity measures",
                ),
                DefinitionList([("(g) Source of the testing data", details.data_source)]),
                blocks.build_data_table(system),
                *build_evidence("(g) Tests for discriminatory impacts", *AUDIT_KINDS),
                *blocks.build_evidence_blocks(system, "verify"),
            ],
        ),
        Section(
            "3. Monitoring, functioning and control of the AI system",
            [
                _list_missing(
                    *([] if has_accuracy else ["Accuracy for specific groups"]),
                    "Capabilities and limitations",
                    "Human oversight measures",
                    "Specifications on input data",
                ),
                *group_blocks,
                *build_evidence("Sources of risks of discrimination", "diagnosis"),
            ],
        ),
        Section(
            "4. Appropriateness of the performance metrics",
            [_list_missing("Why the metrics suit this system")],
        ),
        Section(
            "5. Risk management system (Article 9)",
            [
                _list_missing("Description of the risk management system"),
                *build_evidence("Alternatives considered", "mitigate"),
                *blocks.build_acceptance_blocks(system, today),
            ],
        ),
        Section(
            "6. Relevant changes through the system's lifecycle",
            [_list_missing("Changes made by the provider")],
        ),
        Section(
            "7. Harmonised standards applied",
            [_list_missing("Standards, or the solutions adopted instead")],
        ),
        Section(
            "8. EU declaration of conformity (Article 47)",
            [_list_missing("Copy of the declaration")],
        ),
        Section(
            "9. Evaluation of performance in the post-market phase (Article 72)",
            [
                _list_missing("Post-market monitoring plan"),
                *build_evidence("Monitoring results", "monitor"),
            ],
        ),
    ]
