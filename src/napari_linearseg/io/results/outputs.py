"""Where results go, so that none overwrites another or an input."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ...core.errors import require
from ..atomic import check_writable
from ..names import IMAGE_SUFFIXES, stem_of
from ..sources import Source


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
    # A layer's name may hold anything.
    files = [Path(re.sub(r"[/\\\0]", "_", name)) for name in names]
    counts = Counter(stem_of(file).casefold() for file in files)
    stems: dict[str, str] = {}
    for file in files:
        stem = stem_of(file) if counts[stem_of(file).casefold()] == 1 else file.name
        while stem.casefold() in stems:
            stem += "_"
        stems[stem.casefold()] = stem
    return list(stems.values())


def check_archive_path(path: Path, suffix: str) -> None:
    """Refuse, before long work, a place where a model or bank cannot or should not go."""
    require(not path.is_dir(), f"{path} is a folder. Name a file, such as {path / 'my'}{suffix}.")
    require(
        path.suffix.lower() not in IMAGE_SUFFIXES,
        f"{path} is the name of an image. End it in {suffix}.",
    )
    check_writable(path.parent)
