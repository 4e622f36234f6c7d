import random
import subprocess
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import swarm_viz as sv
from swarm_viz.planners.islands.task import IslandHost
from swarm_viz.swarm.tree import ROOT, Tree
from tests.support.corridor import Corridor
from tests.support.mishaps import Hazard, Slow, assert_same_run, islands


@pytest.fixture(scope="module")
def boxing():
    return sv.AtariEnvironment("Boxing")


def here(simulator, n_swarms=2, **options):
    return islands(simulator, n_swarms, workers=1, **options)


@pytest.mark.parametrize("planner", [sv.Swarm, sv.FrugalSwarm, sv.StepSwarm, sv.StepToBest, sv.UCT])
def test_any_planner_makes_islands_whose_best_replays(planner):
    swarm = sv.DistributedSwarm(lambda: planner(Corridor()), 3, max_frames=2_401, seed=1, workers=1)
    run = swarm.run()
    assert run.replay() == run.best_reward == run.trajectory["reward"].sum() > 0
    assert (run.frames, run.stop_reason) == (2_401, "max_frames")


@pytest.mark.parametrize("planner", [sv.Swarm, sv.FrugalSwarm, sv.StepToBest])
def test_handing_an_island_over_loses_nothing(planner):
    def run(frames):
        options = {"exchange_frames": frames, "n_migrants": 0, "max_frames": 1_200, "seed": 2}
        return sv.DistributedSwarm(lambda: planner(Corridor()), 1, **options).run()

    often, never = run(frames=100), run(frames=10**6)
    assert len(often.history) > len(never.history) == 1
    pd.testing.assert_frame_equal(often.trajectory, never.trajectory)


@pytest.mark.parametrize("name", ["Boxing-ram-v0", "CartPole-v1"])
def test_islands_share_the_start_of_a_game_of_chance(name):
    swarm = sv.DistributedSwarm(
        lambda: sv.Swarm(name, n_walkers=4), 2, max_frames=4_000, seed=5, workers=1
    )
    run = swarm.run()
    assert run.replay() == run.best_reward != 0
    assert run.frames < 4_040


def test_islands_share_the_start_of_a_simulator_that_ignores_seeds():
    class Lottery(Corridor):
        def restart(self, seed):
            self.position = random.SystemRandom().randrange(10**5)
            return np.array([float(self.position)])

        def advance(self, action):
            observation, _, *rest = super().advance(action)
            return observation, float(self.position * action), *rest

    run = here(Lottery, max_epochs=3).run()
    table = sv.compare("swarm", Lottery, 1, max_frames=200, progress=False)
    assert run.replay() == run.best_reward
    assert table["run"][0].replay() == table["best_reward"][0]


@pytest.mark.parametrize("planner", [sv.Swarm, sv.FrugalSwarm])
def test_a_checkpoint_resumes_to_the_unbroken_result(planner, boxing, tmp_path):
    def swarm(**options):
        options |= {"seed": 0, "max_frames": 1_600, "exchange_frames": 200, "workers": 1}
        return sv.DistributedSwarm(lambda: planner(boxing, n_walkers=4), **options)

    first, second, unbroken = (swarm(checkpoint=p) for p in [tmp_path / "c.swarm"] * 2 + [None])
    first.run(on_report=lambda report: report.epoch == 2 and first.stop())
    reports = list(second)
    assert reports[0].epoch == 3
    assert_same_run(second.result(), unbroken.run())
    pd.testing.assert_frame_equal(second.island_history, unbroken.island_history)


def test_frames_are_all_the_steps_that_were_played():
    simulator = Slow(0)
    reports = here(simulator, 3)
    # The fingerprint before the search and the replay after it play steps too.
    assert len({simulator.steps_played - report.frames for report in reports}) == 1
    assert reports.frames == 2_000


def test_islands_minimise_a_function():
    def run(workers):
        return sv.DistributedSwarm(
            lambda: sv.Minimizer(sv.Sphere(3)), 3, max_frames=12_000, seed=0, workers=workers
        ).run()

    alone, spread = run(1), run(2)
    assert alone.replay() == alone.best_reward < 1e-4
    assert alone.frames == 12_000
    assert np.array_equal(alone.best_position, spread.best_position)


def test_the_seed_fixes_the_result_and_a_killed_worker_does_not_change_it(tmp_path):
    expected = here(Corridor(), 3).run()
    with pytest.warns(sv.WorkerWarning):
        run = islands(Hazard("SIGKILL", ticket=tmp_path / "once"), 3, workers=2).run()
    assert_same_run(run, expected)
    assert not here(Corridor(), 3, seed=1).run().trajectory.equals(expected.trajectory)


def test_what_a_model_remembers_stays_on_its_island():
    class Forgetful(sv.DiscreteUniform):
        def sample(self, env_states, batch_size, model_states, **kwargs):
            self.calls = getattr(self, "calls", 0) + 1
            return sv.States(batch_size, actions=np.full(batch_size, int(self.calls <= 7)))

    model = Forgetful()
    options = {"exchange_epochs": 5, "max_epochs": 3, "n_migrants": 0, "workers": 1}
    swarm = sv.DistributedSwarm(lambda: sv.Swarm(Corridor(), model, n_walkers=2), 3, **options)
    swarm.run()
    assert swarm.island_history["best_reward"].tolist() == [5] * 3 + [7] * 6


def test_trading_lifts_every_island_to_the_best_of_the_exchange_before():
    def shortfalls(n_migrants):
        swarm = here(Corridor(), 4, max_frames=8_000, exchange_epochs=3, n_migrants=n_migrants)
        swarm.run()
        bests = swarm.island_history.pivot(index="epoch", columns="island", values="best_reward")
        return (bests.max(axis=1).shift() - bests.min(axis=1)).max()

    assert shortfalls(3) <= 0 < shortfalls(0)


def test_reports_cover_all_islands():
    swarm = here(Corridor(), 3, max_epochs=4)
    reports = list(swarm)
    assert [report.frames for report in reports] == [180, 360, 540, 720]
    assert (swarm.stop_reason, swarm.n_iters, swarm.n_swarms) == ("max_epochs", 12, 3)
    states = reports[-1].population.walkers_states
    assert states.island.tolist() == [0] * 6 + [1] * 6 + [2] * 6
    assert np.array_equal(states.island[states.sources], states.island)
    table = swarm.island_history
    assert list(table) == ["epoch", "frames", "island", "best_reward"]
    assert table.groupby("epoch")["best_reward"].max().tolist() == [r.best_reward for r in reports]


def test_the_factory_s_limits_hold_unless_the_whole_has_its_own():
    def run(inner, **outer):
        return sv.DistributedSwarm(
            lambda: sv.Swarm(Corridor(), n_walkers=5, seed=9, **inner), 2, workers=1, **outer
        ).run()

    own = run({"max_epochs": 7})
    assert (own.frames, own.stop_reason, own.seed) == (70, "max_epochs", 9)
    assert run({"max_epochs": 7}, max_frames=500).frames == 500
    assert run({"reward_limit": 12}, max_frames=5_000).best_reward == 12
    assert run({}, reward_limit=12).stop_reason == "reward_limit"
    assert run({}, max_seconds=0.2).stop_reason == "max_seconds"
    capped = run({}, max_episode_frames=30)
    assert (capped.stop_reason, len(capped.trajectory)) == ("finished", 30)


@pytest.mark.parametrize("n_migrants", [0, 3])
def test_the_search_ends_when_no_island_can_go_on(n_migrants):
    run = here(Corridor(length=25), 2, max_frames=None, n_migrants=n_migrants).run()
    assert (run.stop_reason, run.replay(), run.terminated) == ("all_dead", 25, True)


def test_a_budget_smaller_than_the_islands_is_kept():
    assert here(Corridor(), 8, max_frames=3).run().frames == 3


def test_the_wire_does_not_grow_with_the_history(monkeypatch):
    sizes, play = [], IslandHost.play

    def measured(host, orders):
        answer = play(host, orders)
        sizes.append(sum(map(len, answer)) + len(orders.arrivals or b""))
        return answer

    monkeypatch.setattr(IslandHost, "play", measured)
    run = here(Corridor(), max_frames=None, max_epochs=60, exchange_epochs=20).run()
    assert len(run.trajectory) > 1_000
    assert np.mean(sizes[-20:]) < 1.1 * np.mean(sizes[4:24])


def test_an_error_on_an_island_keeps_the_best_so_far():
    simulator = Hazard("raise", at=30)
    simulator.home = None
    swarm = here(simulator)
    with pytest.raises(ZeroDivisionError):
        swarm.run()
    assert 0 < swarm.result().replay(Corridor()) <= 30


def test_an_interrupt_returns_the_run_so_far():
    def interrupt(report):
        if report.epoch == 2:
            raise KeyboardInterrupt

    run = here(Corridor()).run(on_report=interrupt)
    assert (run.stop_reason, run.frames, run.replay()) == ("interrupted", 240, run.best_reward)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"swarm": "Pong"}, TypeError, "lambda"),
        ({"swarm": Corridor}, TypeError, "must give a planner"),
        ({"n_swarms": 0}, ValueError, "n_swarms"),
        ({"exchange_epochs": 2.5}, ValueError, "exchange_epochs"),
        ({"n_swarm": 3}, TypeError, "Did you mean 'n_swarms'"),
        ({"client": 8786}, TypeError, "address"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        sv.DistributedSwarm(**{"swarm": lambda: sv.Swarm(Corridor()), **arguments})


def test_a_factory_that_cannot_travel_says_so():
    simulator = Corridor()
    simulator.lock = threading.Lock()
    with pytest.raises(TypeError, match="workers=1"):
        islands(simulator, workers=2).run()
    assert here(simulator).run().frames == 2_000


def test_islands_load_neither_plotting_nor_dask():
    code = """
import sys, swarm_viz as sv
sv.DistributedSwarm(lambda: sv.Swarm(sv.Sphere(2)), max_frames=999, workers=1).run()
sys.exit(" ".join({"streamz", "holoviews", "distributed"} & sys.modules.keys()) or None)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_stream_and_the_pipe_get_the_best_of_each_exchange(boxing):
    swarm = islands(boxing, workers=1, max_epochs=3, exchange_epochs=2)
    rows, screens = swarm.stream.stream.sink_to_list(), []
    swarm.frame_pipe.add_subscriber(lambda data: screens.append(data))
    run = swarm.run()
    assert pd.concat(rows)["reward"].to_dict() == dict(enumerate(run.history["best_reward"], 1))
    assert [screen.shape for screen in screens] == [(210, 160, 3)] * 3
    assert not np.array_equal(screens[0], screens[-1])
    assert_same_run(run, islands(boxing, workers=1, max_epochs=3, exchange_epochs=2).run())


class DistributedRam(sv.DistributedSwarm):
    """Draws the screen for islands that see only RAM, as subclasses written for fragile do."""

    def __init__(self, swarm, *args, **kwargs):
        super().__init__(swarm, *args, **kwargs)
        self.local_swarm = swarm()
        self.local_env = sv.AtariEnvironment(name=self.local_swarm.env._env.name, clone_seeds=True)
        self.local_env.reset()
        self.observed = []

    def stream_progress(self, state, observation, reward):
        self.stream.emit(pd.DataFrame({"reward": [reward]}, index=[self.n_iters // self.n_swarms]))
        self.local_env.set_state(state.astype(np.uint8).copy())
        self.observed.append(np.array_equal(observation, self.local_env.ale.getRAM()))
        self.local_env.step(0)
        self.frame_pipe.send(self.local_env._env.ale.getScreenRGB())


def test_a_subclass_draws_its_own_frame():
    game = sv.AtariEnvironment("MsPacman-ram-v0")
    swarm = DistributedRam(
        swarm=lambda: sv.Swarm(lambda: sv.DiscreteEnv(game), n_walkers=4),
        n_swarms=2,
        max_frames=4_000,
        exchange_frames=500,
        seed=0,
    )
    rows = swarm.stream.stream.sink_to_list()
    run = swarm.run()
    assert pd.concat(rows)["reward"].to_dict() == dict(enumerate(run.history["best_reward"], 1))
    assert swarm.observed == [True] * len(run.history)
    assert swarm.frame_pipe.data.shape == (210, 160, 3)
    assert run.replay() == run.best_reward > 0


def test_a_subclass_that_takes_the_name_env_is_told_so(boxing):
    swarm = here(Corridor())
    swarm.env = boxing
    with pytest.raises(TypeError, match="another name"):
        swarm.run()


def test_a_subclass_may_replace_the_stream():
    swarm, rows = here(Corridor(), max_epochs=2), []
    swarm.stream = SimpleNamespace(emit=rows.append)
    swarm.run()
    assert [list(row) for row in rows] == [["reward"]] * 2


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 1_000), min_size=1, max_size=40), st.randoms())
def test_a_shortened_tree_keeps_kinship_and_a_merged_one_keeps_paths(picks, dice):
    tree, whole = Tree(), Tree()
    tree.skip_to(2**40)
    for move, pick in enumerate(picks):
        tree.add(tree["id"][[pick % len(tree)]], action=np.array([move]))
    lines = {node: tree.path(node) for node in tree["id"].tolist()}
    whole.merge({"id": np.array([2**41]), "parent": np.array([ROOT]), "action": np.array([-1])})
    for _ in range(2):
        whole.merge(tree.nodes())
    keep = dice.sample(list(lines), min(3, len(lines)))
    tree.shorten(np.array(keep))

    assert len(whole) == len(lines) + 1
    assert len(tree) <= 2 * len(keep)
    for node, line in lines.items():
        assert whole.path(node)["action"].tolist() == line["action"].tolist()
    for node in keep:
        assert tree.path(node)["id"].tolist() == [n for n in lines[node]["id"] if n in tree["id"]]


def test_islands_whose_budget_is_a_few_epochs_still_trade():
    def island():
        return sv.Swarm(Corridor(), n_walkers=4, max_epochs=12)

    assert len(sv.DistributedSwarm(island, 2, seed=0, workers=1).run().history) == 4
