import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import swarm_viz as sv
from swarm_viz.swarm.balance import clone_probability, draw_sources, l2_distance
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.scoring import Line
from swarm_viz.swarm.tree import ROOT, Tree

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def test_relativize_by_hand():
    z = math.sqrt(1.5)  # Mean 2, standard deviation sqrt(2/3).
    assert sv.relativize([1, 2, 3]) == pytest.approx([math.exp(-z), 1, 1 + math.log(1 + z)])


def test_equal_values_give_ones_and_nan_gives_zero():
    assert sv.relativize([0.1] * 3).tolist() == [1, 1, 1]
    assert sv.relativize([0, np.nan, 2]) == pytest.approx([math.exp(-1), 0, 1 + math.log(2)])


@quick
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=20))
def test_relativize_is_positive_and_keeps_the_order(values):
    result = sv.relativize(sorted(values))
    assert (result > 0).all() and np.isfinite(result).all()
    assert (np.diff(result) >= 0).all()


def test_distance_between_bytes_does_not_wrap():
    assert l2_distance(np.uint8([[0, 0]]), np.uint8([[3, 4]])).tolist() == [5]


def test_clone_probability_by_hand():
    chances = clone_probability(np.array([1.0, 2.0, 3.0, 0.0]), np.array([2, 2, 0, 0]))
    assert chances.tolist() == [1, 0.5, 0, 1]


def test_the_dead_always_copy_the_living_and_the_leader_stays():
    rng, alive = np.random.default_rng(0), np.array([False, True, True])
    drawn = np.array([draw_sources(np.array([99, 0.01, 5]), alive, 1, rng) for _ in range(100)])
    assert [set(column) for column in drawn.T] == [{1, 2}, {1}, {2}]


def test_walkers_copy_at_the_published_rate():
    virtual_rewards = np.repeat([2.0, 3.0], 20_000)
    sources = draw_sources(virtual_rewards, np.ones(40_000, bool), -1, np.random.default_rng(0))
    copied = sources != np.arange(40_000)
    # Half of the companions are better, and then the chance is (3 - 2) / 2.
    assert copied[:20_000].mean() == pytest.approx(0.25, abs=0.01)
    assert not copied[20_000:].any()


class Doubling(sv.Critic):
    def calculate(self, batch_size, model_states, env_states, walkers_states):
        return sv.States(batch_size, critic_score=2.0)


@pytest.mark.parametrize("minimize", [False, True])
def test_virtual_reward_by_hand(minimize):
    states = sv.StatesWalkers(2, cum_rewards=[0, 10], distances=[4, 2])
    rules = sv.Walkers(2, reward_scale=2, distance_scale=3, critic=Doubling(), minimize=minimize)
    rules.score(Population(sv.StatesEnv(2), sv.StatesModel(2), states))
    low, high = math.exp(-1), 1 + math.log(2)
    first, second = (high, low) if minimize else (low, high)
    assert states.virtual_rewards == pytest.approx([2 * first**2 * high**3, 2 * second**2 * low**3])


@quick
@given(st.integers(0, 2**32))
def test_pruning_keeps_exactly_the_lines_in_use(seed):
    rng, tree = np.random.default_rng(seed), Tree()
    nodes, lines = np.full(4, ROOT), [()] * 4
    for epoch in range(25):
        sources, actions = rng.integers(4, size=4), 4 * epoch + np.arange(4)
        nodes = tree.add(nodes[sources], action=actions)
        lines = [(*lines[source], action) for source, action in zip(sources, actions, strict=True)]
        if epoch % 6 == 0:
            tree.prune(nodes)
    assert [tuple(tree.path(node)["action"]) for node in nodes] == lines
    assert len(tree) == 1 + len({action for line in lines for action in line})


@pytest.mark.parametrize(
    ("winner", "loser"),
    [
        (Line(10, 5, True), Line(5, 99, False)),  # A gain counts, even if it ends the game.
        (Line(10, 9, False), Line(10, 5, False)),
        (Line(-50, 99, False), Line(0, 0, False)),  # Standing at the start is no result.
        (Line(-80, 80, True), Line(-30, 30, False)),  # Nor is stopping short of the goal.
        (Line(-80, 80, True), Line(-99, 99, False)),
        (Line(0, 99, False), Line(0, 50, True)),
        (Line(-70, 70, True), Line(-80, 80, True)),
    ],
)
def test_which_line_is_the_result(winner, loser):
    assert winner.beats(loser)
    assert not loser.beats(winner)
