"""The progress bar of searches and exports."""

import sys
import threading
from typing import Any, NoReturn

from tqdm import tqdm


def in_notebook() -> bool:
    """Whether this code runs in a Jupyter kernel."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class ProgressBar(tqdm):  # type: ignore[type-arg]
    """A text bar, which needs no widgets and stays readable in a saved notebook."""

    monitor_interval = 0  # tqdm's monitor thread would outlive the bar.


# tqdm's own lock is one of `multiprocessing`, which would settle the user's start method.
ProgressBar.set_lock(threading.RLock())


def progress_bar(
    label: str, total: float | None, unit: str, show: bool, delay: float = 0
) -> "tqdm[NoReturn]":
    """Return a progress bar to use in a `with` block; a silent one unless `show`.

    With a `delay`, it appears only if the work takes more seconds than that.
    """
    stream: Any = sys.stdout if in_notebook() else sys.stderr  # Notebooks paint stderr red.
    return ProgressBar(
        desc=label,
        total=total,
        unit=f" {unit}",
        unit_scale=total is None or total >= 10_000,
        disable=not show,
        file=stream,
        mininterval=0.25 if in_notebook() or stream.isatty() else delay or 5,
        position=0 if delay else None,  # It stands in for the search's bar, which waits for it.
        miniters=0,
        delay=delay,
    )
