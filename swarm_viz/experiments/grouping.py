"""Telling many runs apart by their fingerprints: by their tasks, or by their planners' code."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

from swarm_viz.runs.fingerprint import PLANNER, RULES, SPEC, TASK, Fingerprint, is_task
from swarm_viz.runs.run_data import RunData
from swarm_viz.tasks.objects.settings import flattened


def spec_of(run: RunData) -> dict[str, Any]:
    """Return what a run states of a built-in task, by dotted names."""
    return {k: v for k, v in flattened(run.task.spec or {}).items() if v is not None}


def tasks_of(runs: Sequence[RunData]) -> list[Hashable]:
    """Return what is equal for runs on one task; None for an older run on a user's own."""
    numbers = _numbers(runs, attrgetter("task"), (SPEC, f"{TASK}:"))
    tasks: list[Hashable] = []
    for run, number in zip(runs, numbers, strict=True):
        found = run.fingerprint.found if run.fingerprint else {}
        is_built_in = run.task.spec is not None and not any(map(is_task, found))
        if is_built_in:  # The spec says it all, and older runs have it too.
            tasks.append(repr(sorted(spec_of(run).items())))
        elif number is None:
            tasks.append(None)
        else:
            tasks.append((number, run.task.scoring.tag))
    return tasks


def code_versions(
    runs: Sequence[RunData], games: Sequence[Hashable], older: Sequence[Hashable]
) -> list[int | None]:
    """Number the versions of one planner's rules and code, if some game has several.

    Args:
        runs: The runs of one planner with one combination of settings.
        games: Each run's game. From one game to another, rules may differ by nature.
        older: What tells apart the code of runs that have no fingerprint.
    """
    numbers = _numbers(runs, attrgetter("rules"), (RULES, f"{PLANNER}:"))
    codes = [
        number or (run.versions.get("swarm_viz"), old)
        for run, number, old in zip(runs, numbers, older, strict=True)
    ]
    codes = _one_for_each_maker(runs, games, codes)
    has_one_for_each_game = len(set(zip(games, codes, strict=True))) == len(set(games))
    if has_one_for_each_game:
        return [None] * len(runs)
    versions = {code: version for version, code in enumerate(dict.fromkeys(codes), 1)}
    return [versions[code] for code in codes]


def _one_for_each_maker(
    runs: Sequence[RunData], games: Sequence[Hashable], codes: Sequence[Any]
) -> list[Any]:
    """A function may give each seed its own policy. It has changed only if one seed has two."""
    makers = [run.fingerprint and run.fingerprint.maker for run in runs]
    seen: dict[Hashable, Any] = {}
    changed = set()
    for run, game, code, maker in zip(runs, games, codes, makers, strict=True):
        if seen.setdefault((maker, game, run.seed), code) != code:
            changed.add(maker)
    firsts: dict[Hashable, Any] = {}
    merged = []
    for code, maker in zip(codes, makers, strict=True):
        if maker and maker not in changed:
            merged.append(firsts.setdefault(maker, code))
        else:
            merged.append(code)
    return merged


def with_task_of(first: Fingerprint, own: Fingerprint) -> Fingerprint:
    """Return a run's fingerprint, with its task as that was before any of many runs began.

    The runs before it may have left a record or a cache in the task. They were all asked for on
    one task, and this makes them say so.
    """
    found = {key: value for key, value in own.found.items() if not is_task(key)}
    found |= {k: v for k, v in first.found.items() if is_task(k) and k in own.found}
    unread = [key for key in own.unread if key in found]
    return replace(own, found=found, unread=unread, maker=first.rules)


def _numbers(
    runs: Sequence[RunData], digest_of: Callable[[Fingerprint], str], prefixes: tuple[str, ...]
) -> list[int | None]:
    """Number the kinds of work from 1. Digests cannot, as each run forgets what it saw change."""
    kinds: dict[int, list[Fingerprint]] = {}
    by_digest: dict[str, int] = {}

    def number_of(fingerprint: Fingerprint) -> int:
        digest = digest_of(fingerprint)
        if digest not in by_digest:
            fitting = (n for n, kind in kinds.items() if _agrees(fingerprint, kind, prefixes))
            by_digest[digest] = next(fitting, len(kinds) + 1)
            kinds.setdefault(by_digest[digest], []).append(fingerprint)
        return by_digest[digest]

    return [number_of(run.fingerprint) if run.fingerprint else None for run in runs]


def _agrees(one: Fingerprint, others: list[Fingerprint], prefixes: tuple[str, ...]) -> bool:
    """Whether all that could be read is the same, apart from a planner's progress."""
    for other in others:
        differences = replace(one, unread=[]).differences(replace(other, unread=[]))
        progress = one.later.keys() | other.later.keys()
        if any(key.startswith(prefixes) for key in differences.keys() - progress):
            return False
    return True
