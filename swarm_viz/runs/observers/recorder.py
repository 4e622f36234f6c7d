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
from swarm_viz.swarm.decisions import Legend
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import Report
from swarm_viz.swarm.scoring import Scoring
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.tree import Tree
from swarm_viz.tasks.functions.bounds import Bounds

MOVES_OF_A_MOMENT = 320
# A moment keeps the walkers of the epochs before it too, so that dead branches have figures.
_FEWEST_EPOCHS, _MOST_EPOCHS, _ENOUGH_WALKERS = 4, 16, 160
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


class Recorder:
    """Keeps every epoch at first. Whenever it has too many, it drops every other one.

    Attributes:
        coverage: The places that the search has reached.
        spared_moves: How many of the latest moves the tree keeps, dead or not.
    """

    def __init__(self, scoring: Scoring, bounds: Bounds | None = None) -> None:
        self.coverage, self.spared_moves = Coverage(bounds), MOVES_OF_A_MOMENT
        self._growth = 0.0 if scoring.path_matters else _GROWTH_OF_POINTS
        self._recent: deque[_Epoch] = deque(maxlen=_MOST_EPOCHS + 1)
        self._moments: list[Moment] = []
        self._walkers: dict[int, Table] = {}
        self._observs: dict[int, Array] = {}
        self._gap = self._due = 1

    def note(self, report: Report, tree: Tree, best: Population) -> None:
        """Take in an epoch."""
        walkers, ends = report.population.walkers_states, report.population.env_states
        fields, oobs, observs = vars(walkers).copy(), ends.oobs, ends.observs
        if report.n_walkers > MAX_WALKERS or observs.nbytes > 2**17:
            fields, oobs, observs = _thinned(report.population)
        best_node = best.walkers_states.nodes[0]
        self._recent.append(_Epoch(report.epoch, fields, oobs, observs, tree.newest, best_node))
        if report.epoch >= self._due:
            self._keep(tree)
            self._thin()

    def nodes(self, tree: Tree) -> list[Array]:
        """Return the ids of the moves that the tree must keep."""
        ids, moments = (
            tree["id"],
            np.array(self._moments, np.int64).reshape(-1, len(Moment._fields)),
        )
        spans = zip(
            ids.searchsorted(moments[:, 2]), ids.searchsorted(moments[:, 3] + 1), strict=True
        )
        return [
            *(ids[start:end] for start, end in spans),
            *(self._walkers[moment.epoch]["nodes"] for moment in self._moments),
            *(moments[:, 4], ids[-self.spared_moves :]),
        ]

    def recent_walkers(self) -> list[Table]:
        """Return the figures of the walkers of the last few epochs."""
        return [_table_of(epoch) for epoch in self._window()]

    def snapshot(
        self, tree: Tree, legend: Legend, islands: pd.DataFrame | None
    ) -> Callable[[], Recording] | None:
        """Return a function that gives the recording as it is now; None before any epoch."""
        now, columns = copy.copy(self), tree.columns
        now._moments, now._walkers = list(self._moments), dict(self._walkers)
        now._observs = dict(self._observs)
        if self._recent and (
            not self._moments or self._moments[-1].epoch < self._recent[-1].number
        ):
            now._keep(tree)
        if not now._moments:
            return None
        table = {} if islands is None else {str(name): islands[name].to_numpy() for name in islands}
        places = self.coverage.found()
        return _Later(
            Recording(
                now._moments,
                now._walkers,
                now._observs,
                Tree.of(columns),
                places,
                table,
                dict(legend),
            )
        )

    def go_on_from(self, recording: Recording | None, epoch: int, frames: int) -> None:
        """Take over a checkpoint's recording, as far as its search has got."""
        if recording is None:
            return
        self._moments = [moment for moment in recording.moments if moment.epoch <= epoch]
        self._walkers, self._observs = dict(recording.walkers), dict(recording.observs)
        self._forget_the_unused()
        self._gap = 1 if self._growth else max(epoch // max(len(self._moments), 1), 1)
        self._due, is_past = epoch + 1, recording.places["frames"] <= frames
        self.coverage = Coverage(self.coverage.bounds)
        self.coverage.include(*(recording.places[name][is_past] for name in ("place", "frames")))

    def _window(self) -> list[_Epoch]:
        if not self._recent:
            return []
        count = min(
            max(_ENOUGH_WALKERS // len(self._recent[-1].oobs), _FEWEST_EPOCHS), _MOST_EPOCHS
        )
        return list(self._recent)[-count:]

    def _keep(self, tree: Tree) -> None:
        epochs, ids = self._window(), tree["id"]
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
            self._gap, self._growth = 2 * self._gap, 2 * self._growth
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
        self._recording, self._is_cut = whole, False

    def __call__(self) -> Recording:
        if not self._is_cut:
            self._recording, self._is_cut = self._recording.within_limit(), True
        return self._recording


def table_of(walkers: Population) -> Table:
    """Return the figures of a population, as a recording has them."""
    return _table_of(_Epoch(0, *_thinned(walkers), 0, 0))


def _thinned(walkers: Population) -> tuple[Table, Array, Array]:
    """Return copies of the kept walkers' fields, of which are dead, and of their observations."""
    rows, ends = kept_rows(walkers.n), walkers.env_states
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
