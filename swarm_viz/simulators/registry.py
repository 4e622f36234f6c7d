"""Finding the simulator that a name, an object or a saved description stands for."""

from collections.abc import Mapping
from typing import Any

import gymnasium

from swarm_viz.core.checks import did_you_mean
from swarm_viz.simulators.atari import AtariEnvironment
from swarm_viz.simulators.atari_names import is_game, list_games
from swarm_viz.simulators.base import Simulator
from swarm_viz.simulators.gym_env import GymEnvironment
from swarm_viz.simulators.gym_ids import find_gym_spec, gym_ids, is_safe_to_share


def as_simulator(source: Any, **options: Any) -> Simulator:
    """Return the simulator for a game's name or id, or a simulator unchanged."""
    if isinstance(source, Simulator):
        if options:
            raise TypeError(f"Pass {', '.join(options)} to {source.name} itself, when making it.")
        return source
    if isinstance(source, gymnasium.Env):
        return GymEnvironment(source, **options)
    if isinstance(source, str):
        # "Blackjack" is an Atari game, and "Blackjack-v1" is Gymnasium's.
        if find_gym_spec(source, any_version=not is_game(source)):
            return GymEnvironment(source, **options)
        if is_game(source):
            return AtariEnvironment(source, **options)
        hint = did_you_mean(source, [*list_games(), *gym_ids()])
        raise ValueError(f"Unknown game or Gymnasium id {source!r}.{hint}")
    raise TypeError(
        f"Cannot plan on {source!r}. Pass a game's name like 'MsPacman', or a Simulator."
    )


def simulator_from_spec(spec: Mapping[str, Any]) -> Simulator:
    """Rebuild a simulator from its `spec()`.

    A spec may come from a stranger's file, so this never imports a module or reads a path that
    the spec names.
    """
    if spec.get("kind") == "atari":
        return AtariEnvironment(**spec["options"])
    if spec.get("kind") == "gymnasium" and is_safe_to_share(
        spec["options"]["name"], spec["env_options"]
    ):
        return GymEnvironment(**spec["options"], **spec["env_options"])
    raise ValueError(f"Unknown kind of simulator {spec.get('kind')!r}; update swarm_viz.")
