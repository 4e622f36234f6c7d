"""The history of a search: who descends from whom, and by which move."""

from collections.abc import Mapping

import numpy as np

from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored

ROOT = 0
_FIRST_CAPACITY = 1024


@stored("Tree", state="_columns _size _next_id _prune_at")
class Tree(Stateful):
    """The moves of a search, as parent-index arrays. It holds actions, not simulator states.

    A node's id never changes. Its row does, when dead branches are pruned; rows stay in the order
    of their ids, so a parent always comes before its children. Row 0 is the root.

    Every node has the columns `id` and `parent` (a row), and those passed to `add`.
    """

    def __init__(self) -> None:
        self._columns = {"id": np.zeros(1, np.int64), "parent": np.zeros(1, np.int64)}
        self._size = 1
        self._next_id = 1
        self._prune_at = _FIRST_CAPACITY

    @classmethod
    def of(cls, columns: dict[str, Array]) -> "Tree":
        """Return a tree that shares these columns, in which `parent` holds rows."""
        tree = cls()
        tree._columns = columns
        tree._size = len(columns["id"])
        tree._next_id = int(columns["id"][-1]) + 1
        return tree

    def __len__(self) -> int:
        return self._size

    def __contains__(self, column: str) -> bool:
        return column in self._columns

    def __getitem__(self, column: str) -> Array:
        return self._columns[column][: self._size]

    @property
    def columns(self) -> dict[str, Array]:
        """All columns by name. They stay as they are when the tree grows or is pruned."""
        return {name: self[name] for name in self._columns}

    @property
    def newest(self) -> int:
        """No node has a higher id."""
        return self._next_id - 1

    @property
    def is_overgrown(self) -> bool:
        """Whether it has doubled since the last pruning. Waiting for that keeps pruning cheap."""
        return self._size >= self._prune_at

    def known(self, nodes: Array) -> Array:
        """Return those of the given ids that are in this tree."""
        rows = np.minimum(np.searchsorted(self["id"], nodes), self._size - 1)
        return np.asarray(nodes[self["id"][rows] == nodes])

    def rows(self, nodes: Array) -> Array:
        """Return the rows of the nodes with the given ids."""
        ids = self["id"]
        rows = ids.searchsorted(nodes)
        if np.count_nonzero(ids.take(rows, mode="clip") != nodes):
            raise ValueError(
                "These walkers belong to another search; get the first ones from search.start."
            )
        return np.asarray(rows)

    def add(self, parents: Array, **columns: Array) -> Array:
        """Add one child to each of the `(n,)` parent ids, and return the children's ids."""
        return self._append(self.rows(parents), columns)

    def write(self, column: str, nodes: Array, values: Array) -> None:
        """Set a column's values for the nodes with the given ids."""
        latest = slice(max(self._size - len(nodes), 0), self._size)
        are_latest = self._columns["id"][latest].tobytes() == nodes.tobytes()  # They mostly are.
        self._columns[column][latest if are_latest else self.rows(nodes)] = values

    def graft(self, parent: int, moves: Mapping[str, Array]) -> None:
        """Add all the moves of another tree, as its columns without the root, below a node."""
        rows = moves["parent"] + self._size - 1
        rows[moves["parent"] == ROOT] = self.rows(np.array([parent]))[0]
        self._append(rows, {k: column for k, column in moves.items() if k not in ("id", "parent")})

    def path(self, node: int, since: int = ROOT) -> dict[str, Array]:
        """Return the columns of the nodes that lead to `node`, leaving out ids up to `since`."""
        ids = self["id"]
        parents = self["parent"]
        rows = []
        row = int(self.rows(np.array([node]))[0])
        while ids[row] > since:
            rows.append(row)
            row = parents[row]
        return {name: self[name][rows[::-1]] for name in self._columns if name != "parent"}

    def ancestry(self, nodes: Array) -> Array:
        """Return a mask over the rows: true for the given nodes and all their ancestors."""
        marked = np.zeros(self._size, dtype=bool)
        marked[ROOT] = True
        marked[self.rows(nodes)] = True
        # Each pass jumps twice as far, so a line of depth d takes log2(d) passes.
        jumps = self["parent"]
        while jumps.any():
            marked[jumps[marked]] = True
            jumps = jumps[jumps]
        return marked

    def prune(self, keep: Array) -> None:
        """Drop every node that is neither in `keep` (ids) nor an ancestor of one that is."""
        marked = self.ancestry(keep)
        new_rows = np.cumsum(marked) - 1
        kept = np.flatnonzero(marked)
        columns = {name: column.take(kept, 0) for name, column in self._columns.items()}
        columns["parent"] = new_rows[columns["parent"]]
        self._columns = columns
        self._size = len(kept)
        self._prune_at = max(_FIRST_CAPACITY, 2 * self._size)

    def nodes(self, since: int = ROOT) -> dict[str, Array]:
        """Return the columns of the nodes with ids above `since`. Here `parent` holds ids."""
        newer = self["id"] > since
        columns = {name: self[name][newer] for name in self._columns}
        return columns | {"parent": self["id"][columns["parent"]]}

    def merge(self, nodes: dict[str, Array]) -> None:
        """Add another tree's nodes, as `nodes` gives them, with their ids. Known ones are skipped.

        The trees must draw their ids from separate ranges: see `skip_to`.
        """
        ids, first = np.unique(nodes["id"], return_index=True)
        known = self["id"]
        is_new = known[np.minimum(np.searchsorted(known, ids), self._size - 1)] != ids
        new = {name: column[first[is_new]] for name, column in nodes.items()}
        if not is_new.any():
            return
        start = self._size
        next_id = self._next_id
        parents = new.pop("parent")
        self._append(np.zeros(len(parents), np.int64), new)
        rows = np.arange(start, self._size)
        if new["id"][0] < known[-1]:
            order = np.argsort(self["id"])
            new_rows = np.argsort(order)
            self._columns = {name: self[name][order] for name in self._columns}
            self._columns["parent"] = new_rows[self["parent"]]
            rows = new_rows[rows]
        self._columns["parent"][rows] = self.rows(parents)
        self._next_id = max(next_id, int(new["id"][-1]) + 1)

    def skip_to(self, next_id: int) -> None:
        """Give later nodes ids from `next_id` on, unless the ids have got there already."""
        self._next_id = max(self._next_id, next_id)

    def shorten(self, keep: Array) -> None:
        """Like `prune`, but drop the ancestors too, except where lines fork.

        Who descends from whom stays true, but paths lose moves: another tree must hold those.
        """
        self.prune(keep)
        parents = self["parent"]
        kept = np.bincount(parents, minlength=self._size) > 1
        kept[ROOT] = True
        kept[self.rows(keep)] = True
        while not kept[parents].all():
            parents = np.where(kept[parents], parents, parents[parents])
        self._columns["parent"] = parents
        self.prune(self["id"][kept])

    def _append(self, parent_rows: Array, columns: dict[str, Array]) -> Array:
        start = self._size
        end = start + len(parent_rows)
        ids = np.arange(self._next_id, self._next_id + len(parent_rows))
        given = {"id": ids, "parent": parent_rows, **columns}
        for name in self._columns.keys() - given.keys():  # Older checkpoints have other columns.
            given[name] = np.zeros_like(self._columns[name][:1])
        for name, values in given.items():
            column = self._columns.get(name)
            if column is None or len(column) < end:
                grown = np.zeros((end + end // 2, *values.shape[1:]), values.dtype)
                if column is not None:
                    grown[:start] = column[:start]
                column = self._columns[name] = grown
            column[start:end] = values
        self._size = end
        self._next_id += len(ids)
        return ids
