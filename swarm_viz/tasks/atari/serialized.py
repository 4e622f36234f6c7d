"""Reading and editing ALE's serialized states. No other module knows their layout."""

import re
import struct
from collections.abc import Sequence

# In a serialized state, each part's name is followed by its numbers, in four bytes each.
_PROCESSOR = b"M6502Low"
_CARTRIDGE = b"CartridgeE0"
_MEMORY = b"M6532"
_PROGRAM_COUNTER_OFFSET = len(_PROCESSOR) + 5 * 4
# After 13 registers and flags comes a status, which is 0 unless the video chip ended the frame.
_STATUS_OFFSET = len(_PROCESSOR) + 13 * 4
_RAM_START = 0x80
_SWITCHES = (0xE0, 0xE8, 0xF0)  # Reading $1F00 + switch + n maps bank n there.
_LDA = 0xAD
_STA = 0x85
_JMP = 0x4C
_WSYNC = 0x02
# A state ends with the game's own numbers, a flag that says "no generator", and the paddles' range.
_TRAILER_SIZE = 12
_FALSE = struct.pack("<I", 0xBAD1BAD2)
_PROCESSOR_SIZE = 68


def check_layout(serialized: bytes, ram: Sequence[int], version: str) -> None:
    """Raise an error unless a state has the layout that this module reads and writes."""
    processor = serialized.rfind(_PROCESSOR)
    memory = _MEMORY + struct.pack(f"<{1 + len(ram)}I", len(ram), *ram)
    is_known = (
        processor >= 0
        and serialized.startswith(memory, processor + _PROCESSOR_SIZE)
        and serialized[-_TRAILER_SIZE:].startswith(_FALSE)
    )
    if not is_known:
        raise RuntimeError(
            f"ale-py {version} saves its states in a layout that swarm_viz cannot read. Update "
            "swarm_viz, or run: pip install 'ale-py==0.12.1'"
        )


def last_numbers(serialized: bytes, count: int) -> tuple[int, ...]:
    """Return the last of the numbers that ALE keeps for the game. A boolean reads as negative."""
    return struct.unpack_from(f"<{count}i", serialized, -_TRAILER_SIZE - 4 * count)


def with_last_numbers(serialized: bytes, numbers: Sequence[int]) -> bytes:
    """Return the state with others in the place of its `last_numbers`."""
    packed = struct.pack(f"<{len(numbers)}i", *numbers)
    return serialized[: -_TRAILER_SIZE - len(packed)] + packed + serialized[-_TRAILER_SIZE:]


def last_of_generator(serialized: bytes) -> int | None:
    """Return the last number of the text in which a state holds ALE's generator, if it does."""
    texts = re.findall(rb"[\d ]{1000,}", serialized)
    return int(texts[-1].split()[-1]) if texts else None


def is_mid_frame(serialized: bytes) -> bool:
    """Whether the emulator ran out of time before the game finished its last frame."""
    name = serialized.rfind(_PROCESSOR)
    return name >= 0 and serialized[name + _STATUS_OFFSET] == 0


def banks_of(serialized: bytes) -> tuple[int, ...]:
    """Return the three ROM banks of a Parker Brothers cartridge, or none for another kind."""
    name = serialized.rfind(_CARTRIDGE)
    return struct.unpack_from("<4x3I", serialized, name + len(_CARTRIDGE)) if name >= 0 else ()


def switching_to(banks: tuple[int, ...], serialized: bytes) -> bytes:
    """Return the state with a program in its RAM that maps `banks`, and waits out the frame."""
    program: list[int] = []
    for switch, bank in zip(_SWITCHES, banks, strict=True):
        program += [_LDA, switch + bank, 0x1F]
    program += [_STA, _WSYNC, _JMP, _RAM_START + len(program), 0]
    state = bytearray(serialized)
    first_byte = state.rfind(_MEMORY) + len(_MEMORY) + 4
    struct.pack_into(f"<{len(program)}I", state, first_byte, *program)
    struct.pack_into("<I", state, state.rfind(_PROCESSOR) + _PROGRAM_COUNTER_OFFSET, _RAM_START)
    return bytes(state)
