"""Fitting moves to their walkers, to the episode's cap and to the budget.

A move is an action and its hold, `dt`: the number of steps for which it is played.
"""

from typing import Any

import numpy as np

from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array, States, StatesModel
from swarm_viz.swarm.world import World


def checked_moves(walkers: Population, moves: Any, dt: Any) -> StatesModel:
    """Return new States with an action of the right shape and type, and a `dt`, per walker."""
    last_actions = walkers.model_states.actions
    if isinstance(moves, StatesModel) and _are_alike(moves.actions, last_actions):
        checked = moves.copy()
    else:
        fields = dict(moves.items()) if isinstance(moves, States) else {"actions": moves}
        checked = StatesModel(walkers.n, actions=last_actions).update(**fields)
    if dt is not None:
        checked.update(dt=dt)
    if np.count_nonzero(checked.dt < 1):
        raise ValueError(f"dt must be at least 1, got {checked.dt.min()}.")
    return checked


def _are_alike(first: Array, second: Array) -> bool:
    return first.dtype == second.dtype and first.shape == second.shape


def possible_holds(world: World, walkers: Population, dt: Array, cap: int | None) -> Array:
    """Return `dt` within the episode's cap; 0 for a walker that cannot move."""
    steps_left = None
    if cap is not None:
        steps_left = (cap - walkers.walkers_states.episode_frames) // world.frames_per_step
    holds = world.scoring.holds(dt, steps_left)
    return np.where(world.scoring.stuck(walkers.env_states), 0, holds)


def costs_of(world: World, dt: Array) -> Array:
    """Return the most frames that each hold can cost."""
    costs = dt * world.frames_per_step
    if world.frames_per_restore:
        costs += world.frames_per_restore * (dt > 0)
    return costs


def affordable_holds(world: World, dt: Array, frames_left: int) -> Array:
    """Return the holds that the rest of a budget pays for. The first walkers get what is left."""
    costs = costs_of(world, dt)
    spent_by_others = np.cumsum(costs) - costs
    left = frames_left - spent_by_others
    steps_left = np.ceil((left - world.frames_per_restore) / world.frames_per_step).astype(int)
    holds = np.minimum(np.maximum(steps_left, 1), dt)
    return np.where(left > 0, holds, 0)
