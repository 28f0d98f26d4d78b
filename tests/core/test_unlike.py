"""The flag on images that are unlike the training set."""

import math

import numpy as np
import pytest
from scipy import ndimage

from napari_linearseg.core.data.image import Image
from napari_linearseg.core.data.labels import Example
from napari_linearseg.core.data.volume import Layout
from napari_linearseg.core.model.unlike import TrainingSummary, summarise
from napari_linearseg.samples import branching_lines

GREY = Layout("YX", (0,))


def lines(seed):
    return branching_lines(seed, (128, 160)).image.data


def summary(pixels, mask=None, layout=GREY):
    return summarise(Example(Image(pixels), field_of_view=mask), layout)


@pytest.mark.parametrize("count", [1, 6])
def test_images_of_the_same_kind_pass_and_others_are_flagged(count):
    trained = TrainingSummary.among([summary(lines(seed)) for seed in range(count)])
    assert all(trained.distance(summary(lines(seed))) < 1 for seed in (0, 10, 11, 12, 13))
    noise = np.random.default_rng(0).normal(size=(128, 160))
    blurred = ndimage.gaussian_filter(lines(10).astype(float), 3)
    assert all(trained.distance(summary(other)) > 1 for other in (noise, blurred))


def test_type_gain_offset_and_the_outside_do_not_count():
    pixels, mask = lines(0).astype(float), np.ones((128, 160), bool)
    mask[:, :30] = False
    expected = summary(pixels, mask)
    assert np.allclose(summary(1e-3 * pixels - 7, mask), expected, atol=1e-3)
    assert np.allclose(summary(np.where(mask, pixels, np.nan), None), expected, atol=1e-3)
    whole = np.rint(255 * (pixels - pixels.min()) / np.ptp(pixels)).astype(np.uint8)
    assert np.allclose(summary(whole.astype(">u2") * 16), summary(whole), atol=1e-3)


def test_a_change_of_colour_balance_is_flagged():
    layout = Layout("YXS", (0, 1, 2))
    pictures = [lines(seed)[..., None] * np.array([1, 0.9, 0.8]) for seed in range(4)]
    trained = TrainingSummary.among([summary(picture, layout=layout) for picture in pictures])
    assert trained.distance(summary(pictures[0] * [1, 0.1, 0.1], layout=layout)) > 1


def test_blank_and_tiny_images_get_no_verdict():
    blank, trained = np.ones((64, 64)), TrainingSummary.among([summary(lines(0))])
    for none in (summary(blank), summary(lines(0)[:9]), summary(blank, blank == 0)):
        assert math.isnan(trained.distance(none))
    assert TrainingSummary.among([summary(blank)]) is None
