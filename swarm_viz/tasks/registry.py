"""Finding the environment that an argument or a saved description stands for."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
from gymnasium import spaces

from swarm_viz.swarm.checks import describe
from swarm_viz.tasks.atari.game import AtariEnvironment
from swarm_viz.tasks.environment import Environment
from swarm_viz.tasks.functions.landscapes import landscape_from_spec
from swarm_viz.tasks.objects.pickling import copier_of
from swarm_viz.tasks.simulated import AtariEnv, ContinuousEnv, DiscreteEnv
from swarm_viz.tasks.simulator_registry import as_simulator, simulator_from_spec
from swarm_viz.tasks.simulators.actions import flat_space
from swarm_viz.tasks.simulators.base import Simulator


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


def as_environment(source: Any, factory: Callable[[], Any] | None = None) -> Environment:
    """Return the environment for a name, a simulator, an environment, or a factory of one.

    If `source` has just come from a factory, pass that too.
    """
    made = source
    if is_factory(source):
        factory = source
        made = source()
    if isinstance(made, Environment):
        return made
    simulator = as_simulator(made, factory)
    if isinstance(simulator.unwrapped, AtariEnvironment):
        return AtariEnv(simulator)
    if isinstance(flat_space(simulator.action_space), spaces.Box):
        return ContinuousEnv(simulator)
    return DiscreteEnv(simulator)


def as_portable(task: Any) -> Any:
    """Return a task in a form that can be pickled. A Gymnasium env would lose where it stands."""
    return as_environment(task) if isinstance(task, gymnasium.Env) else task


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
