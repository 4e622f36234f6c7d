"""Letting an interrupt wait for the end of an epoch, where a search can be saved and resumed."""

import _thread
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

PATIENCE_SECONDS = 2.0
_SET_UP_SECONDS = 15.0  # Importing the plots takes a while, and must not be cut short.


def _interrupt_main_thread() -> None:
    main = threading.main_thread().ident
    if hasattr(signal, "pthread_kill") and main is not None:
        signal.pthread_kill(main, signal.SIGINT)  # Unlike interrupt_main, this ends a sleep.
    else:
        _thread.interrupt_main()


class Interrupts:
    """A handler that turns a first interrupt into a request. A second one raises as usual.

    Attributes:
        came: Whether there has been one.
    """

    def __init__(self, ask_to_stop: Callable[[], None] | None) -> None:
        self.came = False
        self._ask_to_stop = ask_to_stop
        patience = PATIENCE_SECONDS if ask_to_stop else _SET_UP_SECONDS
        self._insist = threading.Timer(patience, _interrupt_main_thread)
        self._insist.daemon = True

    def __call__(self, *_: object) -> None:
        if self.came:
            raise KeyboardInterrupt
        self.came = True
        if self._ask_to_stop is not None:
            self._ask_to_stop()
        self._insist.start()

    def cancel(self) -> None:
        """Stop waiting to insist."""
        self._insist.cancel()


@contextmanager
def gentle_interrupts(ask_to_stop: Callable[[], None] | None = None) -> Iterator[Interrupts]:
    """Call `ask_to_stop` at an interrupt, and raise if the block goes on for long after that.

    Without `ask_to_stop`, an interrupt is kept for the search that starts inside the block.
    """
    handler = Interrupts(ask_to_stop)
    outer = signal.getsignal(signal.SIGINT)
    is_kept = isinstance(outer, Interrupts) and outer._ask_to_stop is None
    is_free = is_kept or outer is signal.default_int_handler
    if threading.current_thread() is not threading.main_thread() or not is_free:
        yield handler
        return
    signal.signal(signal.SIGINT, handler)
    try:
        if isinstance(outer, Interrupts) and outer.came and not handler.came:
            handler()
        yield handler
    finally:
        handler.cancel()
        signal.signal(signal.SIGINT, outer)
