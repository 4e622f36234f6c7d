"""Three summaries of many runs on many games, each with its bootstrap interval."""

import importlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from swarm_viz.experiments.stats.columns import rows_with
from swarm_viz.experiments.stats.samples import Samples, samples_of
from swarm_viz.swarm.checks import number, whole_number
from swarm_viz.swarm.states import Array

_MAX_THRESHOLDS = 200
_NUMBERS_AT_ONCE = 5_000_000  # This bounds the memory that the resamples take.


def iqm(
    table: pd.DataFrame,
    by: str | Sequence[str] | None = None,
    *,
    confidence: float = 0.95,
    resamples: int = 2_000,
    seed: int = 0,
) -> pd.DataFrame:
    """Return each group's interquartile mean: the mean of the middle half of all its runs.

    It is swayed less by one game than the mean is, and varies less than the median.

    Args:
        table: What `normalize` returned. The raw scores of a single game will do too.
        by: The columns that make the groups; by default `planner` and every setting that varies.
        confidence: The level of the intervals.
        resamples: How many times the bootstrap draws the runs again.
        seed: Fixes those draws.

    Returns:
        A row per group, with the columns of `by`, `group` (its label), `iqm`, `low`, `high` and
        `score` (the name of the column that was summed up). `plots.intervals` draws it.
    """
    bootstrap = _Bootstrap.checked(confidence, resamples, seed)
    samples = samples_of(table, by)
    _check_one_scale(samples)
    rows = [
        (index, bootstrap.estimate(_interquartile_mean, list(games.values())))
        for index, games in enumerate(samples.scores)
    ]
    return _result(samples, ["iqm", "low", "high"], rows)


def probability_of_improvement(
    table: pd.DataFrame,
    by: str | Sequence[str] | None = None,
    *,
    confidence: float = 0.95,
    resamples: int = 2_000,
    seed: int = 0,
) -> pd.DataFrame:
    """Return the chance that a run of one group beats a run of another, in a random game.

    A tie counts half. It says nothing of the gain's size, so scores need no normalising. In a
    minimised function, the lower value wins. The arguments are those of `iqm`.

    Returns:
        A row per ordered pair of groups, with the first one's columns of `by`, the labels `group`
        and `against`, `probability`, `low`, `high` and `score`. `plots.intervals` draws it.
    """
    bootstrap = _Bootstrap.checked(confidence, resamples, seed)
    samples = samples_of(table, by)
    minimised = samples.minimised_games()
    merits = [_merits(games, minimised) for games in samples.scores]
    labels = [group.label for group in samples.groups]
    # In the labels' order, so that the order of the rows does not change an interval.
    indices = sorted(range(len(labels)), key=lambda index: labels[index])
    pairs = {}
    for one, other in combinations(indices, 2):
        if merits[one].keys() == merits[other].keys():  # They differ only if `by` has the game.
            strata = [*merits[one].values(), *merits[other].values()]
            chance, low, high = bootstrap.estimate(_chance_of_winning, strata)
            pairs[one, other] = labels[other], chance, low, high
            pairs[other, one] = labels[one], 1 - chance, 1 - high, 1 - low
    if not pairs:
        raise ValueError(
            f"There is no other group to compare {labels[0]} with. Pass a table with several "
            "planners or settings on the same games."
        )
    rows = [(pair[0], pairs[pair]) for pair in sorted(pairs)]
    return _result(samples, ["against", "probability", "low", "high"], rows)


def performance_profile(
    table: pd.DataFrame,
    by: str | Sequence[str] | None = None,
    *,
    thresholds: Iterable[float] | None = None,
    confidence: float = 0.95,
    resamples: int = 2_000,
    seed: int = 0,
) -> pd.DataFrame:
    """Return the fraction of each group's runs that score above each threshold.

    Each threshold has an interval of its own. The other arguments are those of `iqm`.

    Args:
        table: What `normalize` returned. The raw scores of a single game will do too.
        by: The columns that make the groups.
        thresholds: By default the scores themselves, thinned to 200, and one just below them.
        confidence: The level of the intervals.
        resamples: How many times the bootstrap draws the runs again.
        seed: Fixes those draws.

    Returns:
        A row per group and threshold, with the columns of `by`, `group`, `threshold`, `fraction`,
        `low`, `high` and `score`. `plots.profiles` draws it.
    """
    bootstrap = _Bootstrap.checked(confidence, resamples, seed)
    samples = samples_of(table, by)
    _check_one_scale(samples)
    if minimised := samples.minimised_games():
        raise ValueError(
            f"{min(minimised)} was minimised, and a profile counts the runs above a score. Call "
            "stats.normalize(table, {game: (poor, good)}) first."
        )
    levels = _usual_thresholds(samples) if thresholds is None else _checked_thresholds(thresholds)
    statistic = partial(_fractions_above, levels)
    rows = []
    for index, games in enumerate(samples.scores):
        figures = bootstrap.estimate(statistic, list(games.values()), len(levels))
        rows += [(index, row) for row in zip(levels, *figures, strict=True)]
    return _result(samples, ["threshold", "fraction", "low", "high"], rows)


# Each statistic takes a `(..., runs)` array per game, and sums up the last axis.


def _interquartile_mean(games: Sequence[Array]) -> Array:
    """With as many runs in each game, this is `scipy.stats.trim_mean(scores, 0.25)`."""
    scores = np.concatenate(games, axis=-1)
    total = scores.shape[-1]
    counts = np.array([game.shape[-1] for game in games])
    order = np.argsort(scores, axis=-1)
    weights = np.repeat(total / (len(games) * counts), counts)[order]
    # Each run covers a stretch of the ranks, and counts for its part within the middle half.
    ends = weights.cumsum(axis=-1)
    starts = ends - weights
    quarter = total // 4
    kept = ends.clip(quarter, total - quarter) - starts.clip(quarter, total - quarter)
    return np.asarray(np.average(np.take_along_axis(scores, order, -1), axis=-1, weights=kept))


def _chance_of_winning(games: Sequence[Array]) -> Array:
    """Mann and Whitney's U over the number of pairs, for one group's games and then another's."""
    half = len(games) // 2
    leads = list(map(_lead, games[:half], games[half:]))
    return np.asarray((1 + np.mean(leads, axis=0)) / 2)


def _lead(ours: Array, theirs: Array) -> Array:
    """Return the share of pairs won less the share lost. Ranks give it without a look at each."""
    count = ours.shape[-1]
    pairs = count * theirs.shape[-1]
    ranks = _scipy_stats().rankdata(np.concatenate([ours, theirs], axis=-1), axis=-1)
    wins = ranks[..., :count].sum(axis=-1) - count * (count + 1) / 2
    return np.asarray((2 * wins - pairs) / pairs)


def _scipy_stats() -> Any:
    return importlib.import_module("scipy.stats")  # It takes a while to load.


def _fractions_above(thresholds: Array, games: Sequence[Array]) -> Array:
    """Return `(thresholds, ...)` fractions."""
    fractions = (np.less.outer(thresholds, scores).mean(axis=-1) for scores in games)
    return np.asarray(sum(fractions) / len(games))


@dataclass(frozen=True)
class _Bootstrap:
    confidence: float
    resamples: int
    seed: int

    @classmethod
    def checked(cls, confidence: Any, resamples: Any, seed: Any) -> "_Bootstrap":
        level = number("confidence", confidence)
        if not 0 < level < 1:
            raise ValueError(f"confidence must lie between 0 and 1, like 0.95; got {confidence!r}.")
        count = whole_number("resamples", resamples, 100, 1_000_000)
        return cls(level, count, whole_number("seed", seed))

    def estimate(
        self, statistic: Callable[[Sequence[Array]], Array], strata: list[Array], width: int = 1
    ) -> tuple[Any, Any, Any]:
        """Return a statistic and its interval's ends. It makes `width` numbers of each score."""
        value = statistic(strata)[()]
        if min(map(len, strata)) < 2:
            return value, value * np.nan, value * np.nan
        # SciPy draws from each sample apart, which is the stratification.
        low, high = (
            _scipy_stats()
            .bootstrap(
                strata,
                lambda *games, axis: statistic(games),
                n_resamples=self.resamples,
                batch=max(_NUMBERS_AT_ONCE // (width * sum(map(len, strata))), 1),
                vectorized=True,
                axis=-1,
                confidence_level=self.confidence,
                method="percentile",
                rng=np.random.default_rng(self.seed),
            )
            .confidence_interval
        )
        return value, low, high


def _merits(games: dict[str, Array], minimised: set[str]) -> dict[str, Array]:
    """Return each game's sorted scores, signed so that higher is better, and still sorted."""
    merits = dict(games)
    for game in minimised & games.keys():
        merits[game] = -games[game][::-1]
    return merits


def _check_one_scale(samples: Samples) -> None:
    if samples.column != "normalized" and len(games := list(samples.scores[0])) > 1:
        raise ValueError(
            f"The raw scores of {games[0]} and {games[1]} have different scales, so they cannot be "
            "pooled. Call stats.normalize(table) first, or keep one game."
        )


def _usual_thresholds(samples: Samples) -> Array:
    levels = np.unique(np.concatenate([s for games in samples.scores for s in games.values()]))
    picked = np.unique(np.linspace(0, len(levels) - 1, _MAX_THRESHOLDS).round().astype(int))
    margin = 0.02 * (np.ptp(levels) or abs(levels[0]) or 1)
    return np.append(levels[0] - margin, levels[picked])


def _checked_thresholds(given: Any) -> Array:
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = [given]
    levels = [number("A threshold", level) for level in given]
    if not levels:
        raise ValueError("thresholds is empty; give at least one score, or None.")
    return np.unique(levels)


def _result(
    samples: Samples, columns: list[str], rows: Sequence[tuple[int, tuple[Any, ...]]]
) -> pd.DataFrame:
    """Return a table from rows that are each a group's index and the values of `columns`."""
    for name in {"group", "score", *columns}.intersection(samples.by):
        raise ValueError(f"The result needs the name {name!r}; rename that column of the table.")
    groups = [samples.groups[index] for index, _ in rows]
    firsts = [group.rows.index[0] for group in groups]
    keys = samples.table.loc[firsts, samples.by].reset_index(drop=True)
    keys["group"] = [group.label for group in groups]
    figures = pd.DataFrame([values for _, values in rows], columns=columns)
    result = keys.join(figures).assign(score=samples.column)
    is_lucky = [rows_with(group.rows, "foresaw_luck", True).any() for group in samples.groups]
    if any(is_lucky):
        result["foresaw_luck"] = np.array([is_lucky[index] for index, _ in rows])
    return result
