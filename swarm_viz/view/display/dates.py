"""Dates on the x axis of a live plot, which may have been drawn before its first row came."""

from typing import Any

from bokeh.models import DatetimeAxis, DatetimeTicker, HoverTool, Line


def show_dates(figure: Any) -> None:
    """If a line of a Bokeh figure runs along dates, make its axis and its hover box show dates."""
    for renderer in getattr(figure, "renderers", ()):  # A table has none.
        if not isinstance(line := getattr(renderer, "glyph", None), Line):
            continue
        places = renderer.data_source.data.get(line.x)
        if hasattr(places, "dtype") and places.dtype.kind == "M":
            _format_as_dates(figure, line.x)


def _format_as_dates(figure: Any, column: str) -> None:
    for axis in figure.xaxis:
        if not isinstance(axis.ticker, DatetimeTicker):
            usual = DatetimeAxis()
            axis.update(ticker=usual.ticker, formatter=usual.formatter)
            figure.xgrid.ticker = usual.ticker
    field = f"@{{{column}}}"
    for tool in figure.tools:
        if isinstance(tool, HoverTool) and isinstance(tool.tooltips, list):
            tips = [(k, f"{v}{{%F %T}}" if v == field else v) for k, v in tool.tooltips]
            if tips != tool.tooltips:
                tool.update(tooltips=tips, formatters={**tool.formatters, field: "datetime"})
