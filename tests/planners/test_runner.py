"""What stands around the loop leaves a planner as its user made it."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest

import swarm_viz as sv
from tests.support.corridor import Corridor


def wave(kind=sv.Swarm, **options):
    return kind(Corridor(), n_walkers=4, **{"max_epochs": 12, "seed": 0, "workers": 1} | options)


def raising(error):
    def callback(report):
        if report.epoch == 3:
            raise error

    return callback


def test_a_callbacks_error_comes_out_as_it_is():
    with pytest.raises(StopIteration) as caught:
        wave().run(on_report=raising(StopIteration))
    assert caught.value.run.confirmed and len(caught.value.run.history) == 3


def test_an_interrupt_in_a_callback_still_averages_a_noisy_value():
    noise = np.random.default_rng(0)
    function = sv.Function(lambda x: noise.normal(size=len(x)), [(0, 1)], minimize=True)
    planner = sv.Swarm(function, max_frames=5000, seed=0, workers=1)
    run = planner.run(on_report=raising(KeyboardInterrupt))
    assert run.confirmed and 0 < run.standard_error < np.inf


def test_new_limits_hold_for_a_running_search():
    planner = wave()
    run = planner.run(on_report=lambda report: planner.configure(max_epochs=5))
    assert (len(run.history), planner.progress) == (5, 1)


def test_a_running_planner_can_be_copied():
    planner = wave(max_epochs=2)
    copies = []

    def keep(report):
        copies.extend([copy.deepcopy(planner), pickle.loads(pickle.dumps(planner))])

    planner.run(progress=True, on_report=keep)
    assert [len(each.result().history) for each in copies] == [1, 1, 2, 2]


def test_a_subclass_may_extend_the_documented_methods_under_a_feed():
    calls = []

    class Extended(sv.Swarm):
        def run(self, *, progress=False, on_report=None, on_phase=None):
            calls.append("run")
            return super().run(progress=progress, on_report=on_report, on_phase=on_phase)

        def phases(self):
            calls.append("phases")
            return super().phases()

    assert len(sv.Feed(wave(Extended)).run().history) == 12
    assert calls == ["run", "phases"]


def test_a_search_is_freed_with_its_planner():
    planner = wave()
    gc.disable()
    try:
        planner.run()
        search = weakref.ref(planner.search)
        del planner
        assert search() is None
    finally:
        gc.enable()
