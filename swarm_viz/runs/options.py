"""The options that every planner takes, and the limits among them."""

from dataclasses import dataclass, fields
from typing import Any, TypedDict

from swarm_viz.runs.paths import PathLike, as_path
from swarm_viz.runs.start import Start, as_start
from swarm_viz.runs.tracking import Track, checked_track
from swarm_viz.swarm.checks import whole_number
from swarm_viz.swarm.limits import Limits, time_limit
from swarm_viz.swarm.quantities import Shaping, Source
from swarm_viz.swarm.reports import BUDGETS
from swarm_viz.tasks.workers.process import worker_count

MAX_SEED = 2**63 - 1
# The options that tell one run from another, or where it runs, but not one method from another.
PER_RUN = ("seed", "workers", "worker_timeout")
LIMITS = (*BUDGETS, "max_episode_frames", "reward_limit")
GIVEN_ONLY = ("start", "track", "shaping")


class PlannerOptions(TypedDict, total=False):
    """The keywords that every planner, `plan` and `watch` take. All are optional.

    Attributes:
        seed: Fixes the result. Without one, each run draws a seed and records it.
        max_frames: Stop after spending this many frames, simulator steps or evaluations.
        max_epochs: Stop after this many epochs.
        max_seconds: Stop after this much time.
        reward_limit: Stop when the best score reaches this (falls to it, when minimising).
        max_episode_frames: The longest that a trajectory may be.
        workers: How many processes play the moves; 1 plays them in this one. By default the
            usable cores are used as soon as that pays. It never changes the result.
        worker_timeout: Seconds after which a silent worker is replaced; 300 by default.
        checkpoint: A file in which to keep the search. If it exists, the search goes on from it.
        start: Where to begin, instead of at a reset. A `Run` or its file: go on from the end of
            its best line. Or a state of the simulator, or a function's point.
        track: Your own quantities, for each walker and in the history: a list of keys of the
            info, or a dict from names to such keys or to functions of `(n, ...)` observations.
        shaping: Takes States with the tracked quantities and `observs`, and gives `(n,)` numbers
            to add to the rewards that walkers are compared by. No score includes them.
    """

    seed: int | None
    max_frames: float | None
    max_epochs: float | None
    max_seconds: float | None
    reward_limit: float | None
    max_episode_frames: float | None
    workers: int | None
    worker_timeout: float | None
    checkpoint: PathLike | None
    start: Any
    track: Track | None
    shaping: Shaping | None


@dataclass(kw_only=True)
class Options(Limits):
    """`PlannerOptions`, checked."""

    seed: int | None = None
    workers: int | None = None
    worker_timeout: float | None = 300.0
    checkpoint: PathLike | None = None
    start: Start | None = None
    track: dict[str, Source] | None = None
    shaping: Shaping | None = None

    def __post_init__(self) -> None:
        self.workers = worker_count("workers", self.workers)
        self.start = as_start(self.start)
        self.track = checked_track(self.track)
        if self.shaping is not None and not callable(self.shaping):
            raise TypeError(
                f"shaping must be a function like `lambda walkers: walkers.height`, got "
                f"{self.shaping!r}."
            )
        if self.checkpoint is not None:
            as_path(self.checkpoint, "checkpoint")
        if self.seed is not None:
            self.seed = whole_number("seed", self.seed, 0, MAX_SEED)
        super().__post_init__()
        self.worker_timeout = time_limit("worker_timeout", self.worker_timeout)

    @classmethod
    def names(cls) -> list[str]:
        """The keywords."""
        return [option.name for option in fields(cls)]

    def settings(self) -> dict[str, Any]:
        """Return the options for the record. Those that change the task stand only if given."""
        settings = {"seed": self.seed, **vars(self)}
        del settings["checkpoint"]  # A local path is no part of a result that gets shared.
        settings["start"] = self.start and self.start.setting()
        settings["track"] = self.track and list(self.track.items())
        return {k: v for k, v in settings.items() if v is not None or k not in GIVEN_ONLY}
