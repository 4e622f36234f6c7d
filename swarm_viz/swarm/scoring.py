"""How walkers are scored, and which of them is the result of a search."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from swarm_viz.swarm.outcomes import Outcome, outcomes_of_play
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array, StatesEnv


class Line(NamedTuple):
    """What decides between two lines of play.

    Attributes:
        merit: The score, signed so that higher is better.
        frames: The length of the line.
        ended: Whether its episode is over.
    """

    merit: float
    frames: int
    ended: bool

    def beats(self, other: "Line") -> bool:
        """Whether this line is a better result than `other`.

        Once there is a gain, the higher score wins, and then the longer line. Where rewards are
        negative or absent, the score alone would favour standing at the start. There, an open
        line wins only by playing on for longer, and must not score below one that ended.
        """
        if max(self.merit, other.merit) > 0 or (self.ended and other.ended):
            return (self.merit, self.frames) > (other.merit, other.frames)
        if self.ended:
            return not other.beats(self)
        if other.ended:
            return self.frames > other.frames and self.merit >= other.merit
        return (self.frames, self.merit) > (other.frames, other.merit)


def line_of(population: Population, row: int, sign: int) -> Line:
    """Return the line that leads to one walker."""
    states = population.walkers_states
    ended = bool(population.env_states.terminals[row])
    return Line(sign * float(states.scores[row]), int(states.episode_frames[row]), ended)


def richest(population: Population, among: Array, sign: int) -> int | None:
    """Return the row with the best score, and then the longest line; None if none is marked."""
    states = population.walkers_states
    rows = among.nonzero()[0]
    if not len(rows):
        return None
    merits = sign * states.scores[rows]
    order = np.lexsort((states.episode_frames[rows], merits))  # The last key counts first.
    return int(rows[order[-1]])


def challenger(
    held: Population | None, walkers: Population, among: Array, sign: int
) -> Population | None:
    """Return the richest of the marked walkers, if there is one and it beats the walker `held`."""
    row = richest(walkers, among, sign)
    if row is None:
        return None
    if held is not None and not line_of(walkers, row, sign).beats(line_of(held, 0, sign)):
        return None
    return walkers.take([row])


class Scoring(ABC):
    """What a reward means in an environment: a gain along a path, or the value of a point.

    Attributes:
        tag: Its name in files.
        score_word: What labels call a score.
        frames_word: What they call the units of the budget.
        budget_label: What an axis calls the part of the budget that is used.
        path_matters: Whether a result is the way to a state. If not, it is the state alone, so
            a planner may jump to any point that it knows.
    """

    tag: str
    score_word: str
    frames_word: str
    budget_label: str
    path_matters: bool

    @abstractmethod
    def carried(self, totals: Array | float) -> Array | float:
        """Return how much of the walkers' `(n,)` totals still counts after their next move."""

    @abstractmethod
    def holds(self, dt: Array, steps_left: Array | None) -> Array:
        """Return for how many steps each walker really holds its action."""

    @abstractmethod
    def episode_cap(self, max_episode_frames: int | None) -> int | None:
        """Return the frames after which a walker's episode ends, if there is such a limit."""

    @abstractmethod
    def stuck(self, states: StatesEnv) -> Array:
        """Mark the walkers that no move can take anywhere."""

    @abstractmethod
    def sound(self, states: StatesEnv) -> Array:
        """Mark the walkers whose last move gave no NaN or infinity."""

    @abstractmethod
    def outcomes(self, before: StatesEnv, after: StatesEnv, sign: int) -> Array:
        """Return the `Outcome` of each move from `before` to `after`."""

    @abstractmethod
    def contenders(self, states: StatesEnv, sound: Array) -> Array:
        """Mark the walkers that may become the best."""

    @abstractmethod
    def first_best(self, start: Population) -> Population:
        """Return the walker that stands as the best before any has competed."""

    @abstractmethod
    def best(self, best: Population, moved: Population, valid: Array, sign: int) -> Population:
        """Return the one walker `best`, or the `valid` walker of `moved` that beats it."""

    @abstractmethod
    def position(self, best: Population) -> Array | None:
        """Return the best point, if that is the result and one has been found."""

    def __reduce__(self) -> str:
        return self.tag.upper()  # There is one of each kind, also in a copy of an environment.


class AlongPath(Scoring):
    """Games and control tasks: a score is the sum of the rewards of a line of play."""

    tag = "along_path"
    score_word = "score"
    frames_word = "frames"
    budget_label = "frames spent"
    path_matters = True

    def carried(self, totals: Array | float) -> Array | float:
        return totals

    def holds(self, dt: Array, steps_left: Array | None) -> Array:
        return dt if steps_left is None else np.clip(steps_left, 1, dt)

    def episode_cap(self, max_episode_frames: int | None) -> int | None:
        return max_episode_frames

    def stuck(self, states: StatesEnv) -> Array:
        return states.oobs

    def sound(self, states: StatesEnv) -> Array:
        finite: Array = np.isfinite(states.rewards)
        if "points" in states:
            finite &= np.isfinite(states.points)
        # Looking at each row costs much more than looking at the whole, and is seldom needed.
        observs = states.observs
        if observs.dtype.kind == "f" and np.count_nonzero(np.isfinite(observs)) < observs.size:
            finite &= np.isfinite(observs).reshape(states.n, -1).all(axis=1)
        return finite

    def outcomes(self, before: StatesEnv, after: StatesEnv, sign: int) -> Array:
        return outcomes_of_play(before, after, sign)

    def contenders(self, states: StatesEnv, sound: Array) -> Array:
        return sound  # A move that ends the game counts too.

    def first_best(self, start: Population) -> Population:
        return start.take([0])

    def best(self, best: Population, moved: Population, valid: Array, sign: int) -> Population:
        ended = moved.env_states.terminals
        for group in (valid & ~ended, valid & ended):
            best = challenger(best, moved, group, sign) or best
        return best

    def position(self, best: Population) -> None:
        return None


class AtPoint(Scoring):
    """Objective functions: a score is the value at a point, however a walker got there."""

    tag = "at_point"
    score_word = "value"
    frames_word = "evaluations"
    budget_label = "evaluations"
    path_matters = False

    def carried(self, totals: Array | float) -> float:
        return 0.0

    def holds(self, dt: Array, steps_left: Array | None) -> Array:
        return np.ones_like(dt)

    def episode_cap(self, max_episode_frames: int | None) -> None:
        return None

    def stuck(self, states: StatesEnv) -> Array:
        return np.zeros(states.n, bool)  # A step can lead back into the domain.

    def sound(self, states: StatesEnv) -> Array:
        # Outside its domain, a function need not have a value.
        return np.asarray(np.isfinite(states.rewards) | states.oobs)

    def outcomes(self, before: StatesEnv, after: StatesEnv, sign: int) -> Array:
        outcomes = np.ones(after.n, np.int8)  # They went on, unless they left the domain.
        outcomes[after.oobs] = Outcome.OUT_OF_BOUNDS
        return outcomes

    def contenders(self, states: StatesEnv, sound: Array) -> Array:
        return ~states.oobs

    def first_best(self, start: Population) -> Population:
        best = start.take([0])
        best.walkers_states.update(scores=np.nan)
        return best

    def best(self, best: Population, moved: Population, valid: Array, sign: int) -> Population:
        merits = np.where(valid, sign * moved.walkers_states.scores, -np.inf)
        row = int(np.argmax(merits))
        if valid[row] and not merits[row] <= sign * best.walkers_states.scores[0]:  # NaN loses.
            return moved.take([row])
        return best

    def position(self, best: Population) -> Array | None:
        has_value = not np.isnan(best.walkers_states.scores[0])
        return np.array(best.env_states.states[0]) if has_value else None


ALONG_PATH: Scoring = AlongPath()
AT_POINT: Scoring = AtPoint()
SCORINGS = {scoring.tag: scoring for scoring in (ALONG_PATH, AT_POINT)}
