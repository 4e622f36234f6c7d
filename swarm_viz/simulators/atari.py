"""Atari 2600 games, on the Arcade Learning Environment."""

import hashlib
import zlib
from pathlib import Path
from typing import Any, Self

import ale_py
import numpy as np
from gymnasium import spaces

from swarm_viz.core.checks import choice, flag, whole_number
from swarm_viz.core.states import Array
from swarm_viz.simulators.atari_names import parse_game_id
from swarm_viz.simulators.atari_state import Extras, pack_state, unpack_state
from swarm_viz.simulators.base import Simulator, Step, Transition

NOOP = 0
# Q*bert diverges, and Tetris corrupts the heap, around a state taken right after a load.
WARM_UP_FRAMES = 2
_SCORE_WRAP = 1_000_000
_MASK_64 = 2**64 - 1


class AtariEnvironment(Simulator):
    """An Atari game whose every step depends on its state and action alone.

    ALE's own sticky actions cannot be restored, so stickiness and random frame skip are played
    out here, with dice that are part of the state.

    Args:
        name: A bare name (`"Ms. Pac-Man"`: deterministic, one frame a step, RAM observations) or
            an id with a version (`"MsPacman-ram-v0"`), which means what it meant in gym.
        obs_type: `"ram"` or `"rgb"`, to override the name.
        clone_seeds: Keep the dice in the state. With False, a planner cannot foresee them.
        autoreset: After `step` reports the end of an episode, begin a new one.
        episodic_life: End the episode at the first lost life.
        seed: Seeds the dice. By default a planner's seed does.

    Attributes:
        game: The ROM's name, like `"ms_pacman"`.
        ale: The emulator.
        action_set: The raw ALE action behind each action of `action_space`.
        action_log: If set to a list, it receives the raw ALE action of every frame of the
            next episode, counted from `loadROM`.
    """

    frames_at_start = WARM_UP_FRAMES
    frames_per_second = 60.0
    exact = plain_states = True

    def __init__(
        self,
        name: str,
        *,
        obs_type: str | None = None,
        clone_seeds: bool = True,
        autoreset: bool = False,
        episodic_life: bool = False,
        seed: int | None = None,
    ) -> None:
        game_id = parse_game_id(name)
        self.name, self.game = name, game_id.game
        self.obs_type = choice("obs_type", obs_type or game_id.obs_type, ["ram", "rgb"])
        self.clone_seeds = flag("clone_seeds", clone_seeds)
        self.autoreset = flag("autoreset", autoreset)
        self.episodic_life = flag("episodic_life", episodic_life)
        self.seed = None if seed is None else whole_number("seed", seed)
        skip = game_id.frameskip
        self._min_skip, self.frames_per_step = (skip, skip) if isinstance(skip, int) else skip
        self._sticky = game_id.sticky
        self.action_log: list[int] | None = None

        rom = Path(str(ale_py.roms.get_rom_path(self.game)))
        self.rom_md5 = hashlib.md5(rom.read_bytes(), usedforsecurity=False).hexdigest()
        self._cartridge = zlib.crc32(f"{self.rom_md5} {ale_py.__version__}".encode())
        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
        self.ale = ale_py.ALEInterface()
        self.ale.setFloat("repeat_action_probability", 0.0)
        self.ale.loadROM(str(rom))
        self.action_set = [action.value for action in self.ale.getMinimalActionSet()]
        self.action_space = spaces.Discrete(len(self.action_set))
        for _ in range(WARM_UP_FRAMES):
            self.ale.act(NOOP)
        # Later resets differ from the first in some games, so every episode begins at this root.
        self._root = self.ale.cloneState()
        self._root_screen: Array = self.ale.getScreenRGB()
        self.observation_space = spaces.Box(
            0, 255, (128,) if self.obs_type == "ram" else self._root_screen.shape, np.uint8
        )
        self._begin(self.seed)

    @property
    def _env(self) -> Self:
        """Lets code written for plangym reach the emulator as `._env.ale`."""
        return self

    def restart(self, seed: int | None) -> Array:
        """Return to the first frame, and give its observation."""
        self.ale.restoreState(self._root)
        self._begin(seed)
        return self._observe()

    def reseed(self, seed: int | None) -> None:
        """Seed the dice behind sticky actions and random frame skip."""
        self._dice = int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])

    def get_state(self) -> Array:
        """Return a snapshot: a `uint8` array of about 7.7 kB."""
        dice = self._dice if self.clone_seeds else 0
        extras = Extras(
            self._cartridge,
            dice,
            self._last_action,
            self._frames,
            self._last_reward_frame,
            self._lost_life,
        )
        return pack_state(extras, self.ale.cloneState().serialize())

    def set_state(self, state: Any) -> None:
        """Return to a snapshot. The screen stays stale until the next step."""
        extras, emulator = unpack_state(state, self._cartridge, self.name)
        self.ale.restoreState(ale_py.ALEState(emulator))
        _, dice, self._last_action, self._frames, self._last_reward_frame, self._lost_life = extras
        if self.clone_seeds:
            self._dice = dice

    def advance(self, action: Any) -> Transition:
        """Play one step: one frame, or as many as the frame skip says."""
        return self.hold(action, 1)

    def step(self, action: Any, state: Any = None, dt: int = 1) -> Step:
        """Hold `action` for `dt` steps or until the episode ends, from `state` if one is given."""
        step = super().step(action, state, dt)
        if self.autoreset and (step.terminated or step.truncated):
            self.restart(self._dice)
        return step

    def hold(self, action: Any, dt: int) -> Transition:
        """Like `step` from the present state, without the cost of a snapshot."""
        wanted = self.action_set[whole_number("action", action, 0, len(self.action_set) - 1)]
        ale, start, total = self.ale, self._frames, 0
        lives = ale.lives()
        over = self._is_over()
        for _ in range(dt):
            for _ in range(0 if over else self._draw_skip()):
                if not self._sticky or self._roll() >= self._sticky:
                    self._last_action = wanted
                reward = ale.act(self._last_action)
                self._frames += 1
                if self.action_log is not None:
                    self.action_log.append(self._last_action)
                if reward:
                    # A score that rolls over from 999,999 to 0 is a gain.
                    total += reward + _SCORE_WRAP if reward < -0.9 * _SCORE_WRAP else reward
                    self._last_reward_frame = self._frames
                if self.episodic_life:
                    self._lost_life, lives = ale.lives() < lives, ale.lives()
                if over := self._is_over():
                    break
            if over:
                break
        info = {"frames": self._frames - start, "points": float(total), "lives": ale.lives()}
        return self._observe(), float(total), over, False, info

    def render(self) -> Array:
        """Return the screen as `(height, width, 3)` bytes."""
        return self._root_screen.copy() if self._frames == 0 else self.ale.getScreenRGB()

    def spec(self) -> dict[str, Any] | None:
        """Return the settings from which `simulator_from_spec` rebuilds this game."""
        if type(self) is not AtariEnvironment:
            return None
        return {"kind": "atari", "options": self._options(), "rom_md5": self.rom_md5}

    def __getstate__(self) -> dict[str, Any]:
        # The emulator cannot be pickled, so a copy loads its own.
        ours = {key: value for key, value in vars(self).items() if key not in ("ale", "_root")}
        return {"options": self._options(), "attributes": ours, "state": self.get_state()}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        AtariEnvironment.__init__(self, **saved["options"])
        cartridge = self._cartridge
        vars(self).update(saved["attributes"], _cartridge=cartridge)
        self.set_state(saved["state"])

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    def _options(self) -> dict[str, Any]:
        names = ["name", "obs_type", "clone_seeds", "autoreset", "episodic_life", "seed"]
        return {name: getattr(self, name) for name in names}

    def _begin(self, seed: int | None) -> None:
        self.reseed(seed)
        self._last_action, self._frames, self._last_reward_frame = NOOP, 0, 0
        self._lost_life = False
        if self.action_log is not None:
            self.action_log[:] = [NOOP] * WARM_UP_FRAMES

    def _is_over(self) -> bool:
        return self._lost_life or self.ale.game_over(with_truncation=False)

    def _observe(self) -> Array:
        return self.ale.getRAM() if self.obs_type == "ram" else self.render()

    def _roll(self) -> float:
        """Return a number in [0, 1) from Knuth's MMIX generator, whose whole state is 8 bytes."""
        self._dice = (self._dice * 6364136223846793005 + 1442695040888963407) & _MASK_64
        return (self._dice >> 11) / 2**53

    def _draw_skip(self) -> int:
        spread = self.frames_per_step - self._min_skip
        return self._min_skip + (int(self._roll() * (spread + 1)) if spread else 0)
