"""The controller's planner for small worlds of chance, where the best line is only the luckiest."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from swarm_viz.planners.base import Planner
from swarm_viz.planners.controller.search import RecedingSearch
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored

# The numbers of two states that no observation names.
_END = 0
_UNSEEN_ROOT = 1


@dataclass(frozen=True)
class ValueTuning:
    """The numbers of value iteration.

    Attributes:
        discount: How much less a reward counts for each step that it lies ahead.
        batch: How many moves an epoch plays.
        sweeps: The updates of all values for each action. They go on from the last action's.
    """

    discount: float = 0.99
    batch: int = 32
    sweeps: int = 60


def is_tabular(space: Any) -> bool:
    """Whether a space holds only a few whole numbers, so that each value can have its own row."""
    parts = space.spaces if isinstance(space, spaces.Tuple) else [space]
    return all(isinstance(part, spaces.Discrete) for part in parts)


@stored("SampledValueIteration", tuning=ValueTuning)
class SampledValueIteration(Planner):
    """Counts where each action has led from each observation, and plays the best on average.

        Q(s, a) = mean of (reward + discount * max Q(s', a')) over the moves (s, a) so far

    The counts are kept from one action to the next, so its values improve as it plays.
    """

    tuning = ValueTuning()
    search: RecedingSearch
    _states: Array  # The number of each present walker's state.

    def begin(self) -> Population:
        space = self.env.action_space
        assert isinstance(space, spaces.Discrete)
        self._first_action = int(space.start)
        self._numbers: dict[bytes, int] = {}
        self._outcomes: dict[tuple[int, int, int], list[float]] = {}  # How often, and the gains.
        self._tries = np.zeros((2, int(space.n)))
        self._values = np.zeros(2)
        return self._at_the_root()

    def best_action(self) -> Any:
        """Spend the search's budget on more counts, and return the best action at its root."""
        root = self.population = self._at_the_root()
        with self.search.looking_ahead():
            while self.search.frames_left:
                self.play_epoch()
        action_values = self._sweep()[self._states[0]]
        return (
            self._first_action
            + np.where(_allowed(root, self._tries), action_values, -np.inf)[0].argmax()
        )

    def play_epoch(self) -> Population:
        """Try the actions that have been tried least, from the states that this search has met."""
        known = self.population
        n_actions = self._tries.shape[1]
        tries = np.where(_allowed(known, self._tries), self._tries[self._states], np.inf)
        tries = (tries + self.random_state.random(tries.shape)).ravel()
        pairs = np.argsort(tries)[: min(self.tuning.batch, np.isfinite(tries).sum())]
        rows, actions = np.divmod(
            np.resize(pairs, int(min(self.tuning.batch, self.search.frames_left))), n_actions
        )

        before = known.take(rows)
        after = self.search.move(before, actions + self._first_action, 1)
        change = after.walkers_states.cum_rewards - before.walkers_states.cum_rewards
        gains = np.nan_to_num(self.search.sign * change)
        reached = self._numbered(after)
        has_moved = after.walkers_states.nodes != before.walkers_states.nodes
        for row in np.flatnonzero(has_moved):
            move = self._states[rows[row]], actions[row]
            tally = self._outcomes.setdefault((*move, reached[row]), [0, 0.0])
            tally[0] += 1
            tally[1] += gains[row]
            self._tries[move] += 1

        living = np.flatnonzero(after.alive)
        states = np.concatenate([self._states, reached[living]])
        firsts = np.sort(np.unique(states, return_index=True)[1])
        self._states = states[firsts]
        self.population = Population.concat([known, after.take(living)]).take(firsts)
        return self.population

    def _at_the_root(self) -> Population:
        root = self.search.start(1)
        self._outcomes = {k: v for k, v in self._outcomes.items() if k[0] != _UNSEEN_ROOT}
        self._tries[_UNSEEN_ROOT] = 0
        is_seen = self.search.sees_root
        self._states = self._numbered(root) if is_seen else np.array([_UNSEEN_ROOT])
        return root

    def _numbered(self, walkers: Population) -> Array:
        """Return the number of each walker's state. The tables grow for new ones."""
        states = walkers.env_states
        numbers = self._numbers
        found = [numbers.setdefault(seen.tobytes(), len(numbers) + 2) for seen in states.observs]
        if new := len(numbers) + 2 - len(self._values):
            self._values = np.pad(self._values, (0, new))
            self._tries = np.pad(self._tries, ((0, new), (0, 0)))
        return np.where(states.oobs & ~states.truncations, _END, found)

    def _sweep(self) -> Array:
        """Improve the states' values, and return Q. It is minus infinity for untried actions."""
        states, actions, reached = np.array(list(self._outcomes)).T
        counts, gains = np.array(list(self._outcomes.values())).T
        tries = self._tries
        pairs = np.ravel_multi_index((states, actions), tries.shape)
        for _ in range(self.tuning.sweeps):
            returns = gains + self.tuning.discount * counts * self._values[reached]
            totals = np.bincount(pairs, returns, tries.size).reshape(tries.shape)
            action_values = np.where(tries > 0, totals / tries.clip(min=1), -np.inf)
            self._values = np.where(tries.any(axis=1), action_values.max(axis=1), 0)
        return action_values


def _allowed(walkers: Population, tries: Array) -> Array:
    states = walkers.env_states
    has_masks = "action_masks" in states
    return states.action_masks if has_masks else np.ones((walkers.n, tries.shape[1]), bool)
