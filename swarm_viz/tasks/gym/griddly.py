"""Griddly's games, which only speak the old gym, as Gymnasium envs."""

import contextlib
import io
import warnings
from functools import cache
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from swarm_viz.extras import import_extra
from swarm_viz.swarm.checks import whole_number
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.simulators.base import Transition


@cache
def _griddly() -> Any:
    # Importing it imports the old gym, which prints its own obituary.
    with contextlib.redirect_stderr(io.StringIO()), warnings.catch_warnings(action="ignore"):
        return import_extra("griddly", "griddly", "Planning on a GDY-... id")


def _registered_games() -> dict[str, str]:
    _griddly()
    registry = import_extra("gym", "griddly", "Griddly").envs.registry
    return {
        key: spec.kwargs.get("yaml_file") for key, spec in registry.items() if key[:4] == "GDY-"
    }


def griddly_ids() -> dict[str, EnvSpec]:
    """Return Griddly's games, by id."""
    return {
        name: EnvSpec(name, f"{__name__}:GriddlyEnv", kwargs={"game": name})
        for name, file in _registered_games().items()
        if file
    }


class GriddlyEnv(gymnasium.Env[Any, Any]):
    """A one-player Griddly game, observed as a 0/1 grid for each kind of object.

    Its sprite observers crash without a GPU, so pictures are Griddly's coloured squares.

    Args:
        game: An id like `"GDY-Sokoban-v0"`.
        level: Which of its levels to play.
        render_mode: `"rgb_array"` or None.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 8}  # noqa: RUF012

    def __init__(self, game: str, level: int = 0, render_mode: str | None = "rgb_array") -> None:
        self.render_mode = render_mode
        self._game = _griddly().GymWrapper(yaml_file=_registered_games()[game], level=0)
        if self._game.player_count != 1:
            raise ValueError(f"{game} has {self._game.player_count} players; choose one with one.")
        self._game.reset(level_id=whole_number("level", level, 0, self._game.level_count - 1))
        parts = self._game.action_space_parts
        self.action_space = (
            spaces.Discrete(parts[0]) if len(parts) == 1 else spaces.MultiDiscrete(parts)
        )
        self.observation_space = spaces.Box(0, 1, self._game.observation_space.shape, np.uint8)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._game.game.seed(int(self.np_random.integers(2**31)))
        return np.array(self._game.reset()), {}

    def step(self, action: Any) -> Transition:
        observation, reward, done, _ = self._game.step(action)
        return np.array(observation), float(reward), bool(done), False, {}

    def render(self) -> Any:
        picture = self._game.render(mode="rgb_array", observer="global")
        return np.ascontiguousarray(picture, np.uint8)
