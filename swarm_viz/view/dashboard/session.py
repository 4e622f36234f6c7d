"""A search in the background, with the places that show it and the controls that act on it."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from swarm_viz.planners.base import Planner
from swarm_viz.planners.swarm_base import SwarmBase
from swarm_viz.runs.options import MAX_SEED
from swarm_viz.runs.run import Run
from swarm_viz.view.dashboard import status
from swarm_viz.view.dashboard.controls import Control, buttons, running_buttons, sliders_of
from swarm_viz.view.dashboard.driver import Driver
from swarm_viz.view.dashboard.view import View
from swarm_viz.view.display.layout import Layout
from swarm_viz.view.display.transport import Transport
from swarm_viz.view.streams.feed import Feed

# The event loop holds its tasks only weakly.
running: dict[Planner, Driver] = {}


class Session:
    """One feed's searches, one after the other. Nothing is drawn until a place shows them.

    Attributes:
        driver: That of the last search, if one was started here.
        loop: The event loop of the server that shows it, if one does.
        may_start: Raises if a page's wish for a search is to be refused.
    """

    def __init__(
        self, feed: Feed, plots: list[Any] | None, title: str, pace: float | None = None
    ) -> None:
        self.feed, self._plots, self._title, self._pace = feed, plots, title, pace
        self.driver: Driver | None = None
        self.loop: asyncio.AbstractEventLoop | None = None
        self.may_start: Callable[[], None] = lambda: None
        self._view: View | None = None
        self._transports: list[Transport] = []
        self._sliders: dict[str, Control] = {}
        self._run: Run | None = None

    @property
    def is_running(self) -> bool:
        """Whether its search has begun and not ended."""
        return self.driver is not None and not self.driver.is_done

    def start(self, paused: bool = False, is_shown: bool = False) -> None:
        """Begin a search, and end any other of the same planner.

        Args:
            paused: Wait after the first move.
            is_shown: Whether a place is about to show it, whose plots must get every row.
        """
        self.reset()
        driver = self.driver = Driver(self.feed, paused, self._pace)
        self.feed.begin()
        self._sliders = sliders_of(self.feed.planner)
        if is_shown or self._transports:
            self._open_view()
        running[self.feed.planner] = driver
        driver.on_change, driver.on_end = self._draw, self._end
        driver.start()
        if not driver.is_done:
            self._draw(everything=True)

    def stop(self) -> None:
        """End the planner's search, whoever began it."""
        if self.feed.planner in running:
            running[self.feed.planner].abort()

    def reset(self) -> None:
        """End the planner's search, and forget it."""
        self.stop()
        if self._view is not None:
            self._view.close()
        self.driver = self._view = self._run = None

    def show(self, make: Callable[[Layout], Transport], owns_search: bool = False) -> Transport:
        """Show the search in one more place.

        The search ends when the last place closes, or one that owns it.
        """
        view = self._view or self._open_view()
        self._describe(view)
        transport = make(view.layout)
        transport.on_command, transport.on_unseen = self.obey, partial(self._miss, transport)
        transport.on_close = partial(self._drop, transport, owns_search)
        self._transports.append(transport)
        if view.layout.state == "ended":
            view.close()
        return transport

    def release(self, transport: Transport) -> None:
        """Leave a place as it is, without controls, whatever is searched later."""
        if transport in self._transports:
            self._transports.remove(transport)
            transport.on_command, transport.on_close = lambda _name, _value: None, lambda: None
            transport.layout.controls = []
            transport.update(everything=True)

    def release_all(self) -> None:
        """Leave every place as it is, since the next search will be shown elsewhere."""
        if self._is_fresh and self._view is not None:
            self._view.report("Not started here. To see its result, display it again.")
            self._view.layout.controls, self._view.layout.state = [], "ended"
            for transport in list(self._transports):
                transport.end()
        for transport in list(self._transports):
            self.release(transport)

    def start_once(self) -> None:
        """Begin a search, unless there has been one. Call it on the event loop."""
        self.loop = asyncio.get_running_loop()
        if self._is_fresh:
            self.obey("start", None)

    def steer(self, **settings: float) -> None:
        """Change a swarm's settings, and move their sliders."""
        planner = self.feed.planner
        if not isinstance(planner, SwarmBase):
            raise TypeError(f"{type(planner).__name__} has no settings to steer.")
        planner.steer(**settings)
        for name in settings.keys() & self._sliders.keys():
            slider, value = self._sliders[name], float(settings[name])
            self._sliders[name] = slider | {"value": value, "max": max(slider["max"], value)}
        if self.driver is not None and self.is_running and self.driver.is_paused:
            self._draw(everything=True)

    def obey(self, command: str, value: Any) -> dict[str, Any] | None:
        """Act on a control. A page may be behind, so one that is no longer shown does nothing."""
        control = next((c for c in self._controls() if c["name"] == command), None)
        if control is None:
            return None
        if command in ("start", "again"):
            return self._start_for_a_page(command)
        if command in ("replay", "file"):
            from swarm_viz.view.dashboard.offers import offer

            self._run = self._run or self.feed.planner.result()
            return offer(command, self._run)
        assert self.driver is not None
        if command == "toggle":
            (self.driver.resume if self.driver.is_paused else self.driver.pause)()
        elif command in ("epoch", "phase"):
            self.driver.step(command)
        elif command == "stop":
            self.driver.stop()
        elif isinstance(value, int | float) and control["min"] <= value <= control["max"]:
            self.steer(**{command: round(value, None if command == "n_walkers" else 6)})
        return None

    @property
    def _has_result(self) -> bool:
        return self.feed.scene_pipe.data is not None

    @property
    def _is_fresh(self) -> bool:
        return self.driver is None and not self._has_result

    def _start_for_a_page(self, command: str) -> dict[str, Any] | None:
        try:
            self.may_start()
        except RuntimeError as error:
            return {"offer": {"command": command, "error": str(error)}}
        if command == "again" and self._has_result:  # The same seed would give the same search.
            self.feed.planner.configure(seed=(self.feed.planner.seed + 1) % (MAX_SEED + 1))
        self.start()
        return None

    def _controls(self) -> list[Control]:
        if self.driver is not None and self.is_running:
            return [*running_buttons(self.driver), *self._sliders.values()]
        if self._is_fresh:
            return buttons(start="Start")
        offers = buttons(replay="Replay", file="Save the run") if self._has_result else []
        # A checkpoint belongs to one seed.
        is_bound = self.feed.planner.options.checkpoint is not None
        return offers + ([] if is_bound else buttons(again="Search again"))

    def _open_view(self) -> View:
        self._view = View(self.feed, self._plots, self._title, self._pace is not None)
        for transport in self._transports:
            transport.layout = self._view.layout
        return self._view

    def _describe(self, view: View) -> None:
        driver, layout = self.driver, view.layout
        note = None if driver is None else status.driver_note(driver)
        view.report("Not started; start() begins it" if self._is_fresh else note)
        layout.controls = self._controls()
        if driver is not None and self.is_running:
            layout.state = "waiting" if driver.is_paused else "running"
        else:
            layout.state = "waiting" if self._is_fresh else "ended"

    def _draw(self, everything: bool) -> None:
        if self._view is not None:
            self._describe(self._view)
            for transport in self._transports:
                transport.update(everything)

    def _end(self) -> None:
        running.pop(self.feed.planner, None)
        if (view := self._view) is not None:
            try:
                self._describe(view)
                for transport in list(self._transports):
                    transport.end()
            finally:
                view.close()

    def _miss(self, transport: Transport) -> None:
        if self._transports != [transport]:
            transport.close()
        elif self.driver is not None:  # It may come back, as a tab does, and show the end.
            self.driver.abort()

    def _drop(self, transport: Transport, owns_search: bool) -> None:
        self._transports.remove(transport)
        if self.driver is not None and (owns_search or not self._transports):
            self.driver.abort()
        elif not self._transports and self._view is not None:
            self._view.close()
            self._view = None
