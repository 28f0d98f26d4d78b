"""What the record holds of each image: which it is, and how its results were made."""

from __future__ import annotations

import json
import math
import sqlite3
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from .record import ResultRecord
from .study import STUDY, StudyRecord, as_key

OLD_JOURNAL = ".linearseg-journal"


@dataclass(frozen=True)
class FileNotes:
    """What is learned of an image besides its results.

    `distance` is from the training images: above 1 is unlike them, and NaN is no verdict. `record`
    is that of the model's mask in the latest run, which `is_edited` if someone's own was kept in
    its place. `uncertainty` is the share of the mask that is a close call. `pixels` is a hash of
    the image's values.
    """

    distance: float = math.nan
    guesses: tuple[str, ...] = ()
    record: str = ""
    is_edited: bool = False
    uncertainty: float = math.nan
    pixels: str = ""

    @property
    def unlike(self) -> str:
        """The verdict on `distance`, as tables say it."""
        return "" if math.isnan(self.distance) else "yes" if self.distance > 1 else "no"

    def record_of(self, mask: Path) -> ResultRecord | None:
        """Return the record of the file `mask`, which a program that saves it may have dropped.

        A correction is pixels alone, so its pixel size and field of view are the latest run's.
        """
        own = ResultRecord.in_file(mask)
        if not self.record or (own and not self.is_edited):
            return own
        latest = ResultRecord.parse(self.record)
        if own is None or own.shape != latest.shape:
            return own or latest
        return replace(own, pixel_size=latest.pixel_size, field=latest.field)


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One image of a study, which is known by its `content`. Two files may share that.

    `name`, `path` and `relative`, its path from the results, are where it was last seen. An image
    from release 2 has only its `sampled` hash until a run finds it. That release took each file of
    an image that `is_site` of a plate for an image of its own. An image that was saved again, with
    the same pixels, keeps its `first_content`.

    Its files and its decision are under the name `mask` while its `place` is "here". They are in
    the record alone while it is "away", and what lies under that name is not to be trusted while it
    is "moving". `recipe` is a hash of all that made the results, whose digests are `results`.
    """

    number: int = 0
    mask: str
    name: str = ""
    path: str = ""
    relative: str = ""
    content: str = ""
    first_content: str = ""
    sampled: str = ""
    is_site: bool = False
    place: Literal["here", "moving", "away"] = "here"
    recipe: str = ""
    results: tuple[str, ...] = ()
    notes: FileNotes = field(default_factory=FileNotes)
    decision: dict[str, Any] | None = None

    def save(self, database: sqlite3.Connection) -> None:
        """Store the entry under its `number`."""
        mask = as_key(self.mask) if self.place == "here" else ""
        values = self.number, mask, json.dumps(asdict(self))
        database.execute("REPLACE INTO images VALUES (?, ?, ?)", values)

    @classmethod
    def parse(cls, text: str) -> Entry:
        """Return the entry that `save` stored as `text`."""
        stored = json.loads(text)
        return cls(
            **stored | {"results": tuple(stored["results"]), "notes": _notes(stored["notes"])}
        )


def _notes(stored: dict[str, Any]) -> FileNotes:
    return replace(FileNotes(**stored), guesses=tuple(stored.get("guesses", ())))


def entries_in(record: StudyRecord) -> list[Entry]:
    """Return all the images that the record has seen, the earliest first."""
    with record.read() as database:
        rows = database.execute("SELECT entry FROM images ORDER BY id")
        return [Entry.parse(text) for (text,) in rows]


def old_entries(folder: Path) -> dict[str, Entry]:
    """Read the journal that release 2 kept in each folder of masks, by the masks' names."""
    entries = {}
    with suppress(OSError):
        for line in (folder / OLD_JOURNAL).read_bytes().splitlines():
            with suppress(ValueError, TypeError):  # a line that was cut short
                mask, _, _, stored = json.loads(line)
                stored = dict(stored)
                path, sampled = stored.pop("origin", None) or ("", "")
                entries[mask] = Entry(mask=mask, path=path, sampled=sampled, notes=_notes(stored))
    return entries


class Journal:
    """What is on record of the masks in one `folder`, which may be a group's subfolder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        places = self._folder, *self._folder.parents
        self._records = [StudyRecord(place) for place in places if (place / STUDY).is_file()]

    def notes_on(self, mask: Path) -> FileNotes:
        """Return the notes of the run that made `mask`, which are empty for any other file."""
        for record in self._records:
            key = as_key((self._folder / mask.name).relative_to(record.folder).as_posix())
            with record.read() as database:
                query = database.execute("SELECT entry FROM images WHERE mask = ?", (key,))
                if row := query.fetchone():
                    return Entry.parse(row[0]).notes
        return self._old[mask.name].notes if mask.name in self._old else FileNotes()

    def record_of(self, mask: Path) -> ResultRecord | None:
        """Return the record of a mask, also if a program has dropped it from the file."""
        return self.notes_on(mask).record_of(mask)

    @cached_property
    def _old(self) -> dict[str, Entry]:
        """A folder that is only read is not migrated, since it may be read-only."""
        return old_entries(self._folder)
