"""A search as a task of the event loop, which can be paused and stepped.

A task that yields often leaves the kernel free for buttons and other cells. A thread would hold
the interpreter's lock in the emulator, and its prints would land in other cells.
"""

import asyncio
import time
from collections.abc import Callable

from swarm_viz.swarm.reports import Phase, Report
from swarm_viz.view.dashboard.pace import Pace
from swarm_viz.view.streams.feed import Feed

_WORK_SECONDS = 0.025
_REST_SECONDS = 0.001
_POLL_SECONDS = 0.02


class Driver:
    """Runs a feed's planner until it ends. Its commands only leave a note, so any thread may call.

    Attributes:
        pace: What slows it down, if anything does.
        is_paused: Whether it has been told to wait.
        phase: The phase that has just ended; None between epochs.
        error: What the search raised, if it did.
        on_change: Called when there is something to draw, with whether the search is waiting.
        on_end: Called once, when the search has ended.
    """

    def __init__(self, feed: Feed, paused: bool = False, pace: float | None = None) -> None:
        self.pace = None if pace is None else Pace(feed, pace)
        self.feed, self.is_paused, self.is_done = feed, paused, False
        self.phase: Phase | None = None
        self.error: Exception | None = None
        self.on_change: Callable[[bool], None] = lambda _waiting: None
        self.on_end: Callable[[], None] = lambda: None
        self._steps: list[str] = []
        self._is_stopping = self._is_waiting = self._has_begun = False
        self._events = feed.planner.phases()
        self._task: asyncio.Task[None] | None = None

    def start(self) -> None:
        """Begin, on the running event loop. The feed must have begun."""
        self._task = asyncio.get_running_loop().create_task(self._drive())
        if self.is_paused:  # A swarm that has not moved has nothing to show, so it moves at once.
            self._steps.append("phase" if hasattr(self.feed.planner, "steer") else "epoch")
            try:
                if self._advance():
                    self._hold()
                else:
                    self.abort()
            except Exception as error:
                self.error = error
                self.abort()
            except KeyboardInterrupt:
                self.abort()
                raise

    def pause(self) -> None:
        """Wait at the end of the present epoch, or of the phase that a slow pace shows."""
        self.is_paused = True

    def resume(self) -> None:
        """Go on."""
        self.is_paused = False
        self._steps.clear()

    def step(self, unit: str) -> None:
        """Go on to the end of an "epoch" or a "phase", and wait there."""
        self.is_paused = True
        self._steps.append(unit)

    def stop(self) -> None:
        """End the search at the end of the present epoch."""
        self._is_stopping = True

    def abort(self) -> None:
        """End the search now. Only for the event loop's own thread."""
        if self._task is not None:
            self._task.cancel()
        self._end()

    async def wait(self) -> None:
        """Return when the search has ended."""
        while not self.is_done:
            await asyncio.sleep(_POLL_SECONDS)

    async def _drive(self) -> None:
        rested_at = time.monotonic()
        try:
            while not (self._is_stopping and self.phase is None and self._has_begun):
                if self.is_paused and not self._is_stopping and not self._steps:
                    self._hold()
                    await asyncio.sleep(_POLL_SECONDS)
                elif (left := self._seconds_left) > 0:
                    await asyncio.sleep(min(left, _POLL_SECONDS))
                elif not self._advance():
                    break
                elif time.monotonic() - rested_at > _WORK_SECONDS:
                    await asyncio.sleep(_REST_SECONDS)
                    rested_at = time.monotonic()
        except Exception as error:
            self.error = error
        finally:
            self._end()

    @property
    def _seconds_left(self) -> float:
        is_hurried = self.is_paused or self._is_stopping
        return 0.0 if self.pace is None or is_hurried else self.pace.seconds_left

    def _advance(self) -> bool:
        """Play an epoch, or a phase if that was asked for. Return whether more can follow."""
        pace = None if self.is_paused or self._is_stopping else self.pace
        usual = "phase" if pace and pace.shows_phases else "epoch"
        unit = self._steps.pop(0) if self._steps else usual
        self.feed.planner.clock.resume()
        self._is_waiting, self._has_begun = False, True
        for event in self._events:
            self.phase = None if isinstance(event, Report) else event
            if pace is not None:
                pace.show(event, self.on_change)
            elif isinstance(event, Report) and self.is_paused:
                self.feed.note(event)
            elif isinstance(event, Report) and self.feed.take(event):
                self.on_change(False)
            if isinstance(event, Report) == (unit == "epoch"):
                return True
        return False

    def _hold(self) -> None:
        if not self._is_waiting:
            self._is_waiting = True
            self.feed.planner.clock.pause()
            self.feed.hold(self.phase)
            self.on_change(True)

    def _end(self) -> None:
        if not self.is_done:
            self.is_done = True
            try:
                self._events.close()
            except Exception as error:  # The best line has failed its replay.
                self.error = self.error or error
            try:
                self.feed.finish()
            finally:
                self.on_end()
                # A dashboard that is kept for its result must not keep its plots fed.
                self.on_change, self.on_end = lambda _waiting: None, lambda: None
