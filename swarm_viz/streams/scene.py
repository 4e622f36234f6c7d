"""A swarm at one moment, as plots see it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from swarm_viz.core.population import Population
from swarm_viz.core.reports import Phase, Report
from swarm_viz.core.states import Array
from swarm_viz.core.tree import Tree
from swarm_viz.envs.base import Environment
from swarm_viz.simulators.base import Simulator
from swarm_viz.simulators.batches import detached, start_episode
from swarm_viz.simulators.pictures import to_rgb

NO_PICTURES = "This task has no pictures: it needs a simulator with `render`."


@dataclass(frozen=True)
class Scene:
    """The walkers after an epoch, or after one of its phases.

    Attributes:
        population: The walkers after their move and before cloning.
        report: The report of the last whole epoch, if there is one.
        phase: The phase that has just ended; None at the end of an epoch.
        tree: The walkers' ancestry. It goes on changing with the search.
        best_node: Where the best line ends in the tree, if that is known.
        best_position: For a function, its best point so far.
    """

    population: Population
    report: Report | None
    phase: Phase | None
    tree: Tree
    best_node: int | None
    best_position: Array | None


class Renderer:
    """A copy of a planner's environment, for pictures that must not disturb the search."""

    def __init__(self, make: Callable[[], Environment | None]) -> None:
        self._make = make

    @cached_property
    def env(self) -> Environment | None:
        """The copy, made on first use; None if there is no way to make one."""
        return self._make()

    @cached_property
    def simulator(self) -> Simulator | None:
        """Its simulator, if it has one that gives pictures."""
        simulator = None if self.env is None else self.env.simulator
        if simulator is None:
            return None
        start_episode(simulator, 0)
        return None if simulator.render() is None else simulator

    def picture(self, walkers: Population, row: int) -> Array:
        """Return one walker's screen."""
        simulator = self.simulator
        if simulator is None:
            raise ValueError(NO_PICTURES)
        state = simulator.state_of(walkers.env_states, row)
        return to_rgb(simulator.render_state(detached(state)))

    def pictures(self, walkers: Population, most: int) -> list[Array]:
        """Return the screens of up to `most` walkers; of living ones, if there are any."""
        rows = np.flatnonzero(walkers.alive) if walkers.alive.any() else np.arange(walkers.n)
        return [self.picture(walkers, int(row)) for row in rows[:most]]
