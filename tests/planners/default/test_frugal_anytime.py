"""What the default planner does with more frames, more islands, and obstacles."""

from dataclasses import replace

import numpy as np
import pytest
from gymnasium import spaces

import swarm_viz as sv
from swarm_viz.planners.default.budget import BudgetedRoute
from swarm_viz.planners.default.novelty import Novelty
from swarm_viz.planners.default.peak import Peak
from swarm_viz.planners.default.route import Route, time_of
from swarm_viz.planners.default.tuning import FrugalTuning
from tests.planners.default.test_frugal import World, group, plan, tuned

TUNING = FrugalTuning()
PATIENCE = TUNING.patience


def lottery(time, x, action):
    """Each line has its own rewards, so a wider search nearly always finds a better one."""
    x = (x * 31 + action + 7) % 100_003
    return x, (x * x % 101) / 100, False


def test_a_raised_budget_is_spent_and_raises_the_score(tmp_path):
    options = {"checkpoint": tmp_path / "search.swarm", "seed": 0, "progress": False}
    first = sv.plan("Pendulum-v1", max_frames=5_000, **options)
    later = sv.plan("Pendulum-v1", max_frames=20_000, **options)
    assert later.frames == 20_000
    assert later.replay() == later.best_reward > first.best_reward


def test_going_on_from_an_ended_run_can_change_its_beginning():
    first = plan(World(lottery), n_walkers=1, max_frames=50, max_episode_frames=50)
    with pytest.warns(UserWarning, match="branches off"):
        later = plan(World(lottery), start=first, max_frames=5_000, max_episode_frames=50)
    assert later.replay() == later.best_reward > first.best_reward
    assert list(later.trajectory.action[:25]) != list(first.trajectory.action[:25])


def test_going_on_from_a_nearly_finished_run_finishes_it_and_then_changes_its_beginning():
    first = plan(World(lottery), n_walkers=1, max_frames=48, max_episode_frames=50)
    later = plan(World(lottery), start=first, max_frames=5_000, max_episode_frames=50)
    assert later.history["best_reward"].iloc[0] > first.best_reward
    assert later.frames == 5_000
    assert later.replay() == later.best_reward > first.best_reward + 2
    assert list(later.trajectory.action[:25]) != list(first.trajectory.action[:25])


def test_a_rewind_stops_at_the_end_of_the_line_that_the_search_goes_on_from():
    line = [group([[0]]) for _ in range(3)]
    for time, walker in enumerate(line):
        walker.walkers_states.update(episode_frames=100 * time)
    assert time_of(Route(line, TUNING).rewind(line[-1], np.random.default_rng(0))) == 200


def payday(time, x, action):
    """Pays once, in the middle of the episode, and more for each earlier step to the right."""
    return x + (action == 2), x + 1.0 if time == 10 else 0.0, False


@pytest.mark.parametrize("toll", [0, 20])
def test_going_on_from_an_ended_run_expects_the_rare_gains_of_its_line(toll):
    def tolled(time, x, action):
        x, reward, ended = payday(time, x, action)
        return x, reward - toll * (time == 0), ended

    first = plan(World(tolled), n_walkers=1, max_frames=20, max_episode_frames=20)
    with pytest.warns(UserWarning, match="branches off"):
        later = plan(World(tolled), start=first, max_frames=3_000, max_episode_frames=20)
    assert later.replay() == later.best_reward > first.best_reward > -toll
    assert later.history["alive"].iloc[:10].all()


def test_an_island_expects_the_rare_gains_of_a_migrant():
    options = {"max_frames": 3_000, "max_episode_frames": 20, "seed": 0, "workers": 1}
    island = sv.FrugalSwarm(World(payday), **options)
    next(iter(island))
    migrant = island.population.take([0])
    while time_of(migrant) < 12:
        migrant = island.search.move(migrant, [2 if time_of(migrant) < 3 else 0])
    island.take_in(migrant)
    for _ in island.continue_search(observers=()):
        pass
    assert island.best_reward > migrant.walkers_states.scores[0] > 0


class Limbo(sv.Environment):
    """The lottery with a life, which pays for 30 steps. Then it goes on for ever, with no gain."""

    action_space = spaces.Discrete(3)

    def reset(self, batch_size=1):
        return sv.StatesEnv(batch_size, states=np.zeros((batch_size, 2), int), lives=1)

    def step(self, model_states, env_states):
        time, x = env_states.states.T
        x, rewards, _ = lottery(time, x, model_states.actions)
        states = np.column_stack([time + 1, x])
        return sv.StatesEnv(len(x), states=states, rewards=rewards * (time < 30), lives=1)


def test_a_stalled_swarm_starts_over_unless_a_cap_will_end_its_episode():
    hasty = tuned(patience=50)
    capped = hasty(Limbo(), n_walkers=2, max_frames=300, max_episode_frames=150, seed=0).run()
    assert len(capped.trajectory) == 150
    run = hasty(Limbo(), max_frames=10_000, seed=0).run()
    first_attempt = run.history["best_reward"].iloc[80]
    assert len(run.trajectory) <= 82
    assert run.replay() == pytest.approx(run.best_reward)
    assert run.best_reward > first_attempt


class Barren(Limbo):
    def step(self, model_states, env_states):
        return super().step(model_states, env_states).update(rewards=0.0)


def test_a_swarm_that_never_gains_starts_over_too():
    run = tuned(patience_for_a_first_gain=50)(Barren(), max_frames=3_000, seed=0).run()
    assert (len(run.trajectory), run.frames) == (51, 3_000)
    assert (run.history["alive"] == 0).sum() > 1


class LimboWithPits(Limbo):
    """One action of the first step loses points."""

    def step(self, model_states, env_states):
        after = super().step(model_states, env_states)
        falls = (env_states.states[:, 0] == 0) & (model_states.actions == 0)
        return after.update(rewards=after.rewards - 2 * falls)


def test_a_stalled_line_stays_the_result_where_points_can_be_lost():
    swarm, bests = sv.FrugalSwarm(LimboWithPits(), max_frames=30_000, seed=0, workers=1), []
    for _ in swarm:
        bests.append(swarm.best_reward)
        # Each attempt outlasts the one before, as it can by chance where holds vary.
        swarm._peak._tuning = replace(TUNING, patience=50 + len(bests) // 10)
    assert swarm.search.can_lose
    assert bests[50:] == sorted(bests[50:])
    assert bests[-1] > bests[50]


@pytest.mark.parametrize(("time", "last_hope"), [(10, 10 + PATIENCE), (3 * PATIENCE, 6 * PATIENCE)])
def test_patience_grows_with_the_line(time, last_hope):
    peak = Peak(TUNING)
    assert (peak.is_long_past(108_000), peak.is_long_past(108_001)) == (False, True)
    peak.observe(5, time)
    peak.observe(5, time + 500)
    assert (peak.is_long_past(last_hope), peak.is_long_past(last_hope + 1)) == (False, True)


def test_later_attempts_branch_off_the_best_one():
    route = BudgetedRoute([group([[0]])], 100, TUNING)
    for mark in (1, 2):
        for time in range(1, 101):
            route.advance(group([[mark]], frames=time), idle=False)
        if mark == 1:
            route.keep_as_best()
            assert route.start_over(100, 1e6, lost=False, share=1).env_states.observs[0] == 0
    walkers = route.start_over(100, 1e6, lost=False, share=0.1)
    assert walkers.env_states.observs[0] == 1
    assert 80 < walkers.walkers_states.episode_frames[0] <= 90


def test_an_unavoidable_setback_is_taken_on_the_richest_try():
    route, tries = BudgetedRoute([group([[0]])], None, TUNING), [5.0, 9.0, 2.0]
    for merit in tries:
        route.note_setback(group([[0]], rewards=merit), merit)
    assert route.accept_setback().walkers_states.cum_rewards[0] == 9


def test_frequent_penalties_do_not_use_up_the_budget():
    def tolls(time, x, action):
        return x + action - 1, -1.0 if time % 10 == 9 else 1.0, False

    run = plan(World(tolls), max_frames=4_800, max_episode_frames=300)
    assert (run.truncated, run.best_reward) == (True, 240)


@pytest.mark.parametrize(
    ("score", "frames", "is_followed"), [(2.0, 1.0, True), (0.5, 0.1, False), (2.0, 3.0, False)]
)
def test_an_island_follows_a_migrant_that_has_scored_more_and_faster(score, frames, is_followed):
    island = sv.FrugalSwarm(World(lottery), max_epochs=10, seed=0, workers=1)
    island.run()
    migrant = island.search.best.take([0])
    states = migrant.walkers_states
    states.update(scores=score * states.scores, episode_frames=int(frames * 10))
    island.take_in(migrant)
    assert (island.population.n == 1) == is_followed


def test_an_island_does_not_follow_a_migrant_that_has_only_paid_less_so_far():
    world = World(lambda time, x, action: (x + action, -1.0 - time, False))
    island = sv.FrugalSwarm(world, max_epochs=10, seed=0, workers=1)
    early, *_ = (report.population for report in island)
    island.take_in(early)
    assert set(island.population.walkers_states.episode_frames) == {10}


def test_an_old_place_is_new_in_a_new_room_and_noise_is_no_place():
    novelty, random_state = Novelty(3, TUNING), np.random.default_rng(0)

    def visit(xs, rooms, xs_before, rooms_before):
        noise = random_state.integers(256, size=(2, len(xs)))
        now = np.column_stack([xs, rooms, noise[0]]).astype(np.uint8)
        before = np.column_stack([xs_before, rooms_before, noise[1]]).astype(np.uint8)
        return novelty.visit(now, before, now, controlled=np.array([1, 0, 1]))

    visit([0], [0], [0], [9])  # The room is a context once it has been seen to change.
    for step in range(200):
        visit([step % 20] * 8, [0] * 8, [step % 20 + 1] * 8, [0] * 8)
    old, same, new_room, new_place = visit([5, 5, 5, 50], [0, 0, 1, 0], [6, 6, 6, 49], [0] * 4)
    assert same == pytest.approx(old, rel=0.05)
    assert new_place > new_room > 1.5 * old
