"""Choosing the transport that suits the notebook in which this code runs."""

import asyncio
import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from swarm_viz.runs.progress import in_notebook
from swarm_viz.view.display.layout import Layout
from swarm_viz.view.display.transport import Transport

if TYPE_CHECKING:
    from swarm_viz.view.display.widget import WidgetOutput

_POLL_SECONDS = 0.25


def in_marimo() -> bool:
    """Whether this code runs in a marimo notebook."""
    return "marimo" in sys.modules and bool(sys.modules["marimo"].running_in_notebook())


def in_voila() -> bool:
    """Whether Voila runs this kernel."""
    return "VOILA_KERNEL_ID" in os.environ


def has_front_end() -> bool:
    """Whether `show` has a place for a view."""
    return in_notebook() or in_marimo()


def show(layout: Layout, *, is_plain: bool = False, has_controls: bool = False) -> Transport:
    """Show a layout under the running cell.

    Args:
        layout: What to show.
        is_plain: In Jupyter, use images and no script.
        has_controls: Whether the kernel will be free to answer.
    """
    if in_marimo():
        widget_output = marimo_output(layout, has_controls)
        sys.modules["marimo"].output.append(widget_output.widget)
        return widget_output
    from swarm_viz.view.display.jupyter import CellOutput, ImageOutput

    if is_plain:
        images = ImageOutput(layout)
        images.update()
        return images
    if layout.state == "ended":
        output = CellOutput(layout)
        output.end()
    else:
        output = CellOutput(layout, has_controls, takes_focus=not has_controls)
        # A search that waits may never end, and so never leave its picture.
        output.open(with_picture=has_controls and layout.state == "waiting")
    return output


def marimo_output(layout: Layout, has_controls: bool) -> "WidgetOutput":
    """Return a widget for a layout, which closes when the running cell runs again."""
    from swarm_viz.view.display.widget import WidgetOutput

    output = WidgetOutput(layout, has_controls)
    lifetime = sys.modules["marimo"].Thread()  # It is never started: marimo tells only threads.

    def watch_cell() -> None:
        if lifetime.should_exit:
            output.close()
        elif not output.is_closed:
            asyncio.get_running_loop().call_later(_POLL_SECONDS, watch_cell)

    with suppress(RuntimeError):  # A thread has no event loop, and its search ends by itself.
        watch_cell()
    return output
