"""The record of a model card. None means not provided or undefined, never zero."""

import datetime
from typing import Literal, get_args

from msgspec import Struct

from evenhand.config.features import ModelCardSettings
from evenhand.config.tables import Acceptance
from evenhand.config.types import AuditMeasure
from evenhand.periods import parse_period
from evenhand.reporting.findings import drop_redundant_intersections
from evenhand.results.schema import Finding, InputIdentity, Record, RowCounts, Verdict
from evenhand.results.verdict import is_material

AUDIT_KINDS = ("audit", "ll144", "pay", "counterfactual")

GapKind = Literal["missing", "stale", "failed"]


class GroupFigures(Struct, frozen=True):
    attribute: str
    group: str
    n: int
    rate: float | None
    impact_ratio: float | None
    accuracy: float | None


class Evidence(Struct, frozen=True, kw_only=True):
    """What the card uses of one saved record."""

    name: str
    kind: str
    title: str
    input: InputIdentity
    rows: RowCounts | None
    version: str
    has_current_rule: bool
    audit_date: datetime.date | None  # As the user stated it. No record holds its creation date.
    period: str | None  # Of the data. For monitor, the last one.
    headline: str
    summary: str
    findings: list[Finding] = []
    undecided: list[str] = []  # Why it gives no pass, apart from its findings.
    undecided_check_count: int = 0  # diagnosis: its checks are optional, so they bar no pass.
    acceptances: tuple[Acceptance, ...] = ()
    facts: list[tuple[str, str]] = []
    groups: list[GroupFigures] = []
    labels: list[str] = []  # Of the groups and segments that it compared.
    verified_input: InputIdentity | None = None  # verify: that of the record that it checked.
    matches: bool | None = None  # verify.
    is_superseded: bool = False  # By a later record with the same settings.

    def list_disparities(self) -> list[Finding]:
        """List the material findings, except a diagnosis's possible causes, such as a proxy."""
        return [
            finding
            for finding in filter(is_material, self.findings)
            if self.kind != "diagnosis" or finding.measure in get_args(AuditMeasure)
        ]

    def index_disparities(self) -> dict[tuple[object, ...], Finding]:
        """Return the first disparity of each group and scope, without redundant intersections."""
        findings = drop_redundant_intersections(
            self.list_disparities(), get_scope=lambda finding: (finding.step, finding.segment)
        )
        finding_by_key: dict[tuple[object, ...], Finding] = {}
        for finding in findings:
            key = (*finding.attributes, *finding.group, finding.step, finding.segment)
            finding_by_key.setdefault(key, finding)
        return finding_by_key

    @property
    def date_range(self) -> tuple[datetime.date, datetime.date] | None:
        """The first and last day of the period or, without one, the audit date."""
        if self.period:
            period = parse_period(self.period)
            return period.start_date, period.end_date
        return (self.audit_date, self.audit_date) if self.audit_date else None

    def describe_date(self) -> str:
        data = self.period and f"data {'to' if self.kind == 'monitor' else 'of'} {self.period}"
        return ", ".join(map(str, filter(None, (self.audit_date, data)))) or "undated"


class EvidenceGap(Struct, frozen=True):
    kind: GapKind
    text: str
    prevents_pass: bool = False


class SystemDetails(Struct, frozen=True, kw_only=True):
    system: str | None = None
    purpose: str | None = None
    owner: str | None = None
    builder: str | None = None
    reviewer: str | None = None
    auditor: str | None = None
    data_source: str | None = None
    in_use_since: datetime.date | None = None


class SystemCard(Struct, frozen=True, kw_only=True):
    details: SystemDetails
    verdict: Verdict
    last_audit: datetime.date | None  # The latest stated audit date that is not in the future.
    last_period: str | None  # The latest audited period that has begun.
    evidence: list[Evidence]
    gaps: list[EvidenceGap]

    def list_current(self, *kinds: str) -> list[Evidence]:
        """List the evidence that is not superseded and, if `kinds` are given, is of one."""
        return [
            item
            for item in self.evidence
            if not item.is_superseded and (not kinds or item.kind in kinds)
        ]


class ModelCardRecord(Record, frozen=True, kw_only=True):
    """What `build_model_card` returns and saves. Staleness is assessed as of `date`."""

    kind: Literal["model_card"] = "model_card"
    settings: ModelCardSettings
    date: datetime.date
    verdict: Verdict
    findings: list[Finding]
    systems: list[SystemCard]  # The worst verdict first.
