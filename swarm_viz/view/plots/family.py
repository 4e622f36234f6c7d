"""Who descends from whom."""

from typing import Any

import holoviews as hv
import numpy as np

from swarm_viz.runs.run import Run
from swarm_viz.swarm.checks import whole_number
from swarm_viz.swarm.states import Array
from swarm_viz.view.display.sketch import Layer, Sketch
from swarm_viz.view.display.style import BLUE, INK, ORANGE, RED
from swarm_viz.view.futures.fan import Fan
from swarm_viz.view.plots.maps import SHADED, shaded
from swarm_viz.view.plots.quantities import quantity_of
from swarm_viz.view.plots.sources import Plot, checked, of_scenes, scoring_of
from swarm_viz.view.streams.feed import Feed
from swarm_viz.view.streams.scene import Scene

_TIME_STEPS = 200
_STYLES: dict[str, dict[str, Any]] = {
    "pruned": {"color": INK, "alpha": 0.6, "line_width": 1.1},
    "living": {"color": BLUE, "line_width": 1.7},
    "best": {"color": ORANGE, "line_width": 4},
    "walkers": {"color": BLUE, "size": 6},
    "died": {"color": RED, "size": 9, "marker": "x", "line_width": 2},
}


def tree(
    source: Feed | Run,
    *,
    generations: int = 30,
    color: str | None = None,
    epoch: int | None = None,
    title: str = "Family tree",
) -> Plot:
    """Draw the walkers' ancestry, with the chosen line and the latest dead branches.

    Args:
        source: A Feed or a Run.
        generations: How many moves to look back.
        color: A quantity that `histogram` takes, by which to colour the last epochs' walkers.
        epoch: For a Run, draw the recorded moment nearest to this one; by default the last.
        title: The title.
    """
    depth = whole_number("generations", generations, 1, 1_000)
    plain = fan_sketch(checked(source), title)
    shade = None if color is None else quantity_of(source, color, "color")

    def layers(scene: Scene | None) -> list[Any]:
        fan = None if scene is None else scene.fan(depth, best_line=True)
        drawn = list(plain.layers(fan))
        if shade is not None:
            rows = _rows_of(fan)
            values = scene.figure_of(rows[:, 4], shade.field) if scene else rows[:, 4]
            known = np.isfinite(values)
            dots = (*rows[known, 2:4].T, values[known])
            drawn[3] = hv.Points(
                dots, drawn[3].kdims, [shaded(shade.words, values)], label="walkers"
            )
        return drawn

    styles = list(plain.styles)
    if shade is not None:
        styles[3] = SHADED | {"size": 8, "clabel": shade.words}
    return of_scenes(source, Sketch(layers, styles, plain.frame, steady=shade is None), epoch)


def fan_sketch(source: Feed | Run, title: str = "") -> Sketch:
    """Return the sketch of a `Fan` as a family tree. It gets None before there is one."""
    xlabel = "frame of the episode" if scoring_of(source).path_matters else "moves"
    axes = [hv.Dimension("x", label=xlabel), hv.Dimension("y", label="lane")]
    ends, node = [*axes, hv.Dimension("x1"), hv.Dimension("y1")], [hv.Dimension("node")]

    def layers(fan: Fan | None) -> list[Any]:
        rows, none = _rows_of(fan), np.zeros(0, bool)
        living, best, tips = (none,) * 3 if fan is None else (fan.living, fan.chosen, fan.tips)
        died = none if fan is None else fan.died
        lines = {"pruned": ~living, "living": living & ~best, "best": best}
        dots = {"walkers": tips, "died": died}
        of_lines, of_dots = ["x", "y", "x1", "y1", "node"], ["x", "y", "node"]
        return [
            *(
                Layer(hv.Segments, dict(zip(of_lines, rows[own].T, strict=True)), ends, node, label)
                for label, own in lines.items()
            ),
            *(
                Layer(
                    hv.Points, dict(zip(of_dots, rows[own, 2:].T, strict=True)), axes, node, label
                )
                for label, own in dots.items()
            ),
        ]

    frame: dict[str, Any] = {"title": title, "xlabel": xlabel, "yaxis": None, "show_grid": False}
    frame["legend_labels"] = {"best": "chosen"}  # The best so far may lie on a line that was left.
    return Sketch(layers, list(_STYLES.values()), frame, cursor=("episode_frames",))


def _rows_of(fan: Fan | None) -> Array:
    """Return for each move the `x` and `y` of its start and of its end, and its node."""
    if fan is None:
        return np.zeros((0, 5))
    lanes, parents = _lanes(fan), fan.parents
    # A line whose fork lies before the fan comes in level, unless it forks off at the root.
    before = np.where(parents >= 0, lanes[parents], lanes * (fan.moves["parent"] != fan.root))
    before[fan.chosen] = 0
    columns = fan.moves["start"], before, fan.moves["episode_frames"], lanes, fan.moves["id"]
    return np.column_stack(columns).astype(float)


def _lanes(fan: Fan) -> Array:
    """Keep the chosen line level, and put each branch just outside those that fork after it."""
    parents, ends, chosen = fan.parents.tolist(), fan.moves["episode_frames"], fan.chosen.tolist()
    children: list[list[int]] = [[] for _ in range(len(fan) + 1)]  # The last has those of -1.
    reach = ends.tolist()
    for index in reversed(range(len(fan))):
        if not chosen[index]:
            children[parents[index]].append(index)
        if parents[index] >= 0:
            reach[parents[index]] = max(reach[parents[index]], reach[index])
    first = fan.moves["start"].min()
    step = max(ends.max() - first, 1) / _TIME_STEPS
    begins, finishes = (
        ((time - first) // step).astype(int).tolist() for time in (fan.moves["start"], ends)
    )
    skylines = np.zeros((2, _TIME_STEPS + 2), int)
    lanes, ids = np.zeros(len(fan)), fan.moves["id"].tolist()
    forks = [-1, *np.flatnonzero(fan.chosen).tolist()]
    # A branch's side follows from its id, so that it stays there as the tree moves on.
    waiting = [
        (head, ids[head] % 2)
        for fork in forks
        for head in sorted(children[fork], key=reach.__getitem__, reverse=True)
    ]
    while waiting:
        head, side = waiting.pop()
        path, branches = [head], []
        while heirs := sorted(children[path[-1]], key=reach.__getitem__, reverse=True):
            path.append(heirs[0])
            branches += [(other, side) for other in heirs[1:]]
        span = slice(begins[head] + 1, max(finishes[path[-1]], begins[head] + 1) + 1)
        skylines[side, span] = lane = skylines[side, span].max() + 1
        lanes[path] = lane if side else -lane
        waiting += branches
    return lanes
