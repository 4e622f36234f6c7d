"""Reading and using a live view on any front end's page."""

from tests.support.browser import PLOTS, wait_until

GAME = '"MsPacman", seed=0, workers=1, n_walkers=6, max_frames=10**7'  # It outlasts any test.


def column(plots, name):
    """Return the longest column with this name on the page."""
    found = [source[name] for plot in plots for source in plot["sources"] if name in source]
    return max(found, key=len, default=[])


def curve(page, name="best_reward"):
    return column(page.evaluate(PLOTS), name)


def game(page):
    return page.locator("img[alt='The game'] + canvas").last.evaluate("(c) => c.toDataURL()")


def note(page):
    return page.locator(".sv-heading .note").last.inner_text()


def click(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def wait_for_changes(page, read, count=3):
    seen = set()
    wait_until(lambda: seen.add(str(read())) or len(seen) > count, page=page)


def wait_for_note(page, words):
    wait_until(lambda: words in note(page), page=page)


def axes_fit(page, x="frames", y="best_reward"):
    """Whether the curve's axes show all of its data, and not much else along x."""
    for plot in page.evaluate(PLOTS):
        if len(xs := column([plot], x)) > 1 and (ys := column([plot], y)):
            (left, right), (bottom, top) = plot["x"], plot["y"]
            is_tight = right - left < 1.3 * (max(xs) - min(xs))
            return is_tight and left <= min(xs) <= max(xs) <= right and bottom <= max(ys) <= top
    return False


def check_that_it_moves(page):
    wait_for_changes(page, lambda: curve(page))
    wait_for_changes(page, lambda: game(page))
    wait_until(lambda: curve(page)[-1] > 0 and axes_fit(page), page=page)


def check_the_controls(page):
    click(page, "Pause")
    wait_for_note(page, "Paused after")
    rows = len(curve(page))
    click(page, "One epoch")
    wait_until(lambda: len(curve(page)) > rows, page=page)
    page.wait_for_timeout(600)
    assert len(curve(page)) == rows + 1
    click(page, "Resume")
    wait_until(lambda: len(curve(page)) > rows + 1, page=page)
    click(page, "Stop")
    wait_for_note(page, "stopped early")
    wait_until(lambda: axes_fit(page), page=page)
