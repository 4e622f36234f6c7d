"""The moves of the default planner's walkers."""

from typing import Any

import numpy as np
from gymnasium import spaces

from swarm_viz.core.population import Population
from swarm_viz.core.states import Array, States, StatesEnv, StatesModel
from swarm_viz.envs.simulated import AtariEnv
from swarm_viz.models.base import Model

ATARI_HOLD = 12  # Frames: a fifth of a second.
PERSISTENCE = 0.5
HABIT = 1.0
DECAY = 0.85


class SiblingModel(Model):
    """Gives copies of one walker different actions, so that no move is simulated twice.

    One of the copies tends to carry on with its last action, and actions that led to rewards
    are tried first. All hold theirs equally long, so scores are compared at equal times.

    Attributes:
        careful: Vary the length of the hold, to get past a place where the usual one fails.
    """

    def bind(self, env: Any, random_state: np.random.Generator) -> None:
        super().bind(env, random_state)
        self.careful = False
        space = env.action_space
        self._credit = np.ones(space.n if isinstance(space, spaces.Discrete) else 0)

    def sample(
        self, env_states: StatesEnv, batch_size: int, model_states: StatesModel, **kwargs: Any
    ) -> States:
        space, last = self.env.action_space, model_states.actions
        _, firsts, family = np.unique(
            kwargs["walkers_states"].nodes, return_index=True, return_inverse=True
        )
        persists = self.random_state.random(len(firsts)) < PERSISTENCE
        if isinstance(space, spaces.Box):
            # Clipping a wider draw favours full force, which is often what control needs.
            drawn = self.random_state.uniform(-0.5, 1.5, last.shape).clip(0, 1)
            actions = (space.low * (1 - drawn) + space.high * drawn).clip(space.low, space.high)
            actions[firsts[persists]] = last[firsts[persists]].clip(space.low, space.high)
            return StatesModel(batch_size, actions=actions, dt=self._hold())
        # Each family ranks the actions by a race of exponential clocks, and deals them in turn.
        rates = 1 + HABIT * len(self._credit) * self._credit / self._credit.sum()
        if HABIT > 1:
            rates = (len(self._credit) * self._credit / self._credit.sum()) ** HABIT + 0.5
        clocks = self.random_state.exponential(size=(len(firsts), space.n)) / rates
        clocks[persists, (last[firsts[persists]] - space.start) % space.n] = 0
        dealt = np.argsort(clocks, axis=1)[family, _birth_order(family) % space.n]
        habits = DECAY * model_states.habits if "habits" in model_states else 0.0
        habits = habits + (dealt[:, None] == np.arange(space.n))
        return StatesModel(batch_size, actions=dealt + space.start, dt=self._hold(), habits=habits)

    def reinforce(self, swarm: Population, gains: Array) -> None:
        """Credit the recent actions of the walkers that have just gained."""
        if "habits" in swarm.model_states and gains.any():
            habits = swarm.model_states.habits[gains].mean(axis=0)
            self._credit = 0.98 * self._credit + habits

    def _hold(self) -> int:
        if not isinstance(self.env, AtariEnv):
            return 1
        frames = ATARI_HOLD
        if self.careful:
            frames = int(self.random_state.integers(frames // 3, frames * 4 // 3 + 1))
        return max(1, round(frames / self.env.frames_per_step))


def _birth_order(family: Array) -> Array:
    """Number the members of each family from 0, in the order of their rows."""
    order = np.argsort(family, kind="stable")
    numbers = np.empty_like(order)
    numbers[order] = np.arange(len(order)) - np.searchsorted(family[order], family[order])
    return numbers
