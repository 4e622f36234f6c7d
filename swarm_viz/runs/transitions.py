"""A run as transitions, for imitation and offline learning."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from gymnasium import spaces

from swarm_viz.core.checks import flag, whole_number
from swarm_viz.core.states import Array, object_array
from swarm_viz.runs.replay import begin
from swarm_viz.runs.screens import checked_steps, picture_of
from swarm_viz.simulators.atari import AtariEnvironment
from swarm_viz.simulators.batches import detached
from swarm_viz.simulators.pictures import resize, to_grey
from swarm_viz.simulators.preprocessors import get_preprocessor

if TYPE_CHECKING:
    from swarm_viz.runs.run import Run

# The set-up of Mnih et al., 2015.
_SIDE, _STACK, _SKIP = 84, 4, 4


class Row(NamedTuple):
    """One transition. `Run.transitions` explains the fields."""

    episode_id: int
    t: int
    observation: Any
    action: Any
    reward: float
    next_observation: Any
    prev_action: Any
    prev_reward: float
    terminated: bool
    truncated: bool
    frames: int


_DTYPES = {name: kind for name, kind in Row.__annotations__.items() if kind is not Any}
_Outcome = tuple[Any, Any, float, bool, int]  # Action, observation, reward, terminated, frames.


class Episode:
    """One replay of a run, as rows.

    Args:
        run: What to replay.
        preprocessor: See `Run.transitions`.
        deepmind: See `Run.transitions`.
        as_numbers: Turn observations that are not numbers, like dicts, into arrays.

    Attributes:
        first: The observation at the start.
        observation_space: The space of the observations, if it is known.
        action_space: The space of the actions.
    """

    def __init__(self, run: "Run", preprocessor: Any, deepmind: bool, as_numbers: bool) -> None:
        self.run, self._simulator = run, run._new_simulator()
        self.action_space = self._simulator.action_space
        self.observation_space = self._simulator.observation_space
        self._deepmind, first = flag("deepmind", deepmind), begin(self._simulator, run.seed)
        if self._deepmind:
            self._screens = deque([picture_of(self._simulator)], maxlen=2)
            self._stack = deque([self._small_screen()] * _STACK, maxlen=_STACK)
            first = np.stack(self._stack, axis=-1)
            self.observation_space = spaces.Box(0, 255, first.shape, np.uint8)
        self._transform = self._as_function(preprocessor)
        self.first = self._transform(detached(first))
        if as_numbers and not _is_numeric(self.first):
            if preprocessor is not None:
                raise TypeError(f"preprocessor must give numbers, but gave {self.first!r:.80}.")
            self._transform, self.observation_space = self._simulator.encode, None
            self.first = self._transform(self.first)

    def rows(self, episode_id: int, label: str, progress: bool) -> Iterator[Row]:
        """Yield the transitions. If the episode does not end, the last one is `truncated`."""
        steps = checked_steps(self.run, self._simulator, label, progress)
        outcomes = self._skipped(steps) if self._deepmind else _each(steps)
        seen, last = self.first, None
        for t, (action, observation, reward, terminated, frames) in enumerate(outcomes):
            action, following = np.array(action)[()], self._transform(observation)
            before = (
                (np.zeros_like(action)[()], 0.0) if last is None else (last.action, last.reward)
            )
            if last is not None:
                yield last
            last = Row(
                episode_id, t, seen, action, reward, following, *before, terminated, False, frames
            )
            seen = following
        if last is not None:
            yield last._replace(truncated=not last.terminated)

    def _as_function(self, preprocessor: Any) -> Callable[[Any], Any]:
        if preprocessor is None or preprocessor is False:
            return lambda observation: observation
        if preprocessor is True or isinstance(preprocessor, type):
            if (space := self.observation_space) is None:
                raise TypeError(f"{self.run.name} has no observation_space; pass a function.")
            preprocessor = (get_preprocessor(space) if preprocessor is True else preprocessor)(
                space
            )
        function = getattr(preprocessor, "transform", preprocessor)
        if not callable(function):
            raise TypeError(
                f"preprocessor must be True, a preprocessor or a function; got {preprocessor!r}."
            )
        self.observation_space = getattr(preprocessor, "observation_space", None)
        return lambda observation: function(observation)

    def _skipped(self, steps: Iterator[tuple[Any, Any]]) -> Iterator[_Outcome]:
        """Join steps as frame skip does, but never across a change of action."""
        moves = self.run.trajectory
        actions = np.array(moves["action"].tolist())
        differs = (actions[1:] != actions[:-1]).any(axis=tuple(range(1, actions.ndim)))
        ends = moves["dt"].cumsum().to_numpy()
        last_steps = {*ends[:-1][differs].tolist(), *ends[-1:].tolist()}
        is_atari = isinstance(self._simulator.unwrapped, AtariEnvironment)
        pools = is_atari and self._simulator.frames_per_step == 1
        total, frames = 0.0, 0
        for step, (action, (_, reward, terminated, truncated, info)) in enumerate(steps, 1):
            total, frames = total + reward, frames + info["frames"]
            self._screens.extend([picture_of(self._simulator)] * (1 if pools else 2))
            if not pools or frames >= _SKIP or terminated or truncated or step in last_steps:
                self._stack.append(self._small_screen())
                stack = np.stack(self._stack, axis=-1)
                yield action, stack, float(np.sign(total)), terminated, frames
                total, frames = 0.0, 0

    def _small_screen(self) -> Array:
        brightest = np.maximum.reduce([to_grey(screen) for screen in self._screens])
        return resize(brightest, _SIDE, _SIDE)


def _each(steps: Iterator[tuple[Any, Any]]) -> Iterator[_Outcome]:
    for action, (observation, reward, terminated, _, info) in steps:
        yield action, detached(observation), reward, terminated, info["frames"]


def _is_numeric(observation: Any) -> bool:
    is_array = isinstance(observation, np.ndarray | np.generic | int | float)
    return is_array and np.asarray(observation).dtype.kind in "biuf"


def batches(rows: Iterator[Row], size: int) -> Iterator[list[Row]]:
    """Yield the rows in lists of `size`; the last may be shorter."""
    while batch := list(islice(rows, size)):
        yield batch


def as_table(rows: list[Row]) -> pd.DataFrame:
    """Return rows as a DataFrame, in which an array takes one cell."""
    columns = {}
    for index, name in enumerate(Row._fields):
        values = [row[index] for row in rows]
        is_scalar = not values or isinstance(values[0], np.generic | int | float)
        columns[name] = np.array(values, _DTYPES.get(name)) if is_scalar else object_array(values)
    return pd.DataFrame(columns, index=columns["t"])


def transitions(
    run: "Run", batch_size: int | None, preprocessor: Any, deepmind: bool, episode_id: int
) -> pd.DataFrame | Iterator[pd.DataFrame]:
    """See `Run.transitions`."""
    size = None if batch_size is None else whole_number("batch_size", batch_size, 1, 2**31)
    episode = Episode(run, preprocessor, deepmind, as_numbers=False)
    rows = episode.rows(whole_number("episode_id", episode_id), run.name, progress=False)
    return as_table(list(rows)) if size is None else map(as_table, batches(rows, size))
