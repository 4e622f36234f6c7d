"""Reading and editing ALE's serialized states. No other module knows their layout."""

import struct

# In a serialized state, each part's name is followed by its numbers, in four bytes each.
_PROCESSOR, _CARTRIDGE, _MEMORY = b"M6502Low", b"CartridgeE0", b"M6532"
_PROGRAM_COUNTER_OFFSET = len(_PROCESSOR) + 5 * 4
# After 13 registers and flags comes a status, which is 0 unless the video chip ended the frame.
_STATUS_OFFSET = len(_PROCESSOR) + 13 * 4
_RAM_START = 0x80
_SWITCHES = (0xE0, 0xE8, 0xF0)  # Reading $1F00 + switch + n maps bank n there.
_LDA, _STA, _JMP, _WSYNC = 0xAD, 0x85, 0x4C, 0x02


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
