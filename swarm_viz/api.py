"""The one-liners."""

from collections.abc import Callable
from typing import Any

from swarm_viz.planners.base import Planner
from swarm_viz.planners.choose import as_planner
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
    return as_planner(task, planner, **options).run(progress=progress)
