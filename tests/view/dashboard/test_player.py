"""The player shows the very pictures that were packed, in their order."""

import numpy as np
import pytest

from swarm_viz.view.display.film import Shot, pack, screen_markup, script
from tests.support.browser import offline_page

pytestmark = pytest.mark.browser

# It plays clips in shadow DOM, and returns each painted picture with the time of its painting.
PLAY = """async ([code, markup, clips, perSecond, lastCaption]) => {
  const host = document.body.appendChild(document.createElement("div"));
  const root = host.attachShadow({mode: "open"});
  root.innerHTML = markup;
  const context = root.querySelector("canvas").getContext("2d"), painted = [];
  context.putImageData = (picture) => painted.push([performance.now(), picture.data.join()]);
  const player = new (new Function(`${code}; return Player`)())(root);
  for (const [pictures, captions] of clips) player.enqueue({pictures, captions}, perSecond)
    .catch(() => {});
  for (let i = 0; i < 500 && root.querySelector(".caption").textContent != lastCaption; i++) {
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  return painted;
}"""


def play(browser, clips, per_second, damaged=()):
    """Return the times and the pictures that the player paints."""
    packed = [[pack(clip), ["" for _ in clip]] for clip in clips]
    packed[-1][1][-1] = "<end>"
    arguments = [
        script("marks.js") + script("player.js"),
        screen_markup(Shot(clips[0][0])),
        [*damaged, *packed],
    ]
    with offline_page(browser) as page:
        times, texts = zip(*page.evaluate(PLAY, [*arguments, per_second, "<end>"]), strict=True)
    shape = (*clips[0][0].shape[:2], 4)
    return times, np.array([np.array(t.split(","), np.uint8).reshape(shape) for t in texts])


def noise(count):
    """Return pictures in which some pixels stay, some change one colour, and some turn black."""
    random = np.random.default_rng(0)
    return random.choice(np.uint8([0, 131, 255]), (count, 5, 7, 3), p=[0.7, 0.1, 0.2])


def test_clips_play_exactly_in_order_and_at_their_pace(browser):
    pictures = noise(12)
    times, painted = play(browser, [pictures[:11], pictures[11:]], 20, damaged=[["AAAA", [""]]])
    np.testing.assert_array_equal(painted[..., :3], pictures)
    assert (painted[..., 3] == 255).all()
    assert times[-1] - times[0] > 11 * 50 * 0.7


def test_a_long_queue_loses_its_head(browser):
    pictures = noise(100)
    _, painted = play(browser, [pictures], 4)
    np.testing.assert_array_equal(painted[..., :3], pictures[-12:])
