"""The arguments that several commands share."""

import re
from contextlib import suppress
from decimal import Decimal
from typing import Annotated

import typer

_COUNT = re.compile(
    r"\+?(?P<digits>[1-9]\d{0,2}(?P<mark>[,_' ])\d{3}(?:(?P=mark)\d{3})*|\d+(?:\.\d+)?)"
    r"(?:e(?P<power>\+?\d{1,2})| ?(?P<suffix>[km]))?"
)


def count(text: str | int) -> int:
    """Read a count of 1 or more: 300000, 300,000, 300_000, 3e5 or 300k."""
    match = _COUNT.fullmatch(" ".join(str(text).lower().split()))
    # "300.000" means 300 to some and 300,000 to others.
    if match and not re.fullmatch(r"\d{1,3}\.\d{3}", match["digits"] + (match["power"] or "")):
        digits = match["digits"].replace(match["mark"] or "_", "")
        power = int(match["power"] or {"k": 3, "m": 6}.get(match["suffix"], 0))
        value = Decimal(digits).scaleb(power)
        if value >= 1 and value == int(value):
            return int(value)
    raise typer.BadParameter(f"{text!r} is not a count like 300000, 3e5 or 300k.")


def seeds(text: str) -> range | list[int]:
    """Read how many seeds to use, from 0 up; or, with commas, the seeds themselves."""
    with suppress(typer.BadParameter, ValueError):
        if "," not in text:
            return range(count(text))
        if listed := names([text]):
            return list(dict.fromkeys(map(int, listed)))
    raise typer.BadParameter(
        f"{text!r} is not a count like 3 or a list like 7,8,9.", param_hint="'--seeds'"
    )


def names(values: list[str]) -> list[str]:
    """Return the names in repeated or comma-separated arguments."""
    return [name.strip() for value in values for name in value.split(",") if name.strip()]


Game = Annotated[
    str, typer.Argument(metavar="GAME", help="An Atari game (MsPacman) or a Gymnasium id.")
]
File = Annotated[str, typer.Argument(metavar="FILE", help="A saved run or a checkpoint.")]
Frames = Annotated[
    int | None,
    typer.Option(parser=count, metavar="N", help="Frames to search; 300000 by default."),
]
EpisodeFrames = Annotated[
    int | None, typer.Option(parser=count, metavar="N", help="The longest that the play may be.")
]
Seed = Annotated[
    int | None, typer.Option(metavar="N", help="Fixes the result; drawn and printed by default.")
]
Workers = Annotated[
    int | None,
    typer.Option(parser=count, metavar="N", help="Processes to use. It never changes a result."),
]
Planner = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="default, control, swarm, step, step_to_best, random_shooting, uct, rollout_iw, mppi "
        "or cem.",
        show_default=False,
    ),
]
Start = Annotated[
    str | None,
    typer.Option(
        metavar="PATH", help="Go on from a saved run, or from a game's state in a .npy file."
    ),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Search on this Dask scheduler's workers.")
]
Gif = Annotated[str | None, typer.Option(metavar="PATH", help="Write the play as a GIF.")]
Mp4 = Annotated[str | None, typer.Option(metavar="PATH", help="Write the play as an MP4.")]
Html = Annotated[
    str | None, typer.Option(metavar="PATH", help="Write a page with video, curves and settings.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Progress = Annotated[
    bool | None,
    typer.Option("--progress/--no-progress", help="Show progress bars; by default on terminals."),
]
