"""Snapshots of a Gymnasium env, one layer (a wrapper, or the env inside) at a time."""

import io
import struct
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import FrameStackObservation, TimeLimit

from swarm_viz import compat
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.gym.copies import EnvPickler, holds_drawing_tool, is_view_of_library
from swarm_viz.tasks.gym.parts import constant_paths, member_at
from swarm_viz.tasks.objects.bytecode import closure_of
from swarm_viz.tasks.objects.kinds import (
    PLAIN_GENERATORS,
    is_mujoco_data,
    is_mujoco_model,
    is_mujoco_renderer,
)
from swarm_viz.tasks.objects.modules import is_defined_in
from swarm_viz.tasks.objects.pickling import SharingUnpickler
from swarm_viz.tasks.simulators.batches import detached
from swarm_viz.tasks.simulators.validation import SimulatorError

# All that changes during an episode in Gymnasium's own classes, besides `np_random`.
_FIELDS = {
    "TimeLimit": (compat.ELAPSED_STEPS,),
    "OrderEnforcing": (),
    "PassiveEnvChecker": (),
    "ClipReward": (),
    "CartPoleEnv": ("state", "steps_beyond_terminated"),
    "MountainCarEnv": ("state",),
    "Continuous_MountainCarEnv": ("state",),
    "AcrobotEnv": ("state",),
    "PendulumEnv": ("state", "last_u"),
    "FrozenLakeEnv": ("s", "lastaction"),
    "CliffWalkingEnv": ("s", "lastaction"),
    "TaxiEnv": ("s", "lastaction", "fickle_step"),
    "BlackjackEnv": ("dealer", "player", "dealer_top_card_suit", "dealer_top_card_value_str"),
}
_SMALL_BYTES = 4096
_PCG64 = struct.Struct("<16s16s?I")
_NOT_PARTS = (gymnasium.Env, gymnasium.Space, types.ModuleType, type)
_IMMUTABLE = (int, float, str, type(None), np.generic)


class Keeper:
    """Saves and restores the named attributes of a layer.

    Attributes:
        exact: Whether it is known to keep all that matters.
        plain: Whether `load` runs no code from what it is given.
    """

    exact = plain = True

    def __init__(self, layer: Any, names: Sequence[str] = ()) -> None:
        self.layer = layer
        self._names = names

    def save(self) -> Any:
        """Return the layer's part of a snapshot."""
        try:
            return tuple([_copy(getattr(self.layer, name)) for name in self._names])
        except AttributeError as error:
            raise SimulatorError(
                f"{type(self.layer).__name__} of Gymnasium {gymnasium.__version__} has no "
                f"attribute {error.name}, which its snapshots need. Update swarm_viz, or pass "
                "GymEnvironment(..., snapshots='replay')."
            ) from None

    def save_beside(self, other: "Keeper") -> Any:
        """Like `save`, but leave out the set-up, which is the same in a copy that has played on."""
        return self.save()

    def load(self, saved: Any) -> None:
        """Return the layer to what `save` gave."""
        for name, value in zip(self._names, saved, strict=True):
            setattr(self.layer, name, _copy(value))


def _copy(value: Any) -> Any:
    if isinstance(value, _IMMUTABLE):
        return value
    return value.copy() if isinstance(value, np.ndarray) else detached(value)


class GeneratorKeeper(Keeper):
    """Keeps an env's `np_random`."""

    def save(self) -> Any:
        state = self.layer.np_random.bit_generator.state
        if state["bit_generator"] != "PCG64":
            return state
        words = (state["state"][key].to_bytes(16) for key in ("state", "inc"))
        return _PCG64.pack(*words, state["has_uint32"], state["uinteger"])

    def load(self, saved: Any) -> None:
        if isinstance(saved, bytes):
            state, increment, has_spare, spare = _PCG64.unpack(saved)
            saved = {
                "bit_generator": "PCG64",
                "state": {"state": int.from_bytes(state), "inc": int.from_bytes(increment)},
                "has_uint32": int(has_spare),
                "uinteger": spare,
            }
        self.layer.np_random.bit_generator.state = saved


class OwnKeeper(Keeper):
    """Uses the layer's own `get_state` and `set_state`."""

    def __init__(self, layer: Any) -> None:
        super().__init__(layer)
        # The package's own layers keep nothing but plain data, and all of it.
        is_ours = is_defined_in(type(layer), "swarm_viz")
        self.exact = self.plain = is_ours and (not hasattr(layer, "game") or layer.game.exact)

    def save(self) -> Any:
        state = self.layer.get_state()
        return state if self.exact else detached(state)

    def load(self, saved: Any) -> None:
        self.layer.set_state(saved if self.exact else detached(saved))


class StackKeeper(Keeper):
    """Keeps the frames of Gymnasium's `FrameStackObservation`."""

    def save(self) -> Any:
        return tuple(map(_copy, self.layer.obs_queue))

    def load(self, saved: Any) -> None:
        self.layer.obs_queue.extend(map(_copy, saved))  # A full stack pushes out all the old ones.


class MujocoKeeper(Keeper):
    """Keeps MuJoCo's whole integration state: `qpos` and `qvel` alone are not exact."""

    # Gymnasium's rewards read these before the step that recomputes them.
    _POSITIONS = ("xpos", "xipos")
    # Other tasks read more, and move their goals in the model.
    _MORE_POSITIONS = ("xquat", "site_xpos", "site_xmat")
    _PLACES = ("site_pos", "body_pos")

    def __init__(self, layer: Any, is_stock: bool) -> None:
        import mujoco

        super().__init__(layer)
        self._mujoco = mujoco
        self._kind = mujoco.mjtState.mjSTATE_INTEGRATION
        self._size = mujoco.mj_stateSize(layer.model, self._kind)
        self._arrays = [getattr(layer.data, name) for name in self._POSITIONS]
        if not is_stock:
            self._arrays += [getattr(layer.data, name) for name in self._MORE_POSITIONS]
            self._arrays += [getattr(layer.model, name) for name in self._PLACES]

    def save(self) -> Any:
        physics = np.empty(self._size)
        self._mujoco.mj_getState(self.layer.model, self.layer.data, physics, self._kind)
        return physics, *(array.copy() for array in self._arrays)

    def load(self, saved: Any) -> None:
        physics, *values = saved
        self._mujoco.mj_setState(self.layer.model, self.layer.data, physics, self._kind)
        for array, value in zip(self._arrays, values, strict=True):
            array[:] = value


class PickleKeeper(Keeper):
    """Pickles the attributes of some layers, except fixtures and what other keepers keep.

    One pickle holds them all, so that an object which two layers share stays one object.
    """

    plain = False

    def __init__(self, kept: Sequence[Any], layers: Sequence[Any]) -> None:
        super().__init__(kept)
        self.exact = all(is_defined_in(type(layer), "minigrid.envs") for layer in kept)
        self._tools = [{k for k, v in vars(x).items() if holds_drawing_tool(v)} for x in kept]
        # A pickle names these by their place, so that each copy of the env uses its own.
        self._shared: dict[Any, Any] = dict(enumerate(layers)) | {
            f"{index}.{name}": value
            for index, layer in enumerate(layers)
            for name, value in vars(layer).items()
            if _is_shared(value)
        }
        self._places = {id(each): place for place, each in self._shared.items()}
        functions = [x for x in self._shared.values() if isinstance(x, types.FunctionType)]
        self._closures = [function for function in functions if function.__closure__]

    def save(self) -> Any:
        return self._dump(self._places)

    def save_beside(self, other: "Keeper") -> Any:
        assert isinstance(other, PickleKeeper)
        paths = constant_paths(self._variables(), other._variables())
        for name in [name for path in paths.values() for name in path]:
            paths.pop(id(name), None)  # A text that is also a name would be its own path.
        return self._dump(paths | self._places)

    def _variables(self) -> list[dict[str, Any]]:
        return [*self._changing(), *map(closure_of, self._closures)]

    def _dump(self, places: dict[int, Any]) -> bytes:
        file = io.BytesIO()
        fields = self._changing()
        pickler = _SnapshotPickler(file)
        pickler.places = places
        pickler.kept = {id(value) for each in fields for value in each.values()}
        pickler.dump((fields, list(map(closure_of, self._closures))))
        return file.getvalue()

    def load(self, saved: Any) -> None:
        fields, closures = SharingUnpickler(saved, _Places(self._shared, self._variables)).load()
        for layer, present, attributes in zip(self.layer, self._changing(), fields, strict=True):
            for name in present.keys() - attributes.keys():
                del vars(layer)[name]
            vars(layer).update(attributes)
        for function, variables in zip(self._closures, closures, strict=True):
            for name, cell in zip(
                function.__code__.co_freevars, function.__closure__ or (), strict=True
            ):
                cell.cell_contents = variables.get(name)

    def _changing(self) -> list[dict[str, Any]]:
        return [
            {k: v for k, v in vars(layer).items() if k not in tools and not _is_fixture(k, v)}
            for layer, tools in zip(self.layer, self._tools, strict=True)
        ]


@dataclass
class _Places:
    """Finds what a snapshot names and does not hold: by a key, or by a path of attributes."""

    shared: dict[Any, Any]
    variables: Callable[[], Any]

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, tuple):
            return reduce(member_at, place, self.variables())
        return self.shared[place]


class _SnapshotPickler(EnvPickler):
    overrules_users = False
    places: dict[int, Any]
    kept: set[int]

    def persistent_id(self, value: Any) -> Any:
        return self.places.get(id(value))

    def reduce_view(self, view: Array) -> Any:
        # A row of a large table from elsewhere must not bring the table into every snapshot.
        is_tied = id(view.base) in self.kept or getattr(view.base, "nbytes", np.inf) <= _SMALL_BYTES
        is_ours = is_tied and not is_view_of_library(view)
        return super().reduce_view(view) if is_ours else NotImplemented


def _is_shared(value: Any) -> bool:
    # A pickled function would no longer see its globals.
    is_physics = is_mujoco_model(value) or is_mujoco_data(value) or is_mujoco_renderer(value)
    return isinstance(value, types.FunctionType) or is_physics or is_view_of_library(value)


def _is_fixture(name: str, value: Any) -> bool:
    return (
        name in ("render_mode", *compat.CONSTRUCTION_RECORDS)
        or isinstance(value, gymnasium.Space | EnvSpec | types.ModuleType)
        or holds_drawing_tool(value, depth=0)
    )


def mujoco_layers(env: gymnasium.Env[Any, Any]) -> list[Any]:
    """Return the parts of an env that hold MuJoCo's physics."""
    return [layer for layer in all_layers(env) if _has_physics(layer)]


def _has_physics(layer: Any) -> bool:
    return is_mujoco_data(vars(layer).get("data")) and hasattr(layer, "model")


def all_layers(env: gymnasium.Env[Any, Any]) -> list[Any]:
    """Return an env's layers, and those of any env that they keep in an attribute."""
    layers = layers_of(env)
    for layer in layers:
        for value in () if _keeps_itself(layer) else vars(layer).values():
            if isinstance(value, gymnasium.Env):
                layers += [new for new in layers_of(value) if all(new is not x for x in layers)]
    return layers


def own_generators(env: gymnasium.Env[Any, Any]) -> list[Any]:
    """Return the random generators that an env's layers and their parts hold, but `np_random`."""
    layers = all_layers(env)
    parts = [v for x in layers for v in vars(x).values() if not isinstance(v, _NOT_PARTS)]
    parts += [value for part in parts for value in getattr(part, "__dict__", {}).values()]
    found = {id(part): part for part in parts if isinstance(part, PLAIN_GENERATORS)}
    return [generator for generator in found.values() if generator is not env.np_random]


def _keeps_itself(layer: Any) -> bool:
    # The set_state of Gymnasium's MujocoEnv takes only positions and speeds.
    is_mujoco_env = any(parent.__name__ == "MujocoEnv" for parent in type(layer).__mro__)
    return has_own_snapshots(layer) and not is_mujoco_env


def layers_of(env: gymnasium.Env[Any, Any]) -> list[Any]:
    """Return an env's wrappers from the outside in, and then the env itself."""
    return [env, *layers_of(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


def time_limits(env: gymnasium.Env[Any, Any]) -> list[Any]:
    """Return an env's `TimeLimit` wrappers, from the outside in."""
    return [layer for layer in layers_of(env) if isinstance(layer, TimeLimit)]


def has_own_snapshots(layer: Any) -> bool:
    """Whether a layer has `get_state` and `set_state` of its own."""
    return all(callable(getattr(type(layer), name, None)) for name in ("get_state", "set_state"))


def has_unknown_wrapper(env: gymnasium.Env[Any, Any]) -> bool:
    """Whether a wrapper may keep anything at all."""
    return any(known_keepers(layer) is None for layer in layers_of(env)[:-1])


def keepers_for(env: gymnasium.Env[Any, Any]) -> list[Keeper]:
    """Return what saves and restores each layer of `env`."""
    layers = all_layers(env)
    cores = [layer for layer in layers if not isinstance(layer, gymnasium.Wrapper)]
    keepers = {id(layer): known_keepers(layer) for layer in layers}
    others = [layer for layer in layers if keepers[id(layer)] is None]
    return [
        *map(GeneratorKeeper, cores),
        *(keeper for own in keepers.values() for keeper in own or ()),
        *(MujocoKeeper(layer, is_stock=False) for layer in others if _has_physics(layer)),
        *([PickleKeeper(others, layers)] if others else []),
    ]


def known_keepers(layer: Any) -> list[Keeper] | None:
    """Return the keepers of a layer whose state is known; None for any other."""
    name = type(layer).__name__
    if is_defined_in(type(layer), "gymnasium") and name in _FIELDS:
        return [Keeper(layer, _FIELDS[name])] if _FIELDS[name] else []
    if type(layer) is FrameStackObservation:
        return [StackKeeper(layer)]
    if is_defined_in(type(layer), "gymnasium.envs.mujoco"):
        return [MujocoKeeper(layer, is_stock=True)]
    return [OwnKeeper(layer)] if _keeps_itself(layer) else None
