"""Output paths: checked before the work begins, and written whole or not at all."""

import os
import secrets
import shutil
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

# The kinds of file, from the easiest to make again to the hardest, and the members that tell them.
OTHER, RUN, CHECKPOINT = range(3)
HEADER = "run.json"
SEARCH_FOLDER = "search/"

_DRAFT_SUFFIX = ".part"
_SECONDS_FOR_READERS = 3.0


def as_path(path: object, name: str = "path") -> Path:
    """Return text or a path-like object as a Path, with `~` expanded."""
    if not isinstance(path, str | bytes | os.PathLike):
        raise TypeError(f"{name} must be a file's name or a Path, got {path!r}.")
    text = os.fsdecode(path)
    if not text.strip() or "\0" in text:
        raise ValueError(f"{name} must name a file, like 'run.swarm'; got {text!r}.")
    return Path(os.path.expanduser(text))  # noqa: PTH111  Path's own raises on "~draft.gif".


def writable_file(path: object, replaces: int = OTHER) -> Path:
    """Return `path` as a Path, having made sure that a file can be written there.

    Args:
        path: The file.
        replaces: The most valuable kind of file that may be lost to this one.
    """
    file = as_path(path)
    if file.is_dir() or str(path).endswith(("/", os.sep)):
        raise IsADirectoryError(f"Cannot write {path}: it names a folder. Add a file's name.")
    if file.exists() and not file.is_file():
        raise OSError(f"Cannot write {file}: it is not a regular file. Choose another path.")
    if file.exists() and not os.access(file, os.W_OK):
        raise PermissionError(f"Cannot write {file}: it is read-only. Choose another path.")
    if (kind := kind_of(file)) > replaces:
        what = "a search's checkpoint" if kind == CHECKPOINT else "a saved run"
        raise FileExistsError(f"Cannot write {file}: it is {what}. Choose another path.")
    _try_folder_of(file)
    return file


def kind_of(file: Path) -> int:
    """Say whether a file is a `CHECKPOINT`, a `RUN`, or some `OTHER` file or none."""
    try:
        with zipfile.ZipFile(file) as archive:
            names = archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return OTHER
    if HEADER not in names:
        return OTHER
    return CHECKPOINT if any(name.startswith(SEARCH_FOLDER) for name in names) else RUN


def spare_file(prefix: str) -> Path:
    """Return a new name in the temporary folder, for a run that would otherwise be lost."""
    return Path(tempfile.gettempdir(), f"{prefix}-{secrets.token_hex(4)}.swarm")


def writable_folder(path: object) -> Path:
    """Return `path` as a Path, having made sure that it is an empty folder or can become one."""
    folder = as_path(path)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileExistsError(f"Cannot fill {folder}: it exists. Choose a new or empty folder.")
    _try_folder_of(folder)
    return folder


def _try_folder_of(path: Path) -> None:
    folder = path.resolve().parent
    if not folder.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {folder}. Create it.")
    # On Windows, `tempfile` tries for hours in a folder that refuses files (cpython#66305).
    trial = _new_draft(path.resolve())
    try:
        trial.touch(exist_ok=False)
        trial.unlink(missing_ok=True)
    except OSError as error:
        problem = f"Cannot write {path}: {error.strerror} in {folder}. Choose another folder."
        raise type(error)(problem) from None


def _draft_prefix(target: Path) -> str:
    # The checksum tells long names apart, which are cut so that the draft's name is not too long.
    return f".{target.name[:40]}.{zlib.crc32(os.fsencode(target.name)):08x}."


def _new_draft(target: Path) -> Path:
    return target.with_name(f"{_draft_prefix(target)}{secrets.token_hex(4)}{_DRAFT_SUFFIX}")


def _replace_when_free(draft: Path, target: Path) -> None:
    """Windows cannot replace a file that is open, so give its readers time to finish."""
    deadline = time.monotonic() + _SECONDS_FOR_READERS
    while True:
        try:
            draft.replace(target)
            return
        except PermissionError as error:
            if time.monotonic() > deadline:
                remedy = "Close any program that has it open, or choose another path"
                raise PermissionError(error.errno, f"{error.strerror}. {remedy}") from error
            time.sleep(0.05)


@contextmanager
def _drafting(path: Path) -> Iterator[tuple[Path, Path]]:
    target = path.resolve()  # A link stays a link, and its target is what changes.
    draft = _new_draft(target)
    try:
        yield draft, target
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, f"Could not write {path}: {error.strerror}.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            draft.unlink()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield the path of a draft, which replaces the file at `path` once the block succeeds."""
    with _drafting(path) as (draft, target):
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())  # Or a power cut could leave the new name with no data.
        if target.exists():
            shutil.copymode(target, draft)
        _replace_when_free(draft, target)


@contextmanager
def filling(path: Path) -> Iterator[Path]:
    """Yield a draft folder, whose files go to the folder `path` once the block succeeds."""
    with _drafting(path) as (draft, target):
        draft.mkdir()
        yield draft
        target.mkdir(exist_ok=True)
        for file in draft.iterdir():
            shutil.move(file, target)


def remove_drafts(path: Path) -> None:
    """Delete the drafts of `path` that a killed process left behind."""
    target = path.resolve()
    with suppress(OSError):
        for file in target.parent.glob(f".*{_DRAFT_SUFFIX}"):
            if file.name.startswith(_draft_prefix(target)):
                file.unlink()
