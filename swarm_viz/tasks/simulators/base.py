"""What every simulator offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium.spaces import Discrete, Space

from swarm_viz.swarm.checks import whole_number
from swarm_viz.swarm.states import Array, States
from swarm_viz.tasks.simulators.actions import COMPOSITE_SPACES, FlatActions
from swarm_viz.tasks.simulators.encoding import encoder_for
from swarm_viz.tasks.simulators.global_luck import seeded_globals

Transition = tuple[Any, float, bool, bool, dict[str, Any]]


def mask_of(space: Space[Any], info: Mapping[str, Any]) -> Array | None:
    """Return which discrete actions an info allows; None if it does not say."""
    if (mask := info.get("action_mask")) is None:
        return None
    if isinstance(space, COMPOSITE_SPACES):
        return FlatActions(space).mask(mask)
    if not isinstance(space, Discrete):
        return None
    if np.shape(mask) != (space.n,):
        raise ValueError(
            f"Expected an action_mask of shape {(int(space.n),)}, found {np.shape(mask)}."
        )
    return np.array(mask, bool)


class Step(NamedTuple):
    """The outcome of holding an action.

    Attributes:
        state: The snapshot after it.
        observation: What is seen after it.
        reward: The sum of its rewards.
        terminated: Whether the episode ended by its own rules.
        truncated: Whether a cap on its length ended the episode.
        info: The last step's info, with `frames` (how many were played) and `points` (the game's
            own reward, before any clipping) summed over the steps.
    """

    state: Any
    observation: Any
    reward: float
    terminated: bool
    truncated: bool
    info: dict[str, Any]


class GivenStart(NamedTuple):
    """Where an env stood when it was handed over.

    Attributes:
        seed: The seed that its episode began with, if that is known.
        state: The snapshot there; None if a reset with `seed` leads there.
        refusal: Why no search can begin there, if none can.
        place: A checksum of all that the env holds there, which is the same in any process.
    """

    seed: int | None = None
    state: Any = None
    refusal: str | None = None
    place: int = 0


class Simulator(ABC):
    """One world that can be saved and restored.

    To plan on your own, subclass this, set `action_space`, and write `restart`, `advance`,
    `get_state` and `set_state`. The state must hold everything that decides the future, random
    generators too.

    Attributes:
        action_space: A Gymnasium space: `Discrete`, `Box`, or a `Tuple` or `Dict` of such.
        observation_space: If set, `encode` uses the preprocessor of this Gymnasium space.
        observation_names: A name for each coordinate of an encoded observation, for plots' axes.
        seed: If not None, planners reset with this seed instead of their own.
        given_start: If not None, searches begin there, unless `seed` or their `start` is set.
        clone_seeds: Whether all randomness is in the state. If not, planners call `reseed`
            before each move and record the seed, so they cannot foresee chance but can replay it.
        has_chance: Whether its steps or its start hold chance that a player cannot see. With
            None, a search finds out by trials.
        frames_per_step: The most frames that one step can play.
        frames_per_restore: The frames that `set_state` itself spends.
        frames_at_start: The frames that have been played when an episode begins.
        episode_limit: The frames after which it truncates an episode by itself, if it says.
        frames_per_second: The speed of the world, for videos.
        usual_hold: For how many frames an action must be held to have an effect; None if every
            step is a decision.
        flickers: Whether a picture can lack things that are drawn only in every other step.
        roms: The Atari games that a machine must have to play it.
        start_info: The info of the last restart. An `action_mask` in it, or in the info of a
            step, tells models which discrete actions are allowed.
        exact: Whether its snapshots are known to be right. If not, planners check them before
            each search, and never let it see the states that they keep, only copies.
        crash_proof: Whether it is known never to crash or hang. Any other simulator is kept out
            of the main process when there are workers.
        plain_states: Whether `set_state` checks its argument and runs no code from it, so that
            states may be read from a file. None means that it has not said.
    """

    action_space: Space[Any]
    observation_space: Space[Any] | None = None
    observation_names: Sequence[str] = ()
    seed: int | None = None
    given_start: GivenStart | None = None
    clone_seeds: bool = True
    has_chance: bool | None = None
    frames_per_step: int = 1
    frames_per_restore: int = 0
    frames_at_start: int = 0
    episode_limit: int | None = None
    frames_per_second: float = 30.0
    usual_hold: int | None = None
    flickers: bool = False
    roms: tuple[str, ...] = ()
    start_info: Mapping[str, Any] = MappingProxyType({})
    exact: bool = False
    crash_proof: bool = False
    plain_states: bool | None = None
    _name: str | None = None
    _what_a_state_needs: str = (
        "get_state and set_state must cover all that decides the future, such as counters and "
        "random generators, and steps must not draw from global randomness."
    )
    _copies_an_env: bool = False  # Whether its user holds an env on which scores must hold.
    # What a check has found, and copies must know too.
    _masks_seen: bool = False
    _hides_all_luck: bool = False  # Whether `reseed` also seeds generators beside the usual one.
    _fixed_starts: Mapping[int | None, tuple[Any, Any, Any]] = MappingProxyType({})

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # A parent's promises say nothing about the code of a subclass.
        for promise in ("exact", "crash_proof", "plain_states"):
            setattr(cls, promise, vars(cls).get(promise, vars(Simulator)[promise]))

    @property
    def name(self) -> str:
        """What titles call it; the name of the class unless set."""
        return self._name or type(self).__name__

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    @property
    def unwrapped(self) -> "Simulator":
        """The innermost simulator, if this one wraps another."""
        return self

    @abstractmethod
    def restart(self, seed: int | None) -> Any:
        """Begin an episode and return its first observation."""

    @abstractmethod
    def advance(self, action: Any) -> Transition:
        """Play one step. Return `(observation, reward, terminated, truncated, info)`."""

    @abstractmethod
    def get_state(self) -> Any:
        """Return a snapshot that later steps do not change."""

    @abstractmethod
    def set_state(self, state: Any) -> None:
        """Return to a snapshot, without changing it."""

    def reset(self, seed: int | None = None) -> tuple[Any, Any]:
        """Begin an episode. Return `(state, observation)`."""
        observation = self.restart(self.seed if seed is None else whole_number("seed", seed))
        return self.get_state(), observation

    def step(self, action: Any, state: Any = None, dt: int = 1) -> Step:
        """Hold `action` for `dt` steps, from `state` if one is given.

        The end of the episode cuts the hold short, and so does a mask that forbids the action.
        """
        dt = whole_number("dt", dt, 1)
        if state is not None:
            self.set_state(state)
        transition = self.hold(action, dt)
        return Step(self.get_state(), *transition)

    def hold(self, action: Any, dt: int) -> Transition:
        """Like `step` from the present state, without the cost of a snapshot."""
        total = 0.0
        points = 0.0
        frames = 0
        cut = {}
        for played in range(1, dt + 1):
            transition = self.advance(self.own_action(action))
            if not isinstance(transition, (tuple, list)) or len(transition) != 5:
                raise TypeError(
                    f"The advance of {self.name} must return (observation, reward, terminated, "
                    f"truncated, info), got {transition!r}."
                )
            observation, reward, terminated, truncated, info = transition
            if type(info) is not dict:
                info = self._checked_info(info)
            gain = self._one_number("reward", reward)
            total += gain
            own = info.get("points", reward)
            points += gain if own is reward else self._one_number("info['points']", own)
            cost = info.get("frames", 1)
            if type(cost) is not int or cost < 0:
                cost = whole_number(f"info['frames'], the cost of a step of {self.name},", cost)
            frames += cost
            if terminated or truncated:
                break
            if played < dt and "action_mask" in info and self._forbids(action, info):
                cut = {"steps_held": played}
                break
        totals = {**info, "points": points, "frames": frames, **cut}
        return observation, total, bool(terminated), bool(truncated), totals

    def own_action(self, action: Any) -> Any:
        """Return a planner's action as `advance` takes it, which may be a tuple or a dict."""
        if not isinstance(self.action_space, COMPOSITE_SPACES):
            return action
        return self._flat_actions.own_form(action)

    def flat_action(self, action: Any) -> Any:
        """The inverse of `own_action`."""
        if not isinstance(self.action_space, COMPOSITE_SPACES):
            return action
        return self._flat_actions.flatten(action)

    @cached_property
    def _flat_actions(self) -> FlatActions:
        return FlatActions(self.action_space)

    def _checked_info(self, info: Any) -> Any:
        if info and not isinstance(info, Mapping):
            raise TypeError(f"The info of a step of {self.name} must be a dict, got {info!r}.")
        return info or {}

    def _one_number(self, what: str, value: Any) -> float:
        try:
            return float(value.item() if isinstance(value, np.ndarray) else value)
        except (TypeError, ValueError):
            raise TypeError(
                f"The {what} of {self.name} must be one number, got {value!r:.80}. Combine "
                "several into one, as `gymnasium.wrappers.TransformReward(env, sum)` does."
            ) from None

    def _forbids(self, action: Any, info: Mapping[str, Any]) -> bool:
        mask = mask_of(self.action_space, info)
        first = int(getattr(self.action_space, "start", 0))
        return mask is not None and not mask[self.flat_action(action) - first]

    def reseed(self, seed: int) -> None:
        """Seed the chance of the steps to come. Needed if `clone_seeds` is False.

        A `Controller` also uses it to keep the real world's luck from its planner.
        """
        raise NotImplementedError(f"{self.name} has clone_seeds=False, so it must define reseed.")

    def _reseed_fully(self, seed: int) -> None:
        """Also seed what `reseed` must leave, so that lines saved with their noise replay."""
        before = self._hides_all_luck
        self._hides_all_luck = True
        self.reseed(seed)
        self._hides_all_luck = before

    def encode(self, observation: Any) -> Any:
        """Return an observation as the array of numbers that walkers measure distances on."""
        return self._encoder(observation)

    @cached_property
    def _encoder(self) -> Callable[[Any], Array]:
        return encoder_for(self.observation_space)

    def render(self) -> Array | None:
        """Return the present picture as `(height, width, 3)` bytes, or None if there is none."""
        return None

    def render_state(self, state: Any) -> Array | None:
        """Go to a snapshot and return its picture."""
        self.set_state(state)
        return self.render()

    def render_position(self) -> Sequence[float] | None:
        """Return the player's `(x, y)` in the picture, in pixels from its top left corner.

        The trails of `plots.futures` follow it. With None they follow what the actions move in
        the pictures, which is slower and can err. A player that keeps to a track may add a
        direction `(dx, dy)` in which to spread its trails over time.
        """
        return None

    def _camera_travel(self) -> tuple[float, float]:
        """Return by how many pixels the last picture had scrolled. `render_position` ignores it."""
        return 0.0, 0.0

    def state_of(self, env_states: States, row: int) -> Any:
        """Return one walker's snapshot, in the form that `set_state` takes."""
        return env_states.states[row]

    def observation_and_info(self) -> tuple[Any, Mapping[str, Any]] | None:
        """Return what is seen right after `set_state`; None if it cannot tell without a step.

        Only a search that starts from a state asks. The info may hold an `action_mask`, and
        `episode_over`.
        """
        return None

    def as_played(self, actions: Array) -> Array:
        """Return a line's actions as the world received them, so that others can replay it."""
        return actions

    def log_ale_actions(self) -> list[int]:
        """Return a list that receives the raw ALE action of every frame of the next episode."""
        raise TypeError(f"{self.name} is not an Atari game; its moves are in `trajectory`.")

    def outline_spec(self) -> list[Any]:
        """Return what can be said of its set-up where `spec` gives None, as JSON data."""
        return []  # A user's attributes may be its state, which changes as it plays.

    def spec(self) -> dict[str, Any] | None:
        """Return JSON data from which `simulator_from_spec` rebuilds it, or None if none can."""
        return None

    def _own_parts(self) -> list[Any]:
        """Return the objects whose code decides how it plays."""
        return [self]

    def _seeded_globals(self) -> Sequence[bool]:
        """Return, for `random` and `np.random`, whether a restart seeds it. It may restart."""
        return (False, False) if self.exact else seeded_globals(lambda: self.restart(0))

    def _return_to_given(self) -> bool:
        """Become a new copy of the env that was handed over. Return whether it has."""
        return False

    def _restore_more_carefully(self) -> bool:
        """Switch to a slower and surer kind of snapshot. Return whether there was one."""
        return False

    def _further_fault(self, seed: int) -> str | None:
        """Describe a fault that only this kind of simulator can have, if a trial shows one."""
        return None

    def close(self) -> None:  # noqa: B027
        """Release what it holds outside Python."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
