"""Getting envs to play on from an id, a function or a user's own env, which is never moved."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import gymnasium

from swarm_viz.swarm.checks import did_you_mean
from swarm_viz.tasks.atari.game import AtariEnvironment
from swarm_viz.tasks.atari.gym_env import AtariGymEnv
from swarm_viz.tasks.gym.atari import with_exact_atari
from swarm_viz.tasks.gym.contract import check_interface, check_settings, refuse_other_kinds
from swarm_viz.tasks.gym.copies import Env, copier_of, copy_of, plays_alike, rebuilt_parts
from swarm_viz.tasks.gym.drivers import CopyingDriver
from swarm_viz.tasks.gym.given import is_foreign, stand_alike, without_recorders
from swarm_viz.tasks.gym.ids import (
    find_gym_spec,
    gym_ids,
    maker_of,
    names_a_game,
    with_drawn_map,
)
from swarm_viz.tasks.gym.layers import all_layers, layers_of
from swarm_viz.tasks.gym.parts import Outline
from swarm_viz.tasks.gym.random_play import random_play
from swarm_viz.tasks.gym.standing import (
    Standing,
    copy_there,
    find_standing,
    is_in_an_episode,
)
from swarm_viz.tasks.simulators.differences import difference
from swarm_viz.tasks.simulators.global_luck import seeded_globals


@dataclass(frozen=True)
class EnvSource:
    """Where a simulator's envs come from.

    Attributes:
        name: What titles call them.
        copier: Copies the first env as it was, so with whatever its constructor drew by chance.
            None if there can be no faithful copy.
        factory: The function that made it, if one did.
        options: With an id, the keywords that it was made with.
        standing: Where in its episode it stood; None if it was in none.
        seeded_globals: For `random` and for `np.random`, whether its reset seeds that.
    """

    name: str
    copier: Callable[[], Env] | None
    factory: Callable[[], Any] | None
    options: dict[str, Any] | None = None
    standing: Standing | None = None
    seeded_globals: Sequence[bool] = (False, False)

    def make(self) -> Env:
        """Return a new env, which is ready for a reset."""
        if self.copier is not None:
            return self.copier()
        assert self.factory is not None
        return _playable(self.factory())

    def make_standing(self) -> Env:
        """Return a new env that stands where the first did."""
        assert self.standing is not None
        return copy_there(self.make, self.standing.core_seed)

    def makes_envs_like(self, env: Env) -> bool:
        """Whether `env` still has the settings that the factory gives."""
        assert self.factory is not None
        copier = copier_of(env)
        return copier is not None and plays_alike(copier(), without_recorders(self.factory()))

    def snapshot(self, kind: str) -> Any:
        """Return where the first env stood, as the driver of "copy" or "replay" takes it."""
        assert self.standing is not None
        if kind == "replay":
            return self.standing.number, ()
        driver = CopyingDriver(self.make_standing())
        if driver.plain:
            return driver.save()
        later = self.make()
        deque(random_play(later), maxlen=0)
        return driver.save_beside(later)


def obtain(
    given: Any, options: dict[str, Any], factory: Callable[[], Any] | None
) -> tuple[Env, EnvSource]:
    """Return an env to play on, and the source of more. `factory` may have made `given`."""
    if isinstance(given, str):
        return _from_id(given, options)
    if options:
        raise TypeError(f"Pass {', '.join(options)} to the env itself, when making it.")
    if callable(given) and not isinstance(given, gymnasium.Env):
        factory = given
        given = given()
    env = _playable(given)
    name = _name_of(env)
    check_settings(name, env)
    source = _with_copier(EnvSource(name, None, factory), env)
    source = _checked(source, env)
    if is_in_an_episode(env, source.make):
        source = _with_standing(source, env)
    return source.make(), source


def _from_id(name: str, options: dict[str, Any]) -> tuple[Env, EnvSource]:
    if names_a_game(name):
        game = AtariGymEnv(AtariEnvironment(name, **options))
        return game, EnvSource(game.game.name, copier_of(game), None, options)
    if (spec := find_gym_spec(name)) is None:
        raise ValueError(f"Unknown Gymnasium id {name!r}.{did_you_mean(name, gym_ids(name))}")
    options = with_drawn_map(spec, options)
    factory = maker_of(spec, options)
    env = _playable(factory())
    source = EnvSource(_name_of(env), copier_of(env), factory, options)
    check_settings(source.name, env)
    return env, _checked(source, env)


def _playable(env: Any) -> Env:
    refuse_other_kinds(env)
    if not isinstance(env, gymnasium.Env):
        raise TypeError(f"Expected a Gymnasium id or a gymnasium.Env, got {env!r}.")
    return without_recorders(with_exact_atari(env))


def _name_of(env: Env) -> str:
    core = env.unwrapped
    if isinstance(core, AtariGymEnv):
        return core.game.name
    return core.spec.id if core.spec else type(core).__name__


def _checked(source: EnvSource, env: Env) -> EnvSource:
    """Try a user's own layers on a copy, and note which global generators they seed."""
    if not any(map(is_foreign, layers_of(env))):
        return source
    copy = source.make()
    check_interface(copy)
    return replace(source, seeded_globals=seeded_globals(lambda: copy.reset(seed=0)))


def _with_copier(source: EnvSource, env: Env) -> EnvSource:
    """Return the source with a faithful copier; without one, if its factory can stand in."""
    if copier := copier_of(env):
        fault = _copy_fault(env, copier)
        if fault is None:
            return replace(source, copier=copier)
    else:
        fault = _why_uncopyable(env)
    if source.factory is None or source.make().unwrapped is env.unwrapped:
        raise TypeError(
            f"{source.name} cannot be copied ({fault}), and a search must not move your env. Pass "
            f"a factory, a function that makes a new one each time: sv.plan(lambda: ...)."
        )
    return source


def _why_uncopyable(env: Env) -> str:
    try:
        copy_of(env)
    except Exception as error:
        return str(error).rstrip(".")
    return "it cannot be pickled"


def _copy_fault(env: Env, copier: Callable[[], Env]) -> str | None:
    """Say how the parts that a copy makes anew differ from the original's, if they do."""
    layers = all_layers(env)
    rebuilt = list(map(rebuilt_parts, layers))
    if not any(rebuilt):
        return None
    # What a reset replaces, and the bodies of an episode, do not reach the next episode.
    renewed = _renewed_by_a_reset(copier())
    worlds = [vars(layer).get("world") for layer in layers]
    with_contents = not any(getattr(world, "jointCount", 0) for world in worlds)

    def read(owners: list[Any]) -> Outline:
        triples = zip(owners, rebuilt, renewed, strict=False)
        parts = [{k: vars(x).get(k) for k in own if k not in new} for x, own, new in triples]
        return Outline(parts, with_contents=with_contents, apart_from=owners)

    theirs = read(layers)
    if theirs.unread:
        return f"nothing shows what its {theirs.unread[0]} holds"
    found = difference("layer", theirs.data, read(all_layers(copier())).data)
    return found and f"{found} in the copy"


def _renewed_by_a_reset(env: Env) -> list[set[str]]:
    """Return, for each layer, the names that a reset binds anew."""
    layers = all_layers(env)
    before = [dict(vars(layer)) for layer in layers]
    env.reset(seed=0)
    return [
        {name for name, value in vars(layer).items() if value is not fields.get(name)}
        for layer, fields in zip(layers, before, strict=True)
    ]


def _with_standing(source: EnvSource, env: Env) -> EnvSource:
    # Nobody holds a factory's env, so it has a place of its own only if each stands there.
    if source.factory is not None and not stand_alike(env, _playable(source.factory())):
        return source
    standing = find_standing(source.name, env, source.make, are_copies=source.copier is not None)
    remade = replace(source, copier=None)
    is_refused = standing is not None and standing.refusal is not None
    if is_refused and source.factory and remade.make().unwrapped is not env.unwrapped:
        return replace(
            remade, standing=find_standing(source.name, env, remade.make, are_copies=False)
        )
    return replace(source, standing=standing)
