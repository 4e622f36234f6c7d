"""The exercises, as the notebooks have them: each solution passes, and each slip is named."""

import ast
import re

import nbformat
import pytest

from scripts.refresh_notebooks import NOTEBOOKS
from swarm_viz import course
from swarm_viz.course.checks import CHECKS


def exercise_of(path):
    """Return a notebook's imports and definitions, the stub among them, and its solution."""
    cells = nbformat.read(path, 4).cells
    code = ast.parse("\n".join(cell.source for cell in cells if cell.cell_type == "code"))
    kinds = ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef
    (hidden,) = [cell.source for cell in cells if cell.source.startswith("<details>")]
    solution = re.search(r"```python\n(.*?)```", hidden, re.S)[1]
    definitions = [ast.unparse(node) for node in code.body if isinstance(node, kinds)]
    return ast.parse(solution).body[0].name, ("\n".join(definitions), solution)


EXERCISES = dict(map(exercise_of, NOTEBOOKS))

# The exercise, a part of its solution, what a student might write instead, and the check's words.
SLIPS = [
    ("opening", "return sv", "sv", "should return the Run"),
    ("opening", "60 * seconds", "seconds", "max_episode_frames is 5"),
    ("opening", "20 * frames", "frames", "not 300"),
    ("opening", "seed=0, ", "", "Pass a seed"),
    ("opening", "(game, max", "('Pong', max", "played Pong"),
    ("opening", "(game, max", "('Qbert', max", "asked for Boxing"),
    ("opening", "60 * seconds", "300", "max_episode_frames is 300"),
    ("nearest", "np.fill_diagonal(gaps, np.inf)", "", "its own neighbour"),
    ("nearest", "gaps[:, alive]", "gaps", "Dead walkers"),
    ("nearest", "axis=2)", "axis=2) ** 2", "squares"),
    ("nearest", "axis=2)", "ord=1, axis=2)", "straight line"),
    ("nearest", ".min(axis=1)", "", "shape (9, 6)"),
    ("nearest", ".min(", ".argmin(", "from argmin"),
    ("nearest", ".min(", ".max(", "not the max"),
    ("nearest", "gaps[:, alive].min", "np.nan_to_num(gaps, posinf=0)[:, alive].max", "largest"),
    ("nearest", "np.inf", "np.nan", "NaN"),
    ("nearest", "np.inf", "20", "should get"),
    ("nearest", ", alive]", ", ~alive]", "to the dead"),
    ("nearest", "    gaps = ", "    points *= 2; gaps = ", "should get"),
    ("nearest", "    gaps = ", "    alive[:] = True; gaps = ", "Dead walkers"),
    ("nearest", "np.fill_diagonal(gaps, np.inf)", "gaps[gaps == 0] = np.inf", "at one point"),
    ("resample", ", p=weights / weights.sum()", "", "ignores the weights"),
    ("resample", "return", "weights = weights.astype(int); return", "whole numbers"),
    ("resample", "return", "weights = weights - weights.min(); return", "smallest weight"),
    ("resample", "return", "weights = np.sort(weights); return", "sorts the weights"),
    ("resample", "return", "weights = weights + 0.25; return", "adds something"),
    ("resample", "return", "weights = weights + 0.001; return", "adds something"),
    ("resample", "return", "weights = weights**2; return", "squares"),
    ("resample", "size=len(weights)", "size=6", "4 indices for 4 weights"),
    ("resample", "choice(len(weights)", "choice(6", "For [0.0, 3.0, 0.0, 0.5], it raises"),
    ("resample", "rng.choice", "np.random.default_rng(0).choice", "Every seed gives the same"),
    ("resample", "rng.choice", "np.random.default_rng().choice", "draw from rng"),
    ("resample", "choice(len(weights)", "choice(weights", "indices from 0 to 5"),
    ("scales", "(0.3, 2)", "(2, 0.5)", "explore more"),
    ("scales", "< 1.5", "<= 1", "still the low hill"),
    ("scales", "0.3", "-0.3", "from 0 up"),
    ("scales", "(2, 0.5)", "(0.3, 2)", "gather there"),
    ("deal", "rng.permutation(n_actions)", "np.arange(n_actions)", "only child"),
    ("deal", "rng.permutation(n_actions)", "rng.integers(n_actions, size=9)", "repeated too soon"),
    ("deal", "return actions", "return actions + 1", "from 0 to 2"),
    ("deal", "permutation(n_actions)", "permutation(3)", "from 0 to 1"),
    ("deal", "rng.perm", "np.random.default_rng().perm", "draw from rng"),
    ("deal", "rng.perm", "__import__('copy').deepcopy(rng).perm", "anew for each family"),
    ("next_action", "start=place, ", "", "ship's place"),
    ("next_action", "max_frames=500", "max_frames=30", "dead end"),
    ("next_action", ".action[0]", ".action", "one action"),
    ("Corridor", "self.has_key and self.cell", "self.cell", "stay shut"),
    ("Corridor", "self.cell, self.has_key = state", "self.cell = state[0]", "still has a key"),
    ("Corridor", ", False, {}", "", "advance returns"),
    ("Corridor", "float(is_out)", "0.0", "should pay 1"),
    ("Corridor", "self.cell == 0", "self.cell == 1", "key lies in cell 0"),
    ("Corridor", "0), 10)", "0), 99)", "right in cell 10"),
    ("Corridor", "self.cell == 10", "self.cell == 9", "10 right should pay"),
    ("Corridor", "float(is_out)", "float(self.has_key)", "Only the door pays"),
    ("Corridor", "is_out, False", "False, is_out", "no time limit"),
    ("Corridor", "3, False", "3, getattr(self, 'has_key', False)", "put the key back"),
    ("Corridor", "return self.cell, self", "return self.cel, self", "raises AttributeError"),
    ("Corridor", "-1), 0), 10)", "-1), -99), 10)", "should change nothing"),
    ("VariedBeam", "walkers.take(firsts)", "firsts", "should return walkers"),
    ("VariedBeam", "argsort(-", "argsort(", "Keep the richest"),
    ("VariedBeam", "take(firsts)", "take(np.arange(walkers.n)[:30])", "share a place"),
    ("VariedBeam", "take(firsts)", "take(firsts[:10])", "drops places"),
    ("VariedBeam", "take(firsts)", "take(np.sort(firsts)[: self.width])", "drops places"),
    ("VariedBeam", "observs,", "observs[:, 1],", "drops places"),
    ("bonus", " + speed**2 / 2", "", "speed weigh"),
    ("bonus", "return", "return 0 * speed + 0 * position #", "the same"),
    ("bonus", "return", "return -speed**2 #", "change the sign"),
    ("bonus", "speed**2", "np.where(speed < 0, np.nan, speed)", "NaN"),
    ("bonus", "0.0025", "-0.0025", "on either slope"),
    ("bonus", "return", "", "returns nothing"),
    ("crowding", "return -", "return ", "change the sign"),
    ("crowding", "k=1", "k=0", "with itself"),
    ("crowding", ".min()", ".max()", "largest distance"),
    ("crowding", "k=1", "k=2", "every pair"),
    ("crowding", "reshape(5, 2)", "reshape(2, 5).T", "come in pairs"),
    ("crowding", "np.triu_indices(5, k=1)", "gaps > 0", "at one place"),
    ("crowding", "axis=2)", "axis=2) ** 2", "square"),
    ("interquartile_mean", "ordered[quarter:-quarter]", "ordered", "plain mean"),
    ("interquartile_mean", "quarter:-quarter", "5:7", "the median"),
    ("interquartile_mean", "sorted(", "list(", "Sort all"),
    ("interquartile_mean", "scores.size // 4", "3", "lowest 5 and the highest 5"),
    ("interquartile_mean", "scores.size // 4", "len(scores)", "of these 20 runs"),
    ("pump", "2, 0)", "1, -1)", "not -1"),
    ("pump", "2, 0)", "2, 2)", "one action"),
    ("pump", "observs[:, 5]", "observs[:, 5] * 0 + observs[0, 5]", "own row"),
    ("pump", "2, 0)", "0, 2)", "push with the swing"),
    ("gaps", '"epoch"', '"island"', "each of 2 epochs"),
    ("gaps", "scores.min()", "scores.mean()", "over the mean"),
    ("gaps", "scores.min()", "scores.last()", "should give"),
    ("gaps", "scores.max() - scores.min()", "scores.min() - scores.max()", "negative"),
]


def verdict(name, answer, capsys):
    names = {"__name__": "__main__"}
    exec(f"{EXERCISES[name][0]}\n{answer}", names)
    course.check(names[name])
    return capsys.readouterr().out


def test_each_check_has_one_exercise_and_a_slip():
    assert len(EXERCISES) == len(NOTEBOOKS)
    assert set(CHECKS) == set(EXERCISES) == {slip[0] for slip in SLIPS}


@pytest.mark.parametrize("name", EXERCISES)
def test_the_stub_waits_and_the_solution_passes(name, capsys):
    assert verdict(name, "", capsys) == f"Your turn: {name} is not written yet.\n"
    assert verdict(name, EXERCISES[name][1], capsys).startswith("✓ ")


@pytest.mark.parametrize(("name", "right", "wrong", "words"), SLIPS)
def test_a_slip_is_named(name, right, wrong, words, capsys):
    solution = EXERCISES[name][1]
    assert solution.count(right) == 1
    said = verdict(name, solution.replace(right, wrong), capsys)
    assert said.startswith("✗ ") and words in said


SYSTEMATIC = """
def resample(weights, rng):
    weights /= weights.sum()
    n = len(weights)
    return np.searchsorted(np.cumsum(weights), (rng.random() + np.arange(n)) / n)
"""
IN_A_LOOP = """
def nearest(points, alive):
    points[~alive] = 1e9
    return [min(np.hypot(*(p - q)) for j, q in enumerate(points) if j != i)
            for i, p in enumerate(points)]
"""
SHARED_LIST = """
class Corridor(Corridor):
    def get_state(self):
        return vars(self)

    def set_state(self, state):
        vars(self).update(state)
"""


@pytest.mark.parametrize(("name", "answer"), [("resample", SYSTEMATIC), ("nearest", IN_A_LOOP)])
def test_other_right_answers_pass_even_if_they_change_their_arguments(name, answer, capsys):
    assert verdict(name, answer, capsys).startswith("✓ ")


def test_a_state_that_is_no_copy_is_named(capsys):
    assert "a copy?" in verdict("Corridor", EXERCISES["Corridor"][1] + SHARED_LIST, capsys)


def test_the_scales_of_the_solution_escape_when_used_as_the_lesson_says():
    names = {}
    exec(EXERCISES["scales"][1], names)
    swarm = course.swarm_on_the_low_hill(max_epochs=300, seed=0)
    for report in swarm:
        reward_scale, distance_scale = names["scales"](report.best_reward)
        swarm.steer(reward_scale=reward_scale, distance_scale=distance_scale)
    assert report.mean_reward > 1.5


def test_an_unknown_answer_or_figure_is_refused_with_the_known_ones():
    with pytest.raises(ValueError, match="Did you mean 'nearest'"):
        course.check(type("neerest", (), {}))
    with pytest.raises(TypeError, match=r"check\(nearest\)"):
        course.check("nearest")
    with pytest.raises(ValueError, match="relativize"):
        course.figure("relativity")
