"""How the default planner's walkers are compared and copied."""

from typing import Any

import numpy as np

from swarm_viz.core.balance import l2_distance, relativize
from swarm_viz.core.population import Population
from swarm_viz.core.states import Array
from swarm_viz.core.stored import stored
from swarm_viz.core.walkers import Walkers, ask_critic, one_per_walker
from swarm_viz.planners.frugal.memory import features_of

SURVIVING_SHARE = 0.75
FROZEN_MOVES = 3  # A walker is frozen once its actions have done nothing for this many moves.
# The end of a level freezes a walker too, so this many frozen walkers are not ranked last.
FROZEN_PLACES = 2
MAX_RIVALS = 48
MAX_PAIRS = 50_000  # A large swarm has fewer rivals, which bounds the cost of measuring.
# Exponents in the virtual reward. They are high, as a small swarm cannot afford to lose its best.
REWARD_POWER = 3.0
DISTANCE_POWER = 1.25
NOVELTY_POWER = 1.25
DANGER_POWER = 1.5
# A byte may be a label or an amount, so any difference counts, and a large one a little more.
BYTE_GAPS = np.log2(1 + np.minimum(np.arange(256), 256 - np.arange(256)), dtype=np.float32)


def _sharpened(values: Array, power: float) -> Array:
    relative = relativize(values)
    return np.asarray((relative / (relative.max() or 1.0)) ** power)


@stored(
    "FrugalWalkers",
    state="room",
    constants=lambda: (
        *(SURVIVING_SHARE, FROZEN_MOVES, FROZEN_PLACES, MAX_RIVALS, MAX_PAIRS, REWARD_POWER),
        *(DISTANCE_POWER, NOVELTY_POWER, DANGER_POWER),
    ),
)
class FrugalWalkers(Walkers):
    """Rules for a small swarm, which cannot afford to lose its variety by chance.

    A walker's distance is to the nearest more promising walker, so of two that are alike only
    the better counts. The walkers with the highest virtual rewards stay, and the rest copy them.

    Attributes:
        room: The size that the swarm is growing to; 0 if it is as large as it may be.
    """

    room = 0

    def promise(self, population: Population) -> Array:
        """Return `(n,)` numbers that are high for rich, novel and safe walkers; 0 for the dead."""
        states, alive = population.walkers_states, population.alive
        promise = np.zeros(population.n)
        if not alive.any():
            return promise
        promise[alive] = _sharpened(
            self.merits(population)[alive], REWARD_POWER * self.reward_scale
        )
        if "novelty" in states:
            promise[alive] *= _sharpened(states.novelty[alive], NOVELTY_POWER * self.distance_scale)
            promise /= (1 + states.danger) ** DANGER_POWER
        return promise

    def measure(self, population: Population, random_state: np.random.Generator) -> None:
        """Set `promises`, `companions` (the nearest more promising walker) and `distances`."""
        promises, distances = self.promise(population), np.zeros(population.n)
        companions = np.arange(population.n)
        living = random_state.permutation(np.flatnonzero(population.alive))
        ranked = living[np.argsort(-promises[living], kind="stable")]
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
        if "frozen" in states:
            # A death animation looks novel, so dying walkers would crowd out those that can act.
            frozen = np.flatnonzero(states.frozen >= FROZEN_MOVES)
            virtual_rewards[frozen[np.argsort(-virtual_rewards[frozen])[FROZEN_PLACES:]]] *= 1e-4
        states.update(virtual_rewards=virtual_rewards)

    def choose(self, population: Population, random_state: np.random.Generator) -> Array:
        """Set and return `sources`. Twins merge, and the best survivors are copied first."""
        states, sources = population.walkers_states, np.arange(population.n)
        living = np.flatnonzero(population.alive)
        if len(living):
            distinct = living[states.distances[living] > 0]
            ranked = distinct[np.argsort(-states.virtual_rewards[distinct], kind="stable")]
            stay = ranked[: max(1, round(SURVIVING_SHARE * (self.room or population.n)))]
            leave = np.ones(population.n, bool)
            leave[stay] = False
            sources[leave] = np.resize(stay, population.n - len(stay))
        states.update(sources=sources)
        return sources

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
