import io
import math
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand.reporting.charts.figure import draw_figure
from evenhand.reporting.charts.layout import lay_out_chart
from evenhand.reporting.charts.marks import Line
from evenhand.reporting.charts.svg import render_svg
from evenhand.reporting.document import (
    BarChart,
    Estimate,
    HeatMap,
    LineChart,
    ReferenceLine,
    Series,
)
from tests.reporting.samples import (
    make_labels,
)


def extract_svg_texts(chart):
    return [element.text for element in ElementTree.fromstring(render_svg(chart)) if element.text]


def test_render_svg_aligns_a_bar_with_its_axis():
    chart = BarChart("", "", ["A", "B"], [Series("", [Estimate(0.4), Estimate(0.6)])], "")
    svg = ElementTree.fromstring(render_svg(chart))
    ticks = {element.text: element.get("x") for element in svg}
    bar = next(element for element in svg if element.get("fill-opacity"))
    corners = bar.get("d").strip("MZ").split()
    assert {corner.split(",")[0] for corner in corners} == {ticks["0%"], ticks["40%"]}


def test_bar_chart_keeps_findings_and_counts_omitted_rows():
    tones = ["good"] * 499 + ["bad"]
    chart = BarChart("", "", make_labels(500), [Series("", [Estimate(0.5)] * 500, tones=tones)], "")
    assert "Group 499" in extract_svg_texts(chart)
    assert "Showing 40 of 500 rows" in extract_svg_texts(chart)[-1]


def test_charts_do_not_draw_undefined_as_zero():
    values = [Estimate(0.2), Estimate(0.3), Estimate(None), Estimate(0.4), Estimate(0.5)]
    bars = BarChart("", "", make_labels(5), [Series("", values)], "")
    assert "n/a" in extract_svg_texts(bars)
    assert len(draw_figure(bars).axes[0].patches) == 4
    (panel,) = lay_out_chart(LineChart("", "", [Series("A", values)], "", "")).panels
    lines = [mark.points for mark in panel.marks if isinstance(mark, Line)]
    assert lines == [[(0, 0.2), (1, 0.3)], [(3, 0.4), (4, 0.5)]]


@pytest.mark.parametrize(
    "chart",
    [
        BarChart("", "", [], [], ""),
        BarChart("", "", ["A"], [Series("", [Estimate(None)])], ""),
        LineChart("", "", [Series("A", [Estimate(math.nan)], [1])], "", ""),
        HeatMap("", "", ["A"], ["B"], [[None]], [["neutral"]]),
    ],
)
def test_chart_without_defined_values_shows_a_message(chart):
    assert "nothing to draw" in extract_svg_texts(chart)[0]
    draw_figure(chart).savefig(io.BytesIO(), format="svg")


NUMBERS = st.floats(-1e9, 1e9) | st.sampled_from([None, 0.0, 1.0, math.nan, math.inf])


@given(
    st.lists(st.builds(Estimate, NUMBERS, NUMBERS, NUMBERS), min_size=1, max_size=4),
    st.sampled_from(["percent", "count", "points", "ratio", "number"]),
    st.none() | st.just(ReferenceLine(0.8, "Limit")),
)
def test_lay_out_chart_keeps_every_point_inside_the_drawing(values, unit, reference_line):
    series = [Series("A", values)]
    for chart in (
        BarChart("", "", make_labels(len(values)), series, "", unit, reference_line),
        LineChart("", "", series, "", "", y_unit=unit, y_reference_line=reference_line),
    ):
        drawing = lay_out_chart(chart, 350)
        for panel in drawing.panels:
            points = [
                panel.transform_point(point)
                for mark in panel.marks
                for point in getattr(mark, "points", ())
            ]
            assert all(0 <= x <= 350 and 0 <= y <= drawing.height for x, y in points)


@pytest.mark.parametrize("width", [350, 720])
def test_line_chart_labels_every_step_of_a_funnel(width):
    steps = ["Applications", "Phone screen", "Final interview with the panel"]
    series = [Series("A", [Estimate(1.0), Estimate(0.5), Estimate(0.2)])]
    chart = LineChart("", "", series, "", "", x_labels=steps)
    (panel,) = lay_out_chart(chart, width).panels
    assert [" ".join(lines) for _, lines in panel.x_ticks] == steps


def test_heat_map_does_not_round_up_to_its_threshold():
    chart = HeatMap("", "", ["A"], ["B", "C"], [[0.898, 1.0]], [["bad", "neutral"]], threshold=0.9)
    assert "0.898" in extract_svg_texts(chart)
