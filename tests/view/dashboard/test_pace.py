"""A pace slows a search and shows its phases, and changes nothing else."""

import asyncio

import pytest

import swarm_viz as sv
from swarm_viz.swarm.reports import Phase
from swarm_viz.view.dashboard import pace as pace_module
from swarm_viz.view.dashboard.pace import Pace
from tests.support.corridor import Corridor
from tests.support.live_view import note, wait_for_note
from tests.support.saved_runs import assert_same_run, plan

OPTIONS = {"planner": "swarm", "n_walkers": 6, "max_epochs": 3, "seed": 0}


class Clock:
    """Time that passes only in sleep."""

    now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += max(seconds, 1e-9)


@pytest.mark.parametrize(("pace", "expected"), [(0.5, [*Phase] * 3), (4, [None] * 3), (50, [None])])
def test_a_pace_waits_and_shows_what_it_has_time_for(pace, expected, monkeypatch):
    monkeypatch.setattr(pace_module, "time", clock := Clock())
    monkeypatch.setattr("swarm_viz.view.streams.feed.BATCH_SECONDS", 1e9)
    feed, shown = sv.Feed(Corridor(), **OPTIONS), []
    paced = Pace(feed, pace)

    def show(event):
        paced.show(event, lambda _everything: shown.append(feed.scene_pipe.data.phase))
        paced.wait()

    run = feed.planner.run(on_report=show, on_phase=show)
    assert shown == expected
    assert clock.now == pytest.approx(3 / pace, abs=0.051)
    assert_same_run(run, plan(Corridor(), **OPTIONS))


@pytest.mark.parametrize("pace", [2, 5, 100])
def test_a_paced_search_in_the_background_has_the_same_result(pace):
    async def search():
        return await sv.Dashboard(Corridor(), pace=pace, **OPTIONS).start().wait()

    assert_same_run(asyncio.run(search()), plan(Corridor(), **OPTIONS))


@pytest.mark.parametrize("pace", [0, -1, "slow", float("nan")])
def test_a_bad_pace_is_named(pace):
    with pytest.raises((TypeError, ValueError), match="pace must be"):
        sv.watch(Corridor(), pace=pace)


@pytest.mark.browser
def test_watch_shows_each_phase_and_heeds_an_interrupt(notebook):
    notebook.fill("run = sv.watch(sv.Sphere(2), planner='swarm', seed=0, pace=0.25)")
    notebook.run_all()
    for phase in ("Measure", "Score", "Clone", "Epoch 2. Move"):
        wait_for_note(notebook.page, phase)
    notebook.command("kernelmenu:interrupt", wait=True)
    assert notebook.evaluate("run.stop_reason") == "interrupted"
    notebook.until(lambda: "stopped early" in note(notebook.page))
