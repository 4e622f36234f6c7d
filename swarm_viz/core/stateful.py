"""Saving and restoring the progress of a search, for checkpoints and islands."""

from collections import deque
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from swarm_viz.core.population import Population
from swarm_viz.core.states import States

_DATA = (
    *(type(None), bool, int, float, str, bytes, list, tuple, dict, set, frozenset, deque),
    *(np.ndarray, np.generic, States, Population),
)


class Stateful:
    """An object whose progress is the data among its attributes.

    Numbers, text, arrays, States, Populations and containers of these are saved; generators and
    other Stateful objects are restored in place. Anything else, like a function or an
    environment, is set-up, which the object that receives the state has for itself.
    """

    _not_saved: ClassVar[frozenset[str]] = frozenset()

    def get_state(self) -> dict[str, Any]:
        """Return the progress. It shares memory with this object: serialise it before going on."""
        state: dict[str, Any] = {}
        for name, value in vars(self).items():
            if name in self._not_saved:
                continue
            if isinstance(value, Stateful):
                state[name] = value.get_state()
            elif isinstance(value, np.random.Generator):
                state[name] = value.bit_generator.state
            elif isinstance(value, _DATA):
                state[name] = value
        return state

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Take over the progress of an object that was set up like this one."""
        for name, value in state.items():
            present = vars(self).get(name)
            if isinstance(present, Stateful):
                present.set_state(value)
            elif isinstance(present, np.random.Generator):
                present.bit_generator.state = value
            else:
                vars(self)[name] = value
