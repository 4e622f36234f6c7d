"""Where a line of play begins: at a seeded reset, or at a snapshot, which a file may hold."""

import hashlib
import json
import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from swarm_viz.runs.archive import RunFileError
from swarm_viz.tasks.objects.codec import Decoder, Encoder
from swarm_viz.tasks.objects.containers import members_of
from swarm_viz.tasks.simulators.base import Simulator
from swarm_viz.tasks.simulators.batches import start_at, start_episode

STATE = "start/state.json"
DATA = "start/data.bin"
PICKLE = "start/state.pickle"


@dataclass(frozen=True)
class SavedState:
    """A snapshot as the members of a file, which a stranger may have written.

    Attributes:
        members: The snapshot as data, or as a pickle; neither if it could not be saved.
        trusted: Whether the user allows it to run code.
    """

    members: Mapping[str, bytes]
    trusted: bool = False

    @classmethod
    def of(cls, state: Any) -> "SavedState":
        """Pack a snapshot: as plain data if it is that, or else as a pickle."""
        if isinstance(state, SavedState):
            return state
        encoder = Encoder(replays=False, setup=[])
        try:
            listing = {"state": encoder.encode(state), "layouts": encoder.layout_table()}
            return cls({STATE: json.dumps(listing).encode(), DATA: bytes(encoder.data)})
        except TypeError:
            pass
        try:
            return cls({PICKLE: pickle.dumps(state)})
        except Exception:  # The rest of the run is still worth saving.
            return cls({})

    def digest(self) -> str:
        """Return a short text that tells snapshots apart."""
        return hashlib.sha256(b"".join(self.members.values())).hexdigest()[:16]

    def open(self, simulator: Simulator) -> Any:
        """Return the snapshot, if it is trusted or `simulator` can take it without a risk."""
        given = simulator.given_start and simulator.given_start.state
        if given is not None and SavedState.of(given).members == self.members:
            return given  # The env that was passed stands there, so nothing need be read.
        if not self.members:
            raise RunFileError("This run starts at a state that could not be saved with it.")
        if not self.trusted and (PICKLE in self.members or not _takes_plain_data(simulator)):
            raise RunFileError(
                f"This run starts at a state of {simulator.name} that holds a pickle, which can "
                "run code. If you trust the file, open it with sv.load(path, trust=True)."
            )
        try:
            if PICKLE in self.members:
                return pickle.loads(self.members[PICKLE])
            listing = json.loads(self.members[STATE])
            return Decoder(self.members[DATA], listing["layouts"], []).decode(listing["state"])
        except Exception as error:
            raise RunFileError(f"The state at which this run starts is damaged: {error}") from error


def _takes_plain_data(simulator: Simulator) -> bool:
    if simulator.plain_states is not None:
        return simulator.plain_states
    return not _holds_bytes(start_episode(simulator, 0)[0])  # Bytes may well be a pickle.


def _holds_bytes(value: Any) -> bool:
    return isinstance(value, bytes) or any(map(_holds_bytes, members_of(value)))


@dataclass(frozen=True, eq=False)
class Origin:
    """Where a line begins.

    Attributes:
        seed: The seed of the episode's reset.
        state: The snapshot to go to after that; None to stay at the reset.
    """

    seed: int
    state: Any = None

    def snapshot(self, simulator: Simulator | None) -> Any:
        """Return `state` in the form that the simulator takes."""
        is_saved = isinstance(self.state, SavedState) and simulator is not None
        return self.state.open(simulator) if is_saved else self.state

    def enter(self, simulator: Simulator) -> Any:
        """Put a simulator here. Return the first observation, or None if it cannot tell that."""
        if self.state is None:
            return start_episode(simulator, self.seed)[1]
        seen = start_at(simulator, self.seed, self.snapshot(simulator))
        return None if seen is None else seen[0]

    def frames(self, frames_at_start: int) -> int:
        """Return the length of a line that has no move yet."""
        return frames_at_start if self.state is None else 0
