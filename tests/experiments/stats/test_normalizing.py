import gymnasium
import pandas as pd
import pytest

import swarm_viz as sv
from tests.experiments.test_compare import compare
from tests.support.corridor import Corridor

normalize = sv.stats.normalize


def test_random_play_is_0_and_a_human_1_in_any_spelling():
    games = ["Ms. Pac-Man", "ALE/MsPacman-v5", "PongNoFrameskip-v4", "pong"]
    table = pd.DataFrame({"game": games, "best_reward": [307.3, 6951.6, -20.7, 14.6]}, [0] * 4)
    assert normalize(table)["normalized"].tolist() == [0, 1, 0, 1]
    assert "normalized" not in table


@pytest.mark.parametrize(
    ("game", "human"),
    [("Robot Tank", 11.9), ("atari_pong", 14.6), ("Atari/Pong", 14.6), ("Up'n Down", 11693.2)],
)
def test_the_names_of_papers_and_other_libraries_are_read(game, human):
    table = pd.DataFrame({"game": [game], "best_reward": [human]})
    assert normalize(table)["normalized"].tolist() == [1]


def test_the_run_tells_the_game_whatever_its_label():
    games = {
        "Pong": "Boxing",
        "wrapped": lambda: sv.make_atari("BoxingNoFrameskip-v4"),
        "own": lambda: gymnasium.Wrapper(sv.make_atari("BoxingNoFrameskip-v4")),
    }
    table = normalize(compare(games=games, seeds=1, max_frames=20, n_walkers=2))
    assert table["normalized"].tolist() == pytest.approx(list((table["best_reward"] - 0.1) / 12))
    with pytest.raises(ValueError, match="No human score is known for 'Pong'"):
        normalize(compare(games={"Pong": Corridor}, seeds=1))


def test_another_mode_or_start_has_no_human_score():
    game = sv.AtariEnvironment("Pong")
    game.reset(seed=0)
    state = game.step(0, dt=50).state
    for task, options, words in [
        (sv.AtariEnvironment("Pong", difficulty=1), {}, "difficulty=1"),
        ("Pong", {"start": state}, "a start of their own"),
    ]:
        table = compare(games={"Pong": task}, seeds=1, max_frames=20, n_walkers=2, **options)
        with pytest.raises(ValueError, match=words):
            normalize(table)
        assert normalize(table, {"Pong": (-20, 20)})["normalized"].tolist() == [0.5]


def test_own_references_may_stand_beside_human_ones():
    table = pd.DataFrame({"game": ["my maze", "f", "Boxing"], "best_reward": [15, 2, 12.1]})
    reference = {"MyMaze": (10, 30), "f": [10, 0], "Boxing": "human"}
    assert normalize(table, reference)["normalized"].tolist() == [0.25, 0.8, 1]


@pytest.mark.parametrize(
    ("reference", "error", "message"),
    [
        ("human", ValueError, "No human score"),
        ("humans", ValueError, "Did you mean 'human'"),
        ((0, 1), TypeError, "a dict like"),
        ({"Spere": (1, 0)}, ValueError, "lacks the game 'Sphere'"),
        ({"Sphere": 1}, ValueError, "a pair"),
        ({"Sphere": (1, 1)}, ValueError, "two different"),
        ({"Sphere": (0, 9)}, ValueError, r"was minimised.*\(9, 0\)"),
    ],
)
def test_bad_references(reference, error, message):
    table = compare("swarm", sv.Sphere(2), 1, minimize=True, max_frames=70)
    with pytest.raises(error, match=message):
        normalize(table, reference)
