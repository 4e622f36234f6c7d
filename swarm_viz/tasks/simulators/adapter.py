"""Objects that have a simulator's public methods, but not its base class."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from swarm_viz.swarm.checks import whole_number
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.simulators.base import Simulator, Transition
from swarm_viz.tasks.simulators.differences import difference

METHODS = ("reset", "step", "get_state", "set_state")


def missing_methods(candidate: Any) -> list[str]:
    """Return the methods that `candidate` lacks to be a simulator."""
    return [name for name in METHODS if not callable(getattr(candidate, name, None))]


class SimulatorAdapter(Simulator):
    """Adapts an object with `reset`, `step`, `get_state`, `set_state` and a set of actions.

    Attributes:
        inner: The object.
    """

    def __init__(self, inner: Any) -> None:
        self.inner = inner
        name = getattr(inner, "name", None)
        self.name = name if isinstance(name, str) else type(inner).__name__
        self.action_space = _action_space_of(inner, self.name)
        space = getattr(inner, "observation_space", None)
        self.observation_space = space if isinstance(space, spaces.Space) else None
        self.observation_names = getattr(inner, "observation_names", ())

    def restart(self, seed: int | None) -> Any:
        if "seed" in inspect.signature(self.inner.reset).parameters:
            start = self.inner.reset(seed=seed)
        else:
            if seed is not None and callable(getattr(self.inner, "seed", None)):
                self.inner.seed(seed)
            start = self.inner.reset()
        if not isinstance(start, tuple) or len(start) != 2:
            return start
        is_state = difference("", start[0], self.inner.get_state()) is None
        if isinstance(start[1], Mapping) and not (is_state and start[1]):
            self.start_info = start[1]  # Gymnasium's (observation, info).
            return start[0]
        return start[1] if is_state else start

    def advance(self, action: Any) -> Transition:
        result = self.inner.step(action)
        match tuple(result) if isinstance(result, tuple | list) else None:
            case (_, observation, reward, terminated, truncated, info):
                pass
            case (observation, reward, bool() | np.bool_() as terminated, truncated, info):
                pass
            case (_, observation, reward, terminated, info) | (
                observation,
                reward,
                terminated,
                info,
            ):
                truncated = False
            case _:
                raise TypeError(
                    f"The step of {self.name} must return (state, observation, reward, terminated, "
                    f"truncated, info), or the same without the state; got {result!r}."
                )
        return observation, reward, bool(terminated), bool(truncated), info or {}

    def get_state(self) -> Any:
        return self.inner.get_state()

    def set_state(self, state: Any) -> None:
        self.inner.set_state(state)

    def render_position(self) -> Sequence[float] | None:
        return self.inner.render_position() if hasattr(self.inner, "render_position") else None

    def render(self) -> Array | None:
        picture = getattr(self.inner, "render", lambda: None)()
        return picture if isinstance(picture, np.ndarray) else None

    def _own_parts(self) -> list[Any]:
        return [self.inner]

    def close(self) -> None:
        getattr(self.inner, "close", lambda: None)()


def _action_space_of(inner: Any, name: str) -> spaces.Space[Any]:
    space = getattr(inner, "action_space", None)
    if isinstance(space, spaces.Space):
        return space
    if (count := getattr(space, "n", getattr(inner, "n_actions", None))) is not None:
        return spaces.Discrete(whole_number("The number of actions", count, 1))
    if hasattr(space, "low") and hasattr(space, "high"):  # The old gym's Box, or Bounds.
        box: Any = space
        return spaces.Box(np.asarray(box.low, float), np.asarray(box.high, float), dtype=np.float64)
    raise TypeError(
        f"{name} must say what its actions are: give it `n_actions`, or an `action_space` from "
        "Gymnasium."
    )
