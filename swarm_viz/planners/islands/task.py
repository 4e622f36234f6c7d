"""One island's work between two exchanges, as a task that depends on its arguments alone."""

import copy
import pickle
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from swarm_viz.planners.base import Planner
from swarm_viz.planners.models.base import Model
from swarm_viz.runs.observers.coverage import Coverage
from swarm_viz.runs.observers.recorder import MOVES_OF_A_MOMENT
from swarm_viz.runs.options import Options
from swarm_viz.runs.run_data import RunData
from swarm_viz.runs.searches.points import PointSearch
from swarm_viz.swarm.decisions import Legend
from swarm_viz.swarm.observer import LatestMoves
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import Report, StopReason
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.batched import as_playable
from swarm_viz.tasks.objects import pickling
from swarm_viz.tasks.objects.containers import walkers_in
from swarm_viz.tasks.simulators.validation import adopt_findings
from swarm_viz.tasks.workers.heartbeat import heartbeat

_SAMPLE_BYTES = 32_768
_DRAWN_MOVES = LatestMoves(MOVES_OF_A_MOMENT)


def pack(value: Any) -> bytes:
    """Pickle and compress. Sibling emulator states shrink twentyfold; random floats do not."""
    data = pickling.dumps(value)
    sample = data[len(data) // 4 :][:_SAMPLE_BYTES]
    pays = len(data) < 10 * _SAMPLE_BYTES or len(zlib.compress(sample, 1)) < 0.8 * len(sample)
    return zlib.compress(data, 1 if pays else 0)


def unpack(data: bytes) -> Any:
    """Undo `pack`. Only for bytes from this search's own processes, never from a file."""
    return pickle.loads(zlib.decompress(data))


@dataclass(frozen=True)
class IslandTask:
    """What an island is to do until the next exchange.

    Attributes:
        index: Which island it is.
        earlier: The run whose line it begins with, if the search was carried over from one.
        state: Its packed progress; None if it has yet to begin.
        options: Its seed and limits.
        seconds: The time that the whole search has left, if that is limited.
        arrivals: Packed migrants and their tree nodes, if there are any.
        first_node: The start of a range of node ids that is this task's alone.
        frames: The least frames to spend.
        epochs: The least epochs to run.
        n_migrants: How many walkers to offer afterwards.
    """

    index: int
    earlier: RunData | None
    state: bytes | None
    options: Options
    seconds: float | None
    arrivals: bytes | None
    first_node: int
    frames: int
    epochs: int
    n_migrants: int


@dataclass(frozen=True)
class IslandResult:
    """What an island tells the coordinator. Nothing in it grows with the history.

    Attributes:
        frames: The frames that it has spent in all.
        epochs: The epochs that it ran in this task.
        invalid: The moves of this task that gave NaN or infinity.
        stop_reason: Why it cannot go on, if it cannot.
        new_nodes: The moves of this task that still matter, for the coordinator's tree.
        nodes_in_use: The nodes that it may go on from.
        places: Those that its walkers reached in this task; see `Coverage`.
        legend: The texts of its decisions.
        best: The end of its best line.
        can_lose: Whether it has seen points lost.
        shown: The walkers of its last report.
        emigrants: Its leader and some random living walkers; None if none lives.
    """

    frames: int
    epochs: int
    invalid: int
    stop_reason: StopReason | None
    new_nodes: dict[str, Array]
    nodes_in_use: Array
    places: Array
    legend: Legend
    best: Population
    can_lose: bool
    shown: Population
    emigrants: Population | None


def make_swarm(factory: Callable[[], Any]) -> Planner:
    """Call a user's factory, and check what it gives."""
    swarm = factory()
    if not isinstance(swarm, Planner):
        raise TypeError(
            f"The function passed as swarm gave {swarm!r}; it must give a planner, as in "
            "swarm=lambda: Swarm('MsPacman')."
        )
    return swarm


def bind_model(swarm: Planner, random_state: np.random.Generator) -> None:
    """Let a planner's model tell its environment which points of a function are legal."""
    if isinstance(model := getattr(swarm, "model", None), Model):
        model.bind(swarm.env, random_state)


class IslandHost:
    """A worker's cache: one environment, on which it can play any island.

    Args:
        factory: Makes an island's planner.
        findings: The outcome of the simulator's check in the coordinator.
        shared: The options that are the same in every task.
    """

    def __init__(self, factory: Callable[[], Any], findings: Any, shared: dict[str, Any]) -> None:
        self._factory = factory
        self._findings = findings
        self._shared = shared
        self._unused = self._new_swarm()
        self._begun: Planner | None = None

    def play(self, task: IslandTask) -> tuple[bytes, bytes]:
        """Do a task. Return the island's progress and its `IslandResult`, both packed."""
        task = replace(task, options=replace(task.options, **self._shared))
        swarm, coverage = self._island(task)
        search = swarm.search
        options = task.options
        if task.seconds is not None:
            options = replace(options, max_seconds=swarm.clock.seconds + task.seconds)
        swarm.options = options
        search.limit_to(options)
        if task.arrivals is not None:
            migrants, nodes = unpack(task.arrivals)
            for node in nodes:
                search.tree.merge(node)
            swarm.take_in(migrants)
        search.tree.skip_to(task.first_node)

        invalid_before = 0 if task.state is None else search.invalid
        epochs = 0
        shown = swarm.population
        last_frame = search.frames + task.frames
        for event in swarm.continue_search([*swarm._own_observers(), coverage, _DRAWN_MOVES]):
            heartbeat()
            if isinstance(event, Report):
                epochs += 1
                shown = event.population
                if search.frames >= last_frame and epochs >= task.epochs:
                    break

        result = IslandResult(
            frames=search.frames,
            epochs=epochs,
            invalid=search.invalid - invalid_before,
            stop_reason=swarm.reason_to_stop(),
            new_nodes=_hand_over_moves(swarm, shown, task.first_node),
            nodes_in_use=search.tree["id"],
            places=coverage.found()["place"].astype(np.int32),
            legend=search.legend,
            best=search.best,
            can_lose=search.can_lose,
            shown=shown,
            emigrants=_emigrants(swarm, task.n_migrants),
        )
        # The coordinator keeps the past, so that it need not travel.
        swarm.history.clear()
        if isinstance(search, PointSearch):
            search.forget_improvements()
        return pack(swarm.get_state()), pack(result)

    def _island(self, task: IslandTask) -> tuple[Planner, Coverage]:
        """Return the task's planner, where its last task ended, and what notes its places."""
        if task.state is None:
            return self._begin(task)
        if self._begun is None:  # A function's start costs evaluations, so make this one tiny.
            is_free = self._unused.env.scoring.path_matters
            options = task.options if is_free else replace(task.options, max_frames=1)
            self._begun = self._begin(replace(task, options=options))[0]
        swarm = self._copy(self._begun) or self._begin(task)[0]
        swarm.search.bind(swarm.seed, swarm.random_state)
        bind_model(swarm, swarm.random_state)
        swarm.set_state(unpack(task.state))
        return swarm, Coverage(swarm.search)

    def _begin(self, task: IslandTask) -> tuple[Planner, Coverage]:
        swarm = self._copy(self._unused) or self._new_swarm()
        swarm.options = task.options
        # The coordinator draws from stream 1.
        search = swarm.new_search(stream=2 + task.index, earlier=task.earlier)
        search.tree.skip_to(task.first_node)
        coverage = Coverage(search)
        swarm.begin_search([coverage])
        return swarm, coverage

    def _new_swarm(self) -> Planner:
        swarm = make_swarm(self._factory)
        adopt_findings(as_playable(swarm.env).simulator, self._findings)
        return swarm

    @staticmethod
    def _copy(swarm: Planner) -> Planner | None:
        """Copy all but the environment, so that no task sees what another left behind."""
        shared = (
            swarm.env,
            as_playable(swarm.env).simulator,
            swarm.env_factory,
            swarm.options.start,
        )
        try:
            return copy.deepcopy(swarm, {id(part): part for part in shared})
        except (TypeError, pickle.PicklingError):  # A model holds a lock or a session.
            return None


def _hand_over_moves(swarm: Planner, shown: Population, first_node: int) -> dict[str, Array]:
    """Return the new moves that still matter, and leave in the tree only who descends from whom."""
    tree = swarm.search.tree
    # Only the walkers in its state travel on to the next task.
    kept = [walkers.walkers_states.nodes for walkers in walkers_in(swarm.get_state())]
    in_use = tree.known(np.concatenate(kept))
    latest = _DRAWN_MOVES.nodes_to_keep(tree)
    tree.prune(np.concatenate([in_use, shown.walkers_states.nodes, *latest]))
    new_nodes = tree.nodes(since=first_node - 1)
    tree.shorten(in_use)
    return new_nodes


def _emigrants(swarm: Planner, n: int) -> Population | None:
    # Not the report's walkers: those may be a lookahead's, whose luck is no result.
    walkers = swarm.population
    search = swarm.search
    living = np.flatnonzero(walkers.alive)
    if n == 0 or len(living) == 0:
        return None
    states = walkers.walkers_states
    order = living[np.lexsort((states.episode_frames[living], search.sign * states.scores[living]))]
    others = swarm.random_state.choice(order[:-1], min(n, len(order)) - 1, replace=False)
    return walkers.take([order[-1], *others])
