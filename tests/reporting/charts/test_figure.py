import itertools
import sys
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from evenhand.reporting.charts.figure import draw_figure
from tests.reporting.samples import (
    LONG_LABELS,
    MARKUP_LABELS,
    NON_LATIN_LABELS,
    PLAIN_LABELS,
    make_document,
)


def make_charts(labels=PLAIN_LABELS):
    return make_document(labels).sections[1].blocks[:4]


def test_draw_figure_puts_the_data_on_real_axes():
    chart = make_charts()[0]
    (axes,) = draw_figure(chart).axes
    assert [label.get_text() for label in axes.get_yticklabels()] == PLAIN_LABELS
    assert [bar.get_width() for bar in axes.patches] == [
        estimate.value for estimate in chart.series[0].values
    ]
    line_extents = [tuple(line.get_xdata()) for line in axes.lines]
    assert (0.48, 0.48) in line_extents
    assert all(estimate[1:] in line_extents for estimate in chart.series[0].values)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "chart", make_charts(NON_LATIN_LABELS[:5] + LONG_LABELS + MARKUP_LABELS[2:3] + ["\U0010fffd"])
)
def test_draw_figure_neither_clips_nor_overlaps_labels(chart, caplog):
    figure = draw_figure(chart)
    FigureCanvasAgg(figure).draw()
    texts = [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]
    boxes = [text.get_window_extent().padded(-2) for text in texts]
    assert all(figure.bbox.count_contains(box.corners()) == 4 for box in boxes)
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
    assert r"\U0010fffd" in [text.get_text() for text in texts]
    assert not caplog.records


def test_draw_figure_displays_in_a_notebook_without_changing_global_state():
    before = matplotlib.rcParams.copy(), "matplotlib.pyplot" in sys.modules
    with ThreadPoolExecutor(2) as pool:
        images = set(pool.map(lambda chart: draw_figure(chart)._repr_png_(), make_charts()[:1] * 2))
    assert [image[:4] for image in images] == [b"\x89PNG"]
    assert (matplotlib.rcParams.copy(), "matplotlib.pyplot" in sys.modules) == before
