"""A run's search as HTML that `SearchTimeline` in timeline.js plays and scrubs."""

import base64
import json
import zlib
from functools import partial
from typing import Any

import holoviews as hv
import numpy as np
from PIL import Image

from swarm_viz import plots
from swarm_viz.runs.run import Run
from swarm_viz.swarm.states import Array
from swarm_viz.view.dashboard.cards import card_of, chosen_for_cards
from swarm_viz.view.dashboard.moments import MAX_TRACED, Slide, has_large_pictures, moments_of
from swarm_viz.view.dashboard.timeline import CONTROL, Timeline, with_fewer_shades
from swarm_viz.view.dashboard.view import panes_from
from swarm_viz.view.display.film import Shot, clip_of, pack
from swarm_viz.view.display.layout import Layout
from swarm_viz.view.display.pane import FilmPane, Pane, failed_pane
from swarm_viz.view.display.plot_pane import panes_of
from swarm_viz.view.plots.family import fan_sketch
from swarm_viz.view.plots.quantities import quantities_of
from swarm_viz.view.plots.sources import ScrubbedRun, recording_in, renderer_of

_MILLISECONDS_A_SHOT, _SHOTS = 150, 5
_CARDS_OF_LARGE_PICTURES, _THUMBNAIL = 16, (210, 210)
_PACES = {f"{rate:g}\N{MULTIPLICATION SIGN}": rate for rate in (0.25, 0.5, 1, 2, 4)}


class SearchTimeline:
    """Draws every panel at each moment of a run's recording.

    Args:
        run: The run.
        sources: What `checked_plots` gives.
        label: Names the progress bar; None for no bar.

    Attributes:
        layout: The panels.
    """

    def __init__(self, run: Run, sources: list[Any] | None, label: str | None = None) -> None:
        self._run, self._is_large = ScrubbedRun(run), has_large_pictures(run)
        self._film, self._fans = hv.streams.Pipe(), hv.streams.Pipe()
        chosen = _default_plots(run) if sources is None else sources
        self._has_film = renderer_of(run).simulator is not None and any(
            source is plots.futures for source in chosen
        )
        self._captions: list[str] = []
        self._moments: list[str] = []
        self.layout = Layout([pane for source in chosen for pane in self._panes(source)])
        self.layout.enlarge_first(bool(chosen) and chosen[0] is plots.futures)
        shots = 1 if self._is_large else _SHOTS
        for shown in moments_of(self._run, shots, label or "", label is not None):
            self._captions.append(shown.caption)
            self._moments.append(_packed("moment", self._moment(shown)))
        self._bases = _packed("bases", [pane.base() for pane in self.layout.panes])
        self.layout.close()

    def markup(self, autoplay: bool = False) -> str:
        """Return the HTML, which stays hidden until the script starts."""
        line = Timeline(self._captions, _MILLISECONDS_A_SHOT * _SHOTS, autoplay)
        walkers = (
            f'<select class="sv-walkers" aria-label="Inspect" style="{CONTROL};width:235px">'
            "<option>Click a walker or a branch</option></select>"
        )
        # It opens in the middle, as a search's first and last moments have few futures.
        controls = line.controls(_PACES, walkers, at=0 if autoplay else len(self._captions) // 2)
        data = f"{line.data()}{self._bases}{''.join(self._moments)}"
        return f'<div class="sv-search" hidden>{controls}{data}</div>'

    def _panes(self, source: Any) -> list[Pane]:
        try:
            if source is plots.futures and self._has_film:
                return [FilmPane(self._film)]
            if source is plots.tree:  # It shows the very moves that have trails.
                return panes_of(fan_sketch(self._run).live(self._fans))
            if source is plots.curve:
                return panes_of(plots.curve(self._run, x="frames"))
            return panes_from(source, self._run)
        except Exception as error:
            return [failed_pane(error)]

    def _moment(self, shown: Slide) -> dict[str, Any]:
        scene, fan, shots, _ = shown
        assert scene.report is not None
        self._run.scene_pipe.send(scene)
        self._fans.send(fan)
        self._film.send(shots[:1])
        self.layout.draw(everything=True)
        cursor: dict[str, float] = {"frames": scene.report.frames, "epoch": scene.report.epoch}
        if np.isfinite(scene.report.best_reward):
            cursor["score"] = scene.report.best_reward
        changes = [None if isinstance(p, FilmPane) else p.change for p in self.layout.panes]
        nodes = np.zeros(0, int) if fan is None else fan.moves["id"]
        moment = {"cursor": cursor, "changes": changes, "nodes": nodes.tolist()}
        if self._has_film:
            pictures = with_fewer_shades(shot.picture for shot in shots)
            dated = [
                Shot(picture, shot.caption, shot.marks, cursor | (shot.cursor or {}))
                for picture, shot in zip(pictures, shots, strict=True)
            ]
            moment["clip"] = clip_of(dated, 6, nodes)
        return moment | self._cards(shown)

    def _cards(self, shown: Slide) -> dict[str, Any]:
        scene, fan, shots, _ = shown
        if fan is None:
            return {"cards": [], "cardOf": []}
        most = _CARDS_OF_LARGE_PICTURES if self._is_large else MAX_TRACED
        picked, places = chosen_for_cards(fan, most)
        cards = [card_of(scene, fan, index, self._run.task.scoring) for index in picked]
        if not shots:
            return {"cards": cards, "cardOf": places}
        tracer = renderer_of(self._run).tracer(scene.origin)
        nodes = fan.moves["id"][picked].tolist()
        screens = [_thumbnail(tracer.picture(scene.tree, node)) for node in nodes]
        size = {"width": screens[0].shape[1], "height": screens[0].shape[0]}
        pictures = pack(with_fewer_shades(screens), 6)
        return {"cards": cards, "cardOf": places, "screens": {"size": size, "pictures": pictures}}


def _default_plots(run: Run) -> list[Any]:
    recording = recording_in(run)
    if "novelty" in quantities_of(run):
        names = ["novelty", "danger"]
    elif any(table["distances"].any() for table in recording.walkers.values()):
        names = ["distance", "virtual_reward"]
    else:  # A baseline measures no distances.
        names = []
    histograms = [partial(plots.histogram, quantity=name) for name in ("score", *names)]
    histograms[0] = partial(histograms[0], title=run.task.scoring.score_word.capitalize())
    curve = plots.islands if recording.islands else plots.curve
    return [plots.futures, plots.tree, curve, *histograms, partial(_low, plots.coverage)]


def _low(plot: Any, run: Run) -> Any:
    return plot(run).opts(height=240, backend="bokeh")


def _thumbnail(picture: Array) -> Array:
    image = Image.fromarray(picture)
    if picture.shape[0] > 260 or picture.shape[1] > 260:  # A game's screen stays exact.
        image.thumbnail(_THUMBNAIL)
    return np.asarray(image)


def _packed(name: str, content: Any) -> str:
    packed = zlib.compress(json.dumps(content, separators=(",", ":")).encode())
    return f'<script type="text/plain" class="{name}">{base64.b64encode(packed).decode()}</script>'
