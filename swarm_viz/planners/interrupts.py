"""Letting an interrupt wait for the end of an epoch, where a search can be saved and resumed."""

import _thread
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

PATIENCE_SECONDS = 2.0


def _interrupt_main_thread() -> None:
    main = threading.main_thread().ident
    if hasattr(signal, "pthread_kill") and main is not None:
        signal.pthread_kill(main, signal.SIGINT)  # Unlike interrupt_main, this ends a sleep.
    else:
        _thread.interrupt_main()


@contextmanager
def gentle_interrupts(ask_to_stop: Callable[[], None]) -> Iterator[None]:
    """Turn a first interrupt into a request. A second one, or a long wait, raises as usual."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    insist = threading.Timer(PATIENCE_SECONDS, _interrupt_main_thread)
    insist.daemon = True

    def on_interrupt(*_: object) -> None:
        if insist.ident is not None:
            raise KeyboardInterrupt
        ask_to_stop()
        insist.start()

    signal.signal(signal.SIGINT, on_interrupt)
    try:
        yield
    finally:
        insist.cancel()
        signal.signal(signal.SIGINT, signal.default_int_handler)
