"""How the control swarm shares its budget out among attempts at the episode."""

import numpy as np

from swarm_viz.planners.control.temper import Temper
from swarm_viz.planners.default.route import MAX_WALKERS, MIN_WALKERS, time_of
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.search import Search
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.stored import stored

USUAL_WALKERS = 24
DARING_WALKERS = 48  # A budget that affords fewer cannot pay for the falls of the full noise.
REHEARSAL_STEPS, REHEARSAL_SHARE = 500, 0.07
LAST_SHARE = 0.6  # Of the budget. No rehearsal begins that would leave much less.


@stored(
    "Attempts",
    state="cap end start _rehearsal_size _rehearses_until",
    constants=lambda: (USUAL_WALKERS, DARING_WALKERS, REHEARSAL_STEPS, REHEARSAL_SHARE, LAST_SHARE),
)
class Attempts(Stateful):
    """Spends two fifths of the budget on rehearsals by a small swarm, and the rest on a large one.

    A rehearsal plays the episode, or its beginning, mainly so that the swarm learns.

    Args:
        search: The search, which has begun.
        start: Its first walker.

    Attributes:
        cap: The longest that an episode may be, if that is known.
        end: The frame at which the episode ends, if that is known.
        start: The walker from which the first attempt sets out.
    """

    def __init__(self, search: Search, start: Population) -> None:
        simulator, cap = search.env.simulator, search.options.max_episode_frames
        limits = [cap, None if simulator is None else simulator.episode_limit]
        self.cap = self.end = min(filter(None, limits), default=None)
        # Of a run that has ended, it plays as much again as a usual swarm can afford.
        reach = (self.end or 0) - search.frames_left / USUAL_WALKERS
        earlier = search.earlier_walkers if search.branched_off else ()
        self.start = next((walker for walker in earlier if time_of(walker) >= reach), start)
        self._rehearsal_size = self._rehearses_until = 0

    def begin_next(self, search: Search) -> bool:
        """Decide whether the next attempt is a rehearsal. Return whether it must begin anew."""
        follows_a_rehearsal = self._rehearsal_size > 0
        budget, self._rehearsal_size = search.options.max_frames, 0
        if budget is not None and self.end is not None:
            whole = max(self.end - time_of(self.start), 1)
            length = min(whole, REHEARSAL_STEPS * search.env.frames_per_step)
            size = int(np.clip(REHEARSAL_SHARE * budget / length, USUAL_WALKERS, MAX_WALKERS))
            needed = max(LAST_SHARE * budget, USUAL_WALKERS * whole) + size * length / 2
            if search.frames_left >= needed:
                self._rehearsal_size, self._rehearses_until = size, search.frames + size * length
        return follows_a_rehearsal or self._rehearsal_size > 0

    def is_rehearsal_over(self, search: Search) -> bool:
        """Whether this attempt is a rehearsal that has spent its frames."""
        return self._rehearsal_size > 0 and search.frames >= self._rehearses_until

    def pace(
        self, swarm: Population, frames_left: float, temper: Temper, horizon: float
    ) -> tuple[int, Temper]:
        """Return a rehearsal's size, or the size and the temper at which the frames will last."""
        if self._rehearsal_size or self.end is None or frames_left == np.inf:
            return self._rehearsal_size or USUAL_WALKERS, temper
        ahead = max(self.end - time_of(swarm), 1) + temper.spare_horizons * horizon
        size = temper.planned_share * frames_left / ahead
        noise = np.clip(temper.noise * size / DARING_WALKERS, temper.thrifty_noise, temper.noise)
        return int(np.clip(size, MIN_WALKERS, MAX_WALKERS)), temper._replace(noise=float(noise))
