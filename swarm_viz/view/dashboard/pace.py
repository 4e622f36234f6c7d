"""Slowing a search down, so that a class can follow it."""

import time
from collections.abc import Callable

from swarm_viz.planners.base import runner_of
from swarm_viz.planners.swarm_base import SwarmBase
from swarm_viz.swarm.checks import number
from swarm_viz.swarm.reports import Phase, Report
from swarm_viz.view.streams.feed import Feed

# Epochs a second up to which each phase, and each epoch, has a picture of its own.
_FASTEST_FOR_PHASES, _FASTEST_FOR_EPOCHS = 2, 8
_NAP_SECONDS = 0.05


def checked_pace(pace: float | None) -> float | None:
    """Return a pace in epochs a second, or None for full speed."""
    return None if pace is None else number("pace", pace, 0.1, 10_000)


class Pace:
    """Shows a feed's search at so many epochs a second, or as fast as it goes if that is slower.

    Attributes:
        shows_phases: Whether there is time for a picture of each phase.
        phase: The phase that was shown last, if it shows phases.
    """

    def __init__(self, feed: Feed, epochs_a_second: float) -> None:
        has_phases = isinstance(feed.planner, SwarmBase)
        self.shows_phases = has_phases and epochs_a_second <= _FASTEST_FOR_PHASES
        self.phase: Phase | None = None
        self._feed, self._shows_epochs = feed, epochs_a_second <= _FASTEST_FOR_EPOCHS
        self._seconds = 1 / epochs_a_second / (len(Phase) if self.shows_phases else 1)
        self._due = float("-inf")

    @property
    def seconds_left(self) -> float:
        """How long the search must still wait."""
        return self._due - time.monotonic()

    def show(self, event: Phase | Report, draw: Callable[[bool], None]) -> None:
        """Pass on what has just ended, and work out how long to wait after it.

        Args:
            event: A phase, or an epoch's report.
            draw: Called if something has changed, with whether all of it must show now.
        """
        feed, is_report = self._feed, isinstance(event, Report)
        if isinstance(event, Report) and self._shows_epochs:
            feed.note(event)
        if is_report == self.shows_phases:
            return
        # Time that was lost, to a pause or a slow epoch, is not made up for.
        self._due = max(self._due, time.monotonic() - min(self._seconds, _NAP_SECONDS))
        self._due += self._seconds
        feed.planner.clock.pause()  # So `max_seconds` and the rate count the search alone.
        if isinstance(event, Report) and not self._shows_epochs:
            if feed.take(event):
                draw(False)
        else:
            self.phase = None if isinstance(event, Report) else event
            feed.hold(self.phase)
            draw(True)

    def wait(self) -> None:
        """Block until the search may go on, or is asked to stop."""
        planner = self._feed.planner
        while (left := self.seconds_left) > 0 and not runner_of(planner).is_stopping:
            time.sleep(min(left, _NAP_SECONDS))
        planner.clock.resume()
