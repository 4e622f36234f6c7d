"""Minimising a function that runs elsewhere: in a laboratory, on a cluster, in another language."""

import secrets
from collections.abc import Mapping
from copy import copy, deepcopy
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from swarm_viz.optimize import task_and_options
from swarm_viz.planners.choose import as_planner
from swarm_viz.planners.minimizer.mailbox import Mailbox
from swarm_viz.planners.models.base import Model
from swarm_viz.runs.run import Run
from swarm_viz.runs.run_data import portable
from swarm_viz.runs.searches.points import PointSearch
from swarm_viz.swarm.checks import flag
from swarm_viz.swarm.reports import StopReason
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.functions.box import as_bounds, stored_bounds
from swarm_viz.tasks.functions.measured import Measured
from swarm_viz.tasks.functions.objective import Objective

_Batch = tuple[Array, Array]  # Points, and their values.


class _Cancelled(BaseException):
    """Unwinds a search that nobody will tell any more, as `GeneratorExit` does a generator."""


class _ToldFunction:
    """The objective of a search that waits in a mailbox: its values are those that are told."""

    __name__ = "objective"

    def __init__(self, mailbox: Mailbox[Array, Array]) -> None:
        self._mailbox = mailbox

    def __call__(self, points: Array) -> Array:
        values = self._mailbox.request(points)
        if values is None:
            raise _Cancelled
        return values


class AskTell:
    """The search of `minimize`, turned inside out: you ask for points, and tell their values.

    The search may be any planner's, and waits for the values in a thread of its own.

    It can be pickled between any two calls, if its constraints and options can. Loading plays
    the search again on the values that were told. If another processor or library version makes
    it ask for other points, a new search goes on from the best of them.

    Args:
        bounds: The box, as for `minimize`.
        **options: Those of `minimize`, such as `x0`, `constraints`, `integrality`, `tol`, `seed`
            and `max_frames`, but for those that concern the function or a view.

    Examples:
        >>> search = AskTell([(-5, 5)] * 2, max_frames=200, seed=0)
        >>> while not search.done:
        ...     points = search.ask()
        ...     search.tell(((points - 1) ** 2).sum(axis=1))
        >>> search.result().x.round(3)
        array([1., 1.])
    """

    _told: list[_Batch]
    _mailbox: Mailbox[Array, Array]

    def __init__(self, bounds: Any, **options: Any) -> None:
        for name in ("args", "batched", "workers", "watch", "progress", "checkpoint"):
            if name in options:
                remedy = "Pickle it instead." if name == "checkpoint" else "Leave it out."
                raise TypeError(
                    f"AskTell has no option {name!r}, as it calls no function. {remedy}"
                )
        if options.get("seed") is None:
            options["seed"] = secrets.randbits(32)
        # The caller may go on to change these arrays.
        for name in options.keys() & {"x0", "start", "integrality"}:
            options[name] = deepcopy(options[name])
        as_bounds(bounds)  # Ambiguous bounds are refused now, but never in a pickle.
        self._bounds = deepcopy(bounds)
        self._options = options
        self._begin([])

    @property
    def done(self) -> bool:
        """Whether the search has reached a limit, or has converged."""
        return self._next_points() is None

    @property
    def points(self) -> Array:
        """The `(n, dims)` points whose values were told, in order."""
        box = stored_bounds(self._bounds)
        none = np.zeros((0, *box.shape), box.dtype)
        return np.concatenate([none, *(points for points, _ in self._told)])

    @property
    def values(self) -> Array:
        """The `(n,)` values that were told for `points`."""
        return np.concatenate([np.zeros(0), *(values for _, values in self._told)])

    def ask(self) -> Array:
        """Return the `(n, dims)` points to evaluate next; the same ones until they are told."""
        if (points := self._next_points()) is None:
            raise RuntimeError("The search is over. Test `done` before asking, and see result().")
        self._must_ask = False
        return points.copy()

    def tell(self, values: ArrayLike | Mapping[int, float]) -> None:
        """Give the `(n,)` values of the points of `ask`. NaN stands for a failure.

        A Series or a dict is matched by its index, which numbers the rows of `ask`. Anything
        else is in their order.
        """
        if self._must_ask:
            raise RuntimeError(
                "This AskTell may now ask for other points than before it was saved, and its file "
                "does not say which those were. Call ask(), and tell the values of those points."
            )
        points = self.ask()
        told = _as_values(values, len(points))
        self._told.append((points, told))
        if self._owed is not None:
            self._begin(self._told)
            return
        self._mailbox.tell(told)
        self._wait()

    def result(self) -> Run:
        """Return the best so far, also before the search is done."""
        if not self._told and not self.done:
            raise RuntimeError("There is no result yet; ask() for points and tell() their values.")
        self._wait()
        return portable(self._planner.result())  # Its views must not call the mailbox.

    def _begin(self, told: list[_Batch], ending: dict[str, Any] | None = None) -> None:
        """Start a search that takes over what was `told`. With an `ending`, it is over."""
        if hasattr(self, "_mailbox"):
            self._mailbox.close()
        self._told = list(told)
        self._inherited = len(told)  # How many of the batches an earlier search asked for.
        self._owed: Array | None = None  # Points that an earlier search was waiting for.
        self._must_ask = False

        mailbox = Mailbox[Array, Array]()
        bounds = stored_bounds(self._bounds)
        task, options = _task_and_options(_ToldFunction(mailbox), bounds, self._options)
        if told:
            options |= self._pass_on_what_was_told(task, ending)
        self._planner = as_planner(task, workers=1, **options)
        mailbox.start(self._planner.run, owner=self)
        self._mailbox = mailbox
        self._wait()

        search = self._planner.search
        assert isinstance(search, PointSearch)
        if ending is not None:
            self._planner.stop_reason = StopReason(ending["stop_reason"])
            search.note_noise(ending["standard_error"])
        elif told and not search.standard_error and _shows_noise(self.points, self.values):
            search.note_noise()

    def _pass_on_what_was_told(
        self, task: Measured, ending: dict[str, Any] | None
    ) -> dict[str, Any]:
        """Let a new search begin at the best points so far. Return the options that differ."""
        points = self.points
        values = self.values
        spent = len(values)
        # With the same seed it would ask for the same first points again.
        options = {"seed": (int(self._options["seed"]) + spent) % 2**32}
        if ending is not None:
            options["max_frames"] = spent
            if ending["x"] is not None:
                points = ending["x"][None]
                values = np.array([ending["fun"]])
        task.inherit(points, values, spent, is_settled=ending is not None)
        return options

    def _next_points(self) -> Array | None:
        asked = self._wait()
        return asked if self._owed is None else self._owed

    def _wait(self) -> Array | None:
        """Let the search run until it asks for points, and return those; None if it has ended."""
        try:
            return self._mailbox.ask()
        except BaseException as error:
            if isinstance(run := getattr(error, "run", None), Run):
                vars(error)["run"] = portable(run)
            raise

    def __reduce__(self) -> tuple[Any, ...]:
        # Only plain data and arrays, which every version of every library can read.
        state: dict[str, Any] = {"inherited": self._inherited, "asked": self._next_points()}
        if self.done and self._told:
            run = self.result()
            state["ending"] = {
                "x": run.x,
                "fun": run.fun,
                "standard_error": run.standard_error,
                "stop_reason": run.stop_reason.value,
            }
        options = dict(self._options)
        if isinstance(options.get("model"), Model):  # The search has tied it to the mailbox.
            options["model"] = copy(options["model"])
            options["model"].env = None
        return self._replayed, (self._bounds, options, self._told, state)

    @classmethod
    def _replayed(
        cls, bounds: Any, options: Any, told: list[_Batch], state: dict[str, Any] | None = None
    ) -> Self:
        search = cls.__new__(cls)
        search._bounds = bounds
        search._options = options
        is_same = search._replays(told, state["inherited"] if state else 0)
        if state is None:  # Release 2's pickles do not hold the points that were asked for.
            if not is_same:
                search._begin(told)
            search._must_ask = not is_same or search._asks_again()
        elif not (is_same and search._is_at(state)):
            search._begin(told, state.get("ending"))
            search._owed = state["asked"]
        return search

    def _replays(self, told: list[_Batch], inherited: int) -> bool:
        """Play the search again, and return whether it asks for the points that were told."""
        try:
            self._begin(told[:inherited])
            for points, values in told[inherited:]:
                if self.done or not np.array_equal(self.ask(), points):
                    return False
                self.tell(values)
        except Exception:  # What was told must outlive the error that ended the search.
            return False
        return True

    def _is_at(self, state: dict[str, Any]) -> bool:
        """Whether the search stands where it was saved."""
        if state["asked"] is not None:
            return not self.done and np.array_equal(self.ask(), state["asked"])
        if (ending := state.get("ending")) is None:
            return self.done
        run = self.result()
        return self.done and (run.fun, run.stop_reason) == (ending["fun"], ending["stop_reason"])

    def _asks_again(self) -> bool:
        """Whether the next point is a check for noise, which release 2 never made."""
        if self.done or not self._told or (best := self.result().x) is None:
            return False
        return np.array_equal(self.ask()[0], best)


def _task_and_options(
    function: _ToldFunction, bounds: Any, given: dict[str, Any]
) -> tuple[Measured, dict[str, Any]]:
    options = dict(given)
    problem = {name: options.pop(name, None) for name in ("constraints", "integrality")}
    if (domain_check := options.pop("domain_check", None)) is not None:
        # It may take one point or a batch, although the objective takes batches.
        problem["domain_check"] = Objective(domain_check, None, "domain_check")
    x0 = options.pop("x0", None)
    start = options.pop("start", None)
    task, options = task_and_options(function, bounds, problem, x0, start, options, Measured)
    if "start" in options:
        raise TypeError("AskTell cannot check a run against its function. Pass x0=run.x.")
    assert isinstance(task, Measured)
    task.minimize = True
    if options.get("minimize") is not None:
        task.minimize = flag("minimize", options["minimize"])
    return task, options


def _shows_noise(points: Array, values: Array) -> bool:
    """Whether a point was told with two values."""
    has_value = np.isfinite(values)
    rows = np.column_stack([points.reshape(len(points), -1), values])[has_value]
    return len(np.unique(rows, axis=0)) > len(np.unique(rows[:, :-1], axis=0))


def _as_values(values: Any, n: int) -> Array:
    """Return the `(n,)` numbers that were told, in the order of the points."""
    if isinstance(values, Mapping):
        values = pd.Series(dict(values))
    if isinstance(values, pd.Series | pd.DataFrame) and len(values) == n:
        values = _in_order(values).astype(object).to_numpy(na_value=np.nan)
    try:
        told: Array = np.ma.filled(np.ma.array(values, dtype=float, copy=True), np.nan)
    except (TypeError, ValueError):
        raise TypeError(f"tell takes real numbers, got {values!r:.80}.") from None
    if told.size != n or told.shape[1:] not in ((), (1,)):
        raise ValueError(
            f"tell needs a value for each of the {n} points of ask(), in order, but "
            f"got the shape {told.shape}. Give NaN for a point that has none."
        )
    return told.ravel()


def _in_order(values: Any) -> Any:
    """Sort by an index that numbers the points, from 0 or as a longer log of trials does."""
    index = values.index
    if len(index) == 1:
        return values
    are_numbers = index.dtype.kind in "iu" and index.is_unique
    if are_numbers and (index.is_monotonic_increasing or np.ptp(index.to_numpy()) < len(index)):
        return values.sort_index()
    raise ValueError(
        f"tell matches values to points by their index, but {index.tolist()!r:.80} does not number "
        f"the rows of ask(). Index them from 0 to {len(index) - 1}; or, if they are in that order, "
        "pass values.to_numpy()."
    )
