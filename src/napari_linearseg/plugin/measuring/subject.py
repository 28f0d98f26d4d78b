"""What was measured: where it lies in the viewer, and where its edits are kept."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari.layers import Layer

from ...core.data.arrays import Array
from ...core.data.image import Image
from ...core.measuring.edits import Edit
from ...io.names import EDITS_NOTE, MASK_ENDING
from ...io.results.edits_file import edits_beside, edits_text, parse_edits, read_edits, write_edits

if TYPE_CHECKING:
    from ...core.measuring.editing.history import History


def _nothing() -> None:
    return None


@dataclass(frozen=True, eq=False)
class Subject:
    """A mask or a tracing of this `name`, on the grid of `image` and laid out by `place`.

    Layers are held weakly: `source` shows the image, and `holder` carries the edits in its
    metadata, which projects and autosaves keep. They also go beside a batch's `mask_file`.
    An edited tracing is written whole, to `tracing_file`.
    """

    name: str
    axes: str
    place: dict[str, Any]
    image: Image | None = None
    mask: Array | None = None
    probability: Array | None = None
    source: Callable[[], Layer | None] = _nothing
    holder: Callable[[], Layer | None] = _nothing
    mask_file: Path | None = None
    tracing_file: Path | None = None

    def keep(self, history: History) -> None:
        """Save the edits in `history` to each place that this subject has for them."""
        from ...io.vectors.swc.centrelines import write_swc

        if (layer := self.holder()) is not None:
            layer.metadata[EDITS_NOTE] = edits_text(history.edits)
        if self.mask_file is not None:
            write_edits(self.mask_file, history.edits)
        if self.tracing_file is not None:
            write_swc(self.tracing_file, history.found[0])


def held(layer: Layer | None) -> Callable[[], Layer | None]:
    """A weak reference to `layer`, or a function that gives None if there is no layer."""
    return _nothing if layer is None else weakref.ref(layer)


def file_with_edits(file: Path | None) -> Path | None:
    """A mask's file, if it is a batch's result or has edits beside it already."""
    is_kept = file and (file.name.endswith(MASK_ENDING) or edits_beside(file).exists())
    return file if is_kept else None


def earlier_edits(noted: str | None, mask_file: Path | None) -> Sequence[Edit]:
    """The edits beside `mask_file`, or else those `noted` in a project, which may be older."""
    if mask_file is not None and edits_beside(mask_file).exists():
        return read_edits(mask_file)
    return parse_edits(noted) if noted else ()


def free_name_beside(tracing: Path) -> Path:
    """A path for the edited copy of a `tracing`, at which there is no file yet."""
    path, number = tracing.with_name(f"{tracing.stem}_edited.swc"), 1
    while path.exists():
        number += 1
        path = tracing.with_name(f"{tracing.stem}_edited_{number}.swc")
    return path
