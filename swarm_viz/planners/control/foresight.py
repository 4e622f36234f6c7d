"""What a swarm learns from its own moves: the worth of a state, and a good action there."""

import numpy as np

from swarm_viz.planners.control.network import Network, on_one_thread
from swarm_viz.planners.control.tuning import ControlTuning
from swarm_viz.planners.default.features import features_of
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.states import Array, States
from swarm_viz.swarm.stored import stored

_LARGEST_INPUT = 1e18  # Its square still fits single precision.
_MAX_DEVIATIONS = 5  # A scaled input is clipped at so many standard deviations.


@stored(
    "Foresight",
    state="noise value policy _moves _n_new _n_seen _mean _variance _value_mean _value_spread",
    uses=(Network,),
)
class Foresight(Stateful):
    """Learns from the latest moves, by advantage-weighted regression (Peng and others, 2019).

    From an observation, one network predicts the discounted reward that walkers go on to get, and
    their discounted risk of a fall. It learns both by TD(lambda). The value V(s) is that reward
    less the cost of that risk.

    A move's advantage is how much better than V(s) it turned out. The other network, the policy,
    imitates each move with the weight `exp(inverse_temperature * advantage)`, where advantages
    have a standard deviation of 1.

    The noise on actions shrinks while larger noise clearly does harm, as in tasks that charge for
    effort, and otherwise grows back.

    Args:
        start: A walker, which shows the sizes of observations and actions.
        random_state: Draws the first weights.
        tuning: The planner's.

    Attributes:
        noise: The share of its largest size that the noise on actions should have.
    """

    def __init__(
        self, start: Population, random_state: np.random.Generator, tuning: ControlTuning
    ) -> None:
        self._tuning = tuning
        n_inputs = self._inputs(start).shape[1]
        n_efforts = start.model_states.actions[0].size
        self.value = Network(n_inputs, 2, random_state, tuning)  # It gives reward and risk.
        self.policy = Network(n_inputs, n_efforts, random_state, tuning)
        self.noise = 1.0
        self._moves: list[States] = []
        self._n_new = 0
        self._n_seen = 0
        self._mean = np.zeros(n_inputs)
        self._variance = np.ones(n_inputs)
        self._value_mean = np.zeros(2)
        self._value_spread = np.zeros(2)

    def values(self, walkers: Population, fall_cost: float) -> Array:
        """Return the `(n,)` rewards that the walkers may still expect, less the cost of falls."""
        with on_one_thread():
            rewards, risks = self._values(self._scaled(self._inputs(walkers))).T
        return np.asarray(rewards - fall_cost * risks)

    def efforts(self, walkers: Population) -> Array:
        """Return the `(n, size)` efforts that have done well where the walkers are."""
        with on_one_thread():
            return self.policy.predict(self._scaled(self._inputs(walkers))).astype(float)

    def remember(self, before: Population, after: Population, gains: Array, fell: Array) -> None:
        """Keep an epoch's moves, with what each gained and whether it ended in a fall."""
        states = after.env_states
        played = after.model_states
        moves = States(after.n).update(
            before=self._inputs(before),
            after=self._inputs(after),
            fell=fell,
            efforts=played.efforts.clip(-1, 1).astype(np.float32),
            boldness=(played.wobble**2).sum(axis=1),  # The squared size of the noise, as drawn.
            gains=gains,
            energy=played.energy,
            excess=played.energy - played.energy.mean(),
            steps=states.frames.clip(min=1),
            ended=states.oobs & ~states.truncations,
            parents=before.walkers_states.nodes,
            nodes=after.walkers_states.nodes,
        )
        moves = moves.take(moves.nodes != moves.parents)  # The budget may have left some unmoved.
        self._moves.append(moves)
        self._n_new += moves.n

    def learn(self, discount: float, fall_cost: float, random_state: np.random.Generator) -> None:
        """Train on the latest moves, if enough of them are new."""
        tuning = self._tuning
        enough = min(max(tuning.new_share * self._n_seen, tuning.fewest_new), tuning.most_new)
        if self._n_new < enough:
            return
        moves = States.concat(self._moves)
        moves = moves.take(np.arange(moves.n)[-tuning.kept_moves :])
        new = slice(-self._n_new, None)
        self._moves = [moves]
        self._n_new = 0

        self._note_the_spread(moves.after[new])
        before = self._scaled(moves.before)
        after = self._scaled(moves.after)
        # What the noise costs is taken out of the gains. Otherwise it would drown what an action
        # is worth, and the states that were met while the noise was large would look bad.
        gains_of_noise = _gain_per_energy(moves) * moves.energy
        outcomes = np.column_stack([moves.gains - gains_of_noise, moves.fell])
        discounts = np.where(moves.ended, 0, discount**moves.steps)[:, None]

        with on_one_thread():
            # 1. The value learns the lambda-returns of both reward and risk.
            values = self._values(before)
            td_errors = outcomes + discounts * self._values(after) - values
            returns = values + self._lambda_sums(td_errors, discounts, moves)
            self._train_value(before, returns, random_state)

            # 2. The policy imitates the moves that did better than the new value predicts.
            td_errors = outcomes + discounts * self._values(after) - self._values(before)
            td_errors = td_errors @ [[1], [-fall_cost]]
            advantages = self._lambda_sums(td_errors, discounts, moves)[:, 0]
            recent = slice(-tuning.imitated_moves, None)
            self._imitate(before[recent], moves.efforts[recent], advantages[recent], random_state)

        # 3. The noise is judged with what it costs.
        self._adapt_noise(td_errors[new, 0] + gains_of_noise[new], moves.boldness[new])

    def _lambda_sums(self, td_errors: Array, discounts: Array, moves: States) -> Array:
        """Add to each move's TD error the fading ones of the moves that went on from it.

        Only its first child counts, whatever became of it, so that cloning does not flatter a move.
        """
        order = np.argsort(moves.parents, kind="stable")
        children = order.take(moves.parents[order].searchsorted(moves.nodes), mode="clip")
        has_child = moves.parents[children] == moves.nodes
        fading = np.where(has_child[:, None], self._tuning.td_lambda * discounts, 0)
        sums = td_errors
        for _ in range(self._tuning.td_moves):
            sums = td_errors + fading * sums[children]
        return sums

    def _train_value(
        self, inputs: Array, returns: Array, random_state: np.random.Generator
    ) -> None:
        tuning = self._tuning
        # The network works in units of the returns' spread, so the rewards' scale does not matter.
        mean = returns.mean(axis=0)
        spread = _spread(returns)
        if self._value_spread.any():
            self.value.rescale(self._value_spread / spread, (self._value_mean - mean) / spread)
        self._value_mean = mean
        self._value_spread = spread
        targets = (returns - mean) / spread
        batches = random_state.integers(len(inputs), size=(tuning.value_steps, tuning.batch_size))
        for rows in batches:
            self.value.train(inputs[rows], targets[rows], tuning.value_learning_rate)

    def _imitate(
        self, inputs: Array, efforts: Array, advantages: Array, random_state: np.random.Generator
    ) -> None:
        tuning = self._tuning
        log_weights = tuning.inverse_temperature * _standardized(advantages)
        weights = np.exp(np.minimum(log_weights, np.log(tuning.max_weight)))[:, None]
        batches = random_state.integers(len(inputs), size=(tuning.policy_steps, tuning.batch_size))
        for rows in batches:
            shares = weights[rows] / weights[rows].mean()
            self.policy.train(inputs[rows], efforts[rows], tuning.policy_learning_rate, shares)

    def _adapt_noise(self, td_errors: Array, noise_sizes: Array) -> None:
        tuning = self._tuning
        harm = -np.mean(_standardized(td_errors) * _standardized(noise_sizes))
        factor = np.exp(tuning.noise_rate * (tuning.tolerated_harm - harm))
        self.noise = float(np.clip(self.noise * factor, tuning.least_noise, 1))

    def _note_the_spread(self, inputs: Array) -> None:
        """Fold new inputs into the mean and the variance of all so far."""
        self._n_seen += len(inputs)
        share = len(inputs) / self._n_seen
        shift = inputs.mean(axis=0, dtype=float) - self._mean
        within = (1 - share) * self._variance + share * inputs.var(axis=0, dtype=float)
        between = share * (1 - share) * shift**2
        self._mean = self._mean + share * shift
        self._variance = within + between

    def _inputs(self, walkers: Population) -> Array:
        features = features_of(walkers.env_states.observs.astype(float), self._tuning.max_features)
        return np.asarray(features.clip(-_LARGEST_INPUT, _LARGEST_INPUT), np.float32)

    def _scaled(self, inputs: Array) -> Array:
        scaled = (inputs - self._mean) / (np.sqrt(self._variance) + 1e-6)
        return np.asarray(scaled.clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS), np.float32)

    def _values(self, scaled: Array) -> Array:
        """Return the `(n, 2)` expected rewards and risks."""
        outputs = self.value.predict(scaled).astype(float)
        return np.asarray(outputs * self._value_spread + self._value_mean)


def _gain_per_energy(moves: States) -> float:
    """Return the slope of the gains on the noise's energy, by least squares. It is at most 0."""
    slope = moves.gains @ moves.excess / (moves.excess @ moves.excess + 1e-30)
    return float(min(slope, 0))


def _spread(values: Array) -> Array:
    """Return the standard deviation of each column, or something tiny where that is 0."""
    size = np.abs(values).max(axis=0) + 1e-30
    return np.asarray(size * np.maximum((values / size).std(axis=0), 1e-6))


def _standardized(values: Array) -> Array:
    return np.asarray((values - values.mean()) / _spread(values))
