"""Dates along a curve are drawn as dates."""

import holoviews as hv
import numpy as np
import pandas as pd
import pytest
from bokeh.models import DatetimeAxis, DatetimeTickFormatter

import swarm_viz as sv
from swarm_viz.view.display.plot_pane import PlotPane
from swarm_viz.view.display.still import Still

TIMES = pd.date_range("2025-03-01 09:00", periods=4, freq="D")
VALUES = [3.0, 1.0, 4.0, 1.0]

pytestmark = pytest.mark.filterwarnings("error:A branch of the stream failed")


def emit(stream, index=TIMES):
    stream.emit(stream.example)
    for time, value in zip(index, VALUES, strict=True):
        stream.emit(pd.DataFrame({"loss": [value]}, index=[time]))


@pytest.mark.parametrize(
    "derive",
    [
        lambda x: x,
        lambda x: x.cummin(),
        lambda x: x.rolling("2D").mean(),
        lambda x: x.mean(),
        lambda x: x.window(n=9).full(),
    ],
)
def test_a_stream_with_dates_has_a_date_axis(derive):
    stream = sv.streams.row_stream({"loss": float}, index="time")
    plot = sv.plots.curve(derive(stream.loss))
    emit(stream)
    assert isinstance(hv.render(plot, backend="bokeh").xaxis[0], DatetimeAxis)
    assert list(plot[()].dimension_values(0)) == list(TIMES)


@pytest.mark.parametrize("is_overlay", [False, True])
def test_a_plot_that_was_shown_before_its_first_row_turns_to_dates(is_overlay):
    stream = sv.streams.row_stream({"loss": float}, index="time")
    plot = sv.plots.curve(stream.loss)
    pane = PlotPane(plot * sv.plots.curve(stream.loss.cummin()) if is_overlay else plot)
    pane._draw()
    emit(stream)
    pane._draw()
    assert isinstance(pane.document.roots[0].xaxis[0].formatter, DatetimeTickFormatter)


@pytest.mark.parametrize(
    ("places", "drawn"),
    [
        (TIMES.as_unit("s"), TIMES),
        (TIMES.as_unit("ns"), TIMES),
        (TIMES.tz_localize("Asia/Tokyo"), TIMES),
        (TIMES.to_period("D"), TIMES.normalize()),
        (TIMES.date, TIMES.normalize()),
        (TIMES - TIMES[0], 86_400 * np.arange(4)),
    ],
)
def test_every_kind_of_time_as_an_index_or_a_column(places, drawn):
    indexed = sv.plots.curve(pd.Series(VALUES, index=places))
    column = sv.plots.curve(pd.DataFrame({"time": places, "loss": VALUES}), x="time")
    assert list(indexed.dimension_values(0)) == list(column.dimension_values(0)) == list(drawn)


def test_text_along_the_axis_is_refused():
    with pytest.raises(ValueError, match=r"numbers or dates.*pd\.to_datetime"):
        sv.plots.curve(pd.Series(VALUES, index=TIMES.astype(str)))


def test_the_saved_picture_of_a_curve_has_dates_too():
    svg = Still([sv.plots.curve(pd.Series(VALUES, index=TIMES))]).svg()
    assert "2025-Mar" in str(svg)
