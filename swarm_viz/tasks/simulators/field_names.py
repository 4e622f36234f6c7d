"""Reading the fields of a batched world, also under the names that other libraries give them."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from functools import cache

import numpy as np

from swarm_viz.swarm.checks import spelling
from swarm_viz.swarm.states import Array, StatesEnv, is_as_filled

_OTHER_NAMES = {
    "rewards": "reward rew rews",
    "terminals": "terminal terminated terminateds termination terminations terminates done dones "
    "is_terminal is_terminated is_done episode_over game_over",
    "truncations": "truncation truncated truncateds truncs trunc is_truncated timeout timeouts",
    "observs": "observ obs observation observations",
    "action_masks": "action_mask legal_action_mask legal_actions_mask",
    "oobs": "oob",
    "points": "",
    "frames": "",
    "lives": "",
    "invalid": "",
}
_MEANINGS = {
    spelling(name): field
    for field, names in _OTHER_NAMES.items()
    for name in (field, *names.split())
}
_ENDS = ("terminals", "truncations", "oobs")
_DECISIVE = ("rewards", "terminals", "truncations")
_ONE_NUMBER_EACH = {"points", "lives", "invalid"}
_STAND_INS = {"rewards": ("points",), "terminals": ("oobs",)}
_TYPO = 0.87  # How alike a name must be to count as a slip of the pen.
# The last word of a name that may stand for a field, after words that say nothing.
_LOOK_ALIKES = {
    "rewards": re.compile(r"(^|_)(rew(ard)?|payoff)s?$|^(r|cost|score)s?$"),
    "truncations": re.compile(r"(^|_)(trunc(ated|ation)?|time_?(out|up|limit)|timed_out)s?$"),
    "terminals": re.compile(
        r"(^|_)(done|finish(ed)?|end(ed)?|over|last|term(inal|inated|ination)?|dead|reset)s?$"
    ),
}
_IDLE_WORDS = re.compile(r"^(is|has)_|_(buf|buffer|batch|flag|mask|t)s?$")


def read_other_names(world: str, answer: StatesEnv, is_stale: Callable[[str], bool]) -> StatesEnv:
    """Return the answer of a reset or a step, with `terminals` set from `dones` and so on.

    Args:
        world: The world's name.
        answer: What it returned.
        is_stale: Whether a field is the one that its step got, returned as it was.
    """
    others = [name for name in answer if _known_as(name) not in (None, name)]
    if not others:
        return answer
    read: dict[str, Array] = {}
    own = answer.copy()
    for name in others:
        field = _known_as(name)
        values = answer[name]
        assert field is not None
        is_free = _is_free(answer, field, is_stale)
        if field in _ENDS and values.size == answer.n and values.dtype != bool:
            raise ValueError(
                f"{world} gives a field {name!r} of {values.dtype}. If it marks the end of an "
                f"episode, give it as {field!r}; if not, give it another name."
            )
        if field in (*_DECISIVE, "oobs") and values.size != answer.n:
            continue  # A map of rewards, say, or a list of jobs that are done.
        if is_free and field in _ENDS:
            read[field] = read.get(field, False) | values.ravel()
        elif is_free:
            read.setdefault(field, values.ravel() if field == "rewards" else values)
    own.update(**read)
    for name in others:
        _check_agreement(world, own, name)
    return own


def refuse_look_alikes(world: str, answer: StatesEnv, is_stale: Callable[[str], bool]) -> None:
    """Refuse a step that leaves out the reward or an end, and has an unread field like it."""
    for name, values in answer.items():
        field = _looks_like(name)
        if field is None or (_known_as(name) and values.size == answer.n):
            continue
        if field in _ENDS and not np.isin(values, (0, 1)).all():
            continue
        meant = (field, *_STAND_INS.get(field, ()))
        given = (x for x in answer if _known_as(x) in meant and answer[x].size == answer.n)
        if all(_is_free(answer, each, is_stale) for each in given):
            raise ValueError(
                f"{world} gives a field {name!r}. Did you mean {field!r}? Planners read only that, "
                f"as one value per walker, and not {name!r} of shape {values.shape}. Give "
                f"{field!r}, or rename {name!r}."
            )


def complete_fields(world: str, fields: dict[str, Array]) -> None:
    """Add the fields that a world may leave out, and refuse those that planners would misread."""
    if "states" not in fields:
        fields["states"] = fields["observs"]
    fields.setdefault("observs", fields["states"])
    for name in _ONE_NUMBER_EACH & fields.keys():
        if fields[name].ndim != 1:
            raise ValueError(
                f"{world} gives a field {name!r} of shape {fields[name].shape}, but "
                "planners read that name as one number per walker. Give it another name."
            )
    if fields["frames"].min() < 0:
        raise ValueError(
            f"The frames of {world} are the cost of a step, and must be at least 0; got "
            f"{fields['frames'].min()}."
        )
    if "points" in fields:
        fields["points"] = fields["points"].astype(float)
    fields["oobs"] |= fields["terminals"] | fields["truncations"]
    fields["terminals"] = fields["oobs"].copy()


def _is_free(answer: StatesEnv, field: str, is_stale: Callable[[str], bool]) -> bool:
    return field not in answer or is_as_filled(answer, field) or is_stale(field)


@cache
def _known_as(name: str) -> str | None:
    return _MEANINGS.get(spelling(name))


@cache
def _looks_like(name: str) -> str | None:
    """Return the reward or the end that a name stands for or resembles, if any."""
    if known := _known_as(name):
        return known if known in _DECISIVE and name != known else None
    words = _IDLE_WORDS.sub("", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())
    alike = [field for field, pattern in _LOOK_ALIKES.items() if pattern.search(words)]
    return next(iter(alike or get_close_matches(spelling(name), _DECISIVE, 1, _TYPO)), None)


def _check_agreement(world: str, walkers: StatesEnv, name: str) -> None:
    """Refuse a world that says one thing under two names, in two ways."""
    field = _known_as(name)
    values = walkers[name]
    if field in _ENDS and values.size == walkers.n:
        is_over = walkers.terminals | walkers.truncations | walkers.oobs
        agrees = bool(is_over[values.ravel()].all())
    elif field == "rewards" and values.size == walkers.n:
        agrees = np.allclose(values.ravel(), walkers.rewards, equal_nan=True)
    else:
        agrees = field != "action_masks" or np.array_equal(values, walkers.action_masks)
    if not agrees:
        raise ValueError(
            f"{world} gives both {field!r} and {name!r}, and they differ. Planners read {field!r}: "
            f"put all of it there, and drop or rename {name!r}."
        )
