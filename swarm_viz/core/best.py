"""Which line of play is the result of a search."""

from dataclasses import dataclass

import numpy as np

from swarm_viz.core.population import Population
from swarm_viz.core.states import Array


@dataclass(frozen=True)
class Line:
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


def _line(population: Population, row: int, sign: int) -> Line:
    states = population.walkers_states
    ended = bool(population.env_states.terminals[row])
    return Line(sign * float(states.scores[row]), int(states.episode_frames[row]), ended)


def best_line(best: Population, moved: Population, valid: Array, sign: int) -> Population:
    """Return the one-walker population `best`, or the `valid` walker of `moved` that beats it."""
    states, ended = moved.walkers_states, moved.env_states.terminals
    for group in (valid & ~ended, valid & ended):
        rows = np.flatnonzero(group)
        if len(rows):
            row = int(
                rows[np.lexsort((states.episode_frames[rows], sign * states.scores[rows]))[-1]]
            )
            if _line(moved, row, sign).beats(_line(best, 0, sign)):
                best = moved.take([row])
    return best


def best_point(best: Population, moved: Population, valid: Array, sign: int) -> Population:
    """Like `best_line`, for a function, where only the value counts."""
    merits = np.where(valid, sign * moved.walkers_states.scores, -np.inf)
    row = int(np.argmax(merits))
    if valid[row] and not merits[row] <= sign * best.walkers_states.scores[0]:  # NaN loses.
        return moved.take([row])
    return best
