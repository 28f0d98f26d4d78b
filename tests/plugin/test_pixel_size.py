"""The one way of typing a pixel size."""

import pytest

from napari_linearseg.core.errors import LinearsegError
from napari_linearseg.plugin.pixel_size import PixelSize


@pytest.mark.parametrize(
    "text",
    ["1.5 0.5 0.5 µm", "1.5,0.5,0.5", "1.5, 0.5, 0.5 um", "1.5x0.5x0.5μm", " 1.5 × 5e-1 micron "],
)
def test_every_usual_spelling_is_read(text):
    assert PixelSize.parse(text, has_depth=True) == PixelSize((1.5, 0.5, 0.5), "µm")


def test_one_number_another_unit_and_nothing():
    size = PixelSize.parse("250 nm", has_depth=False)
    assert size == PixelSize((250, 250), "nm")
    assert size.in_microns() == pytest.approx((0.25, 0.25))
    assert PixelSize.parse(" ", has_depth=False) is None


@pytest.mark.parametrize(
    "text", ["big", "0.5", "1,5 2", "0 1 1", "-1 1", "nan 1 1", "1 2 3 4", "1 1 kg", "1 1 foo"]
)
def test_a_mistake_gets_a_sentence(text):
    with pytest.raises(LinearsegError, match=r"such as|not a unit"):
        PixelSize.parse(text, has_depth=True)
