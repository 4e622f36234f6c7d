"""Where ale-py's ROMs are, for the emulator and for the comparison of a cluster's machines."""

import os
from importlib import resources
from pathlib import Path


def rom_folder() -> Path:
    """Return the folder of the ROMs that ale-py ships."""
    return Path(str(resources.files("ale_py.roms")))


def rom_file(game: str) -> Path:
    """Return a game's file: in the folder `ALE_ROMS_DIR` if it is there, or else in ale-py's."""
    # ale-py's own `get_rom_path` prints to stdout, and fails for what that folder lacks.
    path = Path(os.environ.get("ALE_ROMS_DIR") or rom_folder(), f"{game}.bin").absolute()
    return path if path.is_file() else rom_folder() / path.name
