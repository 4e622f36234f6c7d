"""Keeping some epochs of a search, at a cost that does not grow with its length."""

import copy
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from swarm_viz.runs.observers.coverage import Coverage
from swarm_viz.runs.recording import (
    MAX_MOMENTS,
    MAX_WALKERS,
    Moment,
    Recording,
    Table,
    kept_rows,
    sample_of,
)
from swarm_viz.runs.searches.points import PointSearch
from swarm_viz.swarm.observer import Observer
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import Report
from swarm_viz.swarm.search import Search
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.tree import Tree

MOVES_OF_A_MOMENT = 320
# A moment keeps the walkers of the epochs before it too, so that dead branches have figures.
_FEWEST_EPOCHS = 4
_MOST_EPOCHS = 16
_ENOUGH_WALKERS = 160
_MOST_BYTES_OF_AN_EPOCH = 2**17
_MAX_FIELDS = 80
# A function's swarm does most of its moving early, so its moments lie ever further apart.
_GROWTH_OF_POINTS = 0.06
_COARSE_FIELDS = ("distances", "virtual_rewards", "novelty", "danger", "promises")


class _Epoch(NamedTuple):
    """An epoch's arrays. It holds no walkers, so their snapshots can be freed."""

    number: int
    fields: Table
    oobs: Array
    observs: Array
    last_node: int
    best_node: int


class Recorder(Observer):
    """Keeps every epoch of a search at first. Whenever it has too many, it drops every other one.

    Attributes:
        coverage: The places that the search has reached.
        last_report: That of the latest epoch.
    """

    def __init__(self, search: Search) -> None:
        self.coverage = Coverage(search)
        self.last_report: Report | None = None
        self._search = search
        self._growth = _GROWTH_OF_POINTS if isinstance(search, PointSearch) else 0.0
        self._recent: deque[_Epoch] = deque(maxlen=_MOST_EPOCHS + 1)
        self._moments: list[Moment] = []
        self._walkers: dict[int, Table] = {}
        self._observs: dict[int, Array] = {}
        self._gap = 1
        self._due = 1

    def on_epoch(self, report: Report) -> None:
        self.last_report = report
        walkers = report.population
        fields = vars(walkers.walkers_states).copy()
        oobs = walkers.env_states.oobs
        observs = walkers.env_states.observs
        if walkers.n > MAX_WALKERS or observs.nbytes > _MOST_BYTES_OF_AN_EPOCH:
            fields, oobs, observs = _thinned(walkers)
        tree = self._search.tree
        best_node = self._search.best.walkers_states.nodes[0]
        self._recent.append(_Epoch(report.epoch, fields, oobs, observs, tree.newest, best_node))
        if report.epoch >= self._due:
            self._keep(tree)
            self._thin()

    def nodes_to_keep(self, tree: Tree) -> list[Array]:
        ids = tree["id"]
        starts = ids.searchsorted([moment.first_node for moment in self._moments])
        ends = ids.searchsorted([moment.last_node + 1 for moment in self._moments])
        return [
            *(ids[start:end] for start, end in zip(starts, ends, strict=True)),
            *(self._walkers[moment.epoch]["nodes"] for moment in self._moments),
            np.array([moment.best_node for moment in self._moments], np.int64),
            ids[-MOVES_OF_A_MOMENT:],
        ]

    def recent_walkers(self) -> list[Table]:
        """Return the figures of the walkers of the last few epochs."""
        return [_table_of(epoch) for epoch in self._window()]

    def snapshot(self, islands: pd.DataFrame | None) -> Callable[[], Recording] | None:
        """Return a function that gives the recording as it is now; None before any epoch."""
        search = self._search
        now = copy.copy(self)
        now._moments = list(self._moments)
        now._walkers = dict(self._walkers)
        now._observs = dict(self._observs)
        last_kept = self._moments[-1].epoch if self._moments else 0
        if self._recent and last_kept < self._recent[-1].number:
            now._keep(search.tree)
        if not now._moments:
            return None
        whole = Recording(
            moments=now._moments,
            walkers=now._walkers,
            observs=now._observs,
            tree=Tree.of(search.tree.columns),
            places=self.coverage.found(),
            islands={} if islands is None else {str(k): islands[k].to_numpy() for k in islands},
            legend=dict(search.legend),
        )
        return _Later(whole)

    def go_on_from(self, recording: Recording | None, epoch: int) -> None:
        """Take over a checkpoint's recording, as far as its search has got."""
        if recording is None:
            return
        self._moments = [moment for moment in recording.moments if moment.epoch <= epoch]
        self._walkers = dict(recording.walkers)
        self._observs = dict(recording.observs)
        self._forget_the_unused()
        self._gap = 1 if self._growth else max(epoch // max(len(self._moments), 1), 1)
        self._due = epoch + 1
        self.coverage.go_on_from(recording.places)

    def _window(self) -> list[_Epoch]:
        if not self._recent:
            return []
        count = min(
            max(_ENOUGH_WALKERS // len(self._recent[-1].oobs), _FEWEST_EPOCHS), _MOST_EPOCHS
        )
        return list(self._recent)[-count:]

    def _keep(self, tree: Tree) -> None:
        epochs = self._window()
        ids = tree["id"]
        for epoch in epochs:
            if epoch.number not in self._walkers:
                self._walkers[epoch.number] = _table_of(epoch)
        last = epochs[-1]
        self._observs[last.number] = sample_of(last.observs).copy()
        first = int(ids[max(int(ids.searchsorted(last.last_node + 1)) - MOVES_OF_A_MOMENT, 0)])
        if len(self._recent) > len(epochs):
            first = max(first, self._recent[-len(epochs) - 1].last_node + 1)
        self._moments.append(
            Moment(last.number, epochs[0].number, first, last.last_node, int(last.best_node))
        )

    def _thin(self) -> None:
        if len(self._moments) >= MAX_MOMENTS:
            self._moments = self._moments[1::2]
            self._gap = 2 * self._gap
            self._growth = 2 * self._growth
            self._forget_the_unused()
        epoch = self._moments[-1].epoch
        self._due = epoch + max(self._gap, int(self._growth * epoch))

    def _forget_the_unused(self) -> None:
        epochs = [
            epoch for moment in self._moments for epoch in range(moment.since, moment.epoch + 1)
        ]
        self._walkers = {epoch: self._walkers[epoch] for epoch in epochs}
        self._observs = {moment.epoch: self._observs[moment.epoch] for moment in self._moments}


class _Later:
    """A recording that is cut to size when it is first asked for."""

    def __init__(self, whole: Recording) -> None:
        self._recording = whole
        self._is_cut = False

    def __call__(self) -> Recording:
        if not self._is_cut:
            self._recording = self._recording.within_limit()
            self._is_cut = True
        return self._recording


def table_of(walkers: Population) -> Table:
    """Return the figures of a population, as a recording has them."""
    return _table_of(_Epoch(0, *_thinned(walkers), 0, 0))


def _thinned(walkers: Population) -> tuple[Table, Array, Array]:
    """Return copies of the kept walkers' fields, of which are dead, and of their observations."""
    rows = kept_rows(walkers.n)
    ends = walkers.env_states
    fields = {name: column[rows].copy() for name, column in vars(walkers.walkers_states).items()}
    if not isinstance(rows, slice):
        # These name other walkers by their rows. One that is left out comes after the last.
        for name in fields.keys() & {"sources", "companions"}:
            found = rows.searchsorted(fields[name])
            fields[name] = np.where(rows.take(found, mode="clip") == fields[name], found, len(rows))
    return fields, ends.oobs[rows].copy(), sample_of(ends.observs[rows]).copy()


def _table_of(epoch: _Epoch) -> Table:
    numbers = (
        (name, column.astype(np.float32) if name in _COARSE_FIELDS else column)
        for name, column in list(epoch.fields.items())[:_MAX_FIELDS]
        if column.ndim == 1 and column.dtype.kind in "biuf"
    )
    position = sample_of(epoch.observs)[:, :2].copy()
    return dict(numbers, alive=~epoch.oobs, position=position)
