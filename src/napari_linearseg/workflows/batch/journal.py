"""What a folder of results remembers of how each was made, so that a rerun can skip it."""

import dataclasses
import hashlib
import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from .file_task import FileNotes

NAME = ".linearseg-journal"


class Journal:
    """A line of JSON for each finished image. Appending survives a kill, and other runs."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / NAME
        self._writing = threading.Lock()
        self._entries: dict[str, tuple[str, list[str], FileNotes]] = {}
        with suppress(OSError):
            for line in self._path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # a line that was cut short
                    name, recipe, results, found = json.loads(line)
                    self._entries[name] = recipe, list(results), FileNotes(**found)

    def recall(self, paths: Sequence[Path], recipe: str) -> FileNotes | None:
        """What was noted with these results, if they are still what `recipe` made."""
        made_by, results, notes = self._entries.get(paths[0].name, ("", [], None))
        is_same = made_by == recipe and results[: len(paths)] == list(map(fingerprint, paths))
        return notes if is_same else None

    def note(self, paths: Sequence[Path], recipe: str, notes: FileNotes) -> None:
        results = list(map(fingerprint, paths))
        line = json.dumps([paths[0].name, recipe, results, dataclasses.asdict(notes)])
        # Without its line a result is only made again, which is no reason to fail it.
        with self._writing, suppress(OSError), self._path.open("a", encoding="ascii") as stream:
            stream.write(f"\n{line}")


def fingerprint(value: Any) -> str:
    """Of a tree of dataclasses, arrays and plain values. A path stands for its file's state."""
    digest = hashlib.sha256()
    for part in _parts(value):
        digest.update(part)
    return digest.hexdigest()[:24]


def _parts(value: Any) -> Iterator[bytes]:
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
