"""What a planner did with a walker, and why."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

# Arrays and files hold a decision's code. These two stand for none.
UNRECORDED = 0  # There was no move yet, or an older file does not say.
UNEXPLAINED = 1  # The planner gave no reason.

MAX_DECISIONS = 1_000
MAX_LETTERS = 200

# The `what` and `why` of each decision that a search has made, by its code.
Legend: TypeAlias = dict[int, tuple[str, str]]


@dataclass(frozen=True)
class Decision:
    """What a planner did with a walker after its move, and why, in the planner's own terms.

    A planner passes these to `self.search.explain`. They then show in `Report.decisions` and
    `Run.moves`. A search may use 1,000 different ones, with up to 200 letters in each text.

    Attributes:
        what: A word or two, such as "cloned" or "kept".
        why: The reason, such as "it is the first in its cell".
    """

    what: str
    why: str

    def __post_init__(self) -> None:
        for text in (self.what, self.why):
            if not isinstance(text, str) or not 0 < len(text) <= MAX_LETTERS:
                raise ValueError(
                    f"A Decision takes two texts of 1 to {MAX_LETTERS} letters, as in "
                    f'Decision("kept", "it is the best so far"); got {text!r:.80}.'
                )

    @cached_property
    def code(self) -> int:
        """A number that depends on the texts alone, so that all islands agree on it."""
        checksum = zlib.crc32(repr((self.what, self.why)).encode())
        return max(checksum >> 1, UNEXPLAINED + 1)


def decision_in(legend: Legend, code: int) -> Decision | None:
    """Return the decision that has this code; None if it stands for none."""
    return Decision(*legend[code]) if code in legend else None
