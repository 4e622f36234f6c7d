"""Files know parts by fixed tags, and a checkpoint outlives a change to its planner."""

import json
from dataclasses import replace

import numpy as np
import pytest

import swarm_viz as sv
from swarm_viz.planners.choose import as_planner
from swarm_viz.runs.checkpoints.reopen import STATE
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.stored import DECLARATIONS, declared_state, is_built_in
from tests.planners.test_planners import NAMES
from tests.support.corridor import Corridor
from tests.support.own_parts import Keeper, Slope
from tests.support.saved_runs import assert_same_run, members_in, plan, repack
from tests.support.seeded import OTHERS, SAVED


@pytest.fixture
def path(tmp_path):
    return tmp_path / "search.swarm"


def raise_version(monkeypatch, kind):
    declared = DECLARATIONS[kind]
    monkeypatch.setitem(DECLARATIONS, kind, declared._replace(version=declared.version + 1))


def assert_carried_over(first, search, reason):
    """`search(max_frames)` must warn once, build on `first`, and then resume in silence."""
    with pytest.warns(UserWarning, match=f"The planner has changed.*{reason}") as heard:
        run = search(2 * first.frames)
    assert len(heard) == 1
    assert run.history.iloc[: len(first.history)].equals(first.history)
    assert run.history["epoch"].tolist() == list(range(1, len(run.history) + 1))
    assert run.history["frames"].is_monotonic_increasing
    assert 2 * first.frames <= run.frames < 2.1 * first.frames
    assert run.replay() == pytest.approx(run.best_reward)
    assert search(3 * first.frames).frames >= 3 * first.frames
    return run


def parts_of(part, seen):
    seen.add(id(part))
    yield part
    for value in vars(part).values():
        if isinstance(value, Stateful) and id(value) not in seen:
            yield from parts_of(value, seen)


@pytest.mark.parametrize("name", [*SAVED, *OTHERS])
def test_built_in_parts_save_only_what_they_declare(name, monkeypatch):
    planners, result = [], sv.Planner.result
    monkeypatch.setattr(sv.Planner, "result", lambda self: planners.append(self) or result(self))
    run = (SAVED | OTHERS)[name](seed=0, max_frames=400, workers=1)
    for part in parts_of(planners[-1], set()):
        assert is_built_in(type(part))
        undeclared = set(Stateful.get_state(part)) - set(declared_state(type(part)).values())
        assert not undeclared, type(part)
        # Its rules must be known before the search makes it, or a folder would miss a change.
        tags = [DECLARATIONS[base].tag for base in type(part).__mro__ if base in DECLARATIONS]
        assert {f"rules.{tag}" for tag in tags} <= run.fingerprint.stated.keys()


def test_no_two_parts_share_a_tag():
    tags = [declared.tag for declared in DECLARATIONS.values()]
    assert len(tags) == len(set(tags))


def test_renamed_classes_change_no_file(path):
    def search(**options):
        return plan(sv.wrap_deepmind(sv.make_atari("BreakoutNoFrameskip-v4")), **options)

    whole = search(max_epochs=8)
    search(max_epochs=4, checkpoint=path)
    names = {part: part.__name__ for part in DECLARATIONS}
    try:
        for part, name in names.items():
            part.__name__ = part.__qualname__ = f"New{name}"
        assert_same_run(search(max_epochs=8, checkpoint=path), whole)
        assert sv.load(path).replay() == whole.best_reward
    finally:
        for part, name in names.items():
            part.__name__ = part.__qualname__ = name


@pytest.mark.parametrize("name", NAMES)
def test_a_new_version_goes_on_from_the_best_line(name, path, monkeypatch):
    def search(max_frames):
        return plan(Corridor(), planner=name, max_frames=max_frames, checkpoint=path)

    first = search(900)
    raise_version(monkeypatch, type(as_planner(Corridor(), name)))
    run = assert_carried_over(first, search, "the rules of")
    assert run.trajectory.iloc[: len(first.trajectory)].equals(first.trajectory)
    assert run.best_reward > first.best_reward


@pytest.mark.parametrize("task", ["MsPacman-ram-v0", Slope(), sv.Rastrigin(4)])
def test_every_kind_of_task_is_carried_over(task, path, monkeypatch):
    def search(max_frames):
        return plan(task, planner="swarm", n_walkers=40, max_frames=max_frames, checkpoint=path)

    first = search(600)
    raise_version(monkeypatch, sv.Swarm)
    gain = assert_carried_over(first, search, "Swarm").best_reward - first.best_reward
    assert gain <= 0 if first.settings["minimize"] else gain >= 0


def test_islands_are_carried_over(path, monkeypatch):
    def search(max_frames):
        options = {"max_frames": max_frames, "seed": 0, "checkpoint": path}
        return sv.DistributedSwarm(lambda: sv.Swarm(Corridor(), n_walkers=8), 2, **options).run()

    first = search(900)
    raise_version(monkeypatch, sv.Swarm)
    assert assert_carried_over(first, search, "Swarm").best_reward > first.best_reward


def test_a_changed_constant_is_a_changed_planner(path, monkeypatch):
    def search(max_frames):
        return plan("Qbert", max_frames=max_frames, checkpoint=path)

    first = search(2000)
    monkeypatch.setattr(sv.FrugalSwarm, "tuning", replace(sv.FrugalSwarm.tuning, habit_decay=0.5))
    assert_carried_over(first, search, "the rules of")


def test_a_users_edited_planner_is_noticed_and_a_new_docstring_is_not(path):
    def search(max_frames):
        return plan(Corridor(), planner=Mine, max_frames=max_frames, checkpoint=path)

    class Mine(Keeper):
        def play_epoch(self):
            return self.search.move(self.population, dt=1)

    search(400)

    class Mine(Keeper):  # noqa: F811
        def play_epoch(self):
            """The same, with words."""
            return self.search.move(self.population, dt=1)

    search(800)

    class Mine(Keeper):  # noqa: F811
        def play_epoch(self):
            return self.search.move(self.population, dt=2)

    with pytest.raises(sv.RunFileError, match=r"your planner\.play_epoch has changed"):
        search(1600)


def edit_state(path, **fields):
    members = members_in(path)
    saved = json.loads(members[STATE]) | fields
    return repack(path, members | {STATE: json.dumps(saved).encode()}).read_bytes()


def test_a_later_releases_state_goes_on_from_the_best_line(path):
    def search(max_frames):
        return plan(Corridor(), max_frames=max_frames, checkpoint=path)

    first = search(900)
    edit_state(path, version=99)
    assert assert_carried_over(first, search, "later version").best_reward > first.best_reward


@pytest.mark.parametrize("edit", [{"planner": None}, {"layouts": []}])
def test_a_state_that_does_not_fit_is_refused(edit, path):
    plan(Corridor(), max_frames=900, checkpoint=path)
    before = edit_state(path, **edit)
    with pytest.raises(sv.RunFileError, match="does not fit this planner"):
        plan(Corridor(), max_frames=1800, checkpoint=path)
    assert path.read_bytes() == before


HOLDS = (1, 2)


class Holder(Keeper):
    def __init__(self, env, hold=1, weights=None, **options):
        super().__init__(env, **options)
        self.dt, self.weights, self.moves_made = hold, weights, 0

    def play_epoch(self):
        self.moves_made += 1
        return self.search.move(self.population, dt=self.dt * HOLDS[0])


def test_a_users_changed_tuple_of_constants_is_noticed(path, monkeypatch):
    def search(max_frames):
        return plan(Corridor(), planner=Holder, max_frames=max_frames, checkpoint=path)

    search(400)
    monkeypatch.setitem(globals(), "HOLDS", (2, 2))
    with pytest.raises(sv.RunFileError, match=r"HOLDS\.0 has changed"):
        search(800)


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("hold", 1, 7),
        ("weights", (0.1, 0.2), (0.1, 0.3)),
        ("weights", {"left": 1}, {"left": 2}),
        ("weights", np.zeros(500), np.ones(500)),
    ],
)
def test_a_checkpoint_never_overwrites_a_users_changed_option(name, before, after, path):
    planner = Holder(Corridor(), max_epochs=3, checkpoint=path, **{name: before})
    planner.run()
    assert len(planner.configure(max_epochs=5).run().history) == 5
    with pytest.raises(sv.RunFileError, match="is of other work"):
        Holder(Corridor(), max_epochs=9, checkpoint=path, **{name: after}).run()
