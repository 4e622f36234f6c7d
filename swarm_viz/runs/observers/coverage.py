"""Counting the places that a search has reached."""

import math

import numpy as np

from swarm_viz.runs.recording import PLACES, Table
from swarm_viz.runs.searches.points import PointSearch
from swarm_viz.swarm.observer import Observer
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.search import Search
from swarm_viz.swarm.states import Array

_CODES = 4096
_MAX_COORDINATES = PLACES // _CODES
_CELLS = 64
_MAX_ROWS = 512  # Of each batch.
_RESOLUTION = np.float32(2**-10)
# Counting one small batch at a time would cost more than a cheap simulator's move.
_WAITING_BYTES = 2**18
_WAITING_BATCHES = 256


def places_of(observs: Array) -> Array:
    """Return `(n, m)` numbers below `PLACES`: one for the value of each coordinate.

    An observation of two coordinates is one place. Reals count to within about an eighth.

    Examples:
        >>> first, near, far = places_of(np.array([[1.0], [1.05], [2.0]]))[:, 0]
        >>> bool(first == near), bool(first == far)
        (True, False)
    """
    if observs.dtype.kind == "f":
        with np.errstate(over="ignore"):
            reals = observs.astype(np.float32)
        reals += np.copysign(_RESOLUTION, reals)
        codes = reals.view(np.int32) >> 20  # The sign, the exponent and three more bits.
    else:
        codes = observs.astype(np.int32)
    codes &= _CODES - 1
    if codes.shape[1] == 2:
        return np.asarray((codes[:, :1] * 4099 + codes[:, 1:]) % PLACES)
    codes += np.arange(codes.shape[1], dtype=np.int32) * _CODES
    return np.asarray(codes)


class Coverage(Observer):
    """Notes when each place was first seen. Each side of a function's box has `_CELLS` places."""

    def __init__(self, search: Search) -> None:
        self._search = search
        self._bounds = search.env.bounds if isinstance(search, PointSearch) else None
        self._clear()

    def _clear(self) -> None:
        self._seen = np.zeros(PLACES, bool)
        self._found = {"place": np.zeros(0, np.int64), "frames": np.zeros(0, np.int64)}
        self._waiting: list[Array] = []
        self._frames: list[int] = []
        self._bytes = 0

    def on_move(self, moved: Population) -> None:
        observs = moved.env_states.observs
        self._waiting.append(observs)
        self._frames.append(self._search.frames)
        self._bytes += observs.nbytes
        if self._bytes > _WAITING_BYTES or len(self._frames) > _WAITING_BATCHES:
            self._count()

    def include(self, places: Array, frames: Array | int) -> None:
        """Take places that were seen elsewhere, and when."""
        times = np.broadcast_to(frames, places.shape)
        places, first = np.unique(places, return_index=True)
        is_new = ~self._seen[places]
        self._seen[places] = True
        new = {"place": places, "frames": times[first]}
        self._found = {k: np.append(old, new[k][is_new]) for k, old in self._found.items()}

    def go_on_from(self, places: Table) -> None:
        """Take over what a checkpoint had `found`, as far as its search has got."""
        self._clear()
        is_past = places["frames"] <= self._search.frames
        self.include(places["place"][is_past], places["frames"][is_past])

    def found(self) -> Table:
        """Return each `place` so far, and the `frames` after which it was first seen."""
        self._count()
        return self._found

    def _count(self) -> None:
        batches = self._waiting
        frames = self._frames
        self._waiting = []
        self._frames = []
        self._bytes = 0
        if not batches or batches[0].dtype.kind not in "biuf":
            return
        size = math.prod(batches[0].shape[1:])
        batches = [batch[:_MAX_ROWS] for batch in batches]
        ends = np.cumsum([len(batch) for batch in batches])
        observs = np.concatenate(batches).reshape(ends[-1], size)
        some = slice(None, None, math.ceil(size / _MAX_COORDINATES) or 1)
        places = places_of(self._cells(observs[:, some], some))
        new = np.flatnonzero(~self._seen.take(places))
        if len(new):
            batch = ends.searchsorted(new // places.shape[1], side="right")
            self.include(places.ravel()[new], np.array(frames)[batch])

    def _cells(self, observs: Array, coordinates: slice) -> Array:
        if self._bounds is None:
            return observs
        low, high = (
            edge.ravel()[coordinates].astype(float)
            for edge in (self._bounds.low, self._bounds.high)
        )
        with np.errstate(all="ignore"):
            shares = np.nan_to_num((observs - low) / (high - low))
        return np.asarray((shares.clip(0, 1) * _CELLS).clip(max=_CELLS - 1), np.int32)
