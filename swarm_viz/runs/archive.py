"""The container of a run's file: a ZIP archive with checksums, read within strict limits."""

import hashlib
import io
import json
import math
import struct
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from swarm_viz.runs.paths import HEADER, SEARCH_FOLDER, replacing
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.objects.codec import MAX_NESTING

FORMAT = "swarm_viz run"
VERSION = 4
CHECKSUMS = "SHA256SUMS"

MAX_HEADER_BYTES = 4 * 2**20
MAX_RUN_BYTES = 512 * 2**20
MAX_SEARCH_BYTES = 1024 * 2**20
_MAX_INDEX_BYTES = 2**16

_ZIP_START = b"PK\x03\x04"
_ZIP_END = b"PK\x05\x06"
_ZIP64_END = b"PK\x06\x07"
_END_RECORD = struct.Struct("<4s16x4s8xI6x")  # With the 20 bytes where a ZIP64 locator would be.
_FIRST_NAME_AT = 30


class RunFileError(ValueError):
    """A file is not a usable run or checkpoint. The message says why."""


def write_archive(path: Path, members: Mapping[str, bytes], level: int = 6) -> None:
    """Write the members and their checksums, atomically. The header must come first."""
    if problem := _excess({name: len(data) for name, data in members.items()}):
        raise RunFileError(f"This run is too large for {path}: {problem}.")
    sums = "".join(f"{_digest(data)}  {name}\n" for name, data in members.items())
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, data in {**members, CHECKSUMS: sums.encode()}.items():
            entry = zipfile.ZipInfo(name)  # It has no date, so equal runs give equal files.
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED, level)


def array_bytes(array: Array) -> bytes:
    """Return an array of numbers in the `.npy` format."""
    buffer = io.BytesIO()
    np.lib.format.write_array(buffer, np.array(array, order="C"), (1, 0), allow_pickle=False)
    return buffer.getvalue()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _excess(sizes: Mapping[str, int]) -> str | None:
    search = sum(size for name, size in sizes.items() if name.startswith(SEARCH_FOLDER))
    for part, size, limit in [
        (HEADER, sizes.get(HEADER, 0), MAX_HEADER_BYTES),
        (CHECKSUMS, sizes.get(CHECKSUMS, 0), MAX_HEADER_BYTES),
        ("the run", sum(sizes.values()) - search, MAX_RUN_BYTES),
        ("the search's state", search, MAX_SEARCH_BYTES),
    ]:
        if size > limit:
            return f"{part} unpacks to {size:,} bytes, and the limit is {limit:,}"
    return None


def _is_too_deep(data: Any) -> bool:
    level = [data]
    for _ in range(MAX_NESTING + 1):
        groups = [
            x.values() if isinstance(x, dict) else x for x in level if type(x) in (dict, list)
        ]
        if not groups:
            return False
        level = [item for group in groups for item in group]
    return True


class Archive:
    """An open run file whose kind, version and sizes have been checked. See `open_archive`.

    Attributes:
        header: The contents of `run.json`.
    """

    def __init__(self, path: Path, archive: zipfile.ZipFile) -> None:
        self.path = path
        self._zip = archive
        names = archive.namelist()
        if HEADER not in names:
            raise _foreign(path)
        if problem := _excess({entry.filename: entry.file_size for entry in archive.infolist()}):
            raise self.too_large(problem)
        header = self._unpack(HEADER)
        self.header = self._parse(HEADER, header)
        self._check_version()  # First, as a later version may do all the rest differently.
        lines = self._unpack(CHECKSUMS).decode().splitlines()
        self._digests = {name: digest for digest, _, name in (x.partition("  ") for x in lines)}
        if sorted(names) != sorted([*self._digests, CHECKSUMS]):
            raise self.damaged(f"its parts are not those that {CHECKSUMS} lists")
        self._verify(HEADER, header)

    def __contains__(self, name: str) -> bool:
        return name in self._digests

    def read(self, name: str) -> bytes:
        """Return a member, having compared it with its checksum."""
        return self._verify(name, self._unpack(name))

    def read_json(self, name: str) -> Any:
        """Return a member that holds JSON."""
        return self._parse(name, self.read(name))

    def read_array(self, name: str) -> Array:
        """Return a member that holds numbers in the `.npy` format. It is read-only."""
        data = self.read(name)
        stream = io.BytesIO(data)
        # np.load would allocate whatever shape the member claims, before it reads any data.
        np.lib.format.read_magic(stream)
        shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
        if dtype.kind not in "biuf" or fortran_order:
            raise self.damaged(f"{name} holds something other than plain numbers")
        if math.prod(shape) * dtype.itemsize != len(data) - stream.tell():
            raise self.damaged(f"{name} does not hold the shape {shape} that it claims")
        return np.frombuffer(data, dtype, offset=stream.tell()).reshape(shape)

    def damaged(self, detail: str) -> RunFileError:
        """Return the error for contents that `save` cannot have written."""
        return _damaged(self.path, detail)

    def too_large(self, detail: str) -> RunFileError:
        """Return the error for contents past a limit."""
        return RunFileError(f"{self.path} is too large to load: {detail}.")

    def _check_version(self) -> None:
        if not isinstance(self.header, dict) or self.header.get("format") != FORMAT:
            raise _foreign(self.path)
        version = self.header.get("version")
        if type(version) is not int or version < 1:
            raise self.damaged("its version is not a whole number from 1 up")
        if version > VERSION:
            raise RunFileError(
                f"{self.path} has the newer format version {version}, and this swarm_viz reads "
                f"up to {VERSION}. Update swarm_viz."
            )

    def _unpack(self, name: str) -> bytes:
        if name not in self._zip.namelist():
            raise self.damaged(f"{name} is missing")
        entry = self._zip.getinfo(name)
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise self.damaged(f"{name} is not packed with Deflate")
        with self._zip.open(entry) as member:
            return member.read(entry.file_size)  # Without a size, a lying entry could be a bomb.

    def _verify(self, name: str, data: bytes) -> bytes:
        if _digest(data) != self._digests[name]:
            raise self.damaged(f"{name} does not match its checksum")
        return data

    def _parse(self, name: str, data: bytes) -> Any:
        try:
            parsed = json.loads(data)
            if not _is_too_deep(parsed):
                return parsed
        except RecursionError:
            pass
        raise self.too_large(f"{name} is nested past the limit of {MAX_NESTING} levels")


def _foreign(path: Path) -> RunFileError:
    return RunFileError(f"{path} is not a swarm_viz run. Pass a file that Run.save wrote.")


def _damaged(path: Path, detail: str) -> RunFileError:
    return RunFileError(
        f"{path} is damaged or was tampered with: {detail[:200]}. Get a new copy of it."
    )


def _check_ends(path: Path, file: IO[bytes]) -> None:
    """Tell an empty, foreign or cut file by its first and last bytes."""
    start = file.read(_FIRST_NAME_AT + len(HEADER))
    if not start:
        raise RunFileError(f"{path} is empty. Save the run again, or get a new copy of it.")
    if not _ZIP_START.startswith(start[: len(_ZIP_START)]):
        raise _foreign(path)
    file.seek(max(file.seek(0, io.SEEK_END) - _END_RECORD.size, 0))
    zip64, end, index_bytes = _END_RECORD.unpack(file.read().rjust(_END_RECORD.size))
    if end == _ZIP_END and zip64 != _ZIP64_END and index_bytes <= _MAX_INDEX_BYTES:
        return
    if not HEADER.encode().startswith(start[_FIRST_NAME_AT:]):
        raise _foreign(path)
    if end == _ZIP_END:
        raise RunFileError(f"{path} is too large to load: it lists more parts than a run has.")
    if zipfile.is_zipfile(file):
        raise _damaged(path, "something was added after its end")
    raise RunFileError(f"{path} is cut short: its end is missing. Get a new copy of it.")


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    """Open a run file. Whatever malformed contents raise in the block becomes a RunFileError."""
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Pass a file that Run.save wrote.")
    if not path.is_file():  # Reading a pipe or a device might never end.
        raise _foreign(path)
    with path.open("rb") as file:
        _check_ends(path, file)
        try:
            with zipfile.ZipFile(file) as archive:
                yield Archive(path, archive)
        except (RunFileError, MemoryError):
            raise
        except Exception as error:  # zipfile, zlib, json and NumPy raise a dozen kinds.
            raise _damaged(path, f"{type(error).__name__}: {error}") from error
