"""Whether the planners of a comparison run with the options that its table will list."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from swarm_viz.experiments.table import Entry
from swarm_viz.planners.base import Planner
from swarm_viz.planners.choose import DEFAULT_FRAMES
from swarm_viz.runs.options import Options
from swarm_viz.swarm.reports import BUDGETS
from swarm_viz.tasks.objects.settings import plain_setting

# A planner that differs from its rivals in one of these is given another task.
_OF_THE_TASK = ("start", "max_episode_frames")


def check_obeys(label: str, maker: Any, planner: Planner, given: Mapping[str, Any]) -> None:
    """Raise unless a planner has the options that its maker was given."""
    if isinstance(maker, str):
        return
    given = {name: value for name, value in given.items() if name != "worker_timeout"}
    if all(given.get(budget) is None for budget in BUDGETS):
        given["max_frames"] = DEFAULT_FRAMES
    settings = planner.settings
    for name, value in given.items():
        if value is None:
            continue
        if isinstance(maker, partial) and name in maker.keywords:
            _check_partial(label, name, maker.keywords[name], value)
        # A planner that lacks an option may leave it out. The direction has its own check.
        is_known = name in (*settings, *Options.names()) and name != "minimize"
        if is_known and not _is_used(planner, name, value, settings.get(name)):
            raise ValueError(
                f"{label} is given {name}={plain_setting(value)!r:.80}, but would run with "
                f"{settings.get(name)!r:.80}. Whatever makes a planner must pass on its **options "
                "as they are, as in `lambda env, **options: Swarm(env, **options)`."
            )


def check_one_task(game: str, rivals: Mapping[Entry, Planner]) -> None:
    """Raise if planners would start or end their episodes unlike each other, unless it is swept."""
    for name in _OF_THE_TASK:
        owners = {
            planner.options.settings().get(name): case.planner
            for case, planner in rivals.items()
            if name not in dict(case.setting)
        }
        if len(owners) > 1:
            (one, first), (other, second) = list(owners.items())[:2]
            raise ValueError(
                f"On {game}, {first} has {name}={one!r} and {second} has {other!r}, so they would "
                f"play different episodes. Pass {name}= to compare itself, or sweep it in grid."
            )


def _check_partial(label: str, name: str, own: Any, given: Any) -> None:
    if plain_setting(own) != plain_setting(given):
        raise ValueError(
            f"{label} sets {name}, but compare would replace that by {plain_setting(given)!r:.80}. "
            "Give it only once; the seed and the budget belong to compare."
        )


def _is_used(planner: Planner, name: str, value: Any, used: Any) -> bool:
    if name in Options.names():
        return bool(used == plain_setting(Options(**{name: value}).settings()[name]))
    if used == plain_setting(value):
        return True
    # A planner may keep an option in another form, which a plain one of its class shows.
    with suppress(Exception):
        return bool(used == type(planner)(planner.env, **{name: value}).settings[name])
    return not isinstance(value, int | float)
