"""Where the default planner's swarm has been, how large it may be, and where it goes back to."""

from collections.abc import Sequence

import numpy as np

from swarm_viz.swarm.population import Population
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.stored import stored

USUAL_WALKERS = 16
MIN_WALKERS = 10
MAX_WALKERS = 256
PLANNED_SHARE = 0.9  # Of the frames that are left; the rest is kept for rewinds.
FIRST_REWIND = 4  # In moves.
REWIND_GROWTH = 1.5
GROWTH_WITH_LIVES = 2  # A life is often lost long after the fatal move, so rewinds grow faster.
# Rewinds for a penalty may undo this share of the moves played, and a few more at the start.
REWIND_SHARE = 0.12
SPARE_MOVES = 16
SAME_PLACE = 5  # In moves: failures this close together count as one obstacle.
CAMPS_PER_OCTAVE = 4  # How many camps are kept between an age and twice that age.
MAX_CAMP_WALKERS = 32


def time_of(swarm: Population) -> int:
    """Return how many frames of the episode the swarm has played."""
    return int(swarm.walkers_states.episode_frames.max())


@stored(
    "Route",
    version=2,
    state="failures losses is_from_start _camps _best_camps _cap _end _lost_at _obstacle "
    "_least_bad _move_frames _spare_moves",
    constants=lambda: (
        *(USUAL_WALKERS, MIN_WALKERS, MAX_WALKERS, PLANNED_SHARE, FIRST_REWIND, REWIND_GROWTH),
        *(GROWTH_WITH_LIVES, REWIND_SHARE, SPARE_MOVES, SAME_PLACE, CAMPS_PER_OCTAVE),
        MAX_CAMP_WALKERS,
    ),
)
class Route(Stateful):
    """Keeps camps: groups of walkers that were saved along the line of play, to rewind to.

    Every recent move has a camp. Older camps are thinned out, so their number grows only with
    the logarithm of the line's length.

    Args:
        line: The walker at the start, and any later ones on a known line. The swarm sets out
            from the last, and only further attempts go back to the others.
        cap: The longest that an episode may be, if that is known.

    Attributes:
        failures: How often the swarm has died out at the obstacle ahead; 0 if there is none.
        losses: How many attempts in a row have ended in a lost game.
        is_from_start: Whether this attempt began at the first camp.
    """

    def __init__(self, line: Sequence[Population], cap: int | None) -> None:
        self.failures = self.losses = self._lost_at = self._obstacle = 0
        self.is_from_start = len(line) == 1
        # Each camp has its depth in moves. Those of a known line count as far apart, and as old.
        self._best_camps = [(1024 * depth, camp.take([0])) for depth, camp in enumerate(line)]
        self._camps = self._best_camps[-1:]
        self._cap = self._end = cap
        self._least_bad: tuple[float, Population, list[tuple[int, Population]]] | None = None
        self._move_frames = 1
        self._spare_moves = float(SPARE_MOVES)

    @property
    def has_lives(self) -> bool:
        """Whether the game counts lives."""
        start = self._best_camps[0][1].env_states
        return "lives" in start and bool(start.lives[0])

    @property
    def next_rewind(self) -> float:
        """About how many moves the next rewind would undo."""
        growth = GROWTH_WITH_LIVES if self.has_lives else REWIND_GROWTH
        return float(FIRST_REWIND * growth**self.failures)

    @property
    def can_afford_rewind(self) -> bool:
        """Whether rewinds have so far cost less than their share of the search."""
        return self._spare_moves > 0

    def affordable_walkers(self, swarm: Population, frames_left: float) -> int:
        """Return the size at which the frames that are left carry the swarm to the end."""
        now, size = time_of(swarm), float(USUAL_WALKERS)
        if self._end is not None and frames_left < np.inf:
            size = PLANNED_SHARE * frames_left / max(self._end - now, self._end / 20)
        is_retrying = now < self._lost_at + SAME_PLACE * self._move_frames
        least = USUAL_WALKERS << self.losses if self.losses and is_retrying else MIN_WALKERS
        return int(min(max(size, least), MAX_WALKERS))

    def advance(self, survivors: Population, idle: bool) -> None:
        """Save the survivors of a move as a camp, unless their actions made no difference."""
        now = time_of(survivors)
        self._move_frames = max(self._move_frames, int(survivors.env_states.frames.max()))
        self._spare_moves += REWIND_SHARE
        if now > self._obstacle + SAME_PLACE * self._move_frames:
            self.failures, self._least_bad = 0, None
        if self._end is not None and now > self._end:
            self._end = self._cap
        if idle:
            return
        if survivors.n > MAX_CAMP_WALKERS:
            survivors = survivors.take(np.arange(MAX_CAMP_WALKERS))
        depth = self._camps[-1][0] + 1
        self._camps = [
            (d, camp)
            for d, camp in [*self._camps, (depth, survivors)]
            if d % (1 << ((depth - d) // (2 * CAMPS_PER_OCTAVE)).bit_length()) == 0
        ]

    def rewind(self, swarm: Population, random_state: np.random.Generator) -> Population:
        """Return an earlier camp: the more failures at this obstacle, the earlier."""
        moves = self.next_rewind * random_state.uniform(0.7, 1.3)
        self.failures += 1
        self._obstacle = max(self._obstacle, time_of(swarm))
        self._spare_moves = max(self._spare_moves - moves, -SPARE_MOVES)
        depth = self._camps[-1][0] + 1 - moves
        camp = self._back_to(sum(d <= depth for d, _ in self._camps))
        return camp.take(random_state.permutation(camp.n))

    def note_setback(self, hurt: Population, merit: float) -> None:
        """Remember walkers that could play on after a setback, unless earlier ones had more."""
        if self._least_bad is None or merit >= self._least_bad[0]:
            self._least_bad = merit, hurt, list(self._camps)

    def accept_setback(self) -> Population:
        """Return the best walkers that `note_setback` was given, and make their line the route."""
        assert self._least_bad is not None
        (_, hurt, self._camps), self._least_bad = self._least_bad, None
        return hurt

    def keep_as_best(self) -> None:
        """Mark this attempt as the one that later attempts branch off from."""
        earlier = [(depth, camp) for depth, camp in self._best_camps if depth < self._camps[0][0]]
        self._best_camps = earlier + self._camps

    def start_over(self, end: int, frames_left: float, lost: bool, share: float) -> Population:
        """Return the best attempt's earliest camp from which a larger swarm can still reach `end`.

        Args:
            end: The frame at which the best attempt ended.
            frames_left: What remains of the budget.
            lost: Whether the game was lost there, so that a better line would play on. Up to
                there, each lost game doubles the least size of the swarm.
            share: The most of the line to play again.
        """
        if lost:
            self.losses, self._lost_at = self.losses + 1, end
            reach = 0.5 * frames_left / min(USUAL_WALKERS << self.losses, MAX_WALKERS)
        else:
            self._end, self.losses = max(end, 1), 0
            reach = PLANNED_SHARE * frames_left / (1.25 * USUAL_WALKERS)
        return self._back_to_best(since=end - min(reach, share * end))

    def branch_off(self, frames: float) -> Population:
        """Return the camp that lies so many frames before the best attempt's last, or its first."""
        return self._back_to_best(since=time_of(self._best_camps[-1][1]) - frames)

    def _back_to_best(self, since: float) -> Population:
        self.failures, self._obstacle, self._least_bad = 0, 0, None
        self._camps = list(self._best_camps)
        camp = self._back_to(sum(time_of(camp) <= since for _, camp in self._camps))
        self.is_from_start = len(self._camps) == 1
        return camp

    def _back_to(self, n_camps: int) -> Population:
        del self._camps[max(n_camps, 1) :]
        return self._camps[-1][1]
