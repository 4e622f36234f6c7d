"""Measuring each walker's distance to the nearest one that is better."""

import numpy as np

from swarm_viz.planners.default.features import features_of
from swarm_viz.planners.default.tuning import SharedTuning
from swarm_viz.swarm.balance import l2_distance, relativize
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored
from swarm_viz.swarm.walkers import Walkers, ask_critic, one_per_walker

# By the difference of two bytes, which wraps around.
# A byte may be a label or an amount, so any difference counts, and a large one a little more.
# It is rounded afterwards, as single-precision logarithms differ between kinds of processor.
BYTE_GAPS = np.log2(1 + np.minimum(np.arange(256), 256 - np.arange(256))).astype(np.float32)


def sharpened(values: Array, power: float) -> Array:
    """Return the values relativized, scaled so that the highest is 1, and raised to a power."""
    relative = relativize(values)
    return np.asarray((relative / (relative.max() or 1.0)) ** power)


def best_first(population: Population, rows: Array) -> Array:
    """Return these rows in the order of their virtual rewards, the highest first."""
    virtual_rewards = population.walkers_states.virtual_rewards[rows]
    return np.asarray(rows[np.argsort(-virtual_rewards, kind="stable")])


@stored("NearestBetterWalkers")
class NearestBetterWalkers(Walkers):
    """Rules for a small swarm, which cannot afford to lose its variety by chance.

    In the classic wave a walker's distance is to a random companion, so two that are alike may
    both count as far away, or both as near. Here walkers are ranked by their *promise*, and the
    distance is to the nearest that ranks higher. So of two that are alike, only the better counts.

    The default distance sums `log2(1 + difference)` over bytes. Over other numbers, it sums the
    differences as shares of the swarm's range.

    Attributes:
        tuning: The planner's, which sets it.
    """

    tuning = SharedTuning()

    def promise(self, population: Population, among: Array) -> Array:
        """Return a number from 0 to 1 for each of the marked walkers, which is high if it leads."""
        merits = self.merits(population)[among]
        return sharpened(merits, self.tuning.reward_power * self.reward_scale)

    def trusted(self, population: Population) -> Array:
        """Mark the walkers that compete. If there are any, the others have no promise."""
        return population.alive

    def measure(self, population: Population, random_state: np.random.Generator) -> None:
        """Set `promises`, `companions` (the nearest more promising walker) and `distances`."""
        promises = np.zeros(population.n)
        distances = np.zeros(population.n)
        companions = np.arange(population.n)
        living = random_state.permutation(np.flatnonzero(population.alive))  # This breaks ties.
        if len(living):
            trusted = self.trusted(population)
            competing = trusted if trusted.any() else population.alive
            promises[competing] = self.promise(population, competing)
            ranked = living[np.lexsort((~trusted[living], -promises[living]))]
            nearest, distances[ranked] = self._nearest_better(population.env_states.observs[ranked])
            companions[ranked] = ranked[nearest]
        population.walkers_states.update(
            promises=promises, companions=companions, distances=distances
        )

    def _virtual_rewards(self, population: Population, distance_power: float) -> Array:
        """Return `(n,)` numbers that are high for walkers that are promising and unlike any."""
        states = population.walkers_states
        apart = states.distances / (states.distances.max() or 1.0)
        virtual_rewards: Array = states.promises * apart ** (distance_power * self.distance_scale)
        if self.critic is not None:
            virtual_rewards *= ask_critic(self.critic, population)
        return virtual_rewards

    def _nearest_better(self, observs: Array) -> tuple[Array, Array]:
        """For observations sorted by rank, return the nearest higher rank and its distance."""
        n = len(observs)
        ranks = np.arange(n)
        n_rivals = min(n, self.tuning.max_rivals, 1 + self.tuning.max_pairs // n)
        # Row i holds the ranks just above i. The first walker has only itself.
        rivals = np.maximum(ranks[:, None] - np.arange(1, n_rivals + 1), 0)
        gaps = self._gaps(observs, rivals)
        nearest = gaps.argmin(axis=1)
        distances = gaps[ranks, nearest]
        distances[0] = gaps.max() or 1.0
        return rivals[ranks, nearest], distances

    def _gaps(self, observs: Array, rivals: Array) -> Array:
        """Return the distance from each observation to each of its `(n, m)` rivals."""
        if self.distance_function is not l2_distance:
            return self._users_gaps(observs, rivals)
        features = features_of(observs, self.tuning.max_features)
        varies = (features != features[0]).any(axis=0)
        features = features[:, varies]
        if features.dtype == np.uint8:
            gaps = BYTE_GAPS[features[:, None] - features[rivals]].sum(axis=2)
        else:
            features = features / np.ptp(features, axis=0)
            gaps = np.abs(features[:, None] - features[rivals]).sum(axis=2)
        return np.asarray(gaps, dtype=float)

    def _users_gaps(self, observs: Array, rivals: Array) -> Array:
        columns = []
        for rows in rivals.T:
            distances = self.distance_function(observs, observs[rows])
            columns.append(one_per_walker("distance_function", distances, len(observs)))
        gaps = np.stack(columns, axis=1)
        return np.asarray(np.nan_to_num(gaps).clip(0))
