"""Planners against each other: every planner on every game with every seed, at one budget."""

import math
import os
import warnings
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import Any

import pandas as pd

from swarm_viz.experiments.comparison import Comparison
from swarm_viz.experiments.folder import Case, Folder, as_folder
from swarm_viz.experiments.labels import labelled
from swarm_viz.experiments.table import Entry, dtypes_of, row_of, table_of
from swarm_viz.runs.grouping import with_task_of
from swarm_viz.runs.options import MAX_SEED, Options
from swarm_viz.runs.progress import progress_bar
from swarm_viz.runs.run import Run
from swarm_viz.runs.start import as_start
from swarm_viz.swarm.checks import flag, whole_number
from swarm_viz.tasks.workers.base import check_client, make_executor

MAX_RUNS = 1_000_000
# None cannot be the default, as it may be meant for a planner's own option `grid`.
_NO_GRID: dict[str, Any] = {}


def compare(
    planners: Any,
    games: Any,
    seeds: int | Iterable[int] = 3,
    *,
    grid: Any = _NO_GRID,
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
            If every planner has an option of its own called `grid`, this is that option.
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
    remedies = {"seed": "seeds=[...]", "planner": "planners=[...]", "checkpoint": "folder=..."}
    for option, instead in remedies.items():
        if option in options:
            raise TypeError(f"compare has no option {option!r}; pass {instead} instead.")
    if on_result is not None and not callable(on_result):
        raise TypeError(f"on_result must be a function that takes a row, got {on_result!r}.")
    show, client = flag("progress", progress), check_client(client)
    home = None if folder is None else as_folder(folder)
    timeout = options.get("worker_timeout", Options.worker_timeout)
    executor_options = Options(workers=workers, worker_timeout=timeout)
    if "start" in options:  # Workers get its line, not the environment that it came with.
        options["start"] = as_start(options["start"])
    planners, games = labelled("planners", planners), labelled("games", games)
    comparison = Comparison(planners, games, options)
    swept = {} if grid is _NO_GRID else comparison.set_grid(grid)
    n_settings = math.prod(map(len, swept.values()))
    most_seeds = MAX_RUNS // (len(planners) * n_settings * len(games))
    if swept and not most_seeds:
        raise ValueError(
            f"grid has {n_settings:,} combinations, and a comparison holds at most {MAX_RUNS:,} "
            "runs; sweep fewer values."
        )
    seeds = _checked_seeds(seeds, most_seeds)
    cases = comparison.cases()
    entries = [case._replace(seed=seed) for case in cases for seed in seeds]

    # Making each planner once finds bad names and options before any frame is spent.
    examples = comparison.examples(cases, seeds)
    store = None if home is None else Folder(home, examples, entries, comparison.planner)
    rows: dict[Entry, dict[str, Any]] = {}

    def table() -> pd.DataFrame:
        return table_of([rows[entry] for entry in entries if entry in rows], dtypes_of(cases))

    def record(entry: Entry, run: Run) -> None:
        rows[entry] = row_of(entry, comparison.replayable(run, entry))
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
            turns = {seed: turn for turn, seed in enumerate(seeds)}
            to_do.sort(key=lambda entry: turns[entry.seed])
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
                for index, played in results:
                    entry = to_do[index]
                    run = _on_the_task_of(examples[entry.case], played)
                    if store is not None:
                        store.keep(entry, run)
                    record(entry, run)
    except KeyboardInterrupt:
        warnings.warn(f"Interrupted after {len(rows)} of {len(entries)} runs.", stacklevel=2)
    except Exception as error:
        if isinstance(failed := vars(error).get("entry"), Entry):
            del vars(error)["entry"]
            vars(error)["run"] = comparison.replayable(vars(error)["run"], failed)
        vars(error).setdefault("run", None)
        vars(error)["results"] = table()
        error.add_note(f"The {len(rows)} runs that ended are in this exception's `results`.")
        raise
    return table()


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
