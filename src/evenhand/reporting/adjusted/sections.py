"""The sections on adjusted gaps: raw beside adjusted, the waterfall, and the model."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

from evenhand.comparison.adjusted.design import MAX_LISTED_LEVEL_COUNT
from evenhand.comparison.adjusted.entries import get_headline_gaps
from evenhand.comparison.adjusted.limits import get_gap_limits
from evenhand.comparison.adjusted.model import MIN_GROUP_SIZE
from evenhand.comparison.adjusted.schema import AdjustedGap, AdjustedModel, Adjustment, ModelScale
from evenhand.config.features import GapVerdictSettings
from evenhand.reporting.adjusted.statements import (
    HEADLINE_UNITS,
    describe_caveats,
    describe_limit,
    format_gap_name,
    select_headline_gaps,
)
from evenhand.reporting.document import (
    MAX_TABLE_ROWS,
    BarChart,
    Block,
    BulletList,
    Cell,
    Column,
    Estimate,
    Paragraph,
    Section,
    Series,
    Table,
    Tone,
)
from evenhand.reporting.findings import P_VALUE_COLUMN
from evenhand.reporting.number_format import format_number
from evenhand.reporting.phrases import (
    format_alpha,
    format_confidence_level,
    format_group_name,
    format_intersection,
    join_words,
)
from evenhand.reporting.statuses import GROUP_STATUSES
from evenhand.results.schema import IntervalEstimate

_MAX_WATERFALL_COUNT = 4
_MAX_CAVEAT_COUNT = 12
_MIN_ROWS_PER_PARAMETER = 10


def build_gap_section(
    gaps: Sequence[AdjustedGap], adjustment: Adjustment, quantity: str
) -> Section:
    """Build the section that shows each gap in `quantity` before and after the controls."""
    controls = join_words(adjustment.controls, max_count=10)
    blocks: list[Block] = [
        Paragraph(
            f"The raw gap compares everyone. The adjusted gap compares people alike in {controls}. "
            "A gap that a control accounts for is not thereby justified: the control may itself "
            "reflect unequal treatment."
        )
    ]

    if not controls:
        blocks = [Paragraph("There are no controls, so the adjusted gap compares everyone too.")]

    steps = list(dict.fromkeys(gap.step for gap in gaps))

    def get_table_key(gap: AdjustedGap) -> tuple[int, bool, int, list[str]]:
        return steps.index(gap.step), gap.segment is not None, len(gap.attributes), gap.attributes

    for _, table_gaps in groupby(sorted(gaps, key=get_table_key), get_table_key):
        blocks.append(_build_gap_table(list(table_gaps), adjustment))
    if caveats := describe_caveats(gaps, adjustment):
        if (omitted_count := len(caveats) - _MAX_CAVEAT_COUNT) > 0:
            caveats = [*caveats[:_MAX_CAVEAT_COUNT], f"{omitted_count:,} more are in the record."]
        blocks.append(BulletList(caveats))
    blocks += _build_omitted_tables(adjustment)
    blocks += [
        _build_waterfall(gap, adjustment.scale, quantity)
        for gap in select_headline_gaps(gaps, _MAX_WATERFALL_COUNT)
        if gap.contributions
    ]
    return Section("Before and after the controls", blocks if gaps else [])


def _to_estimate(estimate: IntervalEstimate | None) -> Estimate | None:
    return Estimate.from_record(estimate) if estimate else None


def _build_gap_table(gaps: list[AdjustedGap], adjustment: Adjustment) -> Table:
    scale = adjustment.scale
    factor = adjustment.basis_point_factor
    has_segments = gaps[0].segment is not None
    figure_columns = [
        Column("Raw gap", "percent"),
        Column("Adjusted gap", "percent"),
        Column("Raw, amount", "number", is_detail=scale == "log"),
        Column("Adjusted, amount", "number", is_detail=scale == "log" and has_segments),
    ]
    if factor:
        figure_columns = [
            Column("Raw gap, basis points", "number"),
            Column("Adjusted gap, basis points", "number"),
        ]
    if scale == "logit":
        figure_columns = [
            Column("Raw gap", "points"),
            Column("Adjusted gap", "points"),
            Column("Raw odds ratio", "ratio", is_detail=True),
            Column("Adjusted odds ratio", "ratio"),
        ]

    def list_figures(gap: AdjustedGap) -> list[Cell]:
        if scale == "logit":
            odds_ratio = _to_estimate(gap.odds_ratio)
            return [gap.raw_gap, _to_estimate(gap.gap), gap.raw_odds_ratio, odds_ratio]
        if factor:
            raw, *adjusted = (
                value and round(value * factor, 1)
                for value in (gap.raw_gap, *Estimate.from_record(gap.gap))
            )
            return [raw, Estimate(*adjusted)]
        amounts = [gap.raw_gap, gap.gap.value]
        if abs(gap.raw_gap or 0) >= 100:
            amounts = [value and round(value) for value in amounts]
        return [gap.raw_relative_gap, _to_estimate(gap.relative_gap), *amounts]

    columns = [Column("Group"), Column("Against"), Column("People", "count", is_detail=True)]
    if has_segments:
        gaps = sorted(gaps, key=lambda gap: gap.verdict != "disparity")
    rows = [
        [
            *([gap.segment] if has_segments else []),
            format_intersection(gap.group),
            format_intersection(gap.reference),
            gap.n,
            *list_figures(gap),
            gap.p_value,
            GROUP_STATUSES[gap.verdict],
        ]
        for gap in gaps
    ]
    columns = [*([Column("Segment")] if has_segments else []), *columns, *figure_columns]
    title = f"Gaps by {format_intersection(gaps[0].attributes)}"
    if gaps[0].step is not None:
        title += f" at {gaps[0].step}"
    note = "Gaps are in the favourable rate. Odds are of the unfavourable result."
    return Table(
        f"{title}, in each segment" if has_segments else title,
        [*columns, P_VALUE_COLUMN, Column("Verdict")],
        rows,
        note if scale == "logit" else "",
        MAX_TABLE_ROWS,
    )


def _list_main_models(adjustment: Adjustment) -> list[AdjustedModel]:
    return [
        model for model in adjustment.models if model.segment is None and len(model.attributes) == 1
    ]


def _build_omitted_tables(adjustment: Adjustment) -> list[Table]:
    rows: list[list[Cell]] = [
        [format_group_name(model.attributes, item.group), item.count, item.count / item.n]
        for model in _list_main_models(adjustment)
        if model.step is None
        for item in model.omitted
    ]
    columns = [Column("Group"), Column("Rows", "count"), Column("Share of the group", "percent")]
    title = "Left out for a missing control or decision"
    if adjustment.scale != "logit":
        title = "Left out for a missing control"
    if adjustment.scale == "log":
        title += ", or an amount of 0 or less"
    return [Table(title, columns, rows, max_rows=MAX_TABLE_ROWS)] if rows else []


def _build_waterfall(gap: AdjustedGap, scale: ModelScale, quantity: str) -> BarChart:
    raw, adjusted = get_headline_gaps(gap, is_relative=scale == "log")
    assert raw is not None
    unit = HEADLINE_UNITS[scale]
    contributions = sorted(gap.contributions, key=lambda item: -abs(item.value))
    steps = [(f"Allowing for {item.control}", -item.value) for item in contributions]
    if gap.unattributed and abs(gap.unattributed) > 0.005 * abs(raw):
        steps.append(("Not due to one control", -gap.unattributed))
    changes = [change for _, change in steps]
    tones: list[Tone] = ["neutral"] * (len(steps) + 1)
    series = Series(
        "Gap",
        [Estimate(raw), *map(Estimate, changes), Estimate.from_record(adjusted)],
        tones=[*tones, GROUP_STATUSES[gap.verdict].tone],
        starts=[0, *accumulate(changes[:-1], initial=raw), 0],
    )
    reference = format_group_name(gap.attributes, gap.reference)
    return BarChart(
        f"From the raw to the adjusted gap: {format_gap_name(gap)} against {reference}",
        f"A waterfall from a raw gap of {format_number(raw, unit)} to an adjusted gap of "
        f"{format_number(adjusted.value, unit)}, with a step for each control.",
        ["Raw gap", *(label for label, _ in steps), "Adjusted gap"],
        [series],
        f"Gap in {quantity}",
        unit,
    )


def build_model_section(adjustment: Adjustment, quantity: str) -> Section:
    """Build the appendix with each main model's fit and coefficients."""
    columns = [Column("Term"), Column("Level"), Column("Against")]
    columns += [Column("Coefficient"), Column("Standard error")]
    blocks: list[Block] = []
    for model in _list_main_models(adjustment):
        if model.parameter_count is None:
            continue
        rows = [
            [
                item.term,
                item.level or "per unit",
                item.baseline or "",
                "collinear" if item.value is None else f"{item.value:.4g}",
                "" if item.standard_error is None else f"{item.standard_error:.4g}",
            ]
            for item in model.coefficients
        ]
        blocks.append(Paragraph(" ".join(_describe_model(model, adjustment, quantity))))
        note = (
            f"The intercept is not shown, nor is a level with under {MIN_GROUP_SIZE} rows or a "
            f"control with over {MAX_LISTED_LEVEL_COUNT} levels."
        )
        title = f"Coefficients, by {format_intersection(model.attributes)}"
        if model.step is not None:
            title += f" at {model.step}"
        blocks.append(Table(title, columns, rows, note, MAX_TABLE_ROWS))
    return Section("The model", blocks, is_appendix=True)


def _describe_model(model: AdjustedModel, adjustment: Adjustment, quantity: str) -> Iterator[str]:
    is_logistic = adjustment.scale == "logit"
    subject = {
        "log": f"Least squares of the logarithm of {quantity}",
        "linear": f"Least squares of {quantity}, which can be 0 or less,",
        "logit": "Logistic regression of the unfavourable result",
    }[adjustment.scale]
    if model.step is not None:
        subject += f" at {model.step}"
    terms = [
        f"{name} ({model.level_counts[name]:,} levels)" if name in model.level_counts else name
        for name in model.controls
    ]
    errors = "robust (HC0)" if is_logistic else "robust (HC3)"
    yield (
        f"{subject} on {join_words([*model.attributes, *terms], max_count=30)}: {model.n:,} rows "
        f"and {model.parameter_count:,} parameters. Standard errors are "
        f"{'clustered by person (CR1)' if adjustment.is_clustered else errors}."
    )
    r_squared = format_number(model.r_squared, "ratio")
    if is_logistic:
        yield f"McFadden's R² is {r_squared}."
    else:
        deviation = format_number(model.residual_sd, "number")
        yield f"R² is {r_squared}, and the residual standard deviation {deviation}."
    if model.outliers:
        yield (
            f"Rows left out as outliers: {model.outliers:,}. Each has an amount over twice as "
            "favourable as a fit of all rows predicts, and five robust standard deviations from it."
        )
    if model.collinear:
        yield f"The other terms determine {join_words(model.collinear)}."
    if model.separated:
        yield (
            f"{model.separated:,} rows are in levels where everyone had the same decision, and "
            "add nothing to the fit."
        )
    row_count = model.n - model.separated
    if is_logistic and row_count < _MIN_ROWS_PER_PARAMETER * (model.parameter_count or 0):
        yield "With so few rows for each parameter, odds ratios lie too far from 1."


def list_adjusted_method_points(adjustment: Adjustment, settings: GapVerdictSettings) -> list[str]:
    """List the points of a "Method" appendix on how adjusted gaps are judged."""
    material, high, bound = (
        describe_limit(limit, adjustment)
        for limit in get_gap_limits(adjustment.scale, settings.limits)
    )
    severity = f"gap is MEDIUM from {material} and HIGH from {high}"
    return [
        f"The verdict follows the adjusted gap. A significant {severity}. Tests have Holm's "
        "correction, so that a process that treats alike people alike gets a finding in at most "
        f"{format_alpha(settings)} of audits.",
        f"A pass needs no such finding, and a one-sided {format_confidence_level(settings)} bound "
        f"inside {bound} for every group against every "
        "group with 2% of the people. Little overlap, a control that stands in for the group, or "
        "over 10% of a group left out prevents one. So does a significant gap past that bound "
        "within one level of a control.",
        "Numbers enter the model as straight lines and categories as levels. The fit is repeated "
        "with curves (cubic splines). A pass must hold under both, and a finding that curves halve "
        "and leave insignificant becomes inconclusive.",
        "Each control's step is from Gelbach's decomposition, which does not depend on their "
        "order. What is left over comes from rows that were left out, from the spread of amounts, "
        "or from controls acting together.",
    ]
