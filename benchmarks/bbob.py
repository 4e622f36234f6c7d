"""`sv.minimize` beside pycma and SciPy's differential evolution, on COCO's BBOB functions.

It needs the `bbob` extra. Results are kept in `results/bbob.csv`; only missing and stale rows are
run. The whole takes about ten minutes on one core. Nothing here is timed.
"""

from contextlib import suppress
from functools import partial
from itertools import product

import cma
import cocoex
import numpy as np
import pandas as pd
from scipy.optimize import differential_evolution

import swarm_viz as sv
from benchmarks.report import RESULTS, Figure, markdown, record, write_table
from benchmarks.rules import current_rows, stamp_of_rows, todays_rules

TABLE = RESULTS / "bbob.csv"
DIMS = (2, 5, 10)
INSTANCES = range(1, 6)  # The constants of the minimiser were chosen on 101 to 103.
BUDGETS = (10, 100, 1000)  # Evaluations a dimension.
TARGETS = np.logspace(2, -8, 51)
NAMES = [
    *("Sphere", "Separable ellipsoid", "Separable Rastrigin", "Bueche-Rastrigin", "Linear slope"),
    *("Attractive sector", "Step ellipsoid", "Rosenbrock", "Rotated Rosenbrock", "Ellipsoid"),
    *("Discus", "Bent cigar", "Sharp ridge", "Different powers", "Rotated Rastrigin"),
    *("Weierstrass", "Schaffer F7", "Ill-conditioned Schaffer F7", "Griewank-Rosenbrock"),
    *("Schwefel", "Gallagher, 101 peaks", "Gallagher, 21 peaks", "Katsuura", "Lunacek"),
]


class Over(Exception):
    """The budget is spent, or the last target is reached."""


class Meter:
    """Keeps the error of every evaluation, for all methods alike."""

    def __init__(self, function, dims, instance):
        self.problem = cocoex.BareProblem("bbob", function, dims, instance)
        self.lowest, self.errors = self.problem.best_value(), []
        self.budget, self.box = BUDGETS[-1] * dims, [(-5, 5)] * dims

    def __call__(self, x):
        value = self.problem(np.asarray(x, float))
        self.errors.append(value - self.lowest)
        if len(self.errors) == self.budget or self.errors[-1] <= TARGETS[-1]:
            raise Over
        return value


def ours(meter, seed):
    options = {"max_frames": meter.budget, "workers": 1, "progress": False}
    sv.minimize(meter, meter.box, batched=False, seed=seed, **options)


def pycma(meter, seed):
    """IPOP-CMA-ES, from random points of [-4, 4] with a standard deviation of 2."""
    random_state = np.random.default_rng(seed)
    options = {"bounds": [-5, 5], "seed": seed, "verbose": -9}
    cma.fmin2(meter, lambda: random_state.uniform(-4, 4, len(meter.box)), 2, options, restarts=20)


def scipy_de(meter, seed, **options):
    """SciPy's defaults, begun again as it converges. A twentieth is held back for its polish."""
    random_state = np.random.default_rng(seed)
    while True:
        generations = int(0.95 * (meter.budget - len(meter.errors)) / (15 * len(meter.box)))
        differential_evolution(
            meter, meter.box, maxiter=max(generations - 1, 0), rng=random_state, **options
        )


METHODS = {
    "minimize": ours,
    "pycma": pycma,
    "SciPy DE": scipy_de,
    # Its tolerance is relative, which ends it early where the lowest value is far from 0.
    "SciPy DE, tol=0": partial(scipy_de, tol=0),
}
KEY = ["method", "dims", "instance", "function"]


def results():
    rows = current_rows(TABLE).to_dict("records")
    done = {tuple(row[name] for name in KEY) for row in rows}
    for key in product(METHODS, DIMS, INSTANCES, range(1, len(NAMES) + 1)):
        if key not in done:
            method, dims, instance, function = key
            meter = Meter(function, dims, instance)
            with suppress(Over):
                METHODS[method](meter, seed=100 * instance + function)
            reached = {
                f"targets_{n}": sum(min(meter.errors[: n * dims]) <= TARGETS) for n in BUDGETS
            }
            rules = todays_rules("Minimizer") if method == "minimize" else ""
            rows.append(dict(zip(KEY, key, strict=True)) | reached | {"rules": rules})
            if function == len(NAMES):
                pd.DataFrame(rows).to_csv(TABLE, index=False)
    return pd.DataFrame(rows)


def branin(x):
    valley = x[1] - 5.1 / (4 * np.pi**2) * x[0] ** 2 + 5 / np.pi * x[0] - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x[0]) + 10


def branin_errors():
    options = {"max_frames": 150, "workers": 1, "progress": False}
    runs = [sv.minimize(branin, [(-5, 10), (0, 15)], seed=seed, **options) for seed in range(50)]
    return np.array([run.fun - 5 / (4 * np.pi) for run in runs])


def main():
    table = results()
    stamp = stamp_of_rows(table)
    shares = table.drop(columns="rules").set_index(KEY) * 100 / len(TARGETS)
    by_dims = shares.groupby(["dims", "method"]).mean()
    rows = [
        [f"{n:,}", str(dims), *(f"{by_dims.loc[(dims, m), f'targets_{n}']:.1f}" for m in METHODS)]
        for n in reversed(BUDGETS)
        for dims in DIMS
    ]
    head = ["Evaluations a dimension", "Dimensions", *METHODS]
    write_table("functions.md", "bbob", markdown(head, rows), stamp)

    final = shares[f"targets_{BUDGETS[-1]}"]
    each = final.groupby(["function", "method"]).mean().unstack()[list(METHODS)]
    lost = each[each.max(axis=1) > each["minimize"]]
    rows = [[f"f{k} {NAMES[k - 1]}", *(f"{x:.1f}" for x in row)] for k, row in lost.iterrows()]
    write_table("functions.md", "bbob_losses", markdown(["Function", *METHODS], rows), stamp)

    figures, overall = [], final.groupby(["dims", "method"]).mean().unstack()
    for dims, row in overall.iterrows():
        for peer, share in [("pycma", row["pycma"]), ("SciPy's DE", row.filter(like="DE").max())]:
            what = f"BBOB, {dims}-D: lead over {peer} in targets reached"
            figures.append(Figure(what, row["minimize"] - share, "points"))
    errors = branin_errors()
    figures += [
        Figure("Branin, 150 evaluations: median error of 50 seeds", np.median(errors)),
        Figure("The largest of those errors", errors.max()),
    ]
    record("bbob", figures, stamp)


if __name__ == "__main__":
    main()
