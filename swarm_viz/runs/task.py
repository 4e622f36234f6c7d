"""What a run was made on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium

from swarm_viz.runs.origin import Origin
from swarm_viz.swarm.scoring import Scoring
from swarm_viz.tasks.atari.ale_env import early_stand_in
from swarm_viz.tasks.batched import as_playable
from swarm_viz.tasks.environment import Environment
from swarm_viz.tasks.gym.atari import with_exact_atari
from swarm_viz.tasks.gym.simulator import GymEnvironment
from swarm_viz.tasks.registry import as_environment, environment_from_spec, is_factory
from swarm_viz.tasks.simulators.base import Simulator

_BEFORE_TWINS = "0.1.0"


@dataclass(frozen=True)
class Task:
    """A run's environment, as far as it is known, and the place where its line begins.

    Attributes:
        name: The environment's name.
        scoring: What its scores mean.
        origin: Where the line begins.
        spec: JSON data that rebuilds a built-in environment.
        maker: Makes a user's own environment.
    """

    name: str
    scoring: Scoring
    origin: Origin
    spec: dict[str, Any] | None
    maker: Callable[[], Environment] | None

    @property
    def has_env(self) -> bool:
        """Whether `new_env` can make the environment."""
        return self.spec is not None or self.maker is not None

    def new_env(self) -> Environment:
        """Return a new environment like the search's."""
        if self.maker is not None:
            return as_playable(self.maker())
        if self.spec is None:
            raise ValueError(
                f"This run was made on {self.name}, which a file cannot hold. Load it with "
                "sv.load(path, env=...)."
            )
        return environment_from_spec(self.spec)

    def new_simulator(self) -> Simulator:
        """Return a new simulator like the search's."""
        return self.simulator_of(self.new_env())

    def simulator_of(self, env: Environment) -> Simulator:
        """Return the simulator of `env`, or say that there is no play to show."""
        if env.simulator is None:
            raise TypeError(f"{self.name} is not a simulator, so this run has no play to show.")
        return env.simulator


def environment_for(source: Any, spec: dict[str, Any] | None, version: str | None) -> Environment:
    """Return the environment on which to replay a run with this spec and version of swarm_viz.

    What stands for ale-py's own env depends on where that stood, and on the version.
    """
    factory = source if is_factory(source) else None
    made = factory() if factory else source
    if isinstance(made, gymnasium.Env):
        if version == _BEFORE_TWINS:
            made = with_exact_atari(made, early_stand_in)
        elif spec is not None and spec.get("kind") == "wrapped_atari":
            made = GymEnvironment(made, _factory=factory)
    return as_environment(made, factory)
