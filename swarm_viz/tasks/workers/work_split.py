"""How a worker and its parent split a task's items while both are playing them."""

import multiprocessing
from collections.abc import Iterator
from contextvars import ContextVar


class WorkSplit:
    """Two counters in shared memory: the worker takes items from the front, its parent the back.

    There is no lock, which a killed worker could keep. If both reach for the last item in the same
    instant, both play it, with the same result.
    """

    def __init__(self) -> None:
        self._taken = multiprocessing.get_context("spawn").RawArray("q", 2)

    def clear(self) -> None:
        """Begin a new task."""
        self._taken[:] = [0, 0]

    def left(self, n: int) -> int:
        """Return how many of the task's `n` items nobody has taken."""
        return int(n - self._taken[0] - self._taken[1])

    def from_front(self, n: int) -> Iterator[int]:
        """In the worker: take the items in turn, until the parent has had the rest."""
        while self.left(n) > 0:
            self._taken[0] += 1
            yield self._taken[0] - 1

    def last(self, n: int) -> int:
        """In the parent: take the last item that is left."""
        self._taken[1] += 1
        return int(n - self._taken[1])


split_of_this_worker: ContextVar[WorkSplit] = ContextVar("split")
