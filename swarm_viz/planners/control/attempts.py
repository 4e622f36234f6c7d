"""How the control swarm shares its budget out among attempts at the episode."""

from dataclasses import replace

import numpy as np

from swarm_viz.planners.control.tuning import ControlTuning, RiskProfile
from swarm_viz.planners.default.route import time_of
from swarm_viz.runs.searches.lines import TaskSearch
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.stored import stored


@stored("Attempts", state="cap end start _rehearsal_size _rehearses_until")
class Attempts(Stateful):
    """Spends two fifths of the budget on rehearsals by a small swarm, and the rest on a large one.

    A *rehearsal* plays the episode, or its beginning, mainly so that the swarm learns.

    After those, a bold swarm is as large as the remaining frames can carry to the end of the
    episode. A careful one keeps frames for rewinds: it plans with a part of them, and as if the
    episode were longer. If that leaves it few walkers, it also lowers its noise.

    Args:
        search: The search, which has begun.
        start: Its first walker.
        tuning: The planner's.

    Attributes:
        cap: The longest that an episode may be, if that is known.
        end: The frame at which the episode ends, if that is known.
        start: The walker from which the first attempt sets out.
    """

    def __init__(self, search: TaskSearch, start: Population, tuning: ControlTuning) -> None:
        self._tuning = tuning
        self.cap = _cap_of(search)
        self.end = self.cap
        self.start = start
        if search.branched_off:
            # Of a run that has ended, it plays as much again as a usual swarm can afford.
            earliest = (self.end or 0) - search.frames_left / tuning.usual_walkers
            in_reach = (walker for walker in search.earlier_walkers if time_of(walker) >= earliest)
            self.start = next(in_reach, start)
        self._rehearsal_size = 0  # 0 if this attempt is no rehearsal.
        self._rehearses_until = 0

    def begin_next(self, search: TaskSearch) -> bool:
        """Decide whether the next attempt is a rehearsal. Return whether it must begin anew."""
        follows_a_rehearsal = self._rehearsal_size > 0
        self._rehearsal_size = 0
        budget = search.limits.max_frames
        if budget is None or self.end is None:
            return follows_a_rehearsal

        tuning = self._tuning
        whole = max(self.end - time_of(self.start), 1)
        length = min(whole, tuning.rehearsal_steps * search.env.frames_per_step)
        affordable = tuning.rehearsal_share * budget / length
        size = int(np.clip(affordable, tuning.usual_walkers, tuning.max_walkers))
        cost = size * length
        reserve = max(tuning.final_share * budget, tuning.usual_walkers * whole)
        if search.frames_left < reserve + cost / 2:
            return follows_a_rehearsal
        self._rehearsal_size = size
        self._rehearses_until = search.frames + cost
        return True

    def is_rehearsal_over(self, search: TaskSearch) -> bool:
        """Whether this attempt is a rehearsal that has spent its frames."""
        return self._rehearsal_size > 0 and search.frames >= self._rehearses_until

    def pace(
        self, swarm: Population, frames_left: float, profile: RiskProfile, horizon: float
    ) -> tuple[int, RiskProfile]:
        """Return this epoch's size, and the profile with the noise that the budget affords."""
        tuning = self._tuning
        if self._rehearsal_size:
            return self._rehearsal_size, profile
        if self.end is None or frames_left == np.inf:
            return tuning.usual_walkers, profile
        ahead = max(self.end - time_of(swarm), 1) + profile.spare_horizons * horizon
        size = profile.planned_share * frames_left / ahead
        noise = profile.noise * size / tuning.full_noise_walkers
        noise = min(max(noise, profile.low_budget_noise), profile.noise)
        size = min(max(size, tuning.min_walkers), tuning.max_walkers)
        return int(size), replace(profile, noise=float(noise))


def _cap_of(search: TaskSearch) -> int | None:
    """Return the lower of the user's cap and the task's own, if there is any."""
    caps = [search.limits.max_episode_frames]
    if search.env.simulator is not None:
        caps.append(search.env.simulator.episode_limit)
    return min((cap for cap in caps if cap), default=None)
