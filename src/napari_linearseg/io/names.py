"""What a file's name says that it holds."""

import re
import zipfile
from contextlib import suppress
from pathlib import Path

TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".tf2", ".tf8")
COMPANION_SUFFIX = ".companion.ome"
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".ppm", ".pgm", ".pbm", ".bmp")
GZIP_SUFFIXES = (".ppm.gz", ".pgm.gz")
NIFTI_SUFFIXES, NRRD_SUFFIXES = (".nii", ".nii.gz"), (".nrrd", ".nhdr")
IMAGE_SUFFIXES = (
    *(*TIFF_SUFFIXES, COMPANION_SUFFIX, *PICTURE_SUFFIXES, *GZIP_SUFFIXES, ".zarr"),
    *(".czi", ".nd2", ".lif", ".lsm", *NIFTI_SUFFIXES, *NRRD_SUFFIXES),
)
SWC_SUFFIXES = (".swc", ".eswc")
TRACING_SUFFIXES = (*SWC_SUFFIXES, ".traces", ".roi", ".zip", ".geojson")
# Formats of instruments, and NeuronJ's, that are not read.
VENDOR_SUFFIXES = (
    *(".zvi", ".lof", ".xlef", ".oib", ".oif", ".oir", ".vsi", ".ims", ".dv", ".svs", ".ndpi"),
    *(".mrxs", ".dm3", ".dm4", ".mrc", ".dcm", ".ndf"),
)
VENDOR_ADVICE = (
    "Open it in napari with a reader plugin for that format, or convert it to OME-TIFF or OME-Zarr"
)
MASK_ENDING, PROBABILITY_ENDING, CLASSES_ENDING = "_mask.tif", "_probability.tif", "_classes.tif"
SCRIBBLES_ENDING, FIELD_ENDING = "_scribbles.tif", "_field_of_view.tif"
# The key of the edits of centrelines, in a layer's metadata and in a project.
EDITS_NOTE = "linearseg_edits"


def stem_of(path: Path) -> str:
    """Return a file's name without its extension, which may be double, as in .nii.gz."""
    is_double = path.name.lower().endswith((*GZIP_SUFFIXES, ".nii.gz", COMPANION_SUFFIX))
    return Path(path.stem).stem if is_double else path.stem


def stem_in(name: str) -> str:
    """Return the name of a file, scene or layer without an image's or tracing's extension.

    The scene "a.czi [left]" gives "a_left".
    """
    if name.lower().endswith(IMAGE_SUFFIXES + TRACING_SUFFIXES):
        return stem_of(Path(name))
    for at in (found.start() for found in re.finditer(r" \[(?=.*\]$)", name)):
        if name[:at].lower().endswith(IMAGE_SUFFIXES):
            return f"{stem_of(Path(name[:at]))}_{name[at + 2 : -1]}"
    return name


def natural_order(name: str) -> tuple[str, str]:
    """Return a key that sorts line_2 before line_10."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(32), name), name


def is_zarr(path: Path) -> bool:
    """Return whether the path is a zarr folder, which counts as one image."""
    return any((path / name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


def is_folder(path: Path) -> bool:
    """Return whether the path is a folder of files, rather than a file or a zarr image."""
    return path.is_dir() and not is_zarr(path)


def is_vendor_file(path: Path) -> bool:
    """Return whether the file is in an instrument's format that is not read."""
    return path.name.lower().endswith(VENDOR_SUFFIXES)


def why_not_read(path: Path) -> str:
    """Return what a vendor's file is and what to do with it, to follow "it is"."""
    if path.suffix.lower() == ".ndf":
        return "a NeuronJ tracing, not an image. Open it in Fiji's SNT, and save it as SWC"
    return f"in an instrument's own format. {VENDOR_ADVICE}"


def is_tracing(path: Path) -> bool:
    """Return whether the file holds lines or outlines, rather than pixels.

    ImageJ zips both ROIs and TIFFs, so a zip goes by the names in it.
    """
    if path.suffix.lower() == ".zip":
        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            suffixes = {Path(name).suffix.lower() for name in archive.namelist()}
            return ".roi" in suffixes or suffixes.isdisjoint(TIFF_SUFFIXES)
    return path.suffix.lower() in TRACING_SUFFIXES
