"""What the default planner learns about observations as it searches. It knows no game."""

import numpy as np

from swarm_viz.planners.default.danger import Danger
from swarm_viz.planners.default.features import as_rows, features_of
from swarm_viz.planners.default.novelty import Novelty
from swarm_viz.planners.default.tuning import FrugalTuning
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored

_ACTION_SLOTS = 32  # Any more actions share a slot with another.


@stored(
    "Memory",
    version=4,
    state="idle _low _high _echoed _after_action _novelty _danger",
    renamed={"_controlled": "_steered"},
    uses=(Novelty, Danger),
)
class Memory(Stateful):
    """Turns what walkers have seen into their novelty and their danger.

    A *feature* is one number of the observation, such as a byte of RAM. *Siblings* are copies of
    one walker that took different actions. The features in which they then differ are those that
    actions control, and `Novelty` finds its coordinates among them. If siblings differ in none,
    the player is not in control, as during an animation.

    All that a walker has seen since it was last in control is judged by what comes first: a
    setback, or control again. So `Danger` learns the look of a death animation. Judging after any
    fixed number of moves would call part of a long animation safe.

    For this each walker carries its `trail`, the features after its last moves, and counts how
    many of those are still `unjudged`.

    Args:
        start: The observations at the start of the episode.
        tuning: The planner's.

    Attributes:
        idle: Whether the last moves' actions made no difference.
    """

    def __init__(self, start: Array, tuning: FrugalTuning) -> None:
        features = features_of(start, tuning.max_features)
        width = features.shape[1]
        self._tuning = tuning
        self.idle = False
        self._low = features.min(axis=0)
        self._high = features.max(axis=0)
        self._controlled = np.zeros(width)
        self._echoed = np.zeros(width)
        self._after_action = np.zeros((_ACTION_SLOTS, width), features.dtype)
        self._novelty = Novelty(width, tuning)
        self._danger = Danger(width, tuning)

    def observe(self, swarm: Population, parents: Array, setbacks: Array) -> None:
        """Learn from a move, and set each walker's `novelty` and `danger`.

        Args:
            swarm: The walkers after the move.
            parents: `(n,)` their tree nodes before it; siblings have the same.
            setbacks: `(n,)` true where the move brought a setback.
        """
        states = swarm.walkers_states
        trail_moves = self._tuning.trail_moves
        features = features_of(swarm.env_states.observs, self._tuning.max_features)
        rounded = self._rounded(features)
        codes = features if features.dtype == np.uint8 else rounded
        if "trail" not in states:
            states.update(trail=np.repeat(codes[:, None], trail_moves, axis=1), unjudged=1)
        trail = states.trail
        is_in_control = self._compare_siblings(swarm, features, parents)

        moves_ago = np.arange(trail_moves, 0, -1)
        is_unjudged = moves_ago <= states.unjudged[:, None]
        has_survived = is_in_control & ~setbacks
        self._danger.learn(
            fatal=trail[is_unjudged & setbacks[:, None]],
            survived=trail[is_unjudged & has_survived[:, None]],
        )

        controlled = np.where(self._echoes(), 0, self._controlled)
        states.update(
            unjudged=np.where(is_in_control | setbacks, 0, states.unjudged) + 1,
            novelty=self._novelty.visit(codes, trail[:, -1], rounded, controlled),
            danger=self._danger.of(codes),
            trail=np.concatenate([trail[:, 1:], codes[:, None]], axis=1),
        )

    def _rounded(self, features: Array) -> Array:
        """Return the features as bytes, in about `bins` levels of the range seen so far."""
        bins = self._tuning.bins
        self._low = np.minimum(self._low, features.min(axis=0))
        self._high = np.maximum(self._high, features.max(axis=0))
        # A level is a power of two wide. That seldom changes, so old counts stay valid.
        _, exponents = np.frexp(self._high / bins - self._low / bins)
        if features.dtype == np.uint8:
            return np.asarray(features >> exponents.clip(min=0).astype(np.uint8))
        levels = np.floor(np.ldexp(features, -exponents))
        return np.asarray(levels % 256).astype(np.uint8)

    def _compare_siblings(self, swarm: Population, features: Array, parents: Array) -> Array:
        """Mark the walkers in whose family the choice of action made a difference."""
        actions = swarm.model_states.actions
        rewards = swarm.env_states.rewards
        order = np.argsort(parents, kind="stable")
        one, other = _sibling_pairs(order, parents, actions)

        differences = features[one] != features[other]
        self._controlled += differences.sum(axis=0)
        if actions.ndim == 1 and actions.dtype.kind == "i":
            slots = actions % _ACTION_SLOTS
            as_last_time = features == self._after_action[slots]
            self._echoed += (differences & as_last_time[one] & as_last_time[other]).sum(axis=0)
            self._after_action[slots] = features

        mattered = differences[:, ~self._echoes()].any(axis=1)
        mattered |= rewards[one] != rewards[other]
        self.idle = len(one) > 0 and not mattered.any()

        families = np.searchsorted(parents[order], parents)
        is_family_in_control = np.zeros(swarm.n, bool)
        is_family_in_control[families[one[mattered]]] = True
        return is_family_in_control[families]

    def _echoes(self) -> Array:
        """Mark the features that only record the last action.

        Many games store the joystick's position in RAM even while they ignore it. Such a byte
        differs between siblings, but does not show that the player is in control.
        """
        return np.asarray(self._echoed > self._tuning.echo_share * self._controlled)


def _sibling_pairs(order: Array, parents: Array, actions: Array) -> tuple[Array, Array]:
    """Return the rows of neighbours in `order` that have one parent and took different actions."""
    one = order[:-1]
    other = order[1:]
    acted_apart = as_rows(actions[one] != actions[other]).any(axis=1)
    is_pair = (parents[one] == parents[other]) & acted_apart
    return one[is_pair], other[is_pair]
