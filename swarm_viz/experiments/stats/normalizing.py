"""Scores of different games on one scale."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from swarm_viz.experiments.grouping import spec_of
from swarm_viz.experiments.stats.atari_scores import RANDOM_AND_HUMAN
from swarm_viz.experiments.stats.columns import (
    check_table,
    column_name,
    named,
    numbers_in,
    read_table,
    runs_in,
)
from swarm_viz.experiments.stats.tasks import told_direction
from swarm_viz.runs.row import NORMALIZED
from swarm_viz.runs.run import Run
from swarm_viz.swarm.checks import choice, did_you_mean, number, spelling
from swarm_viz.tasks.atari.names import parse_game_id


def normalize(table: pd.DataFrame, reference: str | Mapping[str, Any] = "human") -> pd.DataFrame:
    """Return a copy of the table with the column `normalized`: (score - low) / (high - low).

    Higher is then better in every game. The column `normalized_from` keeps the scores that were
    used, so that the statistics can refuse a table whose scores have changed since.

    Args:
        table: What `compare` or `load_comparison` returned.
        reference: With "human", `low` is the score of random play and `high` a human's. They are
            known for 57 Atari games, from `atari_data.py` in DeepMind's dqn_zoo (Apache-2.0).
            Or a dict that gives each game's label "human" or `(low, high)`: the poor score that
            becomes 0, and the good one that becomes 1. For a minimised function, the first is
            the larger.
    """
    check_table(table, [])
    table = table.loc[:, [column_name(name) not in NORMALIZED for name in table]]
    rows = read_table(table)
    check_table(rows, ["game", "best_reward"])
    if not isinstance(reference, Mapping):
        if not isinstance(reference, str):
            raise TypeError(
                f"reference must be 'human' or a dict like {{'Boxing': (0, 100)}}, "
                f"got {reference!r}."
            )
        choice("reference", reference, ["human"])
    scores = numbers_in(rows, "best_reward")
    if len(texts := rows["best_reward"][scores.isna()].dropna()):
        raise TypeError(f"best_reward must hold numbers, got {texts.iloc[0]!r}.")
    normalized = np.full(len(table), np.nan)
    for game, own in rows.groupby(rows["game"].map(str), sort=False):
        low, high = _ends(str(game), own, reference)
        normalized[own.index] = (scores[own.index] - low) / (high - low)
    used = scores.reindex(range(len(table))).to_numpy()
    return table.assign(normalized=normalized, normalized_from=used)


def check_normalized(table: pd.DataFrame) -> None:
    """Raise if the column `normalized` no longer follows from the scores."""
    scores = numbers_in(table, "best_reward")
    used = numbers_in(table, "normalized_from")
    # A spreadsheet may round both columns, and not alike.
    is_stale = used.notna() & ~np.isclose(scores, used, rtol=1e-6, atol=0)
    if "best_reward" in table and is_stale.any():
        raise ValueError(
            f"best_reward has changed since it was normalised, for {named(table[is_stale])}. Call "
            "stats.normalize(table) again."
        )
    for game, rows in table[scores.notna()].groupby("game", sort=False):
        if not _keeps_the_order(rows, told_direction(str(game), rows)):
            raise ValueError(
                f"On {game}, normalized ranks the runs otherwise than best_reward does. Call "
                "stats.normalize(table) again; or, if you mean this, drop the column best_reward."
            )


def _keeps_the_order(rows: pd.DataFrame, is_minimised: bool | None) -> bool:
    """Whether a better score never has a lower normalised one, and an equal one has the same."""
    if is_minimised is None:
        return _keeps_the_order(rows, False) or _keeps_the_order(rows, True)
    merit = numbers_in(rows, "best_reward").to_numpy()
    if is_minimised:
        merit = -merit
    normalized = numbers_in(rows, "normalized").to_numpy()
    in_order = normalized[np.lexsort((-normalized, merit))]
    return bool((np.diff(in_order) >= -1e-6 * np.abs(normalized).max()).all())


def _ends(game: str, rows: pd.DataFrame, reference: str | Mapping[str, Any]) -> tuple[float, float]:
    given = reference if isinstance(reference, str) else _entry(game, reference)
    if isinstance(given, str):
        choice(f"The reference of {game}, if it is no pair,", given, ["human"])
        low, high = _random_and_human(game, rows)
    elif np.shape(given) == (2,):
        low, high = (number(f"The reference of {game}", end) for end in given)
    else:
        raise ValueError(f"The reference of {game} must be a pair (low, high), got {given!r}.")
    if low == high:
        raise ValueError(f"The reference of {game} needs two different scores, got {given!r}.")
    is_minimised = told_direction(game, rows)
    if is_minimised is not None and is_minimised != (high < low):
        raise ValueError(
            f"{game} was {'minimised' if is_minimised else 'maximised'}, so its reference must go "
            f"from the poor score to the good one: ({high:g}, {low:g}), not ({low:g}, {high:g})."
        )
    return low, high


def _entry(game: str, reference: Mapping[str, Any]) -> Any:
    if game in reference:
        return reference[game]
    alike = [label for label in reference if spelling(str(label)) == spelling(game)]
    if len(alike) != 1:
        hint = did_you_mean(game, map(str, reference))
        raise ValueError(f"reference lacks the game {game!r}; add its (low, high).{hint}")
    return reference[alike[0]]


def _random_and_human(label: str, rows: pd.DataFrame) -> tuple[float, float]:
    names = {_atari_game(_name_in(run)) for run in runs_in(rows)} or {_atari_game(label)}
    if len(names) > 1:
        raise ValueError(f"The runs on {label} are of different games; give each its own label.")
    if (name := names.pop()) is None or name not in RANDOM_AND_HUMAN:
        raise ValueError(
            f"No human score is known for {label!r}, only for the 57 standard Atari games. Pass "
            f"reference={{{label!r}: (low, high), ...}}, with 'human' for any of those games."
        )
    if unusual := next(filter(None, map(_unusual, runs_in(rows))), None):
        raise ValueError(
            f"The human score of {label} is that of the usual game, and these runs have {unusual}. "
            f"Pass reference={{{label!r}: (low, high), ...}}; the usual pair is "
            f"{RANDOM_AND_HUMAN[name]}."
        )
    return RANDOM_AND_HUMAN[name]


def _unusual(run: Run) -> str | None:
    """Say what makes a run's game another than the one that humans played."""
    for name, value in spec_of(run).items():
        option = name.rpartition(".")[2]
        if option in ("mode", "difficulty") and value:
            return f"{option}={value}"
    if run.settings.get("start") is not None and run.task.origin.state is not None:
        return "a start of their own"
    return None


def _name_in(run: Run) -> str:
    """Return the name of a run's Atari game. A user's own simulator may be called Pong too."""
    spec = run.task.spec or {}
    game = spec.get("game", spec)  # A wrapped game lies inside.
    if game.get("kind") == "atari":
        return str(game["options"]["name"])
    if run.task.maker is not None and run.task.scoring.path_matters:
        simulator = run.task.new_env().simulator
        if simulator is not None and simulator.roms:  # It is a game in the user's own wrappers.
            return simulator.unwrapped.name
    return ""


def _atari_game(name: str) -> str | None:
    with suppress(ValueError):
        return parse_game_id(name).game
    return None
