"""Environments that step a simulator once for each walker."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from swarm_viz.swarm.checks import whole_number
from swarm_viz.swarm.outcomes import Outcome
from swarm_viz.swarm.states import Array, States, StatesEnv, object_array
from swarm_viz.tasks.atari.game import AtariEnvironment
from swarm_viz.tasks.environment import Environment
from swarm_viz.tasks.outcomes import EndingRule, ending_rule, stated_ending
from swarm_viz.tasks.parallel import ParallelEnvironment
from swarm_viz.tasks.simulator_registry import as_simulator
from swarm_viz.tasks.simulators.actions import flat_space
from swarm_viz.tasks.simulators.base import Simulator, Step, mask_of
from swarm_viz.tasks.simulators.batches import (
    Move,
    detached,
    play_moves,
    play_moves_beside,
    play_moves_on,
    start_at,
    start_episode,
)
from swarm_viz.tasks.simulators.validation import (
    MOST_STEPS,
    check_snapshots,
    check_state,
    gives_masks,
)
from swarm_viz.tasks.workers.lazy_pool import LazyPool


class SimulatorEnv(Environment):
    """Moves each walker by restoring its state in a simulator and holding its action.

    Args:
        env: A simulator, or a name that stands for one.

    Attributes:
        simulator: The simulator that plays the moves in this process.
    """

    _action_spaces: ClassVar[tuple[type, ...]] = (spaces.Space,)

    def __init__(self, env: Any) -> None:
        self._env = as_simulator(env)
        parallel = self._env if isinstance(self._env, ParallelEnvironment) else None
        self.simulator: Simulator = parallel.simulator if parallel else self._env
        self._own_workers = parallel.n_workers if parallel else None
        self._workers = LazyPool(1, None, [])
        self._is_checked = False
        self.name = self.simulator.name
        self.action_space = flat_space(self.simulator.action_space)
        self.frames_per_step = self.simulator.frames_per_step
        self.frames_per_restore = self.simulator.frames_per_restore
        self.frames_at_start = self.simulator.frames_at_start
        if not isinstance(self.action_space, self._action_spaces):
            raise TypeError(
                f"{type(self).__name__} cannot play {self.name}, whose actions are "
                f"{self.action_space}. Planners take Discrete, MultiDiscrete and MultiBinary "
                "actions through DiscreteEnv, and a Box through ContinuousEnv."
            )

    def reset(self, batch_size: int = 1) -> StatesEnv:
        """Begin one episode and return `batch_size` copies of its start."""
        simulator = self.simulator
        if not self._is_checked:
            self._check_snapshots(MOST_STEPS)
        state, observation = start_episode(simulator, self._seed)
        self.frames_at_start = simulator.frames_at_start  # No-op starts make it depend on the seed.
        return self._first_walkers(state, observation, simulator.start_info, batch_size)

    def _check_snapshots(self, steps: int) -> None:
        if steps and not self.simulator.exact:
            check_snapshots(self.simulator, steps, self._seed or 0)
        self._is_checked = True

    def _draws_noise(self, states: StatesEnv) -> bool:
        return "noise" in states

    def reset_to(self, state: Any, batch_size: int = 1) -> StatesEnv:
        """Return `batch_size` walkers at one of the simulator's snapshots."""
        simulator = self.simulator
        if not self._is_checked:
            self._check_snapshots(MOST_STEPS)
        check_state(simulator, state)
        # Walkers are compared only after a move, so any observation of the right shape will do.
        stand_in = start_episode(simulator, self._seed)[1], simulator.start_info
        seen = start_at(simulator, self._seed, state)
        if seen is None and gives_masks(simulator):
            raise ValueError(
                f"{self.name} masks its actions, so to start at a state it must say which are "
                "allowed there: write its observation_and_info()."
            )
        observation, info = seen or stand_in
        if observation is None:
            observation = stand_in[0]
        return self._first_walkers(detached(simulator.get_state()), observation, info, batch_size)

    def _walker_here(self, observation: Any, info: Mapping[str, Any]) -> StatesEnv:
        state = self.simulator.get_state()
        kept = state if self.simulator.exact else detached(state)
        return self._first_walkers(kept, observation, info, 1)

    def step(self, model_states: States, env_states: States) -> StatesEnv:
        """Return the walkers after each holds its action for its `dt`."""
        n = env_states.n
        if model_states.n != n:
            raise ValueError(f"Got actions for {model_states.n} walkers, but states for {n}.")
        dt = model_states.dt.tolist() if "dt" in model_states else [1] * n
        foreseen = self.simulator.clone_seeds
        noise = np.zeros(n, int) if foreseen else self._noise(model_states)
        actions = self._checked(model_states.actions)
        moves = list(map(Move, env_states.states, actions, dt, noise.tolist()))
        if (pool := self._workers.pool) is None:
            steps = self._workers.timed(lambda: play_moves(self.simulator, moves, encode=True), n)
        elif self._workers.works_too:
            steps = play_moves_beside(pool, self.simulator, moves)
        else:
            steps = play_moves_on(pool, moves, encode=True)
        moved = self._collect(steps, env_states.observs.shape[1:])
        if np.count_nonzero(moved.oobs):
            stated = [self.ending(step.info) if step.terminated else 0 for step in steps]
            moved.update(stated_outcomes=np.array(stated, np.int8))
        if "action_masks" in moved:
            moved.update(
                steps_held=[s.info.get("steps_held", d) for s, d in zip(steps, dt, strict=True)]
            )
        return moved if foreseen else moved.update(noise=noise)

    def ending(self, info: Mapping[str, Any]) -> Outcome:
        """Return how the step with this info ended its episode, as far as the task says."""
        return stated_ending(info, self._ending_rule)

    @cached_property
    def _ending_rule(self) -> EndingRule:
        return ending_rule(self.simulator)

    def as_played(self, actions: Array) -> Array:
        return self.simulator.as_played(actions)

    def render_state(self, state: Any) -> Array | None:
        return self.simulator.render_state(detached(state))

    def use_workers(
        self, workers: int | None, timeout: float | None, factory: Callable[[], Any] | None
    ) -> None:
        self.close()
        simulator = self.simulator
        makers: list[Callable[[], Simulator]] = [lambda: simulator]
        if factory is not None:
            makers.append(lambda: _simulator_of(factory))
        # Any other simulator might crash or hang, which only a process of its own can survive.
        is_safe = simulator.crash_proof and self._own_workers is None
        self._workers = LazyPool(workers or self._own_workers, timeout, makers, works_too=is_safe)

    def close(self) -> None:
        self._workers.close()

    def spec(self) -> dict[str, Any] | None:
        return self.simulator.spec()

    def _checked(self, actions: Array) -> list[Any]:
        expected = (len(actions), *(self.action_space.shape or ()))
        if actions.shape != expected:
            raise ValueError(f"Expected actions of shape {expected}, found {actions.shape}.")
        return list(actions.tolist() if actions.ndim == 1 else actions.copy())

    def _noise(self, moves: States) -> Array:
        """Return a seed for each move's chance: a new one, unless a line is being played again."""
        if "recorded_noise" in moves:
            return moves.recorded_noise
        return self.random_state.integers(2**32, size=moves.n)

    def _first_walkers(
        self, state: Any, observation: Any, info: Mapping[str, Any], batch_size: int
    ) -> StatesEnv:
        seen = np.array(self.simulator.encode(observation))
        start = Step(state, seen, 0.0, False, False, {**info, **self._at_start()})
        return self._collect([start]).take(np.zeros(whole_number("batch_size", batch_size, 1), int))

    def _at_start(self) -> dict[str, Any]:
        return {"frames": 0, "points": 0.0}

    def _collect(self, steps: list[Step], shape: tuple[int, ...] | None = None) -> StatesEnv:
        states, observs, rewards, terminated, truncated, infos = zip(*steps, strict=True)
        ended = np.logical_or(terminated, truncated)
        stacked = self._stacked(observs, shape)
        return StatesEnv(
            len(steps),
            states=object_array(states),
            observs=stacked,
            rewards=rewards,
            oobs=ended,
            terminals=ended,
            truncations=ended & np.logical_not(terminated),
            frames=[info["frames"] for info in infos],
            points=[info["points"] for info in infos],
            step_infos=object_array(infos),
            **self._masks(infos),
        )

    def _stacked(self, observs: Sequence[Array], shape: tuple[int, ...] | None) -> Array:
        """Return the observations as one array. They must have the `shape` of earlier ones."""
        with suppress(ValueError):
            stacked = np.array(observs)
            stacked = stacked if stacked.size else np.zeros((len(observs), 1))  # Nothing to see.
            if shape in (None, stacked.shape[1:]):
                return stacked
        shapes = sorted({str(np.shape(seen)) for seen in observs} | {str(shape)})
        raise ValueError(
            f"The observations of {self.name} must have one shape, found {' and '.join(shapes)}. "
            "Pad them to the largest."
        )

    def _masks(self, infos: Sequence[dict[str, Any]]) -> dict[str, Any]:
        """Return the field `action_masks`, if the simulator gives masks."""
        space = self.action_space
        begins_late = not self.simulator.exact and any("action_mask" in info for info in infos)
        has_any = gives_masks(self.simulator) or begins_late
        if not has_any or not isinstance(space, spaces.Discrete):
            return {}
        masks = (mask_of(self.simulator.action_space, info) for info in infos)
        everything = np.ones(int(space.n), bool)
        return {"action_masks": [everything if mask is None else mask for mask in masks]}


def _simulator_of(factory: Callable[[], Any]) -> Simulator:
    made = factory()
    if not isinstance(made, SimulatorEnv):
        made = SimulatorEnv(as_simulator(made, factory))
    simulator: Simulator = made.simulator
    return simulator


class DiscreteEnv(SimulatorEnv):
    """A simulator with a finite set of actions, stepped for a whole swarm.

    Args:
        env: A simulator, or a name that stands for one.
    """

    _action_spaces = (spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)

    @property
    def n_actions(self) -> int:
        """How many actions there are."""
        if not isinstance(self.action_space, spaces.Discrete):
            raise AttributeError(f"The actions of {self.name} are {self.action_space}.")
        return int(self.action_space.n)


class AtariEnv(DiscreteEnv):
    """An Atari game, stepped for a whole swarm. Its StatesEnv also hold `lives`.

    Args:
        env: An `AtariEnvironment`, or a game's name.
    """

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        game = self.simulator.unwrapped
        if not isinstance(game, AtariEnvironment):
            raise TypeError(f"{self.name} is not an Atari game; use DiscreteEnv for it.")
        self._game = game
        self.usual_hold = game.usual_hold
        self._has_lives = False

    def ending(self, info: Mapping[str, Any]) -> Outcome:
        if self._has_lives and info["lives"] == 0:  # Some games go on for a while after the last.
            return Outcome.LOST_GAME
        return super().ending(info)

    def _at_start(self) -> dict[str, Any]:
        lives = self._game.ale.lives()
        self._has_lives |= lives > 0
        return {**super()._at_start(), "lives": lives}

    def _collect(self, steps: list[Step], shape: tuple[int, ...] | None = None) -> StatesEnv:
        return super()._collect(steps, shape).update(lives=[step.info["lives"] for step in steps])


class ContinuousEnv(SimulatorEnv):
    """A simulator whose actions lie in a box, stepped for a whole swarm.

    Args:
        env: A simulator, or a name that stands for one.
    """

    _action_spaces = (spaces.Box,)
