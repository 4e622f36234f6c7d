"""Finding the environment that an argument or a saved description stands for."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from gymnasium import spaces

from swarm_viz.core.checks import describe
from swarm_viz.core.pickling import copier_of
from swarm_viz.envs.base import Environment
from swarm_viz.envs.landscapes import landscape_from_spec
from swarm_viz.envs.simulated import AtariEnv, ContinuousEnv, DiscreteEnv
from swarm_viz.simulators.atari.game import AtariEnvironment
from swarm_viz.simulators.base import Simulator
from swarm_viz.simulators.registry import as_simulator, simulator_from_spec


def is_factory(source: Any) -> bool:
    """Whether `source` makes an environment or a simulator, instead of being one."""
    if not callable(source) or isinstance(source, Environment | Simulator):
        return False
    try:
        inspect.signature(source).bind()
    except ValueError:  # Some built-in callables have no signature.
        pass
    except TypeError as error:
        raise TypeError(
            f"A function that makes an environment takes no arguments, but {describe(source)} is "
            f"{error}. For an objective, use sv.minimize(f, bounds) or sv.Function(f, bounds)."
        ) from None
    return True


def as_environment(source: Any) -> Environment:
    """Return the environment for a name, a simulator, an environment, or a factory of one."""
    made = source() if is_factory(source) else source
    if isinstance(made, Environment):
        return made
    simulator = as_simulator(made)
    if isinstance(simulator.unwrapped, AtariEnvironment):
        return AtariEnv(simulator)
    if isinstance(simulator.action_space, spaces.Box):
        return ContinuousEnv(simulator)
    return DiscreteEnv(simulator)


def environment_from_spec(spec: Mapping[str, Any]) -> Environment:
    """Rebuild an environment from its `spec()`, which may come from a stranger's file."""
    if isinstance(spec, Mapping) and spec.get("kind") == "function":
        return landscape_from_spec(spec)
    return as_environment(simulator_from_spec(spec))


def copy_environment(env: Environment, factory: Callable[[], Any] | None) -> Environment:
    """Return a new environment like `env`; `env` itself if there is no way to make one."""
    try:
        return copier_of(env)()
    except Exception:  # It holds a lock, a socket or a window.
        return env if factory is None else as_environment(factory)
