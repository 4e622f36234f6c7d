"""Following a search from outside its loop."""

from dataclasses import dataclass

from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import Phase, Report
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.tree import Tree


class Observer:
    """Hears what a search does. The history, the recorder, checkpoints and feeds all do so.

    Override what you need. The loop calls these in the order in which they stand here.
    """

    def between_epochs(self) -> None:
        """The loop is about to ask whether the search must end."""

    def before_epoch(self) -> None:
        """It need not, so an epoch follows."""

    def on_move(self, moved: Population) -> None:
        """Some walkers have moved."""

    def on_phase(self, phase: Phase) -> None:
        """A phase has ended."""

    def on_epoch(self, report: Report) -> None:
        """An epoch has ended."""

    def nodes_to_keep(self, tree: Tree) -> list[Array]:
        """The tree is about to be pruned. Return the ids of the moves that this still needs."""
        return []

    def on_stop(self) -> None:
        """The search has found a reason to end."""


@dataclass
class LatestMoves(Observer):
    """Keeps so many of the latest moves in the tree, dead or not, so that they can be drawn."""

    count: int

    def nodes_to_keep(self, tree: Tree) -> list[Array]:
        return [tree["id"][max(len(tree) - self.count, 0) :]]
