"""Telling which of the values that a reset draws can be read from the first observation.

The evidence is a sample of resets, with a row for each. A value that fails every test here counts
as hidden, which costs only a trial of whether it matters.
"""

from functools import cached_property
from itertools import combinations

import numpy as np

from swarm_viz.swarm.states import Array

_BY_CHANCE = 1e-4  # A test passes only if a hidden value would pass it less often than this.
_SPARE_ROWS = 16  # A fit is evidence only with this many rows more than it has coefficients.
_ROUNDING = 1e-4
_MOST_SINES = 40


class FirstObservations:
    """The first observations of several resets.

    Args:
        observations: `(resets, coordinates)` numbers.
    """

    def __init__(self, observations: Array) -> None:
        finite = np.nan_to_num(observations.astype(float), posinf=0, neginf=0)
        self._columns = finite[:, (finite != finite[0]).any(axis=0)]
        firsts: dict[bytes, int] = {}
        self._first_twins = np.array(
            [firsts.setdefault(row.tobytes(), index) for index, row in enumerate(self._columns)]
        )

    @property
    def twins(self) -> list[int]:
        """The other resets that look just like the first."""
        return [int(index) for index in np.flatnonzero(self._first_twins == 0)[1:]]

    @property
    def are_discrete(self) -> bool:
        """Whether their coordinates repeat their values, so that more resets may bring twins."""
        return all(len(set(column.tolist())) < len(column) for column in self._columns.T)

    def show(self, values: Array) -> Array:
        """Return, for each column of `(resets, values)`, whether the observation determines it."""
        values = np.nan_to_num(values.astype(float), posinf=0, neginf=0)
        is_steady = (values == values[self._first_twins]).all(axis=0)
        repeats = len(values) - len(set(self._first_twins.tolist()))
        shown = self._fit(values)
        for index in np.flatnonzero(is_steady & ~shown):
            ranks = _ranks(values[:, index])
            agreement = np.sum((np.bincount(ranks) / len(ranks)) ** 2)
            is_copied = ranks.tobytes() in self._orders and agreement ** len(ranks) < _BY_CHANCE
            shown[index] = is_copied or agreement**repeats < _BY_CHANCE
        return np.asarray(shown & is_steady)

    @cached_property
    def _orders(self) -> set[bytes]:
        """How each coordinate sorts the resets. A rescaled copy of it sorts them alike."""
        return {_ranks(sign * column).tobytes() for column in self._columns.T for sign in (1, -1)}

    @cached_property
    def _basis(self) -> Array:
        """Orthonormal columns that span the coordinates, the angles among them, and a constant."""
        features = np.column_stack([self._columns, *self._angles()])
        features = (features - features.mean(axis=0)) / features.std(axis=0).clip(min=1e-300)
        features = np.column_stack([features, np.ones(len(features))])
        basis, sizes, _ = np.linalg.svd(features, full_matrices=False)
        return np.asarray(basis[:, sizes > sizes[0] * 1e-6])

    def _angles(self) -> list[Array]:
        """Return the angles that are observed as a sine and a cosine, measured from every side."""
        sines = [column for column in self._columns.T if np.abs(column).max() <= 1]
        angles = []
        for x, y in combinations(sines[:_MOST_SINES], 2):
            if np.allclose(x**2 + y**2, 1, atol=_ROUNDING) and len(set(x.tolist())) > 2:
                angles += [np.arctan2(y, x), np.arctan2(-y, -x), np.arctan2(x, y)]
                angles.append(np.arctan2(-x, -y))
        return angles

    def _fit(self, values: Array) -> Array:
        """Return which columns are linear in the observation."""
        basis = self._basis
        if len(basis) < basis.shape[1] + _SPARE_ROWS:
            return np.zeros(values.shape[1], bool)
        errors = np.abs(values - basis @ (basis.T @ values)).max(axis=0)
        return np.asarray(errors <= _ROUNDING * np.ptp(values, axis=0))


def _ranks(values: Array) -> Array:
    return np.unique(values, return_inverse=True)[1]
