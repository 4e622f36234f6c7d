"""What a planner did with a walker, and why."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from swarm_viz.swarm.states import Array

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
        checksum = zlib.crc32(json.dumps([self.what, self.why]).encode())
        return max(checksum >> 1, UNEXPLAINED + 1)


# For each decision, a mask of the walkers that it is made for, or True for all.
Decisions: TypeAlias = Mapping[Decision, Array | bool]


def decided(codes: Array, decisions: Decisions, legend: Legend) -> Array:
    """Return `(n,)` codes after some decisions, and add any new ones to the legend."""
    codes = codes.copy()
    for decision, is_made in reversed(list(decisions.items())):  # So the first one wins.
        if not isinstance(decision, Decision):
            raise TypeError(
                f'explain takes keys like sv.Decision("kept", "why"), got {decision!r}.'
            )
        mask = np.asarray(is_made)
        if mask.dtype.kind != "b" or mask.shape not in ((), codes.shape):
            raise ValueError(
                f"{decision} needs True, or a mask of shape {codes.shape}; got {is_made!r:.80}."
            )
        if decision.code not in legend:
            _add_to(legend, decision)
        np.copyto(codes, decision.code, where=mask)
    return codes


def _add_to(legend: Legend, decision: Decision) -> None:
    if len(legend) >= MAX_DECISIONS:
        raise ValueError(
            f"{decision} is one more than the {MAX_DECISIONS:,} different decisions that a search "
            "may make. Keep figures out of the texts, in walkers_states."
        )
    legend[decision.code] = decision.what, decision.why


def decision_in(legend: Legend, code: int) -> Decision | None:
    """Return the decision that has this code; None if it stands for none."""
    return Decision(*legend[code]) if code in legend else None
