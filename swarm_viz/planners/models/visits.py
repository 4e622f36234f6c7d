"""A walkers' critic that favours places where the swarm has rarely been."""

from collections.abc import Callable
from dataclasses import dataclass
from hashlib import blake2b
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from swarm_viz.planners.models.base import Critic
from swarm_viz.swarm.checks import number
from swarm_viz.swarm.states import Array, States, StatesEnv, StatesModel, StatesWalkers
from swarm_viz.swarm.stored import stored
from swarm_viz.swarm.walkers import MAX_SCALE


@dataclass(frozen=True)
class VisitCountTuning:
    """The numbers of `VisitCountCritic`'s rules."""

    max_cells: int = 1_000_000
    """Beyond this many cells, the older half is forgotten."""
    cells_per_side: int = 20
    """Of a function's box, unless a cell's size is given."""


@stored(
    "VisitCountCritic",
    state="cell_size features strength _visits _box_cell",
    tuning=VisitCountTuning,
)
class VisitCountCritic(Critic):
    """Scores a walker `visits ** -strength`, where `visits` counts the walkers seen in its cell.

    Distance only keeps walkers away from where others are now; this also keeps them away from
    where others have been. Pass it to a swarm as `critic`. Beyond a million cells, the older half
    is forgotten.

    Args:
        cell_size: The side of a cell. By default a twentieth of a function's box; for a simulator
            1 if observations are whole numbers, and otherwise 0.1.
        features: Takes `(n, ...)` observations and gives the `(n, ...)` numbers that make up a
            place, such as a player's position. By default the whole observation does.
        strength: How hard visits count against a walker.
    """

    tuning = VisitCountTuning()

    def __init__(
        self,
        cell_size: float | None = None,
        *,
        features: Callable[[Array], ArrayLike] | None = None,
        strength: float = 0.5,
    ) -> None:
        if features is not None and not callable(features):
            raise TypeError(f"features must be a function, got {features!r}.")
        self.cell_size = None if cell_size is None else number("cell_size", cell_size, 1e-300)
        self.features = features
        self.strength = number("strength", strength, 0, MAX_SCALE)
        self._visits: dict[bytes, int] = {}
        self._box_cell: Array | None = None

    @property
    def n_cells(self) -> int:
        """How many cells have been visited."""
        return len(self._visits)

    def bind(self, env: Any, random_state: np.random.Generator) -> None:
        super().bind(env, random_state)
        self._visits = {}
        self._box_cell = None
        if not env.scoring.path_matters and self.features is None:
            width = env.action_space.high
            self._box_cell = np.where(width > 0, width / self.tuning.cells_per_side, 1)

    def calculate(
        self,
        batch_size: int,
        model_states: StatesModel,
        env_states: StatesEnv,
        walkers_states: StatesWalkers,
    ) -> States:
        max_cells = self.tuning.max_cells
        if len(self._visits) > max_cells:
            self._visits = dict(islice(self._visits.items(), max_cells // 2, None))
        # A digest stands for a cell, which may be a whole screen.
        cells = [blake2b(c.tobytes(), digest_size=8).digest() for c in self._cells(env_states)]
        for row in np.flatnonzero(~env_states.oobs):
            self._visits[cells[row]] = self._visits.get(cells[row], 0) + 1
        visits = np.array([self._visits.get(cell, 1) for cell in cells], dtype=float)
        return States(batch_size, critic_score=visits**-self.strength)

    def _cells(self, env_states: StatesEnv) -> Array:
        places = env_states.observs
        if self.features is not None:
            places = np.asarray(self.features(places.copy()))
            if places.shape[:1] != (env_states.n,):
                raise ValueError(
                    f"features must give one row per walker: expected shape ({env_states.n}, ...), "
                    f"found {places.shape}."
                )
        size = self._box_cell if self.cell_size is None else self.cell_size
        if size is None:
            if places.dtype.kind != "f":
                return places
            size = 0.1
        # Adding 0 turns -0.0 into 0.0, whose bytes differ.
        return np.asarray(np.floor(places / size) + 0.0)
