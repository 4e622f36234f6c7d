"""Making HoloViews objects show, and live ones move, in a notebook with no set-up call."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import holoviews as hv

from swarm_viz.display.board import Board
from swarm_viz.display.panel import Panel, panels_of, streams_of
from swarm_viz.display.sketch import Sketch
from swarm_viz.runs.progress import in_notebook

MAX_OUTPUTS = 100
_IDLE_SECONDS = 3.0


class LivePipe(hv.streams.Pipe):  # type: ignore[misc]
    """A HoloViews Pipe whose plots paint in a notebook while a cell is still running."""

    def __init__(self, data: Any = None, **params: Any) -> None:
        super().__init__(data=data, **params)
        prepare_notebook()


class Cells:
    """Knows which cell made which output, and closes a cell's outputs when it runs again."""

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._closers: deque[tuple[str, Callable[[], None]]] = deque()
        self.when_cell_ends: set[Callable[[], None]] = set()
        self.is_running = True
        shell.events.register("pre_run_cell", self._begin)
        shell.events.register("post_run_cell", self._end)

    @property
    def present(self) -> str:
        """What tells the running cell from others: its id, or its code where it has none."""
        request = self._shell.kernel.get_parent()
        cell = request.get("metadata", {}).get("cellId")
        return str(cell or request.get("content", {}).get("code"))

    def own(self, close: Callable[[], None]) -> None:
        """Call `close` when the present cell runs again, or when many newer outputs exist."""
        self._closers.append((self.present, close))
        if len(self._closers) > MAX_OUTPUTS:
            self._closers.popleft()[1]()

    def _begin(self, _info: object) -> None:
        self.is_running, present = True, self.present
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


class Shown:
    """A displayed HoloViews object: live while data comes, and a picture between such times."""

    def __init__(self, plot: Any) -> None:
        from swarm_viz.display.outputs import WidgetOutput

        self._board = Board(panels_of(plot))
        self._board.draw()
        self._output = WidgetOutput(self._board)
        self._timer: asyncio.TimerHandle | None = None
        cells().own(self._close)
        if streams_of(plot):
            self._output.update()
            cells().when_cell_ends.add(self._output.settle)
            for panel in self._board.panels:
                panel.on_stale = self._refresh
        else:
            self._output.load()
            self._output.settle()

    def _refresh(self, panel: Panel) -> None:
        if self._board.is_due(panel):
            with self._board.changing():
                panel.draw()
            self._output.update()
        if cells().is_running:
            cells().when_cell_ends.add(self._output.settle)
        self._cancel_timer()
        if not cells().is_running:  # The data comes from a background task.
            with suppress(RuntimeError):
                loop = asyncio.get_running_loop()
                self._timer = loop.call_later(_IDLE_SECONDS, self._output.settle)

    def _cancel_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()

    def _close(self) -> None:
        self._cancel_timer()
        cells().when_cell_ends.discard(self._output.settle)
        self._output.close()


def _is_ours(plot: Any) -> bool:
    def has_our_hook(part: Any) -> bool:
        hooks = hv.Store.lookup_options("bokeh", part, "plot").kwargs.get("hooks", [])
        return any(isinstance(getattr(hook, "__self__", None), Sketch) for hook in hooks)

    is_fed = any(isinstance(stream, LivePipe) for stream in streams_of(plot))
    return is_fed or any(plot.traverse(has_our_hook, [hv.Element]))


def _display(theirs: Callable[[Any], None] | None, plot: Any) -> None:
    streams, is_set_up = streams_of(plot), getattr(hv.extension, "_loaded", False)
    needs_widgets = any(plot.traverse(lambda part: bool(part.kdims), [hv.HoloMap]))
    needs_answers = not all(isinstance(stream, hv.streams.Pipe) for stream in streams)
    # A user's Buffer may be fed by a Feed's stream. Without a set-up, nothing else would show it.
    is_ours = _is_ours(plot) or (bool(streams) and not needs_answers and not is_set_up)
    if is_ours and not (needs_widgets or needs_answers):
        Shown(plot)
        return
    if is_ours and not is_set_up:
        hv.extension("bokeh", inline=True, logo=False)
    if theirs is None:
        raise NotImplementedError  # This tells IPython to ask HoloViews.
    theirs(plot)
