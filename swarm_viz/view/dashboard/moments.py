"""Going through a run's recording, with the futures of each moment."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from swarm_viz.runs.progress import progress_bar
from swarm_viz.runs.recording import spread
from swarm_viz.runs.run import Run
from swarm_viz.swarm.checks import flag
from swarm_viz.tasks.simulators.pictures import to_rgb
from swarm_viz.view.display.film import Shot
from swarm_viz.view.futures.fan import Fan
from swarm_viz.view.plots.sources import recording_in, renderer_of
from swarm_viz.view.plots.trails import MOVES_ON_A_PLANE
from swarm_viz.view.streams.futures_film import shots_of, traced_fan
from swarm_viz.view.streams.scene import Scene, recorded_scene

MAX_SHOWN = 64
MAX_TRACED = 90  # Moves of a moment.
# Tracing plays moves again. It takes this share of the search's frames, or this many.
_SHARE_OF_FRAMES, _FEWEST_FRAMES = 0.17, 18_000
_LARGE_PICTURE = 200_000  # Bytes. Such pictures are slow to draw, and fill a page.


class Slide(NamedTuple):
    """A moment of a search.

    Attributes:
        scene: Its walkers.
        fan: The lines that lead to them, if the search kept a tree.
        shots: Pictures along the chosen line, with trails; none if the task has no pictures.
        caption: Says which moment it is.
    """

    scene: Scene
    fan: Fan | None
    shots: list[Shot]
    caption: str


def has_large_pictures(run: Run) -> bool:
    """Whether a run's pictures are so large that fewer of them must do."""
    simulator = renderer_of(run).simulator
    return simulator is not None and to_rgb(simulator.render()).size > _LARGE_PICTURE


def moments_of(run: Run, shots: int, label: str, progress: bool) -> Iterator[Slide]:
    """Yield up to `MAX_SHOWN` evenly spread moments, each with up to so many shots."""
    recording, renderer = recording_in(run), renderer_of(run)
    most = MAX_SHOWN // (1 + has_large_pictures(run))
    if renderer.simulator is not None:
        each = MAX_TRACED * max(recording.tree["frames"].mean(), 1)
        most = min(most, math.ceil(max(_SHARE_OF_FRAMES * run.frames, _FEWEST_FRAMES) / each))
    rows = spread(len(recording.moments), max(most, 8))
    with progress_bar(label, len(rows), "moments", flag("progress", progress)) as bar:
        for row in rows.tolist():
            scene = recorded_scene(run, recording, recording.moments[row])
            assert scene.report is not None
            spent = f"{scene.report.frames:,} {run.task.scoring.frames_word}"
            caption = f"epoch {scene.report.epoch:,}, {spent}"
            if renderer.simulator is None:
                yield Slide(scene, scene.fan(MOVES_ON_A_PLANE), [], caption)
            else:
                tracer = renderer.tracer(scene.origin)
                fan = traced_fan(tracer, scene, math.inf, MAX_TRACED)
                yield Slide(scene, fan, shots_of(tracer, scene, fan, count=shots), caption)
            bar.update()
