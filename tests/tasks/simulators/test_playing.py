"""The one way to play a line again, and the one way to play at random."""

import numpy as np
import pytest
from gymnasium import spaces

import swarm_viz as sv
from swarm_viz.tasks.simulators.batches import Move
from swarm_viz.tasks.simulators.playing import EVERY_STEP, RandomPlayer, play_line, start_mask
from swarm_viz.tasks.workers.heartbeat import listening


class Tally(sv.Simulator):
    """It ends after ten steps, allows no action twice in a row if asked, and notes its seeds."""

    action_space = spaces.Discrete(3)

    def __init__(self, clone_seeds=True, gives_masks=False):
        self.clone_seeds = clone_seeds
        self.gives_masks = gives_masks
        self.seeds = []
        self.restart(0)

    def restart(self, seed):
        self.time = 0
        self.start_info = {"action_mask": [0, 0, 1]} if self.gives_masks else {}
        return self.time

    def advance(self, action):
        self.time += 1
        info = {"action_mask": np.arange(3) != action} if self.gives_masks else {}
        return self.time, 1.0, self.time == 10, False, info

    def get_state(self):
        return self.time

    def set_state(self, state):
        self.time = state

    def reseed(self, seed):
        self.seeds.append(seed)


LINE = [Move(None, 0, 7, noise=11), Move(None, 1, 7, noise=12), Move(None, 2, 7, noise=13)]


@pytest.mark.parametrize(
    ("looks", "times"), [(1, [7, 10]), (3, [2, 4, 7, 9, 10]), (EVERY_STEP, list(range(1, 11)))]
)
def test_a_line_is_seen_as_often_as_asked_until_its_episode_ends(looks, times):
    seen = list(play_line(Tally(), LINE, looks=looks))
    assert [played.observation for played in seen] == times
    assert sum(played.points for played in seen) == sum(played.frames for played in seen) == 10
    assert [played.is_over for played in seen] == [time == 10 for time in times]


@pytest.mark.parametrize(
    ("clone_seeds", "reseed", "seeds"),
    [(True, None, []), (False, None, [11, 12]), (True, True, [11, 12]), (False, False, [])],
)
def test_each_move_gets_its_luck_once(clone_seeds, reseed, seeds):
    tally = Tally(clone_seeds)
    list(play_line(tally, LINE, looks=EVERY_STEP, reseed=reseed))
    assert tally.seeds == seeds


def test_a_long_replay_shows_that_it_is_alive():
    beats = []
    with listening(lambda: beats.append(1)):
        list(play_line(Tally(), LINE))
    assert len(beats) == 2


def test_a_simulator_that_writes_into_its_action_leaves_the_move_alone():
    class Eraser(Tally):
        action_space = spaces.Box(0, 1, (2,))

        def advance(self, action):
            action[:] = 0
            return super().advance(action)

    (played,) = play_line(Eraser(), [Move(None, np.ones(2), 1)])
    assert played.move.action.tolist() == [1, 1]


def test_random_play_obeys_masks_and_repeats_with_its_seed():
    def actions(seed):
        tally = Tally(gives_masks=True)
        play = RandomPlayer(tally.action_space, seed).play(tally, range(50), start_mask(tally))
        return [played.move.action for played in play]

    first = actions(0)
    assert (len(first), first[0]) == (10, 2)
    assert np.diff(first).all()
    assert actions(0) == first != actions(1)
