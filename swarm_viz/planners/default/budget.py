"""How the default planner spends its frames: on walkers, on rewinds and on further attempts."""

from collections.abc import Sequence

import numpy as np

from swarm_viz.planners.default.route import Route, Waypoint
from swarm_viz.planners.default.tuning import FrugalTuning
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.stored import stored


@stored(
    "BudgetedRoute",
    state="losses _cap _end _lost_at _spare_moves",
    renamed={"_mildest_setback": "_least_bad"},
)
class BudgetedRoute(Route):
    """A route that makes the budget last the episode.

    The swarm has as many walkers as the remaining frames can carry to the episode's end. Without
    a cap, that end is unknown until a first attempt has reached it.

    Rewinds for penalties have an allowance, which grows with each move played. When it is used
    up, the swarm accepts the penalty, and plays on from the try that scored most.

    A further attempt goes back along the best one as far as the remaining frames can pay for,
    and plays the rest again with more walkers. Each lost game doubles the least size of the swarm,
    until it has passed the point of the loss.

    Args:
        line: As for `Route`.
        cap: The longest that an episode may be, if that is known.
        tuning: The planner's.

    Attributes:
        losses: How many attempts in a row have ended in a lost game.
    """

    _tuning: FrugalTuning

    def __init__(self, line: Sequence[Population], cap: int | None, tuning: FrugalTuning) -> None:
        super().__init__(line, tuning)
        self.losses = 0
        self._lost_at = 0
        self._cap = cap
        self._end = cap  # The frame at which the episode is expected to end.
        self._spare_moves = float(tuning.spare_moves)
        # Its merit, the walkers that could play on after it, and their waypoints.
        self._mildest_setback: tuple[float, Population, list[Waypoint]] | None = None

    @property
    def can_rewind_for_a_penalty(self) -> bool:
        """Whether the next rewind is shallow enough for that, and the allowance is not used up."""
        return self.next_rewind <= self._tuning.deepest_penalty_rewind and self._spare_moves > 0

    def affordable_walkers(self, now: int, frames_left: float) -> int:
        """Return the size at which the remaining frames carry the swarm from `now` to the end."""
        tuning = self._tuning
        size = float(tuning.usual_walkers)
        if self._end is not None and frames_left < np.inf:
            ahead = max(self._end - now, self._end / tuning.episode_parts)
            size = tuning.planned_share * frames_left / ahead
        least = tuning.min_walkers
        if self.losses and now < self._lost_at + self._obstacle_frames:
            least = self._walkers_for_a_retry
        return int(min(max(size, least), tuning.max_walkers))

    def note_setback(self, walkers: Population, merit: float) -> None:
        """Remember walkers that could play on after a setback, unless earlier ones had more."""
        if self._mildest_setback is not None:
            best_merit, _, _ = self._mildest_setback
            if not merit >= best_merit:  # NaN loses.
                return
        self._mildest_setback = merit, walkers, list(self._waypoints)

    def accept_setback(self) -> Population:
        """Return the best walkers that `note_setback` was given, and make their line the route."""
        assert self._mildest_setback is not None
        _, walkers, self._waypoints = self._mildest_setback
        self._mildest_setback = None
        return walkers

    def start_over(self, end: int, frames_left: float, lost: bool, share: float) -> Population:
        """Return the best attempt's earliest walkers from which a larger swarm can reach `end`.

        Args:
            end: The frame at which the best attempt ended.
            frames_left: What remains of the budget.
            lost: Whether the game was lost there, so that a better line would play on.
            share: The most of the line to play again.
        """
        tuning = self._tuning
        if lost:
            self.losses += 1
            self._lost_at = end
            reach = tuning.retry_share * frames_left / self._walkers_for_a_retry
        else:
            self.losses = 0
            self._end = max(end, 1)
            size = tuning.attempt_growth * tuning.usual_walkers
            reach = tuning.planned_share * frames_left / size
        return self._back_to_best(end - min(reach, share * end))

    @property
    def _walkers_for_a_retry(self) -> int:
        doubled: int = self._tuning.usual_walkers * 2**self.losses
        return min(doubled, self._tuning.max_walkers)

    def _pass(self, now: int) -> None:
        super()._pass(now)
        self._spare_moves += self._tuning.rewind_share
        if self._end is not None and now > self._end:
            self._end = self._cap

    def _forget_failures(self) -> None:
        super()._forget_failures()
        self._mildest_setback = None

    def _undo(self, moves: float) -> Population:
        self._spare_moves = max(self._spare_moves - moves, -self._tuning.spare_moves)
        return super()._undo(moves)
