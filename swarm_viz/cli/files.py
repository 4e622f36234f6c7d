"""The commands that read a saved run."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from swarm_viz.cli import options
from swarm_viz.cli.output import check_outputs, print_json, print_score, shows_bars, summary


def replay(file: options.File, json: options.Json = False) -> None:
    """Play a saved run again, and fail unless its score holds."""
    from swarm_viz import load

    run = load(file)
    score = run.replay()
    if json:
        print_json(summary(run, score))
    else:
        print_score(run, score)


def export(
    file: options.File,
    gif: options.Gif = None,
    mp4: options.Mp4 = None,
    html: options.Html = None,
    pictures: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="Write a PNG for each step.")
    ] = None,
    parquet: Annotated[
        str | None, typer.Option(metavar="PATH", help="Write the transitions as Parquet.")
    ] = None,
    minari: Annotated[
        str | None, typer.Option(metavar="ID", help="Make a Minari dataset, like pong/swarm-v0.")
    ] = None,
    speed: Annotated[
        float | None, typer.Option(metavar="X", help="How many times faster the videos play.")
    ] = None,
    scale: Annotated[
        int | None, typer.Option(metavar="N", help="How many times to enlarge the pictures.")
    ] = None,
    deepmind: Annotated[
        bool, typer.Option("--deepmind", help="Datasets get stacks of four grey 84x84 screens.")
    ] = False,
    progress: options.Progress = None,
) -> None:
    """Turn a saved run into videos, a web page or a dataset."""
    from swarm_viz import load

    run = load(file)
    wanted = {"gif": gif, "mp4": mp4, "html": html, "pictures": pictures, "parquet": parquet}
    targets: dict[str, Any] = check_outputs(wanted, file)
    if minari is not None:
        targets["minari"] = minari
    if not targets:
        raise typer.BadParameter("Add --gif, --mp4, --html, --pictures, --parquet or --minari.")
    writers: dict[str, tuple[Callable[..., Path], dict[str, Any]]] = {
        "gif": (run.to_gif, {"speed": speed, "scale": scale}),
        "mp4": (run.to_mp4, {"speed": speed, "scale": scale}),
        "html": (run.to_html, {"speed": speed}),
        "pictures": (run.to_frames, {"scale": scale}),
        "parquet": (run.to_parquet, {"deepmind": deepmind}),
        "minari": (run.to_minari, {"deepmind": deepmind}),
    }
    for option, target in targets.items():
        write, settings = writers[option]
        given = {name: value for name, value in settings.items() if value is not None}
        typer.echo(f"Wrote {write(target, **given, progress=shows_bars(progress))}")
