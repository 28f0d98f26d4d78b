"""What someone decided of each result on looking at it, and the marks that tables get from that."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import TypeAdapter

from ...core.errors import require
from ..atomic import atomic_path, writing
from ..reading import reading
from .outputs import STORE

DECISIONS, VERSION = "review.json", 1
Verdict = Literal["", "accepted", "excluded", "training"]


@dataclass(frozen=True)
class Decision:
    """One that `is_copied` was made in the mask's own folder, and follows what is decided there."""

    verdict: Verdict = ""
    reason: str = ""
    is_copied: bool = False

    @property
    def marks(self) -> dict[str, str]:
        excluded = "yes" if self.verdict == "excluded" else "no"
        return {"excluded": excluded, "reason": self.reason, "review": self.verdict}


@dataclass(frozen=True)
class _Stored:
    version: int
    masks: dict[str, Decision]


def read_decisions(folder: Path) -> dict[str, Decision]:
    """By the name of each mask, with its subfolder."""
    if not (path := folder / DECISIONS).is_file():
        return {}
    with reading(path):
        stored = TypeAdapter(_Stored).validate_json(path.read_text(encoding="utf-8-sig"))
        require(stored.version <= VERSION, "it is from a newer napari-linearseg. Upgrade it")
    return stored.masks


def decisions_on(masks: Mapping[str, Path | None]) -> dict[str, Decision]:
    """By the keys of the `masks`: those made in the folder of a file, or in one above it."""
    made_in, found = cache(read_decisions), {}
    for key, file in ((key, file.absolute()) for key, file in masks.items() if file):
        for folder in file.parents:
            # Above the results, a file of that name may be another program's.
            is_results = (folder / STORE).is_dir()
            if is_results and (own := made_in(folder).get(file.relative_to(folder).as_posix())):
                found[key] = replace(own, is_copied=True)
                break
    return found


def add_decisions(folder: Path, new: Mapping[str, Decision]) -> dict[str, Decision]:
    """Returns them all, with any that another window has made meanwhile."""
    lock = folder / STORE / "review.lock"
    with writing(lock), FileLock(lock, timeout=10):
        stored = _Stored(VERSION, read_decisions(folder) | dict(new))
        with atomic_path(folder / DECISIONS) as partial:
            partial.write_bytes(TypeAdapter(_Stored).dump_json(stored, indent=1))
    return stored.masks
