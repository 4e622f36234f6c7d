"""The check that users run on their own simulators."""

from typing import Any

from swarm_viz.swarm.checks import whole_number
from swarm_viz.swarm.stored import is_built_in
from swarm_viz.tasks.batched import as_playable
from swarm_viz.tasks.environment import Environment
from swarm_viz.tasks.simulator_registry import as_simulator
from swarm_viz.tasks.simulators.base import Simulator
from swarm_viz.tasks.simulators.batches import borrowed
from swarm_viz.tasks.simulators.validation import SimulatorError, check_snapshots

__all__ = ["SimulatorError", "check_simulator"]


def check_simulator(env: Any, *, steps: int = 300, seed: int = 0) -> None:
    """Check that a simulator's snapshots tell the truth.

    It plays random episodes without a break, then again from their snapshots in random order, in
    the same object and in a pickled copy, and compares observations, rewards and ends. Planners
    run a shorter check by themselves on any simulator that is not known to be exact.

    Args:
        env: Anything that planners take as a simulator, a batched `Environment`, or a function
            that makes one.
        steps: How many steps to record. A fault that shows only late in an episode needs more.
        seed: Seeds the episodes and the actions.

    Raises:
        SimulatorError: Says after which step what differed.

    Examples:
        >>> check_simulator("CartPole-v1")
    """
    steps = whole_number("steps", steps, 1)
    seed = whole_number("seed", seed)
    simulator = _simulator_of(env)
    with borrowed(simulator):
        check_snapshots(simulator, steps, seed, strict=True)


def _simulator_of(env: Any) -> Simulator:
    factory = None
    if callable(env):
        factory = env
        env = factory()
    if isinstance(env, Environment):
        env = as_playable(env)
    if is_built_in(type(env)):  # It may only carry the simulator, as an AtariEnv does.
        env = getattr(env, "simulator", None) or env
    return as_simulator(env, factory)
