"""The head of a stream of rows, which starts everything downstream afresh for each search."""

import copy
import warnings
from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

import streamz


class Source(streamz.Stream):  # type: ignore[misc]
    """The head of a stream of rows.

    Attributes:
        runs: Raise this by one to make the plots, windows and aggregates downstream start afresh.
        position: The index of the latest row.
        index_name: What that index counts, if it has a name.
        search: What stands for the search whose rows these are, if there is one.
    """

    runs = 0
    position = 0
    search: Any = None

    def __init__(self, index_name: str | None = None) -> None:
        super().__init__()
        self.index_name = index_name
        self._emitted_run = self.runs
        self._first_states: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()

    def emit(self, x: Any, asynchronous: bool = False, metadata: Any = None) -> Any:
        self._prepare_accumulators()
        if len(x):
            self.position = x.index[-1]
        if self.loop is not None:
            return super().emit(x, asynchronous, metadata)
        for branch in list(self.downstreams):
            try:
                branch.update(x, who=self, metadata=metadata or [])
            except Exception as error:  # It must cost neither the search nor the other branches.
                warnings.warn(f"A branch of the stream failed: {error!r}", RuntimeWarning, 2)
        return None

    def _prepare_accumulators(self) -> None:
        """Note each one's state before its first batch, and put that back for a new run."""
        if self._emitted_run != self.runs:
            self._emitted_run = self.runs
            for node, state in self._first_states.items():
                node.state = _copy_of(state)
        for node in _downstream_of(self):
            if isinstance(node, streamz.accumulate) and node not in self._first_states:
                self._first_states[node] = _copy_of(node.state)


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
