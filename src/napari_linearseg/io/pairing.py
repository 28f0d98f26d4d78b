"""Which file of labels belongs to which image, by their names."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ..core.errors import require
from .names import stem_of

Words = tuple[str, ...]

# Letters that follow a number are part of it: 01L is not 01R.
_WORD = re.compile(r"\d+[^\W\d_]*|[^\W\d_]+")
_LABEL_WORD = re.compile(
    r"annot.*|fov|ground.*|gt|label.*|manual|masks?|roi(s|set)?|scribbles?|seg.*|trac.*|truth"
)
_LEADING_WORDS = {"im", "image", "img", "raw", "gt", "label", "labels", "mask", "truth"}


def pair_by_name(images: Sequence[Path], drawings: Sequence[Path], what: str) -> dict[Path, Path]:
    """The drawing of each image that has one; `what` is what messages call a drawing.

    A drawing belongs to the image whose name starts with most of the same words, provided that
    the rest of both names says what kind of file it is, not which one.
    """
    words = {image: _words(image) for image in images}
    starting_with: dict[Words, list[Path]] = defaultdict(list)
    for image, name in words.items():
        for count in range(1, len(name) + 1):
            starting_with[name[:count]].append(image)
    ending = _common_ending(list(words.values()))

    found: dict[Path, list[Path]] = defaultdict(list)
    for drawing in drawings:
        name = _words(drawing)
        shared = next((n for n in range(len(name), 0, -1) if name[:n] in starting_with), 0)
        if not shared or (name[shared:] and name[shared].isdigit()):
            continue
        nearest = starting_with[name[:shared]]
        owners = [image for image in nearest if len(words[image]) == shared] or [
            image for image in nearest if _only_kinds(words[image][shared:], name[shared:], ending)
        ]
        # Names that differ only in case or punctuation have the same words.
        owners = [image for image in owners if stem_of(image) == stem_of(drawing)] or owners
        require(
            len(owners) < 2,
            f"It is unclear which image the {what} {drawing.name} belongs to: {_listed(owners)}.",
        )
        for image in owners:
            found[image].append(drawing)
    for image, candidates in found.items():
        require(
            len(candidates) == 1,
            f"It is unclear which file is the {what} of {image.name}: {_listed(candidates)}.",
        )
    return {image: drawing for image, (drawing,) in found.items()}


def _words(path: Path) -> Words:
    words = tuple(_WORD.findall(unicodedata.normalize("NFC", stem_of(path)).casefold()))
    if len(words) > 1 and words[0] == "roiset":
        words = words[1:]
    if len(words) > 1 and words[0] in _LEADING_WORDS and words[1][0].isdigit():
        return words[1:]  # so that img_7 meets mask_7
    return words or (path.stem,)


def _common_ending(names: list[Words]) -> Words:
    """The last words of every name, which therefore tell none of them apart."""
    if len(set(names)) < 2:
        return ()
    ending = names[0]
    while ending and any(name[-len(ending) :] != ending for name in names):
        ending = ending[1:]
    return ending


def _only_kinds(image_rest: Words, drawing_rest: Words, ending: Words) -> bool:
    if image_rest == ending[-len(image_rest) :]:
        return True
    is_numbered = image_rest[0][0].isdigit()
    return not is_numbered and (not drawing_rest or bool(_LABEL_WORD.fullmatch(drawing_rest[0])))


def _listed(paths: Sequence[Path]) -> str:
    return " or ".join(path.name for path in paths)
