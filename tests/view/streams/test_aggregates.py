"""streamz's windows and aggregates, drawn as curves, give what pandas gives."""

import threading
from itertools import pairwise
from operator import methodcaller

import holoviews as hv
import numpy as np
import pandas as pd
import pytest
import streamz.dataframe

import swarm_viz as sv
from swarm_viz.streams import row_stream
from swarm_viz.view.streams.rows import PointsPipe, example_of
from tests.support.corridor import Corridor

pytestmark = pytest.mark.filterwarnings("error:A branch of the stream failed")

ENDS = [0, 1, 2, 7, 7, 10, 16]  # One batch is empty, and one ends with a missing value.
TABLE = pd.DataFrame(
    {
        "a": [3, 1, 4, 1, 5, 9, np.nan, 2, 6, 5, 3, 5, 8, 9, 7, 9],
        "k": [0, 0, 2, 1, 1, 2, 0, 1, 1, 2, 2, 0, 1, 0, 2, 1],
    }
).rename_axis("step")
VIEWS = {
    "table": lambda t: t,
    "column": lambda t: t.a,
    "derived": lambda t: (1 + t.a * t["k"]).cumsum() / 10,
    "filtered": lambda t: t[t.k > 0].a,  # Its first batches are empty.
}
PER_ROW = {
    **{name: methodcaller(name) for name in ("cumsum", "cumprod", "cummin", "cummax")},
    **{
        f"rolling {name}": lambda x, name=name: getattr(x.rolling(3), name)()
        for name in ("sum", "mean", "min", "max", "median", "std", "var", "count")
    },
    "rolling quantile": lambda x: x.rolling(3).quantile(0.25),
    **{
        f"ewm {name}": lambda x, name=name: x.ewm(**{name: 0.3 + 2 * (name != "alpha")}).mean()
        for name in ("com", "span", "halflife", "alpha")
    },
}
REDUCTIONS = {
    **{name: methodcaller(name) for name in ("sum", "count", "mean", "var", "std")},
    "var of all": methodcaller("var", ddof=0),
    "size": lambda x: x.size,
}


def new_stream():
    return row_stream({"a": float, "k": int}, index="step")


def emit(stream, table=TABLE):
    for start, end in pairwise(ENDS):
        stream.emit(table.iloc[start:end])


def follow(derived):
    """Return the pipe that `curve` would draw, which costs far less than the plot."""
    return PointsPipe().follow(derived, None, list(example_of(derived)))


def drawn(curve):
    lines = curve[()].traverse(specs=hv.Curve)
    return np.column_stack([lines[0].dimension_values(0), *(c.dimension_values(1) for c in lines)])


def points(table):
    return table.reset_index().to_numpy(float)


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_operations_with_a_result_per_row(view):
    stream = new_stream()
    pipes = {name: follow(operation(view(stream))) for name, operation in PER_ROW.items()}
    emit(stream)
    for name, operation in PER_ROW.items():
        np.testing.assert_allclose(pipes[name].data, points(operation(view(TABLE))), err_msg=name)


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize(
    ("over", "length", "names"),
    [
        (lambda x: x.window(n=4), 4, REDUCTIONS),
        (lambda x: x.expanding(), 99, REDUCTIONS),
        (lambda x: x, 99, ["sum", "count", "mean", "size"]),
    ],
    ids=["window", "expanding", "plain"],
)
def test_operations_with_a_result_per_batch(view, over, length, names):
    stream = new_stream()
    pipes = {name: follow(REDUCTIONS[name](over(view(stream)))) for name in names}
    emit(stream)
    for name, pipe in pipes.items():
        results = [REDUCTIONS[name](view(TABLE[:end]).tail(length)) for end in ENDS[1:]]
        expected = np.column_stack([np.subtract(ENDS[1:], 1), np.array(results, float)])
        np.testing.assert_allclose(pipe.data, expected, atol=1e-12, err_msg=name)


@pytest.mark.parametrize("name", ["sum", "count", "size", "mean", "var", "std"])
def test_groups_are_drawn_along_their_key(name):
    stream, reduce = new_stream(), methodcaller(name)
    pipes = [
        (follow(reduce(stream.groupby("k").a)), TABLE.groupby("k").a),
        (follow(reduce(stream.groupby("k"))), TABLE.groupby("k")),
        (follow(reduce(stream.groupby(stream.k % 2).a)), TABLE.groupby(TABLE.k % 2).a),
        (follow(reduce(stream.window(n=7).groupby("k").a)), TABLE.tail(7).groupby("k").a),
    ]
    emit(stream)
    for pipe, groups in pipes:
        np.testing.assert_allclose(pipe.data, points(reduce(groups)))


def test_curves_of_whole_tables_and_of_functions_of_a_window():
    stream = new_stream()
    counts = sv.plots.curve(stream.k.value_counts())
    last = sv.plots.curve(stream.window(n=4).full())
    doubled = sv.plots.curve(stream.a.window(n=4).apply(lambda rows: 2 * rows))
    rise = sv.plots.curve(stream.k.window(n=4).apply(lambda rows: rows.iloc[-1] - rows.iloc[0]))
    highest = sv.plots.curve(stream.expanding().apply(lambda rows: rows.max()))
    emit(stream)
    np.testing.assert_array_equal(drawn(counts), [[0, 5], [1, 6], [2, 5]])
    np.testing.assert_array_equal(drawn(last), points(TABLE.tail(4)))
    np.testing.assert_array_equal(drawn(doubled), points(2 * TABLE.a.tail(4)))
    assert drawn(rise)[:, 1].tolist() == [0, 0, -1, -1, 2, 0]
    assert drawn(highest)[[0, -1]].tolist() == [[0, 3, 0], [15, 9, 2]]
    assert [example_of(s).index.name for s in (stream.a.mean(), stream.sum())] == ["step"] * 2
    with pytest.raises(ValueError, match="one column of numbers to group by"):
        sv.plots.curve(stream.groupby(["k", "a"]).size())


def test_a_function_of_a_window_may_read_any_kind_of_column():
    stream = row_stream({"name": str, "won": bool})
    wins = stream[stream.won].window(n=2).apply(lambda rows: len(rows["name"].iloc[-1]))
    pipe = follow(wins)
    stream.emit(pd.DataFrame({"name": ["abc", "a"], "won": [True, False]}))
    assert pipe.data.tolist() == [[1, 3]]


def test_a_window_forgets_an_infinite_value_and_a_flat_curve_has_no_spread():
    stream = new_stream()
    mean = follow(stream.a.window(n=4).mean())
    flat = stream.k * 0 + (1e9 + 0.1)
    spreads = [follow(over.std()) for over in (flat.window(n=4), flat.expanding())]
    emit(stream, TABLE.replace({"a": {4: -np.inf}}))
    assert mean.data[-1, 1] == 8.25
    for spread in spreads:
        np.testing.assert_allclose(spread.data[1:, 1], 0, atol=1e-6)


def test_a_second_search_starts_every_operation_afresh(monkeypatch):
    monkeypatch.setattr("swarm_viz.view.streams.feed.BATCH_SECONDS", 0)
    feed = sv.Feed(Corridor(), n_walkers=4, max_epochs=8, seed=0)
    assert isinstance(feed.stream, streamz.dataframe.DataFrame)
    x = feed.stream.mean_reward
    operations = [
        lambda x: x.cummax(),
        lambda x: x.rolling(3).mean().cumsum(),
        lambda x: x.ewm(span=3).mean(),
    ]
    derived = [operation(x) for operation in operations]
    derived += [x.window(n=4).std(), x.expanding().var(), feed.stream.groupby("epoch").size()]
    for _ in range(2):
        curves = [sv.plots.curve(stream) for stream in derived]
        history = feed.run().history.set_index("epoch")
        column = history["mean_reward"]
        expected = [operation(column) for operation in operations]
        expected += [column.rolling(4, 1).std(), column.expanding().var(), column * 0 + 1]
        for curve, values in zip(curves, expected, strict=True):
            np.testing.assert_allclose(drawn(curve), points(values), atol=1e-12)
    assert feed.stream.example.empty


def test_a_users_own_accumulator_starts_afresh_too():
    def note(sizes, rows):
        sizes.append(len(rows))
        return sizes

    stream = new_stream()
    sizes = stream.stream.accumulate(note, start=[])
    uncopyable = stream.stream.accumulate(lambda lock, rows: lock, start=threading.Lock())
    for _ in range(3):
        stream.stream.runs += 1
        emit(stream)
        assert sizes.state == np.diff(ENDS).tolist()
    assert not uncopyable.state.locked()


def test_a_pipe_knows_the_search_of_its_stream():
    stream = new_stream()
    stream.stream.search = search = object()
    assert follow(stream.a.rolling(2).mean()).search is search
