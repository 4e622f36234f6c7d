"""Checks of the exercises that have one right result for each input.

The first input of each check is one on which all the usual slips give different results.
"""

import numpy as np
import pandas as pd

from swarm_viz.course.mistakes import Answer, call, expect, expect_close, numbers
from swarm_viz.optimize import minimize
from swarm_viz.swarm.states import Array

_INDICES = "These are the neighbours' indices, from argmin. Return the distances, with min."
_ALONG_AXES = "That adds up the gaps in x and y. A distance is the length of the straight line."


def check_nearest(nearest: Answer) -> str:
    """Try swarms of several sizes, with dead walkers and with copies."""
    rng = np.random.default_rng(0)
    for n, share_alive in [(9, 0.6), (2, 1), (5, 1), (14, 0.3), (40, 0.8)]:
        alive = rng.permutation(n) < n * share_alive
        points = rng.uniform(-5, 5, (n, 2)) * rng.choice([0.1, 1, 30])
        _try_nearest(nearest, points, alive)
    first, second = np.flatnonzero(alive)[:2]
    points[second] = points[first]
    _try_nearest(nearest, points, alive)
    return "Each living walker has the distance to its nearest living neighbour."


def _try_nearest(nearest: Answer, points: Array, alive: Array) -> None:
    n = len(points)
    found = numbers(call(nearest, points, alive), (n,), f"{n} distances for {n} walkers")[alive]
    expect(
        not np.isnan(found).any(),
        "Some distances are NaN, which min passes on. To leave a gap out, make it np.inf.",
    )
    steps = points[:, None] - points
    itself = np.diag(np.full(n, np.inf))
    everyone = (np.linalg.norm(steps, axis=2) + itself)[alive]
    gaps = np.where(alive, everyone, np.inf)
    others = np.ma.masked_invalid(gaps)
    right = gaps.min(axis=1)
    to_the_dead = np.where(alive, np.inf, everyone)
    along_axes = (np.abs(steps).sum(axis=2) + itself)[alive][:, alive]
    without_copies = np.where(gaps > 0, gaps, np.inf)
    slips = [
        (0, "Each distance is 0: a walker must not count as its own neighbour."),
        (np.inf, "Each is infinite, like a walker's gap to itself. Take the min, not the max."),
        (everyone.min(axis=1), "Dead walkers are no neighbours."),
        (to_the_dead.min(axis=1), "These are the distances to the dead, not to the living."),
        (right**2, "These are the squares of the distances."),
        (gaps.argmin(axis=1), _INDICES),
        (gaps[:, alive].argmin(axis=1), _INDICES),
        (others.max(axis=1), "This is the largest gap, from max. The nearest has the smallest."),
        (others.mean(axis=1), "This is the mean gap to all the living. Take the smallest."),
        (along_axes.min(axis=1), _ALONG_AXES),
        (without_copies.min(axis=1), "Two living walkers at one point are neighbours, 0 apart."),
    ]
    otherwise = f"Of {n} walkers, the living should get {right.round(3)}, not {found.round(3)}."
    expect_close(found, right, slips, otherwise)


def check_crowding(crowding: Answer) -> str:
    """Try scattered points, in which every pair gets its turn as the closest."""
    rng = np.random.default_rng(0)
    for first, second in zip(*np.triu_indices(5, k=1), strict=True):
        points = rng.random((5, 2))
        _try_crowding(crowding, points)
        points[second] = 0.98 * points[first]
        _try_crowding(crowding, points)
    points[1] = points[0]
    _try_crowding(crowding, points)
    found = minimize(crowding, [(0, 1)] * 10, max_frames=6000, seed=0, workers=1, progress=False)
    return f"minimize keeps them {-found.fun:.2f} apart. Four corners and the centre give 0.71."


def _try_crowding(crowding: Answer, points: Array) -> None:
    x = points.ravel()
    value = float(numbers(call(crowding, x), (), "one number"))
    expect(not np.isnan(value), "It is NaN, which min passes on. Leave those gaps out.")
    gaps = _pair_gaps(points)
    right = -gaps.min()
    misread = _pair_gaps(x.reshape(2, 5).T)
    slips = [
        (0, "It is 0 for five different points. Is a point compared with itself?"),
        (-right, "minimize would push the points together: change the sign."),
        (-gaps.max(), "That is the largest distance. It should be the smallest."),
        (-gaps.mean(), "That is the mean distance. Only the closest two count."),
        (-(right**2), "That is the square of the distance."),
        (-_pair_gaps(points, order=1).min(), _ALONG_AXES),
        (-misread.min(), "The numbers come in pairs, x and then y: reshape them to (5, 2)."),
        (-gaps[gaps > 0].min(), "Two points at one place are 0 apart, which is the worst case."),
    ]
    otherwise = f"For {x.round(3)} it should be {right:.4g}, not {value:.4g}."
    if np.isclose(-value, gaps).any():
        otherwise += " Is every pair of points compared?"
    expect_close(value, right, slips, otherwise)


def _pair_gaps(points: Array, order: int = 2) -> Array:
    first, second = np.triu_indices(len(points), k=1)
    return np.asarray(np.linalg.norm(points[first] - points[second], order, axis=1))


def check_interquartile_mean(interquartile_mean: Answer) -> str:
    """Try tables of several shapes, with outliers, negative scores and ties."""
    first = np.array([[0.1, 90, 0.5, 1], [3, 0, 0.2, 0.9], [0.4, 2, 40, 0.6]])
    rng = np.random.default_rng(0)
    tables = [rng.lognormal(0, 2, shape) - 2 for shape in [(4, 5), (1, 4), (8, 3), (2, 10)]]
    ties = np.array([[0.0, 0, 0, 2], [1, 7, 9, 0]])
    for scores in [first, *tables, ties]:
        _try_interquartile_mean(interquartile_mean, scores)
    right = _middle_half(first.ravel()).mean()
    return f"It is {right:.2f}, where the plain mean is {first.mean():.2f}."


def _try_interquartile_mean(interquartile_mean: Answer, scores: Array) -> None:
    value = float(numbers(call(interquartile_mean, scores), (), "one number"))
    runs = scores.ravel()
    right = _middle_half(runs).mean()
    quarter = len(runs) // 4
    low, high = np.percentile(runs, [25, 75])
    pool = "Pool the runs of all games before you cut."
    by_value = runs[(low <= runs) & (runs <= high)]
    slips = [
        (runs.mean(), "That is the plain mean, which outliers rule."),
        (np.median(runs), "That is the median: average half the runs."),
        (_middle_half(scores).mean(), f"That cuts within each game. {pool}"),
        (runs[quarter:-quarter].mean(), "Sort all the runs before you cut."),
        ((low + high) / 2, "That lies halfway between the quartiles. Average the runs there."),
        (by_value.mean(), "Runs may tie with a quartile, so cut by count and not by value."),
    ]
    otherwise = (
        f"For {scores.round(2).tolist()} it is {right:.4g}, not {value:.4g}: drop the lowest "
        f"{quarter} and the highest {quarter} of these {len(runs)} runs."
    )
    expect_close(value, right, slips, otherwise)


def _middle_half(scores: Array) -> Array:
    count = scores.shape[-1]
    return np.sort(scores)[..., count // 4 : count - count // 4]


def check_gaps(gaps: Answer) -> str:
    """Try histories with several numbers of islands and of exchanges."""
    _try_gaps(gaps, np.array([[4.0, 9, 3], [12, 10, 11]]))
    rng = np.random.default_rng(0)
    for shape in [(3, 5), (5, 2), (4, 4)]:
        _try_gaps(gaps, rng.normal(-3, 9, shape).round(1))
    return "It gives the gap between the best and the worst island at each exchange."


def _try_gaps(gaps: Answer, scores: Array) -> None:
    n_epochs, n_islands = scores.shape
    epochs = np.repeat(np.arange(1, n_epochs + 1), n_islands)
    columns = {
        "epoch": epochs,
        "frames": 500 * epochs,
        "island": np.tile(np.arange(n_islands), n_epochs),
        "best_reward": scores.ravel(),
    }
    history = pd.DataFrame(columns)
    found = numbers(call(gaps, history), (n_epochs,), f"a number for each of {n_epochs} epochs")
    right = np.ptp(scores, axis=1)
    best = scores.max(axis=1)
    slips = [
        (-right, "The gaps are negative: take the worst from the best."),
        (best - scores.mean(axis=1), "That is the best one's lead over the mean, not the worst."),
        (best, "That is the best island's score. Take the worst one's from it."),
    ]
    otherwise = f"For this table it should give {right.round(1)}, not {found}:\n{history}"
    expect_close(found, right, slips, otherwise)
