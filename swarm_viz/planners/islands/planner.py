"""Swarms on islands, which search on their own and now and then trade walkers."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from swarm_viz.planners.base import Planner, runner_of
from swarm_viz.planners.islands.exchange import Island, choose_migrants, side_by_side
from swarm_viz.planners.islands.task import (
    IslandHost,
    IslandResult,
    IslandTask,
    bind_model,
    make_swarm,
    unpack,
)
from swarm_viz.runs.options import GIVEN_ONLY, Options, PlannerOptions
from swarm_viz.runs.run_data import RunData, portable
from swarm_viz.runs.searches.lines import TaskSearch
from swarm_viz.swarm.checks import whole_number
from swarm_viz.swarm.observer import Observer
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import BUDGETS, Phase, Report, StopReason
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored
from swarm_viz.swarm.tree import Tree
from swarm_viz.tasks.environment import Environment
from swarm_viz.tasks.simulators.validation import findings_of
from swarm_viz.tasks.workers.base import (
    Executor,
    check_client,
    make_executor,
)

MAX_SWARMS = 10_000
_NODES_PER_TASK = 2**32
_ISLAND_COLUMNS = {"epoch": int, "frames": int, "island": int, "best_reward": float}


@dataclass(frozen=True)
class IslandTuning:
    """How often islands trade, unless they are told.

    Attributes:
        exchange_frames: About a second of Atari, against which a Dask task's 30 ms hardly count.
        least_exchanges: A small budget is cut into this many stretches.
        least_epochs: The fewest epochs of a stretch.
        most_epochs: The most epochs of a stretch, where only epochs are limited.
    """

    exchange_frames: int = 10_000
    least_exchanges: int = 20
    least_epochs: int = 3
    most_epochs: int = 30


@stored(
    "DistributedSwarm",
    state="n_swarms n_migrants exchange_epochs exchange_frames n_iters _island_rows",
    tuning=IslandTuning,
)
class DistributedSwarm(Planner):
    """Islands: copies of a swarm that search on their own, and then trade walkers.

    At each exchange an island takes in the best living walker of all, and some random walkers of
    another island, in place of its worst. One epoch of this planner, and so one report, is one
    exchange. A seed gives the same result in this process, on local workers and on a cluster.

    Args:
        swarm: A function that makes a planner. Its seed, `reward_limit`, `max_episode_frames`,
            `start`, `track` and `shaping` hold unless they are given here. Its budgets hold for
            each island, unless there is one here.
        n_swarms: How many islands there are.
        client: A Dask client or a scheduler's address. Without one, `workers` local processes
            are used: by default one per island, up to the usable cores.
        exchange_epochs: How many of its own epochs an island runs between exchanges.
        exchange_frames: Or how many frames it spends, which keeps uneven islands in step. By
            default 10,000, or a twentieth of its budget if that is less. An island with only
            a `max_epochs` trades every twentieth of that, within 3 to 30 epochs.
        n_migrants: How many walkers an island takes in at an exchange; 0 keeps islands apart.
        **options: The seed, limits and workers of the whole search: see `PlannerOptions`.

    Attributes:
        n_swarms: How many islands there are.
        n_iters: `n_swarms` times the exchanges so far.
    """

    tuning = IslandTuning()
    _not_saved = Planner._not_saved | {
        "_client",
        "_executor",
        "_example",
        "_islands",
        "_earlier_line",
    }

    def __init__(
        self,
        swarm: Callable[[], Planner],
        n_swarms: int = 2,
        *,
        client: Any = None,
        exchange_epochs: int | None = None,
        exchange_frames: int | None = None,
        n_migrants: int = 3,
        **options: Unpack[PlannerOptions],
    ) -> None:
        self.n_swarms = whole_number("n_swarms", n_swarms, 1, MAX_SWARMS)
        self.n_migrants = whole_number("n_migrants", n_migrants)
        self.exchange_epochs = _count_or_none("exchange_epochs", exchange_epochs)
        self.exchange_frames = _count_or_none("exchange_frames", exchange_frames)
        self._client = check_client(client)
        if not (isinstance(swarm, Planner) or callable(swarm)):
            raise TypeError(
                f"swarm must be a function that makes a planner, as in "
                f"swarm=lambda: Swarm('MsPacman'); got {swarm!r}."
            )
        self._factory = _giving(swarm) if isinstance(swarm, Planner) else swarm
        self._example = example = make_swarm(self._factory)
        if isinstance(example, DistributedSwarm):
            raise TypeError("An island cannot hold islands; raise n_swarms instead.")
        for name in ("seed", "reward_limit", "max_episode_frames", *GIVEN_ONLY):
            options.setdefault(name, getattr(example.options, name))  # type: ignore[misc]
        super().__init__(example.env, minimize=example.minimize, **options)
        self.env_factory = example.env_factory
        self._executor: Executor | None = None
        self._islands: list[Island] = []
        self._island_rows: list[Array] = []
        self.n_iters = 0

    @property
    def island_history(self) -> pd.DataFrame:
        """A row per exchange and island: `epoch`, `frames` (of all), `island`, `best_reward`."""
        rows = np.concatenate([np.zeros((0, len(_ISLAND_COLUMNS))), *self._island_rows])
        return pd.DataFrame(rows, columns=list(_ISLAND_COLUMNS)).astype(_ISLAND_COLUMNS)

    @cached_property
    def stream(self) -> Any:
        """A streamz DataFrame that gets the best `reward` at each exchange."""
        from swarm_viz.view.streams.rows import row_stream

        return row_stream({"reward": float}, index="exchange")

    @cached_property
    def frame_pipe(self) -> Any:
        """A HoloViews Pipe that gets the best walker's screen at each exchange."""
        from swarm_viz.view.streams.rows import frame_pipe

        return frame_pipe()

    def stream_progress(self, state: Any, observation: Any, reward: float) -> None:
        """Send the best walker to `stream` and `frame_pipe`. Override it to draw your own frame.

        It is called in this process after each exchange.

        Args:
            state: The walker's snapshot of the simulator, or its point.
            observation: What it sees.
            reward: Its score.
        """
        # Until someone asks for these they do not exist, and no plotting library is loaded.
        if "stream" in vars(self):
            index = [self.n_iters // self.n_swarms]
            self.stream.emit(pd.DataFrame({"reward": [reward]}, index=index))
        if "frame_pipe" in vars(self) and (screen := self.env.render_state(state)) is not None:
            self.frame_pipe.send(screen)

    def get_state(self) -> dict[str, Any]:
        # Other planners among the attributes, like a subclass's local swarm, are set-up.
        planners = {name for name, value in vars(self).items() if isinstance(value, Planner)}
        state = {name: value for name, value in super().get_state().items() if name not in planners}
        return state | {"islands": [island.to_data() for island in self._islands]}

    def set_state(self, state: Any) -> None:
        super().set_state({name: value for name, value in state.items() if name != "islands"})
        self._islands = [Island.from_data(island) for island in state["islands"]]

    def phases(self) -> Generator[Phase | Report, None, None]:
        if not isinstance(self.env, Environment):
            raise TypeError(
                f"{type(self).__name__} replaced self.env, which the search uses, with "
                f"{self.env!r}. Keep your own simulator under another name, like self.local_env."
            )
        return super().phases()

    def new_search(
        self, *arguments: Any, earlier: RunData | None = None, **options: Any
    ) -> TaskSearch:
        # Islands take over only the line of an earlier stretch: the coordinator keeps the rest.
        self._earlier_line = None
        if earlier is not None:
            line = replace(earlier, frames=0, history=earlier.history[:0], _recording=None)
            self._earlier_line = portable(line)
        return super().new_search(*arguments, earlier=earlier, **options)

    def begin(self) -> Population:
        self._islands = [Island() for _ in range(self.n_swarms)]
        self._island_rows = []
        self.n_iters = 0
        source: Any = getattr(vars(self).get("stream"), "stream", None)
        if hasattr(source, "runs"):
            source.runs += 1  # Its curves start afresh.
        if not self.env.scoring.path_matters:
            bind_model(self._example, self.random_state)
        return self.search.start(1)

    def play_epoch(self) -> Iterator[Phase]:
        # 1. The islands search. Nothing changes here until all have answered.
        ended = self._search_on_islands()

        # 2. Their moves join the one tree, in a fixed order, so the best of all can be replayed.
        results = {index: self._note(index, *ended[index]) for index in sorted(ended)}
        can_lose = any(result.can_lose for result in results.values())
        self.search.consider_islands([result.best for result in results.values()], can_lose)
        self.population = side_by_side({index: result.shown for index, result in results.items()})

        # 3. They trade walkers.
        offers = {
            i: result.emigrants for i, result in results.items() if result.emigrants is not None
        }
        migrants = choose_migrants(offers, self.n_swarms, self.search.sign, self.random_state)
        for island, newcomers in zip(self._islands, migrants, strict=True):
            island.migrants = newcomers

        self.n_iters += self.n_swarms
        rows = [
            (self.epoch + 1, self.frames, i, x.best_reward) for i, x in enumerate(self._islands)
        ]
        self._island_rows.append(np.array(rows))
        yield Phase.MOVE

    def _search_on_islands(self) -> dict[int, tuple[bytes, IslandResult]]:
        assert self._executor is not None
        tasks = self._tasks()
        arguments = [(task,) for task in tasks]
        self._is_between_epochs = True  # So a failure now costs no more than this exchange.
        with closing(self._executor.as_completed(IslandHost.play, arguments)) as answers:
            ended = {tasks[i].index: (state, unpack(result)) for i, (state, result) in answers}
        self._is_between_epochs = False
        return ended

    def _own_observers(self) -> list[Observer]:
        return [*super()._own_observers(), _ForIslands(self)]

    @property
    def _has_budget(self) -> bool:
        return any(getattr(self.options, name) is not None for name in BUDGETS)

    def _tasks(self) -> list[IslandTask]:
        """Share what is left of the budget equally among the islands that can go on."""
        whole = self.options
        own = self._example.options
        options = Options(
            seed=self.seed,
            reward_limit=whole.reward_limit,
            max_episode_frames=whole.max_episode_frames,
            **({} if self._has_budget else {name: getattr(own, name) for name in BUDGETS}),
        )
        frames, epochs = self._stretch(options)
        seconds = None
        if whole.max_seconds is not None:
            seconds = max(whole.max_seconds - self.clock.seconds, 0.0)

        active = [index for index, island in enumerate(self._islands) if island.can_go_on]
        tasks = []
        for rank, index in enumerate(active):
            island = self._islands[index]
            if whole.max_frames is not None:
                share = (int(self.search.frames_left) + len(active) - 1 - rank) // len(active)
                if share == 0:
                    break
                options = replace(options, max_frames=island.frames + share)
            task = IslandTask(
                index=index,
                earlier=self._earlier_line if island.state is None else None,
                state=island.state,
                options=options,
                seconds=seconds,
                arrivals=island.arrivals(self.search.tree),
                first_node=(self.n_iters + index + 1) * _NODES_PER_TASK,
                frames=frames,
                epochs=epochs,
                n_migrants=self.n_migrants,
            )
            tasks.append(task)
        return tasks

    def _stretch(self, own: Options) -> tuple[int, int]:
        """Return the fewest frames and epochs between exchanges, for islands with these limits."""
        if self.exchange_frames is not None or self.exchange_epochs is not None:
            return self.exchange_frames or 0, self.exchange_epochs or 1
        tuning = self.tuning
        share = (self.options.max_frames or 0) // self.n_swarms
        budget = share or own.max_frames
        if budget is not None:
            frames = min(tuning.exchange_frames, budget // tuning.least_exchanges)
            return frames, tuning.least_epochs
        if own.max_epochs is not None:
            epochs = own.max_epochs // tuning.least_exchanges
            return 0, int(np.clip(epochs, tuning.least_epochs, tuning.most_epochs))
        return tuning.exchange_frames, tuning.least_epochs

    def _note(self, index: int, state: bytes, result: IslandResult) -> IslandResult:
        island = self._islands[index]
        frames = result.frames - island.frames
        self.search.merge(result.new_nodes, result.legend, frames, result.invalid)
        runner_of(self).recorder.coverage.include(result.places, self.frames)
        island.note(state, result, has_own_budget=not self._has_budget)
        return result

    def dead_end(self) -> StopReason | None:
        if any(island.can_go_on for island in self._islands):
            return None
        merits = [self.search.sign * island.best_reward for island in self._islands]
        best = self._islands[int(np.argmax(np.nan_to_num(merits, nan=-np.inf)))]
        return StopReason(best.stop_reason or StopReason.ALL_DEAD)

    def _settings(self) -> dict[str, Any]:
        names = ("n_swarms", "n_migrants", "exchange_epochs", "exchange_frames")
        theirs = self._example._all_settings().items()
        island = {f"swarm.{name}": value for name, value in theirs if name not in Options.names()}
        own = {name: getattr(self, name) for name in names}
        return super()._settings() | own | {"swarm": type(self._example)} | island

    def _start_workers(self) -> None:
        simulator = self.search.env.simulator
        options = self.options
        shared = {name: getattr(options, name) for name in GIVEN_ONLY}
        factory = self._factory
        if simulator is not None and simulator._copies_an_env:
            # A pickle of the user's own env would lose its place and its settings.
            factory = _giving(self._example)
        self._executor = make_executor(
            partial(IslandHost, factory, findings_of(simulator), shared),
            self.n_swarms,
            workers=options.workers,
            timeout=options.worker_timeout,
            client=self._client,
            roms=simulator.roms if simulator else (),
        )

    def _stop_workers(self) -> None:
        executor = self._executor
        self._executor = None
        if executor is not None:
            executor.close()


class _ForIslands(Observer):
    """Keeps the moves that islands may go on from, and streams the best walker."""

    def __init__(self, planner: DistributedSwarm) -> None:
        self._planner = planner

    def on_epoch(self, report: Report) -> None:
        best = self._planner.search.best.env_states.take([0])
        self._planner.stream_progress(best.states[0], best.observs[0], report.best_reward)

    def nodes_to_keep(self, tree: Tree) -> list[Array]:
        return [island.nodes for island in self._planner._islands]


def _count_or_none(name: str, value: int | None) -> int | None:
    return None if value is None else whole_number(name, value, 1)


def _giving(planner: Planner) -> Callable[[], Planner]:
    return lambda: planner
