"""Putting a simulator into the state of a Gymnasium env that somebody else plays."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ale_py.env import AtariEnv as AleEnv
from gymnasium.wrappers import TimeLimit

from swarm_viz import compat
from swarm_viz.swarm.checks import spelling
from swarm_viz.tasks.atari.game import AtariEnvironment
from swarm_viz.tasks.atari.gym_env import AtariGymEnv
from swarm_viz.tasks.gym.copies import Env
from swarm_viz.tasks.gym.layers import (
    Keeper,
    has_unknown_wrapper,
    keepers_for,
    known_keepers,
    layers_of,
    time_limits,
)
from swarm_viz.tasks.gym.resets import has_a_state
from swarm_viz.tasks.gym.simulator import GymEnvironment
from swarm_viz.tasks.simulators.base import Simulator


class Mirror:
    """Copies the state of a real env into a model of it, and changes nothing in the real one.

    The two may differ in their settings, such as a mass, and in wrappers that the model lacks.

    Attributes:
        real: The real env.
    """

    def __init__(self, real: Env, model: Simulator) -> None:
        self.real = real
        self._model = model
        self._copiers: list[Callable[[], None]] = []
        if not isinstance(model, GymEnvironment | AtariEnvironment):
            raise TypeError(
                f"A Gymnasium env's state means nothing to {model.name}. Pass a state of that "
                "model, such as the env's observation if the model steps observations."
            )
        if real.action_space != model.action_space:
            raise self._misfit(f"its actions are {real.action_space}, not {model.action_space}")
        if not has_a_state(real):
            raise ValueError("This env has no state yet; call env.reset() first.")
        if isinstance(model, AtariEnvironment):
            self._tie_games(real.unwrapped, model)
        else:
            self._tie_layers(model.env)

    def update(self) -> None:
        """Put the model into the real env's present state."""
        for copy in self._copiers:
            copy()

    @property
    def is_at_a_start(self) -> bool:
        """Whether the real env is known to have played no step since its reset."""
        if limits := time_limits(self.real):
            return not compat.has_counted_steps(limits[0])
        core = self.real.unwrapped
        if isinstance(core, AleEnv):
            return not core.ale.getEpisodeFrameNumber()
        return isinstance(core, AtariGymEnv) and not core.frames

    def _tie_layers(self, model: Env) -> None:
        *wrappers, core = layers_of(model)
        if has_unknown_wrapper(model):  # What they keep can be copied only with all the layers.
            inner, *others = layers_of(self.real)[-len(wrappers) - 1 :]
            if list(map(type, [inner, *others])) != list(map(type, [*wrappers, core])):
                raise self._misfit(f"it is {self.real}, not {model}")
            self._tie(keepers_for(inner), keepers_for(model))
        else:
            self._tie_cores(self.real.unwrapped, core)
            for wrapper in wrappers:
                if (keepers := known_keepers(wrapper)) and not isinstance(wrapper, TimeLimit):
                    self._tie(known_keepers(self._twin_of(wrapper)) or [], keepers)
        for limit in time_limits(model):
            self._copiers.append(partial(_match_time_left, time_limits(self.real), limit))

    def _tie_cores(self, real: Any, core: Any) -> None:
        if isinstance(core, AtariGymEnv):
            self._tie_games(real, core.game)
        elif type(real) is type(core):
            self._tie(keepers_for(real), keepers_for(core))
        else:
            raise self._misfit(f"it is a {type(real).__name__}, not a {type(core).__name__}")

    def _tie_games(self, real: Any, game: AtariEnvironment) -> None:
        if isinstance(real, AtariGymEnv):
            self._copiers.append(lambda: game.set_state(real.game.get_state()))
            return
        made_with = compat.env_arguments(real)[1] if isinstance(real, AleEnv) else {}
        if spelling(str(made_with.get("game"))) != spelling(game.game):
            raise self._misfit(f"it is not the game {game.game}")
        self._copiers.append(lambda: game.set_state_of(real.ale))

    def _twin_of(self, wrapper: Any) -> Any:
        for layer in layers_of(self.real):
            if type(layer) is type(wrapper):
                return layer
        raise self._misfit(f"it lacks the wrapper {type(wrapper).__name__}")

    def _tie(self, sources: list[Keeper], targets: list[Keeper]) -> None:
        pairs = zip(sources, targets, strict=True)
        self._copiers += [partial(_copy, source, target) for source, target in pairs]

    def _misfit(self, problem: str) -> ValueError:
        return ValueError(
            f"This env does not fit the model {self._model.name}: {problem}. Make the controller "
            "from an env like it, as in sv.Controller(env)."
        )


def _copy(source: Keeper, target: Keeper) -> None:
    target.load(source.save())


def _match_time_left(real_limits: list[Any], limit: Any) -> None:
    """Give the model's episode as many more steps as the real one has, whatever its own limit."""
    own = compat.step_limit(limit)
    left = min(
        (compat.step_limit(real) - getattr(real, compat.ELAPSED_STEPS) for real in real_limits),
        default=own,
    )
    setattr(limit, compat.ELAPSED_STEPS, own - max(left, 1))
