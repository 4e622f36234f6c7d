"""A user's batched world as planners see it: with one start, held actions and a simulator."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from swarm_viz.swarm.checks import whole_number
from swarm_viz.swarm.states import Array, States, StatesEnv
from swarm_viz.tasks.environment import Environment
from swarm_viz.tasks.simulated import SimulatorEnv
from swarm_viz.tasks.simulators.batched import BatchedSimulator
from swarm_viz.tasks.simulators.batches import start_at, start_episode
from swarm_viz.tasks.simulators.validation import check_snapshots

_SUMMED = ("rewards", "points", "frames")


class BatchedEnv(Environment):
    """Plays a user's `Environment` so that every line can be played again.

    All walkers begin at one start, and a held action is played step by step.
    """

    simulator: BatchedSimulator

    def __init__(self, world: Environment) -> None:
        # The simulator stays with the world, as it remembers the outcome of its check.
        simulator = vars(world).get("_as_simulator")
        if simulator is None or simulator.world is not world:
            simulator = vars(world)["_as_simulator"] = BatchedSimulator(world)
        simulator.copy_settings()
        self._world, self.simulator = world, simulator
        self.name, self.action_space = world.name, world.action_space
        self.usual_hold, self.frames_per_step = world.usual_hold, world.frames_per_step
        self.frames_per_restore = world.frames_per_restore
        self.frames_at_start = world.frames_at_start

    def _check_snapshots(self, steps: int) -> None:
        if steps:
            check_snapshots(self.simulator, steps, self._seed or 0)

    def reset(self, batch_size: int = 1) -> StatesEnv:
        start_episode(self.simulator, self._seed)
        return self._copies(batch_size)

    def reset_to(self, state: Any, batch_size: int = 1) -> StatesEnv:
        start_at(self.simulator, self._seed, state)
        walkers = self._copies(batch_size).update(rewards=0, frames=0)
        if walkers.oobs.any():
            raise ValueError(f"The episode of {self.name} is over at start; pass an earlier state.")
        return walkers

    def _walker_here(self, observation: Any, info: Mapping[str, Any]) -> StatesEnv:
        return self._copies(1).update(rewards=0, frames=0)

    def step(self, model_states: States, env_states: States) -> StatesEnv:
        assert isinstance(env_states, StatesEnv)
        dt = model_states.dt
        longest = int(dt.max())
        moves = model_states if longest == 1 else model_states.copy().update(dt=1)
        walkers = self.simulator.step_all(moves, env_states)
        held_for = np.ones(walkers.n, int)
        for played in range(1, longest):
            holding = (dt > played) & ~walkers.oobs
            if "action_masks" in walkers:
                columns = moves.actions - int(getattr(self.action_space, "start", 0))
                holding &= walkers.action_masks[np.arange(walkers.n), columns].astype(bool)
            held_for += holding
            if holding.all():
                walkers = self._hold_on(moves, walkers)
            elif len(rows := np.flatnonzero(holding)):
                held = self._hold_on(moves.take(rows), walkers.take(rows))
                places = np.arange(walkers.n)
                places[rows] = walkers.n + np.arange(len(rows))
                walkers = StatesEnv.concat([walkers, held]).take(places)
        return walkers.update(steps_held=held_for) if "action_masks" in walkers else walkers

    def as_played(self, actions: Array) -> Array:
        return self._world.as_played(actions)

    def use_workers(
        self, workers: int | None, timeout: float | None, factory: Callable[[], Any] | None
    ) -> None:
        self._world.use_workers(workers, timeout, factory)

    def close(self) -> None:
        self._world.close()

    def _copies(self, batch_size: int) -> StatesEnv:
        rows = np.zeros(whole_number("batch_size", batch_size, 1), int)
        return self.simulator.get_state().take(rows)

    def _hold_on(self, moves: States, walkers: StatesEnv) -> StatesEnv:
        moved = self.simulator.step_all(moves, walkers)
        for name in _SUMMED:
            if name in moved:
                moved[name][:] += walkers[name]
        return moved


def as_playable(env: Environment) -> Environment:
    """Return the environment through which planners, replays and pictures use `env`."""
    is_ready = isinstance(env, SimulatorEnv | BatchedEnv) or not env.scoring.path_matters
    return env if is_ready else BatchedEnv(env)
