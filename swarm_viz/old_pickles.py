"""Finding the classes and functions that pickles of release 2 name by their modules of then.

A pickled `AskTell` holds its bounds and options, and a run's start state may hold a pickle.
"""

import importlib
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_OLD_MODULES = (
    "swarm_viz.core.",
    "swarm_viz.envs.",
    "swarm_viz.islands.",
    "swarm_viz.models.",
    "swarm_viz.planners.base.",
    "swarm_viz.planners.baselines.",
    "swarm_viz.planners.closed_loop.",
    "swarm_viz.planners.frugal.",
    "swarm_viz.planners.step.",
    "swarm_viz.planners.swarm.",
    "swarm_viz.simulators.",
)
# Any other name is public, and so is found in `swarm_viz` wherever it is defined.
_PRIVATE_NAMES = {
    "l2_distance": "swarm_viz.swarm.balance",
    "unchecked": "swarm_viz.swarm.states",
    "_fill_class": "swarm_viz.tasks.objects.pickling",
    "_fill": "swarm_viz.tasks.gym.copies",
    "_surface": "swarm_viz.tasks.gym.copies",
}


class OldModuleFinder:
    """The last of Python's module finders. It makes an old module, which looks its names up."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not f"{name}.".startswith(_OLD_MODULES):
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Leave it to Python."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _look_up


def _look_up(name: str) -> Any:
    if name.startswith("__"):  # Python asks any module for `__file__`, `__all__` and the like.
        raise AttributeError(name)
    home = importlib.import_module(_PRIVATE_NAMES.get(name, "swarm_viz"))
    return getattr(home, name)
