"""How new a walker's place is. It knows no game."""

import numpy as np

from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored

COORDINATES = 5
SMALL_STEP = 24  # A coordinate moves by at most this much in a move; a random byte jumps further.
MANY_VALUES = 16  # A feature with fewer values is less likely to be a coordinate.
SLOW = 0.08  # A feature is a context if it changes in less than this share of moves.
MAX_CONTEXTS = 48
TABLE_BITS = 19
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # The factor of Fibonacci hashing.


@stored(
    "Novelty",
    state="_epochs _changes _small_changes _seen _visits",
    constants=lambda: (COORDINATES, SMALL_STEP, MANY_VALUES, SLOW, MAX_CONTEXTS, TABLE_BITS),
)
class Novelty(Stateful):
    """Counts visits to places, separately in each context.

    A *coordinate* is a feature that actions move in small steps, like the player's x. A *place*
    is the rounded values of two coordinates. A *context* is the value of a feature that seldom
    changes, like the room, the keys in hand or the score. A walker's novelty is

        sum over its places p and contexts c of weight(p) / sqrt(1 + visits(p, c)).

    So a new room is worth a visit, and with a new key every old room is worth another.

    Args:
        width: How many features there are.
    """

    def __init__(self, width: int) -> None:
        self._epochs = 0
        self._changes, self._small_changes = np.zeros(width), np.zeros(width)
        self._seen = np.zeros((width, 256), bool)
        self._visits = np.zeros(2**TABLE_BITS, np.uint16)

    def visit(self, codes: Array, before: Array, rounded: Array, steered: Array) -> Array:
        """Count one visit to where the walkers are, and return their `(n,)` novelty before it.

        Args:
            codes: `(n, width)` their features, as bytes.
            before: `(n, width)` the same before their last move.
            rounded: `(n, width)` their features, in a few dozen levels.
            steered: `(width,)` how often the choice of action has changed each feature.
        """
        steps = (codes - before).astype(np.int8).astype(int)
        self._epochs += 1
        self._changes += (steps != 0).mean(axis=0)
        self._small_changes += ((steps != 0) & (abs(steps) <= SMALL_STEP)).mean(axis=0)
        self._seen[np.arange(codes.shape[1]), codes] = True

        places, weights = self._places(rounded, steered)
        keys = self._contexts(codes)[:, :, None] << 32 | places[:, None, :]
        slots = (keys.view(np.uint64) * _GOLDEN_RATIO >> np.uint64(64 - TABLE_BITS)).view(np.int64)
        visits = self._visits[slots]
        self._visits[slots] = np.minimum(visits, 2**16 - 2) + 1
        # In a crowded table, new places would inherit the counts of old ones.
        if self._epochs % 64 == 0 and np.count_nonzero(self._visits) > len(self._visits) / 2:
            self._visits >>= 1
        return np.asarray((weights / np.sqrt(1.0 + visits)).sum(axis=(1, 2)))

    def _places(self, rounded: Array, steered: Array) -> tuple[Array, Array]:
        """Return each walker's places as `(n, m)` numbers, and their `(m,)` weights."""
        smoothness = self._small_changes / np.maximum(self._changes, 1e-9)
        variety = np.minimum(self._seen.sum(axis=1) / MANY_VALUES, 1)
        fitness = steered * smoothness**2 * variety
        coordinates = np.sort(np.argsort(-fitness, kind="stable")[:COORDINATES])
        one, other = (coordinates[side] for side in np.nonzero(coordinates[:, None] <= coordinates))
        places = _named(rounded, one) << 16 | _named(rounded, other)
        return places, fitness[one] * fitness[other]

    def _contexts(self, codes: Array) -> Array:
        """Return each walker's contexts as `(n, k)` numbers. The last is the same for all."""
        slow = np.flatnonzero((self._changes > 0) & (self._changes < SLOW * self._epochs))
        slowest = slow[np.argsort(self._changes[slow], kind="stable")[:MAX_CONTEXTS]]
        return np.column_stack([_named(codes, slowest), np.full(len(codes), 2**16)])


def _named(codes: Array, features: Array) -> Array:
    """Return 16-bit numbers that tell both a feature and its value."""
    return np.asarray(features * 256 + codes[:, features], np.int64)
