"""Reading the player's place off an observation, which needs no picture and so no replay.

Many games keep the player's x and y in two bytes of RAM. The reader looks for coordinates of the
observation that follow, in a straight line, the places that were seen in pictures.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from swarm_viz.swarm.states import Array

_FEWEST, _FEWEST_FOR_A_LANE, _FIT_EVERY = 24, 100, 12
_TOLERANCE = 0.022  # Of the picture's longer side.
_HITS = 0.85  # The rest may be the spotter's mistakes.


class _Branch(NamedTuple):
    coordinate: int
    slope: float
    offset: float


class PositionReader:
    """Learns from the latest examples, and reads only while they bear it out."""

    def __init__(self, size: Array) -> None:
        self._tolerance = _TOLERANCE * float(size.max())
        self._examples: deque[Array] = deque(maxlen=240)
        self._lines: list[_Branch] = []
        self._unused = 0

    @property
    def can_read(self) -> bool:
        """Whether it has found both axes."""
        return len(self._lines) == 2

    def learn(self, observ: Array, place: Array) -> None:
        """Take a flat observation, and the `x, y` at which the player was seen with it."""
        self._examples.append(np.append(observ, place).astype(np.float32))
        self._unused += 1
        if self._unused >= _FIT_EVERY and len(self._examples) >= _FEWEST:
            self._unused, table = 0, np.nan_to_num(np.array(self._examples), posinf=0, neginf=0)
            fits = (self._fit(table[:, :-2], seen) for seen in table[:, -2:].T)
            self._lines = [line for line in fits if line is not None]

    def read(self, observs: Array) -> Array:
        """Return the `(n, 2)` places of flat observations."""
        return np.column_stack([b * observs[:, at].astype(float) + a for at, b, a in self._lines])

    def _fit(self, observs: Array, seen: Array) -> _Branch | None:
        middle = float(np.median(seen))
        stays = np.mean(np.abs(seen - middle) < self._tolerance)
        if stays > 0.7:  # Any coordinate would fit a player who has hardly moved.
            is_lane = stays > 0.96 and len(seen) >= _FEWEST_FOR_A_LANE
            return _Branch(0, 0.0, middle) if is_lane else None
        weights, seen = np.ones_like(observs), seen[:, None]
        for _ in range(4):  # Least squares, in which large errors count for ever less.
            weights /= weights.sum(axis=0)
            x, y = (weights * observs).sum(axis=0), (weights * seen).sum(axis=0)
            apart = weights * (observs - x)
            slopes = (apart * (seen - y)).sum(axis=0) / (
                (apart * (observs - x)).sum(axis=0) + 1e-12
            )
            errors = np.abs(slopes * (observs - x) + y - seen) / self._tolerance
            weights = 1 / (1 + 4 * errors**2)
        best = int(np.minimum(errors, 2).mean(axis=0).argmin())
        if np.mean(errors[:, best] < 1) < _HITS:
            return None
        return _Branch(best, float(slopes[best]), float(y[best] - slopes[best] * x[best]))
