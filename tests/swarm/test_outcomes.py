"""Reports and recordings say how each move turned out, and what the planner then did."""

import gymnasium
import numpy as np
import pytest

import swarm_viz as sv
from tests.support.saved_runs import FIXTURES

KEPT = sv.Decision("kept", "it is <b>even</b>")


def plan(task, planner="swarm", **options):
    usual = {"seed": 0, "workers": 1, "progress": False, "max_frames": 3000}
    return sv.plan(task, planner=planner, **usual | options)


class Corridor(gymnasium.Env):
    """Both ends finish the episode. What they pay, and what the info says there, is given."""

    action_space = gymnasium.spaces.Discrete(2)
    observation_space = gymnasium.spaces.Discrete(7, start=-3)

    def __init__(self, usual=0.0, left=0.0, right=0.0, key=None):
        self.rewards, self.usual, self.key = {-3: left, 3: right}, usual, key

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.x = 0
        return self.x, {}

    def step(self, action):
        self.x += 2 * int(action) - 1
        info = {self.key: self.x == 3} if self.key else {}
        return self.x, self.rewards.get(self.x, self.usual), abs(self.x) == 3, False, info


@pytest.mark.parametrize(
    ("task", "options", "outcomes"),
    [
        ("CartPole-v1", {}, {"lost_game"}),
        ("CartPole-v1", {"max_episode_frames": 5}, {"time_limit"}),
        ("Acrobot-v1", {"planner": "default"}, {"goal"}),
        ("MountainCar-v0", {"n_walkers": 4}, {"time_limit"}),
        ("CliffWalking-v1", {"max_frames": 6000}, {"lost_points", "goal"}),
        ("FrozenLake-v1", {"planner": "uct"}, {"lost_game", "goal"}),
        ("Pong", {"n_walkers": 4}, {"lost_points"}),
        ("Breakout", {"n_walkers": 2, "max_frames": 20_000}, {"lost_life", "lost_game"}),
        (sv.Sphere(2), {}, {"out_of_bounds"}),
    ],
)
def test_known_tasks_give_their_own_outcomes(task, options, outcomes):
    assert set(plan(task, **options).moves["outcome"]) == {"went_on", *outcomes}


@pytest.mark.parametrize(
    ("corridor", "left", "right"),
    [
        ({"key": "is_success"}, "lost_game", "goal"),
        ({"key": "success", "left": 9.0}, "lost_game", "goal"),
        ({"left": -1.0, "right": 1.0}, "lost_game", "goal"),
        ({"usual": -1.0, "left": -100.0, "right": -1.0}, "lost_game", "ended"),
        ({"usual": 1.0, "left": 1.0, "right": 1.0}, "ended", "ended"),
        ({"left": np.nan}, "invalid", "ended"),
    ],
)
def test_an_end_is_a_goal_or_a_loss_only_if_the_task_shows_it(corridor, left, right):
    found = set()
    for report in sv.Swarm(lambda: Corridor(**corridor), max_epochs=8, seed=0, workers=1):
        found |= set(
            zip(report.population.env_states.observs.argmax(1), report.outcomes, strict=True)
        )
    assert {pair for pair in found if pair[1] != "went_on"} == {(0, left), (6, right)}


def test_a_wrapper_that_changes_the_rewards_turns_no_goal_into_a_loss():
    lake = gymnasium.make("FrozenLake-v1", is_slippery=False)
    run = plan(gymnasium.wrappers.TransformReward(lake, lambda reward: reward - 1), "uct")
    assert set(run.moves["outcome"]) == {"went_on", "ended"}


def test_the_waves_reasons_are_true():
    seen = set()
    for report in sv.Swarm("CartPole-v1", n_walkers=12, max_epochs=40, seed=0, workers=1):
        states = report.population.walkers_states
        for row, decision in enumerate(report.decisions):
            source = states.sources[row]
            assert (decision.what == "cloned") == (source != row)
            if "had a higher virtual reward" in decision.why:
                assert states.virtual_rewards[source] > states.virtual_rewards[row]
            assert ("could not go on" in decision.why) == (report.outcomes[row] == "lost_game")
            seen.add(decision)
    assert len(seen) >= 4


def test_the_end_of_the_budget_changes_no_earlier_reason():
    whole, cut = (plan("CartPole-v1", n_walkers=20, max_frames=n).moves for n in (200, 203))
    assert cut["reason"].head(200).equals(whole["reason"])


class Silent(sv.Planner):
    def begin(self):
        return self.search.start(4)

    def play_epoch(self):
        return self.search.move(self.population)


class Outspoken(Silent):
    def play_epoch(self):
        walkers = super().play_epoch()
        self.search.explain(walkers, {KEPT: np.arange(4) % 2 == 0})
        return walkers


class OwnChoice(sv.Walkers):
    def choose(self, population, random_state):
        return np.zeros(population.n, int)


@pytest.mark.parametrize("options", [{"planner": Silent}, {"walkers": OwnChoice}])
def test_a_planner_that_gives_no_reason_has_none(options):
    moves = plan("MountainCar-v0", max_epochs=3, **options).moves
    assert len(moves) and moves[["decision", "reason"]].isna().all(axis=None)


def test_a_users_reasons_reach_reports_checkpoints_and_files(tmp_path):
    options = {"seed": 0, "workers": 1, "checkpoint": tmp_path / "search.swarm"}
    for report in Outspoken("MountainCar-v0", max_epochs=2, **options):
        assert report.decisions == [KEPT, None, KEPT, None]
    run = Outspoken("MountainCar-v0", max_epochs=3, **options).run()
    moves = sv.load(run.save(tmp_path / "run.swarm")).moves
    assert moves.equals(run.moves)
    assert moves["reason"].fillna("").tolist() == [KEPT.why, ""] * 6
    assert moves.query("on_best_line")["score"].tolist() == run.trajectory["score"].tolist()


def test_islands_hand_their_reasons_over():
    islands = sv.DistributedSwarm(lambda: Outspoken("MountainCar-v0"), max_frames=200, seed=0)
    assert set(islands.run().moves["reason"].dropna()) == {KEPT.why}


def test_an_older_file_says_unknown():
    moves = sv.load(FIXTURES / "format_3" / "breakout.swarm").moves
    assert set(moves["decision"]) == set(moves["reason"]) == {"unknown"}
    assert set(moves["outcome"]) <= {"went_on", "unknown"}
    assert sv.load(FIXTURES / "release_1" / "atari.swarm").moves.empty


@pytest.mark.parametrize(
    ("decisions", "complaint"),
    [
        (lambda epoch: {"kept": True}, "keys like sv.Decision"),
        (lambda epoch: {sv.Decision("kept", ""): True}, "two texts"),
        (lambda epoch: {KEPT: [0, 1]}, r"mask of shape \(4,\)"),
        (lambda epoch: {sv.Decision("kept", f"{epoch} {n}"): True for n in range(600)}, "1,000"),
    ],
)
def test_a_bad_decision_is_refused(decisions, complaint):
    class Mistaken(Silent):
        def play_epoch(self):
            walkers = super().play_epoch()
            self.search.explain(walkers, decisions(self.epoch))
            return walkers

    with pytest.raises((TypeError, ValueError), match=complaint):
        plan("MountainCar-v0", Mistaken)


@pytest.mark.parametrize("game", ["Atlantis", "BankHeist", "Amidar"])
def test_a_game_that_ends_without_lives_is_lost(game):
    moves = plan(
        game, n_walkers=1, model=sv.DiscreteUniform(critic=sv.ConstantDt(30)), max_frames=2e4
    ).moves
    assert moves["outcome"].iloc[-1] == "lost_game"


def test_a_games_running_cost_is_no_setback():
    assert set(plan("Skiing", n_walkers=2).moves["outcome"]) == {"went_on"}


def test_a_controllers_horizon_is_no_time_limit():
    moves = sv.Controller("CartPole-v1", max_epochs=5, seed=0, workers=1).run().moves
    assert len(moves) > 100 and "time_limit" not in set(moves["outcome"])


def test_a_move_that_is_taken_back_did_make_its_walker_worse():
    options = {"model": sv.DifferentialEvolution, "max_frames": 1000}
    moves = plan(sv.Rastrigin(3), "minimizer", **options).moves
    moves = moves.join(moves["score"].rename("before"), on="parent", how="inner")
    taken_back = moves.query("decision == 'moved back' and outcome == 'went_on'")
    assert len(taken_back) > 100 and (taken_back["score"] > taken_back["before"]).all()


@pytest.mark.parametrize(("planner", "stay"), [(sv.StepToBest, 1), (sv.StepSwarm, 0)])
def test_walkers_that_a_step_leaves_behind_do_not_stay(planner, stay):
    for report in planner("MountainCar-v0", n_walkers=12, max_epochs=3, seed=0, workers=1):
        assert [decision.what for decision in report.decisions].count("stayed") == stay
