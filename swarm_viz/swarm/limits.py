"""When a search must end, and the clock that it is timed by."""

import time
from dataclasses import dataclass

from swarm_viz.swarm.checks import number, whole_number
from swarm_viz.swarm.reports import StopReason


@dataclass(kw_only=True)
class Limits:
    """The limits of a search. None, or infinity, is no limit.

    Attributes:
        max_frames: The frames, simulator steps or evaluations to spend.
        max_epochs: The epochs to play.
        max_seconds: The time to take.
        reward_limit: A best score that is good enough.
        max_episode_frames: The cap on the length of a line.
    """

    max_frames: int | None = None
    max_epochs: int | None = None
    max_seconds: float | None = None
    reward_limit: float | None = None
    max_episode_frames: int | None = None

    def __post_init__(self) -> None:
        if self.reward_limit is not None:
            self.reward_limit = number("reward_limit", self.reward_limit, finite=False)
        self.max_frames = count_limit("max_frames", self.max_frames)
        self.max_epochs = count_limit("max_epochs", self.max_epochs)
        self.max_episode_frames = count_limit("max_episode_frames", self.max_episode_frames)
        self.max_seconds = time_limit("max_seconds", self.max_seconds)

    def budgets(self, frames: int, epochs: int, seconds: float) -> dict[StopReason, float]:
        """Return the share that is spent of each budget that was given."""
        shares = {}
        if self.max_frames is not None:
            shares[StopReason.MAX_FRAMES] = frames / self.max_frames
        if self.max_epochs is not None:
            shares[StopReason.MAX_EPOCHS] = epochs / self.max_epochs
        if self.max_seconds is not None:
            shares[StopReason.MAX_SECONDS] = seconds / self.max_seconds if self.max_seconds else 1.0
        return shares


def count_limit(name: str, value: object) -> int | None:
    """Return a limit as a whole number from 1, or None."""
    return None if _is_no_limit(name, value) else whole_number(name, value, 1)


def time_limit(name: str, value: object) -> float | None:
    """Return a limit as seconds, or None."""
    return None if _is_no_limit(name, value) else number(name, value, 0)


def _is_no_limit(name: str, value: object) -> bool:
    return value is None or number(name, value, finite=False) == float("inf")


class Stopwatch:
    """Wall-clock time without the pauses. It begins paused."""

    def __init__(self, seconds: float = 0.0) -> None:
        self._banked = seconds
        self._since: float | None = None

    @property
    def seconds(self) -> float:
        """The time so far."""
        if self._since is None:
            return self._banked
        return self._banked + (time.perf_counter() - self._since)

    def pause(self) -> None:
        """Stop counting."""
        self._banked = self.seconds
        self._since = None

    def resume(self) -> None:
        """Count again."""
        if self._since is None:
            self._since = time.perf_counter()
