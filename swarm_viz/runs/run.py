"""The result of a search, with the ways to save, export and show it."""

import importlib
import inspect
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, overload

import pandas as pd

from swarm_viz.runs import file_format
from swarm_viz.runs.archive import open_archive
from swarm_viz.runs.export import datasets, video
from swarm_viz.runs.export.transitions import transitions
from swarm_viz.runs.moves import moves_table
from swarm_viz.runs.paths import PathLike, as_path
from swarm_viz.runs.progress import in_notebook
from swarm_viz.runs.run_data import RunData, recording_of
from swarm_viz.runs.success import is_success
from swarm_viz.runs.task import environment_for
from swarm_viz.swarm.checks import flag
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.registry import (
    copy_environment,
    is_factory,
)

if TYPE_CHECKING:
    from swarm_viz.view.dashboard.replay_viewer import ReplayViewer


class Run(RunData):
    """The result of a search: its history, and the best trajectory that it found.

    Attributes:
        name: The name of the game, task or function.
        planner: The planner's name.
        seed: The seed that gives this run again.
        settings: The planner's options and limits.
        best_reward: The game's own unclipped score at the end of the best trajectory; for a
            function, its best value.
        best_position: For a function, the point with that value.
        frames: Every frame, simulator step or function evaluation that the search spent.
        stop_reason: Why the search ended.
        terminated: Whether the best trajectory ends its episode by the game's own rules.
        truncated: Whether it ends at a cap on the episode's length.
        foresaw_luck: Whether the score rests on chance that the search could see in advance or try
            again. `evaluate` then tells what the actions are worth.
        confirmed: Whether a replay, or a new evaluation, has given the score. Only a run that was
            taken during a search, or after a failure that ruled this out, has False.
        fingerprint: Tells this task, planner and settings from others; None in older files.
        history: A row per epoch. `Report` explains each column.
        trajectory: A row per move: its `action`, `dt`, `frames` and `reward`, and the `score`
            after it. With `clone_seeds=False`, `noise` is the seed of the move's chance. For a
            function, a row per improvement, whose `action` is the new best point.
        changes: A row per setting that was steered during the search: `epoch` (the last one
            before the change), `setting` and `value`.
        episode_seed: The seed of the reset at which the trajectory begins. It is `seed`, unless
            the search went on from a run with another.
        versions: The versions of swarm_viz, Python and the simulators' libraries that made it.
    """

    @property
    def moves(self) -> pd.DataFrame:
        """A row for each recorded move of the search, the dead branches too, indexed by `move`.

        A long search keeps its best line, and the moves around up to 128 of its epochs. Beside the
        columns of `trajectory`, it has:

        - `parent`: the move before, or 0 at the start.
        - `on_best_line`: whether the move is a part of the result.
        - `outcome`: "went_on", "lost_points", "lost_life", "goal", "time_limit", "lost_game",
            "ended" (the task does not say whether well), "out_of_bounds" or "invalid".
        - `decision` and `reason`: what the planner then did with the walker, and why. They are
            missing where it does not say.

        What an older file does not say is "unknown".
        """
        return moves_table(recording_of(self))

    # A function's result, under SciPy's names.

    @property
    def x(self) -> Array | None:
        """`best_position`: the best feasible point of a function; None if none was found."""
        return self.best_position

    @property
    def fun(self) -> float:
        """`best_reward`: the function's value at `x`."""
        return self.best_reward

    @property
    def nfev(self) -> int:
        """`frames`: how many points were evaluated."""
        return self.frames

    @property
    def success(self) -> bool:
        """Whether a function's search found a feasible point, and ended as it was asked to.

        With a `tol` it must have converged, or have reached its `reward_limit`. Without, spending
        the budget counts too. On a noisy function the mean itself must meet a `tol` or a
        `reward_limit`. Nothing can promise that no lower value exists.
        """
        if self.task.scoring.path_matters:
            raise AttributeError(f"{self.name} is no function, so see stop_reason, not success.")
        return is_success(self)

    def save(self, path: PathLike) -> Path:
        """Write the run to one small file, at exactly `path`, and return that. `load` reads it."""
        return file_format.save(self, path)

    def to_gif(
        self,
        path: PathLike,
        *,
        speed: float | None = None,
        fps: float = 20,
        scale: int | None = None,
        search: bool | None = None,
        progress: bool = True,
    ) -> Path:
        """Write the best trajectory, or the search, as a looping GIF, and return its path.

        Args:
            path: The file to write.
            speed: How many times faster than real time; by default what fits into a minute.
            fps: Pictures a second, up to 50.
            scale: How many times to enlarge each pixel; by default up to about 500 pixels a side.
            search: Show the recorded search with its futures, which is the default for a
                function. `speed` and `scale` then multiply its usual pace and size.
            progress: Show a progress bar.
        """
        return Path(self._videos(search).to_gif(self, path, speed, fps, scale, progress))

    def to_mp4(
        self,
        path: PathLike,
        *,
        speed: float = 1,
        fps: float = 30,
        scale: int | None = None,
        search: bool | None = None,
        progress: bool = True,
    ) -> Path:
        """Like `to_gif`, as H.264 and by default in real time. It needs the `mp4` extra."""
        return Path(self._videos(search).to_mp4(self, path, speed, fps, scale, progress))

    def _videos(self, search: bool | None) -> ModuleType:
        is_search = not self.task.scoring.path_matters if search is None else flag("search", search)
        return _display("search_video") if is_search else video

    def to_frames(
        self, path: PathLike, *, every: int = 1, scale: int = 1, progress: bool = True
    ) -> Path:
        """Fill a new folder with the exact picture after each `every`-th step, as `000000.png`."""
        return video.to_frames(self, path, every, scale, progress)

    def to_html(
        self,
        path: PathLike,
        *,
        speed: float | None = None,
        plots: Any = None,
        progress: bool = True,
    ) -> Path:
        """Write one page that works offline, with the search, the video and the settings.

        By default `speed` fits the video into three minutes. `plots` is as for `view`.
        """
        page: Path = _display("html_report").to_html(self, path, speed, plots, progress)
        return page

    @overload
    def transitions(
        self, *, preprocessor: Any = ..., deepmind: Any = ..., episode_id: int = ...
    ) -> pd.DataFrame: ...

    @overload
    def transitions(
        self,
        batch_size: int,
        *,
        preprocessor: Any = ...,
        deepmind: Any = ...,
        episode_id: int = ...,
    ) -> Iterator[pd.DataFrame]: ...

    def transitions(
        self,
        batch_size: int | None = None,
        *,
        preprocessor: Any = None,
        deepmind: bool | Mapping[str, Any] = False,
        episode_id: int = 0,
    ) -> pd.DataFrame | Iterator[pd.DataFrame]:
        """Replay the best trajectory, and return a row per step of the simulator.

        The columns are `episode_id`, `t`, `observation`, `action`, `reward`, `next_observation`,
        `prev_action` and `prev_reward` (zero at the start), `terminated`, `truncated` and
        `frames`. The last row is `truncated` unless the episode ends by its own rules.

        Args:
            batch_size: Return an iterator of tables of this many rows, to keep memory flat.
            preprocessor: Changes each observation: a function, a preprocessor or its class, or
                True for the one that `get_preprocessor` picks.
            deepmind: Pass screens and rewards through `wrap_deepmind`: True, or a dict of its
                options. In Atari games a row is then up to four frames of one action.
            episode_id: The value of that column.
        """
        return transitions(self, batch_size, preprocessor, deepmind, episode_id)

    def to_parquet(self, path: PathLike, **options: Any) -> Path:
        """Write the transitions to a Parquet file. `swarm_viz.to_parquet` has the options."""
        return datasets.to_parquet(self, path, **options)

    def to_minari(self, dataset_id: str, **options: Any) -> Path:
        """Make a Minari dataset of the transitions. `swarm_viz.to_minari` has the options."""
        return datasets.to_minari(self, dataset_id, **options)

    def view(self, plots: Any = None) -> "ReplayViewer":
        """Return timelines of the search and the best line, which a notebook plays and scrubs.

        Args:
            plots: The search's panels, as for `Dashboard`, whose functions get a Run here. An
                empty list leaves the search out, which is quick and makes a small notebook.
        """
        viewer: ReplayViewer = _display("replay_viewer").ReplayViewer(self, plots)
        return viewer

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, str]:
        if not in_notebook():  # A terminal has no use for a picture that takes seconds.
            return {}
        return dict(_display("replay_viewer").summary_bundle(self))

    def _mime_(self) -> tuple[str, str]:
        """Only marimo asks for this."""
        return "text/html", _display("replay_viewer").summary_bundle(self)["text/html"]


def _display(module: str) -> ModuleType:
    """Load a view on first use, as pandas loads its plotting: results must not depend on it."""
    return importlib.import_module(f"swarm_viz.view.dashboard.{module}")


def load(path: PathLike, env: Any = None, *, trust: bool = False) -> Run:
    """Read a run that `Run.save` wrote, or a checkpoint as the run so far. It runs no code.

    Args:
        path: The file.
        env: The simulator or `Function` that the run was made on, or a function that makes it.
            Only replays and exports need it, and only if it is your own: a file holds no code.
        trust: Allow the replay of a run that starts at a pickled state. A pickle can run any
            code, so allow it only for files of your own.

    Raises:
        RunFileError: If the file is empty, cut, foreign, damaged, too large or of a newer version.
    """
    _refuse_objective(env)
    with open_archive(as_path(path)) as archive:
        fields = file_format.read_fields(archive, flag("trust", trust))
    if env is None:
        return Run(**fields)
    world = environment_for(env, fields["_spec"], fields["versions"].get("swarm_viz"))
    factory = env if is_factory(env) else None
    return Run(**fields, _env_maker=partial(copy_environment, world, factory))


def _refuse_objective(env: Any) -> None:
    if inspect.isfunction(env):
        try:
            inspect.signature(env).bind()
        except TypeError:
            raise TypeError(
                f"env must be a simulator, or a function that makes one from no arguments. For an "
                f"objective, pass env=Function({env.__name__}, bounds)."
            ) from None
