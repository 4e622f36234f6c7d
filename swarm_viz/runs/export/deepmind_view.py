"""A run as a DQN would have seen it, whatever its planner observed."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import pandas as pd

from swarm_viz.runs.export.footage import picture_of
from swarm_viz.swarm.checks import known_keywords
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.gym.deepmind import wrap_deepmind
from swarm_viz.tasks.simulators.base import Simulator, Transition
from swarm_viz.tasks.simulators.playing import Played

_SKIP = 4
# The other options of wrap_deepmind would change the play, which is over.
_OPTIONS = "clip_rewards frame_stack size crop grayscale scale normalize channel_order"


class AgentStep(NamedTuple):
    """One step as a learner sees it, which may join several of the simulator's."""

    action: Any
    observation: Any
    reward: float
    terminated: bool
    frames: int


class _Relay(gymnasium.Env[Array, Any]):
    """Hands the wrappers a screen and a reward that have already been played."""

    def __init__(self, screen: Array) -> None:
        self.screen = screen
        self.reward = 0.0
        self.observation_space = gymnasium.spaces.Box(0, 255, screen.shape, np.uint8)
        self.action_space = gymnasium.spaces.Discrete(1)

    def reset(
        self, *, seed: int | None = None, options: Any = None
    ) -> tuple[Array, dict[str, Any]]:
        return self.screen, {}

    def step(self, action: Any) -> Transition:
        return self.screen, self.reward, False, False, {}


class DeepMindView:
    """Passes the screens of a simulator that has just begun through `wrap_deepmind`.

    Attributes:
        first: The observation at the start.
        observation_space: The space of the observations.
    """

    def __init__(self, simulator: Simulator, options: Mapping[str, Any]) -> None:
        known_keywords("deepmind", options, _OPTIONS.split())
        self._simulator = simulator
        self._relay = _Relay(picture_of(simulator))
        self._wrapped = wrap_deepmind(self._relay, **options)
        self.first = self._wrapped.reset()[0]
        self.observation_space = self._wrapped.observation_space

    def joined(self, steps: Iterator[Played], moves: pd.DataFrame) -> Iterator[AgentStep]:
        """Join single Atari frames as max-and-skip does, but never across a change of action."""
        skips = self._simulator.flickers
        last_steps = _ends_of_holds(moves)
        screen = self._relay.screen
        reward = 0.0
        frames = 0
        for count, step in enumerate(steps, 1):
            earlier = screen
            screen = picture_of(self._simulator)
            reward += step.reward
            frames += step.frames
            if not skips or frames >= _SKIP or step.is_over or count in last_steps:
                self._relay.screen = np.maximum(earlier, screen) if skips else screen
                self._relay.reward = reward
                observation, clipped, *_ = self._wrapped.step(0)
                yield AgentStep(
                    step.move.action, observation, float(clipped), step.terminated, frames
                )
                reward = 0.0
                frames = 0


def _ends_of_holds(moves: pd.DataFrame) -> set[int]:
    """Return the steps after which the action changes or the trajectory ends."""
    actions = np.array(moves["action"].tolist())
    ends = moves["dt"].cumsum().to_numpy()
    differs = (actions[1:] != actions[:-1]).any(axis=tuple(range(1, actions.ndim)))
    return {*ends[:-1][differs].tolist(), *ends[-1:].tolist()}
