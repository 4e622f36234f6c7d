"""The files that a user's texts name."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

# A larger file is known by its size and its date.
LARGEST_READ = 4 * 2**20
_LONGEST_PATH = 1024


class NamedFile(NamedTuple):
    """A file that exists."""

    path: Path

    def stamp(self) -> tuple[int, int] | None:
        """Return its size and its date; None if it has gone."""
        try:
            facts = self.path.stat()
        except OSError:
            return None
        return facts.st_size, facts.st_mtime_ns

    def summary(self) -> Any:
        """Return what tells its contents from others."""
        if self.path.stat().st_size > LARGEST_READ:
            return self.stamp()
        return hashlib.sha256(self.path.read_bytes()).digest()


def named_files(texts: Iterable[Any]) -> dict[str, NamedFile]:
    """Return the files that some of these texts and paths name."""
    found = {}
    for text in map(os.fspath, texts):
        with suppress(OSError, ValueError):
            if len(text) < _LONGEST_PATH and os.path.isfile(text):  # noqa: PTH113  Far quicker.
                found[f"(the file {Path(text).name})"] = NamedFile(Path(text).absolute())
    return found
