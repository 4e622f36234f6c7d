"""What a swarm learns from its own moves: the worth of a state, and a good action there."""

import numpy as np

from swarm_viz.planners.control.network import Network, on_one_thread
from swarm_viz.planners.default.memory import features_of
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.states import Array, States
from swarm_viz.swarm.stored import stored

KEPT_MOVES, IMITATED_MOVES = 6_000, 4_000
# A lesson is due when the new moves are this share of all so far, within these limits.
NEW_SHARE, FEWEST_NEW, MOST_NEW = 0.02, 50, 400
BATCH, VALUE_STEPS, POLICY_STEPS = 128, 40, 10
VALUE_RATE, POLICY_RATE = 3e-3, 1.5e-3
TRACE, TRACE_MOVES = 0.9, 12  # The lambda of TD(lambda), and where its sum is cut off.
GREED, MAX_WEIGHT = 1.5, 20.0
# The noise shrinks while a move's luck and the size of its noise correlate below minus this.
HARM_OF_NOISE, NOISE_RATE, LEAST_NOISE = 0.3, 0.4, 0.02


def _inputs(walkers: Population) -> Array:
    features = features_of(walkers.env_states.observs.astype(float))
    return np.asarray(features.clip(-1e18, 1e18), np.float32)


@stored(
    "Foresight",
    state="noise value policy _moves _n_new _n_seen _mean _variance _value_mean _value_spread",
    constants=lambda: (
        *(KEPT_MOVES, IMITATED_MOVES, NEW_SHARE, FEWEST_NEW, MOST_NEW, BATCH, VALUE_STEPS),
        *(POLICY_STEPS, VALUE_RATE, POLICY_RATE, TRACE, TRACE_MOVES, GREED, MAX_WEIGHT),
        *(HARM_OF_NOISE, NOISE_RATE, LEAST_NOISE),
    ),
    uses=(Network,),
)
class Foresight(Stateful):
    """Learns from the latest moves, by advantage-weighted regression (Peng and others, 2019).

    From an observation, one network predicts the discounted reward that walkers go on to get, and
    their discounted risk of a fall. The value V(s) is that reward less the cost of that risk. A
    move's advantage is how much better than V(s) it turned out. The policy imitates each move
    with the weight `exp(GREED * advantage)`, where advantages have a standard deviation of 1.

    Attributes:
        noise: The share of its largest size that the noise on actions should have.
    """

    def __init__(self, start: Population, random_state: np.random.Generator) -> None:
        inputs, efforts = _inputs(start).shape[1], start.model_states.actions[0].size
        self.value = Network(inputs, 2, random_state)
        self.policy = Network(inputs, efforts, random_state)
        self.noise = 1.0
        self._moves: list[States] = []
        self._n_new = self._n_seen = 0
        self._mean, self._variance = np.zeros(inputs), np.ones(inputs)
        self._value_mean, self._value_spread = np.zeros(2), np.zeros(2)

    def values(self, walkers: Population, fall_cost: float) -> Array:
        """Return the `(n,)` rewards that the walkers may still expect, less the cost of falls."""
        with on_one_thread():
            rewards, risks = self._values(self._scaled(_inputs(walkers))).T
        return np.asarray(rewards - fall_cost * risks)

    def efforts(self, walkers: Population) -> Array:
        """Return the `(n, size)` efforts that have done well where the walkers are."""
        with on_one_thread():
            return self.policy.predict(self._scaled(_inputs(walkers))).astype(float)

    def remember(self, before: Population, after: Population, gains: Array, fell: Array) -> None:
        """Keep an epoch's moves, with what each gained and whether it ended in a fall."""
        states, parents = after.env_states, before.walkers_states.nodes
        moves = States(after.n, before=_inputs(before), after=_inputs(after), fell=fell).update(
            efforts=after.model_states.efforts.clip(-1, 1).astype(np.float32),
            boldness=(after.model_states.wobble**2).sum(axis=1),
            gains=gains,
            energy=after.model_states.energy,
            excess=after.model_states.energy - after.model_states.energy.mean(),
            steps=states.frames.clip(min=1),
            ended=states.oobs & ~states.truncations,
            parents=parents,
            nodes=after.walkers_states.nodes,
        )
        self._moves.append(moves.take(moves.nodes != parents))
        self._n_new += self._moves[-1].n

    def learn(self, discount: float, fall_cost: float, random_state: np.random.Generator) -> None:
        """Train on the latest moves, if enough of them are new."""
        if self._n_new < np.clip(NEW_SHARE * self._n_seen, FEWEST_NEW, MOST_NEW):
            return
        moves = States.concat(self._moves)
        moves = moves.take(np.arange(moves.n)[-KEPT_MOVES:])
        new = slice(-self._n_new, None)
        self._moves, self._n_new = [moves], 0
        self._note_the_spread(moves.after[new])
        before, after = self._scaled(moves.before), self._scaled(moves.after)
        # What the noise costs is taken out of the gains. Otherwise it would drown what an action
        # is worth, and the states that were met while the noise was large would look bad.
        price = min(moves.gains @ moves.excess / (moves.excess @ moves.excess + 1e-30), 0)
        gains = np.column_stack([moves.gains - price * moves.energy, moves.fell])
        discounts = (discount**moves.steps * ~moves.ended)[:, None]

        with on_one_thread():
            values = self._values(before)
            surprises = gains + discounts * self._values(after) - values
            self._train_value(before, values + _traced(surprises, discounts, moves), random_state)

            surprises = gains + discounts * self._values(after) - self._values(before)
            surprises = surprises @ [[1], [-fall_cost]]
            advantages = _traced(surprises, discounts, moves)[:, 0]
            recent = slice(-IMITATED_MOVES, None)
            self._imitate(before[recent], moves.efforts[recent], advantages[recent], random_state)

        harm = -np.mean(
            _standard(surprises[new, 0] + price * moves.energy[new])
            * _standard(moves.boldness[new])
        )
        change = np.exp(NOISE_RATE * (HARM_OF_NOISE - harm))
        self.noise = float(np.clip(self.noise * change, LEAST_NOISE, 1))

    def _train_value(
        self, inputs: Array, returns: Array, random_state: np.random.Generator
    ) -> None:
        # The network works in units of the returns' spread, so the rewards' scale does not matter.
        mean, spread = returns.mean(axis=0), _spread(returns)
        if self._value_spread.any():
            self.value.rescale(self._value_spread / spread, (self._value_mean - mean) / spread)
        self._value_mean, self._value_spread = mean, spread
        targets = (returns - mean) / spread
        for rows in random_state.integers(len(inputs), size=(VALUE_STEPS, BATCH)):
            self.value.train(inputs[rows], targets[rows], VALUE_RATE)

    def _imitate(
        self, inputs: Array, efforts: Array, advantages: Array, random_state: np.random.Generator
    ) -> None:
        weights = np.exp(np.minimum(GREED * _standard(advantages), np.log(MAX_WEIGHT)))[:, None]
        for rows in random_state.integers(len(inputs), size=(POLICY_STEPS, BATCH)):
            shares = weights[rows] / weights[rows].mean()
            self.policy.train(inputs[rows], efforts[rows], POLICY_RATE, shares)

    def _note_the_spread(self, inputs: Array) -> None:
        """Fold new inputs into the mean and the variance of all so far."""
        self._n_seen += len(inputs)
        share, shift = len(inputs) / self._n_seen, inputs.mean(axis=0, dtype=float) - self._mean
        within = (1 - share) * self._variance + share * inputs.var(axis=0, dtype=float)
        self._mean, self._variance = (
            self._mean + share * shift,
            within + share * (1 - share) * shift**2,
        )

    def _scaled(self, inputs: Array) -> Array:
        scaled = (inputs - self._mean) / (np.sqrt(self._variance) + 1e-6)
        return np.asarray(scaled.clip(-5, 5), np.float32)

    def _values(self, scaled: Array) -> Array:
        outputs = self.value.predict(scaled).astype(float)
        return np.asarray(outputs * self._value_spread + self._value_mean)


def _traced(surprises: Array, discounts: Array, moves: States) -> Array:
    """Add to each move's surprise the fading ones of the moves that went on from it.

    Only its first child counts, whatever became of it, so that cloning does not flatter a move.
    """
    order = np.argsort(moves.parents, kind="stable")
    children = order.take(moves.parents[order].searchsorted(moves.nodes), mode="clip")
    fading = TRACE * discounts * (moves.parents[children] == moves.nodes)[:, None]
    traced = surprises
    for _ in range(TRACE_MOVES):
        traced = surprises + fading * traced[children]
    return traced


def _spread(values: Array) -> Array:
    """Return the standard deviation of each column, or something tiny where that is 0."""
    size = np.abs(values).max(axis=0) + 1e-30
    return np.asarray(size * np.maximum((values / size).std(axis=0), 1e-6))


def _standard(values: Array) -> Array:
    return np.asarray((values - values.mean()) / _spread(values))
