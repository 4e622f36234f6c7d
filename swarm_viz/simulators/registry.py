"""Finding the simulator that a name, an object or a saved description stands for."""

from collections.abc import Mapping
from typing import Any

from swarm_viz.simulators.atari import AtariEnvironment
from swarm_viz.simulators.base import Simulator


def as_simulator(source: Any, **options: Any) -> Simulator:
    """Return the simulator for a game's name or id, or a simulator unchanged."""
    if isinstance(source, Simulator):
        if options:
            raise TypeError(f"Pass {', '.join(options)} to {source.name} itself, when making it.")
        return source
    if isinstance(source, str):
        return AtariEnvironment(source, **options)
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
    raise ValueError(f"Unknown kind of simulator {spec.get('kind')!r}; update swarm_viz.")
