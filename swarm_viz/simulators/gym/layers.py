"""Snapshots of a Gymnasium env, one layer (a wrapper, or the env inside) at a time."""

import io
import struct
import types
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import FrameStackObservation

from swarm_viz.core.pickling import SharingUnpickler
from swarm_viz.simulators.batches import detached
from swarm_viz.simulators.gym.copies import EnvPickler, holds_drawing_tool
from swarm_viz.simulators.validation import SimulatorError

# All that changes during an episode in Gymnasium's own classes, besides `np_random`.
_FIELDS = {
    "TimeLimit": ("_elapsed_steps",),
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
_PCG64 = struct.Struct("<16s16s?I")
_IMMUTABLE = (int, float, str, type(None), np.generic)


class Keeper:
    """Saves and restores the named attributes of a layer.

    Attributes:
        exact: Whether it is known to keep all that matters.
        plain: Whether `load` runs no code from what it is given.
    """

    exact = plain = True

    def __init__(self, layer: Any, names: Sequence[str] = ()) -> None:
        self.layer, self._names = layer, names
        if missing := [name for name in names if not hasattr(layer, name)]:
            raise SimulatorError(
                f"{type(layer).__name__} of Gymnasium {gymnasium.__version__} has no attribute "
                f"{missing[0]}, which its snapshots need. Update swarm_viz, or pass "
                "GymEnvironment(..., snapshots='replay')."
            )

    def save(self) -> Any:
        """Return the layer's part of a snapshot."""
        return tuple([_copy(getattr(self.layer, name)) for name in self._names])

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
        is_ours = type(layer).__module__.startswith("swarm_viz.")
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
    _MORE_POSITIONS, _PLACES = ("xquat", "site_xpos", "site_xmat"), ("site_pos", "body_pos")

    def __init__(self, layer: Any, is_stock: bool) -> None:
        import mujoco

        super().__init__(layer)
        self._mujoco, self._kind = mujoco, mujoco.mjtState.mjSTATE_INTEGRATION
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
    """Pickles every attribute of a layer, except its fixtures and what other keepers keep."""

    plain = False

    def __init__(self, layer: Any, layers: Sequence[Any]) -> None:
        super().__init__(layer)
        self.exact = type(layer).__module__.startswith("minigrid.envs.")
        self._tools = {name for name, value in vars(layer).items() if holds_drawing_tool(value)}
        # A pickle names these by their place, so that each copy of the env uses its own.
        self._shared = [*layers, *filter(_is_shared, (v for x in layers for v in vars(x).values()))]
        self._places = {id(each): place for place, each in enumerate(self._shared)}

    def save(self) -> Any:
        file = io.BytesIO()
        pickler = _Pickler(file)
        pickler.places = self._places
        pickler.dump(self._changing())
        return file.getvalue()

    def load(self, saved: Any) -> None:
        attributes = SharingUnpickler(saved, self._shared).load()
        for name in self._changing().keys() - attributes.keys():
            del vars(self.layer)[name]
        vars(self.layer).update(attributes)

    def _changing(self) -> dict[str, Any]:
        fields = vars(self.layer).items()
        return {k: v for k, v in fields if k not in self._tools and not _is_fixture(k, v)}


class _Pickler(EnvPickler):
    places: dict[int, int]

    def persistent_id(self, value: Any) -> int | None:
        return self.places.get(id(value))


def _is_shared(value: Any) -> bool:
    # A pickled function would no longer see its globals.
    is_code = isinstance(value, types.FunctionType) and value.__closure__ is None
    return is_code or type(value).__name__ in ("MjModel", "MjData", "MujocoRenderer")


def _is_fixture(name: str, value: Any) -> bool:
    return (
        name in ("_saved_kwargs", "_cached_spec", "render_mode", "_ezpickle_kwargs")
        or isinstance(value, gymnasium.Space | EnvSpec | types.ModuleType)
        or holds_drawing_tool(value, depth=0)
    )


def mujoco_layers(env: gymnasium.Env[Any, Any]) -> list[Any]:
    """Return the parts of an env that hold MuJoCo's physics."""
    return [layer for layer in _all_layers(env) if _has_physics(layer)]


def _has_physics(layer: Any) -> bool:
    return type(vars(layer).get("data")).__name__ == "MjData" and hasattr(layer, "model")


def _all_layers(env: gymnasium.Env[Any, Any]) -> list[Any]:
    """Return an env's layers, and those of any env that they keep in an attribute."""
    layers = layers_of(env)
    for layer in layers:
        for value in () if _keeps_itself(layer) else vars(layer).values():
            if isinstance(value, gymnasium.Env):
                layers += [new for new in layers_of(value) if all(new is not x for x in layers)]
    return layers


def _keeps_itself(layer: Any) -> bool:
    return has_own_snapshots(layer) and not _has_physics(layer)  # MuJoCo's set_state is partial.


def layers_of(env: gymnasium.Env[Any, Any]) -> list[Any]:
    """Return an env's wrappers from the outside in, and then the env itself."""
    return [env, *layers_of(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


def has_own_snapshots(layer: Any) -> bool:
    """Whether a layer has `get_state` and `set_state` of its own."""
    return all(callable(getattr(type(layer), name, None)) for name in ("get_state", "set_state"))


def keepers_for(env: gymnasium.Env[Any, Any]) -> list[Keeper]:
    """Return what saves and restores each layer of `env`."""
    layers = _all_layers(env)
    cores = [layer for layer in layers if not isinstance(layer, gymnasium.Wrapper)]
    return [*map(GeneratorKeeper, cores), *(k for one in layers for k in _keepers(one, layers))]


def _keepers(layer: Any, layers: list[Any]) -> list[Keeper]:
    module, name = type(layer).__module__, type(layer).__name__
    if module.startswith("gymnasium.") and name in _FIELDS:
        return [Keeper(layer, _FIELDS[name])] if _FIELDS[name] else []
    if type(layer) is FrameStackObservation:
        return [StackKeeper(layer)]
    if module.startswith("gymnasium.envs.mujoco."):
        return [MujocoKeeper(layer, is_stock=True)]
    if _keeps_itself(layer):
        return [OwnKeeper(layer)]
    physics = [MujocoKeeper(layer, is_stock=False)] if _has_physics(layer) else []
    return [*physics, PickleKeeper(layer, layers)]
