"""How new a walker's place is. It knows no game."""

import numpy as np

from swarm_viz.planners.default.tuning import FrugalTuning
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # The factor of Fibonacci hashing.
_MAX_VISITS = 2**16 - 1
_EVERYWHERE = 2**16  # A context that no feature's value has as its number.
_EPOCHS_BETWEEN_CHECKS = 64  # Of how crowded the table is.


@stored("Novelty", state="_epochs _changes _small_changes _seen _visits")
class Novelty(Stateful):
    """Counts visits to places, separately in each context.

    A *coordinate* is a feature that actions move in small steps, like the player's x. A *place*
    is the rounded values of two coordinates. A *context* is the value of a feature that seldom
    changes, like the room, the keys in hand or the score. A walker's novelty is

        sum over its places p and contexts c of weight(p) / sqrt(1 + visits(p, c)).

    So a new room is worth a visit, and with a new key every old room is worth another.

    Args:
        width: How many features there are.
        tuning: The planner's.
    """

    def __init__(self, width: int, tuning: FrugalTuning) -> None:
        self._tuning = tuning
        self._epochs = 0
        self._changes = np.zeros(width)
        self._small_changes = np.zeros(width)
        self._seen = np.zeros((width, 256), bool)
        self._visits = np.zeros(2**tuning.table_bits, np.uint16)

    def visit(self, codes: Array, before: Array, rounded: Array, controlled: Array) -> Array:
        """Count one visit to where the walkers are, and return their `(n,)` novelty before it.

        Args:
            codes: `(n, width)` their features, as bytes.
            before: `(n, width)` the same before their last move.
            rounded: `(n, width)` their features, in a few dozen levels.
            controlled: `(width,)` how often the choice of action has changed each feature.
        """
        self._count_changes(codes, before)
        places, weights = self._places(rounded, controlled)
        slots = self._slots(self._contexts(codes), places)
        visits = self._visits[slots]
        self._visits[slots] = np.minimum(visits, _MAX_VISITS - 1) + 1
        if self._epochs % _EPOCHS_BETWEEN_CHECKS == 0:
            self._forget_if_crowded()
        return np.asarray((weights / np.sqrt(1.0 + visits)).sum(axis=(1, 2)))

    def _count_changes(self, codes: Array, before: Array) -> None:
        steps = (codes - before).astype(np.int8).astype(int)  # From 255 to 0 is a step of 1.
        has_changed = steps != 0
        is_small = abs(steps) <= self._tuning.small_step
        self._epochs += 1
        self._changes += has_changed.sum(axis=0) / len(codes)
        self._small_changes += (has_changed & is_small).sum(axis=0) / len(codes)
        self._seen[np.arange(codes.shape[1]), codes] = True

    def _places(self, rounded: Array, controlled: Array) -> tuple[Array, Array]:
        """Return each walker's places as `(n, m)` numbers, and their `(m,)` weights."""
        smoothness = self._small_changes / np.maximum(self._changes, 1e-9)
        variety = np.minimum(self._seen.sum(axis=1) / self._tuning.many_values, 1)
        fitness = controlled * smoothness**2 * variety
        fittest = np.argsort(-fitness, kind="stable")
        coordinates = np.sort(fittest[: self._tuning.coordinates])

        # Each pair makes a place, also that of a coordinate with itself.
        rows, columns = np.nonzero(coordinates[:, None] <= coordinates)
        one = coordinates[rows]
        other = coordinates[columns]
        places = _numbered(rounded, one) << 16 | _numbered(rounded, other)
        return places, fitness[one] * fitness[other]

    def _contexts(self, codes: Array) -> Array:
        """Return each walker's contexts as `(n, k)` numbers. The last is the same for all."""
        most_changes = self._tuning.context_change_rate * self._epochs
        slow = np.flatnonzero((self._changes > 0) & (self._changes < most_changes))
        slowest_first = slow[np.argsort(self._changes[slow], kind="stable")]
        contexts = _numbered(codes, slowest_first[: self._tuning.max_contexts])
        return np.column_stack([contexts, np.full(len(codes), _EVERYWHERE)])

    def _slots(self, contexts: Array, places: Array) -> Array:
        """Return the `(n, k, m)` slots in the table, for each walker's contexts and places."""
        keys = contexts[:, :, None] << 32 | places[:, None, :]
        hashes = keys.view(np.uint64) * _GOLDEN_RATIO
        top_bits = hashes >> np.uint64(64 - self._tuning.table_bits)
        return np.asarray(top_bits.view(np.int64))

    def _forget_if_crowded(self) -> None:
        """In a crowded table, new places would inherit the counts of old ones."""
        if np.count_nonzero(self._visits) > len(self._visits) / 2:
            self._visits >>= 1


def _numbered(codes: Array, features: Array) -> Array:
    """Return 16-bit numbers that tell both a feature and its value."""
    return np.asarray(features * 256 + codes[:, features], np.int64)
