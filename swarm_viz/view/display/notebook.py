"""Making HoloViews objects show, and live ones move, in a notebook with no set-up call."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import holoviews as hv

from swarm_viz.compat import is_loaded
from swarm_viz.runs.progress import in_notebook
from swarm_viz.view.display import front_end
from swarm_viz.view.display.layout import Layout
from swarm_viz.view.display.pane import Pane
from swarm_viz.view.display.plot_pane import panes_of, streams_of
from swarm_viz.view.display.sketch import is_ours
from swarm_viz.view.display.transport import Transport

MAX_OUTPUTS = 100
_IDLE_SECONDS = 3.0


@dataclass(eq=False)
class SearchState:
    """Tells the plots of a feed when its search is over, so that they can keep its picture."""

    is_over: bool = False
    when_over: set[Callable[[], None]] = field(default_factory=set)

    def end(self) -> None:
        """Say that the search has sent its last data."""
        self.is_over = True
        for callback in list(self.when_over):
            callback()


class LivePipe(hv.streams.Pipe):  # type: ignore[misc]
    """A HoloViews Pipe whose plots paint in a notebook while a cell is still running.

    Attributes:
        search: The state of the search that feeds it, if one does.
    """

    search: SearchState | None = None

    def __init__(self, data: Any = None, **params: Any) -> None:
        super().__init__(data=data, **params)
        prepare_notebook()


class Cells:
    """Knows which cell made which output, and closes a cell's outputs when it runs again.

    Attributes:
        execution: Counts the runs of cells.
    """

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._closers: deque[tuple[str, Callable[[], None]]] = deque()
        self.when_cell_ends: set[Callable[[], None]] = set()
        self.is_running, self.execution = True, 0
        shell.events.register("pre_run_cell", self._begin)
        shell.events.register("post_run_cell", self._end)

    @property
    def present(self) -> str:
        """What tells the running cell from others: its id, or its code where it has none."""
        request = self._shell.kernel.get_parent()
        metadata = request.get("metadata", {})
        cell = metadata.get("cellId") or metadata.get("colab", {}).get("cell_id")
        return str(cell or request.get("content", {}).get("code"))

    def own(self, close: Callable[[], None]) -> None:
        """Call `close` when the present cell runs again, or when many newer outputs exist."""
        self._closers.append((self.present, close))
        if len(self._closers) > MAX_OUTPUTS:
            self._closers.popleft()[1]()

    def _begin(self, _info: object) -> None:
        self.is_running, present = True, self.present
        self.execution += 1
        for entry in [entry for entry in self._closers if entry[0] == present]:
            self._closers.remove(entry)
            entry[1]()

    def _end(self, _result: object) -> None:
        self.is_running = False
        while self.when_cell_ends:
            self.when_cell_ends.pop()()


@cache
def cells() -> Cells:
    """Return the one record of this notebook's cells."""
    from IPython.core.getipython import get_ipython

    shell: Any = get_ipython()
    printers = shell.display_formatter.ipython_display_formatter
    theirs = printers.for_type(hv.core.Dimensioned)
    printers.for_type(hv.core.Dimensioned, partial(_display, theirs))
    return Cells(shell)


def prepare_notebook() -> None:
    """In a notebook, take on the display of this package's plots. It prints and loads nothing."""
    if in_notebook():
        cells()


class DisplayedPlot:
    """A displayed HoloViews object: live while data comes, and a picture between such times.

    It shows one search of a feed. A later search goes to the plots that are displayed for it.

    Attributes:
        output: What carries it to the page.
    """

    def __init__(self, plot: Any, make: Callable[[Layout], Transport] = front_end.show) -> None:
        self._layout = Layout(panes_of(plot))
        self._layout.state = "waiting" if streams_of(plot) else "ended"
        self._timer: asyncio.TimerHandle | None = None
        self._searches = {search for pane in self._layout.panes for search in _searches_of(pane)}
        self._searches.discard(None)
        self.output = make(self._layout)
        self.output.on_close = self._close
        if in_notebook():
            cells().own(self.output.close)
        if streams_of(plot):
            self._settle_later()
        for pane in self._layout.panes:
            pane.on_stale = self._refresh
        for search in self._searches:
            search.when_over.add(self._keep_ended)

    def _refresh(self, pane: Pane) -> None:
        if self._layout.is_due(pane):
            self.output.update()
        self._settle_later()

    def _settle_later(self) -> None:
        self._cancel_timer()
        if in_notebook() and cells().is_running:
            cells().when_cell_ends.add(self._settle)
        else:  # The data comes from a background task, or this is marimo.
            with suppress(RuntimeError):
                self._timer = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._settle)

    def _settle(self) -> None:
        self._keep_ended()
        self.output.end()

    def _keep_ended(self) -> None:
        for pane in self._layout.panes:
            if pane.streams and all(search and search.is_over for search in _searches_of(pane)):
                pane.draw()
                pane.close()
                self.output.update()

    def _cancel_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()

    def _close(self) -> None:
        self._cancel_timer()
        if in_notebook():
            cells().when_cell_ends.discard(self._settle)
        for search in self._searches:
            search.when_over.discard(self._keep_ended)
        self._layout.close()


def _searches_of(pane: Pane) -> list[Any]:
    return [stream.search if isinstance(stream, LivePipe) else None for stream in pane.streams]


def _display(theirs: Callable[[Any], None] | None, plot: Any) -> None:
    streams, is_set_up = streams_of(plot), is_loaded(hv.extension)
    needs_widgets = any(plot.traverse(lambda part: bool(part.kdims), [hv.HoloMap]))
    needs_answers = not all(isinstance(stream, hv.streams.Pipe) for stream in streams)
    is_fed = any(isinstance(stream, LivePipe) for stream in streams)
    # A user's Buffer may be fed by a Feed's stream. Without a set-up, nothing else would show it.
    is_stray = bool(streams) and not needs_answers and not is_set_up
    wants_bokeh = hv.Store.current_backend == "bokeh" or not is_set_up
    is_for_us = is_fed or is_stray or (wants_bokeh and is_ours(plot))
    if is_for_us and not (needs_widgets or needs_answers):
        DisplayedPlot(plot)
        return
    if is_for_us and not is_set_up:
        hv.extension("bokeh", inline=True, logo=False)
    if theirs is None:
        raise NotImplementedError  # This tells IPython to ask HoloViews.
    theirs(plot)
