"""Checking the option `track`."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from swarm_viz.swarm.checks import spelling
from swarm_viz.swarm.quantities import Source
from swarm_viz.swarm.states import States, StatesWalkers

Track: TypeAlias = str | Iterable[str] | Mapping[str, Source]

MAX_QUANTITIES = 50
# The fields that the search and the built-in planners keep for each walker, and plots' own names.
_TAKEN = {
    *StatesWalkers(1),
    *("reward", "distance", "virtual_reward", "observs", "unshaped_rewards", "island", "origin"),
    *("novelty", "danger", "trail", "promises", "companions", "foresight"),
    "unjudged",
    *("parent", "depth", "gain", "lost", "children", "visits", "returns"),
}


def checked_track(track: Track | None) -> dict[str, Source] | None:
    """Return the option `track` as a dict from names to info keys and functions."""
    if track is None:
        return None
    keys = [track] if isinstance(track, str) or not isinstance(track, Iterable) else track
    pairs = list(track.items()) if isinstance(track, Mapping) else [(key, key) for key in keys]
    if len(pairs) > MAX_QUANTITIES:
        raise ValueError(f"track takes at most {MAX_QUANTITIES} quantities, got {len(pairs)}.")
    for name, source in pairs:
        if not isinstance(name, str) or not (isinstance(source, str) or callable(source)):
            raise TypeError(
                "track must list keys of the info, or be a dict from names to such keys or to "
                f"functions of the observations; got {source!r}. Try track={{'height': ...}}."
            )
    if isinstance(track, set | frozenset):
        pairs.sort()
    checked = {name.strip(): s.strip() if isinstance(s, str) else s for name, s in pairs}
    used = set(map(spelling, _TAKEN))
    for name, source in checked.items():
        is_name = name.isidentifier() and not name.startswith("_") and not hasattr(States, name)
        if not is_name or spelling(name) in used:
            problem = "is taken" if name.isidentifier() else "is not a Python name"
            shown = repr(source) if isinstance(source, str) else "..."
            raise ValueError(
                f"{name!r} {problem}, so it cannot name a tracked quantity. Give it another name, "
                f"as in track={{'my_quantity': {shown}}}."
            )
        used.add(spelling(name))
    return checked or None
