"""Worlds that are quick enough for a lesson to search them hundreds of times."""

from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from swarm_viz.planners.models.continuous import NormalContinuous
from swarm_viz.planners.swarm import Swarm
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.functions.function import Function
from swarm_viz.tasks.simulators.base import Simulator

HEIGHT = 12
LENGTH = 240
AIR, ROCK, COIN = range(3)
COLOURS = np.array([(236, 240, 244), (84, 90, 102), (248, 208, 112)], np.uint8)
_SHIP = (0, 114, 178)
_STRETCH = 30
_TUNNEL = 9
_BEHIND, _AHEAD, _PIXELS = 3, 27, 16  # The columns that a picture shows, and a cell's side.


def _dig() -> Array:
    """Scatter rocks and coins, and end each stretch with two tunnels, of which one is closed."""
    rng = np.random.default_rng(0)
    cells = rng.choice([AIR, ROCK, COIN], (HEIGHT, LENGTH), p=[0.78, 0.06, 0.16])
    middle = HEIGHT // 2
    for end in range(_STRETCH - 1, LENGTH - 1, _STRETCH):
        tunnels = cells[:, end - _TUNNEL : end + 1]
        closed = slice(middle) if rng.random() < 0.5 else slice(middle + 1, None)
        tunnels[tunnels == ROCK] = AIR
        tunnels[closed][rng.random(tunnels[closed].shape) < 0.2] = COIN
        tunnels[middle] = tunnels[closed, -1] = ROCK
    cells[:, :3] = AIR
    return cells


CELLS = _dig()


class Cave(Simulator):
    """A ship flies one column to the right in each step, and may climb or dive by one row.

    A coin pays 1, and a rock ends the game. Dead ends hold the most coins.
    """

    action_space = Discrete(3)
    observation_names = ("column", "row")
    frames_per_second = 10

    def restart(self, seed: int | None) -> Array:
        self.place = (0, HEIGHT // 2)
        return np.array(self.place)

    def advance(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        x, y = self.place
        self.place = x, y = x + 1, min(max(y + int(action) - 1, 0), HEIGHT - 1)
        cell = CELLS[y, x]
        has_crashed = bool(cell == ROCK)
        info = {"is_success": False} if has_crashed else {}
        return np.array(self.place), float(cell == COIN), has_crashed, x == LENGTH - 1, info

    def get_state(self) -> tuple[int, int]:
        return self.place

    def set_state(self, state: tuple[int, int]) -> None:
        self.place = state

    def render(self) -> Array:
        x, y = self.place
        cells = COLOURS[CELLS]
        cells[y, x] = _SHIP
        seen = cells[:, self._left_edge() :][:, : _BEHIND + _AHEAD]
        return np.asarray(seen.repeat(_PIXELS, axis=0).repeat(_PIXELS, axis=1))

    def render_position(self) -> tuple[float, float]:
        return (self.place[0] + 0.5) * _PIXELS, (self.place[1] + 0.5) * _PIXELS

    def _camera_travel(self) -> tuple[float, float]:
        return self._left_edge() * _PIXELS, 0

    def _left_edge(self) -> int:
        return min(max(self.place[0] - _BEHIND, 0), LENGTH - _BEHIND - _AHEAD)


def two_hills(points: Array) -> Array:
    """Give the heights of `(n, 2)` points: 1 at (-2.5, -2.5), 2 at (2.5, 2.5), and 0 between."""
    low = np.exp(-((points + 2.5) ** 2).sum(axis=1))
    high = np.exp(-((points - 2.5) ** 2).sum(axis=1) / 2)
    return np.asarray(low + 2 * high)


def swarm_on_the_low_hill(step: float = 0.2, **options: Any) -> Swarm:
    """Return 50 walkers that start on the lower of `two_hills`, and take normal steps."""
    landscape = Function(two_hills, [(-5, 5), (-5, 5)], start=np.full((50, 2), -2.5))
    return Swarm(landscape, NormalContinuous(scale=step), n_walkers=50, **options)


_MAZE = """
#########################
#.......#.......#.......#
#.#####.#.#####.#.#####.#
#.#...#.#.....#.#.#...#.#
#.#.#.#.#####.#.#.#.#.#.#
#...#.#.......#...#.#...#
#####.#############.#####
#.....#.......#.....#...#
#.#####.#####.#.#####.#.#
#.......#.......#.....#.#
#.#######.###########.#.#
#.......#.............#.#
#########################
"""
WALLS = np.array([[cell == "#" for cell in line] for line in _MAZE.split()])
