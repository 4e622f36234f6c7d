"""The cross-entropy method, with the improvements of iCEM (Pinneri and others, 2020)."""

from dataclasses import dataclass

import numpy as np

from swarm_viz.planners.online.sampling import PlanSampler, SamplerTuning, shifted
from swarm_viz.swarm.decisions import Decision
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored


@dataclass(frozen=True)
class CEMTuning(SamplerTuning):
    """The numbers of CEM.

    Attributes:
        colour: The noise's power falls with the frequency to this power. 0 is white noise.
        max_rounds: How often the normal is fitted for one decision, if the budget allows.
        least_variants: The plans that a round needs.
        elite_share: The share of those that the normal is fitted to.
        kept_share: The share of the elites that compete again.
        momentum: The share of the last normal that stays in the next.
    """

    colour: float = 1.0
    max_rounds: int = 3
    least_variants: int = 8
    elite_share: float = 0.2
    kept_share: float = 0.3
    momentum: float = 0.1


@stored("CEM", state="_kept", tuning=CEMTuning)
class CEM(PlanSampler):
    """Draws plans from a normal, fits the normal to the best of them, and draws again.

    It has the additions of iCEM (Pinneri and others, 2020). The noise is pink, so that plans are
    smooth. It starts as wide as that of `MPPI`, and narrows over up to three rounds. The elites are
    the best fifth, and the best 30% of them are tried again in the next round and the next
    decision. It plays the best plan, not the mean.

    It takes the options of `MPPI`.
    """

    tuning: CEMTuning = CEMTuning()
    _played = Decision("played", "it begins the plan with the highest return")

    def begin(self) -> Population:
        root = super().begin()
        self._kept = self.plan[None]
        return root

    def _improve(self, moves: int) -> Array:
        tuning = self.tuning
        rounds = int(np.clip(moves // (self.horizon * tuning.least_variants), 1, tuning.max_rounds))
        n = max(moves // (self.horizon * rounds), 2)
        spread = np.full(self.plan.shape, tuning.noise)
        for _ in range(rounds):
            noise = coloured_noise((n, *self.plan.shape), tuning.colour, self.random_state)
            variants = (self.plan + spread * noise).clip(-1, 1)
            kept = self._kept[: n // 2]
            variants[: len(kept)] = kept

            ranks = np.argsort(-self._returns(variants), kind="stable")
            elites = variants[ranks[: max(round(tuning.elite_share * n), 2)]]

            self.plan = tuning.momentum * self.plan + (1 - tuning.momentum) * elites.mean(axis=0)
            spread = tuning.momentum * spread + (1 - tuning.momentum) * elites.std(axis=0)
            self._kept = elites[: max(round(tuning.kept_share * len(elites)), 1)]
        return np.asarray(self._kept[0])

    def _shift(self, moves: float) -> None:
        super()._shift(moves)
        self._kept = shifted(self._kept, moves)


def coloured_noise(
    shape: tuple[int, ...], colour: float, random_state: np.random.Generator
) -> Array:
    """Return `(n, horizon, width)` normal noise of variance 1 that changes slowly over time."""
    horizon = shape[1]
    frequencies = np.maximum(np.abs(np.fft.fftfreq(horizon)), 1 / horizon)
    gains = frequencies ** (-colour / 2)
    gains /= np.sqrt(np.mean(gains**2))
    spectrum = np.fft.fft(random_state.standard_normal(shape), axis=1)
    return np.fft.ifft(spectrum * gains[:, None], axis=1).real
