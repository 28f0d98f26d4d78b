import numpy as np
import pytest
from scipy import ndimage

from napari_linearseg.core.features.plain import PlainFeatures
from napari_linearseg.core.features.pooled import PooledFeatures
from napari_linearseg.core.features.steered import SteeredFeatures
from napari_linearseg.core.filters.taps import disc
from napari_linearseg.core.preprocessing import pyramid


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


def test_pooled_features_are_the_extremes_of_scipys_convolutions():
    extractor = PooledFeatures.turning(noise(1, 1, 5, 5), 12, pyramid.plan_strides(1))
    pixels, half = noise(1, 1, 14, 15), extractor.filters[:, 0]
    turns = [
        ndimage.convolve(pixels[0], f, mode="mirror") for f in (*half, *half[:, :, ::-1, ::-1])
    ]
    extremes = np.array([np.max(turns, axis=0), np.min(turns, axis=0)])
    expected = [*(extremes / np.sqrt(np.abs(extremes) + 0.1)), pixels[0]]
    np.testing.assert_allclose(everywhere(extractor, pixels), expected, atol=1e-4)


@pytest.mark.parametrize(("z_step", "depth"), [(None, 1), (1.0, 3), (3.0, 3)])
def test_a_product_on_each_level_is_the_product_of_the_features(z_step, depth):
    extractor = PooledFeatures.turning(noise(2, depth, 5, 5), 4, pyramid.plan_strides(4, z_step))
    pixels, matrix = noise(2, 1 if z_step is None else 7, 21, 26), noise(40, 6)
    sampler, indices = extractor.prepare(pixels), np.arange(pixels[0].size)
    np.testing.assert_allclose(sampler.times(matrix)(indices), sampler(indices) @ matrix, atol=1e-4)


@pytest.mark.parametrize("degrees", [0, 30, 75, 140])
def test_steered_patches_lie_along_the_scores(degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    y, x = np.indices((65, 65)) - 32
    ridge = np.exp(-((y * cos + x * sin) ** 2) / 50)
    pixels = np.concatenate([noise(2, 1, 65, 65), np.float32(ridge[None, None])])
    extractor = SteeredFeatures((1, 5, 5), pyramid.plan_strides(3))

    features = extractor.prepare(pixels)(np.array([32 * 65 + 32]))[0]

    _, across, along = disc((1, 5, 5)).T - 2
    positions = np.array([across * cos - along * sin, across * sin + along * cos])
    for channel in range(3):
        found = features[extractor.channel_of(3) == channel][: len(across)]
        # A line has no head or tail, so the patch may be turned by half a turn.
        expected = ndimage.map_coordinates(pixels[channel, 0], 32 + positions, order=1)
        assert min(np.abs(found - expected).max(), np.abs(found - expected[::-1]).max()) < 0.15
