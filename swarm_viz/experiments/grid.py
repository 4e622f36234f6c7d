"""The argument `grid` of a comparison: which options to sweep, over which values."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from swarm_viz.experiments.labels import label_of, made_label
from swarm_viz.experiments.table import Label
from swarm_viz.runs.row import COLUMNS, NORMALIZED
from swarm_viz.runs.start import as_start
from swarm_viz.swarm.checks import spelling

# By option, its values under their labels.
Grid = dict[str, dict[Label, Any]]

_MAX_VALUES = 10_000
_INSTEAD = {
    "seed": "pass seeds=[...] instead",
    "planner": "pass planners=[...] instead",
    "game": "pass games=[...] instead",
    "frames": "the budget is called max_frames",
    "seconds": "the budget is called max_seconds",
    "episode_frames": "the limit is called max_episode_frames",
    "minimize": "a task has one direction, so pass minimize=True or False",
    "checkpoint": "pass folder=... instead",
    "workers": "it never changes a result",
    "worker_timeout": "it never changes a result",
}
# The words of `known_keywords`, and of Python itself.
_REFUSAL = re.compile(r"(?:has no option|unexpected keyword argument) '(\w+)'")


def checked_grid(given: Any, planners: Mapping[str, Any], options: Mapping[str, Any]) -> Grid:
    """Return a grid with its labels, having refused names that cannot be swept."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise TypeError(
            "grid must be a dict from options to their values, like {'n_walkers': [8, 32]}; "
            f"got {given!r:.80}."
        )
    for name in given:
        _check_name(name, planners, options)
    return {name: _values(name, values) for name, values in given.items()}


def refused_option(error: Exception) -> str | None:
    """Return the option that an error says a planner does not have, if it says that."""
    match = _REFUSAL.search(str(error)) if isinstance(error, TypeError) else None
    return match[1] if match else None


def fixes(planner: Any, option: str) -> bool:
    """Whether a planner is given as a `partial` that sets an option."""
    return isinstance(planner, partial) and option in planner.keywords


def _check_name(name: Any, planners: Mapping[str, Any], options: Mapping[str, Any]) -> None:
    if not isinstance(name, str):
        raise TypeError(f"The keys of grid must be names of options, got {name!r}.")
    if name in _INSTEAD:
        raise ValueError(f"grid cannot sweep {name!r}: {_INSTEAD[name]}.")
    if spelling(name) in map(spelling, [*COLUMNS, *NORMALIZED]):
        raise ValueError(
            f"grid cannot sweep {name!r}, as the table has a column of that name. Pass the "
            "planner as a function that takes the option under another name."
        )
    if name in options:
        raise TypeError(f"{name} is both in grid and an option of compare; give it only once.")
    for label, planner in planners.items():
        if fixes(planner, name):
            raise TypeError(f"{name} is both in grid and set by {label!r}; give it only once.")


def _values(name: str, given: Any) -> dict[Label, Any]:
    pairs = _labelled_values(_unwrapped(given))
    if not 1 <= len(pairs) <= _MAX_VALUES:
        raise ValueError(
            f"grid[{name!r}] must hold 1 to {_MAX_VALUES:,} values, got {given!r:.80}."
        )
    found: dict[Label, Any] = {}
    for label, value in pairs:
        if isinstance(label, float) and math.isnan(label):
            raise ValueError(f"grid[{name!r}] holds NaN; for an option's default, pass None.")
        if label in found:
            raise ValueError(
                f"grid[{name!r}] has {label!r} twice; leave one out, or pass a dict to give each "
                "its own label."
            )
        # Workers get a start's line, not the environment that it came with.
        found[label] = as_start(value) if name == "start" else value
    return found


def _labelled_values(given: Any) -> list[tuple[Label, Any]]:
    if isinstance(given, Mapping):
        return [(label_of(label), _unwrapped(value)) for label, value in given.items()]
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        return [(made_label(given), given)]
    values = map(_unwrapped, islice(given, _MAX_VALUES + 1))  # They may never end.
    pairs = [(made_label(value), value) for value in values]
    if isinstance(given, set | frozenset):
        pairs.sort(key=lambda pair: in_order(pair[0]))
    return pairs


def in_order(label: Label) -> tuple[int, Any]:
    """Return a key that sorts labels of any kind: None, then numbers, then texts."""
    if label is None:
        return 0, 0
    if isinstance(label, str):
        return 2, label
    return 1, label


def _unwrapped(value: Any) -> Any:
    is_scalar = isinstance(value, np.generic | np.ndarray) and value.ndim == 0
    return value.item() if is_scalar else value
