"""A swarm at one moment, as plots see it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from swarm_viz.runs.origin import Origin
from swarm_viz.runs.recording import Moment, Recording, Table, kept_rows, stacked
from swarm_viz.runs.run_data import RunData, last_walkers
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import HISTORY_COLUMNS, Phase, Report
from swarm_viz.swarm.states import Array, StatesEnv, StatesModel, StatesWalkers
from swarm_viz.swarm.tree import Tree
from swarm_viz.tasks.environment import Environment
from swarm_viz.tasks.simulators.base import Simulator
from swarm_viz.tasks.simulators.batches import detached, start_episode
from swarm_viz.tasks.simulators.pictures import to_rgb
from swarm_viz.view.futures.fan import Fan
from swarm_viz.view.futures.tracer import Tracer

NO_PICTURES = (
    "This task has no pictures: it needs a simulator with `render`. A saved run on your own "
    "simulator needs sv.load(path, env=...)."
)


@dataclass(frozen=True)
class Scene:
    """The walkers after an epoch, or after one of its phases.

    Attributes:
        population: The walkers after their move and before cloning.
        report: The report of the last whole epoch, if there is one.
        phase: The phase that has just ended; None at the end of an epoch.
        tree: The walkers' ancestry, and the latest dead branches.
        best_node: Where the best line ends in the tree, if that is known.
        best_position: For a function, its best point so far.
        latest: The ids of the search's latest moves.
        figures: Those of the walkers of the last few epochs, as a recording has them. These
            walkers come last.
        origin: Where every line begins.
    """

    population: Population
    report: Report | None
    phase: Phase | None
    tree: Tree
    best_node: int | None
    best_position: Array | None
    latest: Array = field(default_factory=lambda: np.zeros(0, int))
    figures: Sequence[Table] = ()
    origin: Origin = field(default_factory=lambda: Origin(0))

    def fan(self, depth: int, best_line: bool = False) -> Fan | None:
        """Return the last `depth` moves of the leading line, and those around it, if there are any.

        Args:
            depth: How many moves to look back.
            best_line: Take the best line even if the walkers have left it long ago.
        """
        if len(self.tree) == 1:
            return None
        states, alive = self.population.walkers_states, self.population.alive
        end = int(states.nodes[np.lexsort((states.virtual_rewards, alive))[-1]])
        known = self.tree.known(np.array([end, -1 if self.best_node is None else self.best_node]))
        is_near = self.best_node in states.nodes[alive] or (
            best_line and self.best_node in self.latest
        )
        if not len(known):
            return None
        end = int(known[-1 if is_near else 0])
        rows = kept_rows(len(alive))
        others = np.concatenate([self.latest, states.nodes[rows]])
        fan = Fan.of(self.tree, end, depth, others, states.nodes[rows][alive[rows]])
        return fan if len(fan) else None

    def figure_of(self, nodes: Array, name: str) -> Array:
        """Return a figure of the walkers that were at these nodes; NaN where it is not kept."""
        table = stacked(self.figures)
        if name not in table:
            return np.full(len(nodes), np.nan)
        known = dict(zip(table["nodes"].tolist(), table[name].tolist(), strict=True))
        return np.array([known.get(node, np.nan) for node in nodes.tolist()], float)


def recorded_scene(run: RunData, recording: Recording, moment: Moment) -> Scene:
    """Return a moment of a run. The last one has all its walkers, unless the run was loaded."""
    figures = recording.walkers_until(moment)
    walkers = last_walkers(run) if moment is recording.moments[-1] else None
    if walkers is None:
        own, observs = dict(figures[-1]), recording.observs[moment.epoch]
        n, alive, _ = len(observs), own.pop("alive"), own.pop("position")
        ends = StatesEnv(n, observs=observs, oobs=~alive)
        walkers = Population(ends, StatesModel(n), StatesWalkers(n, **own))
    row = {name: run.history[name].iloc[moment.epoch - 1].item() for name in HISTORY_COLUMNS}
    position = run.best_position
    if position is not None and moment is not recording.moments[-1]:
        gaps = np.abs(run.trajectory["score"].to_numpy() - row["best_reward"])
        position = (
            None
            if np.isnan(gaps).all()
            else np.asarray(run.trajectory["action"].iloc[gaps.argmin()])
        )
    report, latest = Report(**row, population=walkers), recording.latest_moves(moment)
    parts = recording.tree, moment.best_node, position, latest, figures, run.task.origin
    return Scene(walkers, report, None, *parts)


class Renderer:
    """A copy of a planner's environment, for pictures that must not disturb the search."""

    def __init__(self, make: Callable[[], Environment | None]) -> None:
        self._make = make
        self._tracer: tuple[Origin, Tracer] | None = None

    @cached_property
    def env(self) -> Environment | None:
        """The copy, made on first use; None if there is no way to make one."""
        return self._make()

    @cached_property
    def simulator(self) -> Simulator | None:
        """Its simulator, if it has one that gives pictures."""
        simulator = None if self.env is None else self.env.simulator
        if simulator is None:
            return None
        start_episode(simulator, 0)
        return None if simulator.render() is None else simulator

    @cached_property
    def needs_spotting(self) -> bool:
        """Whether it has pictures, and does not say where the player is in them."""
        return self.simulator is not None and self.simulator.render_position() is None

    def tracer(self, origin: Origin) -> Tracer:
        """Return the tracer of the search that has this origin."""
        if self.simulator is None:
            raise ValueError(NO_PICTURES)
        if self._tracer is None or self._tracer[0] is not origin:
            self._tracer = origin, Tracer(self.simulator, origin)
        return self._tracer[1]

    def pictures(self, scene: Scene, most: int) -> list[Array]:
        """Return the screens of up to `most` walkers; of living ones, if there are any."""
        simulator, walkers = self.simulator, scene.population
        if simulator is None:
            raise ValueError(NO_PICTURES)
        rows = np.flatnonzero(walkers.alive) if walkers.alive.any() else np.arange(walkers.n)
        if "states" not in walkers.env_states:
            tracer, nodes = self.tracer(scene.origin), walkers.walkers_states.nodes[rows[:most]]
            return [tracer.picture(scene.tree, node) for node in nodes.tolist()]
        states = (simulator.state_of(walkers.env_states, row) for row in rows[:most].tolist())
        return [to_rgb(simulator.render_state(detached(state))) for state in states]
