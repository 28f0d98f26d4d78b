"""Images from files of any supported format."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ...core.data.arrays import Array, LazyArray
from ...core.data.image import Image
from ...core.data.tiling import Window
from ...core.data.units import PIXEL, PixelSize
from ...core.errors import LinearsegError, require
from ...core.progress import counted
from ..names import (
    COMPANION_SUFFIX,
    NIFTI_SUFFIXES,
    NRRD_SUFFIXES,
    TIFF_SUFFIXES,
    is_vendor_file,
    is_zarr,
    why_not_read,
)
from ..reading import Stored, reading
from ..sheets import listed
from .instruments.czi import open_czi
from .instruments.lif import open_lif
from .instruments.micromanager import is_plane_file, open_plane_files
from .instruments.nd2 import open_nd2
from .instruments.nifti import open_nifti
from .instruments.nrrd import open_nrrd
from .ome_zarr import open_zarr
from .series import Series
from .tiff import open_tiff_series, read_first_series

Reader = Callable[[Path], AbstractContextManager[list[Series]]]
# Any other file is a TIFF or a picture, by its content.
READERS: dict[tuple[str, ...], Reader] = {
    (*TIFF_SUFFIXES, ".lsm", COMPANION_SUFFIX): open_tiff_series,
    (".czi",): open_czi,
    (".nd2",): open_nd2,
    (".lif",): open_lif,
    NIFTI_SUFFIXES: open_nifti,
    NRRD_SUFFIXES: open_nrrd,
}
MAX_SCENES = 100_000
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


@dataclass(frozen=True)
class Scene:
    """One image of a file, or of a set of files of which `path` is the one to open.

    `index` counts from 0, and is None where the file holds only this image. `name` is the file's
    name, and for one of several scenes `<file's name> [<scene's own name>]`. `files` are all
    that its pixels come from.
    """

    path: Path
    index: int | None
    name: str
    files: tuple[Path, ...]


def list_scenes(paths: Sequence[Path]) -> list[Scene]:
    """List the images in `paths`, in order, from their headers. A set of files is listed once.

    A file that cannot be read counts as one scene, and reading that says why.
    """
    found: dict[Path, list[Scene]] = {}
    # A companion goes first, since its members need not know of it.
    for path in sorted(paths, key=lambda p: not p.name.lower().endswith(COMPANION_SUFFIX)):
        if path in found:
            continue
        try:
            with _opened(path) as readable:
                scenes = [scene for scene, _ in readable]
        except LinearsegError:
            scenes = [Scene(path, None, path.name, (path,))]
        found |= dict.fromkeys((path, *scenes[0].files), scenes)
    sets = {found[path][0].path: found[path] for path in paths}
    return [scene for scenes in sets.values() for scene in scenes]


def read_image(
    path: str | Path,
    *,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    scene: int | None = None,
) -> Image:
    """Read an image, with its axes, pixel size and channel names.

    It may be a TIFF, OME-Zarr, CZI, ND2, LIF, LSM, NIfTI, NRRD, PNG, JPEG, GIF, PPM or BMP. An
    image of more than 64 MiB stays on disk where its format allows: its `data` is read where it
    is sliced.

    Parameters
    ----------
    axes
        Replaces the file's axes: one of T, Z, C, Y and X for each, such as "ZYX".
    spacing
        Replaces the file's pixel size: (Y, X) or (Z, Y, X), in µm.
    scene
        Which image to read, counting from 0, of a file that holds several.
    """
    return _image(*_read(Path(path), scene), axes, spacing)


def read_as_stored(path: Path) -> Image:
    """Read a file's first pixels, neither turned nor inverted, for a project's `ImageLink`."""
    from .pictures import read_picture

    with reading(path):
        if (reader := _reader_of(path)) in (open_tiff_series, open_plane_files):
            return _image(path.name, read_first_series(path))
        if reader is _open_picture:
            return _image(path.name, read_picture(path, as_stored=True))
    return read_image(path, scene=0)


def _image(
    name: str, stored: Stored, axes: str | None = None, spacing: Sequence[float] | None = None
) -> Image:
    size = stored.pixel_size if spacing is None else PixelSize(tuple(spacing))
    data, own_axes = stored.data, stored.axes
    if stored.palette is not None:
        colours = partial(palette_colours, stored.palette, data)
        lazy = LazyArray((*data.shape, 3), stored.palette.dtype, colours)
        data, own_axes = lazy[...] if isinstance(data, np.ndarray) else lazy, own_axes + "S"
    if axes and own_axes.endswith("S") and not set(axes.upper()) & set("CS"):
        # Axes that name only the grid leave the colours as they are.
        names_grid = len(axes) == sum(length > 1 for length in data.shape[:-1])
        axes = f"{axes}S" if names_grid else axes
    no_data = stored.no_data if stored.palette is None else None
    outside = no_data, stored.place, stored.has_data
    image = Image(data, axes or own_axes, None, PIXEL, name, *outside).with_pixel_size(size)
    names = stored.channel_names
    fit = any(names) and len(names) == image.length("C") and "S" not in image.axes
    return replace(image, channel_names=names) if fit else image


def read_stored(path: Path, scene: int | None = None) -> Stored:
    """Read one scene as its file describes it, with any palette not yet applied."""
    return _read(path, scene)[1]


def _read(path: Path, index: int | None) -> tuple[str, Stored]:
    with _opened(path) as readable:
        count = len(readable)
        if not (count == 1 if index is None else index in range(count)):
            named = listed(f"{n}: {scene.name}" for n, (scene, _) in enumerate(readable))
            held = f"{counted(count, 'scene')} ({named})"
            wanted = "" if index is None else f"it has no scene {index!r}; "
            raise LinearsegError(f"{wanted}it holds {held}. Choose one with `scene`")
        scene, read = readable[index or 0]
        return scene.name, read()


@contextmanager
def _opened(path: Path) -> Iterator[list[tuple[Scene, Callable[[], Stored]]]]:
    """Open a file, and yield each of its scenes with a function that reads it."""
    with reading(path), _reader_of(path)(path) as found:
        require(found, "it holds no image")
        count = sum(series.scene_count for series in found)
        require(
            count <= MAX_SCENES, f"it claims {count:,} scenes, past the limit of {MAX_SCENES:,}"
        )
        files = found[0].files or (path,)
        names, reads = [], []
        for number, series in enumerate(found, 1):
            own = [series.name or f"image {number}"] if len(found) > 1 else []
            for at, position in enumerate(series.positions(), 1):
                parts = [*own, f"position {at}"] if series.scene_count > 1 else own
                names.append(", ".join(parts))
                reads.append(partial(series.image_at, position))
        uses = Counter(name.casefold() for name in names)
        names = [f"{n} #{i}" if uses[n.casefold()] > 1 else n for i, n in enumerate(names, 1)]
        head = files[0]
        scenes = [Scene(head, i, f"{head.name} [{name}]", files) for i, name in enumerate(names)]
        scenes = scenes if count > 1 else [Scene(head, None, head.name, files)]
        yield list(zip(scenes, reads, strict=True))


def _reader_of(path: Path) -> Reader:
    require(not is_vendor_file(path), f"it is {why_not_read(path)}")
    if is_zarr(path):
        return open_zarr
    if is_plane_file(path):
        return open_plane_files
    with path.open("rb") as file:
        other = open_tiff_series if file.read(4) in _TIFF_STARTS else _open_picture
    return next((r for ends, r in READERS.items() if path.name.lower().endswith(ends)), other)


def _open_picture(path: Path) -> AbstractContextManager[list[Series]]:
    from .pictures import read_picture  # imageio is slow to load

    return nullcontext([Series(partial(read_picture, path))])


def palette_colours(palette: np.ndarray, indices: Array, box: Window) -> np.ndarray:
    """Read a window, (..., colour), of the picture that `indices` make with `palette`."""
    return palette[:, box[-1]].take(np.asarray(indices[box[:-1]]), axis=0)
