"""How the default planner's walkers are compared and copied."""

from typing import Any

import numpy as np

from swarm_viz.planners.default.memory import features_of
from swarm_viz.swarm.balance import l2_distance, relativize
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored
from swarm_viz.swarm.walkers import Walkers, ask_critic, one_per_walker

SURVIVING_SHARE = 0.75
MAX_DANGER = 1.0
# The end of a level can look like a death, so a few suspects wait in the swarm for their verdict.
WAITING_PLACES = 2
PLACES_IF_ALL_WAIT = 4
RETEST_MOVES = 6  # Only a copy shows that a walker can act again, so one is made this often.
MAX_RIVALS = 48
MAX_PAIRS = 50_000  # A large swarm has fewer rivals, which bounds the cost of measuring.
# Exponents in the virtual reward. They are high, as a small swarm cannot afford to lose its best.
REWARD_POWER = 3.0
DISTANCE_POWER = 1.25
NOVELTY_POWER = 1.25
# A byte may be a label or an amount, so any difference counts, and a large one a little more.
# It is rounded afterwards, as single-precision logarithms differ between kinds of processor.
BYTE_GAPS = np.log2(1 + np.minimum(np.arange(256), 256 - np.arange(256))).astype(np.float32)


def _sharpened(values: Array, power: float) -> Array:
    relative = relativize(values)
    return np.asarray((relative / (relative.max() or 1.0)) ** power)


def _trusted(population: Population) -> Array:
    """Mark the living walkers that are no suspects."""
    states = population.walkers_states
    return population.alive & (states.danger <= MAX_DANGER if "danger" in states else True)


@stored(
    "FrugalWalkers",
    version=5,
    state="room",
    constants=lambda: (
        *(SURVIVING_SHARE, MAX_DANGER, WAITING_PLACES, PLACES_IF_ALL_WAIT),
        *(RETEST_MOVES, MAX_RIVALS, MAX_PAIRS, REWARD_POWER, DISTANCE_POWER, NOVELTY_POWER),
    ),
)
class FrugalWalkers(Walkers):
    """Rules for a small swarm, which cannot afford to lose its variety by chance.

    A walker's distance is to the nearest more promising walker, so of two that are alike only
    the better counts. The walkers with the highest virtual rewards stay, and the rest copy them.
    A *suspect* is a walker that seems to be dying. It often leads, as a crash may earn points and
    looks novel, so suspects do not compete with the others.

    Attributes:
        room: The size that the swarm is growing to; 0 if it is as large as it may be.
    """

    room = 0

    def promise(self, population: Population) -> Array:
        """Return `(n,)` numbers that are high for rich and novel walkers.

        The dead have 0, and so have suspects, unless all the living are suspects.
        """
        states, trusted = population.walkers_states, _trusted(population)
        rows, promise = trusted if trusted.any() else population.alive, np.zeros(population.n)
        if not rows.any():
            return promise
        promise[rows] = _sharpened(self.merits(population)[rows], REWARD_POWER * self.reward_scale)
        if "novelty" in states:
            promise[rows] *= _sharpened(states.novelty[rows], NOVELTY_POWER * self.distance_scale)
        return promise

    def measure(self, population: Population, random_state: np.random.Generator) -> None:
        """Set `promises`, `companions` (the nearest more promising walker) and `distances`."""
        promises, distances = self.promise(population), np.zeros(population.n)
        companions = np.arange(population.n)
        living = random_state.permutation(np.flatnonzero(population.alive))
        ranked = living[np.lexsort((~_trusted(population)[living], -promises[living]))]
        if len(ranked):
            # Row i holds the ranks just above i. The first walker has only itself.
            steps = np.arange(min(len(ranked), MAX_RIVALS, 1 + MAX_PAIRS // len(ranked))) + 1
            rivals = np.maximum(np.arange(len(ranked))[:, None] - steps, 0)
            gaps = self._gaps(population.env_states.observs[ranked], rivals)
            nearest = np.arange(len(ranked)), gaps.argmin(axis=1)
            distances[ranked], companions[ranked] = gaps[nearest], ranked[rivals[nearest]]
            distances[ranked[0]] = gaps.max() or 1.0
        population.walkers_states.update(
            promises=promises, companions=companions, distances=distances
        )

    def score(self, population: Population) -> None:
        """Set `virtual_rewards`, which are high for walkers that are promising and unlike any."""
        states = population.walkers_states
        apart = states.distances / (states.distances.max() or 1.0)
        virtual_rewards = states.promises * apart ** (DISTANCE_POWER * self.distance_scale)
        if self.critic is not None:
            virtual_rewards *= ask_critic(self.critic, population)
        if (trusted := _trusted(population)).any() and len(waiting := self._waiting(population)):
            merits, is_due = self.merits(population), states.unjudged[waiting] % RETEST_MOVES == 0
            # A leader that woke up alone would soon stumble, and its lead would be lost.
            is_due[0] |= merits[waiting[0]] > merits[trusted].max()
            virtual_rewards[waiting[is_due]] = 1.01 * virtual_rewards.max()
        states.update(virtual_rewards=virtual_rewards)

    def choose(self, population: Population, random_state: np.random.Generator) -> Array:
        """Set and return `sources`. Twins merge, and the best survivors are copied first."""
        states, sources = population.walkers_states, np.arange(population.n)
        if population.alive.any():
            waiting = self._waiting(population)
            rows = np.flatnonzero(_trusted(population) & (states.distances > 0))
            places = round(SURVIVING_SHARE * (self.room or population.n)) - len(waiting)
            best = rows[np.argsort(-states.virtual_rewards[rows], kind="stable")][: max(1, places)]
            stay = np.concatenate([best, waiting])
            stay = stay[np.argsort(-states.virtual_rewards[stay], kind="stable")]
            leave = np.ones(population.n, bool)
            leave[stay] = False
            sources[leave] = np.resize(stay, population.n - len(stay))
        states.update(sources=sources)
        return sources

    def _waiting(self, population: Population) -> Array:
        """Return the suspects that stay: the richest, and of those the longest waiting."""
        states, trusted = population.walkers_states, _trusted(population)
        rows = np.flatnonzero(population.alive & ~trusted & (states.distances > 0))
        if not len(rows):
            return rows
        merits = self.merits(population)
        rows = rows[np.lexsort((-states.unjudged[rows], -merits[rows]))]
        if not trusted.any():
            return np.asarray(rows[:PLACES_IF_ALL_WAIT])
        return np.asarray(rows[merits[rows] >= merits[trusted].max()][:WAITING_PLACES])

    def _gaps(self, observs: Array, rivals: Array) -> Array:
        """Return the distance from each observation to each of its `(n, m)` rivals."""
        gaps: Any
        if self.distance_function is not l2_distance:
            gaps = [self.distance_function(observs, observs[column]) for column in rivals.T]
            checked = [one_per_walker("distance_function", gap, len(observs)) for gap in gaps]
            return np.asarray(np.nan_to_num(np.stack(checked, axis=1)).clip(0))
        features = features_of(observs)
        features = features[:, (features != features[0]).any(axis=0)]
        if features.dtype == np.uint8:
            gaps = BYTE_GAPS[features[:, None] - features[rivals]].sum(axis=2)
        else:
            features = features / np.ptp(features, axis=0)
            gaps = np.abs(features[:, None] - features[rivals]).sum(axis=2)
        return np.asarray(gaps, dtype=float)
