"""Finding a game's ROM, and making sure that ALE can load it: if it cannot, it ends the process."""

import hashlib
import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from swarm_viz import compat
from swarm_viz.tasks.atari.names import UNLOADABLE
from swarm_viz.tasks.workers.rom_files import rom_file, rom_folder

_SUFFIXES = (".bin", ".a26", ".rom")
_SMALLEST = 2 * 1024
_LARGEST = 64 * 1024
_TRIAL_SECONDS = 30
_TRIAL = """
import signal, sys, ale_py
if hasattr(signal, "setitimer"):  # Junk can keep the emulator busy for minutes.
    signal.setitimer(signal.ITIMER_PROF, 2)
ale = ale_py.ALEInterface()
ale.loadROM(sys.argv[1])
for _ in range(60):
    ale.act(0)
"""


class Rom(NamedTuple):
    """A ROM that is safe to load. It is `bundled` if ale-py ships the same bytes."""

    game: str
    path: Path
    md5: str
    bundled: bool


def is_rom_path(name: Any) -> bool:
    """Whether `name` is meant as a file, not as a game's name or id."""
    if isinstance(name, os.PathLike):
        return True
    text = name.strip().lower() if isinstance(name, str) else ""
    return text.endswith(_SUFFIXES) or text.startswith(("/", "~", "./", "../", ".\\"))


@cache
def checksums() -> dict[str, str]:
    """Return the MD5 of each game's ROM, as ale-py lists them."""
    return compat.rom_checksums(rom_folder())


def bundled_rom(game: str) -> Rom:
    """Return a game's ROM: from the folder `ALE_ROMS_DIR` if it is there, or else from ale-py."""
    path = rom_file(game)
    if not path.is_file():
        raise FileNotFoundError(
            f"This ale-py has no ROM {path.name}. Set ALE_ROMS_DIR to a folder that holds it."
        )
    if (md5 := _md5(path)) != checksums()[game]:
        raise OSError(
            f"{path} is not the ROM that ale-py knows as {game!r}: its checksum is {md5}. Take it "
            "out of ALE_ROMS_DIR; to play it, pass its path as the game."
        )
    return Rom(game, path, md5, bundled=True)


def rom_at(name: "str | os.PathLike[str]") -> Rom:
    """Return the ROM in a file. One that ale-py does not ship is tried in another process."""
    path = Path(os.fspath(name).strip()).expanduser().resolve()
    if not path.is_file():
        problem = "is a folder" if path.is_dir() else "does not exist"
        raise ValueError(f"The ROM {str(name)!r} {problem}. Pass a ROM's file or a game's name.")
    if not _SMALLEST <= (size := path.stat().st_size) <= _LARGEST:
        raise ValueError(
            f"{str(name)!r} is not an Atari 2600 ROM: it has {size:,} bytes, not 2 to 64 kB."
        )
    md5 = _md5(path)
    known = next((game for game, listed in checksums().items() if listed == md5), None)
    if known is not None and known not in UNLOADABLE:
        return bundled_rom(known)
    if known is not None or not _survives_loading(path, md5):
        raise ValueError(
            f"The emulator cannot load the ROM {str(name)!r}. It reads scores only from the games "
            "in list_games(); a variant of one must be named after it, like 'pong.bin'."
        )
    return Rom(path.stem, path, md5, bundled=False)


def _md5(path: Path) -> str:
    return hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest()


@cache
def _survives_loading(path: Path, md5: str) -> bool:
    command = [sys.executable, "-c", _TRIAL, str(path)]
    try:
        return subprocess.run(command, capture_output=True, timeout=_TRIAL_SECONDS).returncode == 0
    except subprocess.TimeoutExpired:
        return False
