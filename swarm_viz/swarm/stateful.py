"""Saving and restoring the progress of a search, for checkpoints and islands."""

from collections import deque
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import States
from swarm_viz.swarm.stored import declared_state

DATA = (
    *(type(None), bool, int, float, str, bytes, list, tuple, dict, set, frozenset, deque),
    *(np.ndarray, np.generic, States, Population),
)


class Stateful:
    """An object whose progress can be saved and restored.

    A built-in class declares its state with `stored`, under keys that outlive the names of its
    attributes. The state of a user's subclass is the data among its further attributes: numbers,
    text, arrays, States, Populations and containers of these. Generators and other Stateful
    objects are restored in place. Anything else, like a function or an environment, is set-up,
    which the object that receives the state has for itself.
    """

    _not_saved: ClassVar[frozenset[str]] = frozenset()

    def get_state(self) -> dict[str, Any]:
        """Return the progress. It shares memory with this object: serialise it before going on."""
        state: dict[str, Any] = {}
        keys = declared_state(type(self))
        for name, value in vars(self).items():
            if name in self._not_saved:
                continue
            key = keys.get(name, name)
            if isinstance(value, Stateful):
                state[key] = value.get_state()
            elif isinstance(value, np.random.Generator):
                state[key] = value.bit_generator.state
            elif isinstance(value, DATA):
                state[key] = value
        return state

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Take over the progress of an object that was set up like this one."""
        for key, value in state.items():
            name = attribute_for(self, key)
            present = vars(self).get(name)
            if isinstance(present, Stateful):
                present.set_state(value)
            elif isinstance(present, np.random.Generator):
                present.bit_generator.state = value
            else:
                vars(self)[name] = value


def attribute_for(owner: Stateful, key: str) -> str:
    """Return the name of the attribute that is stored under a key."""
    return next((name for name, k in declared_state(type(owner)).items() if k == key), key)
