"""Finding the player in pictures, with no knowledge of the game.

The player is what actions move. So the spotter compares the pictures that different actions give
from one state, and learns which colours differ there and are rare elsewhere. It then follows those
colours from picture to picture by mean shift, past scenery and balls of the same colour.
"""

import math
from collections import deque
from collections.abc import Iterable, Sequence

import numpy as np

from swarm_viz.swarm.states import Array

Spot = tuple[float, float]
Window = tuple[slice, slice]

_LONGEST_SIDE = 260
_WHOLE = (slice(0, _LONGEST_SIDE), slice(0, _LONGEST_SIDE))
_COLORS = 2**15
_REACH = 15  # In pixels of the reduced picture.
_HALF_LANE = 7
_BLUR = 7.0
_LEAST_MASS = 1.5
_ENOUGH_LESSONS = 12
_SCENERY = 5  # A pixel is scenery if it had one colour in this many more lessons than not.
_NARROW = 0.035  # A player keeps to a track if it strays by less than this share of the picture.


class Spotter:
    """Learns and follows the player of pictures of one size.

    Attributes:
        lessons: How often actions have made a difference.
    """

    def __init__(self, shape: Sequence[int]) -> None:
        self.lessons, self._stride = 0, math.ceil(max(shape[:2]) / _LONGEST_SIDE)
        self._size = np.array([shape[1], shape[0]])
        self._moved, self._seen = np.zeros(_COLORS, np.float32), np.ones(_COLORS, np.float32)
        self._weights = np.zeros(_COLORS, np.float32)
        self._spots: deque[Spot] = deque(maxlen=2_000)
        self._sure_spots: deque[Spot] = deque(maxlen=40)
        reduced = [math.ceil(side / self._stride) for side in shape[:2]]
        self._usual, self._votes = np.zeros(reduced, np.uint16), np.zeros(reduced, np.int8)
        self._scenery = np.full(reduced, _COLORS, np.uint16)
        self._lane: Window | None = None

    @property
    def is_learning(self) -> bool:
        """Whether it has seen too little to be sure of the player's colours."""
        return self.lessons < _ENOUGH_LESSONS

    def codes(self, picture: Array) -> Array:
        """Return a picture, reduced, with a number below `_COLORS` for each pixel's colour."""
        coarse = (picture[:: self._stride, :: self._stride] >> 3).astype(np.uint16)
        return np.asarray(coarse[..., 0] << 10 | coarse[..., 1] << 5 | coarse[..., 2])

    def learn(self, outcomes: list[Array]) -> Spot | None:
        """Take the codes that different actions gave. Return where they differ, if they do."""
        stack = np.stack(outcomes)
        differs = (stack != stack[0]).any(axis=0)
        if not (count := np.count_nonzero(differs)):
            return None
        # An action that changes the whole scene says little about any one colour.
        trust = min(1.0, 150 / count)
        self._moved += (
            trust * np.bincount(stack[:, differs].ravel(), minlength=_COLORS) / len(stack)
        )
        self._seen += trust * np.bincount(stack[0].ravel(), minlength=_COLORS)
        share = np.minimum(self._moved / self._seen, 1)
        evidence = self._moved * np.sqrt(share)
        weights = np.minimum(share / share[evidence.argmax()], 1) ** 2
        self._weights = weights * (weights > 0.1) * (evidence > 0.08 * evidence.max())
        self.lessons += 1
        self._learn_scenery(stack[0], differs)
        if (spot := self._densest(self._weights[stack].max(axis=0) * differs)) is not None:
            self._sure_spots.append(spot)
            self._lane = self._find_lane()
        return spot

    def follow(self, codes: Array, before: Array | None, last: Spot | None) -> Spot | None:
        """Return where the player is, given the picture before and where it was then."""
        spot = None
        for lane in (self._lane, None)[self._lane is None :]:
            spot = spot or (last and self._near(codes, last, lane))
            if spot is None and before is not None:  # It has jumped, or it is not drawn just now.
                weights = self._weighed(codes, lane or _WHOLE)
                spot = self._densest(weights if lane else weights * (codes != before), lane)
                spot = spot and self._near(codes, spot, lane)
        if spot is not None:
            self._spots.append(spot)
        return spot

    def drift(self) -> Spot:
        """If the player keeps to a track, return the direction in which there is room."""
        if len(self._spots) < 30 or (track := self._track_of(self._spots, 10)) is None:
            return 0.0, 0.0
        axis, middle = track
        sign = -1.0 if middle > self._size[axis] / 2 else 1.0
        return (sign, 0.0) if axis == 0 else (0.0, sign)

    def _track_of(self, spots: Iterable[Spot], strays: int) -> tuple[int, float] | None:
        """Return the axis along which all but some percent of spots stay put, and where."""
        low, middle, high = np.percentile(list(spots), [strays, 50, 100 - strays], axis=0)
        spans = (high - low) / self._size
        axis = int(spans.argmin())
        return None if spans[axis] > _NARROW or np.ptp(spans) < _NARROW else (axis, middle[axis])

    def _find_lane(self) -> Window | None:
        if len(self._sure_spots) < 5 or (track := self._track_of(self._sure_spots, 20)) is None:
            return None
        middle = round(track[1] / self._stride)
        lane = slice(max(middle - _HALF_LANE, 0), middle + _HALF_LANE + 1)
        return (_WHOLE[0], lane) if track[0] == 0 else (lane, _WHOLE[1])

    def _learn_scenery(self, codes: Array, differs: Array) -> None:
        """Keep each pixel's usual colour, by a majority vote."""
        votes = np.where(codes == self._usual, self._votes + 1, self._votes - 1) * ~differs
        self._usual = np.where(votes < 0, codes, self._usual)
        self._votes = votes.clip(0, 2 * _SCENERY)
        self._scenery = np.where(self._votes >= _SCENERY, self._usual, _COLORS)

    def _weighed(self, codes: Array, window: Window) -> Array:
        part = codes[window]
        return np.asarray(self._weights.take(part) * (part != self._scenery[window]))

    def _near(self, codes: Array, last: Spot, lane: Window | None) -> Spot | None:
        x, y = (part / self._stride - 0.5 for part in last)
        down, across = (
            slice(max(round(at) - _REACH, edges.start), min(round(at) + _REACH + 1, edges.stop))
            for at, edges in zip((y, x), lane or _WHOLE, strict=True)
        )
        weights = self._weighed(codes, (down, across))
        rows, columns = np.nonzero(weights)
        masses = weights[rows, columns]
        if masses.sum() < _LEAST_MASS:
            return None
        points = columns + across.start + 1j * (rows + down.start)
        middle = complex(x, y)
        for _ in range(3):
            pulls = masses * np.exp(np.abs(points - middle) ** 2 / (-2 * _BLUR**2))
            middle = pulls @ points / pulls.sum()
        return (middle.real + 0.5) * self._stride, (middle.imag + 0.5) * self._stride

    def _densest(self, weights: Array, window: Window | None = None) -> Spot | None:
        rows, columns = np.nonzero(weights)
        if (masses := weights[rows, columns]).sum() < 2 * _LEAST_MASS:
            return None
        step = len(rows) // 200 + 1
        top, left = (edges.start for edges in window or _WHOLE)
        points, masses = (columns + left + 1j * (rows + top))[::step], masses[::step]
        closeness = np.exp(np.abs(points[:, None] - points) ** 2 / (-2 * _BLUR**2))
        pulls = closeness[(closeness @ masses).argmax()] * masses
        middle = pulls @ points / pulls.sum()
        return (middle.real + 0.5) * self._stride, (middle.imag + 0.5) * self._stride
