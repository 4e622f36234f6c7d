"""What a strategy asks to have evaluated."""

from typing import NamedTuple, Self

from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array, StatesModel


class Trial(NamedTuple):
    """A batch of points to evaluate, each as the move of a walker.

    A walker need not arrive just where it was sent. The function rounds whole numbers and repairs
    broken constraints, and adding a step may change a last digit. So a strategy is told the moved
    walkers, and not only their values.

    Attributes:
        walkers: Where the moves begin. The new points descend from these in the history tree.
        moves: The steps, as a `Model` gives them.
    """

    walkers: Population
    moves: StatesModel

    @classmethod
    def at(cls, points: Array, walkers: Population) -> Self:
        """Send each walker to one of the `(n, ...)` points."""
        origins = walkers.env_states.states
        steps = points.reshape(origins.shape).astype(float) - origins
        return cls(walkers, StatesModel(walkers.n, actions=steps))
