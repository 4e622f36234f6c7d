"""Photograph the manual's plots and pages in Chromium: `python -m scripts.make_gallery`."""

import io
import tempfile
from pathlib import Path

import holoviews as hv
import numpy as np
from bokeh.embed import file_html
from PIL import Image

import swarm_viz as sv
from tests.support.browser import Lab, Notebook, chromium, offline_page
from tests.support.live_view import click, wait_for_note

IMAGES = Path(__file__).parent.parent / "docs" / "images"
# By file: a game, its frames, how far into the search the picture is, and whose card is open.
TIMELINES = {
    "timeline": ("Seaquest", 40_000, 0.55, 3),
    "stuck_bank_heist": ("BankHeist", 200_000, 0.72, 0),
    "stuck_pitfall": ("Pitfall", 60_000, 0.8, 0),
}
PHASES = """import swarm_viz as sv
board = sv.Dashboard("Seaquest", ["futures"], planner="swarm", n_walkers=14, seed=1, workers=1)
board.feed.listeners.append(lambda report: report.epoch == 40 and board.pause())
board.start()"""


def searched(feed, *names):
    """Return the named plots of a feed, after its search."""
    plots = {name: getattr(sv.plots, name)(feed) for name in names}
    feed.run()
    return plots


def function_feed(function, n_walkers, max_epochs):
    swarm = sv.Swarm(function, n_walkers=n_walkers, minimize=True)
    return sv.Feed(swarm, max_epochs=max_epochs, seed=0)


def q_values(obs):
    return np.column_stack([np.sin(3 * obs[:, 0]) + obs[:, 1], -(obs[:, 1] ** 2)])


def planned(task, **options):
    return sv.plan(task, seed=0, progress=False, **options)


def gallery():
    """Return each picture's plot by its file name."""
    game = sv.Feed("MsPacman", planner="swarm", n_walkers=32, max_epochs=200, seed=0)
    of_game = ["screen", "ghosts", "shares", "summary", "projection"]
    islands = sv.DistributedSwarm(lambda: sv.Swarm("Boxing", n_walkers=6), 3, exchange_frames=600)
    diver, car = planned("Seaquest", max_frames=30_000), sv.Feed("MountainCar-v0", seed=0)
    car.planner.configure(max_frames=30_000)
    points = function_feed(sv.StyblinskiTang(2), 60, 10).run()
    return {
        **searched(game, *of_game),
        "futures": sv.plots.futures(diver, epoch=90),
        "futures_function": sv.plots.futures(points),
        "tree": sv.plots.tree(diver, epoch=90),
        "curve": sv.plots.curve(diver, x="frames"),
        "coverage": sv.plots.coverage(diver),
        "histogram": sv.plots.histogram(game, "virtual_reward"),
        "value_map": sv.plots.value_map(q_values, sv.Bounds(high=1, low=-1, shape=2)),
        **searched(function_feed(sv.StyblinskiTang(2), 150, 12), "walkers", "landscape"),
        **searched(function_feed(sv.StyblinskiTang(2), 50_000, 12), "density"),
        **searched(car, "visits"),
        "walkers_1d": searched(function_feed(sv.Rastrigin(1), 20, 3), "walkers")["walkers"],
        **searched(sv.Feed(islands, max_frames=12_000, workers=1, seed=0), "islands"),
    }


def picture_of(part):
    return Image.open(io.BytesIO(part.screenshot())).convert("RGB")


def photograph(page, plot):
    page.goto("about:blank")
    page.set_content(file_html(hv.render(plot, backend="bokeh"), "inline"))
    page.wait_for_function("window.Bokeh?.documents[0]?.is_idle")
    page.wait_for_timeout(300)
    return picture_of(page.locator(".bk-Figure, .bk-DataTable").first)


def timeline(page, folder, game, frames, share, card):
    path = planned(game, max_frames=frames).to_html(folder / "run.html", progress=False)
    page.goto(path.as_uri())
    slider = page.locator(".sv-search").get_by_label("Time")
    slider.fill(at := str(int(share * int(slider.get_attribute("max")))))
    page.wait_for_selector(f"[data-moment='{at}']")
    slider.blur()
    page.wait_for_timeout(1_000)
    page.get_by_label("Inspect").select_option(index=card)
    page.wait_for_timeout(500)
    return picture_of(page.locator(".swarm-viz"))


def phases(browser, folder):
    pictures = []
    with Lab(folder) as lab, Notebook(lab, browser, [PHASES]) as notebook:
        notebook.run_all(wait=True)
        wait_for_note(notebook.page, "Paused")
        for phase in ("Move", "Measure", "Score", "Clone"):
            click(notebook.page, "One phase")
            wait_for_note(notebook.page, phase)
            notebook.page.wait_for_timeout(1_000)
            pictures.append(picture_of(notebook.page.locator("canvas.marks")))
    gap = np.full((pictures[0].height, 10, 3), 255, np.uint8)
    return Image.fromarray(np.hstack([part for one in pictures for part in (gap, one)][1:]))


def save(picture, name):
    small = picture.quantize(255, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
    small.save(IMAGES / f"{name}.png", optimize=True)


if __name__ == "__main__":
    plots = gallery()
    with chromium() as browser, tempfile.TemporaryDirectory() as scratch:
        page = offline_page(browser, reduced_motion="reduce")
        page.mouse.move(1170, 990)  # The toolbar shows while the pointer is over a plot.
        for name, plot in plots.items():
            save(photograph(page, plot), f"gallery/{name}")
        save(phases(browser, Path(scratch)), "phases")
        for name, settings in TIMELINES.items():
            save(timeline(page, Path(scratch), *settings), name)
