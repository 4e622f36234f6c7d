"""The checks that every planner must pass, for users to run on their own."""

import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from swarm_viz.planners.base import Planner
from swarm_viz.planners.choose import as_planner
from swarm_viz.runs.archive import RunFileError
from swarm_viz.runs.replays.replay import ReplayError
from swarm_viz.runs.run import Run
from swarm_viz.swarm.checks import describe, whole_number
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.simulators.base import Simulator, Transition
from swarm_viz.tasks.simulators.differences import difference
from swarm_viz.tasks.simulators.global_luck import global_states

_CAP = 12


class _Ledge(Simulator):
    """A walk along a ledge. A step forward pays 1, and straying to the side ends the episode."""

    action_space = spaces.Discrete(3)

    def __init__(self) -> None:
        self.name = "Ledge"
        self.place = (0, 0)
        self.steps_played = 0

    def restart(self, seed: int | None) -> Array:
        self.place = (0, 0)
        return np.zeros(2)

    def advance(self, action: Any) -> Transition:
        self.steps_played += 1
        forward, sideways = ((1, 0), (0, 1), (0, -1))[action]
        along, across = self.place = self.place[0] + forward, self.place[1] + sideways
        return np.array([along, across], float), float(forward), abs(across) > 3, False, {}

    def get_state(self) -> tuple[int, int]:
        return self.place

    def set_state(self, state: tuple[int, int]) -> None:
        self.place = state


def check_planner(
    planner: str | Callable[..., Planner], task: Any = None, *, max_frames: int = 3_000
) -> None:
    """Check that a planner keeps the promises that the built-in ones keep.

    It counts every frame and stays within its limits. Its result replays. A seed fixes the
    result, also in a second run, with workers and after a resume from a checkpoint.

    Args:
        planner: A planner's class, or a function that takes `(env, **options)` and gives a planner.
        task: What to search, as for `plan`; by default a small simulator with three actions.
        max_frames: The budget of each of the seven searches.

    Raises:
        AssertionError: Says which promise is broken, and what usually causes that.

    Examples:
        >>> check_planner("swarm", max_frames=500)
    """
    if isinstance(planner, Planner):
        raise TypeError(
            f"check_planner makes its own planners; pass {describe(planner)}, the class."
        )
    budget = whole_number("max_frames", max_frames, 1)
    env = _Ledge() if task is None else task

    def make(**options: Any) -> Planner:
        usual = {"seed": 0, "max_frames": budget, "workers": 1}
        return as_planner(env, planner, **usual | options)

    def require(is_kept: object, complaint: str) -> None:
        if not is_kept:
            raise AssertionError(f"{describe(first)} {complaint}")

    def require_same(other: Run, when: str, remedy: str) -> None:
        found = difference("result", _outcome(run), _outcome(other))
        require(found is None, f"gives another result {when}: {found}. {remedy}")

    first = make()
    dice = global_states()
    # Checking the simulator and replaying a line play steps too, but not during the epochs.
    try:
        uncounted = {getattr(env, "steps_played", 0) - report.frames for report in first}
    except ReplayError as error:
        require(False, f"reports a false score. {error}")
    run = first.result()
    world = first.search.env
    require(
        task is not None or len(uncounted) <= 1,
        "plays steps that are not counted. Move walkers only with self.search.move.",
    )
    require(
        run.frames < budget + world.frames_per_step + world.frames_per_restore,
        f"spends {run.frames:,} frames of a budget of {budget:,}. Pass all options on to Planner.",
    )
    require(run.frames > 0, "spends no frame. Move walkers with self.search.move.")
    require(
        global_states() == dice,
        "draws from global randomness. Draw only from self.random_state.",
    )
    if not world.scoring.path_matters:
        try:
            run.replay()
        except ReplayError as error:
            require(False, f"reports a false score; never change a walker's score. {error}")

    require_same(make().run(), "with the same seed", "Draw only from self.random_state.")
    require_same(first.run(), "in its second run", "Set up all its progress in `begin`.")
    require_same(make(workers=2).run(), "with two workers", "Never step self.env yourself.")
    if world.scoring.path_matters:
        cap = world.frames_at_start + _CAP * world.frames_per_step
        played = make(max_episode_frames=cap).run().trajectory["frames"].sum()
        require(played <= cap, f"plays {played:,} frames of an episode that is capped at {cap:,}.")
    require_same(
        _resumed(make, len(run.history) // 2),
        "after a resume from a checkpoint",
        "Keep its progress in attributes that hold numbers, arrays, walkers and plain containers.",
    )


def _resumed(make: Callable[..., Planner], epochs: int) -> Run:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.filterwarnings("error", "The checkpoint")
        planner = make(checkpoint=Path(folder, "search.swarm"))
        try:
            planner.run(on_report=lambda report: planner.stop() if report.epoch >= epochs else None)
            return make(checkpoint=planner.options.checkpoint).run()
        except (TypeError, RunFileError, UserWarning) as error:
            raise AssertionError(f"{describe(planner)} cannot be resumed. {error}") from error


def _outcome(run: Run) -> dict[str, Any]:
    history = run.history.drop(columns="seconds")
    return {
        "best_reward": run.best_reward,
        **{name: history[name].to_numpy() for name in history.columns},
        "actions": np.array(run.trajectory["action"].tolist()),
    }
