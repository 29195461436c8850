"""The charts and the table of proxies."""

from typing import NamedTuple

from evenhand.diagnosis.report.limits import MAX_BAR_COUNT, MAX_CHART_COUNT, MAX_ROW_COUNT
from evenhand.diagnosis.schema import DiagnosisRecord
from evenhand.reporting.document import (
    BarChart,
    Block,
    Column,
    Estimate,
    ReferenceLine,
    Series,
    Table,
)
from evenhand.reporting.number_format import format_number


class _ProxyRow(NamedTuple):
    attribute: str
    group: str
    predictors: str
    auc: Estimate


def build_proxy_blocks(record: DiagnosisRecord) -> list[Block]:
    """Build a chart for each attribute that has a proxy, then the table of all AUCs."""
    rows = _list_rows(record)
    attributes = list(dict.fromkeys(proxy.attribute for proxy in record.proxies))
    charts = [
        _build_chart(attribute, [row for row in rows if row.attribute == attribute][:MAX_BAR_COUNT])
        for attribute in attributes[:MAX_CHART_COUNT]
    ]
    columns = [
        Column("Attribute"),
        Column("Group best recovered"),
        Column("From"),
        Column("AUC", "ratio"),
    ]
    note = "Single features and pairs are listed only where they are confirmed as proxies."
    title = "How well features recover each attribute"
    return [*charts, Table(title, columns, rows, note, MAX_ROW_COUNT)]


def _list_rows(record: DiagnosisRecord) -> list[_ProxyRow]:
    rows = [
        _ProxyRow(row.attribute, row.group, "all features", Estimate.from_record(row.auc))
        for row in record.recovery
    ]
    rows += [
        _ProxyRow(
            proxy.attribute,
            proxy.group,
            " with ".join(proxy.features),
            Estimate.from_interval(proxy.auc, proxy.interval),
        )
        for proxy in record.proxies
        if proxy.kind != "all"
    ]
    attributes = record.settings.groups
    return sorted(rows, key=lambda row: (attributes.index(row.attribute), -(row.auc.value or 0)))


def _build_chart(attribute: str, rows: list[_ProxyRow]) -> BarChart:
    has_several_groups = len({row.group for row in rows}) > 1
    labels = [
        f"{row.group}, from {row.predictors}" if has_several_groups else row.predictors
        for row in rows
    ]
    return BarChart(
        f"Proxies for {attribute}",
        f"How well features recover {attribute} on held-out rows. The best is "
        f"{rows[0].predictors}, with an AUC of {format_number(rows[0].auc.value, 'ratio')}.",
        labels,
        [Series("AUC", [row.auc for row in rows])],
        "AUC on held-out rows",
        "ratio",
        ReferenceLine(0.5, "chance"),
    )
