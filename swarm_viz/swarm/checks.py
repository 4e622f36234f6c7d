"""Argument checks that accept ordinary variants and name the value and the remedy."""

import difflib
import math
import numbers
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np


def _real(name: str, value: object, kind: str) -> int | float:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be {kind}, got {value!r}.")
    return int(value) if isinstance(value, numbers.Integral) else float(value)


def _check_range(name: str, value: float, low: float | None, high: float | None) -> None:
    if low is not None and value < low:
        raise ValueError(f"{name} must be at least {low:,}, got {value!r}.")
    if high is not None and value > high:
        raise ValueError(f"{name} must be at most {high:,}, got {value!r}.")


def whole_number(name: str, value: object, low: int | None = 0, high: int | None = None) -> int:
    """Return `value` as an int. `1e5` and NumPy integers count; `2.5` does not."""
    real = value if type(value) is int else _real(name, value, "a whole number")
    if isinstance(real, float) and not real.is_integer():
        raise ValueError(f"{name} must be a whole number, got {value!r}.")
    _check_range(name, int(real), low, high)
    return int(real)


def number(
    name: str,
    value: object,
    low: float | None = None,
    high: float | None = None,
    *,
    finite: bool = True,
) -> float:
    """Return `value` as a float within the inclusive range. NaN is always refused."""
    real = _real(name, value, "a number")
    if math.isnan(real) or (finite and math.isinf(real)):
        raise ValueError(f"{name} must be a finite number, got {value!r}.")
    _check_range(name, real, low, high)
    return float(real)


def flag(name: str, value: object) -> bool:
    """Return `value` as a bool, refusing things like the text "false", which would be true."""
    if not isinstance(value, bool | np.bool_ | numbers.Integral) or value not in (0, 1):
        raise TypeError(f"{name} must be True or False, got {value!r}.")
    return bool(value)


def spelling(text: str) -> str:
    """Reduce a name to its lower-case letters and digits, so that variants compare equal."""
    plain = unicodedata.normalize("NFKC", text)  # Text from a PDF has ligatures.
    return "".join(letter for letter in plain.lower() if letter.isalnum())


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return " Did you mean ...?" with the closest known names, or "" if none is close."""
    by_spelling = {spelling(name): name for name in known}
    close = difflib.get_close_matches(spelling(word), by_spelling, n=3)
    return f" Did you mean {' or '.join(repr(by_spelling[c]) for c in close)}?" if close else ""


def choice(name: str, value: object, known: Iterable[str]) -> str:
    """Return the member of `known` that `value` spells, whatever its case and punctuation."""
    options = list(known)
    for option in options:
        if isinstance(value, str) and spelling(value) == spelling(option):
            return option
    hint = did_you_mean(value, options) if isinstance(value, str) else ""
    raise ValueError(f"{name} must be one of {', '.join(options)}; got {value!r}.{hint}")


def known_keywords(owner: str, given: Iterable[str], known: Iterable[str]) -> None:
    """Raise a TypeError that names the first keyword in `given` that is not known."""
    options = sorted(known)
    for keyword in given:
        if keyword not in options:
            raise TypeError(
                f"{owner} has no option {keyword!r}.{did_you_mean(keyword, options)} "
                f"Its options are: {', '.join(options)}."
            )


def describe(value: Any) -> str:
    """Name a function, class or object in a way that is the same in every process."""
    return str(getattr(value, "__name__", type(value).__name__))
