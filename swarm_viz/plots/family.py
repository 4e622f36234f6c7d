"""Who descends from whom."""

from collections import defaultdict
from typing import Any

import holoviews as hv
import numpy as np

from swarm_viz.core.checks import whole_number
from swarm_viz.core.states import Array
from swarm_viz.display.sketch import Sketch
from swarm_viz.display.style import BLUE, INK, ORANGE
from swarm_viz.plots.sources import Plot, checked, of_scenes, scoring_of
from swarm_viz.runs.run import Run
from swarm_viz.streams.feed import Feed
from swarm_viz.streams.scene import Scene

_MAX_LEAVES = 100
_MAX_DEAD_ENDS = 120


def tree(source: Feed | Run, *, generations: int = 30, title: str = "Family tree") -> Plot:
    """Draw the walkers' ancestry, with the best line marked.

    Args:
        source: A Feed or a Run.
        generations: How many moves to look back.
        title: The title.
    """
    depth = whole_number("generations", generations, 1, 1_000)
    xlabel = "frame of the episode" if scoring_of(checked(source)).path_matters else "moves"
    axes = [hv.Dimension("x", label=xlabel), hv.Dimension("y", label="lane")]

    def layers(scene: Scene | None) -> list[Any]:
        lines: dict[str, Array] = dict.fromkeys(["pruned", "living", "best"], np.zeros((0, 4)))
        tips = np.zeros((0, 2))
        if scene is not None and len(scene.tree) > 1:
            lines, tips = _branches(scene, depth)
        edges = [hv.Segments(v, [*axes, "x1", "y1"], label=k) for k, v in lines.items()]
        return [*edges, hv.Points(tips, axes, label="walkers")]

    styles: list[dict[str, Any]] = [
        {"color": INK, "alpha": 0.45, "line_width": 0.8},
        {"color": BLUE, "line_width": 1.3},
        {"color": ORANGE, "line_width": 3},
        {"color": BLUE, "size": 4.5},
    ]
    frame = {"title": title, "xlabel": xlabel, "yaxis": None, "show_grid": False}
    return of_scenes(source, Sketch(layers, styles, frame))


def _branches(scene: Scene, depth: int) -> tuple[dict[str, Array], Array]:
    ids, parents = scene.tree["id"], scene.tree["parent"]

    def rows_of(nodes: Any) -> Array:
        rows = np.searchsorted(ids, nodes).clip(max=len(ids) - 1)
        return np.asarray(rows[ids[rows] == nodes])

    def ancestors(rows: Array) -> set[int]:
        found = set(rows.tolist())
        for _ in range(depth):
            rows = np.unique(parents[rows])
            found.update(rows.tolist())
        return found

    walkers = scene.population
    tips = rows_of(walkers.walkers_states.nodes[walkers.alive][:_MAX_LEAVES])
    best = ancestors(rows_of(np.array([] if scene.best_node is None else [scene.best_node], int)))
    living = ancestors(tips) | best
    shown = set(living)
    recent = range(max(len(ids) - 20 * _MAX_DEAD_ENDS, 1), len(ids))
    ends = [row for row in recent if row not in living and parents[row] in living]
    shown.update(ends[:: len(ends) // _MAX_DEAD_ENDS + 1])

    heights = _heights(sorted(shown), parents, living)
    frames = scene.tree["episode_frames"]
    lines: dict[str, list[Any]] = {"pruned": [], "living": [], "best": []}
    for row, height in heights.items():
        if row and (parent := int(parents[row])) in heights:
            kind = "best" if row in best else "living" if row in living else "pruned"
            lines[kind].append((frames[parent], heights[parent], frames[row], height))
    dots = np.array([(frames[row], heights[row]) for row in tips.tolist()], float).reshape(-1, 2)
    return {kind: np.array(line, float).reshape(-1, 4) for kind, line in lines.items()}, dots


def _heights(rows: list[int], parents: Array, living: set[int]) -> dict[int, float]:
    """Give each living leaf a lane and each parent its children's middle. Dead ends fan out."""
    children, shown = defaultdict(list), set(rows)
    for row in rows:
        if row in living:
            children[int(parents[row]) if row and parents[row] in shown else -1].append(row)
    heights: dict[int, float] = {}
    pending = list(children[-1])
    while pending:
        row = pending.pop()
        pending += children[row]
        if not children[row]:
            heights[row] = len(heights)
    reach = max(len(heights), 4) / 14
    for row in reversed(rows):  # Children come after their parents.
        if children[row]:
            heights[row] = sum(heights[child] for child in children[row]) / len(children[row])
    for row in shown - living:
        heights[row] = heights[int(parents[row])] + reach * (row * 0.618 % 1 * 2 - 1)
    return heights
