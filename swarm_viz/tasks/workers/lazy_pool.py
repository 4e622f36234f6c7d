"""When an environment starts workers, and how many."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from swarm_viz.tasks.objects import pickling
from swarm_viz.tasks.workers.pool import Pool
from swarm_viz.tasks.workers.process import usable_cores

Result = TypeVar("Result")

# Workers take about this long to start, so a search that ends sooner is faster without them.
_TRIAL_SECONDS = 0.4
# Below these, sending the work costs more than sharing it saves.
_SECONDS_PER_ITEM = 0.25e-3
_SECONDS_PER_SHARE = 1.5e-3


class LazyPool:
    """Starts a pool at once if a number of workers is given, or else when timings show it pays.

    Timings can decide this because the number of workers never changes a result.

    Args:
        workers: How many to start; None to decide by timing.
        timeout: Seconds after which a busy worker counts as hung.
        makers: Ways to make a worker's resource. The first that can be pickled is used.
        works_too: Whether this process is one of the workers, so that the pool needs one less.
    """

    def __init__(
        self,
        workers: int | None,
        timeout: float | None,
        makers: list[Callable[[], Any]],
        works_too: bool = False,
    ) -> None:
        self.pool: Pool | None = None
        self.works_too = works_too
        self._timeout = timeout
        self._makers = makers
        self._on_trial = workers is None
        self._seconds = 0.0
        self._batches = 0
        self._items = 0
        if workers is not None and workers > 1:
            self._start_pool(workers, required=True)

    def timed(self, work: Callable[[], Result], items: int) -> Result:
        """Do a batch of `items` in this process, and start workers for later ones if they pay."""
        started = time.process_time()  # A busy machine is no reason for more processes.
        result = work()
        self._seconds += time.process_time() - started
        self._batches += 1
        self._items += items
        if self._on_trial and self._seconds > _TRIAL_SECONDS:
            shares = int(self._seconds / self._batches / _SECONDS_PER_SHARE)
            workers = min(usable_cores(), shares, self._items // self._batches)
            if workers > 1 and self._seconds / self._items > _SECONDS_PER_ITEM:
                self._on_trial = False
                self._start_pool(workers, required=False)
            self._seconds = 0.0
            self._batches = 0
            self._items = 0
        return result

    def close(self) -> None:
        """End the workers, and start no more."""
        if self.pool is not None:
            self.pool.close()
        self.pool = None
        self._on_trial = False

    def _start_pool(self, workers: int, required: bool) -> None:
        problem: Exception | None = None
        for make in self._makers:
            try:
                pickling.dumps(make)
            except Exception as error:
                problem = error
            else:
                helpers = workers - 1 if self.works_too else workers
                self.pool = Pool(make, helpers, self._timeout)
                return
        if required:
            raise TypeError(
                f"workers={workers} needs an environment that can be pickled ({problem}). Pass a "
                "function that makes it, as in env=lambda: ..., or use workers=1."
            ) from problem

    def __reduce__(self) -> tuple[Any, ...]:
        return LazyPool, (1, None, [])  # A copy of an environment does not get its workers.
