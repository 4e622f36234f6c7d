"""A user's batched world as planners see it."""

from collections.abc import Callable, Mapping
from typing import Any

from swarm_viz.swarm.states import Array, States, StatesEnv
from swarm_viz.tasks.environment import Environment
from swarm_viz.tasks.simulated import SimulatorEnv
from swarm_viz.tasks.simulators.batched import BatchedSimulator, copy_settings
from swarm_viz.tasks.simulators.batches import start_at, start_episode
from swarm_viz.tasks.simulators.validation import check_snapshots


class BatchedEnv(Environment):
    """Gives a `BatchedSimulator` the interface of an `Environment`, and adds no rule of its own."""

    simulator: BatchedSimulator

    def __init__(self, world: Environment) -> None:
        self._world = world
        self.simulator = BatchedSimulator.of(world)
        copy_settings(world, self)
        self.usual_hold = world.usual_hold

    def _check_snapshots(self, steps: int) -> None:
        if steps:
            check_snapshots(self.simulator, steps, self._seed or 0)

    def reset(self, batch_size: int = 1) -> StatesEnv:
        start_episode(self.simulator, self._seed)
        return self.simulator.walkers_here(batch_size)

    def reset_to(self, state: Any, batch_size: int = 1) -> StatesEnv:
        start_at(self.simulator, self._seed, state)
        walkers = self.simulator.walkers_here(batch_size)
        if walkers.oobs.any():
            raise ValueError(f"The episode of {self.name} is over at start; pass an earlier state.")
        return walkers

    def _walker_here(self, observation: Any, info: Mapping[str, Any]) -> StatesEnv:
        return self.simulator.walkers_here(1)

    def step(self, model_states: States, env_states: States) -> StatesEnv:
        assert isinstance(env_states, StatesEnv)
        return self.simulator.hold_all(model_states, env_states)

    def as_played(self, actions: Array) -> Array:
        return self._world.as_played(actions)

    def use_workers(
        self, workers: int | None, timeout: float | None, factory: Callable[[], Any] | None
    ) -> None:
        self._world.use_workers(workers, timeout, factory)

    def close(self) -> None:
        self._world.close()


def as_playable(env: Environment) -> Environment:
    """Return the environment through which planners, replays and pictures use `env`."""
    is_ready = isinstance(env, SimulatorEnv | BatchedEnv) or not env.scoring.path_matters
    return env if is_ready else BatchedEnv(env)
