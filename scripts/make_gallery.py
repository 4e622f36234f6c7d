"""Photograph every plot in Chromium for docs/gallery.md: `python -m scripts.make_gallery`."""

import io
from pathlib import Path

import holoviews as hv
import numpy as np
from bokeh.embed import file_html
from PIL import Image

import swarm_viz as sv
from tests.support.browser import chromium, offline_page

FOLDER = Path(__file__).parent.parent / "docs" / "images" / "gallery"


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


def gallery():
    """Return each picture's plot by its file name."""
    game = sv.Feed("MsPacman", planner="swarm", n_walkers=32, max_epochs=200, seed=0)
    of_game = ["screen", "curve", "ghosts", "mosaic", "tree", "shares", "summary", "projection"]
    of_function = ["walkers", "density", "visits", "landscape"]
    islands = sv.DistributedSwarm(lambda: sv.Swarm("Boxing", n_walkers=6), 3, exchange_frames=600)
    return {
        **searched(game, *of_game),
        "histogram": sv.plots.histogram(game, "virtual_reward"),
        "value_map": sv.plots.value_map(q_values, sv.Bounds(high=1, low=-1, shape=2)),
        **searched(function_feed(sv.StyblinskiTang(2), 150, 12), *of_function),
        "walkers_1d": searched(function_feed(sv.Rastrigin(1), 20, 3), "walkers")["walkers"],
        **searched(sv.Feed(islands, max_frames=12_000, workers=1, seed=0), "islands"),
    }


def photograph(page, plot, path):
    page.goto("about:blank")
    page.set_content(file_html(hv.render(plot, backend="bokeh"), "inline"))
    page.wait_for_function("window.Bokeh?.documents[0]?.is_idle")
    page.wait_for_timeout(300)
    shot = page.locator(".bk-Figure, .bk-DataTable").first.screenshot()
    picture = Image.open(io.BytesIO(shot)).convert("RGB")
    small = picture.quantize(255, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
    small.save(path, optimize=True)


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    plots = gallery()
    with chromium() as browser:
        page = offline_page(browser)
        page.mouse.move(1100, 900)  # The toolbar shows while the pointer is over a plot.
        for name, plot in plots.items():
            photograph(page, plot, FOLDER / f"{name}.png")
