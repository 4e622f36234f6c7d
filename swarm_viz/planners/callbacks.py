"""Calling a callback that was written for SciPy's minimisers."""

import importlib
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from swarm_viz.core.states import Array

_FORMS = "(intermediate_result), (xk), (xk, convergence), (xk, state) or (x, f, context)"


class Callback:
    """Calls a function with the best point so far, in the form that its parameters ask for."""

    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise TypeError(f"callback must be a function of {_FORMS}; got {function!r}.")
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except ValueError:  # Some built-in callables have no signature.
            parameters = [inspect.Parameter("xk", inspect.Parameter.POSITIONAL_ONLY)]
        names = [each.name for each in parameters]
        named = [each for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
        needed = sum(each.default is each.empty for each in named)
        self._function, self._wants_convergence = function, names[1:2] == ["convergence"]
        self._count = 0 if names[:1] == ["intermediate_result"] else max(needed, 1)
        if not names or needed > 3:
            raise TypeError(f"callback takes ({', '.join(names)}). It must take {_FORMS}.")

    def asks_to_stop(self, x: Array, fun: float, nfev: int, nit: int, convergence: float) -> bool:
        """Call it, and return whether it gave True or raised StopIteration."""
        result = importlib.import_module("scipy.optimize").OptimizeResult(
            x=x, fun=fun, nfev=nfev, nit=nit, convergence=convergence
        )
        try:
            if self._count == 0:
                answer = self._function(intermediate_result=result)
            elif self._wants_convergence:
                answer = self._function(x, convergence)
            else:
                answer = self._function(*[(x,), (x, result), (x, fun, 0)][self._count - 1])
        except StopIteration:
            return True
        return isinstance(answer, bool | np.bool_) and bool(answer)
