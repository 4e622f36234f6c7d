"""Critics that choose `dt`: for how many steps a walker holds its action."""

from typing import Any

import numpy as np

from swarm_viz.planners.models.base import Critic
from swarm_viz.swarm.checks import number, whole_number
from swarm_viz.swarm.states import States
from swarm_viz.swarm.stored import stored

MAX_DT = 1_000_000


def _dt_range(min_dt: int, max_dt: int) -> tuple[int, int]:
    low = whole_number("min_dt", min_dt, 1, MAX_DT)
    return low, whole_number("max_dt", max_dt, low, MAX_DT)


@stored("ConstantDt", state="dt")
class ConstantDt(Critic):
    """Holds every action for `dt` steps."""

    def __init__(self, dt: int = 1) -> None:
        self.dt = whole_number("dt", dt, 1, MAX_DT)

    def calculate(self, batch_size: int, *_: Any, **__: Any) -> States:
        return States(batch_size, critic_score=self.dt)


@stored("UniformDt", state="min_dt max_dt")
class UniformDt(Critic):
    """Draws `dt` uniformly from `min_dt` to `max_dt`, both included."""

    def __init__(self, min_dt: int = 1, max_dt: int = 10) -> None:
        self.min_dt, self.max_dt = _dt_range(min_dt, max_dt)

    def calculate(self, batch_size: int, *_: Any, **__: Any) -> States:
        dt = self.random_state.integers(self.min_dt, self.max_dt, batch_size, endpoint=True)
        return States(batch_size, critic_score=dt)


@stored("GaussianDt", state="min_dt max_dt loc_dt scale_dt")
class GaussianDt(Critic):
    """Draws `dt` from a normal, rounded and clipped to `[min_dt, max_dt]`.

    Args:
        min_dt: The shortest hold.
        max_dt: The longest hold.
        loc_dt: The normal's mean. It may lie outside the range.
        scale_dt: The normal's standard deviation.
    """

    def __init__(
        self, min_dt: int = 3, max_dt: int = 100, loc_dt: float = 5, scale_dt: float = 2
    ) -> None:
        self.min_dt, self.max_dt = _dt_range(min_dt, max_dt)
        self.loc_dt = number("loc_dt", loc_dt)
        self.scale_dt = number("scale_dt", scale_dt, 0)

    def calculate(self, batch_size: int, *_: Any, **__: Any) -> States:
        drawn = self.random_state.normal(self.loc_dt, self.scale_dt, batch_size)
        dt = np.clip(np.rint(drawn), self.min_dt, self.max_dt).astype(np.int64)
        return States(batch_size, critic_score=dt)
