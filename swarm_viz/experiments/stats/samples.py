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
    if by is None:
        names = ["planner", *settings]
        check_other_columns(table, names)
    else:
        names = _checked_by(table, by)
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
    if isinstance(by, str) or not isinstance(by, Iterable):
        by = [by]
    names = [column_name(name) for name in by]
    for name in names:
        if not isinstance(name, str) or name not in table:
            hint = did_you_mean(str(name), map(str, table))
            raise ValueError(f"by must name columns of the table, got {name!r:.80}.{hint}")
    return list(dict.fromkeys(names))


def _scores(group: Group, column: str, pooled: Sequence[str]) -> dict[str, Array]:
    found = {}
    for game, rows in group.rows.groupby(group.rows["game"].astype(str)):
        _check_seeds(group.label, str(game), rows, pooled)
        scores = numbers_in(rows, column).to_numpy()
        is_finite = np.isfinite(scores)
        if not is_finite.all():
            cell = rows[column].iloc[is_finite.argmin()]
            raise _not_a_score(group.label, str(game), column, cell)
        found[str(game)] = np.sort(scores)
    return found


def _check_seeds(label: str, game: str, rows: pd.DataFrame, pooled: Sequence[str]) -> None:
    if "seed" not in rows:
        return
    repeated = rows["seed"][rows["seed"].duplicated(keep=False)]
    if repeated.empty:
        return
    differing = [name for name in pooled if rows[name].nunique(dropna=False) > 1]
    if differing:
        remedy = f"They differ in {', '.join(differing)}: add that to by, or keep one value."
    else:
        remedy = "Drop the duplicate rows, or add a column that tells them apart."
    raise ValueError(
        f"{label} has several rows for {game} with seed {repeated.iloc[0]}, which are not "
        f"independent runs. {remedy}"
    )


def _not_a_score(label: str, game: str, column: str, cell: Any) -> ValueError:
    if "," in str(cell):
        return ValueError(
            f"{label} has the {column} {cell!r} on {game}, not a number. "
            "For a file with decimal commas, use pd.read_csv(file, decimal=',')."
        )
    again = ", and call normalize again" if column == "normalized" else ""
    return ValueError(
        f"{label} has the {column} {cell} on {game}. "
        f"Leaving out a failed run would flatter it, so give it the worst score{again}."
    )


def _check_games(groups: Sequence[Group], scores: Sequence[dict[str, Array]]) -> None:
    every = set().union(*scores)
    for group, games in zip(groups, scores, strict=True):
        if lacking := sorted(every - games.keys()):
            raise ValueError(
                f"{group.label} has no run on {', '.join(lacking[:5])}, and figures over different "
                "games cannot be compared. Run those, leave out the games or the group, or name "
                "the groups' columns with by=."
            )
