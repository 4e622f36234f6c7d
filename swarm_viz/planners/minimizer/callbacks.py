"""Calling a callback that was written for SciPy's minimisers."""

import importlib
import inspect
from collections.abc import Callable
from typing import Any

from swarm_viz.swarm.reports import Report
from swarm_viz.swarm.states import Array

_FORMS = "(intermediate_result), (xk), (xk, convergence), (xk, state) or (x, f, context)"
_NAMES_OF_A_STATE = ("state", "result", "res", "intermediate_result")

_Parameter = inspect.Parameter


class Callback:
    """Calls a function with the best point so far, in the form that its parameters ask for."""

    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise TypeError(f"callback must be a function of {_FORMS}; got {function!r}.")
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except ValueError:  # Some built-in callables have no signature.
            parameters = [_Parameter("xk", _Parameter.POSITIONAL_ONLY)]
        self._function = function
        self._form = _form_of(parameters)

    def asks_to_stop(self, x: Array, report: Report, convergence: float) -> bool:
        """Call it, and return whether it gave a true value or raised StopIteration."""
        walkers = report.population.env_states
        result = importlib.import_module("scipy.optimize").OptimizeResult(
            x=x,
            fun=report.best_reward,
            nfev=report.frames,
            nit=report.epoch,
            convergence=convergence,
            population=walkers.states.copy(),
            population_energies=walkers.rewards.copy(),
        )
        arguments = {
            "point": (x,),
            "convergence": (x, convergence),
            "state": (x, result),
            "context": (x, report.best_reward, 0),
        }
        try:
            if self._form == "result":
                return bool(self._function(intermediate_result=result))
            return bool(self._function(*arguments[self._form]))
        except StopIteration:
            return True


def _form_of(parameters: list[_Parameter]) -> str:
    """Name what a callback with these parameters is given."""
    names = [each.name for each in parameters]
    positional = [each for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    needed = sum(each.default is each.empty for each in positional)
    if not names or needed > 3:
        raise TypeError(f"callback takes ({', '.join(names)}). It must take {_FORMS}.")
    if names[0] == "intermediate_result":
        return "result"
    if needed == 3:
        return "context"
    if len(positional) < 2:
        takes_any = any(each.kind == each.VAR_POSITIONAL for each in parameters)
        return "convergence" if takes_any else "point"
    second = positional[1]
    if needed == 2:
        return "state" if second.name in _NAMES_OF_A_STATE else "convergence"
    if second.name.startswith("conv") or isinstance(second.default, float | None):
        return "convergence"
    # Any other default is the callback's own business, as in `lambda xk, log=log: ...`.
    return "point"
