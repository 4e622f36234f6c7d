"""The pictures of a run, from one unbroken replay: a screen can be wrong after a restore."""

import math
from collections.abc import Iterator

import numpy as np

from swarm_viz.runs.progress import progress_bar
from swarm_viz.runs.replays.replay import confirm, moves_of
from swarm_viz.runs.run_data import RunData
from swarm_viz.swarm.checks import flag, number, whole_number
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.simulators.base import Simulator
from swarm_viz.tasks.simulators.pictures import to_rgb
from swarm_viz.tasks.simulators.playing import EVERY_STEP, Played, play_line

MAX_SCALE = 16
_COMFORTABLE_PIXELS = 512


def checked_steps(
    run: RunData, simulator: Simulator, label: str, progress: bool
) -> Iterator[Played]:
    """Yield each step of a run, on a simulator that has begun.

    After the last one it raises ReplayError if the score differs, so no export shows other play.
    """
    total = int(run.trajectory["dt"].sum())
    score = 0.0
    with progress_bar(label, total, "steps", flag("progress", progress)) as bar:
        for played in play_line(simulator, moves_of(run.trajectory), looks=EVERY_STEP):
            score += played.points
            bar.update()
            yield played
        bar.total = bar.n  # The last hold may end early, with the episode.
    confirm(run.name, score, run.best_reward)


def picture_of(simulator: Simulator) -> Array:
    """Return a copy of the present picture, as `(height, width, 3)` bytes."""
    drawn = simulator.render()
    if drawn is None:
        raise TypeError(f"{simulator.name} has no pictures: its render() gives None.")
    return to_rgb(drawn)


def packed(picture: Array) -> Array:
    """Return `(..., 3)` bytes as one number per pixel, which compares and sorts quickly."""
    wide = picture.astype(np.uint32)
    return np.asarray(wide[..., 0] | wide[..., 1] << 8 | wide[..., 2] << 16)


def enlarged(picture: Array, scale: int) -> Array:
    """Return a picture with each pixel as a square, so that it stays crisp."""
    return picture if scale == 1 else picture.repeat(scale, axis=1).repeat(scale, axis=0)


def _without_flicker(earlier: Array, picture: Array) -> Array:
    """Fill the background from the frame before: many games draw a sprite every other frame."""
    colours = packed(picture)
    samples, counts = np.unique(colours[::7, ::7], return_counts=True)
    return np.where((colours == samples[counts.argmax()])[..., None], earlier, picture)


class Footage:
    """One replay of a run, as pictures.

    Args:
        run: What to replay.
        scale: How many times to enlarge the pictures; None picks a comfortable size.

    Attributes:
        frames: The length of the play.
        frames_per_second: The speed of the simulator's own time.
        first: The picture at the start.

    Raises:
        TypeError: If the run has no pictures.
    """

    def __init__(self, run: RunData, scale: int | None) -> None:
        self._run = run
        self._simulator = run.task.new_simulator()
        self.frames = int(run.trajectory["frames"].sum())
        self.frames_per_second = float(self._simulator.frames_per_second)
        run.task.origin.enter(self._simulator)
        self.first = picture_of(self._simulator)
        comfortable = min(max(_COMFORTABLE_PIXELS // max(self.first.shape), 1), MAX_SCALE)
        self.scale = comfortable if scale is None else whole_number("scale", scale, 1, MAX_SCALE)

    def speed_for(self, speed: float | None, seconds: float) -> float:
        """Check `speed`. None means the lowest whole speed that fits the play into `seconds`."""
        if speed is None:
            return max(math.ceil(self.frames / self.frames_per_second / seconds), 1)
        return number("speed", speed, 0.01, 1_000_000)

    def steps(self, every: int, label: str, progress: bool) -> Iterator[tuple[int, Array]]:
        """Yield the number and the exact picture of step 0 and of each `every`-th step."""
        yield 0, self.first
        for step, _ in enumerate(checked_steps(self._run, self._simulator, label, progress), 1):
            if step % every == 0:
                yield step, self.present()

    def ticks(self, fps: float, speed: float, label: str, progress: bool) -> Iterator[Array]:
        """Yield the picture for each tick of a video, and the last picture of the play."""
        stride = speed * self.frames_per_second / fps
        flickers = self._simulator.flickers and stride > 1
        picture = self.first
        earlier = None
        frame = 0
        tick = 1
        yield picture
        for played in checked_steps(self._run, self._simulator, label, progress):
            frame += played.frames
            if frame < tick * stride and frame < self.frames:
                is_next = frame + 1 >= min(tick * stride, self.frames)
                earlier = self.present() if flickers and is_next else None
                continue
            while (tick + 1) * stride <= frame:  # The video is faster than the simulator.
                tick += 1
                yield picture
            picture = self.present()
            if earlier is not None:
                picture = _without_flicker(earlier, picture)
            earlier = None
            tick += 1
            yield picture

    def present(self) -> Array:
        """Return the exact picture at the place that the replay has reached."""
        picture = picture_of(self._simulator)
        if picture.shape != self.first.shape:
            raise ValueError(
                f"The render() of {self._run.name} must keep one size, but gave the shapes "
                f"{self.first.shape} and {picture.shape}."
            )
        return picture
