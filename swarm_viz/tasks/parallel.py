"""A simulator that brings its own workers."""

from collections.abc import Mapping, Sequence
from typing import Any

from swarm_viz.swarm.checks import whole_number
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.simulator_registry import as_simulator
from swarm_viz.tasks.simulators.base import Simulator, Step, Transition
from swarm_viz.tasks.simulators.batches import Move, play_moves_on
from swarm_viz.tasks.workers.pool import Pool
from swarm_viz.tasks.workers.process import usable_cores, worker_count


class ParallelEnvironment(Simulator):
    """A simulator whose batches of moves are spread over worker processes.

    A planner on it uses `n_workers` workers, just as if it had been given `workers=`. Single
    steps run in this process.

    Args:
        name: A game's name or id, a Gymnasium id, a simulator, or a function that makes one.
        n_workers: How many processes to use; by default, one per usable core.
        **options: Passed on, with a name, to the simulator: `clone_seeds=False`, say.

    Attributes:
        simulator: The copy of the simulator that lives in this process.
    """

    def __init__(self, name: Any, n_workers: int | None = None, **options: Any) -> None:
        self.n_workers = worker_count("n_workers", n_workers) or usable_cores()
        factory = name if callable(name) else None
        self.simulator = as_simulator(factory() if factory else name, factory, **options)
        self._pool: Pool | None = None
        self._moves_played = 0
        for shared in ("name", *Simulator.__annotations__.keys() - {"start_info", "_fixed_starts"}):
            setattr(self, shared, getattr(self.simulator, shared))

    @property
    def _env(self) -> Simulator:
        return self.simulator

    @property
    def unwrapped(self) -> Simulator:
        return self.simulator.unwrapped

    @property
    def ale(self) -> Any:
        """For an Atari game, the emulator in this process."""
        return self.simulator.ale  # type: ignore[attr-defined]

    def step_batch(
        self, actions: Sequence[Any], states: Sequence[Any], dt: int | Sequence[int] = 1
    ) -> list[Step]:
        """Play `actions[i]` from `states[i]` on the workers, which stay until `close`."""
        holds = list(dt) if hasattr(dt, "__len__") else [dt] * len(actions)  # type: ignore[arg-type]
        if not len(actions) == len(states) == len(holds):
            raise ValueError(
                f"Got {len(actions)} actions, {len(states)} states and {len(holds)} values of dt; "
                "give one of each per move."
            )
        if self._pool is None:
            simulator = self.simulator
            self._pool = Pool(lambda: simulator, self.n_workers)
        moves = [
            Move(state, action, whole_number("dt", hold, 1), self._moves_played + index)
            for index, (state, action, hold) in enumerate(zip(states, actions, holds, strict=True))
        ]
        self._moves_played += len(moves)
        return play_moves_on(self._pool, moves, encode=False)

    def restart(self, seed: int | None) -> Any:
        return self.simulator.restart(seed)

    def advance(self, action: Any) -> Transition:
        return self.simulator.advance(action)

    def step(self, action: Any, state: Any = None, dt: int = 1) -> Step:
        return self.simulator.step(action, state, dt)

    def get_state(self) -> Any:
        return self.simulator.get_state()

    def set_state(self, state: Any) -> None:
        self.simulator.set_state(state)

    def hold(self, action: Any, dt: int) -> Transition:
        return self.simulator.hold(action, dt)

    def reseed(self, seed: int) -> None:
        self.simulator.reseed(seed)

    def encode(self, observation: Any) -> Any:
        return self.simulator.encode(observation)

    def spec(self) -> dict[str, Any] | None:
        return self.simulator.spec()

    def render(self) -> Array | None:
        return self.simulator.render()

    def render_position(self) -> Sequence[float] | None:
        return self.simulator.render_position()

    def _camera_travel(self) -> tuple[float, float]:
        return self.simulator._camera_travel()

    def observation_and_info(self) -> tuple[Any, Mapping[str, Any]] | None:
        return self.simulator.observation_and_info()

    def close(self) -> None:
        """End the workers. The next batch starts new ones."""
        if self._pool is not None:
            self._pool.close()
            self._pool = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_pool": None}
