"""Keeping a person's work in the record, and laying it out under each image's present name.

Corrections, edits, strokes and a painted field of view are ordinary files beside their mask, which
any program may change. Each run first takes those files into the record, for the image whose
results they lie among.
"""

from __future__ import annotations

import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from ...core.errors import LinearsegError
from ...core.guesses import say_guess
from ...core.progress import counted
from ..atomic import atomic_path, writing
from ..labels import open_labels
from ..names import MASK_ENDING
from ..reading import reading
from ..results import outputs
from ..results.decisions import KeptDecision, changing_decisions
from ..results.digests import Digests
from ..results.edits_file import edits_beside
from ..results.journal import Entry, entries_in
from ..results.record import checksum_of, values_checksum
from ..results.study import StudyRecord, set_fact_in
from ..sheets import listed
from .matching import matched, refuse_other_images

_WORDS = {
    "mask": "corrected mask",
    "edits": "edits",
    "strokes": "strokes",
    "field": "field of view",
}
# These are a person's work only once they differ from what the model gave.
_PIXELS = "mask", "classes"
_PIECE_BYTES = 2**20


def _files_of(mask: Path) -> dict[str, Path]:
    return {
        "classes": outputs.classes_beside(mask),
        "edits": edits_beside(mask),
        "strokes": outputs.scribbles_beside(mask),
        "field": outputs.field_beside(mask),
        "mask": mask,
    }


class Belongings:
    """The work that people did in a results `folder`, for a caller that has sole use of it."""

    def __init__(self, folder: Path) -> None:
        self._folder, self.record = folder, StudyRecord(folder)
        self.digests = Digests(self.record)
        # The digest of each kind of work, by the number of its image.
        self._work = defaultdict[int, dict[str, str]](dict)
        with self.record.read() as database:
            for number, kind, digest in database.execute("SELECT image, kind, digest FROM work"):
                self._work[number][kind] = digest

    def is_corrected(self, entry: Entry, mask: Path) -> bool:
        """Return whether there is a `mask` whose pixels or classes are not those a model gave."""
        if not mask.exists():
            return False
        classes = outputs.classes_beside(mask)
        files = [mask, classes] if classes.exists() else [mask]
        if entry.results[: len(files)] == tuple(map(self.digests.of, files)):
            return entry.notes.is_edited
        record = entry.notes.record_of(mask)
        if record is None or record.checksum != checksum_of(open_labels(mask)):
            return True
        # A file that no model wrote is someone's too.
        return classes.exists() and record.class_checksum != values_checksum(open_labels(classes))

    def _may_be_corrected(self, entry: Entry, mask: Path) -> bool:
        """Count a mask that cannot be read as corrected. The run will say what is wrong."""
        with suppress(LinearsegError):
            return self.is_corrected(entry, mask)
        return True

    def keep(self, entries: Iterable[Entry]) -> None:
        """Take the files of these images into the record, as they are now."""
        with self.record.write() as database:
            for entry in entries:
                self._keep(database, entry, entry.mask, is_staying=False)

    def settle(self, wanted: Sequence[Entry], pixels_of: Callable[[Entry], str]) -> list[Entry]:
        """Return the record's entry for each image of a run, with its work under its present name.

        What stays behind is named. Each step is stored before the next, so a kill loses nothing.
        `pixels_of` is as for `matched`.
        """
        self._clear([old for old in entries_in(self.record) if old.place == "moving"])
        known = entries_in(self.record)
        found = matched(wanted, known, pixels_of, self.record.fact("inputs", {}))
        refuse_other_images(self._folder, wanted, known, found)
        targets = {old.number: mask for mask, old in found.items()}
        leaving = self._take_stock(known, targets, {new.mask for new in wanted})
        self._clear(leaving)

        known = entries_in(self.record)
        by_number, last = {old.number: old for old in known}, known[-1].number if known else 0
        entries = []
        for index, new in enumerate(wanted, start=last + 1):
            old = (
                by_number[found[new.mask].number]
                if new.mask in found
                else replace(new, number=index)
            )
            entry = replace(old, mask=new.mask, name=new.name, path=new.path, relative=new.relative)
            if new.content and new.content != old.content:
                first = old.first_content or old.content
                entry = replace(entry, content=new.content, first_content=first, sampled="")
            entries.append(entry)
        self._lay_out([entry for entry in entries if entry.place == "away"])
        with changing_decisions(self._folder) as (database, decisions):
            for entry in entries:
                if entry.place == "away" and entry.decision:
                    decisions[entry.mask] = KeptDecision.parse(entry.decision)
                elif entry.mask in decisions and not (self._folder / entry.mask).exists():
                    # Nobody has seen the mask that is about to be made.
                    own = decisions[entry.mask]
                    decisions[entry.mask] = replace(own, seen=own.seen or "none")
            entries = [replace(entry, place="here", decision=None) for entry in entries]
            for entry in entries:
                entry.save(database)
            set_fact_in(database, "inputs", {new.name: new.content for new in wanted})
            self.digests.save(database)
        others = [old for old in known if old.number not in targets]
        self._say_what_stays(others, {old.number for old in leaving})
        masks = {entry.mask for entry in (*entries, *others)}
        if unknown := [mask for mask in decisions if mask not in masks]:
            say_guess(f"No image of this run takes the decision on {listed(unknown)}.")
        return entries

    def _take_stock(
        self, known: Sequence[Entry], targets: dict[int, str], masks: Collection[str]
    ) -> list[Entry]:
        """Take all files and decisions into the record, and return the images that must move.

        `targets` has the new name of each known image's mask, and `masks` all the run's names.
        """
        here = {old.mask: old for old in known if old.place == "here"}
        # Someone who renames an image may rename its results too.
        carried = {
            old.number: targets[old.number]
            for old in here.values()
            if targets.get(old.number, old.mask) != old.mask
            and self._is_carried(old, targets[old.number], here.get(targets[old.number]))
        }
        leaving, overwritten = [], set(carried.values())
        with changing_decisions(self._folder) as (database, decisions):
            for old in here.values():
                is_staying = targets.get(old.number) == old.mask
                if old.number in carried or old.mask not in overwritten:
                    self._keep(database, old, carried.get(old.number, old.mask), is_staying)
                is_leaving = not is_staying and (old.number in targets or old.mask in masks)
                decision = asdict(decisions[old.mask]) if old.mask in decisions else None
                if is_leaving or (decision != old.decision and not is_staying):
                    entry = replace(
                        old, decision=decision, place="moving" if is_leaving else "here"
                    )
                    entry.save(database)
                    leaving += [entry] if is_leaving else []
        return leaving

    def _is_carried(self, old: Entry, target: str, owner: Entry | None) -> bool:
        """Whether the mask under an image's new name is its own, although `owner` had that name."""
        if not (self._folder / target).is_file():
            return False
        if owner is None:
            return not (self._folder / old.mask).exists()
        digest = self.digests.of(self._folder / target)
        is_old, is_owners = (
            digest in (*one.results[:1], self._work[one.number].get("mask")) for one in (old, owner)
        )
        return is_old and not is_owners

    def _keep(
        self, database: sqlite3.Connection, entry: Entry, mask: str, is_staying: bool
    ) -> None:
        """Store the work that lies under the name `mask`.

        Deleting a file takes that work back, unless the image has gone from that name too.
        """
        work = self._work[entry.number]
        is_corrected = self._may_be_corrected(entry, self._folder / mask)
        for kind, file in _files_of(self._folder / mask).items():
            exists = file.is_file()
            if exists and (is_corrected or kind not in _PIXELS):
                if (digest := self.digests.of(file)) and digest != work.get(kind):
                    values = entry.number, kind, digest, _compressed(file)
                    database.execute("REPLACE INTO work VALUES (?, ?, ?, ?)", values)
                    work[kind] = digest
            elif (exists or is_staying) and work.pop(kind, ""):
                query = "DELETE FROM work WHERE image = ? AND kind = ?"
                database.execute(query, (entry.number, kind))

    def _clear(self, moving: Sequence[Entry]) -> None:
        """Free the names of images whose work is in the record."""
        if not moving:
            return
        stems = [entry.mask.removesuffix(MASK_ENDING) for entry in moving]
        outputs.mark_outdated(self._folder, [*stems, *(f"{stem}_mask" for stem in stems)])
        for entry in moving:
            with writing(mask := self._folder / entry.mask):
                is_corrected = self._may_be_corrected(entry, mask)
                for kind, file in _files_of(mask).items():
                    if file.exists() and (is_corrected or kind not in _PIXELS):
                        self._aside(entry).mkdir(parents=True, exist_ok=True)
                        file.replace(self._aside(entry) / file.name)
                    file.unlink(missing_ok=True)
                outputs.probability_beside(mask).unlink(missing_ok=True)
                outputs.stored(self._folder, entry.mask, outputs.OVERLAY).unlink(missing_ok=True)
            if mask.parent != self._folder:
                with suppress(OSError):  # it holds other files
                    mask.parent.rmdir()
        with changing_decisions(self._folder) as (database, decisions):
            for entry in moving:
                decisions.pop(entry.mask, None)
                replace(entry, place="away", recipe="", results=()).save(database)

    def _aside(self, entry: Entry) -> Path:
        """Return the folder that takes an image's files when their names are needed."""
        return self._folder / outputs.STORE / f"image_{entry.number}"

    def _lay_out(self, arriving: Sequence[Entry]) -> None:
        """Write each image's work from the record. A person's file of that name is left alone."""
        if not arriving:
            return
        with self.record.write() as database:
            for entry in arriving:
                replace(entry, place="moving").save(database)
        for entry in arriving:
            mask = self._folder / entry.mask
            is_corrected = self._may_be_corrected(entry, mask)
            with self.record.read() as database:
                query = "SELECT kind, data FROM work WHERE image = ?"
                work = dict(database.execute(query, (entry.number,)).fetchall())
            for kind, file in _files_of(mask).items():
                is_taken = is_corrected if kind in _PIXELS else file.exists()
                if kind in work and not is_taken:
                    with reading(self.record.path):
                        data = zlib.decompress(work[kind])
                    with atomic_path(file) as unfinished:
                        unfinished.write_bytes(data)

    def _say_what_stays(self, others: Sequence[Entry], displaced: Collection[int]) -> None:
        """Name the work on images that are not in the run, and on those that others replaced."""
        absent = []
        for entry in others:
            kinds = [word for kind, word in _WORDS.items() if kind in self._work[entry.number]]
            kinds += ["decision"] if entry.decision else []
            if kinds and entry.number in displaced:
                aside = self._aside(entry)
                say_guess(
                    f"{entry.name or entry.mask} is another image than before, so the work on the "
                    f"earlier one ({', '.join(kinds)}) is not used. It returns if that image does."
                    + (f" Its files are in {aside}." if aside.exists() else "")
                )
            elif kinds and entry.place == "here":
                absent.append(f"{entry.mask} ({', '.join(kinds)})")
        masks = [self._folder / entry.mask for entry in others if entry.place == "here"]
        if count := sum(mask.exists() for mask in masks):
            say_guess(
                f"{self._folder} also holds {counted(count, 'mask')} that are not of this batch."
            )
        if absent:
            say_guess(f"Work on images that are not in this run stays behind: {listed(absent)}.")


def _compressed(file: Path) -> bytes:
    packer = zlib.compressobj(1)
    with reading(file), file.open("rb") as stream:
        parts = [packer.compress(piece) for piece in iter(partial(stream.read, _PIECE_BYTES), b"")]
    return b"".join([*parts, packer.flush()])
