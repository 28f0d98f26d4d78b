"""Which labels belong to which image, by their names."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from ..core.errors import require
from .images.reader import Scene
from .names import stem_in
from .plates.naming import parse_name
from .plates.scenes import SiteScene

Words = tuple[str, ...]
Named = TypeVar("Named", Path, Scene)
Owner = TypeVar("Owner")
Item = TypeVar("Item")

# Letters that follow a number are part of it: 01L is not 01R.
_WORD = re.compile(r"\d+[^\W\d_]*|[^\W\d_]+")
_LABEL_WORD = re.compile(
    r"annot.*|fov|ground.*|gt|label.*|manual|masks?|roi(s|set)?|scribbles?|seg.*|trac.*|truth"
)
_IMAGE_WORD = re.compile(r"im|image|img|input|orig.*|raw|test|train.*")
# Words that say which image it is, even where every image has the same one.
_SIDES = re.compile(r"l|r|left|right|od|os|top|bottom|upper|lower|pre|post|before|after")
# A channel's number, as MetaMorph, Leica, Zeiss, Cellomics and Fiji put it in a name.
_CHANNEL = re.compile(
    r"^c\d+-|(?<=f\d\d)d\d$|(?<=[\W_])w\d[^_]*|(?<![^\W\d_])(?:channel|ch|c)[ _=]?\d+(?=$|[\W_])",
    re.IGNORECASE,
)
_LAST_WORD = re.compile(r"[_ .-][^\W\d_]{2,}\d?$")
_LEADING_WORDS = {"im", "image", "img", "raw", "gt", "label", "labels", "mask", "truth"}


def pair_scenes(
    images: Sequence[Scene], drawings: Sequence[Scene], what: str, *, is_chosen: bool
) -> dict[Scene, Scene]:
    """Return the drawing of each image that has one. Messages call a drawing `what`.

    Files of as many scenes as each other pair scene by scene, a plate's sites by their well and
    number, and the rest by name. A drawing's file that `is_chosen` for one image's file pairs with
    it whatever its name.
    """
    ours, theirs = defaultdict[Path, list[Scene]](list), defaultdict[Path, list[Scene]](list)
    for scenes, by_file in ((images, ours), (drawings, theirs)):
        for scene in (scene for scene in scenes if scene.index is not None):
            by_file[scene.path].append(scene)
    if is_chosen and len(ours) == 1:
        files = dict(zip(ours, theirs, strict=False))
    else:
        files = pair_by_name([*ours], [*theirs], what)
    pairs: dict[Scene, Scene] = {}
    sites = [image for image in images if isinstance(image, SiteScene) and _sites_in(image)]
    if sites and any(map(_sites_in, drawings)):
        # The words of a vendor's name are too alike to go by.
        pairs = _pair_by_key(sites, drawings, what, _sites_in)
        settled = set(sites)
        images = [image for image in images if image not in settled]
    for own, other in files.items():
        if len(ours[own]) == len(theirs[other]):
            pairs |= dict(zip(ours[own], theirs[other], strict=True))
    taken = set(pairs.values())
    return pairs | pair_by_name(
        [s for s in images if s not in pairs], [s for s in drawings if s not in taken], what
    )


def pair_across_channels(
    images: Sequence[Scene], drawings: Sequence[Scene], what: str
) -> dict[Scene, Scene]:
    """Return the drawing of each image whose name differs from it only in the channel."""
    return _pair_by_key(images, drawings, what, lambda one: _sites_in(one) or _fields_in(one))


def _pair_by_key(
    images: Sequence[Scene],
    drawings: Sequence[Scene],
    what: str,
    keys_of: Callable[[Scene], list[Hashable]],
) -> dict[Scene, Scene]:
    """A drawing has the first of its keys, and an image may go by any of its own."""
    known = defaultdict[Hashable, list[Scene]](list)
    for drawing in drawings:
        for key in keys_of(drawing)[:1]:
            known[key].append(drawing)
    pairs = {}
    for image in images:
        found = next((known[key] for key in keys_of(image) if key in known), [])
        found = [one for one in found if one.name.startswith(stem_in(image.name))] or found
        require(
            len(found) < 2,
            f"It is unclear which file is the {what} of {image.name}: {_either(found)}.",
        )
        if found:
            pairs[image] = found[0]
    return pairs


def _sites_in(scene: Scene) -> list[Hashable]:
    """Return the ways in which files may name the site of a plate that a scene's name has."""
    keys: list[Hashable] = []
    is_site = isinstance(scene, SiteScene)
    for name in (scene.name, scene.path.name) if is_site else (scene.name,):
        stem = re.sub(r"^(RoiSet|gt|labels?|mask|truth)_", "", stem_in(name))
        # Any words that follow say what kind of file it is.
        while not (plane := parse_name(stem)) and (last := _LAST_WORD.search(stem)):
            stem = stem[: last.start()]
        if plane:
            # One plane of a stack or a series goes only with the same plane.
            place = (1, 1) if is_site and scene.files[1:] else (plane.time, plane.z or 1)
            numbers = [1, 0] if plane.is_whole_site and plane.site == 1 else [plane.site]
            keys += [(plate, plane.well, n, place) for plate in (plane.plate, "") for n in numbers]
    return keys


def _fields_in(scene: Scene) -> list[Hashable]:
    """Return the words of a scene's name without its channel, if it has one."""
    stem = stem_in(scene.name)
    if not (found := list(_CHANNEL.finditer(stem))):
        return []
    # Fiji's comes first. Any other is the last, since C03 may also be a well.
    channel = found[0] if re.match(r"C\d-", stem) else found[-1]
    after = _WORD.findall(stem[channel.end() :].casefold())
    kept = [word for word in after if not _LABEL_WORD.fullmatch(word) and word != "nuclei"]
    return [_words(" ".join([stem[: channel.start()], *kept]))]


def pair_by_name(
    images: Sequence[Named], drawings: Sequence[Named], what: str
) -> dict[Named, Named]:
    """Return the drawing of each image that has one, or raise if that is unclear of any."""
    found: dict[Named, list[Named]] = defaultdict(list)
    stems = ({path: stem_in(path.name) for path in paths} for paths in (images, drawings))
    for drawing, owners in owners_by_name(*stems).items():
        require(
            len(owners) < 2,
            f"It is unclear which image the {what} {drawing.name} belongs to: {_either(owners)}.",
        )
        for image in owners:
            found[image].append(drawing)
    for image, candidates in found.items():
        require(
            len(candidates) == 1,
            f"It is unclear which file is the {what} of {image.name}: {_either(candidates)}.",
        )
    return {image: drawing for image, (drawing,) in found.items()}


def owners_by_name(
    images: Mapping[Owner, str], drawings: Mapping[Item, str]
) -> dict[Item, list[Owner]]:
    """Return the images that each drawing may belong to, by their names without extensions.

    A drawing belongs to the image whose name starts with most of the same words, provided that the
    rest of both names says what kind of file it is, not which one.
    """
    words = {image: _words(name) for image, name in images.items()}
    starting_with: dict[Words, list[Owner]] = defaultdict(list)
    for image, name in words.items():
        for count in range(1, len(name) + 1):
            starting_with[name[:count]].append(image)
    ending, found = _common_ending(list(words.values())), {}
    for drawing, text in drawings.items():
        name = _words(text)
        shared = next((n for n in range(len(name), 0, -1) if name[:n] in starting_with), 0)
        is_another = not shared or (name[shared:] and name[shared].isdigit())
        nearest = [] if is_another else starting_with[name[:shared]]
        owners = [image for image in nearest if len(words[image]) == shared] or [
            image for image in nearest if _only_kinds(words[image][shared:], name[shared:], ending)
        ]
        # Names that differ only in case or punctuation have the same words.
        found[drawing] = [image for image in owners if images[image] == text] or owners
    return found


def names_another(drawing: str, image: str) -> bool:
    """Return whether the names start alike, and the drawing's then names another image."""
    ours, theirs = _words(drawing), _words(image)
    shared = next(
        (n for n, pair in enumerate(zip(ours, theirs, strict=False)) if len(set(pair)) > 1), None
    )
    if shared is None or _IMAGE_WORD.fullmatch(theirs[shared]):
        return False
    if ours[shared][0].isdigit() and theirs[shared][0].isdigit():
        return True
    is_label = [bool(_LABEL_WORD.fullmatch(word)) for word in ours[shared:]]
    return shared > 0 and not is_label[0] and any(is_label)


def _words(name: str) -> Words:
    words = tuple(_WORD.findall(unicodedata.normalize("NFC", name).casefold()))
    if len(words) > 1 and words[0] == "roiset":
        words = words[1:]
    if len(words) > 1 and words[0] in _LEADING_WORDS and words[1][0].isdigit():
        return words[1:]  # so that img_7 meets mask_7
    return words or (name,)


def _common_ending(names: list[Words]) -> Words:
    """The last words of every name, which therefore tell none of them apart."""
    if len(set(names)) < 2:
        return ()
    ending = names[0]
    while ending and any(name[-len(ending) :] != ending for name in names):
        ending = ending[1:]
    return ending


def _only_kinds(image_rest: Words, drawing_rest: Words, ending: Words) -> bool:
    if drawing_rest and _SIDES.fullmatch(image_rest[0]) and _SIDES.fullmatch(drawing_rest[0]):
        return False
    if image_rest == ending[-len(image_rest) :]:
        return True
    is_numbered = image_rest[0][0].isdigit()
    return not is_numbered and (not drawing_rest or bool(_LABEL_WORD.fullmatch(drawing_rest[0])))


def _either(paths: Sequence[Named]) -> str:
    return " or ".join(path.name for path in paths)
