"""The cross-entropy method, with the improvements of iCEM (Pinneri and others, 2020)."""

import numpy as np

from swarm_viz.planners.online.sampling import PlanSampler, shifted
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored

NOISE = 0.5  # Its first standard deviation, where 1 is half the width of the actions' box.
COLOUR = 1.0  # The noise's power falls with the frequency to this power. 0 is white noise.
MAX_ROUNDS, LEAST_VARIANTS = 3, 8
ELITE_SHARE, KEPT_SHARE = 0.2, 0.3
MOMENTUM = 0.1


@stored(
    "CEM",
    state="_kept",
    constants=lambda: (
        *(NOISE, COLOUR, MAX_ROUNDS, LEAST_VARIANTS, ELITE_SHARE, KEPT_SHARE, MOMENTUM),
    ),
)
class CEM(PlanSampler):
    """Draws plans from a normal, fits the normal to the best of them, and draws again.

    As in iCEM, the noise is coloured, so that plans are smooth; the best elites are kept for the
    next round and the next decision; and it plays the best plan, not the mean. It takes the
    options of `PlanSampler`.
    """

    def begin(self) -> Population:
        root = super().begin()
        self._kept = self.plan[None]
        return root

    def _improve(self, moves: int) -> Array:
        rounds = int(np.clip(moves // (self.horizon * LEAST_VARIANTS), 1, MAX_ROUNDS))
        n = max(moves // (self.horizon * rounds), 2)
        spread = np.full(self.plan.shape, NOISE)
        for _ in range(rounds):
            noise = coloured_noise((n, *self.plan.shape), self.random_state)
            variants = (self.plan + spread * noise).clip(-1, 1)
            kept = self._kept[: n // 2]
            variants[: len(kept)] = kept

            ranks = np.argsort(-self._returns(variants), kind="stable")
            elites = variants[ranks[: max(round(ELITE_SHARE * n), 2)]]

            self.plan = MOMENTUM * self.plan + (1 - MOMENTUM) * elites.mean(axis=0)
            spread = MOMENTUM * spread + (1 - MOMENTUM) * elites.std(axis=0)
            self._kept = elites[: max(round(KEPT_SHARE * len(elites)), 1)]
        return np.asarray(self._kept[0])

    def _shift(self, moves: float) -> None:
        super()._shift(moves)
        self._kept = shifted(self._kept, moves)


def coloured_noise(shape: tuple[int, ...], random_state: np.random.Generator) -> Array:
    """Return `(n, horizon, width)` normal noise of variance 1 that changes slowly over time."""
    horizon = shape[1]
    frequencies = np.maximum(np.abs(np.fft.fftfreq(horizon)), 1 / horizon)
    gains = frequencies ** (-COLOUR / 2)
    gains /= np.sqrt(np.mean(gains**2))
    spectrum = np.fft.fft(random_state.standard_normal(shape), axis=1)
    return np.fft.ifft(spectrum * gains[:, None], axis=1).real
