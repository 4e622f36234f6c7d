"""Where a swarm has been, and where it goes back to."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from swarm_viz.planners.default.tuning import SharedTuning
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.stored import stored

# Its depth in moves, and the walkers that were saved there.
Waypoint: TypeAlias = tuple[int, Population]

# The waypoints of a known line count as this far apart, so that they are not thinned out.
_DEPTH_BETWEEN_KNOWN = 1024


def time_of(swarm: Population) -> int:
    """Return how many frames of the episode the swarm has played."""
    return int(swarm.walkers_states.episode_frames.max())


@stored(
    "Route",
    version=2,
    state="failures is_from_start _obstacle _move_frames",
    renamed={"_waypoints": "_camps", "_best_waypoints": "_best_camps"},
)
class Route(Stateful):
    """Keeps waypoints: groups of walkers that were saved along the line of play, to go back to.

    Every recent move has a waypoint. Older ones are thinned out, so their number grows only with
    the logarithm of the line's length.

    When all walkers have died, the swarm may *rewind* to a waypoint a few moves back. The place
    where they died is an *obstacle* until the swarm is well past it, and each further failure
    there sends it further back. The waypoints of the best attempt are kept too, so that a later
    attempt can branch off it.

    Args:
        line: The walker at the start, and any later ones on a known line. The swarm sets out
            from the last, and only further attempts go back to the others.
        tuning: The planner's.

    Attributes:
        failures: How often the swarm has died out at the obstacle ahead; 0 if there is none.
        is_from_start: Whether this attempt began at the first waypoint.
    """

    def __init__(self, line: Sequence[Population], tuning: SharedTuning) -> None:
        self._tuning = tuning
        self.failures = 0
        self.is_from_start = len(line) == 1
        self._best_waypoints: list[Waypoint] = [
            (_DEPTH_BETWEEN_KNOWN * number, walkers.take([0]))
            for number, walkers in enumerate(line)
        ]
        self._waypoints = self._best_waypoints[-1:]
        self._obstacle = 0  # Its frame of the episode.
        self._move_frames = 1  # Those of the longest move so far.

    @property
    def has_lives(self) -> bool:
        """Whether the game counts lives."""
        _, start = self._best_waypoints[0]
        return "lives" in start.env_states and bool(start.env_states.lives[0])

    @property
    def next_rewind(self) -> float:
        """About how many moves the next rewind would undo."""
        tuning = self._tuning
        growth = tuning.rewind_growth_with_lives if self.has_lives else tuning.rewind_growth
        return float(tuning.first_rewind * growth**self.failures)

    @property
    def can_rewind(self) -> bool:
        """Whether the next rewind is shallow enough to be tried."""
        return self.next_rewind <= self._tuning.deepest_rewind

    def advance(self, survivors: Population, idle: bool) -> None:
        """Save the survivors of a move, the best first, unless their actions made no difference."""
        self._move_frames = max(self._move_frames, int(survivors.env_states.frames.max()))
        self._pass(time_of(survivors))
        if not idle:
            self._add_waypoint(survivors)

    def rewind(self, dead: Population, random_state: np.random.Generator) -> Population:
        """Return the walkers of an earlier waypoint: the more failures here, the earlier."""
        moves = self.next_rewind * random_state.uniform(*self._tuning.rewind_spread)
        self.failures += 1
        self._obstacle = max(self._obstacle, time_of(dead))
        walkers = self._undo(moves)
        return walkers.take(random_state.permutation(walkers.n))

    def keep_as_best(self) -> None:
        """Mark this attempt as the one that later attempts branch off from."""
        first_depth, _ = self._waypoints[0]
        earlier = [(depth, saved) for depth, saved in self._best_waypoints if depth < first_depth]
        self._best_waypoints = earlier + self._waypoints

    def branch_off(self, frames: float) -> Population:
        """Return the best attempt's walkers from so many frames before its last waypoint."""
        _, last = self._best_waypoints[-1]
        return self._back_to_best(time_of(last) - frames)

    @property
    def _obstacle_frames(self) -> int:
        """How far an obstacle reaches."""
        return self._tuning.obstacle_moves * self._move_frames

    def _pass(self, now: int) -> None:
        """Note that a move has brought the swarm to this frame of the episode."""
        if now > self._obstacle + self._obstacle_frames:
            self._forget_failures()

    def _forget_failures(self) -> None:
        self.failures = 0

    def _add_waypoint(self, walkers: Population) -> None:
        most_walkers = self._tuning.max_waypoint_walkers
        if walkers.n > most_walkers:
            walkers = walkers.take(np.arange(most_walkers))
        last_depth, _ = self._waypoints[-1]
        present_depth = last_depth + 1

        # Each time that their age doubles, every other waypoint is dropped.
        recent_moves = 2 * self._tuning.waypoints_per_octave
        kept = []
        for depth, saved in self._waypoints:
            octave = ((present_depth - depth) // recent_moves).bit_length()
            spacing = 1 << octave
            if depth % spacing == 0:
                kept.append((depth, saved))
        self._waypoints = [*kept, (present_depth, walkers)]

    def _undo(self, moves: float) -> Population:
        """Go back at least so many moves, of which the fatal one is the first."""
        last_depth, _ = self._waypoints[-1]
        target = last_depth + 1 - moves
        return self._keep_first(sum(depth <= target for depth, _ in self._waypoints))

    def _back_to_best(self, time: float) -> Population:
        """Begin an attempt at the best one's last waypoint up to this frame, or at its first."""
        self._forget_failures()
        self._obstacle = 0
        self._waypoints = list(self._best_waypoints)
        walkers = self._keep_first(sum(time_of(saved) <= time for _, saved in self._waypoints))
        self.is_from_start = len(self._waypoints) == 1
        return walkers

    def _keep_first(self, n_waypoints: int) -> Population:
        """Drop all later waypoints, but never the first. Return the walkers of the last."""
        del self._waypoints[max(n_waypoints, 1) :]
        _, walkers = self._waypoints[-1]
        return walkers
