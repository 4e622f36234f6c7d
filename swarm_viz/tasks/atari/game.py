"""Atari 2600 games, on the Arcade Learning Environment."""

import inspect
import math
import os
import zlib
from typing import Any, Self

import ale_py
import numpy as np
from gymnasium import spaces

from swarm_viz.swarm.checks import flag, known_keywords, number, whole_number
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.atari import options as check
from swarm_viz.tasks.atari.emulator import NOOP, Emulator, Snapshot
from swarm_viz.tasks.atari.names import GameId, parse_game_id
from swarm_viz.tasks.atari.roms import bundled_rom, is_rom_path, rom_at
from swarm_viz.tasks.atari.scores import without_roll_over
from swarm_viz.tasks.atari.serialized import is_mid_frame
from swarm_viz.tasks.atari.state import DAMAGED, Extras, cartridge_of, pack_state, unpack_state
from swarm_viz.tasks.objects.settings import plain_setting
from swarm_viz.tasks.simulators.base import Simulator, Step, Transition

_RAM_NAMES = tuple(f"RAM byte {address}" for address in range(128))
_MASK_64 = 2**64 - 1
_PHOSPHOR_PERCENT = 77  # ALE's share of the brighter of two frames.


class AtariEnvironment(Simulator):
    """An Atari game whose every step depends on its state and action alone.

    ALE's own sticky actions and colour averaging cannot be restored, so they and random frame skip
    are played out here, with dice and a screen that are part of the state.

    Args:
        name: A bare name (`"Ms. Pac-Man"`: deterministic, one frame a step, RAM observations), an
            id with a version (`"MsPacman-ram-v0"`), which means what it meant in gym, or a ROM's
            path. The next three options override what the name says.
        obs_type: `"ram"`, `"rgb"` or `"grayscale"`.
        frameskip: The frames in a step, or `(low, high)` for a random number below `high`.
        repeat_action_probability: The chance that a frame repeats the action of the one before.
        action_set: `"minimal"` (the default), `"full"`, or a list of ALE's names or numbers.
        full_action_space: Gymnasium's way to say `action_set="full"`.
        mode: The game's variant.
        difficulty: The position of the console's difficulty switches.
        color_averaging: Blend each screen with the one before, against flicker.
        max_episode_frames: Truncate the episode after this many frames; `math.inf` for never. The
            default is 108,000 for an id with a version, and never for a bare name.
        max_episode_steps: Also truncate it after this many steps, as `gymnasium.make` does.
        max_frames_without_reward: Truncate it when the score stands still for this many.
        episodic_life: End the episode at the first lost life.
        gym_reset: Begin where Gymnasium's own env does: after `reset_game`, with no idle frames.
        clone_seeds: Keep the dice in the state. With False, a planner cannot foresee them.
        autoreset: After `step` reports the end of an episode, begin a new one.
        seed: Seeds the dice. By default a planner's seed does.

    Attributes:
        game: The ROM's name, like `"ms_pacman"`.
        ale: The emulator.
        action_set: The raw ALE action behind each action of `action_space`.
        action_log: If set to a list, it receives the raw ALE action of every frame of the
            next episode, counted from `loadROM`.
    """

    frames_per_second = 60.0
    usual_hold = 12  # A fifth of a second.
    exact = crash_proof = plain_states = True

    def __init__(
        self,
        name: "str | os.PathLike[str]",
        *,
        obs_type: str | None = None,
        frameskip: int | tuple[int, int] | None = None,
        repeat_action_probability: float | None = None,
        action_set: Any = None,
        full_action_space: bool = False,
        mode: int | None = None,
        difficulty: int | None = None,
        color_averaging: bool = False,
        max_episode_frames: float | None = None,
        max_episode_steps: float | None = None,
        max_frames_without_reward: int | None = None,
        episodic_life: bool = False,
        gym_reset: bool = False,
        clone_seeds: bool = True,
        autoreset: bool = False,
        seed: int | None = None,
        **unknown: Any,
    ) -> None:
        known_keywords("AtariEnvironment", unknown, ATARI_OPTIONS)
        if not is_rom_path(name):
            meaning = parse_game_id(name)  # type: ignore[arg-type]
            self._rom = bundled_rom(meaning.game)
            self.name = str(name).strip()
        else:
            self._rom = rom_at(name)
            meaning = GameId(self._rom.game)
            self.name = self._rom.game
        self.game = self._rom.game
        self.rom_md5 = self._rom.md5
        self.obs_type = check.checked_obs_type(meaning.obs_type if obs_type is None else obs_type)
        skip = meaning.frameskip if frameskip is None else frameskip
        self._min_skip, self.frames_per_step = check.checked_frameskip(skip)
        sticky = meaning.sticky if repeat_action_probability is None else repeat_action_probability
        self.repeat_action_probability = number("repeat_action_probability", sticky, 0, 1)
        self.has_chance = (
            self.repeat_action_probability > 0 or self._min_skip < self.frames_per_step
        )
        actions = check.checked_action_set(action_set, full_action_space)
        self.mode = check.optional_count("mode", mode)
        self.difficulty = check.optional_count("difficulty", difficulty)
        self.color_averaging = flag("color_averaging", color_averaging)
        self.max_episode_frames = check.checked_cap(
            "max_episode_frames", max_episode_frames, meaning.max_frames
        )
        self.max_episode_steps = steps = check.checked_step_limit(max_episode_steps)
        caps = self.max_episode_frames, steps and steps * self.frames_per_step
        self.episode_limit = min(filter(None, caps), default=None)
        self.max_frames_without_reward = check.optional_count(
            "max_frames_without_reward", max_frames_without_reward, 1
        )
        self.episodic_life = flag("episodic_life", episodic_life)
        self.gym_reset = flag("gym_reset", gym_reset)
        self.clone_seeds = flag("clone_seeds", clone_seeds)
        self.autoreset = flag("autoreset", autoreset)
        self.seed = check.optional_count("seed", seed)
        self.action_log: list[int] | None = None
        self.flickers = self.frames_per_step == 1
        self.roms = (self.game,)

        self._load()
        if isinstance(actions, str):
            named = (
                self.ale.getLegalActionSet if actions == "full" else self.ale.getMinimalActionSet
            )
            actions = [action.value for action in named()]
        self.action_set = actions
        self.action_space = spaces.Discrete(len(actions))
        self._begin(self.seed)
        self.observation_space = spaces.Box(0, 255, self._observe().shape, np.uint8)
        self.observation_names = _RAM_NAMES if self.obs_type == "ram" else ()

    @property
    def _env(self) -> Self:
        """Lets code written for plangym reach the emulator as `._env.ale`."""
        return self

    def get_action_meanings(self) -> list[str]:
        """Return the name of each action, like `"UPFIRE"`."""
        return [check.ACTION_NAMES[raw] for raw in self.action_set]

    def restart(self, seed: int | None) -> Array:
        """Return to the first frame, and give its observation."""
        self._emulator.restore(self._emulator.start)
        self._begin(seed)
        return self._observe()

    def reseed(self, seed: int | None) -> None:
        """Seed the dice behind sticky actions and random frame skip."""
        self._dice = int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])

    def get_state(self) -> Array:
        """Return a snapshot: a `uint8` array of about 7.7 kB."""
        extras = Extras(
            self._cartridge,
            self._dice if self.clone_seeds else 0,
            self._last_action,
            self._frames,
            self._last_reward_frame,
            self._extra_frames,
            self._lost_life,
        )
        screen = zlib.compress(self._screens[-1].tobytes(), 1) if self._blends else b""
        return pack_state(extras, self._emulator.snapshot(), screen)

    def set_state(self, state: Any) -> None:
        """Return to a snapshot. The screen of `ale` stays stale until the next step."""
        extras, snapshot, screen = unpack_state(state, self._cartridge, self.name)
        try:
            self._emulator.restore(snapshot)
            if self._blends:
                first = self._first_screens[self.obs_type]
                pixels = zlib.decompressobj().decompress(screen, first.size)
                self._screens = [np.frombuffer(pixels, np.uint8).reshape(first.shape)] * 2
        except (RuntimeError, SystemError, ValueError, zlib.error) as error:
            self.restart(self._dice)
            raise ValueError(DAMAGED) from error
        _, dice, self._last_action, self._frames, self._last_reward_frame = extras[:5]
        self._extra_frames = extras.extra_frames
        self._lost_life = extras.lost_life
        self._screen_is_stale = True
        if self.clone_seeds:
            self._dice = dice

    def set_state_of(self, ale: ale_py.ALEInterface) -> None:
        """Go to where another emulator of this game stands. The joystick stays as it is."""
        present = ale.cloneState().serialize()
        is_at_reset = self.gym_reset and ale.getEpisodeFrameNumber() == 0
        if is_mid_frame(present) and not is_at_reset:
            raise ValueError(
                f"This {self.name} is in the middle of a frame, where ALE cannot be restored. "
                "Play a step first, or use a sv.AtariEnvironment as the real game."
            )
        frames = ale.getEpisodeFrameNumber()
        if frames and self._emulator.ale.has_own_tally:
            raise ValueError(
                f"ale-py cannot save the score of {self.name} once a game has begun. Reset the "
                "env first, or use a sv.AtariEnvironment as the real game."
            )
        extras = Extras(self._cartridge, self._dice, self._last_action, frames, frames, 0, False)
        screen = zlib.compress(self._screens[-1].tobytes(), 1) if self._blends else b""
        self.set_state(pack_state(extras, Snapshot(b"", b"", present), screen))

    def advance(self, action: Any) -> Transition:
        """Play one step: one frame, or as many as the frame skip says."""
        return self._play(action, 1)

    def step(self, action: Any, state: Any = None, dt: int = 1) -> Step:
        """Hold `action` for `dt` steps or until the episode ends, from `state` if one is given."""
        step = super().step(action, state, dt)
        if self.autoreset and (step.terminated or step.truncated):
            self.restart(self._dice)
        return step

    def hold(self, action: Any, dt: int) -> Transition:
        """Like `step` from the present state, without the cost of a snapshot."""
        if getattr(self.advance, "__func__", None) is AtariEnvironment.advance:
            return self._play(action, dt)
        # Someone has replaced `advance`, so each step must go through it.
        observation, reward, terminated, truncated, info = super().hold(action, dt)
        return observation, reward, terminated, truncated, {"lives": self.ale.lives(), **info}

    def _play(self, action: Any, dt: int) -> Transition:
        wanted = self.action_set[whole_number("action", action, 0, len(self.action_set) - 1)]
        ale = self.ale
        act = self._emulator.act
        played = self._emulator.played
        start = self._frames
        logged = len(played)
        total = 0
        lives = ale.lives()
        sticky = self.repeat_action_probability
        last_frame = self._last_frame()
        over = self._lost_life or ale.game_over(with_truncation=False)
        # Each frame of the emulator empties the processor's cache, so this loop is kept lean.
        frame = start
        pressed = self._last_action
        frames_left = 0
        game_over = ale.game_over
        looks = self.episodic_life or self._blends
        min_skip = self._min_skip
        more_skips = self.frames_per_step - self._min_skip
        while not over and frame < last_frame and (frames_left or dt):
            if not frames_left:
                extra = more_skips and int(self._roll() * (more_skips + 1))
                frames_left = min_skip + extra
                dt = dt - 1
                if extra:
                    self._extra_frames += extra
                    last_frame = self._last_frame()
            if pressed != wanted and (not sticky or self._roll() >= sticky):
                pressed = self._last_action = wanted
            reward = act(pressed)
            played.append(pressed)
            frames_left -= 1
            frame = self._frames = frame + 1
            over = game_over(with_truncation=False)
            if reward:
                total += reward if reward > 0 else without_roll_over(self.game, reward)
                self._last_reward_frame = frame
                last_frame = self._last_frame()
            if looks:
                self._lost_life = self.episodic_life and ale.lives() < lives
                lives = ale.lives()
                over = over or self._lost_life
                if self._blends:
                    self._screens = [self._screens[-1], self._grab(self.obs_type)]
        if self._frames > start:
            self._screen_is_stale = False
            total += 0 if start else self._emulator.warm_up_points
        if self.action_log is not None:
            self.action_log.extend(played[logged:])
        info = {"frames": self._frames - start, "points": float(total), "lives": ale.lives()}
        return self._observe(), float(total), over, not over and self._frames >= last_frame, info

    def render(self) -> Array:
        """Return the screen as `(height, width, 3)` bytes.

        A snapshot holds no screen, so right after `set_state` this is the next frame's.
        """
        return self._fresh_screen("rgb")

    def observation_and_info(self) -> tuple[Array, dict[str, Any]]:
        """Return the present observation. A snapshot holds no screen, so that is the next one."""
        is_over = self._lost_life or self.ale.game_over(with_truncation=False)
        info = {"episode_over": is_over or self._frames >= self._last_frame()}
        is_in_state = self.obs_type == "ram" or self._blends
        return self._observe() if is_in_state else self._fresh_screen(self.obs_type), info

    def log_ale_actions(self) -> list[int]:
        self.action_log = []
        return self.action_log

    def outline_spec(self) -> list[Any]:
        return [plain_setting(self), self.rom_md5, self._min_skip, self.frames_per_step]

    def spec(self) -> dict[str, Any] | None:
        """Return the settings from which `simulator_from_spec` rebuilds this game."""
        if type(self) is not AtariEnvironment or not self._rom.bundled:
            return None
        derived = ("frameskip", "full_action_space")
        options = {key: getattr(self, key) for key in ATARI_OPTIONS if key not in derived}
        low = self._min_skip
        high = self.frames_per_step
        options["frameskip"] = low if low == high else [low, high + 1]
        if not self.gym_reset:  # Files from before this option must keep their spec.
            del options["gym_reset"]
        return {"kind": "atari", "options": options, "rom_md5": self.rom_md5}

    def __getstate__(self) -> dict[str, Any]:
        # The emulator cannot be pickled, so a copy loads its own, perhaps on another machine.
        loaded = ("ale", "_emulator", "_first_screens")
        ours = {key: value for key, value in vars(self).items() if key not in loaded}
        return {"attributes": ours, "state": self.get_state()}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved["attributes"])
        self._rom = bundled_rom(self.game) if self._rom.bundled else rom_at(self._rom.path)
        self._load()
        AtariEnvironment.set_state(self, saved["state"])

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    def _load(self) -> None:
        pixels = self.obs_type != "ram"
        self._blends = pixels and self.color_averaging
        self._emulator = Emulator(self._rom, self.mode, self.difficulty, pixels, self.gym_reset)
        self.ale: ale_py.ALEInterface = self._emulator.ale
        self.frames_at_start = self._emulator.warm_up
        self.frames_per_restore = self._emulator.frames_per_restore
        self._first_screens = self._emulator.first_screens
        self._cartridge = cartridge_of(
            self._rom.md5, self.mode, self.difficulty, self._blends and self.obs_type
        )

    def _begin(self, seed: int | None) -> None:
        self.reseed(seed)
        self._last_action = NOOP
        self._frames = 0
        self._last_reward_frame = 0
        self._extra_frames = 0  # What random frame skip has added to the shortest steps.
        self._lost_life = self._screen_is_stale = False
        self._screens = [self._grab(self.obs_type)] * 2 if self._blends else []
        if self.action_log is not None:
            self.action_log[:] = [NOOP] * self.frames_at_start

    def _last_frame(self) -> float:
        """Return the frame at which a cap ends the episode, unless a reward comes first."""
        patience = self.max_frames_without_reward or math.inf
        last_step = (self.max_episode_steps or math.inf) * self._min_skip + self._extra_frames
        cap = self.max_episode_frames or math.inf
        return min(cap, last_step, self._last_reward_frame + patience)

    def _grab(self, kind: str) -> Array:
        if self._frames == 0:
            return self._first_screens[kind].copy()
        return self.ale.getScreenRGB() if kind == "rgb" else self.ale.getScreenGrayscale()

    def _fresh_screen(self, kind: str) -> Array:
        """Return the present screen; after a restore, that of a frame played and taken back."""
        if not (self._frames and self._screen_is_stale):
            return self._grab(kind)
        here = self._emulator.snapshot()
        self.ale.act(self._last_action)
        self._emulator.played.append(self._last_action)
        picture = self._grab(kind)
        self._emulator.restore(here)
        return picture

    def _observe(self) -> Array:
        if not self._blends:
            return self.ale.getRAM() if self.obs_type == "ram" else self._grab(self.obs_type)
        dim = np.minimum(*self._screens)
        bright = np.maximum(*self._screens)
        glow = (bright - dim).astype(np.uint16) * _PHOSPHOR_PERCENT // 100
        return np.asarray(dim + glow, np.uint8)

    def _roll(self) -> float:
        """Return a number in [0, 1) from Knuth's MMIX generator, whose whole state is 8 bytes."""
        self._dice = (self._dice * 6364136223846793005 + 1442695040888963407) & _MASK_64
        return (self._dice >> 11) / 2**53


ATARI_OPTIONS = [key for key in inspect.signature(AtariEnvironment).parameters if key != "unknown"]
