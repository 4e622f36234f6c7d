"""The live view for learners: any training loop, in the same plots as a swarm."""

import pickle
import tempfile
import time
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import pandas as pd
from gymnasium.utils import RecordConstructorArgs

from swarm_viz.runs.export.gif import MAX_FPS, write_gif
from swarm_viz.runs.paths import PathLike, as_path, replacing, writable_file
from swarm_viz.swarm.checks import whole_number
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.atari.gym_env import AtariGymEnv
from swarm_viz.tasks.gym.render import Artist
from swarm_viz.view.display.front_end import marimo_output
from swarm_viz.view.display.notebook import DisplayedPlot
from swarm_viz.view.plots.curves import curve
from swarm_viz.view.plots.screens import screen
from swarm_viz.view.streams.rows import frame_pipe, row_stream

COLUMNS = {"steps": int, "length": int, "reward": float, "score": float, "seconds": float}
_SECONDS_BETWEEN_SENDS = 0.05
_DRAWING_SHARE = 0.1


class Monitor(gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Streams the episodes and frames of any training loop, and changes nothing in it.

    As a cell's last line, or passed to `display`, it shows `view()`.

    Args:
        env: A Gymnasium env. It needs no `render_mode`.
        video_folder: Record episodes there, as `episode-000001.gif` and so on. No file is replaced.
        video_every: Record the first episode, and then one in this many.

    Attributes:
        stream: A streamz DataFrame with the rows of `history`.
        frame_pipe: A HoloViews Pipe of pictures. They are drawn only while a plot follows it.
        videos: The paths of the videos so far.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        video_folder: PathLike | None = None,
        video_every: int = 100,
    ) -> None:
        if not isinstance(env, gymnasium.Env):
            raise TypeError(
                f"Monitor wraps one Gymnasium env, like gymnasium.make('CartPole-v1'); got {env!r}."
            )
        RecordConstructorArgs.__init__(self, video_folder=video_folder, video_every=video_every)
        gymnasium.Wrapper.__init__(self, env)
        self._video_every = whole_number("video_every", video_every, 1)
        self._folder = None if video_folder is None else as_path(video_folder, "video_folder")
        if self._folder is not None:
            self._folder.mkdir(parents=True, exist_ok=True)
            writable_file(self._video_path(1))
        self.stream, self.frame_pipe = row_stream(COLUMNS, index="episode"), frame_pipe()
        self.videos: list[Path] = []
        self._rows: list[tuple[int, int, float, float, float]] = []
        self._reel: _Reel | None = None
        self._artist = Artist()
        self._steps = self._length = 0
        self._reward = self._next_picture = 0.0
        self._started = time.monotonic()

    @property
    def history(self) -> pd.DataFrame:
        """A row per finished episode.

        Its columns are `steps` (of all episodes so far), `length`, `reward` (the return that the
        learner got), `score` (for `make_atari`, the game's own unclipped score over all lives so
        far; otherwise the return) and `seconds`.
        """
        return self._table(0)

    def view(self) -> Any:
        """Return live plots of the returns and, if the env has pictures, of its screen."""
        title = "Return per episode"
        returns = curve(self.stream, y="reward", x="steps", title=title)
        has_pictures = "rgb_array" in self.unwrapped.metadata.get("render_modes", ())
        return screen(self.frame_pipe) + returns if has_pictures else returns

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        """Reset the env. An unfinished episode gets no row."""
        self._finish_video()
        start = self.env.reset(seed=seed, options=options)
        self._length, self._reward = 0, 0.0
        if self._folder is not None and len(self._rows) % self._video_every == 0:
            self._reel = _Reel(len(self._rows) + 1, self.metadata.get("render_fps") or 30)
        self._look()
        return start

    def step(self, action: Any) -> Any:
        """Step the env, and pass on what it returns."""
        transition = self.env.step(action)
        self._steps += 1
        self._length += 1
        self._reward += float(transition[1])
        self._look()
        if transition[2] or transition[3]:
            game = self.unwrapped
            score = game.points if isinstance(game, AtariGymEnv) else self._reward
            seconds = time.monotonic() - self._started
            self._rows.append((self._steps, self._length, self._reward, score, seconds))
            self.stream.emit(self._table(len(self._rows) - 1))
            self._finish_video()
        return transition

    def close(self) -> None:
        """Write the video of an unfinished episode, and close the env."""
        self._finish_video()
        super().close()

    def _ipython_display_(self) -> None:
        from IPython.display import display

        display(self.view())

    def _display_(self) -> Any:
        """Show `view()` in marimo."""
        output: Any = DisplayedPlot(self.view(), partial(marimo_output, has_controls=False)).output
        return output.widget

    def _table(self, first: int) -> pd.DataFrame:
        episodes = pd.RangeIndex(first + 1, len(self._rows) + 1, name="episode")
        table = pd.DataFrame(self._rows[first:], episodes, list(COLUMNS))
        return table if len(table) else table.astype(COLUMNS)

    def _look(self) -> None:
        now = time.monotonic()
        for_plots = now >= self._next_picture and bool(self.frame_pipe.subscribers)
        reel = self._reel if self._reel is not None and self._reel.wants(self._length) else None
        if not (for_plots or reel) or (picture := self._artist.draw(self.env)) is None:
            return
        if reel is not None:
            reel.add(picture)
        if for_plots:
            self.frame_pipe.send(picture)
            pause = (time.monotonic() - now) / _DRAWING_SHARE
            self._next_picture = now + min(max(pause, _SECONDS_BETWEEN_SENDS), 1.0)

    def _video_path(self, episode: int) -> Path:
        assert self._folder is not None
        path, take = self._folder / f"episode-{episode:06}.gif", 1
        while path.exists():
            take += 1
            path = path.with_name(f"episode-{episode:06}-{take}.gif")
        return path

    def _finish_video(self) -> None:
        reel, self._reel = self._reel, None
        if reel is None:
            return
        with reel.spool:
            if reel.count and self._length:
                path = self._video_path(reel.episode)
                with replacing(path) as draft, draft.open("wb") as file:
                    write_gif(file, reel.pictures(), reel.fps, 1)
                self.videos.append(path)


class _Reel:
    """An episode's pictures, kept on disk, since an episode may last for half an hour."""

    def __init__(self, episode: int, steps_per_second: float) -> None:
        self.episode, self.count = episode, 0
        self._stride = int(-(-steps_per_second // MAX_FPS))
        self.fps = steps_per_second / self._stride
        self.spool = tempfile.TemporaryFile()  # noqa: SIM115

    def wants(self, step: int) -> bool:
        return step % self._stride == 0

    def add(self, picture: Array) -> None:
        pickle.dump(zlib.compress(pickle.dumps(picture), 1), self.spool)
        self.count += 1

    def pictures(self) -> Iterator[Array]:
        self.spool.seek(0)
        for _ in range(self.count):
            yield pickle.loads(zlib.decompress(pickle.load(self.spool)))
