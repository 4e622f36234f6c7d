"""ALE for the games whose rewards, lives or ends it would get wrong.

Beside the console, ALE keeps a few numbers for each game, from which it works those out. In some
games a restore loses them, and in others they go wrong when the score is full. The games here are
all such cases in `src/ale/games/supported` of ale-py 0.12.1.
"""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from typing import Any

import ale_py

from swarm_viz.swarm.states import Array
from swarm_viz.tasks.atari import serialized as layout


class Bookkeeper(ale_py.ALEInterface):
    """ALE as it is, which is right for most games.

    Attributes:
        has_own_tally: Whether a state of a plain ALE lacks something, once the game has begun.
    """

    has_own_tally = False

    def save(self) -> bytes:
        """Return the present state."""
        return self.cloneState().serialize()

    def load(self, state: bytes) -> None:
        """Go to a state."""
        self.restoreState(ale_py.ALEState(state))


class _AtlantisII(Bookkeeper):
    """ALE does not save its lives."""

    def lives(self) -> int:
        return 0 if self.game_over(with_truncation=False) else int(self.getRAM()[0x71])


class _Timed(Bookkeeper):
    """It ends when a timer wraps around, and ALE does not save the timer's last reading."""

    def __init__(self, timer: int) -> None:
        super().__init__()
        self._timer = timer

    def loadROM(self, path: Any) -> None:
        super().loadROM(path)
        self._unfinished = self.save()

    def load(self, state: bytes) -> None:
        was_full = self.getRAM()[self._timer] == 0xFF
        super().load(state)
        if was_full != (self.getRAM()[self._timer] == 0xFF):
            # One frame of a game that is not over lets ALE take the right reading.
            reading = int(self.getRAM()[self._timer])
            super().load(self._unfinished)
            self.setRAM(self._timer, 0 if was_full else reading)
            self.act(0)
            super().load(state)


class _EndsAtAMillion(Bookkeeper):
    """At a million points its digits become symbols for good, which ALE reads as a number."""

    def __init__(self, top_digits: int, symbol: int) -> None:
        super().__init__()
        self._top_digits = top_digits
        self._symbols = 0x11 * symbol
        self._excess = 111_111 * symbol - 1_000_000
        self._is_full = False

    def act(self, *action: Any) -> int:
        reward = super().act(*action)
        if reward > 0 and self._shows_symbols():
            self._is_full = True
            return reward - self._excess
        return reward

    def game_over(self, *, with_truncation: bool = True) -> bool:
        return self._is_full or super().game_over(with_truncation=with_truncation)

    def load(self, state: bytes) -> None:
        super().load(state)
        self._is_full = self._shows_symbols()

    def reset_game(self) -> None:
        super().reset_game()
        self._is_full = False

    def _shows_symbols(self) -> bool:
        return bool(self.getRAM()[self._top_digits] == self._symbols)


class _PaysAcrossTheTop(Bookkeeper):
    """ALE gives nothing for the gain at which its score rolls over."""

    def __init__(self, size: int, read: Callable[[Array], int]) -> None:
        super().__init__()
        self._size = size
        self._read = read
        self._score = 0

    def act(self, *action: Any) -> int:
        reward = super().act(*action)
        before = self._score
        if reward or before > 0.99 * self._size:
            self._score = self._read(self.getRAM())
        has_rolled_over = not reward and 2 * (before - self._score) > self._size
        if has_rolled_over and not self.game_over(with_truncation=False):
            return self._score + self._size - before
        return reward

    def load(self, state: bytes) -> None:
        super().load(state)
        self._score = self._read(self.getRAM())


@dataclass
class _Scorecard:
    """What ALE must remember to score a hole of golf, in the order in which it saves them."""

    hole: int = 0
    par: int = 0
    carried_strokes: int = 0  # The counter on the screen has two digits.
    strokes: int = 0
    strokes_at_the_tee: int = 0

    def note(self, ram: Array) -> None:
        """Follow one frame. Between two holes the screen shows the par, and not the strokes."""
        left, par, hole = (_decimal(ram, address) for address in (0x07, 0x08, 0x2F))
        if hole != self.hole:
            self.hole = hole
            self.carried_strokes = 0
            self.strokes_at_the_tee = self.strokes
        if par:
            self.par = par
            return
        if left < self.strokes:
            self.carried_strokes += self.strokes
        self.strokes = left


class _MiniatureGolf(Bookkeeper):
    """ALE saves its scorecard as booleans and loads it as integers, so the card is kept here."""

    has_own_tally = True
    _card: _Scorecard

    def act(self, *action: Any) -> int:
        reward = super().act(*action)
        self._card.note(self.getRAM())
        return reward

    def loadROM(self, path: Any) -> None:
        super().loadROM(path)
        self._begin_card()

    def reset_game(self) -> None:
        super().reset_game()
        self._begin_card()

    def save(self) -> bytes:
        return layout.with_last_numbers(super().save(), astuple(self._card))

    def load(self, state: bytes) -> None:
        super().load(state)
        numbers = layout.last_numbers(state, len(astuple(self._card)))
        self._card = _Scorecard(*numbers)
        if min(numbers) < 0:  # These are the booleans of a plain ALE, at the start of a game.
            self._begin_card()
            super().load(self.save())

    def _begin_card(self) -> None:
        self._card = _Scorecard()
        self._card.note(self.getRAM())


def _decimal(ram: Array, *addresses: int) -> int:
    """Return the number in some bytes of two decimal digits each, the lowest first."""
    pairs = (divmod(int(ram[address]), 16) for address in addresses)
    return int(sum((10 * tens + ones) * 100**place for place, (tens, ones) in enumerate(pairs)))


def _climbers_score(ram: Array) -> int:
    return int(sum(int(digit) * 10**place for place, digit in enumerate(ram[2:6], 2)))


_BOOKKEEPERS: dict[str, Callable[[], Bookkeeper]] = {
    "atlantis2": _AtlantisII,
    "centipede": lambda: _PaysAcrossTheTop(10**6, lambda ram: _decimal(ram, 0x76, 0x75, 0x74)),
    "crazy_climber": lambda: _PaysAcrossTheTop(10**6, _climbers_score),
    "hangman": lambda: _Timed(timer=0x71),
    "hero": lambda: _EndsAtAMillion(top_digits=0x37, symbol=0xB),
    "kung_fu_master": lambda: _EndsAtAMillion(top_digits=0x18, symbol=0xF),
    "miniature_golf": _MiniatureGolf,
    "tetris": lambda: _PaysAcrossTheTop(10**4, lambda ram: _decimal(ram, 0x71, 0x72)),
    "video_cube": lambda: _Timed(timer=0x5B),
}


def bookkeeper_for(game: str) -> Bookkeeper:
    """Return an ALE that is right for this game, and has no ROM yet."""
    return _BOOKKEEPERS.get(game.lower(), Bookkeeper)()  # A variant's file may be in capitals.
