"""The one-liner for functions."""

from collections.abc import Callable
from os import PathLike
from typing import Any

from numpy.typing import ArrayLike

from swarm_viz import api
from swarm_viz.runs.run import Run
from swarm_viz.swarm.checks import flag
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.functions.function import Function

# SciPy's options that have another name here, or no use.
_SCIPY_ONLY = {
    "maxiter": "max_epochs, or max_frames for evaluations",
    "maxfev": "max_frames",
    "maxfun": "max_frames",
    "options": "keywords such as max_frames and tol",
    "popsize": "n_walkers",
    "rng": "seed",
    "vectorized": "batched, with a row for each point",
    "disp": "progress",
    "method": "nothing: minimize chooses its methods",
    "jac": "nothing: minimize needs no gradient",
}


def minimize(
    function: Callable[..., Any] | Function,
    bounds: Any = None,
    *,
    x0: ArrayLike | None = None,
    args: Any = (),
    constraints: Any = None,
    integrality: ArrayLike | None = None,
    batched: bool | None = None,
    domain_check: Callable[[Array], Any] | None = None,
    start: ArrayLike | Run | str | PathLike[str] | None = None,
    watch: bool = False,
    progress: bool = True,
    **options: Any,
) -> Run:
    """Seek a function's lowest value in a box. An interrupt returns the best so far.

    Args:
        function: Takes `(n, dims)` points and gives `(n,)` values, or takes one point and gives
            one number. Or a `Function`, such as `Rastrigin(10)`, which has its own box.
        bounds: A `(low, high)` pair per coordinate, or `Bounds`.
        x0: A first guess, or several. It is SciPy's name for `start`.
        args: A tuple or a list of further arguments, for `function(x, *args)`.
        constraints: SciPy's constraints, one or a list; see `Function`.
        integrality: True for each coordinate that must be a whole number.
        batched: Whether to call `function` with all points at once, which is faster. By default
            it gets one point at a time, unless it cannot take that.
        domain_check: Says which points of the box are allowed; see `Function`.
        start: A point, or several, for the first walkers to begin at; or a run to go on from.
        watch: Show the live dashboard.
        progress: Without the dashboard, show a progress bar.
        **options: The seed, limits and workers (see `PlannerOptions`), and the options of
            `Minimizer`, such as `tol` and `callback`. With no budget, `max_frames` is 300,000.

    Returns:
        A Run whose `fun` is the lowest value, found at `x`. See also its `success`.

    Examples:
        >>> def bowl(x):
        ...     return (x[0] - 3) ** 2 + (x[1] + 1) ** 2
        >>> run = minimize(bowl, [(0, 5), (-5, 5)], tol=1e-8, seed=0, progress=False)
        >>> run.x.round(3), run.success
        (array([ 3., -1.]), True)
    """
    problem = {
        "constraints": constraints,
        "integrality": integrality,
        "batched": batched,
        "domain_check": domain_check,
        "args": args,
    }
    task, options = task_and_options(function, bounds, problem, x0, start, options)
    search = api.watch if flag("watch", watch) else api.plan
    return search(task, progress=progress, **options)


def task_and_options(
    function: Any,
    bounds: Any,
    problem: dict[str, Any],
    x0: Any,
    start: Any,
    options: dict[str, Any],
    kind: type[Function] = Function,
) -> tuple[Function, dict[str, Any]]:
    """Return the `Function` with the keywords in `problem`, and the options of its planner."""
    if foreign := [name for name in options if name in _SCIPY_ONLY]:
        raise TypeError(
            f"{foreign[0]} is SciPy's option. In its place use {_SCIPY_ONLY[foreign[0]]}."
        )
    if x0 is not None and start is not None:
        raise TypeError("x0 and start are two names for where to begin; pass only one of them.")
    if x0 is not None:
        start = x0
    options = dict(options)

    if isinstance(function, Function):
        _refuse_a_second_problem(function, {"bounds": bounds, **problem})
        options["start"] = start
    elif isinstance(start, Run | str | PathLike):
        function = kind(function, bounds, **problem)
        options["start"] = start
    else:
        function = kind(function, bounds, start=start, **problem)
    has_direction = any(
        getattr(part, "minimize", None) is not None for part in (function, options.get("walkers"))
    )
    if not has_direction and options.get("planner") is not None:  # They would maximise.
        options.setdefault("minimize", True)
    return function, options


def _refuse_a_second_problem(function: Function, problem: dict[str, Any]) -> None:
    for name, value in problem.items():
        is_default = value is None or (isinstance(value, tuple) and not value)
        if not is_default:
            raise TypeError(
                f"{function.name} is a Function already; {name} belongs to sv.Function(...)."
            )
