"""ALE, with restores that do not depend on what it played before.

ALE's snapshots leave out three things about its video chip:

- Whether a frame is unfinished. Q*bert and Tetris are in mid-frame right after a load, and
  3-D Tic-Tac-Toe while it thinks. Restoring such a snapshot diverges or corrupts the heap, so the
  last finished frame is saved instead, with the actions since.
- Where sprites were last placed. In Yars' Revenge that decides collisions in the next frame, so
  the frame before a snapshot is saved too, and played again first.
- Its two screen buffers. Two frames from a fixed state make them the same in every process.

In a Parker Brothers cartridge, ALE restores the numbers of the ROM banks but leaves the earlier
ones mapped. So where they differ, a small program switches the banks first.
"""

from functools import cache
from typing import NamedTuple

import ale_py

from swarm_viz.swarm.states import Array
from swarm_viz.tasks.atari.bookkeeping import bookkeeper_for
from swarm_viz.tasks.atari.options import check_available
from swarm_viz.tasks.atari.roms import Rom
from swarm_viz.tasks.atari.serialized import banks_of, check_layout, is_mid_frame, switching_to

NOOP = 0
WARM_UP_FRAMES = 2
_MAX_WARM_UP_FRAMES = 600
_WASH_FRAMES = 2
_NEEDS_LEAD_IN = "yars_revenge"
_NEEDS_WASH = ("tic_tac_toe_3d", "yars_revenge")


class Snapshot(NamedTuple):
    """To restore: load `earlier` and play `actions`, then load `present`. Any may be empty."""

    earlier: bytes
    actions: bytes
    present: bytes


@cache
def _silence_banners() -> None:
    # ALE has one log level per process, which cannot be read and so cannot be put back. It is set
    # only once, so that a level which the user sets later stays.
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)


class Emulator:
    """A loaded game, warmed up so that its first state restores.

    Args:
        rom: What to load.
        mode: The game's variant, or None for its default.
        difficulty: The position of the difficulty switches, or None for the default.
        pixels: Whether screens after a restore must be the same in every process.
        gym_reset: Begin episodes right after a reset of the console, as Gymnasium's env does.

    Attributes:
        ale: The emulator itself.
        start: Where episodes begin.
        first_screens: The screen there, as "rgb" and as "grayscale".
        act: Plays one frame and returns its reward. Append its action to `played` afterwards.
        played: The actions since the last snapshot that was taken between two frames.
        warm_up: How many NOOP frames were played after loading.
        warm_up_points: What they scored: in Skiing, every frame costs points.
        frames_per_restore: How many frames each restore plays.
    """

    def __init__(
        self, rom: Rom, mode: int | None, difficulty: int | None, pixels: bool, gym_reset: bool
    ) -> None:
        _silence_banners()
        self.ale = ale = bookkeeper_for(rom.game)
        ale.setFloat("repeat_action_probability", 0.0)
        ale.loadROM(str(rom.path))
        check_layout(ale.save(), ale.getRAM().tolist(), ale_py.__version__)
        if mode is not None:
            check_available("mode", mode, ale.getAvailableModes(), rom.game)
            ale.setMode(mode)
        if difficulty is not None:
            check_available("difficulty", difficulty, ale.getAvailableDifficulties(), rom.game)
            ale.setDifficulty(difficulty)
        if gym_reset or mode is not None or difficulty is not None:
            ale.reset_game()
        self._gym_reset = gym_reset
        after_reset = self.ale.save()
        screens_after_reset = self._screens()
        self.warm_up = self.warm_up_points = 0
        while self.warm_up < WARM_UP_FRAMES or is_mid_frame(self.ale.save()):
            if self.warm_up == _MAX_WARM_UP_FRAMES:
                raise ValueError(f"{rom.path} never draws a frame; it is not a working ROM.")
            self.warm_up_points += ale.act(NOOP)
            self.warm_up += 1
        # Later resets differ from the first in some games, so every episode begins at this root.
        self.root = Snapshot(b"", b"", self.ale.save())
        self._has_banks = bool(banks_of(self.root.present))
        self.played = bytearray()
        self._anchor = self.root.present
        self._lead_in = (b"", b"")
        self._washes = pixels or rom.game in _NEEDS_WASH
        leads_in = rom.game == _NEEDS_LEAD_IN
        self.act = self._act_with_lead_in if leads_in else ale.act
        self.frames_per_restore = _WASH_FRAMES if self._washes else 0
        if leads_in:
            self.frames_per_restore += 1
        self.start = self.root
        self.first_screens = self._screens()
        self._unfinished_frames = 0
        if gym_reset:
            self._unfinished_frames = self.warm_up if is_mid_frame(after_reset) else 0
            self.start = Snapshot(b"", b"", after_reset)
            self.first_screens = screens_after_reset
            self.warm_up = self.warm_up_points = 0
            self.restore(self.start)

    def snapshot(self) -> Snapshot:
        """Return what `restore` needs to come back here."""
        present = self.ale.save()
        if is_mid_frame(present):
            return Snapshot(self._anchor, bytes(self.played), b"")
        self._anchor = present
        self.played.clear()
        return Snapshot(*self._lead_in, present)

    def restore(self, snapshot: Snapshot) -> None:
        """Return to a snapshot."""
        ale = self.ale
        (earlier, actions, present) = snapshot
        for _ in range(self._unfinished_frames):  # To load over these would corrupt the heap.
            if is_mid_frame(self.ale.save()):
                ale.act(NOOP)
        if self._washes or (self.played and is_mid_frame(self.ale.save())):
            self._load(self.root.present)
            for _ in range(_WASH_FRAMES):
                ale.act(NOOP)
        if earlier:
            self._load(earlier)
            for action in actions:
                ale.act(action)
        if present:
            self._load(present)
        self._anchor = present or earlier
        self._lead_in = (earlier, actions) if present else (b"", b"")
        self.played[:] = b"" if present else actions

    def _load(self, serialized: bytes) -> None:
        if self._gym_reset and (serialized == self.start.present or is_mid_frame(serialized)):
            self.ale.reset_game()  # Nothing else puts the video chip where a reset leaves it.
        if self._has_banks and (banks := banks_of(serialized)) != banks_of(self.ale.save()):
            # The root carries the program, as ALE plays nothing once a game is over.
            # No budget counts this frame, since it depends on what this worker played before.
            self.ale.load(switching_to(banks, self.root.present))
            self.ale.act(NOOP)
        self.ale.load(serialized)

    def _screens(self) -> dict[str, Array]:
        return {"rgb": self.ale.getScreenRGB(), "grayscale": self.ale.getScreenGrayscale()}

    def _act_with_lead_in(self, action: int) -> int:
        self._lead_in = (self.ale.save(), bytes([action]))
        return self.ale.act(action)
