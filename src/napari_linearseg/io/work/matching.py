"""Telling which image of a study each image of a run is, whatever it is now called."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

from ...core.errors import require
from ..images.reader import Scene
from ..plates.scenes import SiteScene
from ..results.digests import Digests, fingerprint, sampled_hash
from ..results.journal import Entry, entries_in, old_entries
from ..results.study import StudyRecord

# What tells apart files of one content, the surest first.
_LIKENESSES: tuple[Callable[[Entry], Hashable], ...] = (
    lambda entry: entry.name,
    lambda entry: entry.mask,
    lambda entry: (entry.path, _scene_name(entry)),
    lambda entry: PurePosixPath(entry.mask).name,
    lambda entry: (PurePosixPath(entry.mask).parent, _scene_name(entry)),
    lambda entry: _scene_name(entry),
)


def content_reader(digests: Digests) -> Callable[[object], str]:
    """Return a function that hashes all the bytes of an image, and which scene of them it is.

    It reads a file of many scenes once, and gives "" for one that cannot be read.
    """
    sets: dict[tuple[Path, int], str] = {}

    def content_of(image: object) -> str:
        if not isinstance(image, Scene):
            return fingerprint(image)
        # Each field of an OME-Zarr plate has a folder, which stays the same as wells are added.
        part = image.name.removeprefix(f"{image.path.name} [").removesuffix("]")
        if re.fullmatch(r"\w+/\w+/\w+", part) and (image.path / part).is_dir():
            return digests.of(image.path / part)
        if (key := (image.path, len(image.files))) not in sets:
            hashes = [digests.of(file) for file in image.files or (image.path,)]
            sets[key] = fingerprint(hashes) if all(hashes) else ""
        return sets[key] and fingerprint((sets[key], image.index))

    return content_of


def unchanged_images(folder: Path, images: Mapping[str, object]) -> set[str]:
    """Return the names of the masks in `folder` that were made of the `images` of those names."""
    record = StudyRecord(folder)
    here = {entry.mask: entry for entry in entries_in(record) if entry.place == "here"}
    entries, content_of = old_entries(folder) | here, content_reader(Digests(record))

    def is_unchanged(entry: Entry, image: object) -> bool:
        if entry.content:
            return entry.content == content_of(image)
        return isinstance(image, Scene) and entry.sampled == _sampled(str(image.path)) != ""

    return {n for n, image in images.items() if n in entries and is_unchanged(entries[n], image)}


def entry_for(name: str, image: object, content: str, mask: str, folder: Path) -> Entry:
    """Describe an image of a run into `folder`, before it is matched with the record's."""
    path = relative = ""
    if isinstance(image, Scene):
        path = str(image.path.resolve())
        with suppress(ValueError):  # on another drive
            relative = Path(os.path.relpath(path, folder.resolve())).as_posix()
    is_site = isinstance(image, SiteScene) and len(image.files) > 1
    return Entry(
        mask=mask, name=name, path=path, relative=relative, content=content, is_site=is_site
    )


def matched(
    wanted: Sequence[Entry],
    known: Sequence[Entry],
    pixels_of: Callable[[Entry], str],
    latest: Collection[str] = (),
) -> dict[str, Entry]:
    """Return the `known` entry of each `wanted` image that has one, by the name of its mask.

    Files of one content are told apart by their names, and those that are among the `latest` run's
    names come first. Where that leaves a doubt, they are not matched. `pixels_of` reads a wanted
    image and hashes its values, which tells a file that was saved again from another of its name.
    """
    found: dict[str, Entry] = {}
    sampled = cache(_sampled)
    kinds: list[tuple[list[Entry], Callable[[Entry], str]]] = [
        ([old for old in known if old.content], lambda new: new.content),
        (
            [old for old in known if old.sampled],
            lambda new: "" if new.is_site else sampled(new.path),
        ),
    ]
    for olds, content_of in kinds:
        groups = defaultdict[str, tuple[list[Entry], list[Entry]]](lambda: ([], []))
        for old in olds:
            groups[old.content or old.sampled][0].append(old)
        for new in wanted if olds else ():
            if new.mask not in found:
                groups[content_of(new)][1].append(new)
        for same_olds, same_news in groups.values():
            found |= _paired(same_olds, same_news, latest)
    taken = {old.number for old in found.values()}
    free = {old.mask: old for old in known if old.place == "here" and old.number not in taken}
    for new in wanted:
        other = None if new.mask in found else free.get(new.mask)
        if other is None:
            continue
        # With no content to go by, an image is the one whose results have its name.
        is_unknown = not (new.content and (other.content or other.sampled))
        if is_unknown or (other.notes.pixels and other.notes.pixels == pixels_of(new)):
            found[new.mask] = other
    return found


def _paired(olds: list[Entry], news: list[Entry], latest: Collection[str]) -> dict[str, Entry]:
    """Pair entries of one content by each likeness in turn, where just one of each shares it."""
    pairs: dict[str, Entry] = {}
    for likeness, is_latest_only in ((one, only) for one in _LIKENESSES for only in (True, False)):
        if not olds or not news:
            break
        groups = defaultdict[Hashable, tuple[list[Entry], list[Entry]]](lambda: ([], []))
        for old in olds:
            if not is_latest_only or (old.place == "here" and old.name in latest):
                groups[likeness(old)][0].append(old)
        for new in news:
            groups[likeness(new)][1].append(new)
        for old_ones, new_ones in groups.values():
            if len(old_ones) == len(new_ones) == 1 and not _is_twin(old_ones[0], new_ones[0]):
                pairs[new_ones[0].mask] = old_ones[0]
        taken = {old.number for old in pairs.values()}
        olds = [old for old in olds if old.number not in taken]
        news = [new for new in news if new.mask not in pairs]
    return pairs


def _is_twin(old: Entry, new: Entry) -> bool:
    """Whether the old image still lies beside the new one, which is then a copy of it."""
    if not old.path or not new.path or old.path == new.path:
        return False
    before, now = Path(old.path), Path(new.path)
    return (
        before.parent == now.parent
        and _sampled(old.path) == _sampled(new.path) != ""
        and not before.samefile(now)
    )


def _sampled(path: str) -> str:
    with suppress(OSError):
        return sampled_hash(Path(path)) if path else ""
    return ""


def _scene_name(entry: Entry) -> str:
    return entry.name.rpartition(" [")[2] if entry.name.endswith("]") else ""


def refuse_other_images(
    folder: Path, wanted: Sequence[Entry], known: Sequence[Entry], found: dict[str, Entry]
) -> None:
    """Raise if an image from another folder of images would replace a result of its name."""
    taken = {old.number for old in found.values()}
    others = {old.mask: old for old in known if old.place == "here" and old.number not in taken}
    moves = {_move(found[new.mask], new) for new in wanted if new.mask in found}
    for new in wanted:
        if (old := others.get(new.mask)) and old.path and new.path:
            is_in_its_place = old.path == new.path or old.relative == new.relative != ""
            require(
                is_in_its_place or _move(old, new) in moves or not (folder / new.mask).exists(),
                f"{folder / new.mask} is the result of another image, {old.path}. "
                "Choose another output folder.",
            )


def _move(old: Entry, new: Entry) -> tuple[Path, Path]:
    """Return the folder that an image was in, and the one that it is in now."""
    return Path(old.path).parent, Path(new.path).parent
