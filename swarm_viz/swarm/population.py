"""Everything that is known of a group of walkers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from swarm_viz.swarm.states import Array, StatesEnv, StatesModel, StatesWalkers, as_indices


@dataclass(frozen=True)
class Population:
    """A group of walkers: three sets of States with the same rows.

    Moving and cloning make new populations, so one can be kept and returned to later.

    Attributes:
        env_states: Each walker's snapshot, observation and last reward.
        model_states: Its last move.
        walkers_states: Its score, the length of its line and its tracked quantities.
    """

    env_states: StatesEnv
    model_states: StatesModel
    walkers_states: StatesWalkers

    @property
    def n(self) -> int:
        """The number of walkers."""
        return self.env_states.n

    @property
    def alive(self) -> Array:
        """`(n,)` true for the walkers that can go on."""
        return ~self.env_states.oobs

    def take(self, rows: Array | Sequence[int]) -> "Population":
        """Return copies of the walkers at the given indices, which may repeat, or in a mask."""
        rows = as_indices(rows, self.n)
        return Population(
            self.env_states.take(rows), self.model_states.take(rows), self.walkers_states.take(rows)
        )

    def repeat(self, row: int, n: int) -> "Population":
        """Return `n` copies of one walker."""
        return self.take(np.full(n, row))

    def put(self, row: int, single: "Population") -> None:
        """Overwrite one walker in place. Only for a population that nobody else holds yet."""
        self.env_states.put(row, single.env_states)
        self.model_states.put(row, single.model_states)
        self.walkers_states.put(row, single.walkers_states)

    @staticmethod
    def concat(parts: Sequence["Population"]) -> "Population":
        """Return the walkers of all parts, in order."""
        return Population(
            StatesEnv.concat([part.env_states for part in parts]),
            StatesModel.concat([part.model_states for part in parts]),
            StatesWalkers.concat([part.walkers_states for part in parts]),
        )
