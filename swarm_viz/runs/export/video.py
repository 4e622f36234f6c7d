"""A run as a GIF, an MP4 or a folder of pictures. Each holds one picture in memory at a time."""

import math
from collections.abc import Iterable
from contextlib import closing
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import Image

from swarm_viz.extras import import_extra
from swarm_viz.runs.export.footage import Footage, enlarged
from swarm_viz.runs.export.gif import MAX_FPS, write_gif
from swarm_viz.runs.paths import PathLike, filling, replacing, writable_file, writable_folder
from swarm_viz.runs.run_data import RunData
from swarm_viz.swarm.checks import number, whole_number
from swarm_viz.swarm.states import Array

GIF_SECONDS = 60
MAX_MP4_FPS = 240


def to_gif(
    run: RunData, path: PathLike, speed: float | None, fps: float, scale: int | None, progress: bool
) -> Path:
    """See `Run.to_gif`."""
    file = writable_file(path)
    fps = number("fps", fps, 1, MAX_FPS)
    footage = Footage(run, scale)
    pictures = footage.ticks(fps, footage.speed_for(speed, GIF_SECONDS), file.name, progress)
    with replacing(file) as draft, draft.open("wb") as gif:
        write_gif(gif, pictures, fps, footage.scale)
    return file


def to_mp4(
    run: RunData, path: PathLike, speed: float, fps: float, scale: int | None, progress: bool
) -> Path:
    """See `Run.to_mp4`."""
    file = writable_file(path)
    fps = number("fps", fps, 1, MAX_MP4_FPS)
    footage = Footage(run, scale)
    pictures = footage.ticks(fps, footage.speed_for(speed, math.inf), file.name, progress)
    write_mp4(file, pictures, fps, footage.scale)
    return file


def write_mp4(file: Path, pictures: Iterable[Array], fps: float, scale: int) -> None:
    """Write one or more RGB pictures as H.264, atomically."""
    ffmpeg = import_extra("imageio_ffmpeg", "mp4", "An MP4")
    crisp = f"scale=iw*{scale}:ih*{scale}:flags=neighbor"
    even = "pad=ceil(iw/2)*2:ceil(ih/2)*2"  # Players want H.264's sides to be even.
    options = ["-vf", f"{crisp},{even}", "-crf", "20", "-preset", "veryfast"]
    pictures = iter(pictures)
    first = next(pictures)
    with replacing(file) as draft:
        writer = ffmpeg.write_frames(
            str(draft),
            first.shape[1::-1],
            fps=fps,
            codec="libx264",
            quality=None,
            macro_block_size=1,
            ffmpeg_log_level="error",
            output_params=[*options, "-movflags", "+faststart", "-f", "mp4"],
        )
        with closing(writer):
            writer.send(None)
            for picture in chain([first], pictures):
                writer.send(np.ascontiguousarray(picture))
        if not _is_finished_mp4(draft):
            raise OSError(f"ffmpeg could not finish {file}. Is the disk full?")


def _is_finished_mp4(path: Path) -> bool:
    """Whether the index is at the front, where ffmpeg moves it last. Its exit status is hidden."""
    with path.open("rb") as file:
        return b"moov" in file.read(64)


def to_frames(run: RunData, path: PathLike, every: int, scale: int, progress: bool) -> Path:
    """See `Run.to_frames`."""
    folder = writable_folder(path)
    every = whole_number("every", every, 1)
    footage = Footage(run, scale)
    digits = max(len(str(footage.frames)), 6)
    with filling(folder) as draft:
        for step, picture in footage.steps(every, folder.name, progress):
            Image.fromarray(enlarged(picture, footage.scale)).save(draft / f"{step:0{digits}}.png")
    return folder
