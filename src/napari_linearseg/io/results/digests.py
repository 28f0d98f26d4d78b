"""Hashes of files and of settings. The record remembers those of files, to spare a rerun."""

import dataclasses
import hashlib
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from operator import itemgetter
from pathlib import Path

import numpy as np

from ...core.data.arrays import blocks, reduced, reshaped
from ...core.data.image import Image
from .study import StudyRecord, as_key

# Some drives keep times no finer than this, so a file that is so new may change unnoticed.
_SETTLED_NS = 2 * 10**9
_SAMPLED_BYTES = 2**24
# File managers leave these in any folder, also in a zarr image.
_LITTER = ".DS_Store", "._", "Thumbs.db", "desktop.ini"


def hash_of(path: Path) -> str:
    """Hash all the bytes of a file, or the names and bytes of all the files in a folder."""
    digest = hashlib.sha256()
    for file in _files_in(path):
        with file.open("rb") as stream:
            digest.update(file.relative_to(path).as_posix().encode(errors="replace"))
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:32]


def hash_of_pixels(image: Image) -> str:
    """Hash an image's values, whatever its file's format and wherever that puts the channels."""
    channels, digest = [image.data], hashlib.sha256()
    if "C" in image.axes:
        axis = image.axes.index("C")
        channels = [reduced(itemgetter(c), image.data, axis) for c in range(image.length("C"))]
    for channel in channels:
        shape = tuple(int(length) for length in channel.shape if length > 1) or (1,)
        digest.update(f"{channel.dtype.name}{shape}".encode())
        for block in blocks(reshaped(channel, shape)):
            digest.update(np.ascontiguousarray(block, block.dtype.name).data)
    return digest.hexdigest()[:32]


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = (file for file in path.rglob("*") if not file.name.startswith(_LITTER))
    return sorted(filter(Path.is_file, files), key=Path.as_posix)


class Digests:
    """The hashes that `record` remembers, and those taken since. Any thread may ask for one."""

    def __init__(self, record: StudyRecord) -> None:
        with record.read() as database:
            rows = database.execute("SELECT file, state, digest FROM digests")
            self._known = {file: (state, digest) for file, state, digest in rows}
        self._unsaved: list[tuple[str, str, str]] = []
        self._saving = threading.Lock()

    def of(self, path: Path, hashing: Callable[[Path], str] = hash_of) -> str:
        """Return what `hashing` makes of a file or folder, or "" if that cannot be read."""
        key = as_key(f"{hashing.__name__} {path.absolute()}")
        try:
            states = [file.stat() for file in _files_in(path)]
            marks = [(one.st_size, one.st_mtime_ns, one.st_ctime_ns) for one in states]
            state = hashlib.sha256(repr(marks).encode()).hexdigest()[:16]
            if key in self._known and self._known[key][0] == state:
                return self._known[key][1]
            is_settled = all(time.time_ns() - max(mark[1:]) > _SETTLED_NS for mark in marks)
            digest = hashing(path)
        except OSError:
            return ""
        if is_settled:
            with self._saving:
                self._known[key] = state, digest
                self._unsaved.append((key, state, digest))
        return digest

    def save(self, database: sqlite3.Connection) -> None:
        """Store the hashes that were taken since the last call."""
        with self._saving:
            database.executemany("REPLACE INTO digests VALUES (?, ?, ?)", self._unsaved)
            self._unsaved.clear()


def sampled_hash(path: Path) -> str:
    """Hash a file's size and first bytes, which copying or moving it does not change.

    The journals of release 2 hold the value, so it must stay the same.
    A folder is hashed by its first files.
    """
    files = sorted(filter(Path.is_file, path.rglob("*")))[:16] if path.is_dir() else [path]
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            digest.update(b"%d" % file.stat().st_size + stream.read(_SAMPLED_BYTES))
    return digest.hexdigest()[:24]


def fingerprint(value: object) -> str:
    """Hash a tree of dataclasses, arrays and plain values, the same in every process.

    A path stands for the name, size and time of its file. Records store the value.
    """
    return hashlib.sha256(b"".join(_parts(value))).hexdigest()[:24]


def _parts(value: object) -> Iterator[bytes]:
    if isinstance(value, Path):
        yield from _states(value)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype.name}{value.shape}".encode()
        yield value.tobytes()
    elif dataclasses.is_dataclass(value):
        yield type(value).__name__.encode()
        yield from _parts([getattr(value, f.name) for f in dataclasses.fields(value) if f.init])
    elif isinstance(value, dict):
        yield from _parts(sorted(value.items()))
    elif isinstance(value, tuple | list):
        yield b"["
        for item in value:
            yield from _parts(item)
        yield b"]"
    else:
        yield f"{(value.item() if isinstance(value, np.generic) else value)!a},".encode()


def _states(path: Path) -> Iterator[bytes]:
    """A zarr image is a folder, whose own time does not change with its chunks."""
    with suppress(OSError):
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            state = file.stat()
            yield f"{file.name!a} {state.st_size} {state.st_mtime_ns},".encode()
