"""Which runs on a game may be pooled and ranked with each other."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from swarm_viz.experiments.stats.columns import named, numbers_in, rows_with, runs_in
from swarm_viz.experiments.stats.tasks import told_direction
from swarm_viz.swarm.reports import StopReason

# A search stops short of its budget by less than one step of its simulator.
_BUDGET_SLACK = 1.1


def check_fair(table: pd.DataFrame, by: Sequence[str]) -> None:
    """Raise if some runs had less time, more knowledge or a shorter way than their rivals."""
    interrupted = table[rows_with(table, "stop_reason", StopReason.INTERRUPTED.value)]
    if len(interrupted):
        raise ValueError(
            f"These runs were interrupted, so they did not get their budget: {named(interrupted)}. "
            "Run them again, or leave them out with table[table.stop_reason != 'interrupted']."
        )
    games = [rows for _, rows in table.groupby("game", sort=False)]
    for rows in games:
        _check_budgets(rows)
        if "foresaw_luck" not in by:
            _check_luck(rows)
    short = pd.concat([rows[flattered(rows)] for rows in games])
    if len(short):
        raise ValueError(
            "Playing on costs points here, and these runs did not play as far as others, which "
            f"flatters them: {named(short)}. Compare again with a larger max_frames, or with one "
            "max_episode_frames that every run reaches. Or leave out these games."
        )


def flattered(rows: pd.DataFrame) -> "pd.Series[bool]":
    """Mark those of a game's runs whose score may look good only because their line is short.

    Where points accrue, an unfinished score is a lower bound, and no run is marked.
    """
    merit, lost = _merit_and_loss(rows)
    is_whole, is_cut = _whole_and_cut(rows)
    has_paid = (merit < 0) & (lost > 0)
    if (is_whole & has_paid).any():
        return is_cut
    length = numbers_in(rows, "episode_frames")
    is_ahead_by_waiting = (merit <= 0) & (length < length[has_paid].max())
    # Where a whole episode fell back, a line that stopped on the way may be about to fall too.
    falls = is_whole & (lost > 0)
    if (lost > 0).all() and not is_whole.any():  # All are falling, and the longest shows how far.
        falls = length == length.max()
        is_cut &= length < length.max()
    ends = np.sort(merit[falls])
    peaks = np.sort((merit + lost)[falls])
    is_before_a_fall = ends.searchsorted(merit) > peaks.searchsorted(merit)
    return is_cut & (is_ahead_by_waiting | is_before_a_fall)


def playing_costs(rows: pd.DataFrame) -> bool:
    """Whether a game's scores can be compared only between lines that have played as far."""
    merit, lost = _merit_and_loss(rows)
    is_whole, _ = _whole_and_cut(rows)
    return bool((is_whole & (merit < 0) & (lost > 0)).any() or flattered(rows).any())


def _merit_and_loss(rows: pd.DataFrame) -> "tuple[pd.Series[float], pd.Series[float]]":
    """Return the scores, signed so that higher is better, and the points lost on the way."""
    merit = numbers_in(rows, "best_reward")
    lost = numbers_in(rows, "points_lost")
    if told_direction(str(rows["game"].iloc[0]), rows):
        merit = -merit
        if not rows_with(rows, "episode_ended", True).any():
            lost = lost.fillna(0)  # It is a function, whose values are no sums of costs.
    return merit, lost.fillna(-merit.clip(upper=0))


def _whole_and_cut(rows: pd.DataFrame) -> "tuple[pd.Series[bool], pd.Series[bool]]":
    """A line that ends at a lower cap than others had is cut too."""
    cap = numbers_in(rows, "max_episode_frames").fillna(np.inf)
    is_capped = (numbers_in(rows, "episode_frames") >= cap) & (cap < cap.max())
    is_cut = rows_with(rows, "episode_ended", False) | is_capped
    return ~is_cut, is_cut


def _check_luck(rows: pd.DataFrame) -> None:
    lucky = rows[rows_with(rows, "foresaw_luck", True)]
    others = rows[rows_with(rows, "foresaw_luck", False)]
    if len(lucky) and len(others):
        raise ValueError(
            f"These runs foresaw their luck: {named(lucky)}. These did not: {named(others)}. "
            "Compare on a task without chance, or with a Controller for each planner. If all were "
            "free to foresee it, say so with table.assign(foresaw_luck=True)."
        )


def _check_budgets(rows: pd.DataFrame) -> None:
    """Without the runs, only the frames that were spent can show that budgets differed."""
    if "max_frames" in rows or len(runs_in(rows)) == len(rows):
        return
    spent = numbers_in(rows, "frames")[rows_with(rows, "stop_reason", StopReason.MAX_FRAMES.value)]
    poorer = rows.loc[spent.index[spent * _BUDGET_SLACK + 10 < spent.max()]]
    if len(poorer):
        raise ValueError(
            f"These runs had a smaller budget than the {spent.max():,.0f} frames of others: "
            f"{named(poorer)}. Keep one budget, or give each row's in a column 'max_frames'."
        )
