"""Checks of the exercises that draw random numbers, and are judged over many draws."""

from typing import Any

import numpy as np

from swarm_viz.course.mistakes import Answer, MistakeError, call, expect, numbers
from swarm_viz.swarm.states import Array

_WEIGHTS = [
    [2.5, 0.6, 6.9, 1.2, 3.7, 0.9],
    [0, 3, 0, 0.5],
    [0.004, 0.001, 0.009, 0, 0.002, 0.0005, 0.003, 0, 0.007],
    [800, 350, 20],
    [0.3],
]
_DRAWS = 2_000
# A right answer's mean lies this many standard errors off about once in two million times.
_ERRORS = 5


def _draws(answer: Answer, arguments: tuple[Any, ...], count: int, what: str) -> Array:
    """Return an answer's results for many seeds, once it is sure that it draws from `rng`."""
    shape = (len(arguments[0]),)

    def draw(seed: int) -> Array:
        return numbers(call(answer, *arguments, np.random.default_rng(seed)), shape, what)

    found = np.array([draw(seed) for seed in range(count)])
    again = [draw(seed) for seed in range(20)]
    expect(np.array_equal(again, found[:20], True), "One seed gives two results: draw from rng.")
    return found


def check_resample(resample: Answer) -> str:
    """Try weights of several lengths and sizes: unsorted, fractional, and some of them 0."""
    for weights in _WEIGHTS:
        _try_resample(resample, np.array(weights, float))
    sources = call(resample, np.ones(1000), np.random.default_rng(0))
    kept = len(set(numbers(sources, (1000,), "1,000 indices for 1,000 weights"))) / 1000
    return f"It is unbiased. Of 1,000 walkers with equal weights, it keeps {kept:.0%}."


def _try_resample(resample: Answer, weights: Array) -> None:
    n = len(weights)
    sources = _draws(resample, (weights,), _DRAWS, f"{n} indices for {n} weights")
    are_indices = sources.dtype.kind in "iu" and sources.min() >= 0 and sources.max() < n
    expect(are_indices, f"It should return indices from 0 to {n - 1}, not {sources[0]}.")
    counts = (sources[:, :, None] == np.arange(n)).sum(axis=1)
    copies = counts.mean(axis=0)
    margin = _ERRORS * counts.std(axis=0) / np.sqrt(_DRAWS) + 10 / _DRAWS

    def misfit(used: Array) -> float:
        return float(np.max(np.abs(copies - n * used / (used.sum() or 1)) / margin))

    if misfit(weights) <= 1:
        unearned = "A walker with the weight 0 gets copies, as if it adds something to each weight."
        expect(not copies[weights == 0].any(), unearned)
        return
    right = n * weights / weights.sum()
    said = f"The weights {weights} should get {right.round(2)} copies on average, not "
    said += f"{copies.round(2)}."
    expect(counts.std(axis=0).any(), f"{said} Every seed gives the same numbers of copies.")
    raised = [weights + share * weights.mean() for share in np.geomspace(0.01, 3, 60)]
    slips = {
        "It ignores the weights.": np.ones(n),
        "It cuts the weights to whole numbers.": np.floor(weights),
        "It rounds the weights.": np.round(weights),
        "It takes the smallest weight from all, which changes their ratios.": (
            weights - weights.min()
        ),
        "It sorts the weights, so the indices are those of other walkers.": np.sort(weights),
        "It sorts the weights downwards, so the indices are wrong.": np.sort(weights)[::-1],
        "It squares the weights.": weights**2,
        "It takes a softmax of the weights.": np.exp(weights - weights.max()),
        "It adds something to each weight, which changes their ratios.": min(raised, key=misfit),
    }
    fitting = [slip for slip, used in slips.items() if misfit(used) <= 1]
    raise MistakeError(" ".join([said, *fitting[:1]]))


def check_deal(deal: Answer) -> str:
    """Try families that are smaller and larger than the number of actions."""
    _try_deal(deal, np.array([7, 2, 7, 5, 2, 7, 2, 2, 2, 9, 9, 0]), 3)
    rng = np.random.default_rng(0)
    for n_actions, sizes in [(2, [1, 1, 2, 7]), (5, [1, 1, 3, 5, 6, 11]), (18, [1, 1, 18, 20])]:
        parents = np.repeat(rng.choice(99, len(sizes), replace=False), sizes)
        _try_deal(deal, rng.permutation(parents), n_actions)
    return "Siblings never play one move twice while another is untried."


def _try_deal(deal: Answer, parents: Array, n_actions: int) -> None:
    n = len(parents)
    count = 40 * n_actions
    actions = _draws(deal, (parents, n_actions), count, f"{n} actions for {n} walkers")
    expect(
        np.isin(actions, range(n_actions)).all(),
        f"With {n_actions} actions, each must be a whole number from 0 to {n_actions - 1}.",
    )
    only_children = []
    for parent in np.unique(parents):
        dealt = actions[:, parents == parent].astype(int)
        uses = (dealt[:, :, None] == np.arange(n_actions)).sum(axis=1)
        spread = np.ptp(uses, axis=1)
        expect(
            spread.max() <= 1,
            f"Of {n_actions} actions, the copies of walker {parent} got {dealt[spread.argmax()]}: "
            "one action is repeated too soon.",
        )
        if dealt.shape[1] == 1:
            only_children.append(dealt)
            expect(uses.any(axis=0).all(), "An only child never gets some actions: shuffle them.")
    first, second = only_children
    expect(
        (first != second).any(),
        "All only children get the same action. Shuffle the actions anew for each family.",
    )
