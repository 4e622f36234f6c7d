"""The live view behind `watch`."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import holoviews as hv

from swarm_viz.core.checks import choice, flag, whole_number
from swarm_viz.core.pickling import copier_of
from swarm_viz.core.reports import Report
from swarm_viz.dashboard import server
from swarm_viz.dashboard.controls import Controls
from swarm_viz.dashboard.driver import Driver
from swarm_viz.dashboard.view import PlotSource, View, checked_plots
from swarm_viz.display.notebook import cells
from swarm_viz.display.panel import streams_of
from swarm_viz.planners.base import Planner
from swarm_viz.planners.interrupts import gentle_interrupts
from swarm_viz.planners.swarm_base import SwarmBase
from swarm_viz.runs.progress import in_notebook
from swarm_viz.runs.run import Run
from swarm_viz.search.reporting import showing_checks
from swarm_viz.streams.feed import Feed

if TYPE_CHECKING:
    from swarm_viz.display.outputs import Output

# The event loop holds its tasks only weakly.
_running: dict[Planner, Driver] = {}


class Dashboard:
    """A live view of a search, in a notebook or as a web page. It never changes the result.

    Args:
        planner: A planner, a Feed, or anything else that `plan` takes.
        plots: What to show; by default, what suits the task. Each is the name of a function of
            `plots`, a function that takes a Feed and gives a HoloViews object, or such an object.
        title: The heading; by default the task's name.
        mode: "widget" for real plots, or "image" for front ends without widgets.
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
        **options: Any,
    ) -> None:
        self._plots = checked_plots(plots)
        self._mode = choice("mode", mode, ["widget", "image"])
        if isinstance(planner, Feed):
            planner.planner.configure(**options)
        self.feed = planner if isinstance(planner, Feed) else Feed(planner, **options)
        self.planner = self.feed.planner
        self._recipe = (self.planner if isinstance(planner, Feed) else planner, options)
        self._title = self.planner.env.name if title is None else str(title)
        self._driver: Driver | None = None
        self._controls: Controls | None = None

    def run(self, *, progress: bool = True) -> Run:
        """Search while showing the view, and return the result. An interrupt returns it early.

        Args:
            progress: Outside a notebook, where there is no view, show a progress bar.
        """
        with gentle_interrupts():  # One that comes while the view is built ends the search.
            return self._run(progress)

    def _run(self, progress: bool) -> Run:
        self._take_over()
        if not in_notebook():
            if flag("progress", progress):
                print(
                    "For a live view, run this in a Jupyter notebook, or use "
                    "sv.Dashboard(...).serve() or `swarm-viz serve`.",
                    file=sys.stderr,
                )
            return self.planner.run(progress=progress)
        self.feed.begin()
        view = View(self.feed, self._plots, self._title)
        output, note = self._open(view, expects_answers=False), None

        def show(report: Report) -> None:
            if self.feed.take(report):
                view.draw()
                output.update()

        try:
            with showing_checks(True):
                return self.planner.run(on_report=show)
        except Exception as error:
            note = f"The search failed with {type(error).__name__}"
            raise
        finally:
            try:
                self.feed.finish()
                view.report(note)
                output.settle()
            finally:
                view.close()
                output.close()

    def start(self, *, paused: bool = False) -> Self:
        """Search in the background, with buttons and sliders, and return at once.

        Other cells can run meanwhile. Running this cell again ends the old search.

        Args:
            paused: Wait after the first move, to go on step by step.
        """
        if not server.has_event_loop():
            raise RuntimeError("start() needs a notebook. In a script, use run() or serve().")
        self._take_over()
        driver = self._driver = Driver(self.feed, flag("paused", paused))
        _running[self.planner] = driver
        driver.start()
        driver.on_end = self._forget
        if in_notebook():
            self._show_with_controls(driver)
        return self

    def serve(
        self, port: int = 0, *, address: str = "127.0.0.1", show: bool = False
    ) -> server.Site:
        """Serve the dashboard as a web page, where each visitor gets a search of their own.

        In a script this blocks until an interrupt. In a notebook it returns at once, and what it
        returns has a `url` and a `stop()`.

        Args:
            port: The port; by default a free one. The address is printed.
            address: The interface to listen on. The page has no password.
            show: Open the page in a browser.
        """
        port = whole_number("port", port, 0, 65_535)
        if any(isinstance(p, hv.core.Dimensioned) and streams_of(p) for p in self._plots or []):
            raise TypeError("Each visitor has a Feed: pass live plots as functions that take it.")
        task, options = self._recipe
        try:
            copy = None if isinstance(task, str) or callable(task) else copier_of(task)
        except Exception as error:
            raise TypeError(
                f"Each visitor needs a copy of the planner, which cannot be pickled ({error}). "
                "Pass a function that makes it: Dashboard(lambda: ...)."
            ) from error

        def new_feed() -> Feed:
            return Feed(task if copy is None else copy(), **options)

        def open_site() -> server.Site:
            site = server.Site(new_feed, self._plots, self._title, address, port)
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
        if not isinstance(self.planner, SwarmBase):
            raise TypeError(f"{type(self.planner).__name__} has no settings to steer.")
        self.planner.steer(**settings)
        if self._controls is not None:
            self._controls.show(settings)

    def stop(self) -> None:
        """End the search that `start` began."""
        self._started().abort()

    def result(self) -> Run:
        """Return the best so far. If the search failed, raise its error."""
        if self._driver is not None and self._driver.error is not None:
            raise self._driver.error
        return self.planner.result()

    async def wait(self) -> Run:
        """Return the result when the search ends: `run = await dashboard.wait()`."""
        await self._started().wait()
        return self.result()

    def _ipython_display_(self) -> None:
        if self._driver is None:
            print(f"A dashboard of {self._title}. Call its run(), start() or serve().")

    def _started(self) -> Driver:
        if self._driver is None:
            raise RuntimeError("This dashboard is not running; call start() first.")
        return self._driver

    def _take_over(self) -> None:
        if self.planner in _running:
            _running[self.planner].abort()
        self._driver = self._controls = None

    def _forget(self) -> None:
        _running.pop(self.planner, None)

    def _open(self, view: View, expects_answers: bool) -> "Output":
        from swarm_viz.display.outputs import Output, WidgetOutput

        is_plain = self._mode == "image"
        output = Output(view.board) if is_plain else WidgetOutput(view.board, expects_answers)
        output.update()
        return output

    def _show_with_controls(self, driver: Driver) -> None:
        controls = self._controls = Controls(driver)
        view = View(self.feed, self._plots, self._title, controls.row)
        output = self._open(view, expects_answers=True)

        def show(is_waiting: bool) -> None:
            if is_waiting or output.is_heard:
                view.draw(controls.refresh(), everything=is_waiting)
                output.update()

        def end() -> None:
            self._forget()
            try:
                view.report(controls.refresh())
                output.settle()
            finally:
                view.close()

        def replace() -> None:
            driver.abort()
            output.close()

        driver.on_news, driver.on_end = show, end
        cells().own(replace)
