"""Starts that look like a given one, and differ in what the first observation hides."""

from typing import Any

import numpy as np

from swarm_viz.swarm.states import Array
from swarm_viz.tasks.chance import contents as held
from swarm_viz.tasks.chance.contents import Address
from swarm_viz.tasks.chance.draws import IDLE_SEEDS
from swarm_viz.tasks.chance.generators import restart_anew
from swarm_viz.tasks.chance.known import open_parts, place_on_the_floor
from swarm_viz.tasks.chance.visible import FirstObservations
from swarm_viz.tasks.objects.kinds import is_generator, is_mujoco_data
from swarm_viz.tasks.simulators.base import Simulator
from swarm_viz.tasks.simulators.batches import episode_seed, start_episode


class Starts:
    """A sample of a simulator's resets. The first is the one with the search's own seed.

    Attributes:
        seeds: The seed of each reset.
        looks: Their first observations.
    """

    def __init__(self, simulator: Simulator, seed: int) -> None:
        self._simulator = simulator
        self.seeds = [episode_seed(simulator, seed) or 0]
        self._observations: list[Array] = []
        self._values: list[dict[Address, Any]] = []
        self._note(start_episode(simulator, seed)[1])

    def sample(self, count: int) -> None:
        """Grow the sample to this many resets, and judge what they hide."""
        while len(self.seeds) < count:
            self.seeds.append(self.seeds[-1] + 1)
            self._note(restart_anew(self._simulator, self.seeds[-1]))
        self.looks = FirstObservations(np.array(self._observations))
        # For each value that resets draw: its numbers, a row a reset, and which of them show.
        self._drawn: dict[Address, tuple[Array, Array]] = {}
        trusted = open_parts(self._simulator)
        for path in self._values[0]:
            table = _table([values.get(path) for values in self._values])
            varies = (table != table[0]).any(axis=0)
            if varies.any():
                shown = np.ones(len(varies), bool)
                if path[0] not in trusted:
                    shown[varies] = self.looks.show(table[:, varies])
                self._drawn[path] = table, shown

    def rivals(self) -> list[int]:
        """Return resets that all hide something else. The first few vary every hidden value."""
        hidden = [
            table[:, ~shown]
            for path, (table, shown) in self._drawn.items()
            if not str(path[-1]).endswith(IDLE_SEEDS)
        ]
        values = np.hstack([np.zeros((len(self.seeds), 0)), *hidden])
        untried = values != values[0]
        chosen = [0]
        while (untried := untried[:, untried.any(axis=0) & ~untried[chosen[-1]]]).size:
            chosen.append(int(untried.sum(axis=1).argmax()))
        firsts: dict[bytes, int] = {}
        for row in (*chosen, *range(len(values))):
            firsts.setdefault(values[row].tobytes(), row)
        return list(firsts.values())[1:]

    def disguise(self, rival: int) -> dict[Address, Any]:
        """Return the values that make the start of a rival look like ours."""
        return {
            path: self._mixed(path, rival)
            for path, (_, shown) in self._drawn.items()
            if shown.any()
        }

    def secrets(self, rival: int) -> dict[Address, Any]:
        """Return the values of a rival's start that hold something hidden."""
        return {
            path: self._values[rival][path]
            for path, (_, shown) in self._drawn.items()
            if not shown.all() and path in self._values[rival]
        }

    def covers(self, index: int, name: str) -> bool:
        """Whether resets draw a part's attribute anew, or the first observation holds it."""
        paths = [path for path in self._values[0] if path[:2] == (index, name)]
        return bool(paths) and all(path in self._drawn or self._is_seen(path) for path in paths)

    def _is_seen(self, path: Address) -> bool:
        numbers = held.as_numbers(self._values[0][path])
        if numbers is None or (numbers % 1 == 0).any():  # Whole numbers may agree by chance.
            return False
        matches = np.isclose(numbers.reshape(-1, 1), self._observations[0], rtol=1e-6, atol=0)
        return bool(matches.any(axis=1).all())

    def _mixed(self, path: Address, rival: int) -> Any:
        own = self._values[0][path]
        shown = self._drawn[path][1]
        if shown.all():
            return own
        numbers = np.asarray(own)
        return held.like(
            own, np.where(shown.reshape(numbers.shape), numbers, self._values[rival][path])
        )

    def _note(self, observation: Any) -> None:
        seen = [np.array(self._simulator.encode(observation), float).ravel()]
        values = {}
        for path, value in held.contents(self._simulator).items():
            if is_mujoco_data(value):
                seen.append(place_on_the_floor(value))
            if not is_generator(value):
                values[path] = held.copy_of_value(value)
        self._observations.append(np.concatenate(seen))
        self._values.append(values)


def _table(values: list[Any]) -> Array:
    """Return a row of numbers for each value. Any that are not alike arrays are only told apart."""
    arrays = [array for array in map(held.as_numbers, values) if array is not None]
    if len(arrays) == len(values) and len({array.shape for array in arrays}) == 1:
        return np.asarray(np.nan_to_num(arrays)).reshape(len(arrays), -1)
    kinds: dict[bytes | None, int] = {}
    return np.array([[kinds.setdefault(held.as_bytes(value), len(kinds))] for value in values])
