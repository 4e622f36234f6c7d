"""Finding the model that a planner's `model` argument stands for."""

import inspect
from collections.abc import Callable
from typing import Any

from gymnasium import spaces

from swarm_viz.planners.models.base import Model
from swarm_viz.planners.models.continuous import ContinuousUniform
from swarm_viz.planners.models.discrete import DiscreteUniform
from swarm_viz.planners.models.dt import GaussianDt
from swarm_viz.tasks.batched import as_playable
from swarm_viz.tasks.environment import Environment


def as_model(source: Any, env: Environment) -> Model:
    """Return a model unchanged, call a factory with `env`, or for None pick one that suits it."""
    if source is None:
        return _default_model(env)
    model = source
    if callable(source) and not isinstance(source, Model):
        model = _make(source, env)
    if not isinstance(model, Model):
        raise TypeError(
            f"model must be a Model, or a function that takes the env and gives one; got {model!r}."
        )
    return model


def _make(factory: Callable[..., Any], env: Environment) -> Any:
    try:
        wants_env = bool(inspect.signature(factory).parameters)
    except ValueError:  # Some built-in callables have no signature.
        wants_env = True
    return factory(env) if wants_env else factory()


def _default_model(env: Environment) -> Model:
    if isinstance(env.action_space, spaces.Box):
        return ContinuousUniform(env)
    simulator = as_playable(env).simulator
    if simulator is not None and simulator.usual_hold is not None:
        return DiscreteUniform(env, critic=GaussianDt())
    return DiscreteUniform(env)
