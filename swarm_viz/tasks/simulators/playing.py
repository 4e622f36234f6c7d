"""Playing moves one after another: those of a known line, or random ones.

A search plays each move from a snapshot (see `batches`). Here nothing is restored, so this shows
what a player would get. That is how scores are confirmed, films are made and snapshots are checked.
"""

import sys
from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Space

from swarm_viz.swarm.states import Array
from swarm_viz.tasks.simulators.actions import flat_space
from swarm_viz.tasks.simulators.base import Simulator, mask_of
from swarm_viz.tasks.simulators.batches import Move, detached
from swarm_viz.tasks.workers.heartbeat import heartbeat

EVERY_STEP = sys.maxsize


class Played(NamedTuple):
    """A move, and what came of holding its action for some steps. `Step` explains the fields."""

    move: Move
    observation: Any
    reward: float
    terminated: bool
    truncated: bool
    info: dict[str, Any]

    @property
    def points(self) -> float:
        """The game's own reward, before any clipping."""
        points: float = self.info["points"]
        return points

    @property
    def frames(self) -> int:
        """How many frames were played."""
        frames: int = self.info["frames"]
        return frames

    @property
    def is_over(self) -> bool:
        """Whether the episode has ended."""
        return self.terminated or self.truncated


def play_line(
    simulator: Simulator, moves: Iterable[Move], *, looks: int = 1, reseed: bool | None = None
) -> Iterator[Played]:
    """Play moves from where a simulator stands, until they or the episode end.

    Each move first gets the luck of its `noise`, and then its action is held for `dt` steps. At
    each yield the simulator stands right after what was played, so it can be drawn or saved.

    Args:
        simulator: Where to play.
        moves: What to play. Their `state` is not used.
        looks: How often to yield in each move, at even intervals. With `EVERY_STEP`, after each
            step.
        reseed: Whether to give each move its luck. By default that is done as in a search: if the
            simulator's states do not hold its luck.

    Examples:
        >>> from swarm_viz import GymEnvironment
        >>> cart = GymEnvironment("CartPole-v1", seed=0)
        >>> moves = [Move(None, action=1, dt=5)] * 10
        >>> [(played.frames, played.is_over) for played in play_line(cart, moves)]
        [(5, False), (3, True)]
    """
    if reseed is None:
        reseed = not simulator.clone_seeds
    for move in moves:
        heartbeat()
        if reseed:
            simulator.reseed(move.noise)
        action = move.action
        if isinstance(action, np.ndarray):
            action = action.copy()  # A simulator may write into it.
        for steps in _even_parts(move.dt, looks):
            played = Played(move, *simulator.hold(action, steps))
            yield played
            if played.terminated or played.truncated:
                return


def _even_parts(total: int, most: int) -> Iterable[int]:
    """Split a number into at most so many whole parts, which differ by at most one."""
    count = min(total, most)
    if count == 1:
        return [total]
    if count == total:
        return repeat(1, total)
    return ((part + 1) * total // count - part * total // count for part in range(count))


def start_mask(simulator: Simulator) -> Array | None:
    """Return which actions are allowed as an episode begins; None if the simulator does not say."""
    return mask_of(simulator.action_space, simulator.start_info)


class RandomPlayer:
    """Plays random actions, to find out how a simulator behaves. The same seed gives the same.

    Args:
        space: The simulator's actions.
        seed: Seeds the choice of actions, and nothing else.
    """

    def __init__(self, space: Space[Any], seed: int) -> None:
        # A copy, as sampling must not move the simulator's own generator.
        self._actions = detached(flat_space(space))
        self._actions.seed(seed)

    def action(self, mask: Array | None = None) -> Any:
        """Return a random action that the mask allows."""
        if mask is None:
            action = self._actions.sample()
        else:
            action = self._actions.sample(mask.astype(np.int8))
        return action.item() if isinstance(action, np.generic) else action

    def play(
        self,
        simulator: Simulator,
        noises: Iterable[int],
        mask: Array | None,
        *,
        reseed: bool | None = None,
    ) -> Iterator[Played]:
        """Play allowed actions, a step each, until the noises or the episode end.

        Args:
            simulator: It plays from where it stands.
            noises: The luck of each step.
            mask: Which actions are allowed at first.
            reseed: As in `play_line`.
        """
        for noise in noises:
            move = Move(None, self.action(mask), 1, noise)
            (played,) = play_line(simulator, [move], reseed=reseed)
            yield played
            if played.is_over:
                return
            mask = mask_of(simulator.action_space, played.info)
