"""Which line is the result of a search."""

import numpy as np
import pandas as pd

from swarm_viz.runs.tables import points_table
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.scoring import Scoring, challenger, line_of
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.states import Array

_ZERO = 1e-20


class Standings(Stateful):
    """Keeps the best line. It is the part of `Search` that walkers compete in.

    Where points can be lost, the highest score so far is a high-water mark: the player may be about
    to lose it. There the result is a whole episode, or the line that leads where the search stands.

    Attributes:
        sign: -1 if low scores are better, else 1.
        best: The walker at the end of the best line, as a population of one.
        can_lose: Whether a move has lost points, so that the best line is not simply the richest.
        standard_error: That of a noisy function's best value, if it is a mean; infinity if it is
            none yet. It is 0 as long as no noise has shown.
        repeats: The further evaluations that have shown a function's whole numbers to be steady.
    """

    best: Population
    can_lose = False
    standard_error = 0.0
    repeats = 0
    _whole: Population | None = None  # Matters once `can_lose`: the best finished walker.

    def __init__(self, scoring: Scoring, minimize: bool) -> None:
        self.scoring, self.sign = scoring, -1 if minimize else 1
        self._best_points: list[tuple[Array, float]] = []

    @property
    def best_reward(self) -> float:
        """The score of the best line; NaN for a function with no finite value yet."""
        return float(self.best.walkers_states.scores[0])

    def consider(self, walkers: Population, valid: Array, are_ahead: bool = False) -> None:
        """Let the `valid` walkers compete for the best line. `best_open` explains `are_ahead`."""
        if self.can_lose:
            whole = best_whole(self._whole, self.best, np.ones(1, bool), self.sign)
            self._whole = best_whole(whole, walkers, valid, self.sign)
            leader = best_open(self.best, walkers, valid, self.sign, are_ahead)
            self.best = result_of(leader, self._whole, self.sign) or self.best
            return
        best = self.scoring.best(self.best, walkers, valid, self.sign)
        if best is not self.best and (point := self.scoring.position(best)) is not None:
            self._best_points.append((point, float(best.walkers_states.scores[0])))
            if self.standard_error:
                self.standard_error = np.inf
        self.best = best

    def settle(self, walkers: Population) -> None:
        """Let living walkers that will not play on compete as if their episodes were over."""
        self._whole = challenger(self._whole, walkers, walkers.alive, self.sign) or self._whole
        self.consider(walkers, walkers.alive)

    def correct_best(self, value: float, point: Array | None = None) -> None:
        """Give a function's best point the value that it has on its own, or put another there."""
        point = self._best_points[-1][0] if point is None else point
        self.best = self.best.take([0])
        self.best.env_states.update(states=point[None], observs=point[None], rewards=value)
        self.best.walkers_states.update(scores=value)
        self._best_points[-1] = point, float(value)

    @property
    def best_size(self) -> float:
        """What a tolerance on a function's best value is a share of, in the function's own units.

        That is the value's size. Once it is zero but for rounding, it is that of the first values.
        """
        # Of two, so that a first batch which only met a huge penalty does not count.
        first = min((abs(value) for _, value in self._best_points[:2]), default=0.0)
        size = abs(self.best_reward)
        return first if size <= _ZERO * first else size

    def first_best_points(self, n: int) -> list[tuple[Array, float]]:
        """Return up to `n` of a function's successive best points and values, the first first."""
        return self._best_points[:n]

    def last_best_points(self, n: int) -> list[tuple[Array, float]]:
        """Return up to `n` of a function's successive best points and values, the last first."""
        return self._best_points[: -n - 1 : -1]

    def improvements(self) -> pd.DataFrame:
        """Return a function's successive best points, as a trajectory."""
        if not self.standard_error:
            return points_table(self._best_points)
        *earlier, last = self._best_points
        # Values that were better than the result's mean were so by luck.
        worse = [(point, value) for point, value in earlier if self.sign * (value - last[1]) < 0]
        errors = [np.nan] * len(worse) + [self.standard_error]
        return points_table([*worse, last]).assign(standard_error=errors)

    def best_among(self, walkers: Population, n: int) -> Population:
        """Return the `n` best of a function's walkers, in their order."""
        if walkers.n <= n:
            return walkers
        costs = np.where(walkers.alive, -self.sign * walkers.walkers_states.scores, np.inf)
        best = walkers.take(np.sort(np.argsort(costs, kind="stable")[:n]))
        best.walkers_states.update(sources=np.arange(n))
        return best

    def forget_improvements(self) -> None:
        """Drop a function's earlier best points, which an island leaves to its coordinator."""
        self._best_points = []


def best_whole(
    whole: Population | None, walkers: Population, valid: Array, sign: int
) -> Population | None:
    """Return the best walker whose episode is over: `whole`, or one of the `valid` walkers."""
    return challenger(whole, walkers, valid & walkers.env_states.terminals, sign) or whole


def best_open(
    best: Population, walkers: Population, valid: Array, sign: int, are_ahead: bool
) -> Population | None:
    """Return the best walker that can play on: `best`, or one of the `valid` walkers.

    Args:
        best: The result so far.
        walkers: Its rivals.
        valid: `(n,)` true for those that may compete.
        sign: -1 if low scores are better, else 1.
        are_ahead: Whether the rivals are where the search stands. If they have all played for
            longer than `best`, its score is a thing of the past.
    """
    line, still_open = line_of(best, 0, sign), valid & ~walkers.env_states.terminals
    lengths = walkers.walkers_states.episode_frames[still_open if still_open.any() else valid]
    is_past = are_ahead and len(lengths) > 0 and lengths.min() > line.frames
    held = None if line.ended or is_past else best
    return challenger(held, walkers, still_open, sign) or held


def result_of(leader: Population | None, whole: Population | None, sign: int) -> Population | None:
    """Return the whole episode, unless the open line has outlived it and is not behind."""
    if leader is None or whole is None:
        return leader or whole
    going, ended = line_of(leader, 0, sign), line_of(whole, 0, sign)
    # A line with a negative score may only have put off paying, as a skier does who never arrives.
    return leader if going.frames > ended.frames and going.merit >= max(ended.merit, 0) else whole
