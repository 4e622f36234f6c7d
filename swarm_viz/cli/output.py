"""What the commands print."""

import json
import math
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    from swarm_viz.runs.run import Run

INTERRUPTED = 130


def one_line(text: str) -> str:
    """Return text without line breaks, or codes with which a file could steer the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in " ".join(text.split("\n")))


def complain(kind: str, message: str) -> None:
    """Print an error or a warning."""
    typer.echo(f"{kind}: {one_line(message)}", err=True)


def shows_bars(progress: bool | None) -> bool:
    """Whether to show progress bars."""
    return sys.stderr.isatty() if progress is None else progress


def print_json(data: Any) -> None:
    """Print data as one line of JSON."""
    typer.echo(json.dumps(data))


def summary(run: "Run", replayed: float) -> dict[str, Any]:
    """Return what `--json` prints of a run whose replay gave `replayed`."""
    return {
        "name": run.name,
        "planner": run.planner,
        "seed": run.seed,
        "best_reward": None if math.isnan(run.best_reward) else run.best_reward,
        "replayed_reward": replayed,
        "frames": run.frames,
        "seconds": float(run.history["seconds"].max()) if len(run.history) else 0.0,
        "episode_frames": int(run.trajectory["frames"].sum()),
        "episode_ended": run.episode_ended,
        "foresaw_luck": run.foresaw_luck,
        "stop_reason": run.stop_reason.value,
    }


def print_score(run: "Run", replayed: float) -> None:
    """Print the result of a run whose replay gave `replayed`."""
    from swarm_viz.runs.run_data import caveats

    facts = summary(run, replayed)
    typer.echo(one_line(f"{run.name}: score {replayed:.10g}, confirmed by replay"))
    typer.echo(
        one_line(
            f"{run.planner}, seed {run.seed}: searched {run.frames:,} frames in "
            f"{facts['seconds']:.1f} s, stopped by {run.stop_reason.value}"
            + (f"; {caveat}" if (caveat := caveats(run)) else "")
        )
    )


def check_outputs(outputs: Mapping[str, str | None], *inputs: str | None) -> dict[str, Path]:
    """Return the paths that were given, by option, having made sure that each can be written.

    Args:
        outputs: The value of each option that names an output.
        *inputs: The arguments that may name a file which the command reads.
    """
    from swarm_viz.extras import import_extra
    from swarm_viz.runs import paths

    kinds = {"save": paths.RUN, "checkpoint": paths.CHECKPOINT}
    read = [paths.as_path(name) for name in inputs if name and name.strip()]
    checked: dict[str, Path] = {}
    for option, given in outputs.items():
        if given is None:
            continue
        path = paths.as_path(given)
        if any(path.exists() and file.exists() and path.samefile(file) for file in read):
            raise ValueError(f"--{option} would overwrite the input {path}; choose another path.")
        for other, taken in checked.items():
            if taken.resolve() == path.resolve():
                raise ValueError(f"--{other} and --{option} both name {path}; give each its own.")
        if option == "pictures":
            checked[option] = paths.writable_folder(given)
        else:
            checked[option] = paths.writable_file(given, kinds.get(option, paths.OTHER))
    if "mp4" in checked:
        import_extra("imageio_ffmpeg", "mp4", "An MP4")
    return checked
