"""Finding the planner that an argument of `plan`, `watch` or `compare` stands for."""

import importlib
from collections.abc import Callable
from typing import Any

from swarm_viz.core.checks import choice, spelling
from swarm_viz.envs.function import Function
from swarm_viz.envs.registry import as_environment, is_factory
from swarm_viz.planners.base import Planner
from swarm_viz.search.options import BUDGETS

DEFAULT_FRAMES = 300_000

# Short name: module and class. They load on demand.
PLANNERS = {
    "default": ("frugal.planner", "FrugalSwarm"),
    "swarm": ("swarm", "Swarm"),
    "minimizer": ("minimizer", "Minimizer"),
    "step": ("step", "StepSwarm"),
    "step_to_best": ("step", "StepToBest"),
    "random_shooting": ("baselines.shooting", "RandomShooting"),
    "uct": ("baselines.uct", "UCT"),
    "rollout_iw": ("baselines.rollout_iw", "RolloutIW"),
}


def planner_class(name: str) -> type[Planner]:
    """Return the planner with this short name or class name, in any spelling."""
    by_class = {spelling(cls): short for short, (_, cls) in PLANNERS.items()}
    module, cls = PLANNERS[by_class.get(spelling(name)) or choice("planner", name, PLANNERS)]
    found: type[Planner] = getattr(importlib.import_module(f"swarm_viz.planners.{module}"), cls)
    return found


def as_planner(
    task: Any, planner: str | Callable[..., Planner] | None = None, **options: Any
) -> Planner:
    """Return a planner for `task` with these options; or `task` itself, if it is a planner.

    A new planner with no budget gets `DEFAULT_FRAMES`, so that one line always ends.
    """
    if isinstance(task, Planner):
        if planner is not None:
            raise TypeError(f"Got a planner and also planner={planner!r}; pass only one of them.")
        return task.configure(**options)
    made = task() if is_factory(task) else task
    if isinstance(made, Planner):
        return as_planner(made, planner, **options)
    if all(options.get(budget) is None for budget in BUDGETS):
        options["max_frames"] = DEFAULT_FRAMES
    is_default = planner is None or (isinstance(planner, str) and spelling(planner) == "default")
    if isinstance(made, Function) and is_default:
        planner = "minimizer"
    make = planner_class(planner or "default") if isinstance(planner, str | None) else planner
    if not callable(make):
        raise TypeError(
            f"planner must be a class or one of {', '.join(PLANNERS)}; got {planner!r}. "
            "Pass a ready planner as the first argument."
        )
    return make(task if is_factory(task) else as_environment(task), **options)
