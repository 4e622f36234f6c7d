"""The bytes of an Atari snapshot: the emulator's own state, and what ALE leaves out of it."""

import struct
import zlib
from typing import Any, NamedTuple

import numpy as np

from swarm_viz.core.states import Array

_CHECKSUM = struct.Struct("<I")
_HEADER = struct.Struct("<IQBQQ?")


class Extras(NamedTuple):
    """The part of a state that is kept outside the emulator."""

    cartridge: int
    dice: int
    last_action: int
    frames: int
    last_reward_frame: int
    lost_life: bool


def pack_state(extras: Extras, emulator: bytes) -> Array:
    """Return a snapshot as a read-only `uint8` array."""
    body = _HEADER.pack(*extras) + emulator
    return np.frombuffer(_CHECKSUM.pack(zlib.crc32(body)) + body, dtype=np.uint8)


def unpack_state(state: Any, cartridge: int, name: str) -> tuple[Extras, bytes]:
    """Split a snapshot. A damaged or foreign one is refused, as ALE would accept it or crash."""
    array = np.asarray(state)
    start = _CHECKSUM.size + _HEADER.size
    if array.ndim != 1 or array.dtype.kind not in "uif" or len(array) <= start:
        raise ValueError(
            f"An Atari state is a uint8 array from get_state(), but got {type(state).__name__} "
            f"of shape {array.shape}."
        )
    data = array.astype(np.uint8, copy=False).tobytes()
    if _CHECKSUM.unpack_from(data)[0] != zlib.crc32(memoryview(data)[_CHECKSUM.size :]):
        raise ValueError("This Atari state is damaged; pass one from get_state(), unchanged.")
    extras = Extras(*_HEADER.unpack_from(data, _CHECKSUM.size))
    if extras.cartridge != cartridge:
        raise ValueError(
            f"This state comes from another game, mode or version of ale-py than {name!r}. "
            "Restore it in a simulator like the one that made it."
        )
    return extras, data[start:]
