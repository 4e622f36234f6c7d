"""Finding the simulator that a name, an object or a saved description stands for."""

import copy
from collections.abc import Callable
from typing import Any

import gymnasium

from swarm_viz.swarm.checks import did_you_mean
from swarm_viz.tasks.atari.game import AtariEnvironment
from swarm_viz.tasks.atari.names import list_games
from swarm_viz.tasks.atari.roms import is_rom_path
from swarm_viz.tasks.gym.atari import bare_game, with_exact_atari
from swarm_viz.tasks.gym.contract import refuse_other_kinds
from swarm_viz.tasks.gym.ids import find_gym_spec, gym_ids, names_a_game
from swarm_viz.tasks.gym.simulator import GymEnvironment
from swarm_viz.tasks.simulators.actions import check_actions
from swarm_viz.tasks.simulators.adapter import METHODS, SimulatorAdapter, missing_methods
from swarm_viz.tasks.simulators.base import Simulator
from swarm_viz.tasks.simulators.validation import action_space_of
from swarm_viz.tasks.specs import simulator_from_spec

__all__ = ["as_simulator", "simulator_from_spec"]


def as_simulator(
    source: Any, factory: Callable[[], Any] | None = None, /, **options: Any
) -> Simulator:
    """Return the simulator for a name, an id, a ROM's path, a Gymnasium env or a user's object.

    If a function has made `source`, pass it as `factory`.
    """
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
        env = with_exact_atari(source)
        game = None if options else bare_game(env)
        if game is None:
            return GymEnvironment(env, _factory=factory, **options)
        return copy.deepcopy(game) if env is source else game
    if missing := missing_methods(source):
        refuse_other_kinds(source)
        lacks = f"It lacks {', '.join(missing)}. " if len(missing) < len(METHODS) else ""
        raise TypeError(
            f"Cannot plan on {source!r}. {lacks}Pass a game's name like 'MsPacman', a Gymnasium id "
            f"or env, or an object with the methods {', '.join(METHODS)}."
        )
    simulator = source if isinstance(source, Simulator) else SimulatorAdapter(source)
    check_actions(simulator.name, action_space_of(simulator))
    if options:
        raise TypeError(f"Pass {', '.join(options)} to {simulator.name} itself, when making it.")
    return simulator
