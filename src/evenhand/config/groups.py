"""Every setting, declared once, in groups that `config.features` composes."""

import datetime
from dataclasses import field
from typing import Annotated, Any

from msgspec import Meta

from evenhand.config.options import SETTING_SPECS, Option, Settings, declare_settings
from evenhand.config.tables import Acceptance, Limits, ReportDetails
from evenhand.config.types import (
    CardTemplate,
    ConstraintName,
    DateOrder,
    DecimalMark,
    FailOn,
    Frequency,
    Jurisdiction,
    MetricName,
    NonBlank,
    OpenProportion,
    Proportion,
    Side,
    Strings,
)

MAX_ATTRIBUTE_COUNT = 12


def get_flag(keyword: str) -> str:
    """Return the command-line flag of `keyword`."""
    spec = SETTING_SPECS.get(keyword)
    return spec.flag if spec else "--" + keyword.replace("_", "-")


@declare_settings("who")
class ReferenceSettings(Settings):
    reference: Annotated[dict[str, str], Option("COL=LABEL", "a fixed comparison group")] = field(
        default_factory=dict
    )


@declare_settings("who")
class GroupSettings(ReferenceSettings):
    groups: Annotated[
        Strings, Option("COL", "a protected attribute; intersections are audited too", "--group")
    ] = ()
    bands: Annotated[
        dict[str, tuple[float, ...]],
        Option("COL=40,55", "cut a numeric attribute; each edge starts a band", "--band"),
    ] = field(default_factory=dict)


@declare_settings("who")
class CategorySettings(Settings):
    sex: Annotated[str | None, Option("COL", "sex")] = None
    race: Annotated[str | None, Option("COL", "race, or race and ethnicity together")] = None
    ethnicity: Annotated[
        str | None, Option("COL", "Hispanic or Latino, where it has a column of its own")
    ] = None
    leave_out: Annotated[
        dict[str, NonBlank],
        Option("CATEGORY=WHY", "give no ratio for a category under 2% of the data"),
    ] = field(default_factory=dict)


@declare_settings("who")
class LabelSettings(Settings):
    unknown: Annotated[Strings, Option("[COL=]V", 'a label that means "not disclosed"')] = ()
    known: Annotated[
        Strings, Option("[COL=]V", "a label that is a group, though it looks like an unknown")
    ] = ()
    merge: Annotated[
        dict[str, dict[str, str]], Option("COL:OLD=NEW", "count one label as another")
    ] = field(default_factory=dict)


@declare_settings("who")
class PersonSettings(Settings):
    # None detects the column, and False takes every row to be a different person.
    person_id: Annotated[
        str | bool | None, Option("COL", "rows with one value are one person (default: detected)")
    ] = None


@declare_settings("who")
class ProbabilitySettings(Settings):
    probabilities: Annotated[
        dict[str, str],
        Option("GROUP=COL", "each person's probability of being in a group", "--probability"),
    ] = field(default_factory=dict)


@declare_settings("when")
class TimeSettings(Settings):
    time: Annotated[
        str | None, Option("COL", "the date of each decision; not needed for saved audits")
    ] = None
    every: Annotated[
        Frequency | None,
        Option("week|month|quarter|year", "the length of a period (default: month)"),
    ] = None


@declare_settings("what was decided")
class TargetSettings(Settings):
    target: Annotated[
        str | None, Option("COL", "the outcome to predict, such as whether a loan was repaid")
    ] = None


@declare_settings("what was decided")
class DecisionSettings(Settings):
    decision: Annotated[str | None, Option("COL", "the decision")] = None


@declare_settings("what was decided")
class DecisionValueSettings(Settings):
    favorable: Annotated[Strings, Option("V", "a value that is good for the person")] = ()
    adverse: Annotated[Strings, Option("V", "a value that is bad for the person")] = ()
    otherwise: Annotated[
        Strings, Option("V", "a value that counts as the opposite, or '*' for all the rest")
    ] = ()
    exclude: Annotated[Strings, Option("[COL=]V", "leave out rows with this value")] = ()


@declare_settings("what was decided")
class CutoffSettings(Settings):
    higher_is: Annotated[
        Side | None, Option("favorable|adverse", "whether a higher number is good for the person")
    ] = None
    cutoff: Annotated[
        float | None, Option("X", "positive means score >= X (default: split at the median)")
    ] = None


@declare_settings("what was decided")
class ScoreSettings(CutoffSettings):
    score: Annotated[str | None, Option("COL", "a model's numeric score")] = None


@declare_settings("what was decided")
class TopSettings(Settings):
    top: Annotated[
        Annotated[int, Meta(ge=1)] | None,
        Option("K", "positive means among the K highest scores, with ties included"),
    ] = None


@declare_settings("what was decided")
class StageSettings(Settings):
    stages: Annotated[
        Strings, Option("COL", "a step of a funnel, in order, in place of a decision", "--stage")
    ] = ()
    furthest_stage: Annotated[
        dict[str, Strings],
        Option("COL=A,B,C", "a funnel from the last stage that each person reached"),
    ] = field(default_factory=dict)


@declare_settings("what was decided")
class AmountSettings(Settings):
    amount: Annotated[str | None, Option("COL", "a numeric decision, such as pay")] = None


@declare_settings("pay")
class PayrollSettings(Settings):
    pay: Annotated[str | None, Option("COL", "basic pay")] = None
    bonus: Annotated[str | None, Option("COL", "bonuses and other variable pay")] = None
    hours: Annotated[str | None, Option("COL", "the hours that the pay covers")] = None
    fte: Annotated[str | None, Option("COL", "the share of full time, such as 0.6")] = None
    budget: Annotated[
        Annotated[float, Meta(ge=0, le=1e18)] | None, Option("N", "the most to spend on raises")
    ] = None
    statement: Annotated[
        Jurisdiction | None, Option("eu|uk", "report only the indicators for publication")
    ] = None


@declare_settings("what happened")
class OutcomeSettings(Settings):
    outcome: Annotated[
        str | None, Option("COL", "ground truth: the event that a positive decision predicts")
    ] = None
    outcome_positive: Annotated[
        Strings, Option("V", "the event's value, unless it is 1, true or yes")
    ] = ()
    outcome_negative: Annotated[
        Strings, Option("V", "a value for its absence, where there are several")
    ] = ()


@declare_settings("what happened")
class ActualSettings(Settings):
    actual: Annotated[str | None, Option("COL", "the true value that the amount predicts")] = None


@declare_settings("counts and weights")
class CountSettings(Settings):
    count: Annotated[str | None, Option("COL", "each row stands for this many people")] = None
    total: Annotated[str | None, Option("COL", "a table of counts: how many were considered")] = (
        None
    )
    selected: Annotated[str | None, Option("COL", "a table of counts: how many were favoured")] = (
        None
    )
    not_selected: Annotated[
        str | None, Option("COL", "a table of counts: how many got the adverse result")
    ] = None

    @property
    def has_count_columns(self) -> bool:
        """Whether each row has two or more of `total`, `selected` and `not_selected`."""
        return bool(self.total or self.selected or self.not_selected)


@declare_settings("counts and weights")
class WeightSettings(Settings):
    weight: Annotated[str | None, Option("COL", "sampling weights, which are not counts")] = None


@declare_settings("features")
class ColumnTypeSettings(Settings):
    categories: Annotated[
        Strings,
        Option("COL", "a column whose numbers are codes, such as for occupations", "--category"),
    ] = ()


@declare_settings("features")
class FeatureSettings(ColumnTypeSettings):
    features: Annotated[
        Strings,
        Option("COL", "an input to the decision (default: every usable column)", "--feature"),
    ] = ()
    ignore: Annotated[Strings, Option("COL", "a column that is not a feature")] = ()


@declare_settings("further questions")
class SegmentSettings(Settings):
    by: Annotated[
        Strings, Option("COL", "a separate analysis for each job group, unit or product")
    ] = ()


@declare_settings("further questions")
class StrataSettings(Settings):
    # Format 1 stores a single column as a string.
    strata: Annotated[
        Strings | str | None, Option("COL", "compare within each requisition, site or product")
    ] = None


@declare_settings("further questions")
class ControlSettings(ColumnTypeSettings):
    controls: Annotated[
        Strings,
        Option("COL", "measure the gap that is left among people alike in this", "--control"),
    ] = ()


@declare_settings("further questions")
class ClassSettings(Settings):
    classes: Annotated[bool, Option("", "add a table for each value of the decision")] = False


@declare_settings("further questions")
class ComparisonSettings(Settings):
    compare: Annotated[
        str | None, Option("COL", "a second decision or score for the same people")
    ] = None


@declare_settings("further questions")
class PeriodSettings(Settings):
    period: Annotated[
        str | None, Option("2026-07", "the period audited, which dates the saved record")
    ] = None


@declare_settings("further checks")
class BiasSourceSettings(Settings):
    past: Annotated[str | None, Option("COL", "the earlier decisions that a model learnt from")] = (
        None
    )
    past_favorable: Annotated[
        Strings, Option("V", "their good value, if it differs from the decision's")
    ] = ()
    merit: Annotated[
        str | None, Option("COL", "a direct measure of need or merit, to compare at the same score")
    ] = None
    population: Annotated[
        str | None, Option("FILE", "a benchmark: each group with its count or share")
    ] = None
    measurements: Annotated[
        dict[str, str],
        Option("COL=TRUE", "a measurement, and the column with its true value", "--measurement"),
    ] = field(default_factory=dict)
    final: Annotated[str | None, Option("COL", "the decision after people reviewed it")] = None
    final_favorable: Annotated[
        Strings, Option("V", "its good value, if it differs from the decision's")
    ] = ()


@declare_settings("the aim")
class ObjectiveSettings(Settings):
    constraint: Annotated[
        ConstraintName,
        Option("NAME", "demographic_parity (default), equal_opportunity or equalized_odds"),
    ] = "demographic_parity"
    min_ratio: Annotated[
        OpenProportion | None, Option("0.8", "the lowest acceptable ratio between groups' rates")
    ] = None
    max_gap: Annotated[
        OpenProportion | None, Option("0.05", "the largest acceptable gap, in place of a ratio")
    ] = None
    selection_rate: Annotated[
        OpenProportion | None, Option("X", "the share to select (default: as the baseline)")
    ] = None
    max_cost: Annotated[
        Annotated[float, Meta(ge=0, lt=1)] | None,
        Option("0.05", "the most accuracy or AUC to give up"),
    ] = None
    metric: Annotated[MetricName, Option("accuracy|auc", "what the search preserves")] = "accuracy"
    monotone: Annotated[
        dict[str, str],
        Option(
            "COL=increasing|decreasing|none",
            "a feature's effect on the favourable score (default: inferred); COL may be '*'",
        ),
    ] = field(default_factory=dict)


@declare_settings("the aim")
class SeedSettings(Settings):
    seed: Annotated[int, Meta(ge=0, lt=2**31), Option("0", "the seed of every random choice")] = 0


@declare_settings("the summary, which shows a gap for each one not given")
class SummarySettings(Settings):
    audit_date: Annotated[datetime.date | None, Option("YYYY-MM-DD", "the date of this audit")] = (
        None
    )
    in_use_since: Annotated[
        datetime.date | None, Option("YYYY-MM-DD", "the date on which the tool came into use")
    ] = None
    data_source: Annotated[str | None, Option("TEXT", "the source and explanation of the data")] = (
        None
    )
    auditor: Annotated[str | None, Option("NAME", "the independent auditor")] = None


@declare_settings("limits")
class AlphaSettings(Settings):
    alpha: Annotated[
        float, Meta(ge=1e-9, le=0.5), Option("0.05", "the probability of any false alarm")
    ] = 0.05


@declare_settings("limits")
class SignificanceSettings(AlphaSettings):
    threshold: Annotated[Proportion, Option("0.8", "the lowest acceptable impact ratio")] = 0.8
    max_adverse_ratio: Annotated[
        float,
        Meta(ge=1, le=1e6),
        Option("1.5", "the highest acceptable ratio of unfavourable rates, or of error rates"),
    ] = 1.5


@declare_settings("limits")
class LimitSettings(Settings):
    limits: Limits = field(default_factory=Limits)


@declare_settings("limits")
class GateSettings(Settings):
    fail_on: Annotated[
        FailOn | None,
        Option("disparity|inconclusive", "exit with status 1 on this verdict or worse"),
    ] = None
    accept: tuple[Acceptance, ...] = ()


@declare_settings("the report")
class ReportSettings(Settings):
    report: Annotated[
        ReportDetails,
        Option(
            "KEY=TEXT", "system, purpose, owner, builder, reviewer, legend, or paper (a4 or letter)"
        ),
    ] = field(default_factory=ReportDetails)


@declare_settings("the report")
class TemplateSettings(Settings):
    template: Annotated[
        CardTemplate, Option("model-card|annex-iv", "the headings; annex-iv has the EU AI Act's")
    ] = "model-card"


@declare_settings("the report")
class SuppressionSettings(Settings):
    min_cell: Annotated[
        Annotated[int, Meta(ge=2, le=1000)] | None,
        Option("N", "hide every count under N, in a result that is to be published"),
    ] = None


@declare_settings("reading the file")
class FileSettings(Settings):
    sheet: Annotated[
        str | None, Option("NAME", "the sheet of a workbook, where several would do")
    ] = None
    table: Annotated[str | None, Option("NAME", "the table in a DuckDB or SQLite file")] = None
    encoding: Annotated[
        str | None, Option("NAME", "the text encoding, where it is not recognised")
    ] = None


@declare_settings("reading the file")
class ReadSettings(FileSettings):
    decimal: Annotated[
        DecimalMark | None, Option(".|,", "the decimal mark, where numbers are ambiguous")
    ] = None
    date_order: Annotated[
        DateOrder | None, Option("dmy|mdy", "the order of dates, where they are ambiguous")
    ] = None
    header: Annotated[
        Strings, Option("A,B,C", "the column names of a file with no header row")
    ] = ()
    join: Annotated[
        Any, Option("FILE", "a second table, such as demographics, to add columns from")
    ] = None
    on: Annotated[
        Strings, Option("COL", "the key of the join, or COL=OTHER if its names differ")
    ] = ()
    join_sheet: Annotated[
        str | None, Option("NAME", "the sheet of the second table, where several have its key")
    ] = None
    birth_date: Annotated[
        str | None, Option("COL", "the date of birth, which makes the attribute age")
    ] = None
    as_of: Annotated[str | None, Option("DATE|COL", "the date on which age is measured")] = None
