"""Switching the ROM banks of a Parker Brothers cartridge, which a restore in ALE does not do.

ALE restores the numbers of the three banks, but leaves the earlier ones mapped. So James Bond,
Montezuma's Revenge and Tutankham would run the wrong code after a frame that ended in other banks.
"""

import struct

# In a serialized state, each part's name is followed by its numbers, in four bytes each.
PROCESSOR = b"M6502Low"
_CARTRIDGE, _MEMORY = b"CartridgeE0", b"M6532"
_PROGRAM_COUNTER_OFFSET = 5 * 4
_RAM_START = 0x80
_SWITCHES = (0xE0, 0xE8, 0xF0)  # Reading $1F00 + switch + n maps bank n there.
_LDA, _STA, _JMP, _WSYNC = 0xAD, 0x85, 0x4C, 0x02


def banks_of(serialized: bytes) -> tuple[int, ...]:
    """Return a state's three banks, or none for another kind of cartridge."""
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
    counter = state.rfind(PROCESSOR) + len(PROCESSOR) + _PROGRAM_COUNTER_OFFSET
    struct.pack_into("<I", state, counter, _RAM_START)
    return bytes(state)
