"""Minimising a function that runs elsewhere: in a laboratory, on a cluster, in another language."""

import queue
import secrets
import threading
import weakref
from copy import deepcopy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from swarm_viz.core.states import Array
from swarm_viz.envs.objective import Objective
from swarm_viz.optimize import task_and_options
from swarm_viz.planners.choose import as_planner
from swarm_viz.runs.record import portable
from swarm_viz.runs.run import Run


class _Abandoned(BaseException):
    """Unwinds a search whose `AskTell` is gone."""


class _Mailbox:
    """The objective of a search that runs in a thread: it posts its points and waits for values.

    The thread and the caller never run at the same time, so the search is as without a thread.
    """

    __name__ = "objective"

    def __init__(self) -> None:
        self.questions: queue.SimpleQueue[Array | BaseException | None] = queue.SimpleQueue()
        self.answers: queue.SimpleQueue[Array | None] = queue.SimpleQueue()

    def __call__(self, points: Array) -> Array:
        self.questions.put(points)
        if (values := self.answers.get()) is None:
            raise _Abandoned
        return values

    def serve(self, planner: Any) -> None:
        """Run the search, and post how it ended."""
        error = None
        try:
            planner.run()
        except BaseException as caught:
            error = caught
        self.questions.put(error)


class AskTell:
    """The search of `minimize`, turned inside out: you ask for points, and tell their values.

    It can be pickled between any two calls, if its constraints and options can. Loading plays
    the search again on the values that were told.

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
        arrays = {name: deepcopy(options[name]) for name in options.keys() & {"x0", "integrality"}}
        self._recipe, self._told = (deepcopy(bounds), options | arrays), list[tuple[Array, Array]]()
        self._mailbox = mailbox = _Mailbox()
        problem = {name: options.pop(name, None) for name in ("constraints", "integrality")}
        problem |= {"domain_check": _for_batches(options.pop("domain_check", None))}
        x0, start = options.pop("x0", None), options.pop("start", None)
        task, options = task_and_options(mailbox, bounds, problem, x0, start, options)
        if "start" in options:
            raise TypeError("AskTell cannot check a run against its function. Pass x0=run.x.")
        task.exact = True  # So no point is asked for only to check the function.
        self._planner = as_planner(task, workers=1, **options)
        self._points: Array | None = None
        self._is_waiting = True
        threading.Thread(target=mailbox.serve, args=[self._planner], daemon=True).start()
        weakref.finalize(self, mailbox.answers.put, None).atexit = False
        self._wait()

    @property
    def done(self) -> bool:
        """Whether the search has reached a limit, or has converged."""
        self._wait()
        return self._points is None

    def ask(self) -> Array:
        """Return the `(n, dims)` points to evaluate next; the same ones until they are told."""
        self._wait()
        if self._points is None:
            raise RuntimeError("The search is over. Test `done` before asking, and see result().")
        return self._points.copy()

    def tell(self, values: ArrayLike) -> None:
        """Give the `(n,)` values of the points of `ask`, in order. NaN stands for a failure."""
        points = self.ask()
        try:
            told: Array = np.ma.filled(np.ma.array(values, dtype=float, copy=True), np.nan)
        except (TypeError, ValueError):
            raise TypeError(f"tell takes real numbers, got {values!r:.80}.") from None
        if told.size != len(points) or told.shape[1:] not in ((), (1,)):
            raise ValueError(
                f"tell needs a value for each of the {len(points)} points of ask(), in order, but "
                f"got the shape {told.shape}. Give NaN for a point that has none."
            )
        self._told.append((points, told.ravel()))
        self._is_waiting = True
        self._mailbox.answers.put(told.ravel())
        self._wait()

    def result(self) -> Run:
        """Return the best so far, also before the search is done."""
        if not self._told and not self.done:
            raise RuntimeError("There is no result yet; ask() for points and tell() their values.")
        self._wait()
        return portable(self._planner.result())  # Its views must not call the mailbox.

    def _wait(self) -> None:
        """Let the search run until it needs values or ends. An interrupt only puts this off."""
        if self._is_waiting:
            news = self._mailbox.questions.get()
            self._is_waiting, self._points = False, news if isinstance(news, np.ndarray) else None
            if isinstance(news, BaseException):
                raise news

    def __reduce__(self) -> tuple[Any, ...]:
        return self._replayed, (*self._recipe, self._told)

    @classmethod
    def _replayed(cls, bounds: Any, options: Any, told: list[tuple[Array, Array]]) -> Self:
        search = cls(bounds, **options)
        for points, values in told:
            if search.done or not np.array_equal(search.ask(), points):
                raise ValueError(
                    "This AskTell now asks for other points than it was told of: it was saved "
                    "under other library versions or on another kind of processor. Load it there."
                )
            search.tell(values)
        return search


def _for_batches(domain_check: Any) -> Any:
    """Let a `domain_check` take one point or a batch, although the objective takes batches."""
    return None if domain_check is None else Objective(domain_check, None, "domain_check")
