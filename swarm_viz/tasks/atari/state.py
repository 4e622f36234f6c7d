"""The bytes of an Atari snapshot: the emulator's own state, and what ALE leaves out of it."""

import struct
import zlib
from typing import Any, NamedTuple

import ale_py
import numpy as np

from swarm_viz.swarm.states import Array
from swarm_viz.tasks.atari.emulator import Snapshot
from swarm_viz.tasks.atari.options import ACTION_NAMES
from swarm_viz.tasks.atari.roms import checksums

_CHECKSUM = struct.Struct("<I")
_HEADER = struct.Struct("<IQBQII?3I")
_START = _CHECKSUM.size + _HEADER.size
DAMAGED = "This Atari state is damaged; pass one from get_state(), unchanged."


class Extras(NamedTuple):
    """The part of a state that is kept outside the emulator."""

    cartridge: int
    dice: int
    last_action: int
    frames: int
    last_reward_frame: int
    extra_frames: int
    lost_life: bool


def cartridge_of(
    md5: str, mode: int | None = None, difficulty: int | None = None, blended: bool | str = False
) -> int:
    """Return the checksum of all that must be the same for a state to be restored."""
    return zlib.crc32(f"{(md5, ale_py.__version__, mode, difficulty)} {blended}".encode())


def _source_of(cartridge: int) -> str:
    """Name the game that a foreign state comes from, as far as its checksum tells."""
    for game, md5 in checksums().items():
        if cartridge_of(md5) == cartridge:
            return f" It is a state of {game!r} in its default mode."
    return ""


def pack_state(extras: Extras, snapshot: Snapshot, screen: bytes) -> Array:
    """Return a state as a read-only `uint8` array. Only colour averaging needs a `screen`."""
    body = b"".join([_HEADER.pack(*extras, *map(len, snapshot)), *snapshot, screen])
    return np.frombuffer(_CHECKSUM.pack(zlib.crc32(body)) + body, dtype=np.uint8)


def unpack_state(state: Any, cartridge: int, name: str) -> tuple[Extras, Snapshot, bytes]:
    """Split a state. A damaged or foreign one is refused, as ALE would accept it or crash."""
    data = _bytes_of(state)
    if _CHECKSUM.unpack_from(data)[0] != zlib.crc32(memoryview(data)[_CHECKSUM.size :]):
        raise ValueError(DAMAGED)
    *fields, n_earlier, n_actions, n_present = _HEADER.unpack_from(data, _CHECKSUM.size)
    extras = Extras(*fields)
    if extras.cartridge != cartridge:
        raise ValueError(
            f"This state comes from another game, mode or version of ale-py than {name!r}."
            f"{_source_of(extras.cartridge)} Restore it in a simulator like the one that made it."
        )
    actions_at = _START + n_earlier
    present_at = actions_at + n_actions
    end = present_at + n_present
    snapshot = Snapshot(data[_START:actions_at], data[actions_at:present_at], data[present_at:end])
    highest_action = max(extras.last_action, *snapshot.actions) if n_actions else extras.last_action
    if end > len(data) or not n_earlier + n_present or highest_action >= len(ACTION_NAMES):
        raise ValueError(DAMAGED)
    return extras, snapshot, data[end:]


def _bytes_of(state: Any) -> bytes:
    # `pack_state` gives a view of bytes, which need not be copied out again.
    if type(data := getattr(state, "base", None)) is bytes and _is_whole_view(state, data):
        return data
    is_flat = isinstance(state, list) and all(isinstance(byte, int) for byte in state)
    array = np.array(state) if is_flat else state
    if isinstance(array, np.ndarray) and array.ndim == 1 and array.dtype.kind in "uif":
        if len(array) > _START:
            return array.astype(np.uint8, copy=False).tobytes()
        raise ValueError(DAMAGED)
    found = f"an array of shape {state.shape}" if hasattr(state, "shape") else type(state).__name__
    raise ValueError(f"An Atari state is a flat uint8 array from get_state(), but got {found}.")


def _is_whole_view(state: Array, data: bytes) -> bool:
    return state.shape == (len(data),) and state.strides == (1,) and len(data) > _START
