"""What all figures share."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

from etabli.core.phrases import separate_thousands
from etabli.report.style import SQUARE, Chart, set_date_ticks, set_unit_square


@pytest.mark.filterwarnings("error")
def test_any_span_of_dates_has_a_few_ticks():
    axes, start = Figure().add_subplot(), np.datetime64("2020-01-17T05:00:00")
    set_date_ticks(axes)
    for seconds in np.geomspace(5, 6e9, 600).astype(int):
        axes.set_xlim(start, start + seconds)
        low, high = axes.get_xlim()
        assert 2 <= sum(low <= tick <= high for tick in axes.get_xticks()) <= 9, seconds


@pytest.mark.parametrize("title", ["ROC on the test", "Its target\nROC on the test"])
@pytest.mark.parametrize("lines", [0, 1, 5])
def test_known_margins_hold_the_title_the_labels_and_a_legend(tmp_path, title, lines):
    drawn = []

    def draw(axes):
        drawn.append(axes)
        set_unit_square(axes, "Share of rows", "Share of positives", title)
        for number in range(lines):
            axes.plot([0, 1], [0, 1], label=f"model {number}")
        if lines:
            axes.figure.legend(loc="outside lower center", ncols=3)

    Chart("roc", "", draw, SQUARE).save(path := tmp_path / "roc.png")
    (axes,), (width, height) = drawn, Image.open(path).size
    box = axes.get_tightbbox()
    floor = max((one.get_window_extent().y1 for one in axes.figure.legends), default=0)
    assert box.x0 >= 0 and box.x1 <= width and box.y0 >= floor and box.y1 <= height


def test_ticks_have_commas_between_thousands_unless_they_are_years(tmp_path):
    drawn = []

    def draw(axes):
        drawn.append(axes)
        axes.plot([1900, 2000], [100_000, 300_000])

    Chart("effect", "", draw).save(tmp_path / "effect.png")
    assert "1920" in [label.get_text() for label in drawn[0].get_xticklabels()]
    assert "200,000" in [label.get_text() for label in drawn[0].get_yticklabels()]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["-12345.6789", "0.12345", "2000"], ["-12,345.6789", "0.12345", "2,000"]),
        (["under 500", "500 to 2000"], ["under 500", "500 to 2,000"]),
        (["0", "1950 to 2007.5"], ["0", "1950 to 2007.5"]),
        (["2024-12-31", "A12345", "012345"], ["2024-12-31", "A12345", "012345"]),
    ],
)
def test_commas_go_into_quantities_only(texts, expected):
    assert separate_thousands(texts) == expected
