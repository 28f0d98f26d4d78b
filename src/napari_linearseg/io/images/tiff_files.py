"""Opening a TIFF so that its series are whole, however its planes and files were saved."""

import os
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import tifffile

from ...core.errors import require
from ..names import COMPANION_SUFFIX, natural_order
from .ome_xml import files_of


def open_tiff(path: Path) -> tifffile.TiffFile:
    """Open a TIFF with its series whole. `path` may be any file of an OME data set."""
    if path.name.lower().endswith(COMPANION_SUFFIX):
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        members = (path.parent / name for name in files_of(ElementTree.fromstring(text)).values())
        first = next((member for member in members if member.is_file()), None)
        require(first, "the files that it describes are missing")
        return tifffile.TiffFile(str(first), omexml=text, is_shaped=False)
    tiff = tifffile.TiffFile(path)
    try:
        described = _described_by(path, tiff)
        if described == path and not _is_saved_by_plane(tiff):
            return tiff
    except Exception:
        tiff.close()
        raise
    tiff.close()
    if described == path:
        return tifffile.TiffFile(path, is_shaped=False, is_imagej=False, is_ome=False)
    require(described.is_file(), f"it is part of a set whose {described.name} is missing")
    if described.name.lower().endswith(COMPANION_SUFFIX):
        return open_tiff(described)
    return tifffile.TiffFile(described)


def set_of(path: Path, tiff: tifffile.TiffFile) -> tuple[Path, ...]:
    """Return the files of the data set that `path` is in, or () for a lone file.

    The same one is first, whichever was opened.
    """
    if not any(series.kind in ("ome", "mmstack", "ndtiff") for series in tiff.series):
        return ()
    names = {page.parent.filehandle.path for s in tiff.series for page in s if page is not None}
    # tifffile follows links, and the caller knows the files by the way that it came.
    folder = tiff.filehandle.dirname
    members = [path.parent / os.path.relpath(n, folder) for n in sorted(names, key=natural_order)]
    if path.name.lower().endswith(COMPANION_SUFFIX):
        return (path, *members)
    if names == {os.path.realpath(path)} and not _is_described_elsewhere(path):
        return ()
    with tifffile.TiffFile(members[0]) as first:
        knows_set = first.is_ome or first.is_micromanager
        head = _described_by(members[0], first) if knows_set else path
    return tuple(dict.fromkeys((head, *members, path)))


def ome_root(tiff: tifffile.TiffFile) -> ElementTree.Element | None:
    """Return the parsed OME-XML of a TIFF, or None if it has none."""
    return ElementTree.fromstring(tiff.ome_metadata or "") if tiff.is_ome else None


def pages_left_out(tiff: tifffile.TiffFile) -> int:
    """Count the planes that were appended to a file whose description does not have them."""
    first: Any = tiff.series[0]
    if first.kind not in ("imagej", "ome"):
        return 0
    levels = (level for series in tiff.series for level in series.levels)
    left = len(tiff.pages) - sum(level.size // level.keyframe.size for level in levels)
    return left if left > 0 and tiff.pages[-1].aspage().shape == first.keyframe.shape else 0


def _is_described_elsewhere(path: Path) -> bool:
    with tifffile.TiffFile(path) as tiff:
        return _described_by(path, tiff) != path


def _described_by(path: Path, tiff: tifffile.TiffFile) -> Path:
    """The file that has the OME-XML of `tiff`, which is `path` unless that holds only pixels."""
    root = ome_root(tiff) if "BinaryOnly" in (tiff.ome_metadata or "") else None
    link = None if root is None else root.find("{*}BinaryOnly")
    name = None if link is None else link.get("MetadataFile")
    return path.parent / name if name else path


def _is_saved_by_plane(tiff: tifffile.TiffFile) -> bool:
    """Whether like pages each say, or the first says, that it is a whole image with no name."""
    found = tiff.series
    if not found or any(series.size != series.keyframe.size for series in found):
        return False
    if len(found) == 1:
        return pages_left_out(tiff) > 0
    kinds = {(series.kind, series.name, series.keyframe.hash) for series in found}
    return len(kinds) == 1 and found[0].kind == "shaped"
