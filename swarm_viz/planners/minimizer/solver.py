"""SciPy's quasi-Newton methods, with an ask and a tell."""

import importlib
import math
from collections import deque
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from swarm_viz.planners.minimizer.cube import ROUNDING, CubeConstraint
from swarm_viz.planners.minimizer.mailbox import Mailbox
from swarm_viz.planners.minimizer.tuning import Tuning
from swarm_viz.swarm.states import Array

_WALL = 1e12  # The height at which SciPy sees a point that has no value.


class Request(NamedTuple):
    """What the solver needs to know at a point of the unit cube.

    Attributes:
        kind: "cost" for the value to minimise, "gradient" for its slopes, or a constraint's kind.
        point: The point. It may change once the request is answered.
    """

    kind: Literal["cost", "gradient", "eq", "ineq"]
    point: Array


class Solver:
    """A local search of the unit cube by SLSQP, or by L-BFGS-B if it has many dimensions.

    `scipy.optimize.minimize` calls its function and cannot pause, so it waits in a `Mailbox`.
    Only SciPy runs in that thread. The user's constraints are called in the thread that asks.

    Args:
        start: The first point.
        first_step: The length of the first step.
        constraints: Those to meet; None if the function has none. Only SLSQP follows them.
        tuning: The minimizer's.
    """

    def __init__(
        self,
        start: Array,
        first_step: float,
        constraints: list[CubeConstraint] | None,
        tuning: Tuning,
    ) -> None:
        uses_slsqp = constraints is not None or len(start) <= tuning.max_slsqp_dims
        sizes = {each.kind: each.size for each in constraints or ()}
        self._constraints = {each.kind: each.function for each in constraints or ()}
        self._mailbox = Mailbox[Request, Any]()
        loop = _ScipyLoop(self._mailbox, tuning)
        self._mailbox.start(partial(loop.run, start, first_step, sizes, uses_slsqp), owner=self)

    def ask(self) -> Request | None:
        """Return the open request for a cost or a gradient; None if the search has ended."""
        while (request := self._mailbox.ask()) is not None:
            if request.kind != "eq" and request.kind != "ineq":
                break
            self._mailbox.tell(self._constraints[request.kind](request.point))
        return request

    def tell(self, answer: float | Array) -> None:
        """Give the cost or the gradient that was asked for."""
        self._mailbox.tell(answer)

    def close(self) -> None:
        """End the search, and its thread."""
        self._mailbox.close()


class _ScipyLoop:
    """One call of `scipy.optimize.minimize`, whose functions get their values from a mailbox.

    SciPy has no way to be stopped in the middle of a step. So to end early, the functions show it
    a flat floor below all values, with every constraint met, on which it converges at once.
    """

    def __init__(self, mailbox: Mailbox[Request, Any], tuning: Tuning) -> None:
        self._mailbox = mailbox
        self._tuning = tuning
        self._is_ending = False
        self._evaluations = 0
        self._last_cost: dict[bytes, float] = {}  # By its point. It saves asking again.
        # The cost after each of the last steps, and the evaluations up to it.
        self._steps: deque[tuple[float, int]] = deque(maxlen=tuning.stall_steps + 1)

    def run(
        self, start: Array, first_step: float, constraint_sizes: dict[Any, int], uses_slsqp: bool
    ) -> None:
        gradient = self._request("gradient", start)
        self._first_cost = self._request("cost", start)
        if self._is_ending:
            return
        # With costs in this unit, the first step has the same length on any function.
        self._unit = math.hypot(*gradient) / first_step
        if not 0 < self._unit < np.inf:
            return

        if uses_slsqp:
            method = "SLSQP"
            options = {"ftol": max(ROUNDING * abs(self._first_cost) / self._unit, 1e-30)}
        else:
            method = "L-BFGS-B"
            options = {"ftol": ROUNDING / 10, "gtol": 0, "maxcor": 20}
        constraints = [
            {"type": kind, "fun": partial(self._constraint, kind, size)}
            for kind, size in constraint_sizes.items()
        ]
        importlib.import_module("scipy.optimize").minimize(  # It takes a while to load.
            self._cost,
            start,
            jac=self._gradient,
            method=method,
            bounds=[(0, 1)] * len(start),
            constraints=constraints,
            options=options | {"maxiter": self._tuning.max_gradients},
        )

    def _cost(self, point: Array) -> float:
        self._evaluations += 1
        cost = self._request("cost", point)
        self._last_cost = {point.tobytes(): cost}
        if self._is_ending:
            return -_WALL
        return float(min((cost - self._first_cost) / self._unit, _WALL))

    def _gradient(self, point: Array) -> Array:
        # SciPy needs a gradient once for each step that it accepts.
        cost = self._last_cost.pop(point.tobytes(), None)
        if cost is None:
            cost = self._request("cost", point)
        if not self._is_ending:
            self._steps.append((cost, self._evaluations))
            self._is_ending = self._has_stalled()
        gradient = self._request("gradient", point)
        if self._is_ending:
            return np.zeros(len(point))
        return np.asarray(gradient / self._unit)

    def _constraint(self, kind: Any, size: int, point: Array) -> Array:
        values = self._request(kind, point)
        if self._is_ending:
            return np.zeros(size)
        return np.asarray(values)

    def _has_stalled(self) -> bool:
        """Whether the last steps gained nothing, or needed long line searches."""
        if len(self._steps) <= self._tuning.stall_steps:
            return False
        earlier_cost, earlier_evaluations = self._steps[0]
        cost, evaluations = self._steps[-1]
        is_level = abs(earlier_cost - cost) <= 10 * ROUNDING * abs(cost)
        return is_level or evaluations - earlier_evaluations > self._tuning.stall_evaluations

    def _request(self, kind: Any, point: Array) -> Any:
        if self._is_ending:
            return None
        answer = self._mailbox.request(Request(kind, point))
        self._is_ending = answer is None
        return answer
