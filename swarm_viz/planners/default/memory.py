"""What the default planner learns about observations as it searches. It knows no game."""

import math

import numpy as np

from swarm_viz.planners.default.danger import Danger
from swarm_viz.planners.default.novelty import Novelty
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored

MAX_FEATURES = 256
BINS = 32
ECHO = 0.7  # A feature echoes the action if that alone predicts this share of its changes.
TRAIL = 24  # The most moves that a setback is blamed on; a death animation may last that long.


def _rows(array: Array) -> Array:
    return array.reshape(len(array), math.prod(array.shape[1:]))


def features_of(observs: Array) -> Array:
    """Return `(n, at most MAX_FEATURES)` bytes or floats. Larger inputs are summed in blocks."""
    flat = _rows(observs)
    if flat.dtype != np.uint8:
        flat = np.nan_to_num(flat.astype(float), posinf=0, neginf=0)
    if flat.shape[1] <= MAX_FEATURES:
        return flat
    starts = np.linspace(0, flat.shape[1], MAX_FEATURES, endpoint=False).astype(int)
    if flat.dtype != np.uint8:
        # Without weights, a one-hot block would have the same sum wherever its 1 is.
        flat = flat * (1 + np.arange(flat.shape[1]) * 0.618 % 1)
    return np.add.reduceat(flat, starts, axis=1, dtype=flat.dtype)


@stored(
    "Memory",
    version=4,
    state="idle _low _high _steered _echoed _after_action _novelty _danger",
    constants=lambda: (MAX_FEATURES, BINS, ECHO, TRAIL),
)
class Memory(Stateful):
    """Turns what walkers have seen into their novelty and their danger.

    Args:
        start: The observations at the start of the episode.

    Attributes:
        idle: Whether the last moves' actions made no difference, as during an animation.
    """

    def __init__(self, start: Array) -> None:
        features = features_of(start)
        width = features.shape[1]
        self.idle = False
        self._low, self._high = features.min(axis=0), features.max(axis=0)
        self._steered = np.zeros(width)
        self._echoed = np.zeros(width)
        self._after_action = np.zeros((32, width), features.dtype)
        self._novelty = Novelty(width)
        self._danger = Danger(width)

    def observe(self, swarm: Population, parents: Array, hurt: Array) -> None:
        """Learn from a move, and set each walker's `frozen`, `novelty` and `danger`.

        Args:
            swarm: The walkers after the move.
            parents: `(n,)` their tree nodes before it; siblings have the same.
            hurt: `(n,)` true where the move brought a setback.
        """
        states = swarm.walkers_states
        features = features_of(swarm.env_states.observs)
        rounded = self._rounded(features)
        codes = features if features.dtype == np.uint8 else rounded
        if "trail" not in states:
            states.update(trail=np.repeat(codes[:, None], TRAIL, axis=1), frozen=0, unjudged=1)
        trail, (is_tested, is_free) = states.trail, self._compare_siblings(swarm, features, parents)
        steered = np.where(self._echoes(), 0, self._steered)

        # What a walker saw since it was last in control is judged by what comes first: a setback,
        # or control again. Any fixed number of moves would call part of a long animation safe.
        is_open = np.arange(TRAIL, 0, -1) <= states.unjudged[:, None]
        self._danger.learn(
            fatal=trail[is_open & hurt[:, None]],
            survived=trail[is_open & (is_free & ~hurt)[:, None]],
        )
        states.update(
            frozen=np.where(is_free, 0, states.frozen + is_tested),
            unjudged=np.where(is_free | hurt, 0, states.unjudged) + 1,
            novelty=self._novelty.visit(codes, trail[:, -1], rounded, steered),
            danger=self._danger.of(codes),
            trail=np.concatenate([trail[:, 1:], codes[:, None]], axis=1),
        )

    def _rounded(self, features: Array) -> Array:
        """Return the features as bytes, in about `BINS` levels of the range seen so far."""
        self._low = np.minimum(self._low, features.min(axis=0))
        self._high = np.maximum(self._high, features.max(axis=0))
        # A power of two changes seldom as the range grows, so old counts stay valid.
        _, exponents = np.frexp(self._high / BINS - self._low / BINS)
        if features.dtype == np.uint8:
            return np.asarray(features >> exponents.clip(min=0).astype(np.uint8))
        return np.asarray(np.floor(np.ldexp(features, -exponents)) % 256).astype(np.uint8)

    def _compare_siblings(
        self, swarm: Population, features: Array, parents: Array
    ) -> tuple[Array, Array]:
        """Mark the walkers whose siblings took other actions, and those for whom that mattered.

        This also finds the features that actions steer: those in which siblings differ.
        """
        actions = swarm.model_states.actions
        order = np.argsort(parents, kind="stable")
        acted_apart = _rows(actions[order[1:]] != actions[order[:-1]]).any(axis=1)
        pairs = np.flatnonzero((np.diff(parents[order]) == 0) & acted_apart)
        one, other = order[pairs], order[pairs + 1]
        differences = features[one] != features[other]
        self._steered += differences.sum(axis=0)
        if actions.ndim == 1 and actions.dtype.kind == "i":
            slots = actions % len(self._after_action)
            as_before = features == self._after_action[slots]
            self._echoed += (differences & as_before[one] & as_before[other]).sum(axis=0)
            self._after_action[slots] = features
        free = differences[:, ~self._echoes()].any(axis=1)
        free |= swarm.env_states.rewards[one] != swarm.env_states.rewards[other]
        self.idle = len(pairs) > 0 and not free.any()
        families = np.searchsorted(parents[order], parents)
        is_tested, is_free = np.zeros((2, swarm.n), bool)
        is_tested[families[one]] = is_free[families[one[free]]] = True
        return is_tested[families], is_free[families]

    def _echoes(self) -> Array:
        """Mark the features that only record the last action.

        Many games store the joystick's position in RAM even while they ignore it. Such a byte
        differs between siblings, but does not show that the player is in control.
        """
        return np.asarray(self._echoed > ECHO * self._steered)
