"""What a run keeps of the search itself: some of its epochs, and the moves around them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from swarm_viz.swarm.decisions import Legend
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.tree import ROOT, Tree

Table: TypeAlias = dict[str, Array]

MAX_MOMENTS = 128
MAX_WALKERS = 128
MAX_COORDINATES = 512
MAX_BYTES = 550_000
PLACES = 2**19
# A function's points need no replay, so its tree need not reach back to the start.
_GENERATIONS_OF_POINTS = 12
_BYTES_OF_A_COUNT = 0.4  # Whole numbers and flags shrink to about this in a file. Reals do not.
_NOT_FIGURES = {
    *("nodes", "sources", "companions", "alive", "observs", "position", "unshaped_rewards"),
    *("unjudged", "outcomes", "decisions"),
    # A lookahead's walkers inherit these from the node that they were moved from.
    *("origin", "parent", "depth", "gain", "lost", "visits", "returns"),
}


class Moment(NamedTuple):
    """An epoch that can be shown.

    Attributes:
        epoch: Its number.
        since: The first of the epochs before it whose walkers are kept too.
        first_node: All moves from this id on are kept, dead branches too.
        last_node: The last move so far.
        best_node: The end of the best line so far.
    """

    epoch: int
    since: int
    first_node: int
    last_node: int
    best_node: int


@dataclass(frozen=True, eq=False)
class Recording:
    """A search, thinned.

    Attributes:
        moments: In order. The last is the search's last epoch.
        walkers: By epoch, the figures of some of its walkers: the fields of `StatesWalkers`,
            `alive`, and `position`, the first two coordinates of the observation.
        observs: By the epoch of each moment, its walkers' observations, as `sample_of` gives them.
        tree: The moments' moves, and those that lead to them.
        places: Each `place` that was reached, and after how many `frames`.
        islands: The columns of `DistributedSwarm.island_history`; none for other planners.
        legend: The texts of the decisions whose codes the tree and the walkers hold.
    """

    moments: list[Moment]
    walkers: dict[int, Table]
    observs: dict[int, Array]
    tree: Tree
    places: Table
    islands: Table
    legend: Legend

    def walkers_until(self, moment: Moment) -> list[Table]:
        """Return the walkers of a moment's epochs, its own last."""
        return [self.walkers[epoch] for epoch in range(moment.since, moment.epoch + 1)]

    def latest_moves(self, moment: Moment) -> Array:
        """Return the ids of the moves from a moment's `first_node` to its `last_node`."""
        ids = self.tree["id"]
        return ids[ids.searchsorted(moment.first_node) : ids.searchsorted(moment.last_node + 1)]

    def within_limit(self) -> "Recording":
        """Return as many of its moments, evenly spread, as take about `MAX_BYTES` in a file."""
        kept = self._only(self.moments)
        while (count := len(kept.moments)) > 1 and (size := kept._bytes()) > MAX_BYTES:
            fewer = max(min(int(count * MAX_BYTES / size), count - 1), 1)
            kept = self._only([self.moments[row] for row in spread(len(self.moments), fewer)])
        return kept

    def _only(self, moments: list[Moment]) -> "Recording":
        used = [
            (self.latest_moves(m), self.walkers[m.epoch]["nodes"], [m.best_node]) for m in moments
        ]
        nodes = self.tree.known(np.concatenate([part for parts in used for part in parts]))
        tree = Tree.of(self.tree.columns) if "action" in self.tree else _cut(self.tree, nodes)
        tree.prune(nodes)
        epochs = [epoch for moment in moments for epoch in range(moment.since, moment.epoch + 1)]
        walkers = {epoch: self.walkers[epoch] for epoch in epochs}
        observs = {moment.epoch: self.observs[moment.epoch] for moment in moments}
        return replace(self, moments=moments, walkers=walkers, observs=observs, tree=tree)

    def _bytes(self) -> float:
        """Estimate its size in a file, without the best line, which a run holds anyway."""
        best = self.tree.known(np.array([self.moments[-1].best_node]))
        others = ~self.tree.ancestry(best)
        columns = [
            *(column[others] for column in self.tree.columns.values()),
            *stacked(self.walkers.values()).values(),
            np.concatenate([observs.ravel() for observs in self.observs.values()]),
        ]
        return sum(map(_bytes_of, columns))


def spread(n: int, most: int) -> Array:
    """Return up to `most` of `n` indices, evenly spread and in order. The last is among them."""
    return np.unique(np.linspace(n - 1, 0, min(n, most)).round().astype(int))


def kept_rows(n: int) -> Array | slice:
    """Return which of `n` walkers are recorded. They are spread, so that every island has some."""
    return slice(None) if n <= MAX_WALKERS else spread(n, MAX_WALKERS)


def sample_of(observs: Array) -> Array:
    """Return `(n, at most MAX_COORDINATES)` evenly spaced coordinates of some observations."""
    flat = observs.reshape(len(observs), math.prod(observs.shape[1:]))
    return flat[:, :: math.ceil(flat.shape[1] / MAX_COORDINATES) or 1]


def figures_in(fields: Iterable[str]) -> list[str]:
    """Return those of the walkers' fields that say something of a walker."""
    return [name for name in fields if name not in _NOT_FIGURES]


def stacked(tables: Iterable[Table]) -> Table:
    """Return the rows of several tables. Where one lacks a column, that is NaN."""
    parts: Sequence[Table] = list(tables)
    names = dict.fromkeys(name for part in parts for name in part)
    return {
        name: np.concatenate(
            [part[name] if name in part else np.full(len(part["nodes"]), np.nan) for part in parts]
        )
        for name in names
    }


def _bytes_of(column: Array) -> float:
    """Clones repeat each other's values, which costs a file little."""
    is_real = column.dtype.kind == "f"
    reals = len(np.unique(column[column != column.round()])) if is_real else 0
    return reals * column.itemsize + column.size * _BYTES_OF_A_COUNT


def _cut(tree: Tree, nodes: Array) -> Tree:
    """Return a tree in which the far ancestors of some nodes hang on the root."""
    parents = tree["parent"]
    rows = tree.rows(nodes)
    is_near = np.zeros(len(tree), bool)
    for _ in range(_GENERATIONS_OF_POINTS):
        is_near[rows] = True
        rows = np.unique(parents[rows])
    return Tree.of(tree.columns | {"parent": np.where(is_near[parents], parents, ROOT)})
