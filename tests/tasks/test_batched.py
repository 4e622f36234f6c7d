"""Users' batched worlds: an Environment with only `reset` and `step`."""

import numpy as np
import pytest
from gymnasium import spaces
from PIL import Image

import swarm_viz as sv
from tests.planners.test_planners import NAMES
from tests.support.own_parts import Slope
from tests.support.saved_runs import assert_same_run, plan


def score_by_hand(run):
    speed = total = 0.0
    for action in np.repeat(run.trajectory["action"], run.trajectory["dt"]):
        speed = 0.9 * speed + (0.1 if action else -0.1)
        total += speed
    return total


@pytest.mark.parametrize("planner", NAMES)
def test_every_planner_finds_a_line_that_replays(planner):
    run = plan(Slope(), planner=planner, max_frames=1000)
    assert run.best_reward > 1
    assert run.replay() == pytest.approx(run.best_reward) == score_by_hand(run)


def test_a_held_action_is_played_step_by_step_until_the_end():
    model = sv.DiscreteUniform(critic=sv.GaussianDt(min_dt=3, max_dt=9))
    run = plan(Slope(), planner="swarm", model=model, n_walkers=9, max_frames=3000)
    assert run.trajectory["dt"].max() > 2
    assert run.trajectory["dt"].sum() == 60
    assert run.best_reward == pytest.approx(score_by_hand(run))


def test_a_saved_run_replays_with_the_world_and_asks_for_it(tmp_path):
    run = plan(Slope(), max_frames=2000)
    run.save(tmp_path / "run.swarm")
    assert sv.load(tmp_path / "run.swarm", env=Slope()).replay() == run.replay()
    with pytest.raises(ValueError, match="env="):
        sv.load(tmp_path / "run.swarm").replay()


def test_transitions_chain_from_the_seeded_start():
    run = plan(Slope(), max_frames=6000)
    steps = run.transitions()
    assert steps["reward"].sum() == pytest.approx(run.best_reward)
    before, after = np.stack(steps["observation"]), np.stack(steps["next_observation"])
    np.testing.assert_array_equal(before[1:], after[:-1])
    assert before[:, 2].tolist() == list(range(len(steps)))
    assert before[0, 0] != 0


def test_it_is_drawn_in_films_and_live(tmp_path):
    run = plan(Slope(), max_frames=2000)
    run.to_gif(tmp_path / "run.gif")
    with Image.open(tmp_path / "run.gif") as film:
        assert film.n_frames > 3
    assert_same_run(run, sv.watch(Slope(), max_frames=2000, seed=0, progress=False))


def test_a_checkpoint_resumes_exactly(tmp_path):
    options = {"planner": "swarm", "checkpoint": tmp_path / "search.swarm"}
    plan(Slope(), max_epochs=10, **options)
    resumed = plan(Slope(), max_epochs=25, **options)
    assert_same_run(resumed, plan(Slope(), planner="swarm", max_epochs=25))


class HiddenCounter(Slope):
    calls = 0

    def push(self, actions):
        self.calls += 1
        return super().push(actions) * self.calls


class GlobalDice(Slope):
    def push(self, actions):
        return np.random.default_rng().normal(size=len(actions))


class MixedRows(Slope):
    def push(self, actions):
        return np.full(len(actions), actions.mean())


@pytest.mark.parametrize(
    ("world", "complaint"),
    [
        (HiddenCounter, "keep none of it in self"),
        (GlobalDice, "Draw only from self.random_state"),
        (MixedRows, "fares otherwise in a batch than alone"),
    ],
)
def test_a_lying_world_is_refused_by_name(world, complaint):
    with pytest.raises(sv.SimulatorError, match=f"(?s){world.__name__}.*{complaint}"):
        plan(world(), max_frames=500)
    with pytest.raises(sv.SimulatorError, match=complaint):
        sv.check_simulator(world())


def test_chance_drawn_in_a_step_replays():
    class Windy(Slope):
        def push(self, actions):
            return super().push(actions) + self.random_state.normal(0, 0.1, len(actions))

    run = plan(Windy(), max_frames=800)
    assert run.replay() == pytest.approx(run.best_reward) and run.foresaw_luck
    assert run.best_reward != pytest.approx(score_by_hand(run))


def test_a_step_may_write_into_what_it_gets():
    class InPlace(Slope):
        def step(self, model_states, env_states):
            after = super().step(model_states, env_states)
            env_states.states[:] = after.states
            return env_states.update(rewards=after.rewards, terminals=after.terminals)

    run, usual = (plan(world, max_frames=2000) for world in (InPlace(), Slope()))
    assert run.trajectory.equals(usual.trajectory)


def test_continuous_actions_stay_in_their_box():
    class Throttle(Slope):
        action_space = spaces.Box(-0.1, 0.1, (1,))

        def push(self, actions):
            return actions[:, 0]

    run = plan(Throttle(), max_frames=3000)
    assert np.abs(run.trajectory["action"].tolist()).max() <= np.float32(0.1)
    assert run.replay() == pytest.approx(run.best_reward)


def test_a_step_that_returns_a_tuple_is_told_what_to_return():
    class Tuples(Slope):
        def step(self, model_states, env_states):
            return env_states.states, 0.0, False

    with pytest.raises(TypeError, match="The step of Tuples must return StatesEnv"):
        plan(Tuples(), max_frames=100)


def with_fields(**makers):
    """Return a Slope whose States also have these fields, each made from the States."""

    class Extended(Slope):
        def reset(self, batch_size=1):
            return self.extended(super().reset(batch_size))

        def step(self, model_states, env_states):
            return self.extended(super().step(model_states, env_states))

        def extended(self, walkers):
            return walkers.update(**{name: make(walkers) for name, make in makers.items()})

    return Extended()


def fenced():
    return with_fields(action_masks=lambda w: np.c_[np.ones(w.n, bool), w.states[:, 1] < 0.2])


def test_the_default_planner_holds_no_action_past_its_mask():
    steps = plan(fenced(), max_frames=4000).transitions()
    too_fast = np.stack(steps["observation"])[:, 1] >= 0.2
    assert too_fast.any()
    assert not steps["action"][too_fast].any()


def test_a_bare_start_never_borrows_the_masks_or_the_observation_of_the_reset():
    with pytest.raises(ValueError, match="action_masks"):
        plan(fenced(), start=[0.0, 0.5, 0], max_frames=100)
    rounded = with_fields(observs=lambda w: w.states * [1, 2, 2])
    with pytest.raises(TypeError, match="cannot say what is seen there"):
        plan(rounded, start=[0.0, 0.5, 0], max_frames=100).transitions()


@pytest.mark.parametrize("shape", [(), (20,)])
def test_a_field_named_noise_is_the_users_own(shape):
    noisy = with_fields(noise=lambda w: np.ones((w.n, *shape)))
    run, usual = (plan(world, planner="uct", max_frames=900) for world in (noisy, Slope()))
    assert run.trajectory.equals(usual.trajectory)


def test_points_are_the_score_and_must_be_one_number(tmp_path):
    world = with_fields(points=lambda w: (w.rewards > 0).astype(int))
    run = plan(world, max_frames=900)
    assert sv.load(run.save(tmp_path / "run"), env=world).replay() == run.best_reward
    assert run.best_reward == (run.transitions()["reward"] > 0).sum()
    with pytest.raises(ValueError, match="'points' of shape"):
        plan(with_fields(points=lambda w: w.states), max_frames=100)


class Named(sv.Environment):
    """Ten steps, each of which pays its action. `fields` says under which names."""

    action_space = spaces.Discrete(3)

    def __init__(self, fields, updates=False):
        self.fields, self.updates = fields, updates

    def reset(self, batch_size=1):
        zeros = np.zeros(batch_size)
        return sv.StatesEnv(batch_size, states=zeros[:, None], **self.fields(zeros, zeros > 0))

    def step(self, model_states, env_states):
        states = env_states.states + 1
        fields = self.fields(1.0 * model_states.actions, states[:, 0] >= 10)
        if self.updates:
            return env_states.update(states=states, **fields)
        return sv.StatesEnv(len(states), states=states, **fields)


@pytest.mark.parametrize("updates", [False, True])
@pytest.mark.parametrize(
    ("reward", "end"),
    [
        ("reward", "terminated"),
        ("Rewards", "dones"),
        ("rewards", "Terminals"),
        ("rew", "truncated"),
    ],
)
def test_the_names_of_other_libraries_are_read(reward, end, updates):
    run = plan(Named(lambda pay, over: {reward: pay, end: over}, updates), max_frames=600)
    assert len(run.transitions()) == 10 and run.replay() > 10
    assert (run.terminated, run.truncated) == (end != "truncated", end == "truncated")


def test_a_mask_under_gymnasiums_name_is_obeyed():
    def fields(pay, over):
        return {"rewards": pay, "done": over, "action_mask": np.tile([1, 1, 0], (len(pay), 1))}

    assert plan(Named(fields), max_frames=300).trajectory["action"].max() == 1


def test_a_second_name_that_agrees_or_holds_a_table_is_the_worlds_own():
    def fields(pay, over):
        return {
            "rewards": pay,
            "reward": pay,
            "terminals": over,
            "done": np.ones((len(pay), 3), bool),
        }

    assert len(plan(Named(fields), max_frames=600).transitions()) == 10


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        (lambda pay, over: {"rewads": pay}, "'rewads'. Did you mean 'rewards'"),
        (lambda pay, over: {"step_reward": pay}, "'step_reward'. Did you mean 'rewards'"),
        (lambda pay, over: {"rew_buf": pay}, "'rew_buf'. Did you mean 'rewards'"),
        (lambda pay, over: {"reward": np.c_[pay, pay]}, r"'reward' of shape \(\d+, 2\)"),
        (lambda pay, over: {"dones": np.c_[over, over]}, r"'dones' of shape \(\d+, 2\)"),
        (lambda pay, over: {"isOver": over}, "'isOver'. Did you mean 'terminals'"),
        (lambda pay, over: {"reset_buf": 1 * over}, "'reset_buf'. Did you mean 'terminals'"),
        (lambda pay, over: {"truncations": over, "finished": over}, "Did you mean 'terminals'"),
        (lambda pay, over: {"done": over, "time_up": over}, "Did you mean 'truncations'"),
        (lambda pay, over: {"done": 1 * over}, "'done' of int64.*give it as 'terminals'"),
        (lambda pay, over: {"rewards": pay, "reward": 2 * pay}, "both 'rewards' and 'reward'"),
        (lambda pay, over: {"terminals": pay < 0, "dones": over}, "both 'terminals' and 'dones'"),
    ],
)
def test_a_name_in_doubt_is_refused(fields, complaint):
    with pytest.raises(ValueError, match=complaint):
        plan(Named(fields), max_frames=600)


@pytest.mark.parametrize("updates", [False, True])
def test_a_look_alike_beside_the_real_field_is_the_worlds_own(updates):
    def fields(pay, over):
        return {"reward": pay, "total_reward": 9 * pay, "done": over, "finished": ~over}

    assert len(plan(Named(fields, updates), max_frames=600).transitions()) == 10


def test_a_world_may_give_only_observations_and_begin_with_integers():
    class Halves(sv.Environment):
        action_space = spaces.Discrete(2)

        def reset(self, batch_size=1):
            return sv.StatesEnv(batch_size, observs=np.zeros((batch_size, 1), int))

        def step(self, model_states, env_states):
            gains = model_states.actions / 2
            after = env_states.observs + gains[:, None]
            return sv.StatesEnv(len(gains), observs=after, rewards=gains)

    run = plan(Halves(), max_frames=600)
    assert run.replay() == run.transitions()["next_observation"].iloc[-1][0] > 1
