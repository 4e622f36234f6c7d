import copy
import itertools
import json

import numpy as np
import pytest
from gymnasium import spaces

import swarm_viz as sv
from swarm_viz.planners.choose import PLANNERS
from tests.support.corridor import Corridor

GROUPS = {"colour": ["red", "green", "blue"], "layers": 4, "bias": 2}
COSTS = np.array([3, 1, 2, 4, 3, 2, 1, 5, 0])


class Echo(Corridor):
    """Pays the sum of the action, and refuses one that is not in its space."""

    has_chance = False  # Or the last actions would be a trial of the best line under other luck.

    def __init__(self, space):
        super().__init__()
        self.action_space, self.played = space, []

    def advance(self, action):
        assert self.action_space.contains(np.asarray(action).astype(self.action_space.dtype))
        self.played.append(action)
        self.position += float(np.sum(action))
        return np.array([self.position]), float(np.sum(action)), False, False, {}


def played(space, model, **options):
    simulator = Echo(space)
    swarm = sv.Swarm(simulator, model, **{"max_frames": 600, "seed": 0, "workers": 1} | options)
    ends = []
    frames = swarm.run(on_report=lambda _: ends.append(len(simulator.played))).frames
    # The earlier ones checked its snapshots, and the later ones its result.
    return np.array(simulator.played[ends[-1] - frames : ends[-1]])


def bowl():
    return sv.Sphere(3, shift=50)


def box():
    return Echo(spaces.Box(np.float32([2, -1]), np.float32([3, np.inf])))


def bits():
    return sv.Function(lambda x: x @ COSTS, sv.OneHotGroups(GROUPS).bounds)


def buttons():
    return Echo(spaces.MultiBinary(9))


def inwards(observs):
    return np.sign(50 - observs) / 10


CASES = [
    *itertools.product(
        [bowl, box], [sv.ContinuousUniform, sv.NormalContinuous, sv.DifferentialEvolution, sv.CMAES]
    ),
    *itertools.product([bits, buttons], [sv.BinarySwap, lambda _: sv.OneHotGroups(GROUPS)]),
    (bowl, lambda _: sv.PolicyModel(inwards, noise=0.1)),
    (Corridor, lambda _: sv.PolicyModel(lambda o: np.tile([0, 1], (len(o), 1)), output="logits")),
    (lambda: Echo(spaces.Discrete(3)), lambda _: sv.DiscreteUniform(mask=[1, 0, 1])),
    (lambda: Echo(spaces.MultiDiscrete([2, 3], start=[5, -1])), None),
    (buttons, None),
]


@pytest.mark.parametrize("planner", sorted(PLANNERS.keys() - {"control", "mppi", "cem"}))
@pytest.mark.parametrize(("make", "model"), CASES)
def test_every_model_works_with_every_planner_that_takes_one(planner, make, model):
    on_function = isinstance(make(), sv.Function)
    options = {"model": model, "max_frames": 100, "seed": 0, "workers": 1, "progress": False}
    if planner == "minimizer" and not on_function:
        with pytest.raises(TypeError, match="needs a Function"):
            sv.plan(make, planner=planner, **options)
        return
    if planner == "default" and make is box:  # The default for continuous actions takes no model.
        planner = "FrugalSwarm"
    run = sv.plan(make, planner=planner, **options)
    assert run.replay() == run.best_reward
    assert run.frames == 100
    json.dumps(run.settings)


@pytest.mark.parametrize(("make", "model"), CASES)
def test_a_second_search_with_the_same_model_and_seed_is_the_same(make, model):
    swarm = sv.Swarm(make, model, n_walkers=8, max_epochs=5, seed=0)
    first, second = (swarm.run().history.mean_reward.tolist() for _ in range(2))
    assert first == second


def is_plain(value):
    if isinstance(value, dict):
        return all(map(is_plain, value.values()))
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    if isinstance(value, np.ndarray):
        return value.dtype != object
    return value is None or isinstance(value, int | float | str | np.generic)


@pytest.mark.parametrize(
    "options",
    [
        lambda: {"model": sv.CMAES(population_size=25)},
        lambda: {"critic": sv.VisitCountCritic(), "clone_rate": 1},
    ],
)
def test_progress_moves_to_another_planner_as_plain_data(options):
    first, second = (sv.Minimizer(bowl, n_walkers=10, seed=s, **options()) for s in (0, 1))
    reports, resumed = iter(first), iter(second)
    next(resumed)
    list(itertools.islice(reports, 7))
    state = copy.deepcopy(first.get_state())
    assert is_plain([state["model"], state["walkers"]])
    second.set_state(state)
    for ours, theirs in itertools.islice(zip(reports, resumed, strict=True), 15):
        assert ours.mean_reward == theirs.mean_reward


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (bowl, lambda: {"model": sv.CMAES(population_size=25), "critic": sv.VisitCountCritic()}),
        (bowl, lambda: {"polish": True}),
        (bits, lambda: {"model": sv.OneHotGroups(GROUPS)}),
    ],
)
def test_a_checkpoint_with_more_budget_ends_like_the_unbroken_search(make, options, tmp_path):
    def search(**more):
        return sv.Minimizer(make, n_walkers=10, seed=0, **options(), **more).run()

    search(max_frames=205, checkpoint=tmp_path / "search")
    resumed, unbroken = (
        search(max_frames=900, checkpoint=tmp_path / "search"),
        search(max_frames=900),
    )
    assert resumed.history.mean_reward.tolist() == unbroken.history.mean_reward.tolist()


@pytest.mark.parametrize(
    ("make", "model", "lowest"), [(bowl, sv.CMAES, 0), (bits, lambda _: sv.OneHotGroups(GROUPS), 2)]
)
def test_models_go_on_learning_on_islands(make, model, lowest):
    islands = sv.DistributedSwarm(
        lambda: sv.Minimizer(make, model, n_walkers=8),
        n_swarms=2,
        max_frames=1200,
        seed=0,
        workers=1,
    )
    assert islands.run().replay() == pytest.approx(lowest, abs=1e-3)


def test_islands_begin_with_a_legal_vector():
    model = sv.OneHotGroups({"choice": 30})
    most_bits = sv.Function(lambda x: -x.sum(axis=1), model.bounds)
    islands = sv.DistributedSwarm(lambda: sv.Minimizer(most_bits, model), max_frames=200, workers=1)
    assert islands.run().best_reward == -1


@pytest.mark.parametrize("planner", [sv.Swarm, sv.Minimizer])
@pytest.mark.parametrize("n_walkers", [1, 12])
def test_cma_learns_a_stretched_bowl_whatever_the_swarm_size(planner, n_walkers):
    cigar = sv.Function(lambda x: (x[:, 0] - x[:, 1]) ** 2 * 1e4 + (x[:, 0] - 8) ** 2, [(5, 9)] * 2)
    limits = {"max_frames": 1500, "reward_limit": 1e-8}
    run = planner(cigar, sv.CMAES, n_walkers=n_walkers, minimize=True, seed=0, **limits).run()
    assert run.stop_reason == "reward_limit"


def test_cma_learns_which_actions_a_simulator_pays_for():
    assert played(spaces.Box(-1, 1, (2,)), sv.CMAES, n_walkers=10)[-50:].mean() > 0.9


def test_a_normal_has_its_mean_and_spread_and_is_clipped():
    space = spaces.Box(-10, 10, (2,))
    actions = played(space, sv.NormalContinuous(loc=[1, -2], scale=[0.1, 2]))
    assert actions.mean(axis=0) == pytest.approx([1, -2], abs=0.25)
    assert actions.std(axis=0) == pytest.approx([0.1, 2], rel=0.15)
    narrow = played(space, sv.NormalContinuous(bounds=sv.Bounds(high=1, low=0)))
    assert (narrow.min(), narrow.max()) == (0, 1)


def test_uniform_models_cover_their_space_evenly():
    for space, model in [
        (spaces.Box(0, 2, (1,), np.int32), sv.ContinuousUniform),
        (spaces.MultiDiscrete([3], start=[4]), None),
        (spaces.Discrete(3, start=-1), None),
    ]:
        counts = np.unique(played(space, model), return_counts=True)[1]
        assert counts == pytest.approx([200] * 3, abs=40)


def test_differential_evolution_changes_one_coordinate_without_recombination():
    swarm = sv.Swarm(sv.Sphere(5), sv.DifferentialEvolution(recombination=0), seed=0, max_epochs=1)
    actions = next(iter(swarm)).population.model_states.actions
    assert ((actions != 0).sum(axis=1) == 1).all()


def test_binary_swap_flips_so_many_bits_and_solves_a_pattern():
    pattern = np.arange(20) % 3 == 0
    function = sv.Function(lambda x: (x != pattern).sum(axis=1), [(0, 1)] * 20)
    report = next(iter(sv.Swarm(function, sv.BinarySwap(n_swaps=3), seed=0)))
    assert (abs(report.population.model_states.actions).sum(axis=1) == 3).all()
    run = sv.Minimizer(function, sv.BinarySwap, reward_limit=0, max_frames=5000, seed=0).run()
    assert run.best_position.tolist() == pattern.tolist()


@pytest.mark.parametrize("planner", [sv.Swarm, sv.Minimizer])
def test_one_hot_groups_show_the_objective_only_legal_vectors(planner):
    seen = []

    def cost(x):
        seen.extend(x.copy())
        return x @ COSTS

    not_green_and_deep = lambda x: x[:, 1] + x[:, 6] < 2  # noqa: E731
    model = sv.OneHotGroups(GROUPS, forced=np.arange(9) == 7, constraint=not_green_and_deep)
    run = planner(
        sv.Function(cost, model.bounds), model, minimize=True, max_frames=2e3, seed=0
    ).run()
    choices = {tuple(model.decode(vector).values()) for vector in np.unique(seen, axis=0)}
    assert choices == set(itertools.product(GROUPS["colour"], range(4), [0])) - {("green", 3, 0)}
    assert run.replay() == 8


def test_one_hot_groups_change_one_group_per_move():
    report = next(iter(sv.Swarm(bits, sv.OneHotGroups(GROUPS), seed=0)))
    actions = report.population.model_states.actions
    assert (abs(actions).sum(axis=1) == 2).all()
    assert (np.add.reduceat(actions, [0, 3, 7], axis=1) == 0).all()


def test_masks_may_be_fixed_or_depend_on_the_observation():
    space = spaces.Discrete(4, start=1)
    assert set(played(space, sv.DiscreteUniform(mask=[False, True, False, True]))) == {2, 4}
    by_parity = sv.DiscreteUniform(mask=lambda o: np.where(o % 2, [0, 0, 1, 0], [1, 0, 0, 0]))
    assert played(space, by_parity, n_walkers=1, max_frames=4).tolist() == [1, 3, 1, 3]


def test_a_simulators_own_mask_is_obeyed():
    run = sv.Swarm("Taxi-v4", max_frames=1500, seed=0, workers=1).run()
    assert len(run.trajectory) > 10
    assert run.history.min_reward.diff().min() > -10  # What an illegal pick-up costs.


@pytest.mark.parametrize(
    ("answer", "options", "shares"),
    [
        (2, {}, [0, 0, 1]),
        (2, {"epsilon": 0.6}, [0.2, 0.2, 0.6]),
        (2, {"mask": [1, 1, 0]}, [0.5, 0.5, 0]),
        ([0.25, 0, 0.75], {"output": "Probabilities"}, [0.25, 0, 0.75]),
        ([1, 0, 3], {"output": "probabilities", "temperature": 0.5}, [0.1, 0, 0.9]),
        ([1000, 1000, -np.inf], {"output": "logits"}, [0.5, 0.5, 0]),
        ([1, 2, 3], {"output": "logits", "temperature": 0, "mask": [1, 1, 0]}, [0, 1, 0]),
    ],
)
def test_a_policy_sets_how_often_each_action_is_played(answer, options, shares):
    model = sv.PolicyModel(lambda _: answer, batched=False, **{"epsilon": 0} | options)
    counts = np.bincount(played(spaces.Discrete(3), model), minlength=3)
    assert counts / 600 == pytest.approx(shares, abs=0.06)
    assert ((counts == 0) == (np.array(shares) == 0)).all()


def test_a_pytorch_module_guides_the_walkers():
    torch = pytest.importorskip("torch")
    network = torch.nn.Linear(1, 3)
    network.weight.data[:], network.bias.data[:] = 0, torch.tensor([0.0, 50.0, 0.0])
    model = sv.PolicyModel(network, output="logits", epsilon=0)
    assert set(played(spaces.Discrete(3), model)) == {1}


class FirstIsNaN(sv.NormalContinuous):
    def sample(self, env_states, batch_size, model_states, **kwargs):
        moves = super().sample(env_states, batch_size, model_states)
        moves.actions[0] = np.nan
        return moves


def first_is_nan(observs):
    return np.where(np.arange(len(observs))[:, None] == 0, np.nan, [0, 1])


@pytest.mark.parametrize(
    ("make", "model"),
    [
        (bowl, FirstIsNaN),
        (box, FirstIsNaN),
        (Corridor, sv.PolicyModel(first_is_nan, output="logits")),
    ],
)
def test_nan_from_a_model_kills_that_walker_alone(make, model):
    run = sv.Swarm(make, model, n_walkers=8, max_epochs=5, seed=0).run()
    assert run.history.invalid.tolist() == [1] * 5
    assert run.history.alive.max() == 7
    assert run.replay() == run.best_reward


class Fixed(sv.Critic):
    def __init__(self, scores):
        self.scores = scores

    def calculate(self, batch_size, **_):
        return sv.States(batch_size, critic_score=self.scores)


def test_a_walker_that_a_critic_cannot_score_is_not_copied():
    swarm = sv.Swarm(Corridor(), n_walkers=3, critic=Fixed([np.nan, np.inf, 1]), seed=0)
    virtual_rewards = next(iter(swarm)).population.walkers_states.virtual_rewards
    assert (virtual_rewards > 0).tolist() == [False, False, True]


class TooWide(sv.Model):
    def sample(self, batch_size, **_):
        return sv.States(batch_size, actions=np.zeros((batch_size, 7)))


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (bowl, lambda: {"model": TooWide}, r"expected shape \(4, 3\), found \(4, 7\)"),
        (bowl, lambda: {"model": sv.NormalContinuous(scale=[1, 2])}, r"\(3,\), found \(2,\)"),
        (bowl, lambda: {"model": sv.NormalContinuous(scale=-1)}, "at least 0"),
        (bowl, lambda: {"model": sv.BinarySwap}, "needs MultiBinary actions"),
        (bowl, lambda: {"model": sv.DiscreteUniform}, "use ContinuousUniform"),
        (bowl, lambda: {"critic": Fixed(-1)}, "must not be negative"),
        (bits, lambda: {"model": sv.BinarySwap(n_swaps=10)}, "at most 9"),
        (bits, lambda: {"model": sv.OneHotGroups({"a": 2})}, r"\(2,\), found \(9,\)"),
        (bits, lambda: {"model": sv.OneHotGroups(GROUPS, forced=[1] * 9)}, "at most one"),
        (
            bits,
            lambda: {"model": sv.OneHotGroups(GROUPS, constraint=lambda x: x[:, 0] > 1)},
            "constraint refused",
        ),
        (Corridor, lambda: {"model": sv.CMAES}, "use DiscreteUniform"),
        (Corridor, lambda: {"model": sv.DiscreteUniform(mask=[1, 0, 1])}, r"found \(3,\)"),
        (Corridor, lambda: {"model": sv.DiscreteUniform(mask=[0, 0])}, "allows no action"),
        (Corridor, lambda: {"model": sv.PolicyModel(first_is_nan)}, r"\(4,\), found \(4, 2\)"),
        (Corridor, lambda: {"model": sv.PolicyModel(lambda o: o + 2)}, "the action 2"),
        (Corridor, lambda: {"model": sv.PolicyModel(lambda o: (o, None))}, "one array"),
    ],
)
def test_bad_input_names_the_remedy(make, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sv.Swarm(make, n_walkers=4, max_epochs=1, **options()).run()


@pytest.mark.parametrize("kind", [sv.ContinuousUniform, sv.NormalContinuous])
def test_a_continuous_model_samples_outside_a_search(kind):
    for model in (kind(bounds=sv.Bounds(3, 2, shape=1)), kind(Echo(spaces.Box(2, 3, (1,))))):
        actions = model.sample(env_states=None, batch_size=50, model_states=None).actions
        assert actions.shape == (50, 1)
        assert 2 <= actions.min() < actions.max() <= 3


def test_a_discrete_model_samples_without_states():
    model = sv.DiscreteUniform(sv.DiscreteEnv(Corridor()), mask=[False, True])
    assert model.sample(env_states=None, batch_size=2, model_states=None).actions.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("kind", "option"),
    [
        (sv.BinarySwap, 2),
        (sv.ContinuousUniform, sv.Bounds(1, 0)),
        (sv.DiscreteUniform, sv.ConstantDt(4)),
    ],
)
def test_an_option_in_the_place_of_the_env_is_not_ignored(kind, option):
    with pytest.raises(TypeError, match="by keyword"):
        kind(option)


def test_a_model_factory_need_not_take_the_env():
    swarm = sv.Swarm(Corridor(), lambda: sv.DiscreteUniform(mask=[0, 1]), max_epochs=3, workers=1)
    assert swarm.run().best_reward == 3


def test_cmaes_refuses_a_state_that_lacks_what_its_library_needs():
    planner = sv.Minimizer(sv.Sphere(), sv.CMAES, max_epochs=2, seed=0, workers=1)
    planner.run()
    state = planner.model.get_state()
    planner.model.set_state(state)
    state["_optimizer"].popitem()
    with pytest.raises(RuntimeError, match="Install the version of cmaes"):
        planner.model.set_state(state)
