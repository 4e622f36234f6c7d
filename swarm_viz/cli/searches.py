"""The commands that search."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from swarm_viz.cli import options
from swarm_viz.cli.output import (
    INTERRUPTED,
    check_outputs,
    print_json,
    print_score,
    shows_bars,
    summary,
)

if TYPE_CHECKING:
    import pandas as pd

    from swarm_viz.planners.base import Planner
    from swarm_viz.runs.run import Run

DEFAULT_ISLANDS = 4


def run(
    game: options.Game,
    frames: options.Frames = None,
    seconds: Annotated[
        float | None, typer.Option(metavar="S", help="Stop after this much time.")
    ] = None,
    episode_frames: options.EpisodeFrames = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    planner: options.Planner = "default",
    start: options.Start = None,
    islands: Annotated[
        int | None,
        typer.Option(
            parser=options.count,
            metavar="N",
            help=f"Search with N swarms that trade walkers; {DEFAULT_ISLANDS} with --scheduler.",
        ),
    ] = None,
    scheduler: options.Scheduler = None,
    save: Annotated[str | None, typer.Option(metavar="PATH", help="Save the run.")] = None,
    checkpoint: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="Keep progress here; the same command then resumes."),
    ] = None,
    gif: options.Gif = None,
    mp4: options.Mp4 = None,
    html: options.Html = None,
    json: options.Json = False,
    progress: options.Progress = None,
) -> None:
    """Search a game, and print the score once a replay confirms it.

    Ctrl-C ends the search early, and still writes the files.
    """
    wanted = {"save": save, "checkpoint": checkpoint, "gif": gif, "mp4": mp4, "html": html}
    paths = check_outputs(wanted, game, start)
    bars = shows_bars(progress)
    limits = _given(max_frames=frames, max_seconds=seconds, max_episode_frames=episode_frames)
    limits |= _given(seed=seed, workers=workers, checkpoint=checkpoint, start=_start_in(start))
    search = _planner(game, planner, islands, scheduler, limits)
    if gif is not None or mp4 is not None:
        _check_pictures(search)
    try:
        with _stopping_on_sigterm(search):
            result = search.run(progress=bars)
    except Exception as error:
        best = getattr(error, "run", None)
        if save is not None and best is not None and len(best.history):
            with suppress(Exception):  # The search's own error is the one to report.
                typer.echo(f"Wrote the best so far to {best.save(save)}", err=True)
        raise
    failure = None
    if save is not None:  # First, so that nothing below can lose the search.
        try:
            result.save(save)
        except OSError as error:
            failure = OSError(f"{error.strerror or error} {_rescued(result)}")
            paths.pop("save")
    score = result.best_reward if result.confirmed else result.replay()
    if json:
        print_json(summary(result, score) | {"files": {k: str(v) for k, v in paths.items()}})
    else:
        print_score(result, score)
    if failure is not None:
        raise failure
    for option, path in paths.items():
        if option in ("gif", "mp4", "html"):
            getattr(result, f"to_{option}")(path, progress=bars)
        if not json:
            typer.echo(f"Wrote {path}")
    if result.stop_reason == "interrupted":
        raise typer.Exit(INTERRUPTED)


def compare(
    games: Annotated[
        list[str], typer.Argument(metavar="GAME", help="Atari games or Gymnasium ids.")
    ],
    planner: Annotated[
        list[str] | None,
        typer.Option(
            "--planner",
            "--planners",
            metavar="NAMES",
            help="Repeat it, or use commas. By default: default,swarm.",
        ),
    ] = None,
    seeds: Annotated[
        str, typer.Option(metavar="N", help="How many seeds, from 0 up; or a list like 7,8,9.")
    ] = "3",
    frames: options.Frames = None,
    episode_frames: options.EpisodeFrames = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    folder: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="Save each run here, and skip those that are here."),
    ] = None,
    csv: Annotated[str | None, typer.Option(metavar="PATH", help="Write a row per run.")] = None,
    json: options.Json = False,
    progress: options.Progress = None,
) -> None:
    """Run planners on games with several seeds, at one budget."""
    from swarm_viz.experiments.compare import compare as compare_planners
    from swarm_viz.runs.paths import as_path

    chosen = options.seeds(seeds)
    if folder and csv and (home := as_path(folder).resolve()) == as_path(csv).resolve().parent:
        home.mkdir(parents=True, exist_ok=True)
    csv_file = check_outputs({"csv": csv}, *options.names(games)).get("csv")
    planners = options.names(planner or ["default", "swarm"])
    games = options.names(games)
    try:
        table = compare_planners(
            planners,
            games,
            chosen,
            progress=shows_bars(progress),
            **_given(workers=workers, client=scheduler, folder=folder),
            **_given(max_frames=frames, max_episode_frames=episode_frames),
        ).drop(columns="run")
    except Exception as error:
        with suppress(Exception):  # The comparison's own error is the one to report.
            _write_csv(vars(error)["results"].drop(columns="run"), csv_file)
        raise
    if json:
        typer.echo(table.to_json(orient="records", double_precision=15))
    elif len(table):
        groups = table.assign(unfinished=~table["episode_ended"]).groupby(
            ["game", "planner"], sort=False
        )
        means = groups["best_reward"].agg(mean="mean", min="min", max="max", seeds="count")
        means = means.join(groups[["unfinished", "foresaw_luck"]].sum())
        by_game = means.reset_index().sort_values("game", kind="stable")
        typer.echo(by_game.to_string(index=False, float_format="{:.6g}".format))
    _write_csv(table, csv_file)
    if len(table) < len(planners) * len(games) * len(chosen):
        raise typer.Exit(INTERRUPTED)


def games(
    text: Annotated[
        str, typer.Argument(metavar="[TEXT]", help="List only the names that contain this.")
    ] = "",
    json: options.Json = False,
) -> None:
    """List the Atari games."""
    from swarm_viz import list_games
    from swarm_viz.swarm.checks import did_you_mean, spelling

    found = [game for game in list_games() if spelling(text) in spelling(game)]
    if not found:
        raise ValueError(f"No game's name contains {text!r}.{did_you_mean(text, list_games())}")
    if json:
        print_json(found)
    else:
        typer.echo("\n".join(found))


def serve(
    game: options.Game = "MsPacman",
    frames: options.Frames = None,
    episode_frames: options.EpisodeFrames = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    planner: options.Planner = "default",
    start: options.Start = None,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 picks one.")] = 5006,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    pace: Annotated[
        float | None, typer.Option(metavar="N", help="At most so many epochs a second.")
    ] = None,
) -> None:
    """Serve the live dashboard on 127.0.0.1, a run per visitor."""
    from swarm_viz import Dashboard

    limits = _given(max_frames=frames, max_episode_frames=episode_frames)
    limits |= _given(seed=seed, workers=workers, start=_start_in(start))
    Dashboard(game, planner=planner, pace=pace, **limits).serve(port=port, show=browser)


def _rescued(result: "Run") -> str:
    """Save a run in the temporary folder, which may be on another disk, and say how that went."""
    from swarm_viz.runs.paths import spare_file

    try:
        path = result.save(spare_file("swarm_viz"))
    except OSError:
        return f"Free some space; --seed {result.seed} gives this run again."
    return f"The run is in {path} instead."


def _given(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}


def _start_in(file: str | None) -> Any:
    """Return the run in a file, or the state in one that `numpy.save` wrote."""
    import numpy as np

    from swarm_viz import load
    from swarm_viz.runs.paths import as_path

    if file is None:
        return None
    path = as_path(file, "--start")
    return np.load(path, allow_pickle=False) if path.suffix.lower() == ".npy" else load(path)


def _write_csv(table: "pd.DataFrame", file: Path | None) -> None:
    from swarm_viz.runs.paths import replacing

    if file is not None and len(table):
        with replacing(file) as draft:
            table.to_csv(draft, index=False)


def _planner(
    game: str, planner: str, islands: int | None, scheduler: str | None, limits: dict[str, Any]
) -> "Planner":
    from swarm_viz.planners.choose import DEFAULT_FRAMES, as_planner

    if islands is None and scheduler is None:
        return as_planner(game, planner, **limits)
    from swarm_viz import DistributedSwarm

    if not {"max_frames", "max_seconds"} & limits.keys():
        limits = limits | {"max_frames": DEFAULT_FRAMES}
    island = partial(as_planner, game, planner)
    return DistributedSwarm(island, n_swarms=islands or DEFAULT_ISLANDS, client=scheduler, **limits)


def _check_pictures(search: "Planner") -> None:
    from swarm_viz.runs.export.footage import picture_of
    from swarm_viz.tasks.simulators.batches import start_episode

    if (simulator := search.env.simulator) is not None:
        start_episode(simulator, 0)
        picture_of(simulator)


@contextmanager
def _stopping_on_sigterm(search: "Planner") -> Iterator[None]:
    """Let SIGTERM, with which clusters end a job, stop the search. A second one ends it all."""

    def on_sigterm(*_: object) -> None:
        search.stop()
        signal.signal(signal.SIGTERM, before)

    before = signal.signal(signal.SIGTERM, on_sigterm)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
