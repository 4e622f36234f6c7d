"""Any Gymnasium env, as a simulator."""

import copy
import secrets
import struct
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from gymnasium import spaces

from swarm_viz.swarm.checks import choice, flag, whole_number
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.atari.gym_env import AtariGymEnv
from swarm_viz.tasks.gym.actions import checked_action
from swarm_viz.tasks.gym.atari import spec_of
from swarm_viz.tasks.gym.copies import Env, portable_copier_of
from swarm_viz.tasks.gym.drivers import CopyingDriver, ReplayingDriver
from swarm_viz.tasks.gym.endings import episode_limit
from swarm_viz.tasks.gym.given import is_foreign
from swarm_viz.tasks.gym.ids import BOX2D, is_safe_to_share
from swarm_viz.tasks.gym.known import observation_names
from swarm_viz.tasks.gym.layers import (
    has_own_snapshots,
    has_unknown_wrapper,
    layers_of,
    own_generators,
)
from swarm_viz.tasks.gym.masks import mask_finder, masked
from swarm_viz.tasks.gym.render import Artist
from swarm_viz.tasks.gym.source import obtain
from swarm_viz.tasks.gym.tags import full_tag, misfit, shared_tag
from swarm_viz.tasks.objects.kinds import reseed_each
from swarm_viz.tasks.simulators.base import GivenStart, Simulator, Step, Transition
from swarm_viz.tasks.simulators.batches import detached
from swarm_viz.tasks.simulators.global_luck import global_luck_kept, luck_of_its_own
from swarm_viz.tasks.simulators.validation import SnapshotCheck

SETTINGS = ("snapshots", "clone_seeds", "autoreset", "seed")
_TRIAL_STEPS = 4  # Each search checks for longer, and can still switch to replays.


class GymEnvironment(Simulator):
    """A Gymnasium env with exact snapshots, wrappers included.

    Args:
        name: An id like `"CartPole-v1"`, a function that makes an env, or an env, which is
            copied and stays as it is. If that is in an episode, searches begin where it stands.
        snapshots: `"copy"` saves each layer's attributes, or calls its own `get_state` if it has
            one. `"replay"` saves the seed and the actions, and plays them again. `"auto"` copies
            where that proves exact, and replays elsewhere.
        clone_seeds: Keep `np_random` in the state. With False, a planner cannot foresee it.
        autoreset: After `step` reports the end of an episode, begin a new one.
        seed: Seeds every episode. By default a planner's seed does.
        **env_options: Passed with an id to `gymnasium.make`: `max_episode_steps=1000`, say.

    Attributes:
        snapshots: `"copy"` or `"replay"`, whichever is in use.
    """

    def __init__(
        self,
        name: Any,
        *,
        snapshots: str = "auto",
        clone_seeds: bool = True,
        autoreset: bool = False,
        seed: int | None = None,
        _factory: Callable[[], Any] | None = None,
        **env_options: Any,
    ) -> None:
        wish = choice("snapshots", snapshots, ["auto", "copy", "replay"])
        self.clone_seeds = flag("clone_seeds", clone_seeds)
        self.autoreset = flag("autoreset", autoreset)
        self.seed = None if seed is None else whole_number("seed", seed)
        self._artist = Artist()
        self._is_lent = False
        self._may_replay = wish == "auto"
        self._starts_afresh = False
        self._episode_seed: int | None = 0  # None in the episode in which the env was handed over.
        with global_luck_kept(self._seeded_globals):
            env, self._source = obtain(name, env_options, _factory)
            self._set_up(env, wish)

    def _set_up(self, env: Env, wish: str) -> None:
        self.name = self._source.name
        self._copies_an_env = self._source.factory is None and self._source.options is None
        self.action_space = env.action_space
        self.observation_space = env.observation_space
        self.observation_names = observation_names(env)
        self.frames_per_second = float(env.unwrapped.metadata.get("render_fps") or 30)
        self._seen: tuple[Any, Any, bool] | None = None  # Observation, action mask, episode over.
        self._tag = self._full_tag = full_tag(self.name, env)
        self._choose_snapshots(env, wish)
        self._tag = shared_tag(self.name, env, self._driver.plain)
        if self._atari is not None:
            self._measure_atari(self._atari)
        self.episode_limit = episode_limit(env, self.frames_per_step)
        self._begin()

    @property
    def env(self) -> Env:
        """The Gymnasium env that holds the present state."""
        self._is_lent = True  # Its settings may no longer be those that it was made with.
        return self._driver.env

    @property
    def env_to_read(self) -> Env:
        """Like `env`, for those who change nothing in it."""
        return self._driver.env

    @property
    def _env(self) -> Any:
        """Lets code written for plangym reach the env, or an Atari game's `ale`."""
        return self.env if self._atari is None else self._atari.game

    @property
    def unwrapped(self) -> Simulator:
        """For a wrapped Atari game, its `AtariEnvironment`; otherwise self."""
        return self if self._atari is None else self._atari.game

    def restart(self, seed: int | None) -> Any:
        """Begin an episode and return its first observation."""
        # Without a seed, an env that ends episodes at lost lives would play on.
        self._episode_seed = secrets.randbits(32) if seed is None else seed
        with luck_of_its_own(self._source.seeded_globals, {}):
            observation, self.start_info = self._reset(self._episode_seed)
        self._seen = observation, self.start_info.get("action_mask"), False
        if self._atari is not None:
            self.frames_at_start = self._atari.game.frames_at_start + self._atari.frames
        return observation

    def advance(self, action: Any) -> Transition:
        """Play one step. Return `(observation, reward, terminated, truncated, info)`."""
        atari = self._atari
        before = 0 if atari is None else atari.frames
        observation, reward, terminated, truncated, info = self._driver.step(
            checked_action(self.action_space, action)
        )
        self._seen = observation, info.get("action_mask"), bool(terminated or truncated)
        # These override an env's own entries of the same name, which may mean anything.
        counts = {"points": reward, "frames": 1}
        if atari is not None:
            counts = {"points": atari.take_points(), "frames": atari.frames - before}
            counts["lives"] = atari.ale.lives()
        return observation, reward, terminated, truncated, {**info, **counts}

    def hold(self, action: Any, dt: int) -> Transition:
        """Like `step` from the present state, without the cost of a snapshot."""
        is_plain = getattr(self.advance, "__func__", None) is GymEnvironment.advance
        if self._atari or not is_plain or type(self.action_space) is not spaces.Box:
            return super().hold(action, dt)
        # A step of classic control is so quick that the general loop would add a third to it.
        action = checked_action(self.action_space, action)
        total = 0.0
        frames = 0
        while True:
            seen, reward, terminated, truncated, info = self._driver.step(action.copy())
            total += reward if isinstance(reward, float) else self._one_number("reward", reward)
            frames += 1
            if frames >= dt or terminated or truncated:
                break
        self._seen = seen, None, bool(terminated or truncated)
        counts = {"points": float(total), "frames": frames}
        return seen, float(total), bool(terminated), bool(truncated), {**info, **counts}

    def step(self, action: Any, state: Any = None, dt: int = 1) -> Step:
        """Hold `action` for `dt` steps or until the episode ends, from `state` if one is given."""
        step = super().step(action, state, dt)
        if self.autoreset and (step.terminated or step.truncated):
            step = step._replace(observation=detached(step.observation))
            self.restart(int(self._driver.env.np_random.integers(2**32)))
        return step

    def get_state(self) -> Any:
        """Return a snapshot."""
        # Gymnasium cannot be asked for an observation, so a snapshot keeps the last one.
        seen = self._seen and tuple(map(copy.copy, self._seen))
        return self._tag, self.snapshots, self._driver.save(), seen, self.name

    def set_state(self, state: Any) -> None:
        """Return to a snapshot."""
        match state:
            case (int(self._tag) | int(self._full_tag), str(self.snapshots), saved, *rest):
                self._seen = rest[0] if rest else None
                try:
                    return self._driver.load(saved)
                except (TypeError, ValueError, LookupError, struct.error):
                    if not self._driver.exact:  # Then the fault may lie in a user's own code.
                        raise
            case (int(self._tag), "replay", *_) if self._restore_more_carefully():
                return GymEnvironment.set_state(self, state)  # This is a copy from before that.
        raise misfit(state, self.name, (self._tag, self._full_tag))

    def reseed(self, seed: int) -> None:
        """Seed the env's `np_random`, and an Atari game's dice."""
        self._driver.reseed(seed)
        if self._atari is not None:
            self._atari.reseed(seed)
        if self._hides_all_luck and not self._driver.exact:
            reseed_each(own_generators(self._driver.env), seed)

    def render(self) -> Array | None:
        """Return the present picture as `(height, width, 3)` bytes, or None if there is none."""
        return self._artist.draw(self._driver.env)

    def render_position(self) -> Sequence[float] | None:
        return self._artist.position(self._driver.env)

    def _camera_travel(self) -> tuple[float, float]:
        return self._artist.camera_travel()

    def observation_and_info(self) -> tuple[Any, dict[str, Any]] | None:
        if self._seen is None:
            return None
        observation, mask, is_over = self._seen
        masks = {} if mask is None else {"action_mask": mask}
        return observation, {"episode_over": is_over, **masks}

    def as_played(self, actions: Array) -> Array:
        """The env gets actions rounded to its space's dtype, which can change a score."""
        dtype = self.action_space.dtype
        return actions.astype(dtype) if actions.dtype.kind == "f" and dtype else actions

    def log_ale_actions(self) -> list[int]:
        if self._atari is None:
            return super().log_ale_actions()
        return self._atari.game.log_ale_actions()

    def outline_spec(self) -> list[Any]:
        return [self.clone_seeds, self.seed]

    def _own_parts(self) -> list[Any]:
        return [self, *layers_of(self._driver.env)]

    def spec(self) -> dict[str, Any] | None:
        """Return the settings from which `simulator_from_spec` rebuilds it, if any can."""
        if not self._is_ours():
            return None
        options = {key: getattr(self, key) for key in SETTINGS}
        if self._atari is not None:
            return spec_of(self._driver.env, self._atari, options)
        if not is_safe_to_share(self.name, given := self._source.options) or self._is_changed():
            return None
        return {"kind": "gymnasium", "id": self.name, "env_options": given, "options": options}

    def close(self) -> None:
        """Close the env, but not a copy of a user's own, whose files and folders it shares."""
        if not (self._copies_an_env and any(map(is_foreign, layers_of(self._driver.env)))):
            self._driver.close()

    def __getstate__(self) -> dict[str, Any]:
        # A copy gets an env with the present settings, and then the present state.
        source = self._source
        if source.copier is not None:
            is_changed = self._is_lent and self.snapshots == "copy"
            copier = portable_copier_of(self._driver.env if is_changed else source.make())
            factory = None if source.options is None else source.factory
            source = replace(source, copier=copier, factory=factory)
        state = GymEnvironment.get_state(self)
        return {**vars(self), "_source": source, "_driver": state, "_atari": None}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved)
        with global_luck_kept(self._seeded_globals):
            if self._episode_seed is None:
                env = self._source.make_standing()
            else:
                env = self._source.make()
                env.reset(seed=self._episode_seed)  # What it draws may lie outside the snapshots.
            self._drive(env, self.snapshots)
            GymEnvironment.set_state(self, saved["_driver"])

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    def _is_ours(self) -> bool:
        return type(self) in (GymEnvironment, ClassicControl)

    def _reset(self, seed: int) -> Any:
        if not (self._starts_afresh and self.snapshots == "copy" and not self._is_lent):
            return self._driver.reset(seed)
        env = self._source.make()
        start = env.reset(seed=seed)
        self._drive(env, "copy")
        return masked(mask_finder(env), start)

    def _seeded_globals(self) -> Sequence[bool]:
        return self._source.seeded_globals if "_source" in vars(self) else (False, False)

    def _begin(self) -> None:
        """Go to where the env stood when it was handed over, or else to a reset."""
        # An unknown layer may remember earlier episodes, as running statistics and curricula do.
        if self._source.copier is not None and not (self._driver.exact or self._atari):
            self._starts_afresh = True
        self._note_given_start()
        if self.given_start is None or self.seed is not None:
            GymEnvironment.restart(self, self.seed)
            return
        GymEnvironment.restart(self, self.given_start.seed)
        if self.given_start.state is not None:
            self._return_to_given()
            GymEnvironment.set_state(self, self.given_start.state)

    def _is_changed(self) -> bool:
        """Whether the env has been given other settings than those that it was made with."""
        may_be = self._is_lent and self.snapshots == "copy" and self._source.factory is not None
        return may_be and not self._source.makes_envs_like(self._driver.env)

    def _drive(self, env: Env, snapshots: str) -> None:
        self.snapshots = snapshots
        self._atari = env.unwrapped if isinstance(env.unwrapped, AtariGymEnv) else None
        if snapshots == "copy":
            self._driver: CopyingDriver | ReplayingDriver = CopyingDriver(env)
            return
        source = self._source
        make = None if self._atari else source.make  # A game resets exactly, and loads slowly.
        given = {source.standing.number: source.make_standing} if source.standing else {}
        self._driver = ReplayingDriver(env, make, given, source.seeded_globals)

    def _note_given_start(self) -> None:
        """Set `given_start`, in the kind of snapshot that is in use."""
        standing = self._source.standing
        if standing is None:
            return
        state = None
        if standing.needs_a_state:
            saved = self._source.snapshot(self.snapshots)
            seen = standing.observation, standing.mask, False
            state = self._tag, self.snapshots, saved, seen, self.name
        self.given_start = GivenStart(standing.seed, state, standing.refusal, standing.number)

    def _return_to_given(self) -> bool:
        standing = self._source.standing
        if standing is None or not standing.needs_a_state or self._atari or self._is_lent:
            return False
        self._episode_seed = None
        if self.snapshots == "copy":  # A replay makes such a copy by itself.
            self._drive(self._source.make_standing(), "copy")
        return True

    def _choose_snapshots(self, env: Env, wish: str) -> None:
        env.reset(seed=0)  # Some attributes first appear here.
        is_box2d = type(env.unwrapped).__module__.startswith(BOX2D)
        self._drive(env, "replay" if wish == "replay" or (is_box2d and wish == "auto") else "copy")
        # An env's own get_state that lies is a fault to report, not one to work around.
        core_vouches = has_own_snapshots(env.unwrapped) and self._atari is None
        self._may_replay &= self.snapshots == "copy" and not (self._driver.exact or core_vouches)
        if self._may_replay and not self._copies_restore():
            self._drive(env, "replay")
        if self.snapshots == "replay" and not self.clone_seeds:
            raise ValueError(f"{self.name} is restored by replay, which needs clone_seeds=True.")
        stock_box2d = is_box2d and self.snapshots == "replay" and self._source.options is not None
        self.exact = self._is_ours() and (self._driver.exact or stock_box2d)
        self.plain_states = self._is_ours() and self._driver.plain

    def _restore_more_carefully(self) -> bool:
        if not (self._may_replay and self.snapshots == "copy" and self.clone_seeds):
            return False
        self._drive(self._driver.env, "replay")
        self.plain_states = False
        self._note_given_start()
        return True

    def _copies_restore(self) -> bool:
        """Whether copies of the layers' attributes bring the env back."""
        plain = object.__new__(GymEnvironment)  # A subclass has not finished its __init__ yet.
        vars(plain).update(vars(self))
        try:
            plain.get_state()
        except Exception:  # It holds something that cannot be pickled.
            return False
        check = SnapshotCheck(plain, seed=1)
        check.record(_TRIAL_STEPS)
        if self._atari and has_unknown_wrapper(self._driver.env):  # A game loads slowly.
            self._starts_afresh = check.start_difference() is not None
        return check.restore_difference(plain, detached) is None

    def _measure_atari(self, atari: AtariGymEnv) -> None:
        """Learn how many of the game's steps the wrappers play in one of theirs."""
        game = atari.game
        self.frames_per_restore = game.frames_per_restore
        self.clone_seeds &= game.clone_seeds
        self.seed = game.seed if self.seed is None else self.seed
        GymEnvironment.restart(self, 0)
        before = atari.steps
        self._driver.step(0)
        self.frames_per_step = max(atari.steps - before, 1) * atari.frames_per_step
        self.flickers = self.frames_per_step == 1
        self.roms = game.roms


class ClassicControl(GymEnvironment):
    """One of Gymnasium's classic control tasks. It takes the options of `GymEnvironment`.

    Args:
        name: `"CartPole-v1"`, `"MountainCar-v0"`, `"MountainCarContinuous-v0"`, `"Acrobot-v1"`
            or `"Pendulum-v1"`.
    """

    def __init__(self, name: Any = "CartPole-v1", **options: Any) -> None:
        super().__init__(name, **options)
