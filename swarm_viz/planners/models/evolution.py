"""Differential evolution: steps made from the differences between walkers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_viz.planners.models.base import Critic
from swarm_viz.planners.models.vectors import VectorModel
from swarm_viz.swarm.checks import number
from swarm_viz.swarm.states import Array, States, StatesEnv, StatesModel
from swarm_viz.swarm.stored import stored


@dataclass(frozen=True)
class Tuning:
    """The constants of `DifferentialEvolution`."""

    renewal: float = 0.1  # The chance that a walker tries a new value for one of its own settings.


@stored("DifferentialEvolution", state="mutation recombination", tuning=Tuning)
class DifferentialEvolution(VectorModel):
    """Gives a walker some coordinates of `a + mutation * (b - c)`, for random walkers a, b and c.

    So the steps are as wide as the swarm, and shrink as it closes in (Storn and Price, 1997). By
    default each walker carries its own two settings and now and then draws new ones; those that
    lead to good points spread with their walkers (Brest et al., 2006).

    On a simulator, the vectors that are mixed are the walkers' last actions.

    Args:
        env: The environment to act in. A planner fills it in if it is left out.
        mutation: A fixed factor for the difference, from 0 to 2.
        recombination: A fixed chance that a coordinate changes. At least one always does.
        critic: Its score is `dt`, the number of steps for which an action is held.
    """

    tuning = Tuning()

    def __init__(
        self,
        env: Any = None,
        *,
        mutation: float | None = None,
        recombination: float | None = None,
        critic: Critic | None = None,
    ) -> None:
        super().__init__(env, critic=critic)
        self.mutation = None if mutation is None else number("mutation", mutation, 0, 2)
        self.recombination = (
            None if recombination is None else number("recombination", recombination, 0, 1)
        )

    def sample(
        self, env_states: StatesEnv, batch_size: int, model_states: StatesModel, **kwargs: Any
    ) -> States:
        n = batch_size
        random_state = self.random_state
        low, high = (edge.ravel() for edge in self._edges())
        vectors = self._vectors(env_states, model_states).reshape(n, -1)
        mutation = self._setting("mutation", model_states, least=0.1)
        recombination = self._setting("recombination", model_states, least=0.0)

        a, b, c = vectors[random_state.integers(n, size=(3, n))]
        steps = mutation[:, None] * (b - c)
        twins = ~steps.any(axis=1)  # Clones have no difference, and would never part again.
        steps[twins] = self._blind_steps(int(twins.sum()), high - low)

        changes = random_state.random(vectors.shape) < recombination[:, None]
        changes[np.arange(n), random_state.choice(_movable(low, high), n)] = True
        targets = np.where(changes, a + steps, vectors)
        # Clipping would pile walkers up on the edge; they go half-way to it instead.
        clipped = np.clip(targets, low, high)
        targets = np.where(clipped == targets, targets, (clipped + np.clip(vectors, low, high)) / 2)
        return self._aim(
            targets.reshape(n, *self._space().shape),
            env_states,
            mutation=mutation,
            recombination=recombination,
        )

    def _setting(self, name: str, model_states: StatesModel, least: float) -> Array:
        """Return each walker's value of a setting: the fixed one, its own, or a new draw."""
        n = model_states.n
        fixed = getattr(self, name)
        if fixed is not None:
            return np.full(n, fixed)
        own = model_states[name] if name in model_states else np.zeros(n)
        renews = (own == 0) | (self.random_state.random(n) < self.tuning.renewal)
        return np.where(renews, self.random_state.uniform(least, 1, n), own)

    def _blind_steps(self, n: int, width: Array) -> Array:
        """Draw normal steps of any size, down to a millionth of the box on a function."""
        is_fine = self._on_function and not self.env.whole.all()
        least_exponent = -6 if is_fine else -1
        sizes = 10 ** self.random_state.uniform(least_exponent, 0, (n, 1))
        return np.asarray(self.random_state.standard_normal((n, len(width))) * sizes * width / 2)


def _movable(low: Array, high: Array) -> Array:
    """Return the coordinates that can change; if there is none, all."""
    if (low == high).all():
        return np.arange(len(low))
    return np.flatnonzero(low < high)
