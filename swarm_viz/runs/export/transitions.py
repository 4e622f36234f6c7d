"""A run as transitions, for imitation and offline learning."""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from swarm_viz.runs.export.deepmind_view import AgentStep, DeepMindView
from swarm_viz.runs.export.footage import checked_steps
from swarm_viz.runs.run_data import RunData
from swarm_viz.swarm.checks import flag, whole_number
from swarm_viz.swarm.states import object_array
from swarm_viz.tasks.simulators.actions import map_parts
from swarm_viz.tasks.simulators.batches import detached
from swarm_viz.tasks.simulators.playing import Played
from swarm_viz.tasks.simulators.preprocessors import get_preprocessor


class TransitionRow(NamedTuple):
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


_DTYPES = {name: kind for name, kind in TransitionRow.__annotations__.items() if kind is not Any}


class RunRows:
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

    def __init__(self, run: RunData, preprocessor: Any, deepmind: Any, as_numbers: bool) -> None:
        self.run = run
        self._simulator = run.task.new_simulator()
        self.action_space = self._simulator.action_space
        self.observation_space = self._simulator.observation_space
        first = run.task.origin.enter(self._simulator)
        self._view: DeepMindView | None = None
        if isinstance(deepmind, Mapping) or flag("deepmind", deepmind):
            self._view = DeepMindView(
                self._simulator, deepmind if isinstance(deepmind, Mapping) else {}
            )
            first = self._view.first
            self.observation_space = self._view.observation_space
        if first is None and run.task.origin.state is not None:
            raise TypeError(
                f"This run starts at a state, and {run.name} cannot say what is seen there. Write "
                "its observation_and_info(), give a Gymnasium env a method _get_obs(), or start at "
                "States that have `observs`."
            )
        self._transform = self._as_function(preprocessor)
        self.first = self._transform(detached(first))
        if as_numbers and not _is_numeric(self.first):
            if preprocessor is not None:
                raise TypeError(f"preprocessor must give numbers, but gave {self.first!r:.80}.")
            self._transform = self._simulator.encode
            self.observation_space = None
            self.first = self._transform(self.first)

    def rows(self, episode_id: int, label: str, progress: bool) -> Iterator[TransitionRow]:
        """Yield the transitions. If the episode does not end, the last one is `truncated`."""
        steps = checked_steps(self.run, self._simulator, label, progress)
        if self._view is None:
            agent_steps = _each(steps)
        else:
            agent_steps = self._view.joined(steps, self.run.trajectory)
        seen = self.first
        last = None
        space = self.action_space
        for t, (action, observation, reward, terminated, frames) in enumerate(agent_steps):
            action = map_parts(space, _as_array, self._simulator.own_action(action))
            following = self._transform(observation)
            if last is not None:
                yield last
            last = TransitionRow(
                episode_id=episode_id,
                t=t,
                observation=seen,
                action=action,
                reward=reward,
                next_observation=following,
                prev_action=map_parts(space, _as_zero, action) if last is None else last.action,
                prev_reward=0.0 if last is None else last.reward,
                terminated=terminated,
                truncated=False,
                frames=frames,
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
            if preprocessor is True:
                preprocessor = get_preprocessor(space)
            preprocessor = preprocessor(space)
        function = getattr(preprocessor, "transform", preprocessor)
        if not callable(function):
            raise TypeError(
                f"preprocessor must be True, a preprocessor or a function; got {preprocessor!r}."
            )
        self.observation_space = getattr(preprocessor, "observation_space", None)
        return lambda observation: _kept(function(observation))


def _as_array(part: Any, action: Any) -> Any:
    return np.array(action)[()]


def _as_zero(part: Any, action: Any) -> Any:
    return np.zeros_like(action)[()]


def _kept(result: Any) -> Any:
    """Copy a preprocessor's result, as it may reuse its buffer. Listed numbers become an array."""
    is_list = isinstance(result, list) and all(np.isscalar(x) and _is_numeric(x) for x in result)
    return np.array(result) if is_list else detached(result)


def _each(steps: Iterator[Played]) -> Iterator[AgentStep]:
    for step in steps:
        observation = detached(step.observation)
        yield AgentStep(step.move.action, observation, step.reward, step.terminated, step.frames)


def _is_numeric(observation: Any) -> bool:
    is_array = isinstance(observation, np.ndarray | np.generic | int | float)
    return is_array and np.asarray(observation).dtype.kind in "biuf"


def batches(rows: Iterator[TransitionRow], size: int) -> Iterator[list[TransitionRow]]:
    """Yield the rows in lists of `size`; the last may be shorter."""
    while batch := list(islice(rows, size)):
        yield batch


def as_table(rows: list[TransitionRow]) -> pd.DataFrame:
    """Return rows as a DataFrame, in which an array takes one cell."""
    columns = {}
    for index, name in enumerate(TransitionRow._fields):
        values = [row[index] for row in rows]
        is_scalar = not values or isinstance(values[0], np.generic | int | float)
        columns[name] = np.array(values, _DTYPES.get(name)) if is_scalar else object_array(values)
    return pd.DataFrame(columns, index=columns["t"])


def transitions(
    run: RunData, batch_size: int | None, preprocessor: Any, deepmind: Any, episode_id: int
) -> pd.DataFrame | Iterator[pd.DataFrame]:
    """See `Run.transitions`."""
    size = None if batch_size is None else whole_number("batch_size", batch_size, 1, 2**31)
    episode = RunRows(run, preprocessor, deepmind, as_numbers=False)
    rows = episode.rows(whole_number("episode_id", episode_id), run.name, progress=False)
    return as_table(list(rows)) if size is None else map(as_table, batches(rows, size))
