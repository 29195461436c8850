"""Value types of settings, and the looser types that public functions accept for them."""

import os
from collections.abc import Iterable, Mapping
from typing import Annotated, Literal, SupportsFloat

from msgspec import Meta

# Plain assignments: `typing.get_args` returns () for a `type` alias, and these are enumerated.
Side = Literal["favorable", "adverse"]
FailOn = Literal["disparity", "inconclusive"]
Frequency = Literal["week", "month", "quarter", "year"]
Jurisdiction = Literal["eu", "uk"]
PaperSize = Literal["a4", "letter"]
CardTemplate = Literal["model-card", "annex-iv"]
DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy"]
ConstraintName = Literal["demographic_parity", "equal_opportunity", "equalized_odds"]
MetricName = Literal["accuracy", "auc"]
AuditMeasure = Literal[
    "impact_ratio",
    "adverse_ratio",
    "equal_opportunity",
    "equalized_odds",
    "predictive_parity",
    "calibration",
    "mean_gap",
    "adjusted_gap",
    "mean_error",
    "error_size",
]
DiagnosisMeasure = Literal[
    "impact_ratio",
    "adjusted_gap",
    "proxy",
    "subgroup_rate",
    "subgroup_errors",
    "past_gap",
    "amplification",
    "merit_gap",
    "representation",
    "missing",
    "measurement_error",
    "measurement_noise",
    "slope",
    "override_against",
    "override_for",
]
CounterfactualMeasure = Literal["counterfactual_gap", "unusable_replies"]
Measure = Literal[AuditMeasure, DiagnosisMeasure, CounterfactualMeasure]
SignalName = Literal["name", "club", "graduation_year", "career_break", "disability"]
ReplyKind = Literal["score", "yes_no", "ranking", "similarity"]

Strings = tuple[str, ...]
NonBlank = Annotated[str, Meta(pattern=r"\S")]
Proportion = Annotated[float, Meta(gt=0, le=1)]
OpenProportion = Annotated[float, Meta(gt=0, lt=1)]
OddsRatio = Annotated[float, Meta(gt=1, le=1000)]
StandardDeviations = Annotated[float, Meta(gt=0, le=100)]

type PathLike = str | os.PathLike[str]
type ColumnNames = str | Iterable[str]
type Label = str | SupportsFloat
type LabelValues = Label | Iterable[Label]
type ScopedLabelValues = LabelValues | Mapping[str, LabelValues]
