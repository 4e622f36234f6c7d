"""Models that draw vectors of real numbers blindly."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from swarm_viz.planners.models.base import Critic
from swarm_viz.planners.models.vectors import VectorModel
from swarm_viz.swarm.states import Array, States, StatesEnv, StatesModel
from swarm_viz.swarm.stored import stored
from swarm_viz.tasks.functions.bounds import Bounds


def _finite(name: str, value: ArrayLike, low: float = -np.inf) -> Array:
    try:
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be a number or an array of them, got {value!r}.") from None
    if not (np.isfinite(array) & (array >= low)).all():
        floor = f" and at least {low:g}" if np.isfinite(low) else ""
        raise ValueError(f"{name} must be finite{floor}, got {value!r}.")
    return array


def _fitted(name: str, value: Array, shape: tuple[int, ...]) -> Array:
    """Return `value` for actions of this shape. Equal numbers become one, which is faster."""
    try:
        np.broadcast_to(value, shape)
    except ValueError:
        raise ValueError(
            f"{name} must be one number or match an action: expected shape {shape}, "
            f"found {value.shape}."
        ) from None
    first = value.flat[0]
    if (value == first).all():
        return np.asarray(first)
    return value


@stored("BoundedModel", state="bounds")
class _BoundedModel(VectorModel):
    """A model with a box of its own, which is its action space for as long as it has no env."""

    bounds: Bounds | None = None

    def __init__(
        self, env: Any = None, *, bounds: Bounds | None = None, critic: Critic | None = None
    ) -> None:
        super().__init__(env, critic=critic)
        if bounds is not None and not isinstance(bounds, Bounds):
            raise TypeError(f"bounds must be Bounds(high=..., low=...), got {bounds!r}.")
        self.bounds = bounds

    def _space(self) -> Any:
        if self.env is None and self.bounds is not None:
            return spaces.Box(self.bounds.low, self.bounds.high, dtype=self.bounds.dtype.type)
        return super()._space()


@stored("ContinuousUniform")
class ContinuousUniform(_BoundedModel):
    """Draws actions uniformly from a box.

    Args:
        env: The environment to act in. A planner fills it in if it is left out.
        bounds: The box of actions; on a function, of steps. By default a simulator's whole
            action space, and on a function a tenth of its box's width either way.
        critic: Its score is `dt`, the number of steps for which an action is held.
    """

    def sample(
        self, env_states: StatesEnv, batch_size: int, model_states: StatesModel, **kwargs: Any
    ) -> States:
        low, high = self._edges()
        shape = low.shape
        if self.bounds is not None:
            low = _fitted("bounds", _finite("bounds", self.bounds.low), shape)
            high = _fitted("bounds", _finite("bounds", self.bounds.high), shape)
        elif self._on_function:
            high = self._typical_step(0.1)
            low = -high
        elif self._space().dtype.kind != "f":
            # Or rounding would halve the chance of the edges.
            low = low - 0.5
            high = high + 0.5
        drawn = self.random_state.uniform(low, high, (batch_size, *shape))
        return StatesModel(batch_size, actions=self._legal(drawn))


@stored("NormalContinuous", state="loc scale")
class NormalContinuous(_BoundedModel):
    """Draws actions from a normal. A simulator's are clipped to its action space.

    Args:
        env: The environment to act in. A planner fills it in if it is left out.
        loc: The mean: a number, or one per coordinate. By default the middle of a simulator's
            action space, and 0 on a function.
        scale: The standard deviation, likewise. By default a quarter of the width of a
            simulator's action space, and a hundredth of the width of a function's box.
        bounds: A box to clip the actions to. On a function these are steps, not points.
        critic: Its score is `dt`, the number of steps for which an action is held.
    """

    def __init__(
        self,
        env: Any = None,
        *,
        loc: ArrayLike | None = None,
        scale: ArrayLike | None = None,
        bounds: Bounds | None = None,
        critic: Critic | None = None,
    ) -> None:
        super().__init__(env, bounds=bounds, critic=critic)
        self.loc = None if loc is None else _finite("loc", loc)
        self.scale = None if scale is None else _finite("scale", scale, 0)

    def sample(
        self, env_states: StatesEnv, batch_size: int, model_states: StatesModel, **kwargs: Any
    ) -> States:
        low, high = self._edges()
        shape = low.shape
        if self._on_function:
            loc = np.zeros(())
            scale = self._typical_step(0.01)
        else:
            loc = (low + high) / 2
            scale = (high - low) / 4
        if self.loc is not None:
            loc = self.loc
        if self.scale is not None:
            scale = self.scale

        drawn = self.random_state.standard_normal((batch_size, *shape))
        drawn *= _fitted("scale", scale, shape)
        loc = _fitted("loc", loc, shape)
        if loc.any():
            drawn += loc
        if self.bounds is not None:
            lowest = _fitted("bounds", self.bounds.low, shape)
            highest = _fitted("bounds", self.bounds.high, shape)
            drawn = np.clip(drawn, lowest, highest)
        return StatesModel(batch_size, actions=self._legal(drawn))
