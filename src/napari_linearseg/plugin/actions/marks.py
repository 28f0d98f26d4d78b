"""Which layers may mark roots, regions and centres."""

from napari.layers import Layer, Points, Shapes

from ..layers.conversion import PURPOSE, VIEW
from ..state.session import Session


def mark_layers(session: Session, *kinds: type[Layer]) -> list[Layer]:
    """The layers of these `kinds` that are neither results nor for training."""
    return [
        layer
        for layer in session.viewer.layers
        if isinstance(layer, kinds)
        and layer not in session.result_layers
        and layer.metadata.get(PURPOSE) not in ("scribbles", "field_of_view", VIEW)
    ]


def loose_marks(session: Session) -> list[Layer]:
    """The layers of points and shapes that are no image's paths."""
    paths = [entry.paths for entry in session.data.entries]
    return [layer for layer in mark_layers(session, Points, Shapes) if layer not in paths]
