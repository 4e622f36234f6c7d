"""`sv.minimize` beside SciPy's differential evolution and CMA-ES, on shifted test functions.

All get the same functions, boxes and number of evaluations, and begin again when they converge.
Results are kept in `results/minimize.csv`; only missing and stale rows are run. Nothing is timed.
"""

from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
from cmaes import CMA
from scipy.optimize import differential_evolution

import swarm_viz as sv
from benchmarks.report import RESULTS, Figure, markdown, record, write_table
from benchmarks.rules import current_rows, stamp_of_rows, todays_rules

BUDGET = 200_000
SEEDS = range(5)
SOLVED = 1e-6  # An error below this counts as 0, and ends the run.
TABLE = RESULTS / "minimize.csv"
FUNCTIONS = {
    "Sphere, 10-D": (sv.Sphere, 10),
    "Rastrigin, 10-D": (sv.Rastrigin, 10),
    "Rosenbrock, 10-D": (sv.Rosenbrock, 10),
    "Styblinski-Tang, 10-D": (sv.StyblinskiTang, 10),
    "EggHolder, 2-D": (sv.EggHolder, 2),
    "Lennard-Jones, 10 atoms": (sv.LennardJones, 10),
}


def shifted(name, seed):
    """Return a function whose optimum is moved by up to 15% of its box in each coordinate."""
    cls, size = FUNCTIONS[name]
    box = cls(size).bounds
    shift = np.random.default_rng([seed, 7]).uniform(-0.15, 0.15, box.shape) * (box.high - box.low)
    # EggHolder is lower still outside its box, so the box has to move with it.
    return cls(size, shift=shift, bounds=None if cls is sv.EggHolder else box)


class Over(Exception):
    """The budget is spent, or the function is solved."""


class Meter:
    """Counts a peer's evaluations and keeps its best value."""

    def __init__(self, function):
        self.function, self.frames, self.best = function, 0, np.inf

    def __call__(self, points):
        values = self.function.function(points[: BUDGET - self.frames])
        self.frames += len(values)
        self.best = min(self.best, values.min())
        if self.frames == BUDGET or self.best <= self.function.minimum + SOLVED:
            raise Over
        return values


def ours(function, seed, **options):
    limits = {"max_frames": BUDGET, "reward_limit": function.minimum + SOLVED}
    run = sv.minimize(function, seed=seed, workers=1, progress=False, **limits, **options)
    return run.replay(), run.frames


def scipy_de(function, seed):
    """SciPy's defaults, with its polish, for which a twentieth of the budget is held back."""
    meter, random_state = Meter(function), np.random.default_rng(seed)
    pairs = np.column_stack([function.bounds.low, function.bounds.high])
    with suppress(Over):
        while True:
            generations = int(0.95 * (BUDGET - meter.frames) / (15 * len(pairs)))
            differential_evolution(
                lambda x: meter(x[None])[0], pairs, maxiter=generations, rng=random_state
            )
    return meter.best, meter.frames


def cma_es(function, seed):
    """The `cmaes` library, restarted with twice the population each time (IPOP)."""
    meter, random_state = Meter(function), np.random.default_rng(seed)
    low, high, size = function.bounds.low, function.bounds.high, None
    with suppress(Over):
        while True:
            optimizer = CMA(
                mean=random_state.uniform(low, high),
                sigma=(high - low).max() / 5,
                bounds=np.column_stack([low, high]),
                population_size=size,
                seed=int(random_state.integers(2**32)),
            )
            while not optimizer.should_stop():
                points = np.array([optimizer.ask() for _ in range(optimizer.population_size)])
                optimizer.tell(list(zip(points, meter(points), strict=True)))
            size = 2 * optimizer.population_size
    return meter.best, meter.frames


METHODS = {
    "minimize": ours,
    "minimize, DE alone": partial(ours, model=sv.DifferentialEvolution),
    "SciPy DE": scipy_de,
    "CMA-ES": cma_es,
}


def results(methods=tuple(METHODS)):
    rows = current_rows(TABLE).to_dict("records")
    done = {(row["function"], row["method"], row["seed"]) for row in rows}
    for key in [(f, m, seed) for m in methods for f in FUNCTIONS for seed in SEEDS]:
        if key not in done:
            name, method, seed = key
            function = shifted(name, seed)
            best, frames = METHODS[method](function, seed)
            error = 0.0 if best <= function.minimum + SOLVED else best - function.minimum
            rules = todays_rules("Minimizer") if method.startswith("minimize") else ""
            row = {"function": name, "method": method, "seed": seed}
            rows.append(row | {"error": error, "frames": frames, "rules": rules})
            pd.DataFrame(rows).to_csv(TABLE, index=False)
    return pd.DataFrame(rows)


def cell(runs):
    """Say how a method did: the median error, the seeds solved, and the median cost if solved."""
    error, solved = runs.error.median(), (runs.error == 0).sum()
    cost = f", {runs.frames.median():,.0f}" if error == 0 else ""
    return f"{error:.3g} ({solved}/{len(runs)}{cost})"


def main():
    table = results()
    stamp = stamp_of_rows(table)
    groups = table.groupby(["function", "method"])
    rows = [[name, *(cell(groups.get_group((name, m))) for m in METHODS)] for name in FUNCTIONS]
    write_table("functions.md", "minimize", markdown(["Function", *METHODS], rows), stamp)
    errors = groups.error.median().unstack()
    level = {peer: (errors["minimize"] <= errors[peer]).sum() for peer in ("SciPy DE", "CMA-ES")}
    rastrigin = errors.loc["Rastrigin, 10-D", "minimize"]
    figures = [
        Figure("Functions of 6, level with SciPy's DE or better", level["SciPy DE"]),
        Figure("Functions of 6, level with CMA-ES or better", level["CMA-ES"]),
        Figure("Rastrigin, 10-D: median best value", rastrigin),
    ]
    record("minimize", figures, stamp)


if __name__ == "__main__":
    main()
