"""The one way of typing a pixel size."""

import pytest

from napari_linearseg.core.data.units import PixelSize
from napari_linearseg.core.errors import LinearsegError


@pytest.mark.parametrize(
    "text",
    [
        "1.5 0.5 0.5 µm",
        "1.5,0.5,0.5",
        "1.5, 0.5, 0.5 um",
        "1.5x0.5x0.5μm",
        " 1.5 × 5e-1 × .5 micron ",
    ],
)
def test_every_usual_spelling_is_read(text):
    assert PixelSize.parse(text) == PixelSize((1.5, 0.5, 0.5), "µm")


def test_one_number_another_unit_and_nothing():
    size = PixelSize.parse("250 nm")
    assert size == PixelSize((250, 250), "nm")
    assert PixelSize.parse(" ") is None


@pytest.mark.parametrize(
    "text", ["big", "1,5 2", "0 1 1", "-1 1", "nan 1 1", "1 2 3 4", "1 1 kg", "1 1 foo"]
)
def test_a_mistake_gets_a_sentence(text):
    with pytest.raises(LinearsegError, match=r"such as|not a unit"):
        PixelSize.parse(text)
