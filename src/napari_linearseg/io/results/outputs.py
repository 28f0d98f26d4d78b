"""Where results go, so that none overwrites another or an input."""

import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from ...core.errors import require
from ..atomic import check_writable
from ..names import IMAGE_SUFFIXES, MASK_ENDING, PROBABILITY_ENDING
from ..pairing import stem_in
from ..sources import Source

SUMMARY, BRANCHES = "summary.csv", "branches.csv"
# Leaves room for an ending within the 255 bytes of a file's name.
_LONGEST_BYTES = 220


def result_paths(
    sources: Sequence[Source], folder: Path, endings: Sequence[str]
) -> list[list[Path]]:
    """For each source, `<stem><ending>` in `folder`."""
    check_writable(folder)
    stems = distinct_stems([source.name for source in sources])
    paths = [[folder / f"{stem}{ending}" for ending in endings] for stem in stems]
    inputs = {file.resolve() for source in sources for file in source.files}
    for path in (path for group in paths for path in group):
        require(
            path.resolve() not in inputs,
            f"{path} is an input, and a result would replace it. Choose another output folder.",
        )
    return paths


def distinct_stems(names: Sequence[str]) -> list[str]:
    """a.png beside a.tif keeps its extension. Case is ignored, as many file systems do."""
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
    """A layer's or a scene's name may hold anything. A file's is known to suit this system."""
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
    return mask.with_name(mask.name.removesuffix(MASK_ENDING) + PROBABILITY_ENDING)


def mark_outdated(folder: Path, stems: Collection[str]) -> bool:
    """Rename the tables, and the centrelines of `stems`. Whether there were any."""
    has_any, own = False, set(stems)
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        lines = re.fullmatch(r"((.*?)(_t\d+)?)_centrelines\.(swc|geojson)", path.name, re.DOTALL)
        if path.name in (SUMMARY, BRANCHES) or (lines and own & {lines[1], lines[2]}):
            with suppress(PermissionError):  # Windows, for a table that is open in Excel
                has_any = bool(path.replace(outdated(path)))
    return has_any


def outdated(path: Path) -> Path:
    return path.with_stem(f"{path.stem}_outdated")
