"""The reasons that the default planners give are those that they act on."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

import swarm_viz as sv
from swarm_viz.planners.control import decisions as control
from swarm_viz.planners.default import decisions
from swarm_viz.planners.default.route import time_of
from swarm_viz.planners.default.setbacks import Setbacks
from swarm_viz.planners.default.walkers import FrugalWalkers
from tests.planners.default.test_frugal import World, group, poisoned_bait, tuned, walk
from tests.planners.default.test_frugal_anytime import Limbo
from tests.planners.default.test_frugal_survival import Ambush
from tests.planners.test_control import Cart

ONE = {"seed": 0, "workers": 1}


def made_by(planner):
    return Counter(decision for report in planner for decision in report.decisions)


@pytest.mark.parametrize(
    "make",
    [
        lambda: sv.FrugalSwarm("Breakout", max_frames=12_000, **ONE),
        lambda: sv.FrugalSwarm("CartPole-v1", n_walkers=3, max_frames=1_500, **ONE),
        lambda: sv.ControlSwarm(Cart(), max_frames=10_000, max_episode_frames=100, **ONE),
    ],
    ids=["lives", "falls", "control"],
)
def test_every_walker_has_a_decision_that_the_next_epoch_bears_out(make):
    planner, parents_and_reports = make(), []
    for report in planner:
        tree, nodes = planner.search.tree, report.population.walkers_states.nodes
        parents_and_reports.append((set(tree["parent"][tree.rows(nodes)]), report))
    # In the last epoch, the budget leaves some walkers unmoved.
    for (_, report), (parents, _) in pairwise(parents_and_reports[:-1]):
        states = report.population.walkers_states
        whats = np.array([decision.what for decision in report.decisions])
        goes_on = np.isin(whats, ["stayed", "played on"])
        assert not parents & set(states.nodes[~goes_on])
        assert bool(parents & set(states.nodes)) == goes_on.any()
        assert (states.sources[goes_on] == np.flatnonzero(goes_on)).all()


def test_a_walker_is_killed_for_a_life_or_a_rare_penalty():
    def fine(time, x, action):
        return x + action, -1.0 if (time, action) == (10, 0) else 1.0, False

    assert made_by(sv.FrugalSwarm(World(fine), max_epochs=12, **ONE))[decisions.LOST_POINTS]
    run = sv.FrugalSwarm("Breakout", max_frames=12_000, **ONE).run()
    killed = run.moves.query("decision == 'killed'")
    assert set(killed["outcome"]) == {"lost_life"}
    assert set(killed["reason"]) == {decisions.LOST_LIFE.why}


def test_twins_and_suspects_have_their_own_reasons():
    swarm = group([[0], [40], [80], [80], [120], [160]], rewards=np.array([9, 0, 5, 4, 3, 1.0]))
    swarm.walkers_states.update(danger=np.array([50, 50, 0, 0, 0, 0]), unjudged=1)
    walkers, random_state = FrugalWalkers(swarm.n), np.random.default_rng(0)
    walkers.target_size = 4
    walkers.measure(swarm, random_state)
    walkers.score(swarm)
    walkers.choose(swarm, random_state)
    nobody = np.zeros(swarm.n, bool)
    masks = decisions.while_some_live(swarm, ~nobody, Setbacks(nobody, nobody, nobody), walkers)
    firsts = [
        next(each for each, mask in masks.items() if np.broadcast_to(mask, swarm.n)[row])
        for row in range(swarm.n)
    ]
    assert firsts == [
        *(decisions.WAITS, decisions.SUSPECT, decisions.AMONG_THE_BEST, decisions.TWIN),
        *(decisions.AMONG_THE_BEST, decisions.AMONG_THE_WORST),
    ]


def test_other_rules_for_cloning_get_no_reasons_but_those_for_a_death():
    planner = sv.FrugalSwarm(World(walk), walkers=sv.Walkers, max_epochs=5, **ONE)
    assert set(made_by(planner)) == {None}


@pytest.mark.parametrize(
    ("takes_a_life", "decision"),
    [(True, decisions.PLAYED_ON), (False, decisions.REWOUND_FOR_POINTS)],
)
def test_a_setback_for_all_is_one_decision(takes_a_life, decision):
    *_, ambushed = sv.FrugalSwarm(Ambush(takes_a_life), max_epochs=20, **ONE)
    assert set(ambushed.decisions) == {decision}


def test_a_setback_is_accepted_on_an_earlier_try_that_scored_more():
    def toll(time, x, action):
        x = (x * 31 + action + 7) % 100_003
        return x, -1.0 if time % 20 == 19 else (x * x % 101) / 100, False

    reports = list(sv.FrugalSwarm(World(toll), n_walkers=2, max_epochs=400, **ONE))
    pairs = [pair for pair in pairwise(reports) if decisions.EARLIER_TRY in pair[0].decisions]
    assert pairs
    for dropped, after in pairs:
        assert time_of(after.population) == time_of(dropped.population) + 1


def hopeless(time, x, action):
    return action, 1.0, time == 3


@pytest.mark.parametrize(
    ("make", "decision"),
    [
        (lambda: sv.FrugalSwarm(World(hopeless), **ONE), decisions.REWOUND),
        (lambda: sv.FrugalSwarm(World(hopeless), **ONE), decisions.TOO_DEEP),
        (lambda: tuned(patience=50)(Limbo(), max_frames=2_000, **ONE), decisions.STALLED),
        (lambda: sv.FrugalSwarm("Acrobot-v1", max_frames=20_000, **ONE), decisions.OUTSCORED),
        (
            lambda: sv.FrugalSwarm(World(poisoned_bait), max_episode_frames=4, **ONE),
            decisions.EPISODE_OVER,
        ),
        (lambda: sv.ControlSwarm(Cart(), max_episode_frames=10, **ONE), control.EPISODE_OVER),
        (lambda: sv.ControlSwarm(Cart(), n_walkers=2, max_epochs=600, **ONE), control.REWOUND),
        (
            lambda: sv.ControlSwarm(Cart(), max_frames=30_000, max_episode_frames=600, **ONE),
            control.REHEARSAL_OVER,
        ),
    ],
    ids=lambda value: getattr(value, "why", ""),
)
def test_going_back_is_explained(make, decision):
    report = next(report for report in make() if decision in report.decisions)
    assert set(report.decisions) == {decision}


def test_the_control_swarm_keeps_its_elite_and_some_scouts():
    planner = sv.ControlSwarm(Cart(), n_walkers=30, max_epochs=5, **ONE)
    for report in planner:
        made = np.array(report.decisions)
        virtual_rewards = report.population.walkers_states.virtual_rewards
        assert set(made) == {control.ELITE, control.SCOUT, control.CLONED}
        assert sorted(virtual_rewards[made == control.ELITE]) == sorted(virtual_rewards)[-3:]
