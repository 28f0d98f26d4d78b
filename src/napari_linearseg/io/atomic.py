"""Outputs that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..core.errors import LinearsegError


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """A hidden file to write to, which becomes `path` if the block ends well.

    It has the suffix of `path`, for libraries that choose a format by it.
    """
    path = Path(path)
    partial = path.parent / f".partial-{os.urandom(6).hex()}{path.suffix}"
    try:
        with writing(path):
            yield partial
            partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Make the file's folder, and turn a failure of the system into a sentence that names it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise LinearsegError(f"Cannot write {path}: {error.strerror or error}.") from error


def check_writable(folder: Path) -> None:
    """Refuse before long work, rather than after it, a folder that cannot take the result."""
    existing = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not existing.is_dir():
        raise LinearsegError(f"Cannot write into {existing}: it is a file, not a folder.")
    if not os.access(existing, os.W_OK):
        raise LinearsegError(f"Cannot write into {existing}: permission denied.")
