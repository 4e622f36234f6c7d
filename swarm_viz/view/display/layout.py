"""Panes side by side, drawn as often as a small share of the time allows."""

import time
from collections.abc import Sequence
from typing import Any, Literal

from swarm_viz.view.display.pane import Pane
from swarm_viz.view.display.still import Still

# Drawing takes at most about this share of the time, however slow or many the plots are.
TIME_SHARE = 0.12
_SHORTEST_WAIT = 0.035


class Layout:
    """A heading, controls and panes. A transport carries them to a page.

    Attributes:
        markup: The heading as HTML.
        lines: The heading as plain text, for pictures and for readers without graphics.
        controls: The buttons and sliders, as live.js reads them.
        state: Whether changes are to be expected ("running"), are not ("waiting"), or are over.
    """

    def __init__(self, panes: Sequence[Pane]) -> None:
        self.panes = list(panes)
        self.markup = ""
        self.lines: list[str] = []
        self.controls: list[dict[str, Any]] = []
        self.state: Literal["running", "waiting", "ended"] = "waiting"

    def enlarge_first(self, is_large: bool) -> None:
        """Say whether the first pane takes half the page."""
        for pane in self.panes[:1]:
            pane.is_large = is_large

    def is_due(self, pane: Pane) -> bool:
        """Whether a pane has changed, and has waited long enough for what it costs."""
        wait = max(pane.cost * len(self.panes) ** 0.5 / TIME_SHARE, _SHORTEST_WAIT)
        return pane.stale and time.monotonic() - pane.drawn_at >= wait

    def draw(self, everything: bool = False) -> None:
        """Draw the panes that are due, or all that have changed."""
        for pane in self.panes:
            if self.is_due(pane) or (everything and pane.stale):
                pane.draw()

    def freeze(self) -> None:
        """Draw the last state, as what a page starts from."""
        self.draw(everything=True)
        for pane in self.panes:
            pane.freeze()

    def still(self) -> Still:
        """Return it as a picture."""
        contents = [pane.content() for pane in self.panes]
        return Still([content for content in contents if content is not None], self.lines)

    def close(self) -> None:
        """Stop listening to every stream."""
        for pane in self.panes:
            pane.close()
