"""The one-liner for functions."""

from collections.abc import Callable
from os import PathLike
from typing import Any

from numpy.typing import ArrayLike

from swarm_viz import api
from swarm_viz.core.checks import flag
from swarm_viz.core.states import Array
from swarm_viz.envs.function import Function
from swarm_viz.runs.run import Run


def minimize(
    function: Callable[[Array], Any] | Function,
    bounds: Any = None,
    *,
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
        batched: Whether to call `function` with all points at once, which is faster. By default
            it gets one point at a time, unless it cannot take that.
        domain_check: Says which points of the box are allowed; see `Function`.
        start: A point, or several, for the first walkers to begin at; or a run to go on from.
        watch: Show the live dashboard.
        progress: Without the dashboard, show a progress bar.
        **options: The seed, limits and workers (see `PlannerOptions`), and the options of
            `Minimizer`, such as `polish=True`. With no budget, `max_frames` is 300,000.

    Returns:
        A Run whose `best_reward` is the lowest value, found at `best_position`.

    Examples:
        >>> def bowl(x):
        ...     return (x[0] - 3) ** 2 + (x[1] + 1) ** 2
        >>> run = minimize(bowl, [(0, 5), (-5, 5)], max_frames=5000, seed=0, progress=False)
        >>> run.best_position.round(3)
        array([ 3., -1.])
    """
    if isinstance(start, Run | str | PathLike) or isinstance(function, Function):
        options["start"], start = start, None
    if not isinstance(function, Function):
        function = Function(
            function, bounds, batched=batched, domain_check=domain_check, start=start
        )
    elif any(given is not None for given in (bounds, batched, domain_check)):
        raise TypeError(
            f"{function.name} is a Function already; bounds, batched and domain_check "
            "belong to sv.Function(...)."
        )
    if options.get("planner") is not None:  # Other planners maximise unless they are told.
        options.setdefault("minimize", True)
    search = api.watch if flag("watch", watch) else api.plan
    return search(function, progress=progress, **options)
