import numpy as np
from scipy import ndimage

from napari_linearseg import samples
from napari_linearseg.core.data.drawings import BACKGROUND, STRUCTURE


def test_generated_lines_are_seeded_and_brighter_than_their_background():
    first, again, other = (samples.branching_lines(seed, (96, 96)) for seed in (0, 0, 1))
    assert np.array_equal(first.image.data, again.image.data)
    assert not np.array_equal(first.truth, other.truth)
    pixels, truth = first.image.data, first.truth > 0
    assert pixels[truth].mean() > pixels[~truth].mean() + 40


def test_the_retina_strokes_lie_on_vessels_inside_the_field():
    retina = samples.retina()
    green = retina.image.data[..., samples.RETINA_CHANNEL].astype(float)
    darkness = ndimage.gaussian_filter(green, 4) - green
    assert not retina.scribbles[~retina.field_of_view].any()
    assert (darkness[retina.scribbles == STRUCTURE] > 0).mean() > 0.9
    assert np.median(darkness[retina.scribbles == BACKGROUND]) <= 0
