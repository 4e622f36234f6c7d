"""Planners against each other: every planner on every game with every seed, at one budget."""

import copy
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from functools import partial
from itertools import islice, product
from typing import Any

import pandas as pd

from swarm_viz.core.checks import describe, flag, whole_number
from swarm_viz.core.settings import plain_setting
from swarm_viz.envs.base import Environment
from swarm_viz.envs.batched import as_playable
from swarm_viz.envs.registry import as_environment, copy_environment, is_factory
from swarm_viz.executors.base import check_client, make_executor
from swarm_viz.executors.heartbeat import heartbeat
from swarm_viz.experiments.folder import Entry, Folder
from swarm_viz.planners.base import Planner
from swarm_viz.planners.choose import as_planner
from swarm_viz.runs.progress import progress_bar
from swarm_viz.runs.record import portable
from swarm_viz.runs.run import Run
from swarm_viz.runs.tables import seconds_of
from swarm_viz.search.identity import Marks, sample_marks
from swarm_viz.search.options import MAX_SEED, Options
from swarm_viz.search.start import as_start
from swarm_viz.simulators.base import Simulator
from swarm_viz.simulators.batches import borrowed
from swarm_viz.simulators.validation import (
    LEAST_STEPS,
    adopt_findings,
    check_snapshots,
    findings_of,
)

MAX_RUNS = 1_000_000
COLUMNS = {
    "planner": str,
    "game": str,
    "seed": int,
    "best_reward": float,
    "frames": int,
    "seconds": float,
    "episode_frames": int,
    "episode_ended": bool,
    "stop_reason": str,
    "run": object,
}


class Comparison:
    """Makes the planners of a comparison. Each process loads a game once."""

    def __init__(
        self, planners: dict[str, Any], games: dict[str, Any], options: dict[str, Any]
    ) -> None:
        self._planners, self._games, self._options = planners, games, options
        self._findings: dict[str, dict[str, Any]] = {}
        self._turned: set[tuple[str, str]] = set()
        self.envs: dict[str, Environment] = {}

    def planner(self, entry: Entry) -> Planner:
        """Return a new planner that searches in this process alone."""
        if entry.game not in self.envs:
            self.envs[entry.game] = as_environment(self._games[entry.game])
            adopt_findings(self.simulator(entry.game), self._findings.get(entry.game, {}))
        options = self._options | {"seed": entry.seed, "workers": 1}
        if entry[:2] in self._turned:
            options["minimize"] = True
        made = as_planner(self.envs[entry.game], self._planners[entry.planner], **options)
        if not isinstance(made, Planner):
            raise TypeError(f"The function for {entry.planner!r} gave {made!r}, not a planner.")
        return made

    def examples(self, entries: list[Entry]) -> dict[tuple[str, str], Planner]:
        """Make each entry's planner, so that all seek one direction on each function."""
        made = {entry[:2]: self.planner(entry) for entry in entries}
        minimised = {game for (_, game), planner in made.items() if planner.minimize}
        for entry in entries:
            if entry.game not in minimised or made[entry[:2]].minimize:
                continue
            is_told = _says_direction(self._planners[entry.planner])
            if not (is_told or self.envs[entry.game].scoring.path_matters):
                self._turned.add(entry[:2])
                with suppress(TypeError):  # The user's function passes `minimize` itself.
                    made[entry[:2]] = self.planner(entry)
            if not made[entry[:2]].minimize:
                self._turned.discard(entry[:2])
                warnings.warn(
                    f"{entry.planner} maximises {entry.game}, which another planner minimises, so "
                    "their scores cannot be compared. Pass minimize= to compare itself.",
                    stacklevel=3,
                )
        return made

    def fix_starts(self, entries: list[Entry]) -> None:
        """Find the seeds that a simulator ignores, so that all workers use one start for each."""
        for game, seed in dict.fromkeys(entry[1:] for entry in entries):
            if (simulator := self.simulator(game)) is not None and not simulator.exact:
                with borrowed(simulator):
                    check_snapshots(simulator, LEAST_STEPS, seed)
                self._findings[game] = findings_of(simulator)

    def for_worker(self) -> Callable[[], "Comparison"]:
        """Return a function that gives this comparison before it has loaded any game."""
        blank = copy.copy(self)
        blank.envs = {}
        return lambda: blank

    def simulator(self, game: str) -> Simulator | None:
        """Return the simulator of a game that has been loaded; None for a function."""
        return as_playable(self.envs[game]).simulator

    def play(self, entry: Entry) -> tuple[Run, Marks]:
        """Return an entry's Run, without what only this process can use, and its first points."""
        planner = self.planner(entry)
        for _ in planner:  # Not `run`, which would pass an interrupted search off as a result.
            heartbeat()
        return portable(planner.result()), sample_marks(planner.search.sample)

    def replayable(self, run: Run, entry: Entry) -> Run:
        """Return `run` with a way to make its game, if it carries no description of that."""
        game = self._games[entry.game]
        maker = partial(copy_environment, self.envs[entry.game], game if is_factory(game) else None)
        return run if run.task.has_env else portable(run, maker)


def compare(
    planners: Any,
    games: Any,
    seeds: int | Iterable[int] = 3,
    *,
    workers: int | None = None,
    client: Any = None,
    folder: str | os.PathLike[str] | None = None,
    progress: bool = True,
    on_result: Callable[[dict[str, Any]], object] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Run every planner on every game with every seed, at the same budget and in parallel.

    Each run equals `plan(game, planner=planner, seed=seed, **options)`, except that all
    planners minimise a function if one does. An interrupt returns the runs that have ended; after
    an error, they are in the exception's `results`.

    Args:
        planners: Names, classes, or functions that take `(env, **options)` and give a planner:
            one, a list, or a dict from labels to these.
        games: Whatever `plan` takes as a task, except a planner: one, a list or a dict.
        seeds: A list of seeds, or how many to use, counting from 0.
        workers: How many runs go on at once; by default one per usable core.
        client: A Dask client or a scheduler's address, to spread the runs over a cluster.
        folder: Save each run here as it ends, and skip those that are here for the same task.
        progress: Show a progress bar.
        on_result: Called with each row, as a dict, as soon as its run ends or is loaded.
        **options: The limits and other options of every planner. With no budget, `max_frames`
            is 300,000.

    Returns:
        A row per run, with the columns `planner`, `game`, `seed`, `best_reward`, `frames`,
        `seconds`, `episode_frames`, `episode_ended`, `stop_reason` and `run` (the Run itself).
        `plots.comparison` draws it.
    """
    remedies = {"seed": "seeds=[...]", "planner": "planners=[...]", "checkpoint": "folder=..."}
    for option, instead in remedies.items():
        if option in options:
            raise TypeError(f"compare has no option {option!r}; pass {instead} instead.")
    if on_result is not None and not callable(on_result):
        raise TypeError(f"on_result must be a function that takes a row, got {on_result!r}.")
    show, client = flag("progress", progress), check_client(client)
    timeout = options.get("worker_timeout", Options.worker_timeout)
    executor_options = Options(workers=workers, worker_timeout=timeout)
    if "start" in options:  # Workers get its line, not the environment that it came with.
        options["start"] = as_start(options["start"])
    planners, games = _labelled("planners", planners), _labelled("games", games)
    seeds = _checked_seeds(seeds, MAX_RUNS // (len(planners) * len(games)))
    entries = [Entry(*labels) for labels in product(planners, games, seeds)]

    comparison = Comparison(planners, games, options)
    # Making each planner once finds bad names and options before any frame is spent.
    examples = comparison.examples(entries[:: len(seeds)])
    store = None if folder is None else Folder(folder, examples)
    rows: dict[Entry, dict[str, Any]] = {}

    def table() -> pd.DataFrame:
        ended = [rows[entry] for entry in entries if entry in rows]
        return pd.DataFrame(ended, columns=list(COLUMNS)).astype(COLUMNS)

    def record(entry: Entry, run: Run) -> None:
        rows[entry] = _row(entry, comparison.replayable(run, entry))
        last = f"{entry.planner} on {entry.game}: {run.best_reward:,.6g}"
        bar.set_postfix_str(last, refresh=False)
        bar.update()
        if on_result is not None:
            on_result(dict(rows[entry]))

    try:
        with progress_bar("compare", len(entries), "runs", show) as bar:
            for entry in entries:
                if store is not None and (saved := store.find(entry)) is not None:
                    record(entry, saved)
            # Seed by seed, so that an unfinished comparison is already a fair one.
            to_do = [entry for entry in entries if entry not in rows]
            to_do.sort(key=lambda entry: seeds.index(entry.seed))
            if not to_do:
                return table()
            comparison.fix_starts(to_do)
            executor = make_executor(
                comparison.for_worker(),
                len(to_do),
                workers=executor_options.workers,
                timeout=executor_options.worker_timeout,
                client=client,
                roms=[
                    rom for each in map(comparison.simulator, games) if each for rom in each.roms
                ],
            )
            tasks = [(entry,) for entry in to_do]
            with (
                closing(executor),
                closing(executor.as_completed(Comparison.play, tasks)) as results,
            ):
                for index, (run, sample) in results:
                    if store is not None:
                        store.keep(to_do[index], run, sample)
                    record(to_do[index], run)
    except KeyboardInterrupt:
        warnings.warn(f"Interrupted after {len(rows)} of {len(entries)} runs.", stacklevel=2)
    except Exception as error:
        vars(error)["results"] = table()
        error.add_note(f"The {len(rows)} runs that ended are in this exception's `results`.")
        raise
    return table()


def _labelled(name: str, given: Any) -> dict[str, Any]:
    if isinstance(given, Mapping):
        pairs = [(str(label), item) for label, item in given.items()]
    else:
        is_one = isinstance(given, str | Planner) or not isinstance(given, Iterable)
        items = [given] if is_one else sorted(given, key=_label) if _is_set(given) else given
        pairs = [(_label(item), item) for item in items]
    if not pairs:
        raise ValueError(f"{name} is empty; give at least one.")
    labelled: dict[str, Any] = {}
    for label, item in pairs:
        if isinstance(item, Planner):
            raise TypeError(
                f"{name} holds a ready {describe(item)}, but each run needs a new planner. In "
                "planners, pass a name, a class or `lambda env, **options: Swarm(env, **options)`."
            )
        if label in labelled:
            raise ValueError(f"{name} has {label!r} twice; pass a dict to give each its own label.")
        labelled[label] = item
    return labelled


def _says_direction(planner: Any) -> bool:
    return isinstance(planner, partial) and "minimize" in planner.keywords


def _is_set(items: Any) -> bool:
    return isinstance(items, set | frozenset)


def _label(item: Any) -> str:
    if isinstance(item, partial):
        keywords = ", ".join(f"{k}={plain_setting(v)}" for k, v in item.keywords.items())
        return f"{_label(item.func)}({keywords})"
    name = item if isinstance(item, str) else getattr(item, "name", None)
    return str(name).strip() if isinstance(name, str) else describe(item)


def _checked_seeds(seeds: Any, most: int) -> list[int]:
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        return list(range(whole_number("seeds", seeds, 1, most)))
    checked = [whole_number("A seed", seed, 0, MAX_SEED) for seed in islice(seeds, most + 1)]
    if not 1 <= len(checked) <= most:
        raise ValueError(
            f"seeds must hold at least one seed, and a comparison at most {MAX_RUNS:,} runs; "
            f"got {seeds!r:.80}."
        )
    return list(dict.fromkeys(checked))


def _row(entry: Entry, run: Run) -> dict[str, Any]:
    history = run.history
    return entry._asdict() | {
        "best_reward": run.best_reward,
        "frames": run.frames,
        "seconds": seconds_of(history),
        "episode_frames": int(history["episode_frames"].iloc[-1]) if len(history) else 0,
        "episode_ended": run.episode_ended,
        "stop_reason": run.stop_reason.value,
        "run": run,
    }
