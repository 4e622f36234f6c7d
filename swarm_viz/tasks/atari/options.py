"""Checks for the options of an Atari game. ALE ends the process on some bad ones."""

import math
import numbers
from collections.abc import Iterable, Sequence
from typing import Any

import ale_py
import numpy as np

from swarm_viz.swarm.checks import choice, flag, spelling, whole_number

ACTION_NAMES = [ale_py.Action(raw).name for raw in range(18)]
MAX_FRAMESKIP = 1_000
_GREY = ("grey", "gray", "greyscale")


def checked_obs_type(value: Any) -> str:
    """Return `"ram"`, `"rgb"` or `"grayscale"`."""
    if isinstance(value, str) and spelling(value) in _GREY:
        return "grayscale"
    return choice("obs_type", value, ["ram", "rgb", "grayscale"])


def checked_frameskip(value: Any) -> tuple[int, int]:
    """Return the fewest and the most frames of a step. As in Gymnasium, a pair excludes its end."""
    if not isinstance(value, tuple | list) and np.ndim(value) == 0:
        skip = whole_number("frameskip", value, 1, MAX_FRAMESKIP)
        return skip, skip
    ends = [whole_number("frameskip", end, 1, MAX_FRAMESKIP) for end in value]
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise ValueError(
            f"A random frameskip is (low, high) with low < high, got {value!r}. High is never "
            "drawn: (2, 5) plays 2, 3 or 4 frames."
        )
    return ends[0], ends[1] - 1


def checked_action_set(value: Any, full_action_space: Any) -> str | list[int]:
    """Return `"minimal"`, `"full"` or a list of raw ALE actions."""
    if flag("full_action_space", full_action_space):
        if value is not None:
            raise ValueError(f"Give full_action_space=True or action_set={value!r}, not both.")
        return "full"
    if value is None or isinstance(value, str):
        return "minimal" if value is None else choice("action_set", value, ["minimal", "full"])
    actions = [_raw_action(action) for action in value] if isinstance(value, Iterable) else []
    if not actions:
        raise ValueError(
            f"action_set must be 'minimal', 'full' or a list like ['NOOP', 'FIRE']; got {value!r}."
        )
    return actions


def _raw_action(action: Any) -> int:
    if isinstance(action, str):
        return ACTION_NAMES.index(choice("Each of action_set", action, ACTION_NAMES))
    if not isinstance(action, numbers.Number):
        action = getattr(action, "value", action)  # An ale_py.Action.
    return whole_number("Each of action_set", action, 0, len(ACTION_NAMES) - 1)


def optional_count(name: str, value: Any, low: int = 0) -> int | None:
    """Return a whole number, or None for None."""
    return None if value is None else whole_number(name, value, low)


def checked_cap(name: str, value: Any, default: int | None = None) -> int | None:
    """Return a cap on an episode: `default` for None, and None for `math.inf`."""
    if value is None:
        return default
    return None if isinstance(value, float) and value == math.inf else whole_number(name, value, 1)


def checked_step_limit(value: Any) -> int | None:
    """Return `max_episode_steps`. As in `gymnasium.make`, -1 means no limit."""
    is_off = isinstance(value, numbers.Real) and value == -1
    return None if is_off else checked_cap("max_episode_steps", value)


def check_available(name: str, value: int, available: Sequence[int], game: str) -> None:
    """Refuse a mode or difficulty that the game does not have."""
    if value not in available:
        raise ValueError(f"{game} has no {name} {value}; choose from {list(available)}.")
