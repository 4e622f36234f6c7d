"""When the default planner stops waiting for a gain."""

from swarm_viz.planners.default.tuning import FrugalTuning
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.stored import stored


@stored("Peak", state="time _merit")
class Peak(Stateful):
    """The highest merit that any attempt has had.

    In a game with lives and no cap on the episode, a swarm could stay alive for ever and gain
    nothing. Pitfall, for one, stops when its clock runs out, but reports no end. So an attempt
    may play on past the peak only for a while, and at least for as long as the peak took.

    Attributes:
        time: The frame of the episode at which it was first reached.
    """

    def __init__(self, tuning: FrugalTuning) -> None:
        self._tuning = tuning
        self.time = 0
        self._merit = 0.0

    def observe(self, merit: float, now: int) -> None:
        """Take in the leading walker's merit at a frame of the episode."""
        if merit > self._merit:
            self.time = now
            self._merit = merit

    def is_long_past(self, now: int) -> bool:
        """Whether patience has run out at this frame."""
        if self._merit > 0:
            patience = max(self.time, self._tuning.patience)
        else:
            patience = self._tuning.patience_for_a_first_gain
        return now - self.time > patience
