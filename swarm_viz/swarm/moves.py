"""Fitting moves to their walkers, to the episode's cap and to the budget."""

from typing import Any

import numpy as np

from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array, States, StatesEnv, StatesModel
from swarm_viz.tasks.environment import Environment


def checked_moves(walkers: Population, moves: Any, dt: Any) -> StatesModel:
    """Return new States with an action of the right shape and type, and a `dt`, per walker."""
    last = walkers.model_states.actions
    if isinstance(moves, StatesModel) and _alike(moves.actions, last):
        checked = moves.copy()
    else:
        given = dict(moves.items()) if isinstance(moves, States) else {"actions": moves}
        checked = StatesModel(walkers.n, actions=last).update(**given)
    if dt is not None:
        checked.update(dt=dt)
    if checked.dt.min(initial=1) < 1:
        raise ValueError(f"dt must be at least 1, got {checked.dt.min()}.")
    return checked


def _alike(first: Array, second: Array) -> bool:
    return first.dtype == second.dtype and first.shape == second.shape


def possible_holds(env: Environment, walkers: Population, dt: Array, cap: int | None) -> Array:
    """Return `dt` within the episode's cap; 0 for a walker that cannot move."""
    frames = walkers.walkers_states.episode_frames
    steps_left = None if cap is None else (cap - frames) // env.frames_per_step
    return np.asarray(env.scoring.holds(dt, steps_left) * ~env.scoring.stuck(walkers.env_states))


def affordable_holds(env: Environment, dt: Array, frames_left: float) -> Array:
    """Return `dt` itself if the budget covers it. If not, the first walkers get what is left."""
    costs = dt * env.frames_per_step + env.frames_per_restore * (dt > 0)
    if costs.sum() <= frames_left:
        return dt
    left = int(frames_left) - (np.cumsum(costs) - costs)
    steps_left = -((env.frames_per_restore - left) // env.frames_per_step)
    return np.where(left > 0, np.minimum(np.maximum(steps_left, 1), dt), 0)


def end_at_cap(env: Environment, states: StatesEnv, frames: Array, cap: int | None) -> Array | None:
    """End the episodes of the walkers whose lines have no room for another step, and mark them."""
    limit = env.scoring.episode_cap(cap)
    if limit is None:
        return None
    capped: Array = (limit - frames < env.frames_per_step) & ~states.oobs
    states.update(**{k: states[k] | capped for k in ("oobs", "terminals", "truncations")})
    return capped
