"""The settings of each feature. Bases keep one order, so that compositions can be combined."""

import os
from pathlib import Path
from typing import Any, ClassVar

from evenhand.config.counterfactual import (
    EffectLimitSettings,
    ExperimentSettings,
    MatchingSettings,
    ModelCallSettings,
)
from evenhand.config.groups import (
    ActualSettings,
    AlphaSettings,
    AmountSettings,
    BiasSourceSettings,
    CategorySettings,
    ClassSettings,
    ComparisonSettings,
    ControlSettings,
    CountSettings,
    CutoffSettings,
    DecisionSettings,
    DecisionValueSettings,
    FeatureSettings,
    FileSettings,
    GateSettings,
    GroupSettings,
    LabelSettings,
    LimitSettings,
    ObjectiveSettings,
    OutcomeSettings,
    PayrollSettings,
    PeriodSettings,
    PersonSettings,
    ProbabilitySettings,
    ReadSettings,
    ReferenceSettings,
    ReportSettings,
    ScoreSettings,
    SeedSettings,
    SegmentSettings,
    SignificanceSettings,
    StageSettings,
    StrataSettings,
    SummarySettings,
    SuppressionSettings,
    TargetSettings,
    TemplateSettings,
    TimeSettings,
    TopSettings,
    WeightSettings,
)
from evenhand.config.options import compose_settings
from evenhand.config.types import Side


@compose_settings
class AttributeSettings(GroupSettings, LabelSettings):
    """What turns columns into protected groups."""


@compose_settings
class GapVerdictSettings(AlphaSettings, LimitSettings):
    """What turns an adjusted gap into a finding."""


@compose_settings
class VerdictSettings(SignificanceSettings, GapVerdictSettings):
    """What turns a comparison into a finding."""


@compose_settings
class ProcessSettings(
    AttributeSettings,
    PersonSettings,
    DecisionSettings,
    DecisionValueSettings,
    ScoreSettings,
    CountSettings,
    StageSettings,
    OutcomeSettings,
    WeightSettings,
    StrataSettings,
):
    """The description of a decision process that audit, diagnose and monitor share."""


@compose_settings
class AggregationSettings(
    ProcessSettings,
    SegmentSettings,
    TopSettings,
    ClassSettings,
    AmountSettings,
    ActualSettings,
    ComparisonSettings,
    ProbabilitySettings,
):
    """Everything that determines the group-by. Use `project_settings` to get one."""

    @property
    def numeric_column(self) -> str | None:
        """The score or the amount, whichever is given."""
        return self.score or self.amount

    @property
    def strata_columns(self) -> tuple[str, ...]:
        """The columns within whose crossed values people are compared: `by`, then `strata`."""
        strata = (self.strata,) if isinstance(self.strata, str) else self.strata or ()
        return (*self.by, *strata)

    @property
    def strata_name(self) -> str | None:
        """`strata_columns` as a phrase, or None if there are none."""
        return " and ".join(self.strata_columns) or None

    @property
    def uses_mean_gaps(self) -> bool:
        """Whether the decision is an amount with no cutoff, whose median split only describes."""
        return bool(self.amount) and self.cutoff is None and not self.top

    @property
    def positive_side(self) -> Side:
        """Whether a positive decision is good or bad for the person."""
        if self.decision or self.stages:
            return "adverse" if self.adverse else "favorable"
        return (
            "adverse" if self.higher_is == "adverse" and not self.has_count_columns else "favorable"
        )


@compose_settings
class RowSettings(
    TargetSettings, FeatureSettings, ControlSettings, BiasSourceSettings, AggregationSettings
):
    """Everything that determines the rows that `load_rows` returns."""


@compose_settings
class AuditSettings(
    ControlSettings,
    AggregationSettings,
    PeriodSettings,
    VerdictSettings,
    GateSettings,
    ReportSettings,
    SuppressionSettings,
    ReadSettings,
):
    """The keywords of `audit`."""

    @property
    def fits_model(self) -> bool:
        """Whether the verdict follows a regression on the rows, and not their aggregates."""
        return bool(self.controls or (self.probabilities and self.uses_mean_gaps))


@compose_settings
class LocalLaw144Settings(
    CategorySettings,
    SummarySettings,
    LabelSettings,
    DecisionSettings,
    DecisionValueSettings,
    ScoreSettings,
    CountSettings,
    TopSettings,
    ClassSettings,
    PeriodSettings,
    SignificanceSettings,
    GateSettings,
    ReportSettings,
    SuppressionSettings,
    ReadSettings,
):
    """The keywords of `ll144`."""


@compose_settings
class DiagnosisSettings(
    FeatureSettings,
    ControlSettings,
    BiasSourceSettings,
    ProcessSettings,
    SegmentSettings,
    TopSettings,
    AmountSettings,
    VerdictSettings,
    GateSettings,
    ReportSettings,
    ReadSettings,
):
    """The keywords of `diagnose`."""

    rejected_policy_keys: ClassVar[tuple[str, ...]] = ("min_cell",)


@compose_settings
class MonitorSettings(
    TimeSettings,
    ProcessSettings,
    SegmentSettings,
    ProbabilitySettings,
    VerdictSettings,
    GateSettings,
    ReportSettings,
    ReadSettings,
):
    """The keywords of `monitor`."""

    rejected_policy_keys: ClassVar[tuple[str, ...]] = (
        *("top", "classes", "amount", "actual", "compare"),
        "min_cell",
    )


@compose_settings
class SearchSettings(
    TargetSettings,
    ObjectiveSettings,
    SeedSettings,
    FeatureSettings,
    AttributeSettings,
    PersonSettings,
    DecisionValueSettings,
    ScoreSettings,
    WeightSettings,
    ProbabilitySettings,
    SignificanceSettings,
    GateSettings,
    ReportSettings,
    ReadSettings,
):
    """The keywords of `search_alternatives`."""

    rejected_policy_keys: ClassVar[tuple[str, ...]] = (
        *(
            "count",
            "total",
            "selected",
            "stages",
            "furthest_stage",
            "amount",
            "top",
            "strata",
            "by",
        ),
        "min_cell",
    )


@compose_settings
class PaySettings(
    PayrollSettings,
    PeriodSettings,
    ControlSettings,
    AttributeSettings,
    PersonSettings,
    SegmentSettings,
    GapVerdictSettings,
    GateSettings,
    ReportSettings,
    ReadSettings,
):
    """The keywords of `audit_pay`."""

    rejected_policy_keys: ClassVar[tuple[str, ...]] = ("count", "weight", "strata", "min_cell")

    @property
    def pay_name(self) -> str:
        """What is compared, as reports call it."""
        if self.hours:
            return f"{self.pay} per hour"
        return f"full-time {self.pay}" if self.fte else str(self.pay)


@compose_settings
class ModelCardSettings(TemplateSettings, SummarySettings, GateSettings, ReportSettings):
    """The keywords of `build_model_card`."""


@compose_settings
class RecordSettings(DiagnosisSettings, MonitorSettings, AuditSettings, LocalLaw144Settings):
    """The `settings` object in the JSON of audit, ll144, diagnose, monitor and mitigate.

    Format 1 stores one flat table for all five. A feature fills in only its own settings.
    """

    rejected_policy_keys: ClassVar[tuple[str, ...]] = ()
    join: str | None = None  # The file's name alone: a record holds no path and no rows.

    def __init__(self, *, join: Any = None, **values: Any) -> None:
        if join is not None:
            join = Path(join).name if isinstance(join, str | os.PathLike) else "data frame"
        super().__init__(join=join, **values)


@compose_settings
class CounterfactualSettings(
    ExperimentSettings,
    ModelCallSettings,
    SeedSettings,
    PeriodSettings,
    ReferenceSettings,
    CutoffSettings,
    EffectLimitSettings,
    AlphaSettings,
    GateSettings,
    ReportSettings,
    FileSettings,
):
    """The keywords of `run_counterfactual_test`."""


@compose_settings
class CounterfactualLogSettings(
    MatchingSettings,
    PeriodSettings,
    AttributeSettings,
    DecisionSettings,
    DecisionValueSettings,
    ScoreSettings,
    SegmentSettings,
    ControlSettings,
    EffectLimitSettings,
    AlphaSettings,
    GateSettings,
    ReportSettings,
    ReadSettings,
):
    """The keywords of `analyze_counterfactual_log`."""

    rejected_policy_keys: ClassVar[tuple[str, ...]] = ("count", "total", "weight", "min_cell")


@compose_settings
class CounterfactualRecordSettings(CounterfactualLogSettings, CounterfactualSettings):
    """The `settings` object in the JSON of a counterfactual test, however it was made."""
