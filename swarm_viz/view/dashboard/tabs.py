"""A run's two timelines, the search and the best line, as tabs."""

import warnings
from typing import Any

from swarm_viz.runs.run import Run
from swarm_viz.runs.run_data import recording_of
from swarm_viz.view.dashboard.search_timeline import SearchTimeline
from swarm_viz.view.display.film import script
from swarm_viz.view.display.style import NO_MATH

_TABS = (
    '<div class="sv-tabs" hidden><button type="button">The search</button>'
    '<button type="button">The best line</button></div>'
)
CLOSING = "</div></div>"


def search_of(
    run: Run, sources: list[Any] | None, label: str | None = None
) -> SearchTimeline | None:
    """Return the timeline of a run's search, if it has a recording and plots are wanted."""
    if recording_of(run) is None or sources == []:
        return None
    try:
        return SearchTimeline(run, sources, label)
    except Exception as error:  # A simulator may play its best line, and fail at another.
        warnings.warn(f"Only the best line is shown: {error!r}", RuntimeWarning, stacklevel=4)
        return None


def opening(search: SearchTimeline | None, heading: str = "", autoplay: bool = False) -> str:
    """Return the HTML that comes before that of the best line. `CLOSING` comes after it."""
    tabs = "" if search is None else _TABS + search.markup(autoplay)
    style = f"<style>{script('live.css')}</style>"
    return f'<div class="swarm-viz {NO_MATH}">{style}{heading}{tabs}<div class="sv-line">'
