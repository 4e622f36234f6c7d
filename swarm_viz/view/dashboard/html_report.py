"""A run as one web page that needs no network: its search, its video and its settings."""

import io
import json
import math
import re
from collections.abc import Iterator, Mapping
from html import escape
from importlib import resources
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from PIL import Image

from swarm_viz import plots
from swarm_viz.runs.export.footage import Footage
from swarm_viz.runs.paths import PathLike, replacing, writable_file
from swarm_viz.runs.tables import seconds_of
from swarm_viz.swarm.checks import flag
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.objects.settings import shareable
from swarm_viz.view.dashboard import tabs
from swarm_viz.view.dashboard.status import STOPS
from swarm_viz.view.dashboard.timeline import FEW_COLOURS, Timeline, clip_markup, with_fewer_shades
from swarm_viz.view.dashboard.view import checked_plots
from swarm_viz.view.display.film import PICTURES_PER_SECOND, Shot, screen_markup
from swarm_viz.view.display.still import Still
from swarm_viz.view.display.transport import replay_starter

if TYPE_CHECKING:
    from swarm_viz.runs.run import Run

VIDEO_SECONDS = 180
_CHART_WIDTH, _CHART_HEIGHT = 540, 240
_PLAY_TITLE = "Score along the best trajectory"
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
_POLICY += " 'unsafe-eval'"  # BokehJS makes functions of the plots' formatters.


def to_html(run: "Run", path: PathLike, speed: float | None, sources: Any, progress: bool) -> Path:
    """See `Run.to_html`."""
    file, sources = writable_file(path), checked_plots(sources)
    film, verdict = _film_of(run)
    speed = film.speed_for(speed, VIDEO_SECONDS) if film else 1
    search = tabs.search_of(run, sources, file.name if flag("progress", progress) else None)
    with replacing(file) as draft, draft.open("w", encoding="utf-8", errors="replace") as page:
        page.write(f"{_opening(run, verdict)}{tabs.opening(search, autoplay=True)}")
        page.write('<div class="show">')
        if film is None:
            page.write(f'<div class="charts">{_charts_without_video(run)}</div>')
        else:
            _write_replay(page, run, film, speed, file.name, progress)
        page.write(f"</div>{tabs.CLOSING}{_tables(run)}</main>")
        if film or search:
            starter = replay_starter(search.layout if search else None, "document.body")
            page.write(f"<script>{starter}</script>")
        page.write("</body></html>\n")
    return file


def _film_of(run: "Run") -> tuple[Footage | None, str]:
    """Return the run's film if it has one, and what the page may say of its score."""
    if not run.task.has_env:
        return None, "Not replayed: the run was loaded without its environment"
    if math.isnan(run.best_reward):
        return None, "The search found no finite value"
    try:
        film = Footage(run, scale=1)  # Playing it checks the score.
    except TypeError:
        film = None
        run.replay()
    return film, "✓ Score confirmed by replay"


def _clock(seconds: float) -> str:
    if not 60 <= seconds < math.inf:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes:,} min {rest} s"


def _opening(run: "Run", verdict: str) -> str:
    is_play = run.task.scoring.path_matters
    unit, best = ("Frames searched", "Score") if is_play else ("Evaluations", "Best value")
    facts = {
        best: f"{run.best_reward:,.8g}",
        unit: f"{run.frames:,}",
        "Search time": _clock(seconds_of(run.history)),
    }
    if is_play:
        facts["Frames played"] = f"{run.trajectory['frames'].sum():,}"
        facts["Episode"] = (
            "over" if run.terminated else "at its cap" if run.truncated else "unfinished"
        )
    if run.foresaw_luck:
        facts["Luck"] = "foreseen"
    tiles = "".join(f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in facts.items())
    style = resources.files(__package__).joinpath("html_report.css").read_text("utf-8")
    about = f"{run.planner} · seed {run.seed} · {STOPS[run.stop_reason]}"
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(run.name)}: {facts[best]}</title><style>{style}</style></head>"
        f"<body><main><header><div><h1>{escape(run.name)}</h1><p>{escape(about)}</p></div>"
        f'<p class="verdict">{verdict}</p></header><dl class="facts">{tiles}</dl>'
    )


def _write_replay(
    page: IO[str], run: "Run", film: Footage, speed: float, label: str, progress: bool
) -> None:
    """Write the video a clip at a time, then its controls and the charts beside it."""
    length, times, last = film.frames / film.frames_per_second, [], film.first
    ticks = film.ticks(PICTURES_PER_SECOND, speed, label, progress)

    def pictures() -> Iterator[Array]:
        nonlocal last
        for tick, picture in enumerate(with_fewer_shades(ticks)):
            last = picture
            times.append(min(tick * speed / PICTURES_PER_SECOND, length))
            yield picture

    page.write('<figure id="player">')
    page.writelines(clip_markup(pictures()))
    times[-1] = length
    captions = [f"{_minutes(time)} / {_minutes(length)}" for time in times]
    line = Timeline(captions, 1000 / PICTURES_PER_SECOND, autoplay=True)
    rates = sorted({1, speed / 2, speed, speed * 2, speed * 4})
    paces = {f"{rate:g}\N{MULTIPLICATION SIGN}": rate / speed for rate in rates}
    page.write(f"{screen_markup(Shot(last), _small_png(last))}{line.controls(paces)}</figure>")

    scores = _scores(run, film.frames_per_second, "seconds of play")
    still = _still(plots.curve(scores))
    places = np.column_stack([times, np.interp(times, scores.index, scores)])
    play = _chart(_PLAY_TITLE, still, line.add_cursor(still, places))
    page.write(f'<div class="charts">{play}{_search_chart(run, "Score")}</div>{line.data()}')


def _small_png(picture: Array) -> bytes:
    file = io.BytesIO()
    Image.fromarray(picture).quantize(FEW_COLOURS).save(file, "PNG")
    return file.getvalue()


def _minutes(seconds: float) -> str:
    return f"{int(seconds // 60)}:{int(seconds % 60):02}"


def _scores(run: "Run", frames_per_unit: float, unit: str) -> "pd.Series[float]":
    times = np.append(0, run.trajectory["frames"].to_numpy(float).cumsum()) / frames_per_unit
    scores = np.append(0.0, run.trajectory["score"])
    return pd.Series(scores, pd.Index(times, name=unit), name="score")


def _still(plot: Any) -> Still:
    return Still([plot.opts(height=_CHART_HEIGHT, backend="bokeh")], width=_CHART_WIDTH)


def _chart(title: str, still: Still, cursor: str = "") -> str:
    svg = re.sub(r' d="[^"]*"', lambda outline: _shortened(outline[0]), still.svg())
    return (
        f'<figure><h2>{title}</h2><div class="chart" role="img" aria-label="{title}">'
        f"{svg}{cursor}</div></figure>"
    )


def _shortened(outline: str) -> str:
    """Matplotlib writes a line for each point, with six decimals where one is enough."""
    return re.sub(r"(?<=\.\d)\d+|\s*\n", "", outline)


def _search_chart(run: "Run", quantity: str) -> str:
    return _chart(f"{quantity} during the search", _still(plots.curve(run, x="frames")))


def _charts_without_video(run: "Run") -> str:
    if run.task.scoring.path_matters:
        play = _still(plots.curve(_scores(run, 1, "frames of play")))
        return _chart(_PLAY_TITLE, play) + _search_chart(run, "Score")
    evaluations = pd.Index(run.history["frames"], name="evaluations")
    best = pd.Series(run.history["best_reward"].to_numpy(), evaluations, name="value")
    return _search_chart(run, "Value") + _chart("Best value", _still(plots.curve(best)))


def _shown(value: Any) -> str:
    if isinstance(value, dict) and "class" in value:
        arguments = [f"{key}={_shown(item)}" for key, item in value.items() if key != "class"]
        return f"{value['class']}({', '.join(arguments)})"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else str(value)


def _table(title: str, rows: Mapping[str, Any]) -> str:
    cells = "".join(
        f"<tr><th>{escape(name)}</th><td>{escape(_shown(value))}</td></tr>"
        for name, value in rows.items()
        if value is not None
    )
    return f"<section><h2>{title}</h2><table>{cells}</table></section>" if cells else ""


def _tables(run: "Run") -> str:
    world = dict(run.task.spec or {})
    if isinstance(world.get("options"), dict):
        world = world.pop("options") | world
    if run.best_position is not None:
        world["best_position"] = np.array2string(run.best_position, separator=", ", threshold=100)
    changes = run.changes.itertuples(index=False)
    steered = {f"{setting} after epoch {epoch}": value for epoch, setting, value in changes}
    sections = [
        ("Settings", shareable(run.settings) | steered),
        ("Task", world),
        ("Versions", run.versions),
    ]
    return f'<div class="tables">{"".join(_table(*section) for section in sections)}</div>'
