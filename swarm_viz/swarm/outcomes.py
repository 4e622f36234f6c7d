"""How each move turned out."""

from enum import IntEnum

import numpy as np

from swarm_viz.swarm.states import Array, StatesEnv

# A reward is a prize or a penalty if it is over this many times that of the move before.
_STANDS_OUT = 5


class Outcome(IntEnum):
    """How a move turned out. Files hold the numbers, and users see the names in lower case."""

    UNKNOWN = 0  # There was no move yet, or an older file does not say.
    WENT_ON = 1
    LOST_POINTS = 2
    LOST_LIFE = 3
    GOAL = 4
    TIME_LIMIT = 5
    LOST_GAME = 6
    ENDED = 7  # The episode is over, and the task does not say whether that is good.
    OUT_OF_BOUNDS = 8  # The point is outside a function's domain.
    INVALID = 9  # The move gave NaN or infinity.


OUTCOME_NAMES = np.array([outcome.name.lower() for outcome in Outcome], object)


def outcomes_of_play(before: StatesEnv, after: StatesEnv, sign: int) -> Array:
    """Return the `(n,)` outcomes of the moves that led from `before` to `after` in a game.

    Args:
        before: The walkers' states before their moves.
        after: Their states afterwards. A task that knows how an episode ended says so in the
            field `is_success`, or in `stated_outcomes`.
        sign: -1 if low scores are better, else 1.
    """
    outcomes = np.empty(after.n, np.int8)
    outcomes.fill(Outcome.WENT_ON)
    is_penalty = _stands_out(before, after, -sign)  # A running cost is none.
    outcomes[is_penalty] = Outcome.LOST_POINTS
    if "lives" in after:
        outcomes[after.lives < before.lives] = Outcome.LOST_LIFE
    if not np.count_nonzero(after.oobs):
        return outcomes

    if "stated_outcomes" not in after:
        endings = _endings_by_the_states(before, after, sign, is_penalty)
    else:
        endings = after.stated_outcomes.copy()
        is_unstated = after.oobs & (endings == 0)
        if np.count_nonzero(is_unstated):
            by_the_states = _endings_by_the_states(before, after, sign, is_penalty)
            endings[is_unstated] = by_the_states[is_unstated]
    endings[after.truncations] = Outcome.TIME_LIMIT
    return np.where(after.oobs, endings, outcomes)


def _endings_by_the_states(
    before: StatesEnv, after: StatesEnv, sign: int, is_penalty: Array
) -> Array:
    """Return how each move would have ended its episode, by its success, its lives or its pay."""
    endings = np.full(after.n, Outcome.ENDED, np.int8)
    if "is_success" in after and after.is_success.ndim == 1:
        endings[:] = np.where(after.is_success, Outcome.GOAL, Outcome.LOST_GAME)
    elif "lives" in after:
        has_lost_one = after.lives < before.lives
        endings[has_lost_one] = Outcome.LOST_LIFE  # A wrapper may end the episode at each.
        endings[has_lost_one & (after.lives == 0)] = Outcome.LOST_GAME
    else:
        endings[is_penalty] = Outcome.LOST_GAME
        endings[_stands_out(before, after, sign)] = Outcome.GOAL
    return endings


def points_of(states: StatesEnv) -> Array:
    """Return the task's own reward for each walker's last move, before any clipping."""
    return states.points if "points" in states else states.rewards


def _stands_out(before: StatesEnv, after: StatesEnv, sign: int) -> Array:
    """Mark the moves whose points have this sign, and far more of it than the moves before had."""
    now = sign * points_of(after)
    is_marked: Array = now > 0
    if not np.count_nonzero(is_marked):
        return is_marked
    usual = sign * points_of(before)
    with np.errstate(invalid="ignore", over="ignore"):
        # This compares points per frame. A first move has nothing to be compared with.
        is_more = now * before.frames > _STANDS_OUT * usual * after.frames
    return np.asarray(is_marked & is_more)
