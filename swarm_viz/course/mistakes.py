"""What the checks share: calling an answer, and telling which mistake it makes."""

import copy
import traceback
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from swarm_viz.swarm.states import Array

Answer = Callable[..., Any]


class MistakeError(Exception):
    """Says what is wrong with an answer."""


def expect(holds: Any, otherwise: str) -> None:
    """Raise a MistakeError unless something holds."""
    if not holds:
        raise MistakeError(otherwise)


def call(answer: Answer, *arguments: Any) -> Any:
    """Call an answer with copies, so that it cannot change what it is judged by."""
    try:
        return answer(*copy.deepcopy(arguments))
    except NotImplementedError:
        raise
    except Exception as error:
        raise MistakeError(f"For {_brief(arguments[0])}, it {failure(answer, error)}") from error


def failure(answer: Any, error: Exception) -> str:
    """Say what an answer raised, and in which of its own lines."""
    said = f"raises {type(error).__name__}: {error}"
    steps = zip(
        traceback.walk_tb(error.__traceback__),
        traceback.extract_tb(error.__traceback__),
        strict=True,
    )
    own = [
        step for (frame, _), step in steps if frame.f_globals.get("__name__") == answer.__module__
    ]
    if own:
        said += f"\n  in line {own[-1].lineno}: {own[-1].line}"
    return said


def numbers(result: Any, shape: tuple[int, ...], what: str) -> Array:
    """Return a result as an array, if it is numbers of this shape."""
    expect(result is not None, f"It returns nothing. It should return {what}.")
    try:
        array = np.asarray(result)
    except ValueError:  # Its parts have different lengths.
        array = np.asarray(None)
    found = f"an array of shape {array.shape}" if array.ndim else f"{result!r:.80}"
    expect(array.shape == shape, f"It should return {what}, but it returns {found}.")
    expect(array.dtype.kind in "biuf", f"It should return {what}, but it returns {result!r:.80}.")
    return array


def expect_close(found: Any, right: Any, slips: Iterable[tuple[Any, str]], otherwise: str) -> None:
    """Unless a result is right, name the slip that gives just this result, if one does."""
    if np.allclose(found, right):
        return
    for result, slip in slips:
        expect(not np.allclose(found, result), slip)
    raise MistakeError(otherwise)


def _brief(argument: Any) -> str:
    if isinstance(argument, np.ndarray) and argument.size <= 12:
        return str(argument.round(3).tolist())
    if hasattr(argument, "shape"):
        return f"an input of shape {argument.shape}"
    return f"{argument!r:.60}"
