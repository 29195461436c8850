"""The layout of any chart, by its type."""

from evenhand.reporting.charts.bar_chart import add_bar_chart
from evenhand.reporting.charts.drawing import Drawing
from evenhand.reporting.charts.heat_map import add_heat_map
from evenhand.reporting.charts.line_chart import add_line_chart
from evenhand.reporting.document import BarChart, Chart, HeatMap, LineChart

DEFAULT_CHART_WIDTH = 720


def lay_out_chart(
    chart: Chart, width: int = DEFAULT_CHART_WIDTH, *, include_title: bool = False
) -> Drawing:
    """Lay out `chart` in `width` CSS pixels."""
    drawing = Drawing(width)
    if include_title:
        drawing.add_text(chart.title, font_size=15, is_bold=True)
        drawing.height += 8
    match chart:
        case BarChart():
            add_bar_chart(chart, drawing)
        case LineChart():
            add_line_chart(chart, drawing)
        case HeatMap():
            add_heat_map(chart, drawing)
    drawing.height += 4
    return drawing
