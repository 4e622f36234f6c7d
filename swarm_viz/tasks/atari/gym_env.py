"""An Atari game as a Gymnasium env, so that wrappers and learners can use it."""

from typing import Any

import ale_py
import gymnasium

from swarm_viz import compat
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored
from swarm_viz.tasks.atari.game import AtariEnvironment
from swarm_viz.tasks.simulators.base import Transition


@stored("AtariGymEnv")
class AtariGymEnv(gymnasium.Env[Any, Any]):
    """Gymnasium's interface to an `AtariEnvironment`.

    It counts frames and points below all wrappers, which may skip frames and clip rewards.

    Attributes:
        game: The simulator.
        frames: The frames played since the last reset.
        points: The game's own score since then.
        steps: How often `step` was ever called.
        frames_per_step: The most frames that one step can play.
        last_observation: What the last reset or step gave.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 60}  # noqa: RUF012

    def __init__(self, game: AtariEnvironment) -> None:
        self.game = game
        self.render_mode = "rgb_array"
        self.action_space = game.action_space
        self.observation_space = game.observation_space  # type: ignore[assignment]
        compat.declare_frameskip(self, game.frames_per_step)
        self.frames_per_step = game.frames_per_step
        self.last_observation: Array | None = None
        self.steps = 0
        self.frames = 0
        self.points = 0.0
        self._points_taken = 0.0

    @property
    def ale(self) -> ale_py.ALEInterface:
        """The emulator."""
        return self.game.ale

    def get_action_meanings(self) -> list[str]:
        """Return the name of each action."""
        return self.game.get_action_meanings()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        is_first = not compat.has_generator(self)
        super().reset(seed=self.game.seed if seed is None and is_first else seed)
        return self._begin(int(self.np_random.integers(2**32)))

    def reseed(self, seed: int) -> None:
        """Seed the game's own chance."""
        self.game.reseed(seed)

    def step(self, action: Any) -> Transition:
        observation, reward, terminated, truncated, info = self._play(action)
        self.last_observation = observation
        self.steps += 1
        self.frames += info["frames"]
        self.points += info["points"]
        return observation, reward, terminated, truncated, self._info()

    def render(self) -> Any:
        return self.game.render()

    def take_points(self) -> float:
        """Return the points since the last call. The first includes those of a wrapper's reset."""
        new = self.points - self._points_taken
        self._points_taken = self.points
        return new

    def get_state(self) -> Any:
        """Return a snapshot."""
        return self.game.get_state(), self.frames, self.points, self._points_taken

    def set_state(self, state: Any) -> None:
        """Return to a snapshot."""
        self.game.set_state(state[0])
        self.frames, self.points, self._points_taken = state[1:]

    def _begin(self, seed: int) -> tuple[Array, dict[str, Any]]:
        self.last_observation = self.game.restart(seed)
        self.frames = 0
        self.points = 0.0
        self._points_taken = 0.0
        return self.last_observation, self._info()

    def _play(self, action: Any) -> Transition:
        return self.game.hold(action, 1)

    def _info(self) -> dict[str, Any]:
        return {
            "lives": self.ale.lives(),
            "episode_frame_number": self.frames,
            "score": self.points,
        }
