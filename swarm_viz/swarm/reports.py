"""What a planner tells those who watch it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from swarm_viz.swarm.decisions import Decision, Legend, decision_in
from swarm_viz.swarm.outcomes import OUTCOME_NAMES
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array

HISTORY_COLUMNS: dict[str, type] = {
    "epoch": int,
    "frames": int,
    "seconds": float,
    "best_reward": float,
    "mean_reward": float,
    "min_reward": float,
    "max_reward": float,
    "episode_frames": int,
    "n_walkers": int,
    "alive": int,
    "cloned": int,
    "invalid": int,
}

# What the history says of a tracked quantity: the best line's value, and the walkers' spread.
STATISTICS = ("best", "mean", "min", "max")


def columns_of(quantity: str) -> list[str]:
    """Return the history's columns for a tracked quantity, or for "reward"."""
    return [f"{statistic}_{quantity}" for statistic in STATISTICS]


def history_columns(quantities: Iterable[str]) -> dict[str, type]:
    """Return the name and type of each column of a history with these tracked quantities."""
    return HISTORY_COLUMNS | {column: float for name in quantities for column in columns_of(name)}


def quantities_in(columns: Iterable[str]) -> list[str]:
    """Return the tracked quantities that a history's columns describe."""
    own = [name for name in columns if name not in HISTORY_COLUMNS]
    return [name.removeprefix("best_") for name in own if name.startswith("best_")]


# The options that end a search when they are spent.
BUDGETS = ("max_frames", "max_epochs", "max_seconds")


class StopReason(StrEnum):
    """Why a search ended. Each member equals its name in lower case."""

    MAX_FRAMES = "max_frames"
    MAX_EPOCHS = "max_epochs"
    MAX_SECONDS = "max_seconds"
    REWARD_LIMIT = "reward_limit"
    CONVERGED = "converged"
    FINISHED = "finished"
    ALL_DEAD = "all_dead"
    INTERRUPTED = "interrupted"


class Phase(StrEnum):
    """The parts of an epoch, in order."""

    MOVE = "move"
    MEASURE = "measure"
    SCORE = "score"
    CLONE = "clone"


@dataclass(frozen=True)
class Report:
    """One epoch of a search. Each of its figures is a column of `Run.history`.

    Attributes:
        epoch: The number of epochs so far, from 1.
        frames: The frames that the search has spent so far, on all workers.
        seconds: The time that it has taken so far, without pauses.
        best_reward: The score of the best line so far.
        mean_reward: The mean score of this epoch's walkers.
        min_reward: Their lowest score.
        max_reward: Their highest score.
        episode_frames: The length of the best line.
        n_walkers: How many walkers there were.
        alive: How many of them could go on after their move.
        cloned: How many of them then copied another.
        invalid: How many moves of this epoch gave NaN or infinity, which kills a walker.
        population: The walkers after their move and before cloning.
        quantities: For each tracked quantity, `best_NAME` at the end of the best line, and the
            walkers' `mean_NAME`, `min_NAME` and `max_NAME`.
    """

    epoch: int
    frames: int
    seconds: float
    best_reward: float
    mean_reward: float
    min_reward: float
    max_reward: float
    episode_frames: int
    n_walkers: int
    alive: int
    cloned: int
    invalid: int
    population: Population
    quantities: Mapping[str, float] = field(default_factory=dict)
    _legend: Legend = field(default_factory=dict, repr=False)

    @property
    def outcomes(self) -> Array:
        """`(n,)` how each walker's move turned out, in the words of `Run.moves`."""
        return np.asarray(OUTCOME_NAMES[self.population.walkers_states.outcomes])

    @property
    def decisions(self) -> list[Decision | None]:
        """What the planner then did with each walker, and why; None where it does not say."""
        codes = self.population.walkers_states.decisions.tolist()
        return [decision_in(self._legend, code) for code in codes]

    def row(self) -> dict[str, float]:
        """Return this epoch's row of the history."""
        return {column: getattr(self, column) for column in HISTORY_COLUMNS} | dict(self.quantities)
