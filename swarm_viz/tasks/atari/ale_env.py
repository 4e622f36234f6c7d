"""A twin of ale-py's own Gymnasium env, which plays as that does and can be restored."""

from functools import lru_cache
from typing import Any

import gymnasium
import numpy as np
from ale_py.env import AtariEnv as AleEnv

from swarm_viz import compat
from swarm_viz.swarm.checks import number
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored
from swarm_viz.tasks.atari.game import AtariEnvironment
from swarm_viz.tasks.atari.gym_env import AtariGymEnv
from swarm_viz.tasks.atari.options import checked_frameskip
from swarm_viz.tasks.atari.serialized import last_of_generator
from swarm_viz.tasks.simulators.base import Transition

_SAME_NAME = ("obs_type", "full_action_space", "mode", "difficulty")
_DRAWS_PER_FRAME = 2  # One for each player.
_BLOCK_FRAMES = 4096
_OTHER_LUCKS = 16 * _BLOCK_FRAMES
_NEEDS_THE_FRAME_BEFORE = "yars_revenge"


@stored("AleTwin")
class AleTwin(AtariGymEnv):
    """Draws the very frame skips and sticky actions that ale-py's env draws from a seed.

    Args:
        game: It has no chance of its own. If the env has any, it plays one frame a step.
        frameskip: As in ale-py.
        sticky: Its `repeat_action_probability`.

    Attributes:
        settings: The last two arguments, as JSON data.
        doubt: Why it does not stand where its original does, if it does not.
        is_at_first_reset: False if its original stood anywhere else than a new env's reset.
    """

    doubt: str | None = None
    is_at_first_reset = True

    def __init__(self, game: AtariEnvironment, frameskip: Any, sticky: float) -> None:
        super().__init__(game)
        self._fewest_frames, self.frames_per_step = checked_frameskip(frameskip)
        self._sticky = number("repeat_action_probability", sticky, 0, 1)
        compat.declare_frameskip(self, frameskip)
        self.settings = {"frameskip": np.array(frameskip).tolist(), "sticky": self._sticky}
        game.has_chance = self._sticky > 0 or self._fewest_frames < self.frames_per_step
        self._pressed = 0
        self._ale_seed = 0
        self._frames_drawn = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        if seed is not None or not compat.has_generator(self):
            own_seed, self._ale_seed = np.random.SeedSequence(seed).generate_state(2).tolist()
            gymnasium.Env.reset(self, seed=seed)
            self.np_random.bit_generator.state = np.random.PCG64(own_seed).state
            self._frames_drawn = 0
        self._pressed = 0
        return self._begin(0)

    def reseed(self, seed: int) -> None:
        # Another stretch of one stream, as seeding a new one would cost more than a step.
        self._ale_seed = 0
        self._frames_drawn = int(np.random.SeedSequence(seed).generate_state(1)[0]) % _OTHER_LUCKS

    def get_state(self) -> Any:
        return super().get_state(), self._pressed, self._ale_seed, self._frames_drawn

    def set_state(self, state: Any) -> None:
        super().set_state(state[0])
        self._pressed, self._ale_seed, self._frames_drawn = map(int, state[1:])

    def go_to(self, original: AleEnv) -> None:
        """Stand where ale-py's env stands, with the luck that awaits it."""
        ale = original.ale
        self.reset(seed=compat.seed_of(original))
        self.np_random.bit_generator.state = original.np_random.bit_generator.state
        self._ale_seed = ale.getInt("random_seed") % 2**32
        self._frames_drawn = ale.getFrameNumber()
        if self.stands_like(original):
            return
        self.is_at_first_reset = False
        self.frames = ale.getEpisodeFrameNumber()
        observe = {"ram": ale.getRAM, "rgb": ale.getScreenRGB, "grayscale": ale.getScreenGrayscale}
        self.last_observation = observe[self.game.obs_type]()
        try:
            self.game.set_state_of(ale)
        except ValueError as error:
            self.doubt = str(error)
        else:
            self.doubt = self._what_is_hidden(original)

    def stands_like(self, original: AleEnv) -> bool:
        """Whether the two emulators are in one state."""
        return bool(original.ale.cloneState().serialize() == self.ale.cloneState().serialize())

    def _what_is_hidden(self, original: AleEnv) -> str | None:
        name = self.game.name
        if self.frames and self.game.game == _NEEDS_THE_FRAME_BEFORE:
            return f"ALE's state of {name} leaves out where its sprites are. Reset the env first."
        remedy = "Reset it with a seed, or make it with repeat_action_probability=0."
        if self._sticky and not _has_drawn(original, self._ale_seed, self._frames_drawn):
            return f"The sticky actions of this {name} no longer follow from its seed. {remedy}"
        if self.frames and self._sticks(self._frames_drawn):
            return (
                f"The next frame of this {name} repeats its last action, which ALE does not tell. "
                f"Play one more step. Or: {remedy}"
            )
        return None

    def _play(self, action: Any) -> Transition:
        if not self.game.has_chance:
            return super()._play(action)
        frames = self._fewest_frames
        if frames < self.frames_per_step:
            frames = int(self.np_random.integers(frames, self.frames_per_step + 1))
        late = 0
        while action != self._pressed and late < frames and self._sticks(self._frames_drawn + late):
            late += 1
        self._frames_drawn += frames
        if late == frames:
            return self.game.hold(self._pressed, frames)
        reward = 0.0
        counts = {"frames": 0, "points": 0.0}
        if late:
            _, reward, _, _, counts = self.game.hold(self._pressed, late)
        self._pressed = int(action)
        observation, more, terminated, truncated, info = self.game.hold(action, frames - late)
        totals = {name: counts[name] + info[name] for name in ("frames", "points")}
        return observation, reward + more, terminated, truncated, totals

    def _sticks(self, frame: int) -> bool:
        block, place = divmod(frame, _BLOCK_FRAMES)
        chance = float(np.float32(self._sticky))
        return chance > 0 and bool(_draws(self._ale_seed, block)[place] < chance)


def _twister(seed: int, frames: int) -> np.random.MT19937:
    """Return ALE's generator, which is C++'s `mt19937`, as it is after some frames."""
    bits = np.random.MT19937(0)
    bits.state = np.random.RandomState(seed).get_state(legacy=False)  # type: ignore[assignment]
    bits.random_raw(_DRAWS_PER_FRAME * frames, output=False)
    return bits


@lru_cache(maxsize=64)
def _draws(seed: int, block: int) -> Array:
    raw = _twister(seed, block * _BLOCK_FRAMES).random_raw(_DRAWS_PER_FRAME * _BLOCK_FRAMES)
    return raw[::_DRAWS_PER_FRAME] / 2**32


def _has_drawn(original: AleEnv, seed: int, frames: int) -> bool:
    """Whether ALE's generator has drawn for just so many frames. A restore breaks that."""
    expected = _twister(seed, frames).state["state"]
    place = expected["pos"]
    last = last_of_generator(original.ale.cloneState(include_rng=True).serialize())
    # C++ libraries end the generator's text with its position, or with its latest word.
    return last in (place, expected["key"][place - 1])


def twin_of(original: AleEnv) -> AleTwin:
    """Return an env that plays like ale-py's, and stands where it does if that has been reset."""
    _, made_with = compat.env_arguments(original)
    frameskip = made_with["frameskip"]
    sticky = made_with["repeat_action_probability"]
    has_chance = sticky > 0 or isinstance(frameskip, tuple)
    game = _game_of(original, frameskip=1 if has_chance else frameskip, gym_reset=True)
    twin = AleTwin(game, frameskip, sticky)
    if original.ale.getFrameNumber() or twin.stands_like(original):
        twin.go_to(original)
    return twin


def early_stand_in(original: AleEnv) -> AtariGymEnv:
    """Return what stands for ale-py's env in files from before twins: the game, with our dice."""
    _, made_with = compat.env_arguments(original)
    chance = {option: made_with[option] for option in ("frameskip", "repeat_action_probability")}
    return AtariGymEnv(_game_of(original, **chance))


def _game_of(original: AleEnv, **options: Any) -> AtariEnvironment:
    _, made_with = compat.env_arguments(original)
    for option in ("continuous", "sound_obs"):
        if made_with.get(option):
            raise ValueError(f"Cannot plan on an Atari env with {option}=True; make it without.")
    game = AtariEnvironment(
        made_with["game"],
        max_episode_frames=made_with["max_num_frames_per_episode"] or None,
        **{option: made_with[option] for option in _SAME_NAME},
        **options,
    )
    if original.spec is not None:
        game.name = original.spec.id
    return game
