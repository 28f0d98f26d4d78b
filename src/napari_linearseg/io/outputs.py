"""Where results go, so that none overwrites another or an input."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ..core.errors import require
from .atomic import check_writable
from .dataset import Source
from .names import IMAGE_SUFFIXES, stem_of


def result_paths(
    sources: Sequence[Source], folder: Path, endings: Sequence[str]
) -> list[list[Path]]:
    """For each source, `<stem><ending>` in `folder`; a.png beside a.tif keeps its extension."""
    check_writable(folder)
    names = [Path(source.name) for source in sources]
    # Case is ignored because many file systems ignore it.
    counts = Counter(stem_of(name).casefold() for name in names)
    taken: set[str] = set()
    paths = []
    for name in names:
        stem = stem_of(name) if counts[stem_of(name).casefold()] == 1 else name.name
        while stem.casefold() in taken:
            stem += "_"
        taken.add(stem.casefold())
        paths.append([folder / f"{stem}{ending}" for ending in endings])
    inputs = {file.resolve() for source in sources for file in source.files}
    for path in (path for group in paths for path in group):
        require(
            path.resolve() not in inputs,
            f"{path} is an input, and a result would replace it. Choose another output folder.",
        )
    return paths


def check_archive_path(path: Path, suffix: str) -> None:
    """Refuse, before long work, a place where a model or bank cannot or should not go."""
    require(not path.is_dir(), f"{path} is a folder. Name a file, such as {path / 'my'}{suffix}.")
    require(
        path.suffix.lower() not in IMAGE_SUFFIXES,
        f"{path} is the name of an image. End it in {suffix}.",
    )
    check_writable(path.parent)
