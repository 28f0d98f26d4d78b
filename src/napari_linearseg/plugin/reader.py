"""The reader behind napari's File > Open, for the formats that napari cannot open itself."""

from collections.abc import Callable
from pathlib import Path

from napari.types import FullLayerData
from napari.utils.notifications import show_info

from ..core.guesses import guesses_heard
from ..core.progress import silent
from ..io.images.reader import list_scenes
from .layers.conversion import PURPOSE
from .layers.scenes import layer_data


def get_reader(path: str | list[str]) -> Callable[[str], list[FullLayerData]] | None:
    """Give napari the function that reads `path`. Files that are opened as a stack get None."""
    return read_scenes if isinstance(path, str) else None


def read_scenes(path: str) -> list[FullLayerData]:
    """Read each scene of a file as an image layer, with its axes and pixel size.

    A large scene stays on disk. A file that cannot be read raises `LinearsegError`.
    """
    layers: list[FullLayerData] = []
    with guesses_heard(show_info):
        for scene in list_scenes([Path(path)]):
            data, options = layer_data(scene, silent)
            # The file may hold labels, which the dock tells from its name and its values.
            del options["metadata"][PURPOSE]
            layers.append((data, options, "image"))
    return layers
