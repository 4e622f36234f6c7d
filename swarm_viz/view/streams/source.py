"""The head of a stream of rows, which starts everything downstream afresh for each search."""

import copy
import warnings
from collections import deque
from collections.abc import Iterator, MutableMapping
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary, WeakSet, ref

import streamz

_REMEMBERING = (
    streamz.accumulate,
    streamz.zip,
    streamz.sliding_window,
    streamz.partition,
    streamz.partition_unique,
    streamz.unique,
)


class Source(streamz.Stream):  # type: ignore[misc]
    """The head of a stream of rows.

    Attributes:
        runs: Raise this by one to make the plots, windows and aggregates downstream start afresh.
        position: The index of the latest row.
        index_name: What that index counts, if it has a name.
        search: What stands for the search whose rows these are, if there is one.
    """

    runs = 0
    position: Any = 0
    search: Any = None

    def __init__(self, index_name: str | None = None) -> None:
        super().__init__()
        self.index_name = index_name
        self._emitted_run = self.runs
        self._first_states: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
        self._stopped: WeakSet[Any] = WeakSet()

    def emit(self, x: Any, asynchronous: bool = False, metadata: Any = None) -> Any:
        if self._emitted_run != self.runs:
            self._emitted_run = self.runs
            self._start_afresh()
        for node in _downstream_of(self) - set(self._first_states):
            self._first_states[node] = _copy_of(getattr(node, "state", None))
            # Weakly, since a branch lives only as long as its user holds it.
            node.update = partial(self._update, ref(node))
        if len(x):
            self.position = x.index[-1]
        return super().emit(x, asynchronous, metadata)

    def _update(self, link: Any, *args: Any, **kwargs: Any) -> Any:
        """Give a node a batch. Its failure must cost neither the search nor the other branches."""
        node = link()
        if node in self._stopped:
            return []
        try:
            return type(node).update(node, *args, **kwargs)
        except Exception as error:
            # What remembers earlier batches would be wrong from now on, as it has missed one.
            branch = {node, *_downstream_of(node)}
            self._stopped |= {part for part in branch if isinstance(part, _REMEMBERING)}
            warnings.warn(f"A branch of the stream failed: {error!r}", RuntimeWarning, 2)
            return []

    def _start_afresh(self) -> None:
        """Let every node forget the batches of the last run."""
        self._stopped.clear()
        for node, state in self._first_states.items():
            if isinstance(node, streamz.accumulate):
                node.state = _copy_of(state)
            elif isinstance(node, streamz.zip):
                for waiting in node.buffers.values():
                    waiting.clear()
            elif isinstance(node, _REMEMBERING):
                for name, held in vars(node).items():
                    if name != "upstreams" and isinstance(held, deque | list | MutableMapping):
                        held.clear()


def sources_of(node: streamz.Stream) -> Iterator[Source]:
    """Yield the heads that feed a node."""
    if isinstance(node, Source):
        yield node
    for upstream in node.upstreams:
        yield from sources_of(upstream)


def _downstream_of(head: streamz.Stream) -> set[streamz.Stream]:
    found: set[streamz.Stream] = set()
    waiting = [head]
    while waiting:
        new = set(waiting.pop().downstreams) - found
        found |= new
        waiting += new
    return found


def _copy_of(state: Any) -> Any:
    """A user's function may change its state in place."""
    try:
        return copy.deepcopy(state)
    except Exception:  # It may hold anything, such as an open file.
        return state
