"""The statement for publication. It holds the indicators alone, and no finding."""

from collections.abc import Iterator

from evenhand.pay.report.tables import (
    BAND_NAMES,
    HIDDEN_NOTE,
    build_quartile_table,
    list_period_details,
    mark_gap,
    mark_hidden,
)
from evenhand.pay.schema import Statement, StatementRecord
from evenhand.reporting.document import BulletList, Column, Document, Section, Status, Table
from evenhand.reporting.legal import build_legal_section
from evenhand.reporting.number_format import format_number
from evenhand.reporting.sections import assemble_document, list_report_details

_INSTRUMENTS = {
    "eu": "Directive (EU) 2023/970, Article 9(1)",
    "uk": "the Equality Act 2010 (Gender Pay Gap Information) Regulations 2017, regulation 2(1)",
}
# The letters of the mean gap, median gap, mean bonus gap and median bonus gap.
_POINTS = {"eu": "acbd", "uk": "abcd"}
_DEFINITIONS = {
    "eu": [
        "Pay is basic pay plus the complementary or variable components given as the bonus. The "
        "gaps in those components are among the workers who received them.",
        "Article 10 concerns a difference in average pay of at least 5% in a category of workers "
        "that is neither justified on objective, gender-neutral criteria nor remedied within six "
        "months of the report.",
        "Point (g), by category, is for workers, their representatives and the national authority. "
        "Article 9(7) provides for publishing only points (a) to (f).",
    ],
    "uk": [
        "The regulations use the hourly pay of full-pay employees on the snapshot date, including "
        "any bonus paid in that pay period. These figures take the pay column as it is given.",
        "Bonus gaps are among those who were paid one, and are not scaled for part-time work. "
        "Employees with no pay in the period count in the bonus figures alone.",
    ],
}


def iterate_figures(record: StatementRecord) -> Iterator[tuple[str, str | None, float | None]]:
    """Yield the name, the category and the value of each figure in the statement."""
    statement = record.indicators
    for _, name, value in _list_indicators(statement, record.settings.statement):
        yield name, None, value
    for entry in statement.quartiles:
        for band, share in zip(BAND_NAMES, entry.shares, strict=True):
            yield f"{band} quartile band: {entry.group[0]}", None, share
    for gaps in statement.categories:
        yield "Mean gap in basic pay", gaps.category, gaps.basic_pay_gap
        yield "Mean gap in variable pay", gaps.category, gaps.bonus_gap
        yield "Mean gap in total pay", gaps.category, gaps.total_pay_gap


def build_document(record: StatementRecord) -> Document:
    settings = record.settings
    statement = record.indicators
    blocks = [
        _build_indicator_table(statement, settings.statement, has_bonus=settings.has_bonus),
        build_quartile_table(statement.quartiles, "(f) "),
    ]
    if statement.categories:
        blocks.append(_build_category_table(statement, has_bonus=settings.has_bonus))
    summary = (
        f"The indicators of {_INSTRUMENTS[settings.statement]}, on {settings.pay_name}. Each gap "
        "is men's figure less women's, as a share of men's, so a positive gap means that women "
        "are paid less. National rules may differ."
    )
    for warning in statement.warnings:
        summary += f" Check before publishing. {warning}"
    if not settings.has_bonus:
        summary += " Incomplete: no bonus column was given."
    if settings.statement == "eu" and not statement.categories:
        summary += " Incomplete: no category of worker was given."
    mean_gap = "hidden"
    if statement.mean_pay_gap is not None:
        mean_gap = format_number(statement.mean_pay_gap, "percent")
    definitions = [
        *_DEFINITIONS[settings.statement],
        f"Ties across two quartile bands are split in proportion. {HIDDEN_NOTE}",
    ]
    return assemble_document(
        record,
        title="Gender pay gap statement",
        verdict=Status(f"Mean gender pay gap: {mean_gap}", "neutral"),
        summary=summary,
        sections=[
            Section("Indicators", blocks),
            Section("Definitions", [BulletList(definitions)]),
            build_legal_section(f"{settings.statement}_pay"),
        ],
        details=[*list_report_details(settings.report), *list_period_details(settings.period)],
        signature_label="Confirmed by",
    )


def _list_indicators(
    statement: Statement, jurisdiction: str
) -> list[tuple[str, str, float | None]]:
    """List the point, name and value of each indicator. The first two are on pay."""
    bonus = "complementary or variable pay" if jurisdiction == "eu" else "bonus pay"
    value_by_name = {
        "Mean pay gap": statement.mean_pay_gap,
        "Median pay gap": statement.median_pay_gap,
        f"Mean gap in {bonus}": statement.mean_bonus_gap,
        f"Median gap in {bonus}": statement.median_bonus_gap,
        f"Women who received {bonus}": statement.women_bonus_share,
        f"Men who received {bonus}": statement.men_bonus_share,
    }
    points = [f"({letter})" for letter in _POINTS[jurisdiction] + "ee"]
    return list(zip(points, value_by_name, value_by_name.values(), strict=True))


def _build_indicator_table(statement: Statement, jurisdiction: str, *, has_bonus: bool) -> Table:
    rows = [
        (point, name, mark_hidden(value) if has_bonus or index < 2 else "not given")
        for index, (point, name, value) in enumerate(_list_indicators(statement, jurisdiction))
    ]
    rows.sort(key=lambda row: row[0])
    columns = [Column("Point"), Column("Indicator"), Column("Value", "percent")]
    return Table("Women against men", columns, rows)


def _build_category_table(statement: Statement, *, has_bonus: bool) -> Table:
    headers = ("Basic pay", "Variable pay", "Total pay")
    columns = [Column("Category"), *(Column(name, "percent") for name in headers)]
    rows = [
        [
            gaps.category,
            mark_hidden(gaps.basic_pay_gap),
            mark_hidden(gaps.bonus_gap) if has_bonus else "not given",
            mark_hidden(gaps.total_pay_gap),
            mark_gap(gaps),
        ]
        for gaps in statement.categories
    ]
    return Table("(g) Mean gap by category of worker", [*columns, Column("Total gap is")], rows)
