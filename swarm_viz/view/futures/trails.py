"""A fan as marks: trails for its lines, and a picture of each phase of an epoch."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from swarm_viz.runs.recording import Table
from swarm_viz.swarm.reports import Phase
from swarm_viz.swarm.states import Array
from swarm_viz.view.display.marks import NO_MARKS, Role, joined, marks, rgba
from swarm_viz.view.futures.fan import Fan

_SHADES = 8
_DRIFT = 0.33  # Trails that spread over time reach across this share of the shorter side.
_LONGEST_STEP = 0.16  # Of the picture. A longer one is a jump, unless all steps are that long.
_MAX_LINKS = 40
_NO_TRACK = np.zeros((0, 5))


@dataclass(frozen=True)
class Palette:
    """The colours for one kind of scene. Trails shade from `soon` to `late`."""

    soon: str
    late: str
    chosen: str
    death: str
    clone: str
    link: str
    edge: str
    veil: float


ON_DARK = Palette("#3df5ff", "#d96bff", "#ffc233", "#ff4040", "#4dff9a", "#ffffff", "#000000", 0.36)
ON_LIGHT = Palette("#0a9be0", "#9b3fe0", "#f09a00", "#e02424", "#009e73", "#6b7280", "#ffffff", 0.0)


def palette_for(picture: Array) -> Palette:
    """Return the colours that stand out from a picture."""
    return ON_LIGHT if np.median(picture[::8, ::8].min(axis=2)) > 190 else ON_DARK


class Trails:
    """The tracks of a fan's moves, ready to be drawn at any moment of its time.

    Args:
        fan: The fan.
        tracks: By node, as `Tracer.tracks` has them. Moves without one are left out.
        size: The width and the height of the scene.
        drift: The direction in which to spread trails whose tracks name none.
        in_picture: Whether the tracks are a player's in a picture, and not exact points.
    """

    def __init__(
        self,
        fan: Fan,
        tracks: Mapping[int, Array],
        size: Array,
        drift: tuple[float, float] = (0.0, 0.0),
        in_picture: bool = True,
    ) -> None:
        self._fan, self._size, self._in_picture = fan, size, in_picture
        parts = [tracks.get(node, _NO_TRACK) for node in fan.moves["id"].tolist()]
        self._owners = np.repeat(np.arange(len(fan)), [len(part) for part in parts]).astype(int)
        points = np.concatenate([_NO_TRACK, *parts])
        self._places, self._times = points[:, :2] / size, points[:, 4]
        self._drifts = (points[:, 2:4] + drift) * _DRIFT * size.min() / size
        self._steps = np.flatnonzero(np.diff(self._owners) == 0)
        self._ends = np.flatnonzero(np.diff(self._owners, append=-1))
        if in_picture and len(self._steps):
            self._tidy()

    @property
    def is_empty(self) -> bool:
        """Whether it has no line at all."""
        return not len(self._steps)

    def marks(
        self,
        now: float,
        until: float,
        palette: Palette,
        travel: Array | float = 0.0,
        walkers: Table | None = None,
        phase: Phase | None = None,
    ) -> Array:
        """Return the marks of the lines between two frames of the episode.

        Args:
            now: The frame that the scene shows.
            until: The frame at which trails reach their last shade.
            palette: The colours.
            travel: By how many pixels the scene has scrolled.
            walkers: The figures of the present walkers. Without them, trails end at `until`.
            phase: The phase whose picture to add.
        """
        fan, ages = self._fan, (self._times - now) / max(until - now, 1e-9)
        places = self._places - travel / self._size + self._drifts * ages.clip(0, 1.3)[:, None]
        is_shown = (ages > 0) & ((ages <= 1) | (walkers is not None))
        lines = self._lines(self._steps[is_shown[self._steps + 1]], places, ages, palette)
        if phase not in (None, Phase.MOVE):  # The trails step back behind the phase's picture.
            lines["color"] = lines["color"] & 0xFFFFFF00 | (lines["color"] & 0xFF) // 3
        ends = self._ends[is_shown[self._ends]]
        parts = [
            marks(
                Role.VEIL, np.zeros((int(palette.veil > 0), 2)), color=rgba("black", palette.veil)
            ),
            lines,
            self._ring(places, now, palette),
            NO_MARKS if walkers is None else self._walkers(walkers, phase, places, palette),
        ]
        for has_ended, role, color, size in (
            (fan.died, Role.DEATH, palette.death, 11),
            (fan.finished, Role.RING, palette.clone, 15),
        ):
            own = ends[has_ended[self._owners[ends]]]
            if len(own):
                nodes = fan.moves["id"][self._owners[own]]
                parts.append(marks(role, places[own], size=size, color=rgba(color), node=nodes))
        return joined(*parts)

    def _tidy(self) -> None:
        """Leave out jumps, and set lines that share a path side by side, as in a bundle."""
        fan, scale = self._fan, self._size / self._size.max()
        lengths = np.hypot(*((self._places[self._steps + 1] - self._places[self._steps]) * scale).T)
        usual = np.median(lengths[lengths > 1e-3]) if (lengths > 1e-3).any() else 0.0
        longest = _LONGEST_STEP * (3 if self._drifts.any() else 1)  # A paddle is that quick.
        self._steps = self._steps[lengths <= max(longest, 2.5 * usual)]
        width = np.clip(0.3 * usual, 0.004, 0.03) if usual else 0.0
        ids = np.stack([fan.moves["parent"], fan.moves["id"]])
        # Irrational factors give each node an offset of its own, which stays as the fan moves on.
        offsets = (
            (ids[..., None] % 2**20 * [0.7548776662, 0.5698402910] % 1 * 2 - 1) * width / scale
        )
        offsets[np.isin(ids, [fan.root, *fan.moves["id"][fan.chosen]])] = 0
        start, end = (fan.moves[name][self._owners] for name in ("start", "episode_frames"))
        done = ((self._times - start) / np.maximum(end - start, 1)).clip(0, 1)[:, None]
        self._places += (1 - done) * offsets[0, self._owners] + done * offsets[1, self._owners]

    def _lines(self, steps: Array, places: Array, ages: Array, palette: Palette) -> Array:
        fan, owners = self._fan, self._owners[steps]
        first, second = ages[steps], ages[steps + 1]
        passed = (-first / np.maximum(second - first, 1e-9)).clip(0, 1)[:, None]
        ends = places[steps + 1]
        starts = places[steps] + passed * (ends - places[steps])
        shades = (second * _SHADES).astype(int).clip(0, _SHADES - 1)
        living = fan.living[owners].astype(int)
        colors = _ramp(palette)[living, shades]
        widths = (1.7 + 0.9 * living) if self._in_picture else (1.0 + 0.5 * living)
        lines = marks(
            Role.TRIED, starts, ends, size=widths, color=colors, node=fan.moves["id"][owners]
        )
        is_chosen = fan.chosen[owners]
        chosen, edge = lines.compress(is_chosen), lines.compress(is_chosen & self._in_picture)
        chosen["role"], chosen["size"], chosen["color"] = Role.CHOSEN, 4, rgba(palette.chosen)
        edge["role"], edge["size"], edge["color"] = Role.EDGE, 7, rgba(palette.edge, 0.55)
        # A page paints neighbours that look alike in one stroke.
        order = np.lexsort((-shades, living))
        return joined(lines.take(order[~is_chosen[order]]), edge, chosen)

    def _ring(self, places: Array, now: float, palette: Palette) -> Array:
        """Mark the player, who is on the chosen line."""
        own = np.flatnonzero(self._fan.chosen[self._owners])
        if not (self._in_picture and len(own)):
            return NO_MARKS
        after = min(int(self._times[own].searchsorted(now)), len(own) - 1)
        before = own[max(after - 1, 0)]
        is_step = before in self._steps
        pair = [before if is_step else own[after], own[after]]
        place = [np.interp(now, self._times[pair], places[pair, axis]) for axis in (0, 1)]
        return marks(Role.RING, np.array([place]), size=44, color=rgba(palette.chosen, 0.9))

    def _walkers(
        self, walkers: Table, phase: Phase | None, places: Array, palette: Palette
    ) -> Array:
        ends = np.full((len(self._fan) + 1, 2), np.nan)
        ends[self._owners[self._ends]] = places[self._ends]
        at = ends[self._fan.index(walkers["nodes"])]
        links = NO_MARKS
        if phase == Phase.MEASURE and "companions" in walkers:
            links = marks(
                Role.LINK,
                *_pairs(at, walkers["companions"]),
                size=1.6,
                color=rgba(palette.link, 0.8),
            )
        elif phase == Phase.CLONE:
            shafts = arrows(*_pairs(at, walkers["sources"]), self._size / self._size.max())
            links = marks(
                Role.LINK, shafts[:, :2], shafts[:, 2:], size=2.2, color=rgba(palette.clone)
            )
        sizes = np.full(len(at), 7.0)
        colors = np.full(len(at), rgba(palette.link if self._in_picture else palette.soon))
        if phase in (Phase.SCORE, Phase.CLONE):
            worth = np.nan_to_num(walkers["virtual_rewards"] * walkers["alive"], posinf=0).clip(0)
            shares = np.sqrt(worth / (worth.max() or 1))
            sizes = 4 + shares * (17 if phase == Phase.SCORE else 8)
            colors = _blend(palette.late, palette.chosen, shares, 1.0)
        rows = np.flatnonzero(walkers["alive"] & np.isfinite(at[:, 0]))
        rows = rows[np.argsort(-sizes[rows], kind="stable")]
        nodes = walkers["nodes"][rows]
        dots = marks(Role.WALKER, at[rows], size=sizes[rows], color=colors[rows], node=nodes)
        if not self._in_picture:
            return np.concatenate([links, dots])
        edges = marks(Role.EDGE, at[rows], size=sizes[rows] + 3, color=rgba(palette.edge, 0.8))
        return np.concatenate([links, np.column_stack([edges, dots]).ravel()])


def arrows(tails: Array, tips: Array, stretch: Array) -> Array:
    """Return `(3n, 4)` segments: each arrow's shaft, and then the two sides of its head.

    Args:
        tails: `(n, 2)` places.
        tips: `(n, 2)` places.
        stretch: For each axis, the share of the scene's side that one unit takes.
    """
    back = ((tails - tips) * stretch) @ np.array([1, 1j])
    back = back / np.maximum(np.abs(back), 1e-12) * np.minimum(np.abs(back) / 2, 0.03)
    sides = [back * np.exp(turn) for turn in (0.4j, -0.4j)]
    ends = [tails, *(tips + np.column_stack([side.real, side.imag]) / stretch for side in sides)]
    return np.concatenate([np.column_stack([end, tips]) for end in ends])


def _pairs(places: Array, others: Array) -> tuple[Array, Array]:
    """Return the places of the walkers that name another who is in sight, and of those others."""
    rows = np.flatnonzero(
        (others != np.arange(len(others))) & (others >= 0) & (others < len(others))
    )
    tails, tips = places[rows], places[others[rows].astype(int)]
    known = np.flatnonzero(np.isfinite(tails + tips).all(axis=1))[:_MAX_LINKS]
    return tails[known], tips[known]


def _blend(first: str, second: str, shares: Array, opacity: float) -> Array:
    low, high = (np.array(list(rgba(color, opacity).to_bytes(4))) for color in (first, second))
    parts = (low + shares[:, None] * (high - low)).round().astype(np.int64)
    return np.asarray(parts @ [2**24, 2**16, 2**8, 1])


@cache
def _ramp(palette: Palette) -> Array:
    """Return the `(2, _SHADES)` colours of dropped and of living lines."""
    shares = np.linspace(0, 1, _SHADES)
    return np.stack([_blend(palette.soon, palette.late, shares, alpha) for alpha in (0.62, 1.0)])
