"""Finding the planner that an argument of `plan`, `watch` or `compare` stands for."""

import importlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from gymnasium import spaces

from swarm_viz.planners.base import Planner
from swarm_viz.planners.control.suitability import has_sparse_rewards
from swarm_viz.swarm.checks import choice, spelling
from swarm_viz.swarm.reports import BUDGETS
from swarm_viz.tasks.batched import as_playable
from swarm_viz.tasks.environment import Environment
from swarm_viz.tasks.functions.function import Function
from swarm_viz.tasks.registry import as_environment, is_factory

DEFAULT_FRAMES = 300_000

# Short name: module and class. They load on demand.
PLANNERS = {
    "default": ("default.planner", "FrugalSwarm"),
    "control": ("control.planner", "ControlSwarm"),
    "swarm": ("swarm", "Swarm"),
    "minimizer": ("minimizer.planner", "Minimizer"),
    "step": ("online.step", "StepSwarm"),
    "step_to_best": ("online.step", "StepToBest"),
    "random_shooting": ("online.shooting", "RandomShooting"),
    "uct": ("online.uct", "UCT"),
    "rollout_iw": ("online.rollout_iw", "RolloutIW"),
    "mppi": ("online.mppi", "MPPI"),
    "cem": ("online.cem", "CEM"),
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
    env = as_environment(made, task if is_factory(task) else None)
    if is_default:
        planner = _default_for(env)
    make = planner_class(planner or "default") if isinstance(planner, str | None) else planner
    if not callable(make):
        raise TypeError(
            f"planner must be a class or one of {', '.join(PLANNERS)}; got {planner!r}. "
            "Pass a ready planner as the first argument."
        )
    return make(task if is_factory(task) else env, **options)


def _default_for(env: Environment) -> str:
    if isinstance(env, Function):
        return "minimizer"
    is_continuous = isinstance(getattr(env, "action_space", None), spaces.Box)
    if not is_continuous:
        return "default"
    if (simulator := as_playable(env).simulator) is None:
        return "default"
    with suppress(Exception):  # The search's own check explains a broken simulator better.
        if has_sparse_rewards(simulator):
            return "default"
    return "control"
