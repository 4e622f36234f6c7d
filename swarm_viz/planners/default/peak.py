"""When the default planner stops waiting for a gain."""

from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.stored import stored

# The fewest frames that an attempt may play on past the peak: 15 minutes of an Atari game. Rare
# rewards can lie ten minutes apart.
PATIENCE = 54_000
# The usual limit of an Atari episode. Some games stop for good without ending their episode.
PATIENCE_FOR_A_FIRST_GAIN = 108_000


@stored("Peak", state="time _merit", constants=lambda: (PATIENCE, PATIENCE_FOR_A_FIRST_GAIN))
class Peak(Stateful):
    """The highest merit that any attempt has had.

    Attributes:
        time: The frame of the episode at which it was first reached.
    """

    def __init__(self) -> None:
        self.time, self._merit = 0, 0.0

    def observe(self, merit: float, now: int) -> None:
        """Take in the leading walker's merit at a frame of the episode."""
        if merit > self._merit:
            self.time, self._merit = now, merit

    def is_long_past(self, now: int) -> bool:
        """Whether patience has run out at this frame. It is at least the time the peak took."""
        patience = max(self.time, PATIENCE) if self._merit > 0 else PATIENCE_FOR_A_FIRST_GAIN
        return now - self.time > patience
