"""What is to be measured. It is chosen once, for the Measure dock and for a batch."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari import layers
from napari.layers import Layer

from ...core.data.image import Image
from ...core.errors import LinearsegError, with_option
from ...core.guesses import guesses_heard
from ...core.measuring.settings import ANALYSES, NO_CLEAN_UP, BodySearch, CleanUp
from ...io.finding import AUTO
from ...io.images.reader import list_scenes
from ...io.sources import Source
from ...workflows.measuring.settings import MeasureSettings, parse_rings
from ..layers.conversion import SCENE, SOURCE, file_of, image_of
from ..layers.geometry import turn_like
from ..state.session import Controller, Session
from .marks import marks_reader

if TYPE_CHECKING:
    from ...workflows.measuring.extras import Extras

MARKS = "roots", "nuclei", "regions", "centre"
FOUND_BODIES = Path(AUTO)


@dataclass(frozen=True)
class Chosen:
    """The options of measuring, as in `MeasureSettings`, but each of the `MARKS` may be a layer.

    `rings` are the radii as they were typed. A `sholl` step of 0 is none.
    """

    clean_up: CleanUp = NO_CLEAN_UP
    analyses: tuple[str, ...] = ()
    roots: Layer | Path | None = None
    nuclei: Layer | Path | int | None = None
    sholl: float = 0
    regions: Layer | Path | None = None
    rings: str = ""
    centre: Layer | Path | None = None

    @classmethod
    def recorded(cls, settings: Mapping[str, Any]) -> Chosen:
        """Read the choices from the `settings` of a run, without the files that are not here."""
        marks: dict[str, Any] = {}
        for name in MARKS:
            value = settings.get(name)
            if isinstance(value, int):
                marks[name] = value
            elif isinstance(value, str) and (value == AUTO or Path(value).exists()):
                marks[name] = Path(value)
        has_centre = "centre" in marks or settings.get("centre") is None
        radii = settings.get("rings") if has_centre else None
        return cls(
            CleanUp(**{name: settings.get(name) or 0 for name in vars(NO_CLEAN_UP)}),
            tuple(name for name in ANALYSES if settings.get(name)),
            sholl=settings.get("sholl") or 0,
            rings="; ".join(f"{radius:.12g}" for radius in radii or ()),
            **marks,
        )

    @property
    def layers(self) -> dict[str, Layer]:
        """Those of the `MARKS` that are layers, by their names."""
        return {name: one for name in MARKS if isinstance(one := getattr(self, name), Layer)}

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords of `MeasureSettings`, with None for each layer. Bad rings raise."""
        marks = {name: None if name in self.layers else getattr(self, name) for name in MARKS}
        others = {"sholl": self.sholl or None, "rings": parse_rings(self.rings)}
        return vars(self.clean_up) | dict.fromkeys(self.analyses, True) | marks | others

    def reader(self, layer: Layer, image: Image, search: BodySearch) -> Callable[[], Extras]:
        """Note the marks now, on the grid of `image` in `layer`. The result reads on any thread."""
        settings = MeasureSettings(**self.settings, **search.settings)
        # The channel may be one of a plate, of which this layer is a single file.
        is_single = image.channel_count == 1 and SOURCE not in layer.metadata
        if is_single and isinstance(self.nuclei, int):
            raise LinearsegError(with_option(f"{layer.name} has no channel of nuclei.", "nuclei"))
        readers: dict[str, Callable[[], Any]] = {}
        for name, marks in self.layers.items():
            if isinstance(marks, layers.Image | layers.Labels):
                turn_like(marks, layer)
            if name != "nuclei":
                readers[name] = marks_reader(marks, layer, image, takes_lines=name == "roots")
        stain = image_of(self.nuclei) if isinstance(self.nuclei, Layer) else None
        has_files = any(
            isinstance(one, Path) and one != FOUND_BODIES for one in vars(self).values()
        )
        source = _source_of(layer) if has_files else Source(image.name, image)

        def read() -> Extras:
            from ...workflows.measuring.extras import Extras, extras_for

            with guesses_heard():  # A table has rows for other images too.
                (extras,) = extras_for([source], [Extras()], settings)
            if stain is not None:
                extras = replace(extras, nuclei=stain)
            return replace(extras, **{name: read_one() for name, read_one in readers.items()})

        return read


class Choices(Controller):
    """What is `chosen` now. A choice of a layer ends when that is deleted."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.chosen = Chosen()
        session.viewer.layers.events.removed.connect(self._layer_removed)

    def take(self, chosen: Chosen) -> None:
        """Replace all the choices."""
        if chosen != self.chosen:
            self.chosen = chosen
            self.changed.emit()

    def change(self, **choices: Any) -> None:
        """Replace these fields of `chosen`."""
        self.take(replace(self.chosen, **choices))

    def _layer_removed(self, event: Any) -> None:
        gone = (name for name, layer in self.chosen.layers.items() if layer is event.value)
        self.change(**dict.fromkeys(gone))


def _source_of(layer: Layer) -> Source:
    """The layer's image as a batch would name it, so that the same files pair with it."""
    if SOURCE in layer.metadata:
        return layer.metadata[SOURCE]
    file = file_of(layer)
    for scene in list_scenes([file]) if file else ():
        if scene.index == layer.metadata.get(SCENE):
            return Source(scene.name, scene)
    raise LinearsegError(f"{layer.name} has no file for others to pair with. Choose a layer.")
