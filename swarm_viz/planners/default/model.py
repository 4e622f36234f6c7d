"""The moves of the default planner's walkers."""

from typing import Any

import numpy as np
from gymnasium import spaces

from swarm_viz.planners.models.discrete import allowed_actions
from swarm_viz.planners.models.vectors import VectorModel
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array, States, StatesEnv, StatesModel
from swarm_viz.swarm.stored import stored

PERSISTENCE = 0.5  # The chance that one copy of a walker repeats its last action.
OBSTACLE_SPREAD = (1 / 3, 4 / 3)  # The holds that are tried at an obstacle, against the usual one.
SMOOTH_HOLD = 6  # The longest, in steps, where observations are real numbers.
FINE_HOLD = 2  # The longest for continuous actions, once a first attempt has ended.
HABIT = 2.0  # The weight of rewarded actions in the draw, beside 1 for uniform ones.
DECAY = 0.85  # An action's credit for a reward shrinks by this factor with each move between them.


@stored(
    "SiblingModel",
    state="failures losses is_refining _credit",
    constants=lambda: (PERSISTENCE, *OBSTACLE_SPREAD, SMOOTH_HOLD, FINE_HOLD, HABIT, DECAY),
)
class SiblingModel(VectorModel):
    """Gives copies of one walker different actions, so that no move is simulated twice.

    One of the copies tends to carry on with its last action, and actions that led to rewards
    are tried first. All hold theirs equally long, so scores are compared at equal times.

    Attributes:
        failures: As in `Route`. Where the usual hold fails, others are tried.
        losses: As in `Route`. Each lost game halves the hold in a smooth world.
        is_refining: Whether a first attempt has ended. Later ones hold continuous actions more
            briefly, as long holds explore well but are too coarse for balancing.
    """

    def bind(self, env: Any, random_state: np.random.Generator) -> None:
        super().bind(env, random_state)
        self.failures = self.losses = 0
        self.is_refining = False
        self._credit = np.ones(self.n_actions)

    @property
    def n_actions(self) -> int:
        """How many actions there are; 0 if they are vectors."""
        space = self.env.action_space
        return int(space.n) if isinstance(space, spaces.Discrete) else 0

    def sample(
        self, env_states: StatesEnv, batch_size: int, model_states: StatesModel, **kwargs: Any
    ) -> States:
        _, firsts, family = np.unique(
            kwargs["walkers_states"].nodes, return_index=True, return_inverse=True
        )
        dt, last = self._hold(env_states), model_states.actions
        persists = self.random_state.random(len(firsts)) < PERSISTENCE
        if not self.n_actions:
            low, high = self._edges()
            # Clipping a wider draw favours full force, which is often what control needs.
            drawn = self.random_state.uniform(-0.5, 1.5, last.shape)
            targets = low * (1 - drawn) + high * drawn
            targets[firsts[persists]] = last[firsts[persists]]
            return self._aim(targets.clip(low, high), env_states).update(dt=dt)

        # Siblings draw actions without replacement. Each action gets an exponential waiting time,
        # shorter on average if it has earned credit, and they take the actions in that order.
        n, start = self.n_actions, int(self.env.action_space.start)
        rates = 1 + HABIT * n * self._credit / self._credit.sum()
        clocks = self.random_state.exponential(size=(len(firsts), n)) / rates
        clocks[persists, (last[firsts[persists]] - start) % n] = 0
        if (allowed := allowed_actions(None, env_states, n)) is not None:
            clocks[~allowed[firsts]] = np.inf
        turns = _birth_order(family) % np.isfinite(clocks).sum(axis=1)[family]
        dealt = np.argsort(clocks, axis=1)[family, turns]
        habits = DECAY * model_states.habits if "habits" in model_states else 0.0
        habits = habits + (dealt[:, None] == np.arange(n))
        return StatesModel(batch_size, actions=dealt + start, dt=dt, habits=habits)

    def reinforce(self, swarm: Population, gains: Array) -> None:
        """Credit the recent actions of the walkers that have just gained."""
        if "habits" in swarm.model_states and gains.any():
            habits = swarm.model_states.habits[gains].mean(axis=0)
            self._credit = 0.98 * self._credit + habits

    def _hold(self, env_states: StatesEnv) -> int:
        observs = env_states.observs
        if "action_masks" in env_states:  # A held action might not be allowed at the next step.
            return 1
        if (usual := self.env.usual_hold) is not None:
            spread = OBSTACLE_SPREAD if self.failures > 1 else (1, 1)
            shortest, longest = (round(usual * factor) for factor in spread)
        elif observs.dtype.kind == "f" and (observs != observs.round()).any():
            usual = FINE_HOLD if self.is_refining and not self.n_actions else SMOOTH_HOLD
            shortest, longest = 1, max(usual >> self.losses, 1)
        else:  # On a grid or a board, every step is a decision.
            return 1
        frames = int(self.random_state.integers(shortest, longest, endpoint=True))
        return max(1, round(frames / self.env.frames_per_step))


def _birth_order(family: Array) -> Array:
    """Number the members of each family from 0, in the order of their rows."""
    order = np.argsort(family, kind="stable")
    numbers = np.empty_like(order)
    numbers[order] = np.arange(len(order)) - np.searchsorted(family[order], family[order])
    return numbers
