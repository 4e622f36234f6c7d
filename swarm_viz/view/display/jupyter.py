"""A layout as a Jupyter cell's output: live while it changes, then a picture for any viewer.

Display updates carry the messages. Every front end has them, and a busy kernel can send them.
"""

import json
import time
from typing import Any

from IPython.display import DisplayHandle

from swarm_viz.view.display.film import Shot, png_bytes, png_url, screen_markup
from swarm_viz.view.display.layout import TIME_SHARE, Layout
from swarm_viz.view.display.pane import FilmPane
from swarm_viz.view.display.still import WIDTH, Still
from swarm_viz.view.display.style import FONT
from swarm_viz.view.display.transport import CLIENT, Transport, can_mount, client_loader

_BLANK = {"text/plain": ""}
_WITHOUT_SCRIPTS = (
    "This live view needs scripts, which a notebook runs only in outputs that it trusts. Run the "
    "cell again, or display the dashboard again. Where no script runs, pass mode='image'."
)
_WITHOUT_WIDGETS = (
    "For buttons, run `pip install anywidget` where Jupyter itself is installed, and restart it; "
    "in VS Code, allow the widget's download. From code: .start(), .pause(), .step(), .resume() "
    "and .stop()."
)


class Slot:
    """An output whose content can be replaced."""

    def __init__(self) -> None:
        self._handle: Any = None

    def show(self, bundle: dict[str, Any]) -> None:
        """Put a bundle of MIME types there."""
        if self._handle is None:
            self._handle = DisplayHandle()
            self._handle.display(bundle, raw=True)
        else:
            self._handle.update(bundle, raw=True)


class CellOutput(Transport):
    """Shows real plots. The view stands in one output, and an unseen one brings its messages.

    Args:
        layout: What to show.
        has_controls: Open a widget as a way back. Once a page answers, it carries them too,
            which then reaches a reloaded page and Voila.
        takes_focus: Scroll the view into sight.
    """

    def __init__(
        self, layout: Layout, has_controls: bool = False, takes_focus: bool = False
    ) -> None:
        super().__init__(layout)
        self._options = {"takesFocus": takes_focus, "withoutAnswers": _WITHOUT_WIDGETS}
        self._carrier, self._widget_slot, self._view = Slot(), Slot(), Slot()
        self._is_live = self._is_final = False
        self._channel = None
        self._carrier.show(_BLANK)
        if has_controls:
            from swarm_viz.view.display.widget import HiddenChannel

            self._channel = HiddenChannel(self.name, self.take_answer)
            self._widget_slot.show(self._channel.bundle() | _BLANK)

    def open(self, with_picture: bool = False) -> None:
        """Show the live view. With a picture, it means something where no script runs, too."""
        opening = self._opening(self._options)
        bundle = self.layout.still().bundle() if with_picture else {"text/plain": "A live view"}
        picture = f"{bundle['text/html']}<p>This is how it began.</p>" if with_picture else ""
        stand_in = f"{picture}<p>{_WITHOUT_SCRIPTS}</p>"
        self._is_live = True
        self._view.show(bundle | {"text/html": self._with_script(stand_in, opening)})

    def update(self, everything: bool = False) -> None:
        if self._is_live or self._is_final:
            super().update(everything)
        else:
            self.open()

    def end(self) -> None:
        self.layout.freeze()
        if not self._is_final:  # A later search must not take this one's picture.
            self._is_final = self.layout.state == "ended"
            self._leave_picture()
        if self._has_answered:  # Voila and a reloaded page get no display updates.
            self._send(self._message(whole=True))

    def close(self) -> None:
        if self._channel is not None:
            self._channel.close()
        super().close()

    def _send(self, message: str) -> None:
        if self._channel is not None and self._has_answered:
            self._channel.send(message)
        elif self._is_live:
            code = (
                f'const box = (window.swarmViz ??= {{}})["{self.name}"] ??= new EventTarget();\n'
                f'box.message = {message};\nbox.dispatchEvent(new Event("message"));'
            )
            # As HTML, since VS Code would keep every JavaScript output that it has run.
            self._carrier.show({"text/html": f"<script>{{{code}}}</script>"} | _BLANK)

    def _leave_picture(self) -> None:
        """A page that has the scripts shows the plots for real. The file does not keep those."""
        if not self._is_live:
            # As JavaScript, which runs at once. HTML could be replaced before it is on the page.
            self._carrier.show({"application/javascript": client_loader(self.layout)} | _BLANK)
        self._is_live, bundle = False, self.layout.still().bundle()
        message = self._message(whole=True, controls=[], state="ended")
        code = f"if ({can_mount(self.layout)}) {CLIENT}.mount(place, {message}, {{}});"
        self._view.show(bundle | {"text/html": self._with_script(bundle["text/html"], code)})
        self._carrier.show(_BLANK)
        if self._channel is not None:
            self._widget_slot.show(_BLANK)

    def _with_script(self, stand_in: str, code: str) -> str:
        # An output can be on a page twice, so each copy's script takes a place that is free.
        tag = f"{self.name}-{self._serial}"
        return (
            f'<div class="{tag}" style="width:100%">{stand_in}</div><script>(() => {{\n'
            f"const place = document.querySelector({json.dumps('.' + tag)});\n"
            f'if (!place) return;\nplace.className = "";\n{code}\n}})()</script>'
        )


class ImageOutput(Transport):
    """Shows plain images, for front ends that run no script."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self._view, self._plots, self._plots_due = Slot(), "", 0.0

    def update(self, everything: bool = False) -> None:
        films = self._draw_films()
        if everything or time.monotonic() >= self._plots_due:
            self._draw_plots(width=540 if films else WIDTH)
        screens = "".join(
            screen_markup(film.shots[-1], png_bytes([shot.picture for shot in film.shots]))
            if film.shots[-1].marks is None
            # Painting trails on every picture would take too long.
            else screen_markup(Shot(film.shots[-1].flattened(), film.shots[-1].caption))
            for film in films
        )
        for film in films:
            film.shots = film.shots[-1:]
        self._send(
            f'<div style="font:13px/1.4 {FONT};width:100%">{self.layout.markup}<div '
            f'style="display:flex;flex-wrap:wrap;gap:16px;align-items:start;margin-top:10px">'
            f"{screens}{self._plots}</div></div>"
        )

    def end(self) -> None:
        self._draw_films()
        self._view.show(self.layout.still().bundle())
        self.close()

    def _send(self, message: str) -> None:
        self._view.show({"text/html": message, "text/plain": "\n".join(self.layout.lines)})

    def _draw_films(self) -> list[FilmPane]:
        films = [pane for pane in self.layout.panes if isinstance(pane, FilmPane)]
        for film in films:
            film.draw()
        return [film for film in films if film.shots]

    def _draw_plots(self, width: int) -> None:
        started, longest = time.thread_time(), 5 if self._plots else 1  # The first are empty.
        plots = [pane.content() for pane in self.layout.panes if not isinstance(pane, FilmPane)]
        if plots:
            self._plots = f'<img alt="Plots" src="{png_url(Still(plots, width=width).png(1))}">'
        self._plots_due = time.monotonic() + min(
            (time.thread_time() - started) / TIME_SHARE, longest
        )
