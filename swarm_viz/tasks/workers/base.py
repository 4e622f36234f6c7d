"""Who does coarse tasks: this process, local workers, or a Dask cluster."""

from collections.abc import Callable, Generator, Iterable, Sequence
from typing import Any, Protocol, TypeVar

from swarm_viz.extras import import_extra
from swarm_viz.tasks.objects import pickling
from swarm_viz.tasks.workers.pool import Pool
from swarm_viz.tasks.workers.process import usable_cores

Result = TypeVar("Result")


class Executor(Protocol):
    """Does tasks that depend on their arguments alone, with a resource cached by each worker."""

    def as_completed(
        self, function: Callable[..., Result], tasks: Sequence[Sequence[Any]]
    ) -> Generator[tuple[int, Result], None, None]:
        """Yield each task's index and `function(resource, *task)` as it ends."""

    def close(self) -> None:
        """Release the workers."""


class InProcess:
    """Does the tasks one after another in the calling process."""

    def __init__(self, make_resource: Callable[[], Any]) -> None:
        self._resource = make_resource()

    def as_completed(
        self, function: Callable[..., Result], tasks: Sequence[Sequence[Any]]
    ) -> Generator[tuple[int, Result], None, None]:
        for index, task in enumerate(tasks):
            yield index, function(self._resource, *task)

    def close(self) -> None:
        pass


def check_client(client: Any) -> Any:
    """Return `client` if it is None, a scheduler's address or a blocking Dask client."""
    if client is None:
        return None
    distributed = import_extra("distributed", "dask", "Running on a cluster")
    if isinstance(client, str) and client.strip():
        return client.strip()
    if isinstance(getattr(client, "scheduler_address", None), str):
        return client.scheduler_address
    if not isinstance(client, distributed.Client):
        raise TypeError(
            "client must be a dask.distributed Client, a cluster, or a scheduler's address like "
            f"'tcp://127.0.0.1:8786'; got {client!r}."
        )
    if client.asynchronous:
        raise ValueError("client must be a blocking Client; make it without asynchronous=True.")
    return client


def make_executor(
    make_resource: Callable[[], Any],
    n_tasks: int,
    *,
    workers: int | None,
    timeout: float | None,
    client: Any,
    roms: Iterable[str],
) -> Executor:
    """Return the executor for batches of `n_tasks` tasks.

    Args:
        make_resource: Makes what each worker keeps between tasks.
        n_tasks: The most tasks in a batch; more local workers would idle.
        workers: How many local processes to use; None for one per usable core.
        timeout: Seconds after which a silent worker counts as hung.
        client: A Dask client or a scheduler's address, to use a cluster instead.
        roms: The Atari games that a cluster's workers must have.
    """
    n_workers = min(workers or usable_cores(), n_tasks)
    if client is None and n_workers <= 1:
        return InProcess(make_resource)
    try:
        setup = pickling.dumps(make_resource)
    except Exception as error:
        raise TypeError(
            f"The swarm cannot be sent to workers, as it cannot be pickled ({error}). Make that "
            "part inside the function that makes the swarm or its env, or use workers=1."
        ) from error
    if client is None:
        return Pool(make_resource, n_workers, timeout)
    from swarm_viz.tasks.workers.dask.executor import DaskExecutor

    return DaskExecutor(client, setup, sorted(set(roms)), timeout)
