"""Swarms that play online: look ahead from a root, move the root, and look again."""

from collections.abc import Callable, Generator, Iterator
from typing import Any, Unpack

import numpy as np

from swarm_viz.planners.models.base import Model
from swarm_viz.planners.online.base import Choice, Online
from swarm_viz.planners.swarm import Swarm
from swarm_viz.planners.swarm_base import SwarmOptions
from swarm_viz.swarm.checks import choice, flag, whole_number
from swarm_viz.swarm.decisions import Decision
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import Phase
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored

LOOKED_AHEAD = Decision("dropped", "the lookahead ended here")
LEFT_BEHIND = Decision("dropped", "the whole swarm jumped to the best living walker")
_PLAYED = {
    "majority": Decision("played", "the most walkers of the lookahead began with this action"),
    "best": Decision("played", "the best walker of the lookahead began with it"),
}


def majority(actions: Array, merits: Array) -> int:
    """Return the best of the walkers whose action most walkers share. Merit breaks a tie.

    Examples:
        >>> majority(np.array([0, 2, 2, 1]), merits=np.array([9.0, 1.0, 3.0, 5.0]))
        2
    """
    _, groups, counts = np.unique(actions, axis=0, return_inverse=True, return_counts=True)
    return int(np.lexsort((merits, counts[groups.ravel()]))[-1])


class _SteppedSwarm(Swarm):
    """A swarm whose every epoch is `step_epochs` epochs of the wave, and then a decision."""

    _not_saved = Swarm._not_saved | {"_last_moved"}
    step_epochs: int
    _last_moved: Population  # The walkers of the last wave, before they cloned.

    def _play_waves(self, epochs: int) -> Iterator[Phase]:
        for _ in range(epochs):
            if not self.population.alive.any() or not self.search.frames_left:
                return
            yield from self._play_wave()

    def _play_wave(self) -> Iterator[Phase]:
        for phase in Swarm.play_epoch(self):
            self._last_moved = self.population
            yield phase

    def _drop(self, among: Array | bool, decision: Decision) -> None:
        """Record that those of the last wave's walkers that it would have kept are dropped."""
        moved = self._last_moved
        has_stayed = moved.walkers_states.sources == np.arange(moved.n)
        self.search.explain(moved, {decision: has_stayed & moved.alive & among})

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"step_epochs": self.step_epochs}


@stored("StepSwarm", state="step_epochs root_policy")
class StepSwarm(Online, _SteppedSwarm):
    """Online play: search from the root, play one first move, and search again.

    One epoch of this planner, and so one report, is one move of the root.

    Args:
        env: An environment, a simulator or a name, or a function that makes one.
        model: Chooses the moves, as for `Swarm`.
        step_epochs: For how many epochs of the wave each search runs.
        root_policy: `"majority"` plays the first action that most living walkers share;
            `"best"` plays the best walker's.
        **options: The options of `Swarm`.
    """

    def __init__(
        self,
        env: Any,
        model: Model | Callable[[Any], Model] | None = None,
        *,
        step_epochs: int = 10,
        root_policy: str = "majority",
        **options: Unpack[SwarmOptions],
    ) -> None:
        self.step_epochs = whole_number("step_epochs", step_epochs, 1)
        self.root_policy = choice("root_policy", root_policy, ["majority", "best"])
        super().__init__(env, model, **options)

    def _look_ahead(self) -> Generator[Phase, None, Choice]:
        roots = self._resized(self.population, self.n_walkers)
        self.population = roots
        # Clones inherit `origin`, which says whose first move they go on from.
        roots.walkers_states.update(origin=np.arange(roots.n))
        for phase in self._play_wave():
            first_moves = self.population.model_states
            yield phase
        yield from self._play_waves(self.step_epochs - 1)
        self._drop(True, LOOKED_AHEAD)

        decision = _PLAYED[self.root_policy]
        if not self.env.scoring.path_matters:  # It may jump straight to the best point.
            return Choice(self.search.best, [], decision)
        origins = self.population.walkers_states.origin
        origin = origins[self._elect(first_moves.actions[origins])]
        return Choice(roots.take([origin]), [first_moves.take([origin])], decision)

    def _go_on_from(self, line: list[Population]) -> Population:
        return line[-1].repeat(0, self.population.n)

    def _elect(self, first_actions: Array) -> int:
        # Cloning has left only living walkers, unless there are none.
        merits = np.nan_to_num(self.walkers.merits(self.population), nan=-np.inf)
        return (
            int(merits.argmax()) if self.root_policy == "best" else majority(first_actions, merits)
        )

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"root_policy": self.root_policy}


@stored("StepToBest", state="step_epochs step_after_improvement _root_merit")
class StepToBest(_SteppedSwarm):
    """Online play in strides: search from the root, then jump to the best living walker.

    One epoch of this planner, and so one report, is `step_epochs` epochs of the wave.

    Args:
        env: An environment, a simulator or a name, or a function that makes one.
        model: Chooses the moves, as for `Swarm`.
        step_epochs: For how many epochs of the wave each search runs.
        step_after_improvement: Jump only to a better score. Until there is one the swarm goes
            on, so a long intro does not stall it.
        **options: The options of `Swarm`.
    """

    def __init__(
        self,
        env: Any,
        model: Model | Callable[[Any], Model] | None = None,
        *,
        step_epochs: int = 10,
        step_after_improvement: bool = False,
        **options: Unpack[SwarmOptions],
    ) -> None:
        self.step_epochs = whole_number("step_epochs", step_epochs, 1)
        self.step_after_improvement = flag("step_after_improvement", step_after_improvement)
        super().__init__(env, model, **options)

    def begin(self) -> Population:
        population = super().begin()
        self._root_merit = float(self.walkers.merits(population)[self.walkers.leader(population)])
        return population

    def play_epoch(self) -> Iterator[Phase]:
        self._last_moved = self.population
        yield from self._play_waves(self.step_epochs)
        swarm = self.population
        leader = self.walkers.leader(swarm)
        merit = float(self.walkers.merits(swarm)[leader])
        improved = not merit <= self._root_merit  # A function may start at NaN.
        if swarm.alive[leader] and (improved or not self.step_after_improvement):
            leaders_node = swarm.walkers_states.nodes[leader]
            self._drop(self._last_moved.walkers_states.nodes != leaders_node, LEFT_BEHIND)
            self.population = swarm.repeat(leader, swarm.n)
            self._root_merit = merit

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"step_after_improvement": self.step_after_improvement}
