"""Clear errors for the mistakes that are easy to make in a planner of one's own."""

from collections.abc import Iterator
from typing import Any

from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import Phase


def checked_walkers(planner: object, method: str, value: Any) -> Population:
    """Return what a planner's method gave, if it is walkers."""
    if not isinstance(value, Population) or value.n == 0:
        raise TypeError(
            f"{type(planner).__name__}.{method} must return a Population of at least one walker, "
            f"as self.search.start and self.search.move do; got {value!r:.80}."
        )
    return value


def checked_phases(planner: object, phases: Iterator[Phase]) -> Iterator[Phase]:
    """Pass on what `play_epoch` yields, unless it is walkers."""
    for phase in phases:
        if isinstance(phase, Population):
            raise TypeError(f"{type(planner).__name__}.play_epoch must return walkers, not yield.")
        yield phase
