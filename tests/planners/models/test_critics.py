import numpy as np
import pytest

import swarm_viz as sv
from tests.support.corridor import Corridor


def test_visits_are_counted_by_cell_and_the_dead_do_not_count():
    critic = sv.VisitCountCritic(cell_size=1, strength=1)
    states = sv.StatesEnv(4, observs=[[-0.0], [0.9], [1.5], [1.6]], oobs=[0, 0, 0, 1])
    scores = [critic.calculate(4, None, states, None).critic_score.tolist() for _ in range(2)]
    assert scores == [[1 / 2, 1 / 2, 1, 1], [1 / 4, 1 / 4, 1 / 2, 1 / 2]]


def test_visit_counts_make_a_swarm_cover_more_ground():
    def cells(strength):
        critic = sv.VisitCountCritic(strength=strength)
        flat = sv.Function(lambda x: np.zeros(len(x)), [(0, 1)] * 2)
        options = {"n_walkers": 20, "max_epochs": 200, "seed": 0}
        sv.Swarm(flat, sv.NormalContinuous, critic=critic, **options).run()
        return critic.n_cells

    assert cells(1) > 1.2 * cells(0)


def test_a_critics_class_is_refused_at_once():
    with pytest.raises(TypeError, match=r"pass VisitCountCritic\(\)"):
        sv.Swarm(Corridor(), critic=sv.VisitCountCritic)
