import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, iterate
from hypothesis import given, settings
from hypothesis import strategies as st

import swarm_viz as sv
from swarm_viz.tasks.simulators.differences import difference
from swarm_viz.tasks.simulators.encoding import encoder_for, numbers_in

SCREEN = spaces.Box(0, 255, (210, 160, 3), np.uint8)
RAM = spaces.Box(0, 255, (128,), np.uint8)

leaves = st.one_of(
    st.builds(spaces.Discrete, st.integers(1, 5), start=st.integers(-3, 3)),
    st.sampled_from([[2, 3], [[2, 3], [1, 4]]]).map(spaces.MultiDiscrete),
    st.integers(1, 3).map(spaces.MultiBinary),
    st.sampled_from([(), (1,), (2, 3)]).map(lambda shape: spaces.Box(-2, 3, shape)),
    st.just(RAM),
)
nested = st.recursive(
    leaves,
    lambda inner: (
        st.lists(inner, max_size=3).map(spaces.Tuple)
        | st.dictionaries(st.sampled_from("abc"), inner).map(spaces.Dict)
    ),
    max_leaves=6,
)


def made_for(space, options=None):
    return sv.get_preprocessor(space)(space, options)


@given(nested)
@settings(max_examples=60, derandomize=True, deadline=None)
def test_results_lie_in_the_declared_space_and_unpack_undoes_them(space):
    preprocessor = made_for(space)
    space.seed(0)
    observations = [space.sample() for _ in range(3)]
    batch = preprocessor.transform_batch(observations)
    assert batch.shape == (3, *preprocessor.shape)
    assert batch[0].size == preprocessor.size
    assert preprocessor.transform(observations[0]) in preprocessor.observation_space
    assert difference("", observations, preprocessor.unpack(batch)) is None


def test_one_hot_vectors():
    assert made_for(spaces.Discrete(3, start=-1)).transform(0).tolist() == [0, 1, 0]
    assert made_for(spaces.MultiDiscrete([2, 3])).transform([1, 0]).tolist() == [0, 1, 1, 0, 0]


def test_a_dict_is_flattened_in_the_spaces_order():
    space = spaces.Dict([("b", spaces.Discrete(2)), ("a", spaces.Box(0, 9, (1,)))])
    assert made_for(space).transform({"a": [7], "b": 0}).tolist() == [1, 0, 7]


def test_ram_does_not_wrap_around():
    ram = np.array([0, 128, 255, 64] * 32, np.uint8)
    assert made_for(RAM).transform(ram)[:4].tolist() == [-1, 0, 127 / 128, -0.5]


def test_a_screen_is_cropped_scaled_and_within_its_declared_range():
    screen = np.zeros(SCREEN.shape, np.uint8)
    screen[25:105] = 255
    default = made_for(SCREEN)
    result = default.transform(screen)
    assert result.shape == default.shape == (84, 84, 3)
    assert (result[:42] == default.observation_space.high.max()).all()
    assert (result[42:] == default.observation_space.low.min()).all()
    grey = made_for(SCREEN, {"dim": 2, "grayscale": True, "zero_mean": False})
    assert grey.transform(screen).tolist() == [[[1], [1]], [[0], [0]]]
    assert grey.unpack(grey.transform(screen)).ravel().tolist() == [255, 255, 0, 0]


def test_minigrids_mission_is_left_out_and_its_symbols_are_not_scaled():
    pytest.importorskip("minigrid", reason="the 'envs' extra is not installed")
    env = sv.GymEnvironment("MiniGrid-Empty-5x5-v0")
    _, seen = env.reset(0)
    assert env.encode(seen).tolist() == [1, 0, 0, 0, *seen["image"].ravel()]


def test_a_registered_preprocessor_also_serves_parts_and_distances():
    class Halved(sv.Preprocessor):
        defaults = {"divisor": 2}  # noqa: RUF012

        def transform(self, observation):
            return super().transform(observation) / self.options["divisor"]

    box = spaces.Box(0, 9, (1,))
    undo = sv.register_preprocessor(spaces.Box, Halved)
    try:
        assert made_for(spaces.Tuple([box]), {"divisor": 4}).transform(([8],)).tolist() == [2]
        assert encoder_for(box)([8]).tolist() == [4]
        with pytest.raises(NotImplementedError, match="no inverse"):
            made_for(box).unpack([1])
    finally:
        undo()
    assert sv.get_preprocessor(box) is sv.Preprocessor


def test_observations_without_a_space_still_have_distances():
    assert numbers_in({"b": (1, [2.5]), "a": np.eye(2), "c": None}).tolist() == [1, 0, 0, 1, 1, 2.5]
    assert numbers_in("x.o").tolist() == numbers_in("x.o").tolist() != numbers_in("xo.").tolist()
    assert encoder_for(spaces.Discrete(10**9))(7).tolist() == [7]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: made_for(spaces.Discrete(3)).transform(-1), "-1 is not in Discrete"),
        (lambda: made_for(spaces.Discrete(3)).transform(0.5), "is not in"),
        (lambda: made_for(RAM).transform(np.zeros(5)), r"shape \(128,\), found \(5,\)"),
        (lambda: made_for(RAM).unpack(np.zeros((2, 5))), r"shape \(128,\)"),
        (lambda: made_for(spaces.Dict(a=RAM)).transform({"b": 1}), r"\['a'\], found \['b'\]"),
        (lambda: made_for(SCREEN, {"greyscale": True}), "Did you mean 'grayscale'"),
        (lambda: made_for(SCREEN, {"dim": 0}), "dim must be at least 1"),
        (lambda: sv.get_preprocessor("Pong"), "Expected a Gymnasium space"),
        (lambda: sv.register_preprocessor(spaces.Box, len), "subclass of Preprocessor"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize("n", [1, 2, 3])
def test_a_vector_envs_batch_is_read_part_by_part(n):
    pair = spaces.Tuple([spaces.Discrete(3), spaces.Discrete(3)])
    for space in (pair, spaces.Dict(pair=pair, speed=spaces.Box(0, 1, (2,)))):
        batched = batch_space(space, n)
        batched.seed(0)
        batch, preprocessor = batched.sample(), made_for(space)
        expected = [preprocessor.transform(row) for row in iterate(batched, batch)]
        np.testing.assert_array_equal(preprocessor.transform_batch(batch), expected)
    with pytest.raises(ValueError, match="equally long"):
        made_for(pair).transform_batch((np.zeros(n), np.zeros(n + 1)))


def test_input_of_the_wrong_kind_is_named():
    with pytest.raises(TypeError, match="found None"):
        made_for(spaces.Discrete(3)).transform(None)
    with pytest.raises(TypeError, match="options must be a dict"):
        made_for(SCREEN, 42)
