"""Planners against each other: every planner on every game with every seed, at one budget."""

import os
import warnings
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NoReturn

import pandas as pd
from tqdm import tqdm

from swarm_viz.experiments.comparison import MAX_RUNS, Comparison
from swarm_viz.experiments.folder import Case, Folder, as_folder
from swarm_viz.experiments.grouping import with_task_of
from swarm_viz.experiments.labels import labelled
from swarm_viz.experiments.table import Entry, dtypes_of, row_of, table_of
from swarm_viz.runs.options import MAX_SEED, Options
from swarm_viz.runs.progress import progress_bar
from swarm_viz.runs.run import Run
from swarm_viz.runs.start import as_start
from swarm_viz.swarm.checks import flag, whole_number
from swarm_viz.tasks.workers.base import check_client, make_executor


def compare(
    planners: Any,
    games: Any,
    seeds: int | Iterable[int] = 3,
    *,
    grid: Any = None,
    workers: int | None = None,
    client: Any = None,
    folder: str | os.PathLike[str] | None = None,
    progress: bool = True,
    on_result: Callable[[dict[str, Any]], object] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Run every planner on every game with every seed, at the same budget and in parallel.

    Each run equals `plan(game, planner=planner, seed=seed, **options)`, except that all
    planners minimise a function that names no direction if one does. An interrupt returns the runs
    that have ended; after an error, they are in the exception's `results`.

    Args:
        planners: Names, classes, or functions that take `(env, **options)` and give a planner:
            one, a list, or a dict from labels to these.
        games: Whatever `plan` takes as a task, except a planner: one, a list or a dict.
        seeds: A list of seeds, or how many to use, counting from 0.
        grid: Options to sweep, like `{"n_walkers": [8, 32], "reward_scale": [1, 2]}`. Every
            combination is run. An option's values are a list, or a dict from labels to values. A
            planner that lacks an option runs without it, and has a missing value in its column.
        workers: How many runs go on at once; by default one per usable core.
        client: A Dask client or a scheduler's address, to spread the runs over a cluster.
        folder: Save each run here as it ends, and skip those that are here for the same task.
        progress: Show a progress bar.
        on_result: Called with each row, as a dict, as soon as its run ends or is loaded.
        **options: The limits and other options of every planner. With no budget, `max_frames`
            is 300,000.

    Returns:
        A row per run, with the columns `planner`, `game`, `seed`, `best_reward`, `frames`,
        `seconds`, `episode_frames`, `episode_ended`, `stop_reason`, `minimize`, `foresaw_luck`,
        `points_lost` and `run` (the Run itself). Each option of `grid` has a column after
        `planner`. `plots.comparison` draws the table, and `stats` sums it up.
    """
    _check_arguments(options, on_result)
    progress = flag("progress", progress)
    pool = _Pool.checked(workers, client, options)
    home = None if folder is None else as_folder(folder)
    if "start" in options:  # Workers get its line, not the environment that it came with.
        options["start"] = as_start(options["start"])

    comparison = Comparison(labelled("planners", planners), labelled("games", games), grid, options)
    seeds = _checked_seeds(seeds, comparison.most_seeds())
    cases = comparison.cases()
    entries = [case._replace(seed=seed) for case in cases for seed in seeds]
    # Making each planner once finds bad names and options before any frame is spent.
    examples = comparison.examples(cases, seeds)
    store = None if home is None else Folder(home, examples, entries, comparison.planner)

    bar = progress_bar("compare", len(entries), "runs", progress)
    results = _Results(comparison, entries, bar, on_result)
    try:
        if store is not None:
            for entry in entries:
                if (saved := store.find(entry)) is not None:
                    results.add(entry, saved)
        with closing(pool.play(comparison, results.missing(seeds))) as played:
            for entry, run in played:
                run = _on_the_task_of(examples[entry.case], run)
                if store is not None:
                    store.keep(entry, run)
                results.add(entry, run)
    except KeyboardInterrupt:
        bar.close()  # The warning gets a line of its own.
        warnings.warn(f"Interrupted after {len(results)} of {len(entries)} runs.", stacklevel=2)
    except Exception as error:
        results.attach_to(error)
        raise
    finally:
        bar.close()
    return results.table()


@dataclass(frozen=True)
class _Pool:
    """Where a comparison's runs are played: in local processes, or on a cluster."""

    workers: int | None
    timeout: float | None
    client: Any

    @classmethod
    def checked(cls, workers: Any, client: Any, options: Mapping[str, Any]) -> "_Pool":
        timeout = options.get("worker_timeout", Options.worker_timeout)
        checked = Options(workers=workers, worker_timeout=timeout)
        return cls(checked.workers, checked.worker_timeout, check_client(client))

    def play(
        self, comparison: Comparison, entries: list[Entry]
    ) -> Generator[tuple[Entry, Run], None, None]:
        """Yield each entry with its run, as that ends. Closing this stops the workers."""
        if not entries:
            return
        comparison.fix_starts(entries)
        executor = make_executor(
            comparison.for_worker(),
            len(entries),
            workers=self.workers,
            timeout=self.timeout,
            client=self.client,
            roms=comparison.roms(),
        )
        tasks = [(entry,) for entry in entries]
        with closing(executor), closing(executor.as_completed(Comparison.play, tasks)) as runs:
            for index, run in runs:
                yield entries[index], run


class _Results:
    """The rows of the runs that have ended. Each new one goes to the bar and to `on_result`."""

    def __init__(
        self,
        comparison: Comparison,
        entries: Sequence[Entry],
        bar: "tqdm[NoReturn]",
        on_result: Callable[[dict[str, Any]], object] | None,
    ) -> None:
        self._comparison = comparison
        self._entries = entries
        self._bar = bar
        self._on_result = on_result
        self._rows: dict[Entry, dict[str, Any]] = {}

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, entry: Entry, run: Run) -> None:
        row = row_of(entry, self._comparison.replayable(run, entry))
        self._rows[entry] = row
        latest = f"{entry.planner} on {entry.game}: {run.best_reward:,.6g}"
        self._bar.set_postfix_str(latest, refresh=False)
        self._bar.update()
        if self._on_result is not None:
            self._on_result(dict(row))

    def missing(self, seeds: Sequence[int]) -> list[Entry]:
        """Return what is left to run, seed by seed, so that an unfinished comparison is fair."""
        turns = {seed: turn for turn, seed in enumerate(seeds)}
        missing = [entry for entry in self._entries if entry not in self._rows]
        return sorted(missing, key=lambda entry: turns[entry.seed])

    def table(self) -> pd.DataFrame:
        rows = [self._rows[entry] for entry in self._entries if entry in self._rows]
        return table_of(rows, dtypes_of(self._entries))

    def attach_to(self, error: Exception) -> None:
        """Give an error the table so far as `results`, and the failed search's best as `run`."""
        attributes = vars(error)
        if isinstance(attributes.get("entry"), Entry):
            failed = attributes.pop("entry")
            attributes["run"] = self._comparison.replayable(attributes["run"], failed)
        attributes.setdefault("run", None)
        attributes["results"] = self.table()
        error.add_note(f"The {len(self)} runs that ended are in this exception's `results`.")


def _check_arguments(options: Mapping[str, Any], on_result: Any) -> None:
    remedies = {"seed": "seeds=[...]", "planner": "planners=[...]", "checkpoint": "folder=..."}
    for option, instead in remedies.items():
        if option in options:
            raise TypeError(f"compare has no option {option!r}; pass {instead} instead.")
    if on_result is not None and not callable(on_result):
        raise TypeError(f"on_result must be a function that takes a row, got {on_result!r}.")


def _on_the_task_of(case: Case, run: Run) -> Run:
    if run.fingerprint is None:
        return run
    return replace(run, fingerprint=with_task_of(case.fingerprint, run.fingerprint))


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
