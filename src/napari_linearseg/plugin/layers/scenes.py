"""The scenes of an image file as layers."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.data.image import Image
from ...core.guesses import say_guess
from ...core.progress import OnProgress
from ...io.images.reader import Scene, list_scenes, read_image
from ...io.pairing import stem_in
from ...io.reading import reading
from .conversion import FILE, SCENE, image_layer_data
from .pyramids import image_levels

LayerData = tuple[Any, dict[str, Any]]


def first_scene(path: Path) -> Scene:
    """The scene that opening a file shows. If it has others, say where they are chosen."""
    first, *others = list_scenes([path])
    if others:
        say_guess(f"{path.name} holds {len(others) + 1} scenes. Choose one under More > Images.")
    return first


def layer_data(scene: Scene, report: OnProgress, image: Image | None = None) -> LayerData:
    """The array and the keywords of a layer for `scene`, or for its `image` if that is given."""
    image = image or replace(read_image(scene.path, scene=scene.index), name=stem_in(scene.name))
    data, options = image_layer_data(image)
    options["metadata"] |= {FILE: str(scene.path.absolute()), SCENE: scene.index}
    with reading(scene.path):
        return image_levels(data, options["rgb"], report), options
