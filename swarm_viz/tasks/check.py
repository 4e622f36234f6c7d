"""The check that users run on their own simulators."""

from typing import Any

from swarm_viz.swarm.checks import whole_number
from swarm_viz.tasks.batched import as_playable
from swarm_viz.tasks.environment import Environment
from swarm_viz.tasks.simulator_registry import as_simulator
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
    steps, seed = whole_number("steps", steps, 1), whole_number("seed", seed)
    made = env() if callable(env) else env
    if isinstance(made, Environment):
        made = as_playable(made)
    is_carrier = type(made).__module__.startswith("swarm_viz.") and hasattr(made, "simulator")
    simulator = made.simulator if is_carrier else None
    simulator = as_simulator(simulator or made, env if callable(env) else None)
    with borrowed(simulator):
        check_snapshots(simulator, steps, seed, strict=True)
