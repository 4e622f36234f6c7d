"""The wave of Fractal Monte Carlo, as published (arXiv 1803.05049)."""

from collections.abc import Iterator

import numpy as np

from swarm_viz.swarm.algorithm import Algorithm
from swarm_viz.swarm.decisions import Decision, Decisions
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import Phase
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.walkers import Walkers
from swarm_viz.swarm.world import Proposer

CLONED = Decision("cloned", "a random companion had a higher virtual reward")
REPLACED = Decision("cloned", "it could not go on")
LEADS = Decision("stayed", "it had the highest reward, and the leader is never replaced")
STAYED = Decision("stayed", "its companion's virtual reward was no higher, or chance spared it")
STRANDED = Decision("dropped", "it could not go on, and no walker was alive to copy")


class Wave(Algorithm):
    """Walkers that play at random, and copy those that are richer or more alone.

    Copying the rich alone would crowd the swarm onto one line. Copying the lonely alone would
    spread it blindly. A walker's virtual reward is the product of both, so the swarm spreads
    over the futures in proportion to their reward. It needs no gradient and learns nothing.

    Args:
        model: Chooses the walkers' moves.
        walkers: The rules by which walkers are compared and copied.
    """

    def __init__(self, model: Proposer, walkers: Walkers) -> None:
        self.model = model
        self.walkers = walkers

    def begin(self) -> Population:
        return self.search.start(self.walkers.n_walkers)

    def play_epoch(self) -> Iterator[Phase]:
        # 1. Every walker plays a random action.
        moves = self.model.predict(self.population)
        swarm = self.search.move(self.population, moves)
        self.population = swarm
        yield Phase.MOVE

        # 2. Each measures how far it is from a random companion.
        self.walkers.measure(swarm, self.random_state)
        yield Phase.MEASURE

        # 3. Its virtual reward is high if it is both rich and alone.
        self.walkers.score(swarm)
        yield Phase.SCORE

        # 4. It may copy a second companion whose virtual reward is higher. The dead always do.
        sources = self.walkers.choose(swarm, self.random_state)
        self._explain(swarm, sources)
        yield Phase.CLONE

        # The copies are made last, so that those who watch see who was chosen, and why.
        self.population = swarm.take(sources)

    def _explain(self, swarm: Population, sources: Array) -> None:
        """Record why each walker stays or is replaced, for those who watch."""
        if type(self.walkers).choose is not Walkers.choose:
            return  # Another rule has other reasons.
        rows = np.arange(swarm.n)
        is_dead = swarm.env_states.oobs
        if np.count_nonzero(is_dead) == swarm.n:
            self.search.explain(swarm, {STRANDED: True})
            return
        decisions: Decisions = {
            REPLACED: is_dead,
            CLONED: sources != rows,
            LEADS: rows == self.walkers.leader(swarm),
            STAYED: True,
        }
        self.search.explain(swarm, decisions)
