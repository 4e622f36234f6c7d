"""A run's search as a GIF or an MP4."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from swarm_viz import plots
from swarm_viz.runs.export.footage import MAX_SCALE
from swarm_viz.runs.export.gif import MAX_FPS, write_gif
from swarm_viz.runs.export.video import MAX_MP4_FPS, write_mp4
from swarm_viz.runs.paths import PathLike, replacing, writable_file
from swarm_viz.runs.run import Run
from swarm_viz.swarm.checks import number, whole_number
from swarm_viz.swarm.states import Array
from swarm_viz.view.dashboard.moments import Slide, has_large_pictures, moments_of
from swarm_viz.view.display.film import Shot
from swarm_viz.view.display.still import Still
from swarm_viz.view.plots.sources import ScrubbedRun, recording_in

_SHOTS, _SECONDS_A_SHOT, _SECONDS_A_PLOT = 6, 0.125, 0.3
_STRIP = 52


def to_gif(
    run: Run, path: PathLike, speed: float | None, fps: float, scale: int | None, progress: bool
) -> Path:
    """See `Run.to_gif`."""
    file, fps = writable_file(path), number("fps", fps, 1, MAX_FPS)
    pictures = _ticks(run, fps, _speed(speed), file.name, progress)
    with replacing(file) as draft, draft.open("wb") as gif:
        write_gif(gif, pictures, fps, _scale(scale))
    return file


def to_mp4(
    run: Run, path: PathLike, speed: float, fps: float, scale: int | None, progress: bool
) -> Path:
    """See `Run.to_mp4`."""
    file, fps = writable_file(path), number("fps", fps, 1, MAX_MP4_FPS)
    write_mp4(file, _ticks(run, fps, _speed(speed), file.name, progress), fps, _scale(scale))
    return file


def _speed(speed: float | None) -> float:
    return 1.0 if speed is None else number("speed", speed, 0.01, 1_000_000)


def _scale(scale: int | None) -> int:
    return 1 if scale is None else whole_number("scale", scale, 1, MAX_SCALE)


def _ticks(run: Run, fps: float, speed: float, label: str, progress: bool) -> Iterator[Array]:
    """Yield the picture for each tick of a video, and at the end the search's last."""
    owed, picture = 1.0, None
    for picture, seconds in _pictures(run, label, progress):
        owed += seconds * fps / speed
        yield from [picture] * int(owed)
        owed %= 1
    if picture is not None:
        yield picture


def _pictures(run: Run, label: str, progress: bool) -> Iterator[tuple[Array, float]]:
    recording_in(run)
    scrubbed, plot = ScrubbedRun(run), None
    for shown in moments_of(scrubbed, _SHOTS // (1 + has_large_pictures(run)), label, progress):
        for shot in shown.shots:
            yield _with_words(shot, shown), _SECONDS_A_SHOT * _SHOTS / len(shown.shots)
        if not shown.shots:
            plot = plots.futures(scrubbed) if plot is None else plot
            scrubbed.scene_pipe.send(shown.scene)
            assert shown.scene.report is not None
            words = f"{shown.caption}, best {shown.scene.report.best_reward:,.6g}"
            yield _on_white(Still([plot[()]], [run.name, words], width=560)), _SECONDS_A_PLOT


def _with_words(shot: Shot, shown: Slide) -> Array:
    picture = Image.fromarray(shot.flattened())
    sheet = Image.new("RGB", (picture.width, picture.height + _STRIP), "#11141a")
    sheet.paste(picture)
    words, font = f"{shot.caption}\n{shown.caption}", ImageFont.load_default(17)
    ImageDraw.Draw(sheet).multiline_text((10, picture.height + 5), words, "#e9ecf2", font)
    return np.asarray(sheet)


def _on_white(still: Still) -> Array:
    drawn = Image.open(io.BytesIO(still.png(1)))
    sheet = Image.new("RGB", (drawn.width + 20, drawn.height + 20), "white")
    sheet.paste(drawn, (10, 10), drawn)
    return np.asarray(sheet)
