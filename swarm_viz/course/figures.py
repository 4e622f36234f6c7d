"""The figures that lessons begin with. Each is a series of captioned Matplotlib figures."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from swarm_viz.api import plan
from swarm_viz.course import worlds
from swarm_viz.course.slider import Slider
from swarm_viz.course.worlds import CELLS, COIN, COLOURS, ROCK, WALLS, Cave
from swarm_viz.planners.models.continuous import NormalContinuous
from swarm_viz.planners.swarm import Swarm
from swarm_viz.swarm.balance import draw_companions, draw_sources, relativize
from swarm_viz.swarm.checks import choice
from swarm_viz.swarm.reports import Phase
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.functions.function import Function
from swarm_viz.view.display.style import BLUE, GREEN, INK, ORANGE, RED

Frames = Iterator[tuple[str, Figure]]


def _canvas(rows: int = 1, columns: int = 1, height: float = 3.2) -> tuple[Figure, Any]:
    canvas = Figure((8, height), layout="constrained")
    return canvas, canvas.subplots(rows, columns)


def _contours(axes: Any, height: Callable[[Array], Array], reach: float = 5) -> None:
    x, y = np.meshgrid(*[np.linspace(-reach, reach, 90)] * 2)
    heights = height(np.column_stack([x.ravel(), y.ravel()])).reshape(x.shape)
    axes.contourf(x, y, heights, 10, cmap="Greys", alpha=0.45)
    axes.set(xticks=[], yticks=[], aspect=1, xlim=(-reach, reach), ylim=(-reach, reach))


def _arrows(axes: Any, tails: Array, heads: Array, colour: str, style: str = "->") -> None:
    for tail, head in zip(tails, heads, strict=True):
        look = {"arrowstyle": style, "color": colour, "shrinkA": 6, "shrinkB": 7, "lw": 1.5}
        axes.annotate("", head, tail, arrowprops=look)


def _epoch() -> Frames:
    """One epoch of a real swarm, with a bar for each walker."""

    def hill(points: Array) -> Array:
        return np.asarray(10 * np.exp(-((points - 1.5) ** 2).sum(axis=1) / 18))

    start = np.array([(-3, 3), (0, 3), (3, 3), (-3, 0), (1, 0), (-3, -3), (0, -3), (3, -2)], float)
    landscape = Function(hill, [(-5, 5)] * 2, start=start)
    swarm = Swarm(landscape, NormalContinuous(scale=0.7), n_walkers=8, seed=8)
    next(phase for phase in swarm.phases() if phase is Phase.CLONE)
    points = swarm.population.env_states.observs
    states = swarm.population.walkers_states
    names = list("ABCDEFGH")
    sources = states.sources
    copies = sources != np.arange(8)
    steps = [
        ("1. Move: every walker takes a random step", "Reward", hill(points)),
        ("2. Measure: each looks at one random companion", "Distance", states.distances),
        ("3. Score: rich and lonely walkers win", "Virtual reward", states.virtual_rewards),
        ("4. Clone: some copy a better companion", "Virtual reward", states.virtual_rewards),
        (
            "The next epoch starts from here",
            "Walkers at its place",
            np.bincount(sources, minlength=8),
        ),
    ]
    for step, (caption, quantity, values) in enumerate(steps):
        canvas, (scene, bars) = _canvas(columns=2, height=4)
        _contours(scene, hill)
        colours = np.where(copies & (step >= 3), RED, BLUE)
        sizes = 170 if step not in (2, 3) else 40 + 130 * values
        # A copy is drawn just below its original, or it would hide it.
        places = points[sources] - np.outer(copies, (0, 0.7)) if step == 4 else points
        scene.scatter(*places.T, s=sizes, c=colours, edgecolors="white", zorder=3)
        for name, point in zip(names, places, strict=True):
            scene.annotate(name, point, (8, 8), textcoords="offset points", weight="bold")
        if step == 0:
            _arrows(scene, start, points, INK)
        elif step == 1:
            _arrows(scene, points, points[states.companions], GREEN)
        elif step == 3:
            _arrows(scene, points[copies], points[sources[copies]], RED)
        bars.bar(names, values, color=colours)
        bars.set(ylabel=quantity, xlabel="Walker")
        bars.locator_params(axis="y", integer=True)
        yield caption, canvas


def _relativize() -> Frames:
    z = np.linspace(-3, 3, 200)
    for top in (7, 10, 20, 100, 10_000):
        rewards = np.array([-3, 0, 1, 2, 4, 5, 6, top], float)
        scores = (rewards - rewards.mean()) / rewards.std()
        names = list("ABCDEFGH")
        canvas, (before, curve, after) = _canvas(columns=3, height=3)
        colours = [BLUE] * 7 + [ORANGE]
        before.bar(names, rewards, color=colours)
        before.set(xlabel="Walker", ylabel="Reward")
        curve.plot(z, np.exp(np.minimum(z, 0)) + np.log1p(np.maximum(z, 0)), color=INK)
        curve.scatter(scores, relativize(rewards), c=colours, zorder=3)
        curve.set(xlabel="z-score of the reward", ylabel="relativize", ylim=(0, 2.5))
        after.bar(names, relativize(rewards), color=colours)
        after.set(xlabel="Walker", ylabel="relativize", ylim=(0, 2.5))
        yield f"Walker H has {top:,}", canvas


def _balance() -> Frames:
    """Three rules for copying, among three places whose reward is shared by those in them."""
    rng = np.random.default_rng(0)
    rewards = np.array([1.0, 2.0, 3.0])
    n = 6000
    everyone = np.ones(n, bool)

    def per_head(places: Array) -> Array:
        return np.asarray(rewards[places] / np.bincount(places)[places])

    def whenever_higher(values: Array) -> Array:
        others = draw_companions(everyone, rng)
        return np.where(values[others] > values, others, np.arange(n))

    rules: dict[str, Callable[[Array], Array]] = {
        "Copy any richer walker": lambda places: whenever_higher(rewards[places]),
        "Copy any with more per head": lambda places: whenever_higher(per_head(places)),
        "Copy by the relative gain": lambda places: draw_sources(
            per_head(places), everyone, 0, rng
        ),
    }
    swarms = dict.fromkeys(rules, np.repeat([0, 1, 2], [3600, 1800, 600]))
    for epoch in range(9):
        canvas, panels = _canvas(columns=3, height=3)
        for axes, (name, rule) in zip(panels, rules.items(), strict=True):
            axes.bar(["1", "2", "3"], np.bincount(swarms[name], minlength=3) / n, color=BLUE)
            axes.plot(rewards / rewards.sum(), "_", color=ORANGE, markersize=44, mew=3)
            axes.set(xlabel="The place's reward", ylim=(0, 1))
            axes.set_title(name, size=10)
            swarms[name] = swarms[name][rule(swarms[name])]
        panels[0].set(ylabel="Share of the walkers")
        yield f"Epoch {epoch}. The orange marks are the shares of the reward", canvas


def _scales() -> Frames:
    for reward, distance in [(2, 0.5), (1, 1), (0.5, 1.5), (0.3, 2), (0, 2)]:
        swarm = worlds.swarm_on_the_low_hill(
            reward_scale=reward, distance_scale=distance, max_epochs=300, seed=0
        )
        points = np.array([report.population.env_states.observs for report in swarm])
        heights = np.array([worlds.two_hills(epoch) for epoch in points])
        canvas, (scene, curve) = _canvas(columns=2, height=3.8)
        _contours(scene, worlds.two_hills)
        scene.plot(*points.reshape(-1, 2).T, ".", color=BLUE, markersize=1, alpha=0.3)
        scene.scatter(*points[-1].T, s=18, color=ORANGE, edgecolors="black", lw=0.5, zorder=3)
        curve.plot(np.maximum.accumulate(heights.max(axis=1)), color=BLUE, label="Best so far")
        curve.plot(heights.mean(axis=1), color=ORANGE, label="The walkers' mean")
        curve.set(xlabel="Epoch", ylabel="Height", ylim=(0, 2.5))
        curve.legend(loc="upper left", ncols=2, frameon=False)
        yield f"reward_scale = {reward}, distance_scale = {distance}", canvas


def _in_the_cave(lines: list[Array], crashes: list[Array], alpha: float) -> Figure:
    """Draw lines of `(n, 2)` places over the cave, which is cut into strips."""
    canvas, strips = _canvas(rows=3, height=4.1)
    width = worlds.LENGTH // len(strips)
    for strip, axes in enumerate(strips):
        axes.imshow(COLOURS[CELLS])
        axes.add_collection(LineCollection(lines, color=BLUE, alpha=alpha, lw=1.3))
        axes.plot(*np.reshape(crashes, (-1, 2)).T, "x", color=RED, markersize=6, mew=1.6)
        axes.set(xlim=(strip * width - 0.5, (strip + 1) * width - 0.5), xticks=[], yticks=[])
    return canvas


def _budget() -> Frames:
    for n_walkers in (5, 10, 20, 40, 67, 200):
        swarm = Swarm(Cave(), n_walkers=n_walkers, max_frames=2400, seed=0)
        moves = []
        crashes = []
        before = np.tile(Cave().restart(None), (n_walkers, 1))
        for report in swarm:
            walkers = report.population
            after = walkers.env_states.observs
            moves += list(np.stack([before, after], axis=1))
            crashes += list(after[~walkers.alive])
            before = after[walkers.walkers_states.sources]
        ending = "the budget is spent" if swarm.frames == 2400 else "all have crashed"
        caption = f"{n_walkers} walkers score {swarm.best_reward:.0f}, and then {ending}"
        yield caption, _in_the_cave(moves, crashes, 0.35)


def _gusts() -> Frames:
    actions = plan(Cave(), max_frames=4000, seed=0, workers=1, progress=False).trajectory["action"]
    rng = np.random.default_rng(0)
    cave = Cave()
    for chance in (0, 0.003, 0.01, 0.03, 0.1):
        lines = []
        score = 0.0
        for _ in range(30):
            line = [cave.restart(None)]
            for action in actions:
                played = (action + rng.integers(1, 3)) % 3 if rng.random() < chance else action
                place, reward, crashed, _, _ = cave.advance(played)
                line.append(place)
                score += reward / 30
                if crashed:
                    break
            lines.append(np.array(line))
        crashes = [line[-1] for line in lines if CELLS[line[-1, 1], line[-1, 0]] == ROCK]
        caption = f"A gust in {chance:.1%} of the steps: {len(crashes)} of 30 flights crash"
        yield f"{caption}, and they score {score:.0f} on average", _in_the_cave(lines, crashes, 0.3)


def _beam() -> Frames:
    for width in (1, 3, 10, 100, 1000, 10_000):
        rows = np.array([worlds.HEIGHT // 2])
        scores = np.zeros(1)
        moves = []
        best = 0.0
        for x in range(1, worlds.LENGTH):
            parents = np.repeat(np.arange(len(rows)), 3)
            ahead = (rows[parents] + np.tile([-1, 0, 1], len(rows))).clip(0, worlds.HEIGHT - 1)
            gained = scores[parents] + (CELLS[ahead, x] == COIN)
            alive = CELLS[ahead, x] != ROCK
            crashes = [np.array((x, y)) for y in ahead if not alive.any()]
            if crashes:
                break
            kept = np.flatnonzero(alive)[np.argsort(-gained[alive], kind="stable")[:width]]
            pairs = np.unique(np.column_stack([rows[parents[kept]], ahead[kept]]), axis=0)
            moves += [np.column_stack([(x - 1, x), pair]) for pair in pairs]
            rows = ahead[kept]
            scores = gained[kept]
            best = gained.max()
        yield f"A beam of {width:,} scores {best:.0f}", _in_the_cave(moves, crashes, 0.5)


def _wandering() -> Frames:
    """Where 16 walkers get to in a maze, with no cloning."""
    rng = np.random.default_rng(0)
    steps = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])
    places = np.ones((16, 2), int)
    visits = np.zeros(WALLS.shape)
    for step in range(1, 10_001):
        ahead = places + steps[rng.integers(4, size=16)]
        places = np.where(WALLS[tuple(ahead.T)][:, None], places, ahead)
        np.add.at(visits, tuple(places.T), 1)
        if step in (10, 30, 100, 300, 1000, 3000, 10_000):
            canvas, axes = _canvas(height=4.2)
            axes.imshow(WALLS, cmap="Greys", vmax=1.4)
            seen = np.ma.masked_equal(np.log1p(visits), 0)
            axes.imshow(seen, cmap="Blues", vmin=-3, vmax=10)
            axes.scatter(*places.T[::-1], color=ORANGE, edgecolors="black", zorder=3)
            axes.text(23, 11, "exit", ha="center", va="center", size=9, color=GREEN, weight="bold")
            axes.set(xticks=[], yticks=[])
            found = np.count_nonzero(visits) / np.count_nonzero(~WALLS)
            yield f"After {step:,} random steps, 16 walkers have seen {found:.0%} of it", canvas


# What the slider changes, the frames, and which of them is shown first.
FIGURES: dict[str, tuple[str, Callable[[], Frames], int]] = {
    "epoch": ("Phase", _epoch, 3),
    "relativize": ("The richest walker", _relativize, 1),
    "balance": ("Epoch", _balance, 4),
    "scales": ("From greedy to curious", _scales, 3),
    "budget": ("Walkers", _budget, 2),
    "gusts": ("Gusts", _gusts, 2),
    "wandering": ("Steps", _wandering, 3),
    "beam": ("Width", _beam, 2),
}


def figure(name: str) -> Slider:
    """Return one of the course's figures, which a notebook shows with a slider."""
    label, frames, start = FIGURES[choice("name", name, FIGURES)]
    return Slider(label, frames(), start)
