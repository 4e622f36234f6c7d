"""Models for a finite set of actions."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from swarm_viz.planners.models.base import Critic, Model
from swarm_viz.swarm.states import Array, States, StatesEnv, StatesModel
from swarm_viz.swarm.stored import stored

Mask: TypeAlias = ArrayLike | Callable[[Array], ArrayLike]


def as_bits(name: str, values: Any) -> Array:
    """Return true and false, or 1 and 0, as booleans. Anything else, like indices, is refused."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf" or not np.isin(array, (0, 1)).all():
        raise ValueError(f"{name} must hold only True and False, or 1 and 0; got {values!r}.")
    return array.astype(bool)


def allowed_actions(mask: Mask | None, env_states: StatesEnv, n_actions: int) -> Array | None:
    """Return `(n, n_actions)` booleans: what `mask` and the simulator's own mask both allow.

    None means that there is no mask. A walker for which they allow nothing gets what the simulator
    allows, or failing that, everything: it has to play something.
    """
    shape = (env_states.n, n_actions)
    masks = []
    if "action_masks" in env_states:
        masks.append(env_states.action_masks.astype(bool))
    if mask is not None:
        masks.append(_users_mask(mask, env_states, shape))
    if not masks:
        return None
    allowed = np.ones(shape, bool)
    for narrower in masks:
        both = allowed & narrower
        allowed = np.where(both.any(axis=1, keepdims=True), both, allowed)
    return allowed


def _users_mask(mask: Mask, env_states: StatesEnv, shape: tuple[int, int]) -> Array:
    """Return a user's mask as booleans, for all walkers or for each."""
    given = as_bits("mask", mask(env_states.observs.copy()) if callable(mask) else mask)
    if given.shape not in (shape, shape[1:]):
        raise ValueError(
            f"mask needs one entry per action: expected shape {shape[1:]} or {shape}, "
            f"found {given.shape}."
        )
    if not (callable(mask) or given.any()):
        raise ValueError("mask allows no action; make at least one entry True.")
    return given


def draw_weighted(weights: Array, random_state: np.random.Generator) -> Array:
    """Draw a column for each row of `(n, k)` weights, none of whose rows is all zero."""
    totals = np.cumsum(weights, axis=1, dtype=float)
    marks = random_state.random((len(weights), 1))
    return np.asarray(np.argmax(totals / totals[:, -1:] > marks, axis=1))


@stored("DiscreteUniform", state="mask")
class DiscreteUniform(Model):
    """Draws every allowed action with equal probability.

    It serves Discrete, MultiDiscrete and MultiBinary spaces, and obeys a simulator's own
    `info["action_mask"]`.

    Args:
        env: The environment to act in. A planner fills it in if it is left out.
        critic: Its score is `dt`, the number of steps for which an action is held.
        mask: For a Discrete space, which actions are allowed: `(n_actions,)` booleans, or a
            function from `(n, ...)` observations to `(n, n_actions)` booleans.
    """

    mask: Mask | None = None

    def __init__(
        self, env: Any = None, *, critic: Critic | None = None, mask: Mask | None = None
    ) -> None:
        super().__init__(env, critic=critic)
        self.mask = mask

    @property
    def n_actions(self) -> int:
        """How many actions a Discrete space has."""
        space = getattr(self.env, "action_space", None)
        if not isinstance(space, spaces.Discrete):
            raise TypeError(
                f"DiscreteUniform needs an env with discrete actions, and for a mask or n_actions "
                f"a Discrete space; got {space}. For a Box use ContinuousUniform."
            )
        return int(space.n)

    def sample(
        self, env_states: StatesEnv, batch_size: int, model_states: StatesModel, **kwargs: Any
    ) -> States:
        space = getattr(self.env, "action_space", None)
        if self.mask is None and isinstance(space, spaces.MultiBinary):
            actions = self.random_state.integers(2, size=(batch_size, *space.shape))
        elif self.mask is None and isinstance(space, spaces.MultiDiscrete):
            counts = space.nvec.astype(np.int64)
            actions = self.random_state.integers(counts, size=(batch_size, *space.shape))
            actions += space.start.astype(np.int64)
        else:
            # A caller outside a search may have no states.
            actions = self._draw_allowed(env_states or StatesEnv(batch_size), batch_size)
            actions += int(self.env.action_space.start)
        return StatesModel(batch_size, actions=actions)

    def _draw_allowed(self, env_states: StatesEnv, n: int) -> Array:
        """Return `n` actions of a Discrete space, counted from 0."""
        allowed = allowed_actions(self.mask, env_states, self.n_actions)
        if allowed is None:
            return self.random_state.integers(self.n_actions, size=n)
        return draw_weighted(allowed, self.random_state)
