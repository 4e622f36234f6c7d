"""Which line is the result of a search."""

import numpy as np

from swarm_viz.swarm.population import Population
from swarm_viz.swarm.scoring import Scoring, challenger, line_of
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.states import Array


class Standings(Stateful):
    """Keeps the best line. It is the part of `Search` that walkers compete in.

    Where points can be lost, the highest score so far is a high-water mark: the player may be about
    to lose it. There the result is a whole episode, or the line that leads where the search stands.

    Say that a line leads 1-0 in Pong, and all that go on from it fall to 1-1. The best *open* line,
    which can play on, is then one of those. Once an episode is *whole*, say at 21-15, it is the
    result, until a better whole one is found or an open one outlasts it without being behind.

    Attributes:
        sign: -1 if low scores are better, else 1.
        best: The walker at the end of the best line, as a population of one.
        can_lose: Whether a move has lost points, so that the best line is not simply the richest.
    """

    best: Population
    can_lose = False
    _whole: Population | None = None  # Matters once `can_lose`: the best finished walker.

    def __init__(self, scoring: Scoring, minimize: bool) -> None:
        self.scoring = scoring
        self.sign = -1 if minimize else 1

    @property
    def has_begun(self) -> bool:
        """Whether there have been any walkers, and so there is a best one."""
        return "best" in vars(self)

    @property
    def best_reward(self) -> float:
        """The score of the best line; NaN for a function with no finite value yet."""
        return float(self.best.walkers_states.scores[0])

    def note_losses(self, points: Array) -> None:
        """Learn from the `(n,)` points of some moves whether points can be lost."""
        if not self.can_lose and np.count_nonzero(self.sign * points < 0):
            self.can_lose = True

    def consider(self, walkers: Population, valid: Array, are_present: bool = False) -> None:
        """Let the `valid` walkers compete for the best line. `best_open` explains `are_present`."""
        if not self.can_lose:
            self.best = self.scoring.best(self.best, walkers, valid, self.sign)
            return
        if self.best.env_states.terminals[0] and self.best is not self._whole:
            self._whole = best_whole(self._whole, self.best, np.ones(1, bool), self.sign)
        self._whole = best_whole(self._whole, walkers, valid, self.sign)
        leader = best_open(self.best, walkers, valid, self.sign, are_present)
        self.best = result_of(leader, self._whole, self.sign) or self.best

    def settle(self, walkers: Population) -> None:
        """Let living walkers that will not play on compete as if their episodes were over."""
        self._whole = challenger(self._whole, walkers, walkers.alive, self.sign) or self._whole
        self.consider(walkers, walkers.alive)


def best_whole(
    whole: Population | None, walkers: Population, valid: Array, sign: int
) -> Population | None:
    """Return the best walker whose episode is over: `whole`, or one of the `valid` walkers."""
    return challenger(whole, walkers, valid & walkers.env_states.terminals, sign) or whole


def best_open(
    best: Population, walkers: Population, valid: Array, sign: int, are_present: bool
) -> Population | None:
    """Return the best walker that can play on: `best`, or one of the `valid` walkers.

    Args:
        best: The result so far.
        walkers: Its rivals.
        valid: `(n,)` true for those that may compete.
        sign: -1 if low scores are better, else 1.
        are_present: Whether the rivals are where the search stands, and no lookahead's. If they
            have all played for longer than `best`, its score is a thing of the past.
    """
    is_open = valid & ~walkers.env_states.terminals
    lengths = walkers.walkers_states.episode_frames[is_open if np.count_nonzero(is_open) else valid]
    line = line_of(best, 0, sign)
    is_past = are_present and len(lengths) > 0 and lengths[lengths.argmin()] > line.frames
    held = None if line.ended or is_past else best
    return challenger(held, walkers, is_open, sign) or held


def result_of(leader: Population | None, whole: Population | None, sign: int) -> Population | None:
    """Return the whole episode, unless the open line has outlived it and is not behind."""
    if leader is None or whole is None:
        return leader or whole
    going = line_of(leader, 0, sign)
    ended = line_of(whole, 0, sign)
    # A line with a negative score may only have put off paying, as a skier does who never arrives.
    if going.frames > ended.frames and going.merit >= max(ended.merit, 0):
        return leader
    return whole
