"""Record the real dashboard in JupyterLab: `python -m scripts.make_readme_gif`.

It records in real time, so run it on a machine that is otherwise idle.
"""

import base64
import bisect
import io
import tempfile
from pathlib import Path

from PIL import Image

from tests.support.browser import Lab, Notebook, chromium

GIF = Path(__file__).parent.parent / "docs" / "images" / "dashboard.gif"
CELL = 'import swarm_viz as sv\nrun = sv.watch("MsPacman", max_frames=150_000, seed=0)'
SECONDS, PER_SECOND, MAX_BYTES = 11, 10, 1_000_000


def record(notebook):
    """Return the times and pictures of the running cell."""
    page, frames = notebook.page, []
    devtools = page.context.new_cdp_session(page)

    def keep(frame):
        frames.append((frame["metadata"]["timestamp"], frame["data"]))
        devtools.send("Page.screencastFrameAck", {"sessionId": frame["sessionId"]})

    notebook.run_all()
    page.get_by_alt_text("The game").wait_for()
    page.wait_for_timeout(1_500)
    box = page.locator(".jp-Cell").first.bounding_box()
    devtools.on("Page.screencastFrame", keep)
    devtools.send("Page.startScreencast", {"format": "png", "everyNthFrame": 2})
    page.wait_for_timeout(1_000 * SECONDS)
    devtools.send("Page.stopScreencast")
    return sorted(frames), (
        box["x"] + 74,
        box["y"] + 2,
        box["x"] + box["width"] - 3,
        box["y"] + box["height"] - 3,
    )


def write(frames, area):
    times = [time for time, _ in frames]
    ticks = range(int((times[-1] - times[0]) * PER_SECOND))
    chosen = [frames[bisect.bisect(times, times[0] + tick / PER_SECOND) - 1][1] for tick in ticks]
    pictures = [
        Image.open(io.BytesIO(base64.b64decode(d))).convert("RGB").crop(area) for d in chosen
    ]
    samples = pictures[:: max(len(pictures) // 8, 1)]
    sheet = Image.new("RGB", (pictures[0].width, pictures[0].height * len(samples)))
    for row, sample in enumerate(samples):
        sheet.paste(sample, (0, row * sample.height))
    palette = sheet.quantize(127, Image.Quantize.MAXCOVERAGE, kmeans=1)
    first, *rest = (p.quantize(palette=palette, dither=Image.Dither.NONE) for p in pictures)
    first.save(GIF, save_all=True, append_images=rest, duration=1000 // PER_SECOND, loop=0)
    size = GIF.stat().st_size
    print(f"{GIF}: {size:,} bytes, from {len(frames)} recorded frames")
    if size >= MAX_BYTES:
        raise SystemExit("That is too large for the README: lower SECONDS.")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        Lab(folder) as lab,
        chromium() as browser,
        Notebook(lab, browser, [CELL], viewport={"width": 1180, "height": 960}) as notebook,
    ):
        notebook.page.add_style_tag(content=".jp-cell-toolbar { display: none !important; }")
        recording = record(notebook)
    write(*recording)
