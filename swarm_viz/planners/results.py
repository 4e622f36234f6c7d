"""The `Run` that a planner gives, at any moment of its search."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from swarm_viz.runs.run import Run, load
from swarm_viz.runs.run_data import portable
from swarm_viz.runs.tables import changes_table
from swarm_viz.swarm.reports import StopReason
from swarm_viz.swarm.stored import tag_of
from swarm_viz.tasks.chance.known import declared_chance
from swarm_viz.tasks.registry import copy_environment

if TYPE_CHECKING:
    from swarm_viz.planners.base import Planner


def run_of(planner: "Planner") -> Run:
    """Return the best so far of a search that has begun."""
    search = planner.search
    end, spec = search.best.env_states, search.env.spec()
    simulator = search.env.simulator
    run = Run(
        name=planner.env.name,
        planner=tag_of(planner),
        seed=planner.seed,
        settings=planner._first_settings | {"seed": planner.seed},
        best_reward=search.best_reward,
        best_position=search.scoring.position(search.best),
        frames=search.frames,
        stop_reason=planner.stop_reason or StopReason.INTERRUPTED,
        terminated=bool(end.terminals[0] and not end.truncations[0]),
        truncated=bool(end.truncations[0]),
        foresaw_luck=simulator is not None and declared_chance(simulator) is not False,
        confirmed=False,
        history=planner.history.table(),
        trajectory=search.trajectory(),
        changes=changes_table(planner._changes),
        _spec=spec,
        _env_maker=None if spec else partial(copy_environment, planner.env, planner.env_factory),
        _scoring=search.scoring,
        _origin=search.origin if search.scoring.path_matters else None,
        _last_report=planner._last_report,
        _recording=search.recorder.snapshot(
            search.tree, search.legend, getattr(planner, "island_history", None)
        ),
    )
    return replace(run, **planner._findings)


def best_so_far(planner: "Planner") -> Run | None:
    """Return the result of a search that has failed; None if it has none."""
    try:
        return planner.result()
    except Exception:  # It never began, and its own error is the one to report.
        return None


def stored_run(planner: "Planner") -> Run | None:
    """Return the run that a search was about to go on from when it was interrupted, if any."""
    options = planner.options
    run = options.start.run if options.start else None
    if options.checkpoint is not None:
        with suppress(ValueError, OSError):
            run = load(options.checkpoint)
    if not isinstance(run, Run):
        return None
    maker = None if run.task.spec else partial(copy_environment, planner.env, planner.env_factory)
    return replace(portable(run, maker), stop_reason=StopReason.INTERRUPTED)
