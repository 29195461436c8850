"""The settings that a policy file writes as tables: [limits], [report] and [[accept]]."""

import datetime
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from msgspec import Meta, Struct

from evenhand.config.types import (
    Measure,
    NonBlank,
    OddsRatio,
    PaperSize,
    Proportion,
    StandardDeviations,
    Strings,
)


class PolicyTable(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table in which an unknown key is an error."""


class Limits(PolicyTable, frozen=True, kw_only=True):
    """The largest tolerated gaps. A limit that is set must also be shown to hold, to pass."""

    equal_opportunity: Proportion | None = None
    equalized_odds: Proportion | None = None
    predictive_parity: Proportion | None = None
    calibration: Proportion | None = None
    mean_gap: StandardDeviations | None = None
    mean_error: StandardDeviations | None = None
    adjusted_gap: Proportion | None = None
    adjusted_gap_bound: Proportion | None = None
    odds_ratio: OddsRatio | None = None
    odds_ratio_bound: OddsRatio | None = None
    relative_gap: Proportion | None = None
    error_size: Annotated[float, Meta(gt=1, le=100)] | None = None


class ReportDetails(PolicyTable, frozen=True, kw_only=True):
    """The system that a report is about, who is responsible for it, and the page setup."""

    system: str | None = None
    owner: str | None = None
    reviewer: str | None = None
    purpose: str | None = None
    builder: str | None = None
    legend: str | None = None  # Such as "Privileged and confidential".
    paper: PaperSize | None = None  # None is A4.


class Acceptance(PolicyTable, frozen=True, kw_only=True):
    """A finding that does not fail the gate until `expires`, while it is no worse than `size`."""

    attributes: Strings
    group: Strings
    measure: Measure = "impact_ratio"
    step: str | None = None
    segment: str | None = None
    size: Annotated[float, Meta(ge=0, le=1e18)] | None = None  # None covers nothing.
    reason: NonBlank
    approver: NonBlank
    expires: datetime.date


type LimitsLike = Limits | Mapping[str, float]
type ReportDetailsLike = ReportDetails | Mapping[str, str]
type AcceptancesLike = Acceptance | Mapping[str, Any] | Iterable[Acceptance | Mapping[str, Any]]
