"""The search of a run plays, scrubs and explains itself with no kernel."""

import base64
import json
import re
import zlib

import numpy as np
import pytest
from nbconvert import HTMLExporter
from PIL import Image

import swarm_viz as sv
from swarm_viz.view.plots.sources import scene_of
from tests.support.browser import BOKEH, PLOTS, offline_page, wait_until
from tests.support.saved_runs import plan
from tests.view.futures.test_futures import SIDE, ToldField

OPTIONS = {"planner": "swarm", "n_walkers": 10, "max_epochs": 8}
# Where the tree's last living walker and the curve's end are in the window.
PLACES = f"""() => Object.fromEntries([...{BOKEH}.index.all_views()]
  .filter((view) => view.model.type == "Figure" && view.model.renderers.length > 3)
  .map(({{model, frame, el}}) => {{
    const {{data}} = model.renderers[model.renderers[0].data_source.data.node ? 3 : 2].data_source;
    const [x, y] = [data.x ?? data.frames, data.y ?? data.best_reward].map((all) => all.at(-1));
    const {{left, top}} = el.getBoundingClientRect();
    const place = [left + frame.x_scale.compute(x), top + frame.y_scale.compute(y)];
    return data.node ? ["tree", [...place, data.node.at(-1)]] : ["curve", place];
  }}))"""
PIXELS = f"(canvas) => [...canvas.getContext('2d').getImageData(0, 0, {SIDE}, {SIDE}).data]"


@pytest.fixture(scope="module")
def run():
    return plan(ToldField(), **OPTIONS)


def moments_in(markup):
    texts = re.findall(r'class="moment">([^<]+)', markup)
    return [json.loads(zlib.decompress(base64.b64decode(text))) for text in texts]


def go_to(page, at):
    page.locator(".sv-search").get_by_label("Time").fill(str(at))
    page.wait_for_selector(f"[data-moment='{at}']")


def test_cards_say_why_each_walker_stayed_cloned_or_died(run):
    fates = set()
    for epoch, moment in enumerate(moments_in(run.view(["futures"]).markup()), 1):
        walkers = scene_of(run, epoch).population
        cards = {card["title"]: card for card in moment["cards"]}
        for row, source in enumerate(walkers.walkers_states.sources.tolist()):
            card = cards[f"Walker {row} in epoch {epoch}"]
            fate = "Died" if not walkers.alive[row] else "Stayed" if source == row else "Cloned"
            assert card["fate"].startswith(fate)
            assert (f"copy of walker {source}." in card["fate"]) == (source != row)
            assert float(dict(card["figures"])["score"]) == walkers.walkers_states.scores[row]
            fates.add(fate)
    assert fates == {"Died", "Stayed", "Cloned"}


def test_the_default_planners_cards_leave_out_its_bookkeeping():
    markup = plan(ToldField(), max_epochs=4).view(["futures"]).markup()
    shown = {name for card in moments_in(markup)[-1]["cards"] for name, _ in card["figures"]}
    assert "novelty" in shown and "unjudged" not in shown


def test_a_simulator_that_fails_off_its_best_line_still_has_a_viewer():
    class Lost(ToldField):
        def render_position(self):
            return ()

    with pytest.warns(RuntimeWarning, match="Only the best line"):
        markup = plan(Lost(), **OPTIONS).view().markup()
    assert 'alt="The game"' in markup and not moments_in(markup)


def test_a_search_becomes_a_gif_and_an_mp4(run, tmp_path):
    with Image.open(run.to_gif(tmp_path / "a", search=True, speed=4, progress=False)) as gif:
        assert gif.n_frames > 8
        gif.seek(gif.n_frames - 1)
        gaps = np.abs(np.asarray(gif.convert("RGB"), int) - [255, 194, 51]).sum(axis=2)
        assert (gaps < 30).sum() > 30  # The chosen line.
    function = plan(sv.Sphere(2), max_epochs=3)
    with Image.open(function.to_gif(tmp_path / "b", progress=False)) as gif:
        assert gif.n_frames == 3
    pytest.importorskip("imageio_ffmpeg")
    assert b"avc1" in function.to_mp4(tmp_path / "c", progress=False).read_bytes()


@pytest.mark.browser
def test_all_panels_move_together_and_a_click_explains_a_walker(run, browser, tmp_path):
    path = run.to_html(tmp_path / "run.html", progress=False)
    size = {"width": 1300, "height": 1300}
    with offline_page(browser, reduced_motion="reduce", viewport=size) as page:
        page.goto(path.as_uri())
        page.wait_for_selector("[data-moment]")
        first = page.evaluate(PLOTS)
        for at in (7, 2, 5):
            go_to(page, at)
            scores = scene_of(run, at + 1).population.walkers_states.scores
            (bars,) = next(p for p in page.evaluate(PLOTS) if p["title"] == "Score")["sources"]
            assert bars["top"] == np.histogram(scores, 20)[0].tolist()
            assert f"epoch {at + 1}," in page.locator(".sv-search output").inner_text()
        go_to(page, 0)
        assert str([p["sources"] for p in page.evaluate(PLOTS)]) == str(
            [p["sources"] for p in first]
        )

        go_to(page, 7)
        cursor = page.locator(".sv-pane").nth(2).locator(".sv-now")
        wait_until(lambda: abs(cursor.bounding_box()["x"] - page.evaluate(PLACES)["curve"][0]) < 3)
        page.wait_for_timeout(300)
        x, y, node = page.evaluate(PLACES)["tree"]
        page.mouse.click(x, y)
        walkers = scene_of(run).population
        row = walkers.walkers_states.nodes.tolist().index(node)
        page.locator(".sv-card").get_by_text(f"Walker {row} in epoch 8").wait_for()
        across, down = walkers.env_states.observs[row, :2].astype(int)
        screen = page.locator(".sv-card canvas")
        green = 4 * (down * SIDE + across) + 1
        wait_until(lambda: screen.evaluate(PIXELS)[green] == 255, 10)

        ring = page.locator(".sv-ring").first.bounding_box()
        page.get_by_role("button", name="Close").click()
        page.mouse.click(ring["x"] + 12, ring["y"] + 12)
        assert page.locator(".sv-card b").inner_text().startswith("Walker")

        page.get_by_role("button", name="The best line").click()
        assert page.locator(".sv-search").is_hidden()
        assert page.get_by_role("button", name="Play").is_visible()
        assert page.errors == []


@pytest.mark.browser
def test_an_executed_notebook_plays_as_a_page(notebook, browser, tmp_path):
    notebook.fill("sv.plan(sv.Sphere(2), max_epochs=6, seed=0, progress=False).view()")
    notebook.run_all(wait=True)
    go_to(notebook.page, 1)
    exported = tmp_path / "exported.html"
    exported.write_text(HTMLExporter().from_notebook_node(notebook.save())[0], "utf-8")
    with offline_page(browser, viewport={"width": 420, "height": 900}) as page:
        page.goto(exported.as_uri())
        go_to(page, 0)
        page.get_by_role("button", name="Play").click()
        page.wait_for_selector("[data-moment='2']")
        for figure in page.locator(".bk-Figure").all():
            box = figure.bounding_box()
            assert box["width"] > 200 and box["x"] + box["width"] <= 420
