"""Taking the fingerprint of a planner and its task."""

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from types import FunctionType
from typing import Any, Protocol

import gymnasium
import numpy as np

from swarm_viz.runs.fingerprint import PLANNER, RULES, TASK, Fingerprint
from swarm_viz.runs.options import PER_RUN, Options
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.stateful import DATA, Stateful
from swarm_viz.swarm.stored import DECLARATIONS, declared_state, is_built_in, tag_of
from swarm_viz.tasks.batched import as_playable
from swarm_viz.tasks.environment import Environment
from swarm_viz.tasks.functions.function import Function
from swarm_viz.tasks.gym.parts import is_box2d
from swarm_viz.tasks.objects.bytecode import listing_of
from swarm_viz.tasks.objects.code import Opened
from swarm_viz.tasks.objects.kinds import is_mujoco_data, is_mujoco_renderer
from swarm_viz.tasks.objects.reading import Contents, contents_of
from swarm_viz.tasks.objects.settings import flattened, keywords_of, plain_setting
from swarm_viz.tasks.simulators.base import Simulator
from swarm_viz.tasks.simulators.batches import borrowed, start_episode
from swarm_viz.tasks.simulators.playing import RandomPlayer, start_mask

_SEED = 20_180_313  # Any will do but 0, which some envs take for none.
_STEPS = 3
# A constructor's arguments that are no part of what an object does.
_INCIDENTAL = ("env", "name", "client", "callback")
_BOX2D_RECORDS = ("Def", "Shape", "Vec2", "Filter")


class Searcher(Protocol):
    """The part of `Planner` that a fingerprint is taken from."""

    env: Environment
    options: Options

    @property
    def settings(self) -> dict[str, Any]: ...
    def _all_settings(self) -> dict[str, Any]: ...


def fingerprint_of(planner: Searcher) -> Fingerprint:
    """Return the fingerprint of the search that a planner would begin now."""
    return read_search(planner)[0]


def read_search(planner: Searcher) -> tuple[Fingerprint, set[str]]:
    """Return a planner's fingerprint, and the texts in the user's objects."""
    settings = {name: value for name, value in planner.settings.items() if name not in PER_RUN}
    stated = flattened({"planner": tag_of(planner), "env": planner.env.spec(), **settings})
    rules = json.loads(json.dumps(_rules_of(planner)))
    env = as_playable(planner.env)
    if _given_start(env) is not None:
        stated["env.was_reset"] = True
    task = _read_task(env)
    own = _read(dict(_users_parts_of(planner)))
    fingerprint = Fingerprint.of(stated | rules, {TASK: task, PLANNER: own})
    return fingerprint, task.texts | own.texts


def outside_the_state(planner: Searcher, setup: list[Any]) -> dict[str, str]:
    """Return a digest, by name, of each of a planner's values that no saved state holds.

    Args:
        planner: A planner whose search has begun.
        setup: The objects in its containers.
    """
    roots = dict(_unsaved_parts(planner, "planner", set()))
    roots |= {"shaping": planner.options.shaping, "an object in a container": setup}
    return contents_of(roots, _open_unsaved).digests


def _read(roots: dict[str, Any]) -> Contents:
    # Each version of Python compiles the same code to other instructions.
    is_ours = all(isinstance(root, type) and is_built_in(root) for root in roots.values())
    python = {} if is_ours else {"Python's version": sys.version_info[:2]}
    return contents_of(python | roots, _open)


# The planner.


def _rules_of(planner: object) -> dict[str, list[Any]]:
    """Return the version and the tuning of each built-in part."""
    rules: dict[str, list[Any]] = {}
    for kind, part in _classes_of(planner, set()):
        if kind in DECLARATIONS:
            declared = DECLARATIONS[kind]
            stated = [plain_setting(value) for value in declared.rules_of(part)]
            rules.setdefault(RULES + declared.tag, stated)
    return rules


def _classes_of(part: object, seen: set[int]) -> Iterator[tuple[type, object]]:
    """Yield the classes of a part, of the parts that it was given, and of those it will make.

    Each comes with its object. For a part that is not made yet, its class stands in.
    """
    seen.add(id(part))
    yield from _with_used(type(part), part)
    given = [*_arguments(part).values(), *_inner_planners(part).values()]
    for value in given:
        if isinstance(value, Stateful) and id(value) not in seen:
            yield from _classes_of(value, seen)


def _with_used(kind: type, part: object) -> Iterator[tuple[type, object]]:
    for base in kind.__mro__:
        yield base, part
        for used in DECLARATIONS[base].uses if base in DECLARATIONS else ():
            yield from _with_used(used, used)


def _inner_planners(part: object) -> dict[str, Any]:
    """Return the planner of a controller, or of each island."""
    ours = _our_attributes(part)
    return {k: v for k, v in vars(part).items() if k in ours and hasattr(v, "_all_settings")}


def _users_parts_of(planner: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield all in a planner that its settings and rules do not state in full."""
    yield f"{prefix}your planner", type(planner)
    yield from _users_parts_in(f"{prefix}shaping", planner.options.shaping)
    for name, source in (planner.options.track or {}).items():
        yield from _users_parts_in(f"{prefix}track.{name}", source)
    given = planner._all_settings() | _arguments(planner)
    for name, value in given.items():
        if "." not in name and name not in _INCIDENTAL:  # The dotted are an inner planner's.
            yield from _users_parts_in(prefix + name, value)
    for name, value in _users_attributes(planner).items():
        yield f"{prefix}self.{name}", value
    for name, inner in _inner_planners(planner).items():
        yield from _users_parts_of(inner, f"{prefix}{name.lstrip('_')}.")
        if inner.env is not planner.env and inner.env.spec() != planner.env.spec():
            yield f"{prefix}the planner's model", inner.env


def _users_parts_in(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if hasattr(value, "_all_settings") or isinstance(value, bool | int | float | str | None):
        return
    if isinstance(value, Stateful) and is_built_in(type(value)):
        for key, argument in _arguments(value).items():
            yield from _users_parts_in(f"{name}.{key}", argument)
    elif not (isinstance(value, type) and is_built_in(value)):
        yield name, value


def _unsaved_parts(part: object, name: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    seen.add(id(part))
    yield f"the class of {name}", type(part)
    for key, value in (_arguments(part) | _users_attributes(part)).items():
        if not isinstance(value, (*DATA, Stateful, np.random.Generator)):
            yield f"{name}.{key}", value
        elif isinstance(value, Stateful) and id(value) not in seen:
            yield from _unsaved_parts(value, f"{name}.{key}", seen)


def _open_unsaved(value: Any) -> Opened | None:
    is_restored = isinstance(value, Stateful | Environment | Simulator | gymnasium.Env)
    return ("restored", {}) if is_restored else _open(value)


# The task.


def _read_task(env: Environment) -> Contents:
    roots: dict[str, Any] = {}
    simulator = env.simulator
    if (start := _given_start(env)) is not None:
        roots["where the env stands"] = start
    if env.spec() is not None:  # That says it all.
        return _read(roots)
    roots["the kind of task"] = [isinstance(env, Function), simulator is None]
    if isinstance(env, Function):
        return _read(roots | _parts_of_function(env))
    if simulator is None:
        return _read(roots | {"env": env})
    with borrowed(simulator):
        with suppress(Exception):  # The search's own check explains a broken simulator better.
            _settle(simulator)
        return _read(roots | {"env": simulator})


def _given_start(env: Environment) -> Any:
    start = getattr(env.simulator, "given_start", None)
    if start is None:
        return None
    return start.seed, start.place  # Its state may hold a wrapper's clock.


def _settle(simulator: Simulator) -> None:
    """Put a simulator in a state that depends neither on the seed nor on what it played before."""
    start_episode(simulator, _SEED)
    # A reset leaves some of what steps set, such as the last action.
    player = RandomPlayer(simulator.action_space, _SEED)
    list(player.play(simulator, range(_STEPS), start_mask(simulator)))
    start_episode(simulator, _SEED)


def _parts_of_function(function: Function) -> dict[str, Any]:
    added = {f"self.{name}": value for name, value in _users_attributes(function).items()}
    return added | {
        "the function": function.function,
        "(class)": type(function),
        "bounds": function.bounds,
        "integrality": function.whole,
        "start": function.start,
        "domain_check": function.domain_check,
        "constraints": function.constraints and function.constraints.parts,
    }


# Objects that are more than their attributes, or less.


def _open(value: Any) -> Opened | None:
    kind = type(value)
    if isinstance(value, Population):
        return value.walkers_states.nodes.tolist(), {}
    if isinstance(value, Environment | Simulator):
        return _open_world(value)
    if isinstance(value, Stateful):
        return "part", {"(class)": kind} | _arguments(value) | _users_attributes(value)
    if isinstance(value, gymnasium.Env | gymnasium.Space):
        # Some envs pickle only their constructor's arguments.
        fields = {k: v for k, v in vars(value).items() if not _is_for_show(k, v)}
        return sorted(fields), {"(class)": kind} | dict(sorted(fields.items()))
    if isinstance(value, gymnasium.envs.registration.EnvSpec):
        return value.id, {}  # What its arguments have set is in the env.
    if is_mujoco_data(value):  # Each reset fills it from the model, and it holds timers.
        return "MjData", {}
    if is_box2d(value):
        return _open_box2d(value)
    return None


def _open_world(world: Environment | Simulator) -> Opened:
    kind = type(world)
    if (spec := world.spec()) is not None:
        return spec, {}
    if isinstance(world, Function):
        return "function", _parts_of_function(world)
    inside = {"(class)": kind} | _users_attributes(world)
    if isinstance(world, Environment):
        return "world", inside | {"(simulator)": world.simulator}
    inside["(actions)"] = world.action_space
    inside["(settings)"] = world.outline_spec()
    inside["(inner)"] = next((part for part in world._own_parts() if part is not world), None)
    return world.episode_limit, inside


def _open_box2d(value: Any) -> Opened:
    """Box2D cannot pickle. Its bodies are made by each reset, from records that print in full."""
    if type(value).__name__.endswith(_BOX2D_RECORDS):
        return repr(value), {}
    return type(value).__name__, {"gravity": getattr(value, "gravity", None)}


def _is_for_show(name: str, value: Any) -> bool:
    """Whether an env's attribute only draws, or is a generator that each reset seeds anew."""
    is_renderer = is_mujoco_renderer(value)
    return is_renderer or name == "render_mode" or "np_random" in name or "cached_spec" in name


def _arguments(part: object) -> dict[str, Any]:
    """Return the arguments of a part's built-in bases, as it keeps them."""
    ours = _our_attributes(part)
    names = [name for name in keywords_of(type(part)) if name in ours and name not in _INCIDENTAL]
    return {name: vars(part)[name] for name in names if name in vars(part)}


def _users_attributes(part: object) -> dict[str, Any]:
    """Return the attributes that a user has added to one of our classes."""
    ours = _our_attributes(part)
    added = {name: value for name, value in vars(part).items() if name not in ours}
    return {} if is_built_in(type(part)) else dict(sorted(added.items()))


def _our_attributes(part: object) -> frozenset[str]:
    """Return the names that the built-in bases of a part keep their own books in."""
    kind: type = type(part)
    return _attributes_of_bases(kind)


@lru_cache
def _attributes_of_bases(kind: type) -> frozenset[str]:
    names = {"name", "_as_simulator", *getattr(kind, "_not_saved", ()), *declared_state(kind)}
    for base in filter(is_built_in, kind.__mro__):
        for name, member in vars(base).items():
            if isinstance(member, FunctionType):
                names.update(listing_of(member.__code__).stores)
            elif isinstance(member, cached_property) or name.startswith("_"):
                names.add(name)
    return frozenset(names)
