"""What a plot is drawn from: live from a Feed, or still from a Run."""

from dataclasses import fields
from typing import Any
from weakref import WeakKeyDictionary

import holoviews as hv

from swarm_viz.runs.recording import Recording
from swarm_viz.runs.run import Run
from swarm_viz.runs.run_data import recording_of
from swarm_viz.swarm.checks import whole_number
from swarm_viz.swarm.reports import quantities_in
from swarm_viz.swarm.scoring import Scoring
from swarm_viz.view.display.notebook import prepare_notebook
from swarm_viz.view.display.sketch import Sketch
from swarm_viz.view.streams.feed import Feed
from swarm_viz.view.streams.scene import Renderer, Scene, recorded_scene

# HoloViews has no type that covers elements, overlays and dynamic maps for a type checker.
Plot = Any

_renderers: WeakKeyDictionary[Run, Renderer] = WeakKeyDictionary()


class ScrubbedRun(Run):
    """A run whose plots follow a timeline, as those of a Feed follow its search."""

    def __init__(self, run: Run) -> None:
        super().__init__(**{part.name: getattr(run, part.name) for part in fields(run)})
        self.scene_pipe = hv.streams.Pipe()
        _renderers[self] = renderer_of(run)


def checked(source: object) -> Feed | Run:
    """Return `source` if it is a Feed or a Run."""
    if not isinstance(source, Feed | Run):
        raise TypeError(
            f"This plot needs a Feed or a Run, got {type(source).__name__}. For a planner, "
            "pass sv.Feed(planner)."
        )
    prepare_notebook()
    return source


def renderer_of(source: Feed | Run) -> Renderer:
    """Return the means to make pictures of a source's task."""
    found = checked(source)
    if isinstance(found, Feed):
        return found.renderer
    if found not in _renderers:  # Its plots share the replay of its lines.
        _renderers[found] = Renderer(found.task.new_env if found.task.has_env else lambda: None)
    return _renderers[found]


def scoring_of(source: Feed | Run) -> Scoring:
    """Return what the scores of a source's task mean."""
    return source.planner.env.scoring if isinstance(source, Feed) else source.task.scoring


def tracked_by(source: Feed | Run) -> list[str]:
    """Return the names of the user's own quantities in a source."""
    found = checked(source)
    return quantities_in(found.stream.columns if isinstance(found, Feed) else found.history.columns)


def recording_in(run: Run) -> Recording:
    """Return what a run keeps of its search."""
    if (recording := recording_of(run)) is None:
        raise ValueError(
            "This needs the run's recording. A run without epochs has none, and neither has "
            "a file from before format version 3: search again with its seed and settings."
        )
    return recording


def scene_of(run: Run, epoch: int | None = None) -> Scene:
    """Return a run's last scene, or the recorded one that is nearest to an epoch."""
    recording = recording_in(run)
    wanted = (
        len(run.history) if epoch is None else whole_number("epoch", epoch, 1, len(run.history))
    )
    moment = min(recording.moments, key=lambda moment: abs(moment.epoch - wanted))
    return recorded_scene(run, recording, moment)


def of_scenes(source: Feed | Run, sketch: Sketch, epoch: int | None = None) -> Plot:
    """Draw a sketch of each of a Feed's scenes, or of one of a Run's. It gets None before any."""
    found = checked(source)
    if isinstance(found, Feed) and epoch is not None:
        raise TypeError("epoch picks a moment of a Run; a Feed's plot follows the search.")
    if isinstance(found, Feed) or (isinstance(found, ScrubbedRun) and epoch is None):
        return sketch.live(found.scene_pipe)
    return sketch(scene_of(found, epoch))
