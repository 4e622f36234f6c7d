"""How a long task shows that it is alive, and learns that it is no longer wanted."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_listener: ContextVar[Callable[[], object] | None] = ContextVar("listener", default=None)


def heartbeat() -> None:
    """Restart the clock that would call this task hung. Raises if the task was cancelled."""
    listener = _listener.get()
    if listener is not None:
        listener()


@contextmanager
def listening(listener: Callable[[], object]) -> Iterator[None]:
    """Call `listener` at each `heartbeat` of this thread."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
