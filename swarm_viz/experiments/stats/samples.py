"""A table's scores by group and game, once it is sure that they may be pooled."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from swarm_viz.experiments.stats.columns import check_table, column_name, numbers_in, read_table
from swarm_viz.experiments.stats.fairness import check_fair
from swarm_viz.experiments.stats.groups import Group, check_other_columns, split, with_settings
from swarm_viz.experiments.stats.normalizing import check_normalized
from swarm_viz.experiments.stats.tasks import check_tasks, minimised_games
from swarm_viz.swarm.checks import did_you_mean
from swarm_viz.swarm.states import Array


@dataclass(frozen=True)
class Samples:
    """The scores of a table.

    Attributes:
        table: The table, with any settings that only its runs told.
        by: The columns that make the groups.
        column: The column that the scores come from.
        groups: The groups, in the table's order.
        scores: For each group and game, the scores. Games and scores are sorted, so that the
            order of the rows does not change an interval.
    """

    table: pd.DataFrame
    by: list[str]
    column: str
    groups: list[Group]
    scores: list[dict[str, Array]]

    def minimised_games(self) -> set[str]:
        """Return the games in which a lower score is better. Normalised scores have none."""
        if self.column == "normalized":
            return set()
        return minimised_games(self.table)


def samples_of(table: Any, by: Any) -> Samples:
    """Split a table into groups, refusing whatever would make their figures wrong."""
    table = read_table(table)
    check_table(table, ["planner", "game"])
    column = "normalized" if "normalized" in table else "best_reward"
    check_table(table, [column])
    check_tasks(table)
    table, settings = with_settings(table)
    names = ["planner", *settings] if by is None else _checked_by(table, by)
    if by is None:
        check_other_columns(table, names)
    groups = split(table, names)
    pooled = [name for name in ("planner", *settings) if name not in names]
    scores = [_scores(group, column, pooled) for group in groups]
    if "game" not in names:
        _check_games(groups, scores)
    if column == "normalized":
        check_normalized(table)
    check_fair(table, names)
    return Samples(table, names, column, groups, scores)


def _checked_by(table: pd.DataFrame, by: Any) -> list[str]:
    names = [by] if isinstance(by, str) or not isinstance(by, Iterable) else list(by)
    names = [column_name(name) for name in names]
    for name in names:
        if not isinstance(name, str) or name not in table:
            hint = did_you_mean(str(name), map(str, table))
            raise ValueError(f"by must name columns of the table, got {name!r:.80}.{hint}")
    return list(dict.fromkeys(names))


def _scores(group: Group, column: str, pooled: Sequence[str]) -> dict[str, Array]:
    found = {}
    for game, rows in group.rows.groupby(group.rows["game"].astype(str)):
        if "seed" in rows and (is_repeat := rows["seed"].duplicated(keep=False)).any():
            seed = rows["seed"][is_repeat].iloc[0]
            differing = [c for c in pooled if rows[c].nunique(dropna=False) > 1]
            remedy = (
                f"They differ in {', '.join(differing)}: add that to by, or keep one value."
                if differing
                else "Drop the duplicate rows, or add a column that tells them apart."
            )
            raise ValueError(
                f"{group.label} has several rows for {game} with seed {seed}, which are not "
                f"independent runs. {remedy}"
            )
        scores = numbers_in(rows, column).to_numpy()
        if not (is_sound := np.isfinite(scores)).all():
            found_there = rows[column].iloc[is_sound.argmin()]
            if "," in str(found_there):
                raise ValueError(
                    f"{group.label} has the {column} {found_there!r} on {game}, not a number. "
                    "For a file with decimal commas, use pd.read_csv(file, decimal=',')."
                )
            again = ", and call normalize again" if column == "normalized" else ""
            raise ValueError(
                f"{group.label} has the {column} {found_there} on {game}. "
                f"Leaving out a failed run would flatter it, so give it the worst score{again}."
            )
        found[str(game)] = np.sort(scores)
    return found


def _check_games(groups: Sequence[Group], scores: Sequence[dict[str, Array]]) -> None:
    every = set().union(*scores)
    for group, games in zip(groups, scores, strict=True):
        if lacking := sorted(every - games.keys()):
            raise ValueError(
                f"{group.label} has no run on {', '.join(lacking[:5])}, and figures over different "
                "games cannot be compared. Run those, leave out the games or the group, or name "
                "the groups' columns with by=."
            )
