"""The live view behind `watch`."""

import sys
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import holoviews as hv
import panel as pn

from swarm_viz.runs.observers.bars import showing_checks
from swarm_viz.runs.observers.interrupts import gentle_interrupts
from swarm_viz.runs.progress import in_notebook
from swarm_viz.runs.run import Run
from swarm_viz.swarm.checks import choice, flag, whole_number
from swarm_viz.swarm.reports import Phase, Report
from swarm_viz.tasks.objects.pickling import copier_of
from swarm_viz.tasks.registry import as_portable
from swarm_viz.view.dashboard import server, status
from swarm_viz.view.dashboard.driver import Driver
from swarm_viz.view.dashboard.pace import Pace, checked_pace
from swarm_viz.view.dashboard.session import Session
from swarm_viz.view.dashboard.view import PlotSource, View, checked_plots, default_plots
from swarm_viz.view.display import front_end
from swarm_viz.view.display.notebook import cells
from swarm_viz.view.display.plot_pane import streams_of
from swarm_viz.view.display.transport import Transport
from swarm_viz.view.streams.feed import Feed

_OUTSIDE_A_NOTEBOOK = (
    "For a live view, run this in a Jupyter or marimo notebook, put an sv.Dashboard(...) into a "
    "Panel layout, or use sv.Dashboard(...).serve() or `swarm-viz serve`."
)
_IN_VOILA = "Voila shows a cell once it has ended. For a live view, use sv.Dashboard(...).start()."


class Dashboard:
    """A live view of a search, in a notebook or as a web page. It never changes the result.

    It is a component: display it in Jupyter, marimo or Voila, or put it into a Panel layout.

    Args:
        planner: A planner, a Feed, or anything else that `plan` takes.
        plots: What to show; by default, what suits the task. Each is the name of a function of
            `plots`, a function that takes a Feed and gives a HoloViews object, or such an object.
        title: The heading; by default the task's name.
        mode: "widget" for real plots, or "image" for Jupyter front ends that run no script.
        pace: Search at most this many epochs a second, from 0.1 up. At 2 or fewer, each phase of
            a swarm has its own picture.
        **options: As for `plan`.

    Attributes:
        feed: The streams behind the plots.
        planner: The planner.
    """

    def __init__(
        self,
        planner: Any,
        /,
        plots: PlotSource | Sequence[PlotSource] | None = None,
        *,
        title: str | None = None,
        mode: str = "widget",
        pace: float | None = None,
        **options: Any,
    ) -> None:
        self._plots, self._pace = checked_plots(plots), checked_pace(pace)
        self._mode = choice("mode", mode, ["widget", "image"])
        if isinstance(planner, Feed):
            planner.planner.configure(**options)
        self.feed = planner if isinstance(planner, Feed) else Feed(planner, **options)
        self.planner = self.feed.planner
        if plots is None and self._mode == "image":
            self._plots = default_plots(self.feed, as_images=True)
        self._recipe = (self.planner if isinstance(planner, Feed) else planner, options)
        self._title = self.planner.env.name if title is None else str(title)
        self._session = Session(self.feed, self._plots, self._title, self._pace)
        self._own_output: Transport | None = None  # The one that `start` made.
        self._shown_by: object = None

    def run(self, *, progress: bool = True) -> Run:
        """Search while showing the view, and return the result. An interrupt returns it early.

        Args:
            progress: Outside a notebook, where there is no view, show a progress bar.
        """
        with gentle_interrupts():  # One that comes while the view is built ends the search.
            return self._run(progress)

    def _run(self, progress: bool) -> Run:
        self._session.stop()
        self._session.release_all()
        self._take_over()
        if not front_end.has_front_end():
            if flag("progress", progress):
                print(_OUTSIDE_A_NOTEBOOK, file=sys.stderr)
            return self.planner.run(progress=progress)
        if front_end.in_voila():
            print(_IN_VOILA)
        self.feed.begin()
        view = View(self.feed, self._plots, self._title, self._pace is not None)
        view.layout.state = "running"
        output, note = front_end.show(view.layout, is_plain=self._mode == "image"), None

        try:
            with showing_checks(True):
                return self._search(view, output)
        except Exception as error:
            note = f"The search failed with {type(error).__name__}"
            raise
        finally:
            try:
                self.feed.finish()
                view.report(note)
                view.layout.state = "ended"
                output.end()
            finally:
                view.close()

    def _search(self, view: View, output: Transport) -> Run:
        pace = None if self._pace is None else Pace(self.feed, self._pace)

        def draw(everything: bool) -> None:
            view.report(status.phase_note(pace.phase if pace else None, self.planner.epoch))
            output.update(everything)

        def show(event: Phase | Report) -> None:
            if pace is not None:
                pace.show(event, draw)
                pace.wait()
            elif isinstance(event, Report) and self.feed.take(event):
                draw(everything=False)

        on_phase = show if pace is not None and pace.shows_phases else None
        return self.planner.run(on_report=show, on_phase=on_phase)

    def start(self, *, paused: bool = False) -> Self:
        """Search in the background, with buttons and sliders, and return at once.

        Other cells can run meanwhile. Running this cell again ends the old search.

        Args:
            paused: Wait after the first move, to go on step by step.
        """
        paused = flag("paused", paused)
        if not server.has_event_loop():
            if self._session.loop is None:
                raise RuntimeError("start() needs a notebook. In a script, use run() or serve().")
            return server.call_on(self._session.loop, partial(self.start, paused=paused))
        self._take_over()
        self._session.start(paused, is_shown=front_end.has_front_end())
        if front_end.has_front_end():
            self._own_output = self._show(owns_search=True)
        return self

    def serve(
        self, port: int = 0, *, address: str = "127.0.0.1", show: bool = False
    ) -> server.Site:
        """Serve the dashboard as a web page, where each visitor gets a search of their own.

        In a script this blocks until an interrupt. In a notebook it returns at once, and what it
        returns has a `url` and a `stop()`.

        Args:
            port: The port; by default a free one. The address is printed, with its token.
            address: The interface to listen on.
            show: Open the page in a browser.
        """
        port = whole_number("port", port, 0, 65_535)
        if any(isinstance(p, hv.core.Dimensioned) and streams_of(p) for p in self._plots or []):
            raise TypeError("Each visitor has a Feed: pass live plots as functions that take it.")
        task, options = self._recipe
        task = as_portable(task)
        try:
            copy = None if isinstance(task, str) or callable(task) else copier_of(task)
        except Exception as error:
            raise TypeError(
                f"Each visitor needs a copy of the planner, which cannot be pickled ({error}). "
                "Pass a function that makes it: Dashboard(lambda: ...)."
            ) from error

        def new_session() -> Session:
            feed = Feed(task if copy is None else copy(), **options)
            return Session(feed, self._plots, self._title, self._pace)

        def open_site() -> server.Site:
            site = server.Site(new_session, self._title, address, port)
            if in_notebook():
                cells().own(site.stop)
            return site

        return server.serve(open_site, flag("show", show))

    # What the controls do, for code.

    def pause(self) -> None:
        """Wait at the end of the present epoch."""
        self._started().pause()

    def resume(self) -> None:
        """Go on after a pause."""
        self._started().resume()

    def step(self, unit: str = "epoch") -> None:
        """Go on to the end of one "epoch" or one "phase", and wait there."""
        self._started().step(choice("unit", unit, ["epoch", "phase"]))

    def steer(self, **settings: float) -> None:
        """Change `reward_scale`, `distance_scale` or `n_walkers`, and move their sliders."""
        self._session.steer(**settings)

    def stop(self) -> None:
        """End the search that `start` began."""
        driver, loop = self._started(), self._session.loop
        if loop is None or server.has_event_loop():
            driver.abort()
        else:
            server.call_on(loop, driver.abort)

    def result(self) -> Run:
        """Return the best so far. If the search failed, raise its error."""
        if (driver := self._session.driver) is not None and driver.error is not None:
            raise driver.error
        return self.planner.result()

    async def wait(self) -> Run:
        """Return the result when the search ends: `run = await dashboard.wait()`."""
        await self._started().wait()
        return self.result()

    # How Jupyter, marimo and Panel show it.

    def _ipython_display_(self) -> None:
        if not in_notebook():
            print(f"A dashboard of {self._title}. Call its run() or serve().")
        elif self._shown_by != cells().execution:  # `start()` has shown it already.
            self._show()

    def _display_(self) -> Any:
        output: Any = self._own_output  # A cell often ends with `start()`.
        if output is None or output.is_closed:
            output = self._session.show(partial(front_end.marimo_output, has_controls=True))
        return output.widget

    def __panel__(self) -> Any:
        return server.component_of(self._session)

    def _started(self) -> Driver:
        if self._session.driver is None:
            raise RuntimeError("This dashboard is not running; call start() first.")
        return self._session.driver

    def _take_over(self) -> None:
        self._session.reset()
        if self._own_output is not None:  # It keeps what it shows of its own search.
            self._session.release(self._own_output)
        self._own_output = self._shown_by = None

    def _show(self, owns_search: bool = False) -> Transport:
        make = partial(front_end.show, is_plain=self._mode == "image", has_controls=True)
        output = self._session.show(make, owns_search)
        if in_notebook():
            self._shown_by = cells().execution
            cells().own(output.close)
        return output


class _DashboardPane(pn.pane.Placeholder):  # type: ignore[misc]
    """Without a kind of pane that applies, `pn.bind` would show a dashboard as text."""

    priority = 0.9

    @classmethod
    def applies(cls, obj: object) -> bool:
        return isinstance(obj, Dashboard)
