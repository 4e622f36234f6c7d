"""The one-liners. They import the rest when called, where an interrupt can wait for that."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from swarm_viz.runs.observers.interrupts import gentle_interrupts

if TYPE_CHECKING:
    from swarm_viz.planners.base import Planner
    from swarm_viz.runs.run import Run


def plan(
    task: Any,
    *,
    planner: str | Callable[..., Planner] | None = None,
    progress: bool = True,
    **options: Any,
) -> Run:
    """Search with a progress bar, and return the result. An interrupt returns it early.

    Args:
        task: A game's name or id, a Gymnasium id, a simulator, an environment or a planner.
        planner: A planner's name or class; by default the strongest.
        progress: Show the progress bar.
        **options: The seed, limits and workers (see `PlannerOptions`), and the planner's own
            options. With no budget, `max_frames` is 300,000.
    """
    with gentle_interrupts():
        from swarm_viz.planners.choose import as_planner

        return as_planner(task, planner, **options).run(progress=progress)


def watch(
    task: Any,
    *,
    planner: str | Callable[..., Planner] | None = None,
    plots: Sequence[Any] | None = None,
    title: str | None = None,
    mode: str = "widget",
    pace: float | None = None,
    progress: bool = True,
    **options: Any,
) -> Run:
    """Search with a live view in the notebook, and return the same result as `plan`.

    An interrupt returns it early. Outside a notebook there is a progress bar instead.

    Args:
        task: A game's name or id, a Gymnasium id, a simulator, an environment, a planner or a Feed.
        planner: A planner's name or class; by default the strongest.
        plots: What to show, as for `Dashboard`; by default, what suits the task.
        title: The heading; by default the task's name.
        mode: "widget" for real plots, or "image" for Jupyter front ends that run no script.
        pace: Search at most this many epochs a second, from 0.1 up. At 2 or fewer, each phase of
            a swarm has its own picture.
        progress: Outside a notebook, show the progress bar.
        **options: As for `plan`.
    """
    if planner is not None:
        options["planner"] = planner
    with gentle_interrupts():
        from swarm_viz.view.dashboard.dashboard import Dashboard

        dashboard = Dashboard(task, plots, title=title, mode=mode, pace=pace, **options)
        return dashboard.run(progress=progress)
