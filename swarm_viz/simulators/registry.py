"""Finding the simulator that a name, an object or a saved description stands for."""

import copy
from typing import Any

import gymnasium

from swarm_viz.core.checks import did_you_mean
from swarm_viz.simulators.adapter import METHODS, SimulatorAdapter, missing_methods
from swarm_viz.simulators.atari.game import AtariEnvironment
from swarm_viz.simulators.atari.gym_env import AtariGymEnv, with_exact_atari
from swarm_viz.simulators.atari.names import list_games
from swarm_viz.simulators.atari.roms import is_rom_path
from swarm_viz.simulators.base import Simulator
from swarm_viz.simulators.gym.given import IDLE_WRAPPERS, is_under_way
from swarm_viz.simulators.gym.ids import find_gym_spec, gym_ids, names_a_game
from swarm_viz.simulators.gym.layers import layers_of
from swarm_viz.simulators.gym.simulator import GymEnvironment
from swarm_viz.simulators.specs import simulator_from_spec
from swarm_viz.simulators.validation import action_space_of

__all__ = ["as_simulator", "simulator_from_spec"]


def as_simulator(source: Any, **options: Any) -> Simulator:
    """Return the simulator for a name, an id, a ROM's path, a Gymnasium env or a user's object."""
    if is_rom_path(source) or (isinstance(source, str) and names_a_game(source)):
        return AtariEnvironment(source, **options)
    if isinstance(source, str):
        if find_gym_spec(source) is None:
            hint = did_you_mean(source, [*list_games(), *gym_ids(source)])
            raise ValueError(
                f"Unknown game or Gymnasium id {source!r}.{hint} list_games() names the games."
            )
        return GymEnvironment(source, **options)
    if isinstance(source, gymnasium.Env):
        *wrappers, core = layers_of(source)
        is_bare = all(type(wrapper) in IDLE_WRAPPERS for wrapper in wrappers) and not options
        if not (is_bare and type(ours := with_exact_atari(core)) is AtariGymEnv):
            return GymEnvironment(source, **options)
        game = copy.deepcopy(ours.game) if ours is core else ours.game
        game._was_under_way = is_under_way(source, None)
        return game
    if missing := missing_methods(source):
        lacks = f"It lacks {', '.join(missing)}. " if len(missing) < len(METHODS) else ""
        raise TypeError(
            f"Cannot plan on {source!r}. {lacks}Pass a game's name like 'MsPacman', a Gymnasium id "
            f"or env, or an object with the methods {', '.join(METHODS)}."
        )
    simulator = source if isinstance(source, Simulator) else SimulatorAdapter(source)
    action_space_of(simulator)
    if options:
        raise TypeError(f"Pass {', '.join(options)} to {simulator.name} itself, when making it.")
    return simulator
