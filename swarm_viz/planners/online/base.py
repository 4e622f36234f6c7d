"""Playing online: look ahead, act, and look again."""

from abc import abstractmethod
from collections.abc import Generator, Iterator, Sequence
from typing import NamedTuple

from swarm_viz.planners.base import Planner
from swarm_viz.swarm.decisions import Decision
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import Phase
from swarm_viz.swarm.states import StatesModel


class Choice(NamedTuple):
    """What a lookahead has settled on.

    Attributes:
        root: The one walker that acts.
        moves: What it plays, one after another.
        decision: Why.
    """

    root: Population
    moves: Sequence[StatesModel]
    decision: Decision


class Online(Planner):
    """A planner whose epoch is a lookahead, and then the moves that looked best.

    The lookahead is only imagined. Where chance cannot be foreseen, the moves that are then
    played meet luck of their own, and only they can become the result.
    """

    _plays_online = True
    _goes_back_to_kept_walkers = False

    @abstractmethod
    def _look_ahead(self) -> Generator[Phase, None, Choice]:
        """Try some futures, yielding the phases of that, and return what to play."""

    def _go_on_from(self, line: list[Population]) -> Population:
        """Return the next epoch's walkers, given the root and the walker after each move."""
        return line[-1]

    def play_epoch(self) -> Iterator[Phase]:
        # 1. Look ahead.
        with self.search.looking_ahead():
            choice = yield from self._look_ahead()

        # 2. Act.
        line = [choice.root]
        for move in choice.moves:
            walker = self.search.move(line[-1], move)
            self.search.explain(walker, {choice.decision: True})
            line.append(walker)
            if not walker.alive[0]:
                break
        self.population = self._go_on_from(line)
