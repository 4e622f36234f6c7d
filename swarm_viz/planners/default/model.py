"""The moves of the default planner's walkers."""

from typing import Any

import numpy as np
from gymnasium import spaces

from swarm_viz.planners.default.tuning import FrugalTuning
from swarm_viz.planners.models.discrete import allowed_actions
from swarm_viz.planners.models.vectors import VectorModel
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array, States, StatesEnv, StatesModel
from swarm_viz.swarm.stored import stored


@stored("SiblingModel", state="failures losses is_refining _credit")
class SiblingModel(VectorModel):
    """Gives copies of one walker different actions, so that no move is simulated twice.

    One of the copies tends to carry on with its last action. Actions that led to rewards are
    tried first: each walker carries its `habits`, a fading count of its recent actions, and these
    earn credit when it gains.

    All hold their actions equally long, so scores are compared at equal times. The hold is the
    task's usual one, if it has one, and varies only where the swarm keeps dying out. Otherwise it
    is a few steps if observations have fractions, and one step on a grid or a board.

    Attributes:
        tuning: The planner's, which sets it.
        failures: As in `Route`. Where the usual hold fails, others are tried.
        losses: As in `BudgetedRoute`. Each lost game halves the hold in a smooth world.
        is_refining: Whether a first attempt has ended. Later ones hold continuous actions more
            briefly, as long holds explore well but are too coarse for balancing.
    """

    tuning = FrugalTuning()

    def bind(self, env: Any, random_state: np.random.Generator) -> None:
        super().bind(env, random_state)
        self.failures = 0
        self.losses = 0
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
        # Siblings stand at the same node of the tree. `eldest` has the first row of each family.
        nodes = kwargs["walkers_states"].nodes
        _, eldest, family = np.unique(nodes, return_index=True, return_inverse=True)
        dt = self._hold(env_states)
        persists = self.random_state.random(len(eldest)) < self.tuning.persistence
        last = model_states.actions
        if not self.n_actions:
            vectors = self._draw_vectors(last, repeating=eldest[persists])
            return self._aim(vectors, env_states).update(dt=dt)

        # Siblings draw actions without replacement. Each action gets an exponential waiting time,
        # shorter on average if it has earned credit, and they take the actions in that order.
        n_actions = self.n_actions
        first_action = int(self.env.action_space.start)
        rates = 1 + self.tuning.habit_weight * n_actions * self._credit / self._credit.sum()
        waits = self.random_state.exponential(size=(len(eldest), n_actions)) / rates
        repeated = (last[eldest[persists]] - first_action) % n_actions
        waits[persists, repeated] = 0
        allowed = allowed_actions(None, env_states, n_actions)
        if allowed is not None:
            waits[~allowed[eldest]] = np.inf
        n_allowed = np.isfinite(waits).sum(axis=1)
        turns = _birth_order(family) % n_allowed[family]
        drawn = np.argsort(waits, axis=1)[family, turns]

        habits = (drawn[:, None] == np.arange(n_actions)).astype(float)
        if "habits" in model_states:
            habits += self.tuning.habit_decay * model_states.habits
        return StatesModel(batch_size, actions=drawn + first_action, dt=dt, habits=habits)

    def reinforce(self, swarm: Population, has_gained: Array) -> None:
        """Credit the recent actions of the walkers that have just gained."""
        if "habits" in swarm.model_states and has_gained.any():
            habits = swarm.model_states.habits[has_gained].mean(axis=0)
            self._credit = self.tuning.credit_decay * self._credit + habits

    def _draw_vectors(self, last: Array, repeating: Array) -> Array:
        """Return a random vector for each walker, but the last one again in some rows."""
        low, high = self._edges()
        # Clipping a wider draw favours full force, which is often what control needs.
        shares = self.random_state.uniform(-0.5, 1.5, last.shape)
        vectors = low * (1 - shares) + high * shares
        vectors[repeating] = last[repeating]
        return np.asarray(vectors.clip(low, high))

    def _hold(self, env_states: StatesEnv) -> int:
        """Return for how many steps all walkers hold their next action."""
        if "action_masks" in env_states:  # A held action might not be allowed at the next step.
            return 1
        usual = self.env.usual_hold
        if usual is not None:
            shortest, longest = self._holds_around(usual)
        elif _has_fractions(env_states.observs):
            shortest = 1
            longest = self._longest_smooth_hold()
        else:  # On a grid or a board, every step is a decision.
            return 1
        frames = int(self.random_state.integers(shortest, longest, endpoint=True))
        return max(1, round(frames / self.env.frames_per_step))

    def _holds_around(self, usual: int) -> tuple[int, int]:
        if self.failures <= 1:
            return usual, usual
        shortest, longest = self.tuning.obstacle_holds
        return round(usual * shortest), round(usual * longest)

    def _longest_smooth_hold(self) -> int:
        longest = self.tuning.smooth_hold
        if self.is_refining and not self.n_actions:
            longest = self.tuning.fine_hold
        halved: int = longest // 2**self.losses
        return max(halved, 1)


def _has_fractions(observs: Array) -> bool:
    return observs.dtype.kind == "f" and bool((observs != observs.round()).any())


def _birth_order(family: Array) -> Array:
    """Number the members of each family from 0, in the order of their rows."""
    order = np.argsort(family, kind="stable")
    family_starts = np.searchsorted(family[order], family[order])
    numbers = np.empty_like(order)
    numbers[order] = np.arange(len(order)) - family_starts
    return numbers
