"""Telling runs apart when their curves are overlaid with `*`.

A curve cannot know that it will be overlaid, and its layers keep their labels, by which users
pick them. So a hook on each layer gives the runs their colours and names when they are drawn.
"""

import weakref
from typing import Any, NamedTuple

from bokeh.core.properties import value
from bokeh.models import Legend, LegendItem
from matplotlib.legend import Legend as PaperLegend

from swarm_viz.runs.run import Run
from swarm_viz.swarm.stored import tag_of
from swarm_viz.view.display.matplotlib_options import SharedHook
from swarm_viz.view.display.style import BLUE, GREEN, ORANGE, PINK, RED, SKY, dress
from swarm_viz.view.streams.feed import Feed

_COLORS = [BLUE, ORANGE, GREEN, PINK, RED, SKY]
_OUR_LEGEND = "runs"


class _Layer(NamedTuple):
    """A layer as it was drawn, after any options and labels of the user's."""

    hook: "OfRun"
    own_name: str
    has_own_color: bool
    has_entry: bool


# For each figure, its layers by the HoloViews plot that draws each.
_figures: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()


class OfRun(SharedHook):
    """Marks a layer as one of a run's. It changes nothing in a figure that has only one run.

    Args:
        source: The run or feed.
        label: The layer's label.
        color: The layer's colour, if the run's own is to replace it.
        column: What it shows, if a run has an entry in the legend for each column.
        entry: Its entry in the legend, if all runs share that.
    """

    def __init__(
        self, source: Feed | Run, label: str, color: str = "", column: str = "", entry: str = ""
    ) -> None:
        self.label, self.color, self.column, self.entry = label, color, column, entry
        # There is one such reference to an object, and unlike an id it is never used again.
        self.source = weakref.ref(source)
        self.facts = _facts(source)

    def __call__(self, plot: Any, element: Any) -> None:
        is_bokeh = plot.backend == "bokeh"
        figure = plot.state if is_bokeh else plot.handles["axis"]
        layers = _figures.setdefault(figure, weakref.WeakKeyDictionary())
        is_new = plot not in layers
        if is_new:
            color = element.opts.get("style", plot.backend).kwargs.get("color")
            own_name = element.label if element.label != self.label else ""
            layers[plot] = _Layer(self, own_name, color != self.color, plot.show_legend)
        runs = list(dict.fromkeys(id(layer.hook.source) for layer in layers.values()))
        if len(runs) < 2:
            return
        for drawn, layer in layers.items():
            if not layer.has_own_color:
                color = _COLORS[runs.index(id(layer.hook.source)) % len(_COLORS)]
                (_recolor_glyph if is_bokeh else _recolor_artist)(drawn, color)
        if not is_bokeh:
            _list_on_paper(figure, _entries(layers), plot)
        elif is_new:
            _list_on_page(figure, _entries(layers))
        else:
            _rename_on_page(figure, _entries(layers))


def _facts(source: Feed | Run) -> tuple[str, str, str]:
    """Return a run's task, planner and seed in words. A feed may not have drawn its seed yet."""
    if isinstance(source, Run):
        return source.name, source.planner, f"seed {source.seed}"
    planner, seed = source.planner, source.planner.options.seed
    return planner.env.name, tag_of(planner), "" if seed is None else f"seed {seed}"


def _names(facts: list[tuple[str, str, str]]) -> list[str]:
    """Name runs by what differs between them, and by their order where that is not enough."""
    differing = [column for column in zip(*facts, strict=True) if len(set(column)) > 1]
    parts = [[column[run] for column in differing if column[run]] for run in range(len(facts))]
    if not all(parts) or len(set(map(tuple, parts))) < len(parts):
        parts = [[f"run {number}", *own] for number, own in enumerate(parts, 1)]
    return [", ".join(own) for own in parts]


def _entries(layers: Any) -> dict[str, list[Any]]:
    """Return the plots under each entry of the legend. Entries that all runs share come last."""
    facts = {id(layer.hook.source): layer.hook.facts for layer in layers.values()}
    names = dict(zip(facts, _names(list(facts.values())), strict=True))
    columns = {layer.hook.column for layer in layers.values() if not layer.hook.entry}
    entries: dict[str, list[Any]] = {}
    for plot, layer in sorted(layers.items(), key=lambda pair: bool(pair[1].hook.entry)):
        hook, name = layer.hook, layer.own_name or names[id(layer.hook.source)]
        if hook.column and len(columns) > 1:
            name = f"{name}: {hook.column}"
        if layer.has_entry:
            entries.setdefault(hook.entry or name, []).append(plot)
    return entries


def _recolor_glyph(plot: Any, color: str) -> None:
    renderer = plot.handles["glyph_renderer"]
    for glyph in (renderer.glyph, renderer.muted_glyph, renderer.nonselection_glyph):
        for part in ("line_color", "fill_color"):
            if hasattr(glyph, part):
                setattr(glyph, part, color)


def _recolor_artist(plot: Any, color: str) -> None:
    plot.handles["artist"].set_color(color)


def _list_on_page(figure: Any, entries: dict[str, list[Any]]) -> None:
    """Replace our layers' entries. HoloViews then places the legend as its options say."""
    if not figure.legend:
        figure.add_layout(Legend(click_policy="mute"))
        dress(figure)
    items = [
        LegendItem(label=value(name), renderers=[plot.handles["glyph_renderer"] for plot in plots])
        for name, plots in entries.items()
    ]
    ours = {renderer for item in items for renderer in item.renderers}
    legend = figure.legend[0]
    legend.items = [*items, *(item for item in legend.items if not ours >= set(item.renderers))]


def _rename_on_page(figure: Any, entries: dict[str, list[Any]]) -> None:
    """With each new frame, HoloViews writes a layer's label over its entry."""
    names = {plots[0].handles["glyph_renderer"]: name for name, plots in entries.items()}
    for item in (item for legend in figure.legend for item in legend.items):
        if item.renderers and item.renderers[0] in names:
            item.label = value(names[item.renderers[0]])


def _list_on_paper(axes: Any, entries: dict[str, list[Any]], latest: Any) -> None:
    """Draw a legend of our own, since HoloViews' would have one entry for equal labels."""
    for old in [artist for artist in axes.artists if artist.get_gid() == _OUR_LEGEND]:
        old.set_visible(False)
        old.remove()
    for plots in entries.values():
        for plot in plots:
            plot.show_legend = False
    if entries:
        lines = [plots[-1].handles["artist"] for plots in entries.values()]
        legend = PaperLegend(axes, lines, list(entries), loc="upper left", bbox_to_anchor=(1.05, 1))
        axes.add_artist(legend).set(gid=_OUR_LEGEND, clip_on=False)
        latest.handles["bbox_extra_artists"][:] = [legend]
