"""Every aggregate gives what pandas gives, for any values and however they are batched."""

from itertools import pairwise
from operator import methodcaller

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import swarm_viz as sv
from swarm_viz.streams import row_stream
from tests.support.corridor import Corridor

pytestmark = pytest.mark.filterwarnings(
    "error:A branch of the stream failed", "ignore:invalid value encountered in accumulate"
)

METHODS = [
    *map(methodcaller, ("sum", "count", "mean", "var", "std", "min", "max", "median")),
    methodcaller("std", ddof=0),
    methodcaller("var", ddof=2),
]
VIEWS = [lambda t: t, lambda t: t.a, lambda t: t[t.k > 0].a]
PER_ROW = [
    *map(methodcaller, ("cumsum", "cumprod", "cummin", "cummax", "reset_index")),
    lambda x: x.ewm(span=3).mean(),
    lambda x: x.ewm(alpha=1).mean(),
    lambda x: x.rolling(4, min_periods=2).quantile(0.3, interpolation="lower"),
    lambda x: x.rolling(2).aggregate(["min", "sum"]),
]
ROLLING = [(3,), (3, 1), (np.int64(4), 0), (1,), ("3s",), ("4s", 2)]
# How to take a window of a stream, and of all rows so far.
WINDOWS = [
    (lambda x: x, lambda t: t),
    (methodcaller("expanding"), lambda t: t),
    (methodcaller("window", n=3), methodcaller("tail", 3)),
    (methodcaller("window", value="3s"), lambda t: t[t.index > t.index.max() - pd.Timedelta("3s")]),
]
GROUPS = [
    lambda t: t.groupby("k"),
    lambda t: t.groupby("k").a,
    lambda t: t.groupby(t.k % 2)[["a"]],
    lambda t: t.a.groupby(t.k),
    lambda t: t.groupby(["k", t.a > 2]).a,
]

seeded = settings(max_examples=4, deadline=None, derandomize=True, database=None)


@st.composite
def batches(draw):
    dice = np.random.default_rng(draw(st.integers(0, 2**32)))
    values = dice.choice([0, 1e9]) + dice.integers(-2, 6, 16)
    odd = dice.random(16) < dice.choice([0.1, 0.4])
    values[odd] = dice.choice([np.nan, np.nan, np.inf, -np.inf], odd.sum())
    times = pd.Timestamp("2025-03-01") + pd.to_timedelta(dice.integers(3, size=16).cumsum(), "s")
    table = pd.DataFrame({"a": values, "k": dice.integers(3, size=16)}, index=times)
    ends = [0, *sorted(dice.integers(17, size=4)), 16]
    return [table.iloc[start:end] for start, end in pairwise(ends)]


def emitted(parts, operations):
    """Return what each operation on a stream gives for each batch."""
    stream = row_stream({"a": float, "k": int})
    derived = [operation(stream).stream for operation in operations]
    seen = [[] for _ in derived]
    taps = [node.map(results.append) for node, results in zip(derived, seen, strict=True)]
    for part in parts:
        stream.emit(part if len(part) else stream.example)  # Its index is of another type.
    assert len(taps) == len(operations)
    return seen


def assert_equal(found, expected):
    if np.ndim(expected):
        assert list(found.index) == list(expected.index)
    numbers = [
        np.asarray(x.select_dtypes("number") if np.ndim(x) == 2 else x, float)
        for x in (found, expected)
    ]
    # Where values near 1e9 are equal, pandas' own rolling std is left with about 1e-3.
    np.testing.assert_allclose(*numbers, rtol=1e-12, atol=3e-3)


@seeded
@given(batches())
@pytest.mark.parametrize("view", VIEWS)
def test_results_for_each_row(view, parts):
    rolling = [lambda x, a=a, m=m: m(x.rolling(*a)) for a in ROLLING for m in METHODS]
    operations = [lambda t, o=o: o(view(t)) for o in PER_ROW + rolling]
    for operation, seen in zip(operations, emitted(parts, operations), strict=True):
        assert_equal(pd.concat([rows for rows in seen if len(rows)]), operation(pd.concat(parts)))


def check_each_batch(parts, pairs):
    results = emitted(parts, [of_stream for of_stream, _ in pairs])
    for end in range(len(parts)):
        rows = pd.concat(parts[: end + 1])
        for (_, of_rows), seen in zip(pairs, results, strict=True):
            with np.errstate(invalid="ignore"):
                assert_equal(seen[end], of_rows(rows))


@seeded
@given(batches())
@pytest.mark.parametrize(("window", "last"), WINDOWS)
def test_results_for_each_batch(window, last, parts):
    methods = [*METHODS, lambda x: x.size]
    cases = [(view, method) for view in VIEWS for method in methods]
    cases.append((lambda t: t.a, methodcaller("value_counts")))
    pairs = [
        (lambda t, v=v, m=m: m(window(v(t))), lambda t, v=v, m=m: m(last(v(t)))) for v, m in cases
    ]
    check_each_batch(parts, pairs)


@settings(seeded, max_examples=3)
@given(batches())
@pytest.mark.parametrize(("window", "last"), WINDOWS[1:])
def test_results_for_each_group(window, last, parts):
    pairs = [
        (lambda t, g=g, m=m: m(g(window(t))), lambda t, g=g, m=m: m(g(last(t))))
        for g in GROUPS
        for m in [*METHODS, methodcaller("size")]
    ]
    check_each_batch(parts, pairs)


def test_the_spread_of_large_values_and_a_group_that_an_infinity_has_left():
    table = pd.DataFrame({"a": [np.inf, *(1e9 + np.arange(4))], "k": 1})
    parts = [table[:1], table[1:3], table[3:]]
    spread, mean, tail, centred = emitted(
        parts,
        [
            lambda t: t[t.a < np.inf].groupby(t.k).a.std(),
            lambda t: t.window(n=4).groupby("k").a.mean(),
            lambda t: t.k.tail(4),
            lambda t: (t.k.mean() - t.k).rolling(9, min_periods=1).count(),
        ],
    )
    assert spread[-1][1] == pytest.approx(np.std(range(4), ddof=1))
    assert [means[1] for means in mean] == [np.inf, np.inf, 1e9 + 1.5]
    assert tail[-1].index.tolist() == [1, 2, 3, 4]
    assert centred[-1].tolist() == [1, 2, 3, 4, 5]


WITH_AN_AGGREGATE = [
    lambda t: t.a - t.a.mean(),
    lambda t: t.a.max() / t.a,
    lambda t: t - t.mean(),
    lambda t: t[t.a > t.a.mean()].a,
    lambda t: t.assign(z=(t.a - t.a.min()) / t.a.std()),
    lambda t: t.query("a > a.mean()"),
    lambda t: t[2:4],
    lambda t: (t.a - t.a.mean()).cumsum(),
    lambda t: (t.a - t.a.mean()).ewm(span=3).mean(),
    lambda t: (t.a - t.a.mean()).max(),
    lambda t: t[t.a > t.a.mean()].groupby("k").a.sum(),
    lambda t: t.groupby(t.a > t.a.mean()).k.mean(),
]


@pytest.mark.parametrize("ends", [(0, 1, 5, 5, 12), (0, 7, 12)])
@pytest.mark.parametrize("derive", WITH_AN_AGGREGATE)
def test_rows_with_an_aggregate_do_not_depend_on_where_batches_end(derive, ends):
    table = pd.DataFrame({"a": np.random.default_rng(0).normal(size=12), "k": [0, 1, 2] * 4})
    (results,) = emitted([table[start:end] for start, end in pairwise(ends)], [derive])
    for result, end in zip(results, ends[1:], strict=True):
        np.testing.assert_allclose(result, derive(table[:end]), atol=1e-12)


def test_a_curve_of_centred_rows_is_drawn_anew_and_a_plain_query_keeps_its_batches():
    stream = row_stream({"a": float})
    curve = sv.plots.curve(stream.a - stream.a.mean())
    batches = stream.query("a.abs() > 0.5").stream.sink_to_list()
    for step, value in enumerate([1.0, 2.0, 6.0]):
        stream.emit(pd.DataFrame({"a": [value]}, index=[step]))
    assert curve[()].dimension_values(1).tolist() == [-2, -1, 3]
    assert list(map(len, batches)) == [1, 1, 1]
    with pytest.raises(TypeError, match="Use assign"):
        stream["z"] = stream.a - stream.a.mean()


@pytest.mark.parametrize(
    ("derive", "message"),
    [
        (lambda t: t.rolling(3, center=True), "center"),
        (lambda t: t.rolling(3, min_periods=4).sum(), "min_periods 4 must be <= window 3"),
        (lambda t: t.rolling("2s"), "indexed by epoch"),
        (lambda t: t.window(n=0), "at least 1"),
        (lambda t: t.window(value=5), "either n rows or a time"),
        (lambda t: t.window(3).alive + t.window(4).alive, "cannot be combined"),
        (lambda t: t.window(3)[t.alive > 0], "Filter the rows before"),
        (lambda t: t.ewm(span=3, adjust=False), "adjust"),
        (lambda t: t.ewm(span=3).std(), "nor one of mean"),
    ],
)
def test_the_rest_is_refused(derive, message):
    with pytest.raises((AttributeError, TypeError, ValueError), match=message):
        derive(sv.Feed(Corridor(), max_epochs=1).stream)


def test_a_branch_that_missed_a_batch_gives_no_wrong_sums_and_spares_its_siblings():
    stream = row_stream({"a": float})
    column = stream.a
    fragile = column.map(lambda value: 1 / int(value))
    seen = [x.stream.sink_to_list() for x in (fragile, fragile.sum(), column.sum())]
    stream.emit(pd.DataFrame({"a": [1.0]}))
    with pytest.warns(RuntimeWarning, match="ZeroDivisionError"):
        stream.emit(pd.DataFrame({"a": [0.0, 4.0]}))
    stream.emit(pd.DataFrame({"a": [2.0]}))
    assert (len(seen[0]), seen[1], seen[2]) == (2, [1], [1, 5, 7])


def test_plain_nodes_start_afresh_with_each_search():
    stream = row_stream({"a": float})
    sizes = stream.stream.map(len)
    pairs = sizes.sliding_window(2, return_partial=False).sink_to_list()
    distinct = sizes.unique().sink_to_list()
    for _ in range(2):
        stream.stream.runs += 1
        for n in (1, 2):
            stream.emit(pd.DataFrame({"a": np.ones(n)}))
    assert (pairs, distinct) == ([(1, 2), (1, 2)], [1, 2, 1, 2])
