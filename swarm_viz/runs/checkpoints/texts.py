"""Keeping users' texts, such as keys and paths, out of a saved state.

A planner's state holds its attributes, and so its arguments. The planner that resumes has been
given the same, so a digest is enough to put each back.
"""

import json
import os
import re
from collections.abc import Callable, Iterable
from typing import Any

from swarm_viz.tasks.objects.digests import digest

_SHORTEST = 4
_MOST = 2_000
_PLACE = re.compile(r"<<[0-9a-f]{16}>>")


class Texts:
    """The texts that a user's planner and task were given, by what stands in their place."""

    def __init__(self, texts: Iterable[str]) -> None:
        given = set(texts)
        folders = {os.path.dirname(text) for text in given}  # noqa: PTH120  Most are no paths.
        longest_first = sorted(given | folders, key=lambda text: (-len(text), text))[:_MOST]
        self._texts = {f"<<{digest(t)}>>": t for t in longest_first if len(t) >= _SHORTEST}

    @property
    def places(self) -> list[str]:
        """What stands for each text."""
        return list(self._texts)

    def keep_only(self, places: Iterable[str]) -> None:
        """Forget texts that the first search was not given, as the next may not have them."""
        known = set(places)
        self._texts = {place: text for place, text in self._texts.items() if place in known}

    def hidden(self, data: Any) -> Any:
        """Return JSON data with a digest in the place of each text, also inside a longer one."""
        written = json.dumps(data) if self._texts else ""
        places = {t: place for place, t in self._texts.items() if json.dumps(t)[1:-1] in written}
        if not places:
            return data
        pattern = re.compile("|".join(map(re.escape, places)))
        return _with_each_text(data, lambda text: pattern.sub(lambda m: places[m[0]], text))

    def restored(self, data: Any) -> Any:
        """Undo `hidden`."""
        return _with_each_text(data, lambda text: _PLACE.sub(self._text_at, text))

    def _text_at(self, match: re.Match[str]) -> str:
        if match[0] not in self._texts:
            raise ValueError("it holds a text that this planner was not given")
        return self._texts[match[0]]


def _with_each_text(data: Any, change: Callable[[str], str]) -> Any:
    if isinstance(data, list | tuple):
        return [_with_each_text(item, change) for item in data]
    return change(data) if isinstance(data, str) else data
