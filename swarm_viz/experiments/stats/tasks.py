"""What a table says of each game's task: that it is one task, and which way is better."""

import gymnasium
import pandas as pd

from swarm_viz.experiments.grouping import spec_of, tasks_of
from swarm_viz.experiments.stats.columns import named, rows_with, runs_in
from swarm_viz.runs.row import is_minimised
from swarm_viz.runs.run import Run
from swarm_viz.tasks.atari.names import is_game
from swarm_viz.tasks.objects.settings import differences


def check_tasks(table: pd.DataFrame) -> None:
    """Raise unless each label in the column `game` stands for one task with one direction."""
    for name in ("planner", "game"):
        if table[name].isna().any():
            raise ValueError(f"Some rows have no {name}; fill that column, or leave them out.")
    for game, rows in table.groupby("game", sort=False):
        told_direction(str(game), rows)
        _check_one_task(str(game), runs_in(rows))


def told_direction(game: str, rows: pd.DataFrame) -> bool | None:
    """Return whether a game's rows are minimised; None if neither runs nor a column tell."""
    told = {is_minimised(run) for run in runs_in(rows)}
    told |= {value for value in (True, False) if rows_with(rows, "minimize", value).any()}
    if len(told) > 1:
        raise ValueError(
            f"Some rows minimise {game} and others maximise it, so their scores cannot be "
            "compared. Keep the rows of one direction."
        )
    return told.pop() if told else None


def minimised_games(table: pd.DataFrame) -> set[str]:
    """Return the games in which a lower score is better, having refused to guess."""
    found = set()
    for label, rows in table.groupby("game", sort=False):
        game = str(label)
        direction = told_direction(game, rows)
        if direction:
            found.add(game)
        elif direction is None and not (is_game(game) or game in gymnasium.registry):
            raise ValueError(
                f"The table does not say whether {game} was minimised, for {named(rows)}. Say so "
                "in a column, as in table.assign(minimize=True), or False."
            )
    return found


def _check_one_task(game: str, runs: list[Run]) -> None:
    examples = {task: run for task, run in zip(tasks_of(runs), runs, strict=True) if task}
    if len(examples) > 1:
        one, other, *_ = examples.values()
        stated = differences(spec_of(one), spec_of(other))
        what = next(iter(stated), "its code, its data or its start")
        raise ValueError(
            f"The runs on {game} are of different tasks: {what} differs. Give each task its own "
            "label in the column 'game'; or, if you mean to pool them, drop the column 'run'."
        )
