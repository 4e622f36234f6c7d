"""The coordinator's books on its islands: who may go on, and which walkers go where."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from swarm_viz.planners.islands.task import IslandResult, pack, unpack
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import StopReason
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.tree import ROOT, Tree

DEAD_ENDS = (StopReason.ALL_DEAD, StopReason.FINISHED, StopReason.CONVERGED)


@dataclass
class Island:
    """What the coordinator knows of one island.

    Attributes:
        state: Its packed progress, which only workers open; None until it has begun.
        nodes: The tree nodes that it may go on from.
        frames: The frames that it has spent.
        best_reward: The score of its best line.
        stop_reason: Why it could not go on, if it could not.
        is_retired: Whether not even migrants can make it go on.
        migrants: The walkers that it takes in next.
    """

    state: bytes | None = None
    nodes: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    frames: int = 0
    best_reward: float = np.nan
    stop_reason: str | None = None
    is_retired: bool = False
    migrants: Population | None = None

    @property
    def can_go_on(self) -> bool:
        """Whether another task could achieve something."""
        return not self.is_retired and (self.stop_reason is None or self.migrants is not None)

    def note(self, state: bytes, result: IslandResult, has_own_budget: bool) -> None:
        """Take in the outcome of a task."""
        is_stuck = result.stop_reason in DEAD_ENDS
        is_spent = has_own_budget and result.stop_reason is not None and not is_stuck
        is_spent |= result.stop_reason is StopReason.REWARD_LIMIT
        self.is_retired = is_spent or (is_stuck and result.epochs == 0)
        self.stop_reason = str(result.stop_reason) if is_stuck or is_spent else None
        self.state = state
        self.nodes = result.nodes_in_use
        self.frames = result.frames
        self.best_reward = float(result.best.walkers_states.scores[0])
        self.migrants = None

    def arrivals(self, tree: Tree) -> bytes | None:
        """Pack its migrants, each with its last move alone: the rest stays in `tree`."""
        if self.migrants is None:
            return None
        nodes = set(self.migrants.walkers_states.nodes.tolist()) - {ROOT}
        stumps = [tree.path(node, since=node - 1) | {"parent": np.array([ROOT])} for node in nodes]
        return pack((self.migrants, stumps))

    def to_data(self) -> dict[str, Any]:
        """Return this as plain data, for a checkpoint."""
        state = None if self.state is None else unpack(self.state)
        if state is not None:
            # A checkpoint rebuilds walkers from the nearest "search", whose paths must be whole.
            state["island_search"] = state.pop("search")
        return vars(self) | {"state": state}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Island":
        """Undo `to_data`."""
        state = data["state"]
        if state is not None:
            state = pack({k.removeprefix("island_"): value for k, value in state.items()})
        return cls(**{**data, "state": state})


def choose_migrants(
    offers: dict[int, Population], n_islands: int, sign: int, random_state: np.random.Generator
) -> list[Population | None]:
    """Return each island's migrants: the best leader of all, and another island's random walkers.

    Args:
        offers: By island, its leader followed by some random walkers.
        n_islands: How many islands there are, with or without an offer.
        sign: -1 if low scores are better, else 1.
        random_state: Pairs the islands, anew for each exchange.
    """
    if not offers:
        return [None] * n_islands

    def merit(island: int) -> tuple[float, int]:
        leader = offers[island].walkers_states
        return sign * float(leader.scores[0]), int(leader.episode_frames[0])

    best = max(offers, key=merit)
    ring = random_state.permutation(list(offers)).tolist()
    neighbours = dict(zip(ring, ring[1:] + ring[:1], strict=True))
    migrants: list[Population | None] = []
    for island in range(n_islands):
        neighbour = neighbours.get(island, best)
        offer = offers[neighbour]
        leader = offers[neighbour if island == best else best].take([0])
        parts = [leader, offer.take(np.arange(1, offer.n))]
        migrants.append(None if neighbour == island else Population.concat(parts))
    return migrants


def side_by_side(populations: dict[int, Population]) -> Population:
    """Return the islands' walkers as one population, with each walker's `island`."""
    parts = list(populations.values())
    sizes = [part.n for part in parts]
    whole = Population.concat(parts)
    states = whole.walkers_states
    firsts = np.repeat(np.cumsum(sizes) - sizes, sizes)
    rows = {name: states[name] + firsts for name in ("sources", "companions") if name in states}
    states.update(island=np.repeat(list(populations), sizes), **rows)
    return whole
