"""A stretch of a search's tree: a chosen line, and the lines that were tried beside it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from swarm_viz.runs.recording import Table
from swarm_viz.swarm.outcomes import Outcome
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.tree import ROOT, Tree

MAX_SIDE_MOVES = 400
# The outcomes that are drawn as a death, and those that are drawn as a finish.
DEATHS = (Outcome.LOST_LIFE, Outcome.LOST_GAME, Outcome.OUT_OF_BOUNDS, Outcome.INVALID)
FINISHES = (Outcome.GOAL, Outcome.TIME_LIMIT, Outcome.ENDED)


@dataclass(frozen=True, eq=False)
class Fan:
    """Some moves, each after its parent.

    Attributes:
        moves: Their columns of the tree, in which `parent` is an id; and `start`, the frame of
            the episode at which each begins.
        root: The node from which the chosen line sets out.
        chosen: Marks the moves of that line.
        tips: Marks the moves after which a walker is still alive.
    """

    moves: Table
    root: int
    chosen: Array
    tips: Array

    @classmethod
    def of(
        cls, tree: Tree, end: int, depth: int, others: Array, tips: Array | None = None
    ) -> "Fan":
        """Cut a fan out of a tree that has moves.

        Args:
            tree: The tree.
            end: The node at which the chosen line ends.
            depth: How many of that line's moves to take.
            others: Further nodes, with their ancestors, as far as they lie in the line's time.
            tips: The nodes of the living walkers. By default those that reach the line's end.
        """
        parents, frames = tree["parent"], tree["episode_frames"]
        line = [int(tree.rows(np.array([end]))[0])]
        while len(line) <= depth and line[-1] != ROOT:
            line.append(int(parents[line[-1]]))
        first, last = frames[line.pop()], frames[line[0] if line else ROOT]
        root = int(tree["id"][parents[line[-1]]]) if line else end
        living = tree.rows(tree.known(others[:0] if tips is None else tips))
        rows = tree.rows(tree.known(others))
        if "action" not in tree:  # A function's walkers have made different numbers of moves.
            first, last = 0, np.inf
        else:  # Lines that died may have got further than the living.
            latest = last if tips is None else 2 * last - first
            rows = rows[(frames[rows] > first) & (frames[parents[rows]] < latest)]
        rows = found = np.unique(
            np.concatenate([np.array(line, int), living, rows[-MAX_SIDE_MOVES:]])
        )
        for _ in range(depth - 1 if last == np.inf else 2 * depth):
            rows = np.setdiff1d(parents[rows[frames[parents[rows]] > first]], found)
            if not len(rows):
                break
            found = np.union1d(found, rows)
        found = found[found != ROOT]
        moves = {name: column[found] for name, column in tree.columns.items()}
        moves.setdefault("outcome", np.full(len(found), Outcome.WENT_ON))
        moves |= {"parent": tree["id"][parents[found]], "start": frames[parents[found]]}
        is_tip = (moves["episode_frames"] >= last) if tips is None else np.isin(found, living)
        goes_on = np.isin(moves["outcome"], (Outcome.WENT_ON, Outcome.LOST_POINTS)) | (
            tips is not None
        )
        return cls(moves, root, np.isin(found, line), is_tip & goes_on)

    def __len__(self) -> int:
        return len(self.chosen)

    @cached_property
    def parents(self) -> Array:
        """The index of each move's parent; -1 if that lies before the fan."""
        return self.index(self.moves["parent"])

    @cached_property
    def living(self) -> Array:
        """Marks the moves that lead to a living walker."""
        marked, parents = (self.tips | self.chosen).tolist(), self.parents.tolist()
        for index in reversed(range(len(marked))):
            if marked[index] and parents[index] >= 0:
                marked[parents[index]] = True
        return np.array(marked, bool)

    @cached_property
    def died(self) -> Array:
        """Marks the moves that lost a life or the game, or were not allowed."""
        return np.isin(self.moves["outcome"], DEATHS)

    @cached_property
    def finished(self) -> Array:
        """Marks the moves that ended the episode in another way."""
        return np.isin(self.moves["outcome"], FINISHES)

    @property
    def span(self) -> tuple[float, float]:
        """The frames of the episode at which the chosen line begins and ends."""
        starts, ends = self.moves["start"][self.chosen], self.moves["episode_frames"][self.chosen]
        return (float(starts[0]), float(ends[-1])) if len(starts) else (0.0, 0.0)

    def index(self, nodes: Array) -> Array:
        """Return the indices of the moves with these ids; -1 for those that it lacks."""
        ids = np.append(self.moves["id"], -1)
        found = self.moves["id"].searchsorted(nodes)
        return np.where(ids[found] == nodes, found, -1)

    def by_interest(self) -> list[int]:
        """Return all indices, a line at a time: the chosen, the living and the dead, the rest."""
        parents, order = self.parents.tolist(), dict.fromkeys(np.flatnonzero(self.chosen).tolist())
        lengths = [0] * len(self)
        for index, parent in enumerate(parents):
            lengths[index] = 0 if index in order else 1 + (lengths[parent] if parent >= 0 else 0)
        rank = np.array(lengths) + 100 * self.tips + 100 * self.died
        for index in np.argsort(-rank, kind="stable").tolist():
            line = []
            while index >= 0 and index not in order:
                line.append(index)
                index = parents[index]
            order.update(dict.fromkeys(reversed(line)))
        return list(order)

    def only(self, kept: Array) -> "Fan":
        """Return the moves in a mask."""
        moves = {name: column[kept] for name, column in self.moves.items()}
        return replace(self, moves=moves, chosen=self.chosen[kept], tips=self.tips[kept])
