import numpy as np
import pytest
from scipy import ndimage

from napari_linearseg.core import pyramid
from napari_linearseg.core.features.plain import PlainFeatures
from napari_linearseg.core.features.pooled import PooledFeatures


def noise(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype(np.float32)


def everywhere(extractor, pixels):
    features = extractor.prepare(pixels)(np.arange(pixels[0].size))
    assert features.dtype == np.float32
    return features.T.reshape(extractor.feature_count(len(pixels)), *pixels.shape[1:])


@pytest.mark.parametrize(
    ("size", "shape"), [((1, 7, 7), (1, 20, 31)), ((3, 5, 5), (4, 9, 8)), ((1, 9, 9), (1, 3, 2))]
)
def test_plain_features_are_scipys_convolution(size, shape):
    filters, pixels = noise(3, *size), noise(2, *shape)
    expected = [ndimage.convolve(channel, f, mode="mirror") for channel in pixels for f in filters]
    np.testing.assert_allclose(everywhere(PlainFeatures(filters), pixels), expected, atol=1e-4)


def test_scattered_pixels_have_the_features_of_the_whole():
    extractor = PooledFeatures.turning(noise(2, 1, 5, 5), 4, pyramid.plan_strides(3))
    pixels, chosen = noise(1, 1, 20, 30), np.array([599, 0, 1, 2, 29, 30, 30, 311])
    whole = everywhere(extractor, pixels).reshape(-1, 600).T
    np.testing.assert_allclose(extractor.prepare(pixels)(chosen), whole[chosen], atol=1e-5)


def test_pooled_features_turn_with_the_image():
    extractor = PooledFeatures.turning(noise(3, 1, 7, 7), 12, pyramid.plan_strides(3))
    pixels = noise(1, 1, 33, 33)
    turned = everywhere(extractor, np.rot90(pixels, axes=(2, 3)).copy())
    np.testing.assert_allclose(
        turned, np.rot90(everywhere(extractor, pixels), axes=(2, 3)), atol=1e-4
    )


def test_a_pyramid_level_is_a_binomial_blur_at_every_other_pixel():
    pixels, kernel = noise(1, 21, 17), np.array([1, 4, 6, 4, 1]) / 16
    blurred = ndimage.convolve(pixels, np.outer(kernel, kernel)[None], mode="mirror")
    level = pyramid.shrink(pixels, (1, 1, 1), (1, 2, 2))
    np.testing.assert_allclose(level, blurred[:, ::2, ::2], atol=1e-6)
