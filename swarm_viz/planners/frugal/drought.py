"""When the default planner gives up a life to get out of a dead end."""

from swarm_viz.core.stateful import Stateful
from swarm_viz.core.states import Array
from swarm_viz.core.stored import stored

DROUGHT_MOVES = 100
KEPT_LIVES = 2


@stored("Drought", state="_moves _least_merit", constants=lambda: (DROUGHT_MOVES, KEPT_LIVES))
class Drought(Stateful):
    """Counts the moves since the whole swarm last gained points.

    A swarm that never loses a life can be stranded without ammunition, or behind a wall. A new
    life often mends that, so each long drought may cost one.
    """

    def __init__(self) -> None:
        self._moves: int | None = None  # None before the first gain, and once a life is spent.
        self._least_merit: float | None = None

    def observe(self, least_merit: float, idle: bool) -> None:
        """Take in a move: the poorest walker's merit, and whether actions made no difference."""
        if self._least_merit is not None and least_merit > self._least_merit:
            self._moves = 0
        elif self._moves is not None:
            self._moves += not idle
        self._least_merit = least_merit

    def spend_life(self, hurt: Array, lives: Array) -> Array:
        """Mark those of the `hurt` walkers that the swarm is to go on from; usually none."""
        is_long = self._moves is not None and self._moves > DROUGHT_MOVES
        reborn: Array = hurt & (lives >= KEPT_LIVES) & is_long
        if reborn.any():
            self._moves = None
        return reborn
