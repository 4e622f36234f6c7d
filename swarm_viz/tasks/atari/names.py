"""Atari game names and ids, in any ordinary spelling."""

import re
from dataclasses import dataclass
from functools import cache

from ale_py import roms

from swarm_viz.swarm.checks import did_you_mean, spelling

# ale-py ships these two-player ROMs, but loading one ends the process.
UNLOADABLE = frozenset({"combat", "joust", "maze_craze", "warlords"})

# ale-py registers every id with this cap: 30 minutes.
ID_FRAMES = 108_000

# Titles on the boxes that are more than a spelling away from the ROM's name.
_TITLES = {
    "montezumasrevenge": "montezuma_revenge",
    "3dtictactoe": "tic_tac_toe_3d",
    "jamesbond007": "jamesbond",
    "koolaidman": "koolaid",
    "pitfallii": "pitfall2",
    "pitfall2lostcaverns": "pitfall2",
    "pitfalliilostcaverns": "pitfall2",
    "montezuma": "montezuma_revenge",
    "robottank": "robotank",
    "upanddown": "up_n_down",
}

_GAP = r"[\W_]{0,3}"
_ID = re.compile(
    rf"(?:ale_py:)?(?:(?:ale|atari(?:100k|57|2600)?)[\W_]{{1,3}})?"
    rf"(?P<game>.+?)(?P<ram>{_GAP}ram)?{_GAP}"
    rf"(?P<kind>deterministic|no{_GAP}frame{_GAP}skip)?(?:{_GAP}v(?P<version>\d+){_GAP})?",
    re.IGNORECASE | re.DOTALL,
)


@dataclass(frozen=True)
class GameId:
    """What a name or id means. The defaults are those of a bare name."""

    game: str
    obs_type: str = "ram"
    frameskip: int | tuple[int, int] = 1
    sticky: float = 0.0
    max_frames: int | None = None


def list_games() -> list[str]:
    """Return the names of the Atari games that can be played, in alphabetical order."""
    return sorted(set(roms.get_all_rom_ids()) - UNLOADABLE)


@cache
def _games_by_spelling() -> dict[str, str]:
    return _TITLES | {spelling(game): game for game in roms.get_all_rom_ids()}


def is_game(name: str) -> bool:
    """Whether `name` is about an Atari game, even if its version is wrong."""
    match = _ID.fullmatch(name.strip())
    return match is not None and spelling(match["game"]) in _games_by_spelling()


def parse_game_id(name: str) -> GameId:
    """Read a bare name (`Ms. Pac-Man`), an old gym id (`MsPacman-ram-v0`) or an `ALE/...-v5`."""
    if not isinstance(name, str):
        raise TypeError(f"The name of a game must be text, like 'MsPacman'; got {name!r}.")
    match = _ID.fullmatch(name.strip())
    game = _games_by_spelling().get(spelling(match["game"])) if match else None
    if match is None or game is None:
        hint = did_you_mean(match["game"] if match else name, list_games())
        raise ValueError(f"Unknown game {name!r}.{hint} list_games() names them all.")
    if game in UNLOADABLE:
        raise ValueError(f"The emulator cannot load {name!r}; choose a game from list_games().")
    kind = spelling(match["kind"] or "")
    version = match["version"]
    if version is None and not kind:
        return GameId(game)
    obs_type = "ram" if match["ram"] else "rgb"
    if version == "5" and not kind:
        return GameId(game, obs_type, 4, 0.25, ID_FRAMES)
    if version not in ("0", "4"):
        raise ValueError(
            f"{name!r} has no known version. Use a bare name like {game!r}, an old id that ends "
            "in -v0 or -v4, or ALE/<Game>-v5."
        )
    frameskips: dict[str, int | tuple[int, int]] = {
        "": (2, 5),
        "deterministic": 3 if game == "space_invaders" else 4,  # At 4, its lasers are invisible.
        "noframeskip": 1,
    }
    return GameId(game, obs_type, frameskips[kind], 0.25 if version == "0" else 0.0, ID_FRAMES)
