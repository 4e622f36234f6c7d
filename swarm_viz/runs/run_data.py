"""What a search found, and the replay that proves it. `Run` adds files and views."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import pandas as pd

from swarm_viz.runs.fingerprint import Fingerprint
from swarm_viz.runs.origin import Origin
from swarm_viz.runs.recording import Recording
from swarm_viz.runs.replays.noisy import replay_mean
from swarm_viz.runs.replays.open_loop import checked_seeds, open_loop_score
from swarm_viz.runs.replays.replay import ReplayError, confirm, replay_score
from swarm_viz.runs.task import Task, environment_for
from swarm_viz.runs.versions import library_versions
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import Report, StopReason
from swarm_viz.swarm.scoring import ALONG_PATH, Scoring
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.batched import as_playable
from swarm_viz.tasks.environment import Environment
from swarm_viz.tasks.functions.function import Function
from swarm_viz.tasks.simulators.batches import borrowed

FORESEEN_LUCK = "the planner foresaw its luck: see evaluate()"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RunData:
    """The data of a `Run`, which explains the fields."""

    name: str
    planner: str
    seed: int
    settings: dict[str, Any]
    best_reward: float
    best_position: Array | None
    frames: int
    stop_reason: StopReason
    terminated: bool
    truncated: bool
    history: pd.DataFrame
    trajectory: pd.DataFrame
    changes: pd.DataFrame
    versions: dict[str, str] = field(default_factory=library_versions)
    foresaw_luck: bool = False
    confirmed: bool = True
    fingerprint: Fingerprint | None = None
    _spec: dict[str, Any] | None = None
    _env_maker: Callable[[], Environment] | None = None
    _scoring: Scoring = ALONG_PATH
    _origin: Origin | None = None
    _last_report: Report | None = None  # It has all the last walkers. Files do not keep it.
    # It is cut to size only when it is first needed, which most runs never ask for.
    _recording: Callable[[], Recording] | Recording | None = None

    @property
    def episode_ended(self) -> bool:
        """Whether the best trajectory plays its episode to the end, by the rules or to a cap."""
        return self.terminated or self.truncated

    @property
    def standard_error(self) -> float:
        """That of a noisy function's mean `best_reward`; infinity if unknown, 0 without noise."""
        errors = self.trajectory.get("standard_error")
        return 0.0 if errors is None else float(errors.iloc[-1])

    @property
    def episode_seed(self) -> int:
        """The seed of the reset at which the trajectory begins."""
        return self.task.origin.seed

    @property
    def task(self) -> Task:
        """What the run was made on. It serves this package's files and views, and may change."""
        origin = self._origin or Origin(self.seed)
        return Task(self.name, self._scoring, origin, self._spec, self._env_maker)

    def replay(self, env: Any = None) -> float:
        """Play the trajectory in a new simulator and return its score.

        Args:
            env: A simulator or function to use instead of a new one like the search's.

        Raises:
            ReplayError: If the score differs from `best_reward`.
        """
        task = self.task
        world = self._world(env)
        if isinstance(world, Function):
            if self.best_position is None:
                raise ReplayError(f"The search found no point where {self.name} is finite.")
            if self.standard_error:
                return replay_mean(world, self.best_position, self.best_reward, self.standard_error)
            score = world.value_at(self.best_position)
        else:
            with borrowed(world.simulator):
                score = replay_score(task.simulator_of(world), self.trajectory, task.origin)
        confirm(self.name, score, self.best_reward)
        return self.best_reward

    def evaluate(self, seeds: Any = 100, env: Any = None) -> pd.DataFrame:
        """Play the trajectory's actions in fresh episodes, and return a `seed` and `score` each.

        This is open-loop play: no action reacts to what happens. Each episode begins with a reset
        with its seed, or at the run's start state with new chance. It stops when the actions run
        out.

        Args:
            seeds: The seeds; or how many to take, counting on from `episode_seed + 1`.
            env: A simulator to use instead of a new one like the search's.
        """
        task = self.task
        chosen = checked_seeds(seeds, task.origin.seed)
        if not task.scoring.path_matters:
            raise TypeError(f"{self.name} is a function, so this run has no actions; use replay().")
        world = self._world(env)
        with borrowed(simulator := task.simulator_of(world)):
            scores = [open_loop_score(simulator, self.trajectory, task.origin, s) for s in chosen]
        return pd.DataFrame({"seed": chosen, "score": scores})

    def ale_actions(self) -> list[int]:
        """Return one raw ALE action per frame, counted from `loadROM`.

        A plain `ale.act` loop over them, with sticky actions off, reaches `best_reward`, but for
        the points that ALE takes back where a game's score rolls over.
        """
        simulator = self.task.new_simulator()
        origin = self.task.origin
        actions = simulator.log_ale_actions()
        if origin.state is not None:
            raise ValueError(
                "This run starts at a saved state, so no actions lead there from loadROM. Its "
                "moves are in `trajectory`; replay() confirms them."
            )
        confirm(self.name, replay_score(simulator, self.trajectory, origin), self.best_reward)
        return actions

    def _world(self, env: Any) -> Environment:
        if env is None:
            return self.task.new_env()
        return as_playable(environment_for(env, self._spec, self.versions.get("swarm_viz")))

    def __repr__(self) -> str:
        caveat = caveats(self)
        return (
            f"Run({self.name!r}, best_reward={self.best_reward:.10g}, frames={self.frames}, "
            f"stop_reason={self.stop_reason.value!r}{f', {caveat}' if caveat else ''})"
        )


def caveats(run: RunData) -> str:
    """Say if a run's score is that of only a part of an episode, or rests on foreseen luck."""
    found = []
    if run.task.scoring.path_matters and not run.episode_ended:
        found.append(f"episode unfinished after {int(run.trajectory['frames'].sum()):,} frames")
    if run.standard_error == float("inf"):
        found.append("the value at x varies, and too few evaluations were left for a mean")
    elif run.standard_error:
        found.append(f"noisy, with a standard error of {run.standard_error:.2g}")
    if not run.confirmed:
        found.append("not confirmed: see replay()")
    elif run.foresaw_luck:
        found.append(FORESEEN_LUCK)
    return "; ".join(found)


AnyRun = TypeVar("AnyRun", bound=RunData)


def portable(run: AnyRun, env_maker: Callable[[], Environment] | None = None) -> AnyRun:
    """Return a run without what only this process can use, and with another way to make its env."""
    return replace(run, _env_maker=env_maker, _last_report=None, _recording=recording_of(run))


def recording_of(run: RunData) -> Recording | None:
    """Return what a run keeps of its search; None if it had no epoch, or its file is older."""
    return run._recording() if callable(run._recording) else run._recording


def last_walkers(run: RunData) -> Population | None:
    """Return all walkers of a run's last epoch, with their states; None for a loaded run."""
    return None if run._last_report is None else run._last_report.population
