"""Where results go, so that none overwrites another or an input."""

import hashlib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from ...core.errors import require
from ...core.measuring.settings import ANALYSES
from ..atomic import check_writable
from ..names import (
    CLASSES_ENDING,
    FIELD_ENDING,
    IMAGE_SUFFIXES,
    MASK_ENDING,
    PROBABILITY_ENDING,
    SCRIBBLES_ENDING,
    stem_in,
)
from ..sources import Source
from .study import StudyRecord

SUMMARY, BRANCHES, CELLS, SHOLL = "summary.csv", "branches.csv", "cells.csv", "sholl.csv"
CLASSES, REGIONS, CLASS_REGIONS = "classes.csv", "regions.csv", "class_regions.csv"
_OPTIONAL = [analysis.table for analysis in ANALYSES.values() if analysis.table]
# The summary is last, so a folder that has one has them all.
TABLES = BRANCHES, CELLS, SHOLL, CLASSES, REGIONS, CLASS_REGIONS, *_OPTIONAL, SUMMARY
BATCH, REPORT, MEANS, FIGURES = "batch.csv", "report.html", "means.csv", "figures"
CHECKS = "checks.csv"
# What a results folder keeps for itself, and can do without: each image's overlay.
STORE, OVERLAY = ".linearseg", ".jpg"
# Leaves room for an ending within the 255 bytes of a file's name.
_LONGEST_BYTES = 220
_CENTRELINE_FILE = re.compile(
    r"(?P<with_time>(?P<stem>.*?)(_t\d+)?)_(centrelines|fibres|cell_\d+)\.(swc|geojson|zip)",
    re.DOTALL,
)


def result_paths(
    sources: Sequence[Source], folder: Path, endings: Sequence[str]
) -> list[list[Path]]:
    """Return, for each source, the path `<stem><ending>` in `folder` for each of the `endings`.

    A folder that cannot be written is refused, and so is a path that is one of the inputs.
    """
    check_writable(folder)
    paths = [[folder / f"{stem}{ending}" for ending in endings] for stem in result_stems(sources)]
    inputs = {file.resolve() for source in sources for file in source.files}
    for path in (path for group in paths for path in group):
        require(
            path.resolve() not in inputs,
            f"{path} is an input, and a result would replace it. Choose another output folder.",
        )
    return paths


def result_stems(sources: Sequence[Source]) -> list[str]:
    """Return the start of the names of each source's results, with its subfolder if it has one."""
    names = defaultdict[str, list[str]](list)
    for source in sources:
        names[source.folder].append(source.name.removeprefix(f"{source.folder}/"))
    stems = {folder: iter(distinct_stems(own)) for folder, own in names.items()}
    return [f"{source.folder}/{next(stems[source.folder])}".lstrip("/") for source in sources]


def distinct_stems(names: Sequence[str]) -> list[str]:
    """Return the `names` without their extensions, and changed so that no two are the same.

    a.png beside a.tif keeps its extension. Case is ignored, as many file systems do.
    """
    names = [_safe(name) for name in names]
    counts = Counter(stem_in(name).casefold() for name in names)
    stems: dict[str, str] = {}
    for name in names:
        stem = stem_in(name) if counts[stem_in(name).casefold()] == 1 else name
        while stem.casefold() in stems:
            stem += "_"
        stems[stem.casefold()] = stem
    return list(stems.values())


def _safe(name: str) -> str:
    """Make a layer's or a scene's name fit for a file. A file's own name suits this system."""
    is_file = name.lower().endswith(IMAGE_SUFFIXES) and os.name != "nt"
    name = re.sub(r"[/\\\0]" if is_file else r'[<>:"/\\|?*\0-\x1f]', "_", name)
    # Windows reads these as devices, whatever follows the dot.
    name = re.sub(
        r"^(con|prn|aux|nul|com\d|lpt\d)(?=\..*\.|\..* )", r"\1_", name, flags=re.IGNORECASE
    )
    return (
        name if is_file else name.encode(errors="replace")[:_LONGEST_BYTES].decode(errors="ignore")
    )


def check_archive_path(path: Path, suffix: str) -> None:
    """Refuse, before long work, a place where a model or bank cannot or should not go."""
    require(not path.is_dir(), f"{path} is a folder. Name a file, such as {path / 'my'}{suffix}.")
    require(
        not path.name.lower().endswith(IMAGE_SUFFIXES),
        f"{path} is the name of an image. End it in {suffix}.",
    )
    check_writable(path.parent)


def probability_beside(mask: Path) -> Path:
    """Return the path of the probability map that goes with a result's `mask`."""
    return mask.with_name(mask.name.removesuffix(MASK_ENDING) + PROBABILITY_ENDING)


def scribbles_beside(mask: Path) -> Path:
    """Return the path of the strokes that are kept with a result's `mask`."""
    return mask.with_name(mask.name.removesuffix(MASK_ENDING) + SCRIBBLES_ENDING)


def field_beside(mask: Path) -> Path:
    """Return the path of the painted field of view that is kept with a result's `mask`."""
    return mask.with_name(mask.name.removesuffix(MASK_ENDING) + FIELD_ENDING)


def classes_beside(mask: Path) -> Path:
    """Return the path of the map of classes that goes with any `mask`."""
    is_result = mask.name.endswith(MASK_ENDING)
    return mask.with_name(
        (mask.name[: -len(MASK_ENDING)] if is_result else mask.stem) + CLASSES_ENDING
    )


def stored(folder: Path, mask: str, suffix: str) -> Path:
    """Return the path of a hidden file that `folder` keeps for the mask of that name."""
    name = hashlib.sha256(mask.encode(errors="backslashreplace")).hexdigest()[:20]
    return folder / STORE / (name + suffix)


def mark_outdated(folder: Path, stems: Collection[str], tables: Sequence[str] = TABLES) -> bool:
    """Rename the `tables`, the report and the centrelines of `stems` to say that they are stale.

    The result is whether there were any such files.
    """
    own, has_any = {folder / stem for stem in stems}, False
    if tables and (record := StudyRecord(folder)).fact("tables"):
        record.set_fact("tables", {})
    paths = [folder / name for name in (*tables, REPORT, MEANS, CHECKS)]
    paths += (folder / FIGURES).glob("*_by_group.svg")
    paths += (folder / FIGURES).glob("plate_map_*[0-9].svg")
    for place in {stem.parent for stem in own}:
        for path in place.glob("*_*"):
            found = _CENTRELINE_FILE.fullmatch(path.name)
            if found and own & {place / found["with_time"], place / found["stem"]}:
                paths.append(path)
    for path in paths:
        # Windows refuses for a table that is open in Excel.
        with suppress(PermissionError, FileNotFoundError):
            path.replace(outdated(path))
            has_any = True
    return has_any


def outdated(path: Path) -> Path:
    """Return the name that `mark_outdated` gives to the file at `path`."""
    return path.with_stem(f"{path.stem}_outdated")
