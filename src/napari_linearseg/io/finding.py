"""Finding images in folders and lists, and the files that go with each."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, TypeGuard

from ..core.data.field_of_view import FieldOfViewRule
from ..core.data.image import Image
from ..core.errors import LinearsegError, require, with_option
from ..core.guesses import say_guess
from .images.reader import Scene, list_scenes
from .names import (
    CLASSES_ENDING,
    FIELD_ENDING,
    IMAGE_SUFFIXES,
    MASK_ENDING,
    PROBABILITY_ENDING,
    SCRIBBLES_ENDING,
    SWC_SUFFIXES,
    TRACING_SUFFIXES,
    is_folder,
    is_tracing,
    is_vendor_file,
    natural_order,
    why_not_read,
)
from .pairing import pair_across_channels, pair_scenes
from .plates.folders import is_correction, planes_in, plate_folder, sites_in
from .plates.scenes import SiteScene
from .sheets import listed
from .sources import ImageLike, Reading, Source

# A file, a folder, an image, an array, or a list of them with None for any that is missing.
Images = str | os.PathLike[str] | ImageLike | Sequence["Images | None"]
AUTO, NONE = "auto", "none"

# One file of these kinds may serve every image.
_SHARED = ("field_of_view", "regions", "centre")


def find_sources(
    images: Images,
    reading: Reading | None = None,
    *,
    below: Sequence[str] = ("",),
    scenes_of: Callable[[Path], list[Scene]] | None = None,
    **given: Images | None,
) -> list[Source]:
    """Return a `Source` for each image, with each kind of drawing that is `given` for it.

    Each is a file, a folder, an array or a list of files and arrays. Files and folders pair by
    name, and lists by position. Images are taken from the subfolders `below` a folder, where
    `scenes_of` lists them. No pixels are read.
    """
    if _is_path(images):
        if scenes_of is None:
            scenes_of, below = images_in, _with_whole_plates(Path(images), below)
        items = [(folder, one) for folder in below for one in scenes_of(Path(images, folder))]
    else:
        items = [("", one) for one in _as_list(images)]
    require(items, "There are no images.")
    sources = []
    for index, (folder, image) in enumerate(items):
        name = image.name if isinstance(image, Scene | Image) else Image.name
        name = f"image {index}" if name == Image.name and len(items) > 1 else name
        name = f"{folder}/{name}" if folder else name
        sources.append(Source(name, image, {}, reading or Reading(), folder))
    for kind, drawings in given.items():
        for source, found in zip(sources, matched(sources, drawings, kind), strict=True):
            # None in a list of fields of view is a choice, not a missing file.
            is_choice = kind == "field_of_view" and isinstance(drawings, list | tuple)
            if drawings is not None and not (found is None and is_choice):
                source.drawings[kind] = found
    if _is_path(scribbles := given.get("scribbles")):
        _say_unpaired(sources, Path(scribbles))
    return sources


def images_in(path: Path) -> list[Scene]:
    """Return the images of a file or a folder. The files of a plate's site are one image."""
    if not is_folder(path) or not (planes := planes_in(path)):
        return list_scenes(list_images(path))
    others = [
        file
        for file in sorted(path.iterdir(), key=lambda file: natural_order(file.name))
        if file.name[0] != "." and file.name.lower().endswith(IMAGE_SUFFIXES)
        if file not in planes and not is_correction(file)
    ]
    return [*sites_in(path, planes), *list_scenes(others)]


def files_of_sites(sources: Sequence[Source], top: Path) -> list[Source]:
    """Return each file of the sites under `top` as an image, as older results have them."""
    return [
        Source(name, Scene(file, None, file.name, (file,)), {}, source.reading)
        for source in sources
        if isinstance(source.image, SiteScene)
        for file in source.image.files
        for name in [file.relative_to(top.absolute()).as_posix()]
    ]


def _with_whole_plates(top: Path, below: Sequence[str]) -> list[str]:
    """Replace the folders inside a plate's, such as TimePoint_1, by the plate's own."""
    found: dict[str, None] = {}
    for folder in below:
        outer = "/".join(plate_folder(Path(folder)).parts)
        found[outer if outer != folder and planes_in(top / folder) else folder] = None
    return list(found)


def _say_unpaired(sources: Sequence[Source], path: Path) -> None:
    """Name the scribbles at `path` that no source took, which someone painted in vain."""
    taken = {source.drawings["scribbles"] for source in sources}
    is_recursive = is_folder(path) and any(source.folder for source in sources)
    names = [
        Path(folder, scene.name).as_posix()
        for folder in subfolders(path, is_recursive)
        for scene in scenes_in(_drawing_files(path / folder, "scribbles"))
        if scene not in taken
    ]
    if names:
        say_guess(f"These scribbles in {path} fit no image, and are not used: {listed(names)}.")


def subfolders(top: Any, is_recursive: bool, skipped: Collection[Any] = ()) -> list[str]:
    """Return the relative paths of the folders under `top` that hold images; "" is `top`.

    Without `is_recursive` there is only `top`. Hidden and `skipped` folders are left out.
    """
    if not is_recursive:
        return [""]
    refusal = with_option("A search of subfolders needs a folder.", "recursive")
    require(_is_path(top) and is_folder(Path(top)), refusal)
    seen = {Path(path).resolve() for path in (top, *skipped) if _is_path(path)}
    found = []
    for place, folders, files in os.walk(top, onerror=_refuse, followlinks=True):
        visible = [Path(place, name) for name in folders + files if name[0] != "."]
        folders[:] = [p.name for p in visible if is_folder(p) and p.resolve() not in seen]
        seen |= {Path(place, name).resolve() for name in folders}
        if any(path.name.lower().endswith(IMAGE_SUFFIXES + SWC_SUFFIXES) for path in visible):
            found.append("/".join(Path(place).relative_to(top).parts))
    return sorted(found, key=natural_order) or [""]


def _refuse(error: OSError) -> None:
    raise LinearsegError(f"Cannot read {error.filename}: {error.strerror}.") from error


def matched(sources: Sequence[Source], drawings: Any, kind: str) -> list[Any]:
    """Return the drawing of each source, or None where it has none.

    `drawings` are as in `find_sources`, and a folder of them may mirror the images' subfolders.
    `kind` is a key of `Source.drawings`, or "roots", "regions" or "centre".
    """
    if drawings is None:
        return [None] * len(sources)
    folders = {source.folder for source in sources}
    if not _is_path(drawings) or not any(f and is_folder(Path(drawings, f)) for f in folders):
        return _match([source.image for source in sources], drawings, kind)
    if kind == "scribbles":  # Most folders have none.
        folders &= set(subfolders(drawings, is_recursive=True))
    found: dict[Source, Any] = {}
    for folder in (folder for folder in folders if is_folder(Path(drawings, folder))):
        own = [source for source in sources if source.folder == folder]
        images = [source.image for source in own]
        found |= zip(own, _match(images, Path(drawings, folder), kind), strict=True)
    return [found.get(source) for source in sources]


def list_images(path: Path, suffixes: tuple[str, ...] = IMAGE_SUFFIXES) -> list[Path]:
    """Return a file itself, or the visible images directly inside a folder, in natural order."""
    require(path.exists(), f"There is no file or folder {path}.")
    try:
        if not is_folder(path):
            return [path]
        entries = [f for f in path.iterdir() if f.name[0] != "."]
        visible = [f for f in entries if not is_folder(f)]
    except OSError as error:
        raise LinearsegError(f"Cannot read {path}: {error.strerror}.") from error
    visible.sort(key=lambda file: natural_order(file.name))
    files = [file for file in visible if file.name.lower().endswith(suffixes)]
    if not files and (foreign := next(filter(is_vendor_file, visible), None)):
        raise LinearsegError(f"{foreign} is {why_not_read(foreign)}.")
    refusal = f"{path} holds no images ({', '.join(suffixes)})."
    if len(visible) < len(entries):
        refusal = with_option(refusal, "recursive", "Take its subfolders {}.")
    require(files, refusal)
    return files


def without_companions(files: Sequence[Path]) -> list[Path]:
    """Leave out the probability maps, classes and drawings that lie beside a batch's masks."""
    beside = {
        file.with_name(file.name.removesuffix(MASK_ENDING) + ending)
        for file in files
        if file.name.endswith(MASK_ENDING)
        for ending in (PROBABILITY_ENDING, CLASSES_ENDING, SCRIBBLES_ENDING, FIELD_ENDING)
    }
    return [file for file in files if file not in beside]


def _drawing_files(path: Path, kind: str) -> list[Path]:
    """List the drawings at `path`. Results give their masks as truth, and their kept strokes."""
    files = list_images(path, IMAGE_SUFFIXES + TRACING_SUFFIXES)
    if kind == "scribbles" and any(file.name.endswith(MASK_ENDING) for file in files):
        return [file for file in files if file.name.endswith(SCRIBBLES_ENDING)] or files
    if kind == "truth":
        kept = set(without_companions(files))
        return [file for file in files if file in kept or file.name.endswith(CLASSES_ENDING)]
    return files


def _match(images: list[Any], drawings: Any, kind: str) -> list[Any]:
    if kind == "field_of_view" and _is_path(drawings) and str(drawings) in (AUTO, NONE):
        return [FieldOfViewRule("found" if str(drawings) == AUTO else "whole")] * len(images)
    are_files = all(isinstance(image, Scene) for image in images)
    if _is_path(drawings) and (are_files or is_folder(Path(drawings))):
        require(are_files, f"Arrays have no names to pair with {drawings}. Give a list instead.")
        return _match_files(images, Path(drawings), kind)
    found = _as_list(drawings)
    if kind in _SHARED and not isinstance(drawings, list | tuple) and len(found) == 1:
        return found * len(images)
    require(
        len(found) == len(images),
        f"Each image needs its {_noun(kind)}, or None: there are {len(found)} for {len(images)}.",
    )
    return found


def _sites_as(kind: str, path: Path) -> list[Scene]:
    """Return the sites of a plate that is given as masks' images, or as one channel of nuclei."""
    planes = planes_in(path) if kind in ("images", "nuclei") and is_folder(path) else {}
    channels = {name.channel for name in planes.values()}
    return images_in(path) if planes and (kind == "images" or len(channels) == 1) else []


def _match_files(images: list[Scene], path: Path, kind: str) -> list[Scene | None]:
    sites = _sites_as(kind, path)
    files = [file for site in sites for file in site.files] or _drawing_files(path, kind)
    image_files = {file.resolve() for image in images for file in image.files}
    both = image_files & {file.resolve() for file in files}
    if both and kind == "truth" and any(map(is_tracing, files)):
        files = [file for file in files if is_tracing(file)]  # saved beside their images
    elif both:
        raise LinearsegError(
            f"{min(both).name} is among both the images and the {_noun(kind)} files. "
            "Keep them in separate folders."
        )
    drawings = sites or scenes_in(files)
    if not is_folder(path) and len(drawings) == 1 and (len(images) == 1 or kind in _SHARED):
        return [*drawings] * len(images)
    pairs = pair_scenes(images, drawings, _noun(kind), is_chosen=not is_folder(path))
    if kind == "nuclei":
        pairs |= pair_across_channels([one for one in images if one not in pairs], drawings, kind)
    require(
        pairs,
        f"No {_noun(kind)} in {path} has a name that fits an image: compare {drawings[0].name} "
        f"with {images[0].name}.",
    )
    return [pairs.get(image) for image in images]


def scenes_in(files: Sequence[Path]) -> list[Scene]:
    """Return the scenes of the image files, followed by one scene for each tracing."""
    tracings = [Scene(file, None, file.name, (file,)) for file in files if is_tracing(file)]
    return list_scenes([file for file in files if not is_tracing(file)]) + tracings


def _noun(kind: str) -> str:
    return kind.replace("_", " ")


def _is_path(value: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(value, str | os.PathLike)


def _as_list(value: Any) -> list[Any]:
    """Return `value` as a list, in which a file is replaced by its scenes."""
    items = value if isinstance(value, list | tuple) else [value]
    return [
        one for item in items for one in (scenes_in([Path(item)]) if _is_path(item) else [item])
    ]
