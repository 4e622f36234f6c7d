"""What a simulator says of how its episode ended: at a goal, or in a loss."""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
import numpy as np

from swarm_viz.swarm.outcomes import Outcome
from swarm_viz.tasks.atari.game import AtariEnvironment
from swarm_viz.tasks.gym.given import owner_of
from swarm_viz.tasks.gym.layers import has_unknown_wrapper, layers_of
from swarm_viz.tasks.gym.simulator import GymEnvironment
from swarm_viz.tasks.simulators.base import Simulator

# Takes the points of the move that ended an episode by the rules.
EndingRule = Callable[[float], Outcome]

_SUCCESS_KEYS = ("is_success", "success")


def _goal(points: float) -> Outcome:
    return Outcome.GOAL


def _loss(points: float) -> Outcome:
    return Outcome.LOST_GAME


def _goal_if_paid(points: float) -> Outcome:
    return Outcome.GOAL if points > 0 else Outcome.LOST_GAME


def _win_draw_or_loss(points: float) -> Outcome:
    return Outcome.ENDED if points == 0 else _goal_if_paid(points)


def _goal_unless_fallen(points: float) -> Outcome:
    return Outcome.GOAL if points > -50 else Outcome.LOST_GAME  # A fall costs 100.


def _unknown(points: float) -> Outcome:
    return Outcome.UNKNOWN


# Gymnasium's `terminated` does not tell a goal from a fall, but its tasks' manuals do.
_GYMNASIUM_RULES: dict[str, EndingRule] = {
    "AcrobotEnv": _goal,
    "CliffWalkingEnv": _goal,
    "Continuous_MountainCarEnv": _goal,
    "MountainCarEnv": _goal,
    "TaxiEnv": _goal,
    "AntEnv": _loss,
    "CartPoleEnv": _loss,
    "HopperEnv": _loss,
    "HumanoidEnv": _loss,
    "InvertedDoublePendulumEnv": _loss,
    "InvertedPendulumEnv": _loss,
    "Walker2dEnv": _loss,
    "FrozenLakeEnv": _goal_if_paid,
    "LunarLander": _goal_if_paid,
    "BipedalWalker": _goal_unless_fallen,
    "BlackjackEnv": _win_draw_or_loss,
}
# These games have no lives, and whoever makes the last point wins.
_MATCHES = ("fishing_derby", "pong", "surround")


def ending_rule(simulator: Simulator) -> EndingRule:
    """Return what tells how an episode of a well-known task has ended."""
    game = simulator.unwrapped
    if isinstance(game, AtariEnvironment):
        return _win_draw_or_loss if game.game in _MATCHES else _unknown
    # A wrapper or a subclass of a user's may end episodes by rules of its own.
    if not isinstance(game, GymEnvironment) or has_unknown_wrapper(game.env_to_read):
        return _unknown
    if any(isinstance(layer, gymnasium.RewardWrapper) for layer in layers_of(game.env_to_read)):
        return _unknown
    owner = owner_of(game.env_to_read.unwrapped, "step")
    if owner.__module__.startswith("minigrid."):
        return _goal_if_paid
    if owner.__module__.startswith("gymnasium."):
        return _GYMNASIUM_RULES.get(owner.__name__, _unknown)
    return _unknown


def stated_ending(info: Mapping[str, Any], rule: EndingRule) -> Outcome:
    """Return how the step with this info ended its episode, as far as the task says."""
    for key in _SUCCESS_KEYS:
        if key in info and isinstance(info[key], int | float | np.bool_ | np.number):
            return Outcome.GOAL if info[key] else Outcome.LOST_GAME
    return rule(info["points"])
