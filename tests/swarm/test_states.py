import pickle
import sys

import numpy as np
import pytest

import swarm_viz as sv
from swarm_viz.swarm import checks
from swarm_viz.swarm.states import StatesWalkers, count_held_groups


def test_state_dict_declares_zeroed_fields():
    states = sv.States(3, {"xy": {"dtype": np.float32, "size": (2,)}, "k": {"dtype": int}})
    assert (states.n, states.xy.shape, states.xy.dtype) == (3, (3, 2), np.float32)
    assert states.k.tolist() == [0, 0, 0]


def test_whole_floats_fit_an_integer_field():
    states = sv.StatesModel(2).update(dt=np.array([3.0, 4.0]))
    assert states.dt.tolist() == [3, 4]
    assert states.dt.dtype == np.int64


@pytest.mark.parametrize(
    ("dtype", "value"),
    [(int, 0.5), (int, np.nan), (np.uint8, 300), (np.uint8, -1), (bool, 2), (np.float32, 1e300)],
)
def test_a_lossy_cast_is_refused_and_changes_nothing(dtype, value):
    states = sv.States(2, {"x": {"dtype": dtype}}, y=[1, 2])
    with pytest.raises(ValueError, match="'x' holds"):
        states.update(y=[5, 6], x=[0, value])
    assert states.y.tolist() == [1, 2]


def test_a_wrong_length_names_both_shapes():
    with pytest.raises(ValueError, match=r"\(3,\).*\(2,\)"):
        sv.States(3, x=[1, 2])


def test_a_missing_field_gets_a_suggestion():
    with pytest.raises(AttributeError, match="Did you mean 'rewards'"):
        _ = sv.StatesEnv(1).reward


def test_a_field_cannot_hide_a_method():
    with pytest.raises(ValueError, match="reserved"):
        sv.States(1, update=[1])


def test_take_copies_every_field_also_new_and_ragged_ones():
    states = sv.StatesEnv(2, states=[np.zeros(3), np.ones(5)])
    states.mine = [10, 20]
    taken = pickle.loads(pickle.dumps(states.take([1, 1, 0])))
    assert taken.mine.tolist() == [20, 20, 10]
    assert [len(state) for state in taken.states] == [5, 5, 3]


def test_concat_fills_missing_fields_with_zeros():
    joined = sv.States.concat([sv.States(1, a=[1]), sv.States(2, a=[2, 3], b=[4, 5])])
    assert (joined.a.tolist(), joined.b.tolist()) == ([1, 2, 3], [0, 4, 5])


def test_bounds_are_inclusive_and_may_be_flat():
    bounds = sv.Bounds(high=[1, 5], low=[-1, 5])
    assert bounds.contains([[1, 5], [-1, 5], [0, 5.1]]).tolist() == [True, True, False]
    assert bounds.contains(bounds.sample(50, np.random.default_rng(0))).all()
    assert bounds.clip([[9, 0]]).tolist() == [[1, 5]]


def test_integer_bounds_reach_their_top():
    drawn = sv.Bounds(1, 0, shape=1, dtype=int).sample(50, np.random.default_rng(0))
    assert set(drawn.ravel()) == {0, 1}


def test_swapped_bounds_say_which_comes_first():
    with pytest.raises(ValueError, match="first argument is high"):
        sv.Bounds(-1, 1)


@pytest.mark.parametrize("value", [100_000, 1e5, np.int32(100_000), np.float64(1e5)])
def test_whole_numbers_come_in_many_forms(value):
    assert checks.whole_number("n", value) == 100_000


@pytest.mark.parametrize("value", [2.5, -1, "7", True, None, np.nan, np.inf])
def test_other_values_are_named_in_the_error(value):
    with pytest.raises((TypeError, ValueError)) as error:
        checks.whole_number("n", value)
    assert repr(value) in str(error.value)


def test_a_malformed_declaration_or_edge_shows_the_right_form():
    with pytest.raises(TypeError, match="must be like"):
        sv.States(2, {"x": int})
    with pytest.raises(ValueError, match="open side as inf"):
        sv.Bounds(high=None, low=0)


def test_a_mask_takes_the_marked_rows():
    states = sv.States(3, x=[5, 6, 7])
    assert states.take(states.x > 5).x.tolist() == [6, 7]
    assert states.take([]).n == 0
    assert states.take(2).x.tolist() == [7]
    with pytest.raises(IndexError, match="3"):
        states.take([True, False])


def test_freeing_walkers_runs_no_python_code_that_could_swallow_an_interrupt():
    walkers = StatesWalkers(3)
    held = count_held_groups()
    calls = []
    sys.setprofile(lambda frame, event, _: calls.append(event) if event == "call" else None)
    del walkers
    sys.setprofile(None)
    assert calls == []
    assert count_held_groups() < held
