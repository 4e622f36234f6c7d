"""Any Gymnasium env, as a simulator."""

import pickle
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import cloudpickle
import gymnasium
import numpy as np
from gymnasium import spaces

from swarm_viz.core.checks import choice, did_you_mean, flag, whole_number
from swarm_viz.core.states import Array
from swarm_viz.simulators.base import Simulator, Step, Transition
from swarm_viz.simulators.batches import detached
from swarm_viz.simulators.check import QUICK_STEPS, Examination
from swarm_viz.simulators.gym_drivers import CopyingDriver, Env, ReplayingDriver
from swarm_viz.simulators.gym_ids import find_gym_spec, gym_ids, is_safe_to_share, maker_of
from swarm_viz.simulators.gym_layers import has_own_snapshots, is_drawing_tool, layers_of
from swarm_viz.simulators.gym_render import draw


class GymEnvironment(Simulator):
    """A Gymnasium env with exact snapshots, wrappers included.

    Args:
        name: An id like `"CartPole-v1"`, an env, or a function that makes one.
        snapshots: `"copy"` saves each layer's attributes, or calls its own `get_state` if it has
            one. `"replay"` saves the seed and the actions, and plays them again. `"auto"` copies
            where that proves exact, and replays elsewhere.
        clone_seeds: Keep `np_random` in the state. With False, a planner cannot foresee it.
        autoreset: After `step` reports the end of an episode, begin a new one.
        seed: Seeds every episode. By default a planner's seed does.
        **env_options: Passed with an id to `gymnasium.make`: `max_episode_steps=1000`, say.

    Attributes:
        snapshots: `"copy"` or `"replay"`, whichever is in use.
    """

    def __init__(
        self,
        name: Any,
        *,
        snapshots: str = "auto",
        clone_seeds: bool = True,
        autoreset: bool = False,
        seed: int | None = None,
        **env_options: Any,
    ) -> None:
        wish = choice("snapshots", snapshots, ["auto", "copy", "replay"])
        self.clone_seeds = flag("clone_seeds", clone_seeds)
        self.autoreset = flag("autoreset", autoreset)
        self.seed = None if seed is None else whole_number("seed", seed)
        self._env_options = env_options if isinstance(name, str) else None
        env = self._obtain(name, env_options)
        if env.unwrapped.render_mode == "human":
            raise ValueError(
                f"{self.name} has render_mode='human', so a search would draw every step in a "
                "window. Make it without render_mode; watch() shows the best walker."
            )
        self.action_space, self.observation_space = env.action_space, env.observation_space
        self.frames_per_second = float(env.metadata.get("render_fps") or 30)
        layers = " ".join(type(layer).__name__ for layer in layers_of(env))
        self._tag = zlib.crc32(f"{self.name} {layers}".encode())
        self._choose_snapshots(env, wish)
        self.restart(self.seed)

    @property
    def env(self) -> Env:
        """The Gymnasium env that holds the present state."""
        return self._driver.env

    def restart(self, seed: int | None) -> Any:
        """Begin an episode and return its first observation."""
        return self._driver.reset(seed)[0]

    def advance(self, action: Any) -> Transition:
        """Play one step. Return `(observation, reward, terminated, truncated, info)`."""
        space = self.action_space
        if isinstance(space, spaces.Discrete):
            first = int(space.start)
            action = whole_number("action", action, first, first + int(space.n) - 1)
        elif isinstance(space, spaces.Box | spaces.MultiDiscrete | spaces.MultiBinary):
            action = np.array(action, space.dtype, ndmin=len(space.shape))
            if action.shape != space.shape:
                raise ValueError(
                    f"Expected an action of shape {space.shape}, found {action.shape}."
                )
        observation, reward, terminated, truncated, info = self._driver.step(action)
        # An env's own entries by these names mean something else than `Step.info` says.
        own = {"points": reward, "frames": 1}
        return observation, reward, terminated, truncated, {**info, **own}

    def step(self, action: Any, state: Any = None, dt: int = 1) -> Step:
        """Hold `action` for `dt` steps or until the episode ends, from `state` if one is given."""
        step = super().step(action, state, dt)
        if self.autoreset and (step.terminated or step.truncated):
            step = step._replace(observation=detached(step.observation))
            self.restart(None)
        return step

    def get_state(self) -> Any:
        """Return a snapshot."""
        return self._tag, self.snapshots, self._driver.save()

    def set_state(self, state: Any) -> None:
        """Return to a snapshot."""
        refusal = f"This is not a state of {self.name}; pass one from its get_state(), unchanged."
        if not isinstance(state, tuple | list) or len(state) != 3:
            raise ValueError(refusal)
        if not isinstance(state[1], str) or (state[0], state[1]) != (self._tag, self.snapshots):
            raise ValueError(refusal)
        try:
            self._driver.load(state[2])
        except (TypeError, ValueError, struct.error) as error:
            if not self._driver.plain:  # Then the fault may lie in a user's own code.
                raise
            raise ValueError(refusal) from error

    def reseed(self, seed: int) -> None:
        """Seed the env's `np_random`."""
        self.env.unwrapped.np_random.bit_generator.state = np.random.PCG64(seed).state

    def render(self) -> Array | None:
        """Return the present picture as `(height, width, 3)` bytes, or None if there is none."""
        return draw(self.env)

    def spec(self) -> dict[str, Any] | None:
        """Return the settings from which `simulator_from_spec` rebuilds it, if any can."""
        if not self._is_ours() or not is_safe_to_share(self.name, self._env_options):
            return None
        settings = {key: getattr(self, key) for key in ("name", *SETTINGS)}
        return {"kind": "gymnasium", "options": settings, "env_options": self._env_options}

    def close(self) -> None:
        """Close the env."""
        self._driver.close()

    def __getstate__(self) -> dict[str, Any]:
        # Pickling an env loses the state of some and fails on others, so a copy makes its own.
        if self._make is None:
            raise TypeError(f"{self.name} cannot be copied faithfully")
        return {**vars(self), "_driver": self.get_state()}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved)
        self._drive(saved["_make"](), self.snapshots)
        self._driver.reset(0)  # Envs refuse to step before their first reset.
        self.set_state(saved["_driver"])

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    def _is_ours(self) -> bool:
        return type(self).__module__.startswith("swarm_viz.")

    def _obtain(self, source: Any, options: dict[str, Any]) -> Env:
        """Return the env that `source` stands for, and note its name and how to make another."""
        self._make: Callable[[], Env] | None
        if isinstance(source, str):
            spec = find_gym_spec(source)
            if spec is None:
                hint = did_you_mean(source, gym_ids())
                raise ValueError(f"Unknown Gymnasium id {source!r}.{hint}")
            self.name, self._make = spec.id, maker_of(spec, options)
            return self._make()
        if options:
            raise TypeError(f"Pass {', '.join(options)} to the env itself, when making it.")
        env = source() if callable(source) and not isinstance(source, gymnasium.Env) else source
        if not isinstance(env, gymnasium.Env):
            raise TypeError(f"Expected a Gymnasium id or a gymnasium.Env, got {env!r}.")
        self._make = _copier_of(env) if env is source else source
        self.name = env.unwrapped.spec.id if env.unwrapped.spec else type(env.unwrapped).__name__
        return env

    def _drive(self, env: Env, snapshots: str) -> None:
        self.snapshots = snapshots
        self._driver = (
            CopyingDriver(env) if snapshots == "copy" else ReplayingDriver(env, self._make)
        )

    def _choose_snapshots(self, env: Env, wish: str) -> None:
        env.reset(seed=0)  # Some attributes first appear here.
        is_box2d = type(env.unwrapped).__module__.startswith("gymnasium.envs.box2d.")
        self._drive(env, "replay" if wish == "replay" or (is_box2d and wish == "auto") else "copy")
        if self._env_options is None and self._make is not None and not self._copies_agree(env):
            self._make = None
            self._drive(env, self.snapshots)
        # An env's own get_state that lies is a fault to report, not one to work around.
        in_doubt = not self._driver.exact and not has_own_snapshots(env.unwrapped)
        if wish == "auto" and self.snapshots == "copy" and in_doubt and not self._restores():
            self._drive(env, "replay")
        if self.snapshots == "replay" and not self.clone_seeds:
            raise ValueError(f"{self.name} is restored by replay, which needs clone_seeds=True.")
        self.exact = self._is_ours() and (self._driver.exact or (is_box2d and wish == "auto"))
        self.exact &= self._env_options is not None
        self.plain_states = self._is_ours() and self._driver.plain

    def _restores(self) -> bool:
        """Whether copies of the layers' attributes bring the env back."""
        try:
            self.set_state(self.get_state())
        except Exception:  # It holds something that cannot be pickled.
            return False
        with _unspecialised(self) as simulator:
            exam = Examination(simulator)
            exam.record(QUICK_STEPS)
            return exam.restore_difference(simulator, detached) is None

    def _copies_agree(self, env: Env) -> bool:
        """Whether a new env is like this one, which its owner may have changed since making it."""
        return True


SETTINGS = ("snapshots", "clone_seeds", "autoreset", "seed")


@contextmanager
def _unspecialised(simulator: GymEnvironment) -> Iterator[GymEnvironment]:
    """Yield the simulator without a subclass's methods, whose __init__ has not finished yet."""
    plain = object.__new__(GymEnvironment)
    vars(plain).update(vars(simulator))
    yield plain


def _copier_of(env: Env) -> Callable[[], Env] | None:
    """Return a function that makes copies of `env` as it is now; None if it cannot be pickled."""
    core = vars(env.unwrapped)
    tools = {name: value for name, value in core.items() if is_drawing_tool(value)}
    core.update(dict.fromkeys(tools))
    try:
        with suppress(Exception):
            copier = partial(pickle.loads, cloudpickle.dumps(env))
            copier()
            return copier
        return None
    finally:
        core.update(tools)


class ClassicControl(GymEnvironment):
    """One of Gymnasium's classic control tasks. It takes the options of `GymEnvironment`.

    Args:
        name: `"CartPole-v1"`, `"MountainCar-v0"`, `"MountainCarContinuous-v0"`, `"Acrobot-v1"`
            or `"Pendulum-v1"`.
    """

    def __init__(self, name: Any = "CartPole-v1", **options: Any) -> None:
        super().__init__(name, **options)
