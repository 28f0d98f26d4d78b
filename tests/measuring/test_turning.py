"""A mask measures the same whichever way round it lies."""

import itertools

import numpy as np
import pytest
from scipy import ndimage

from napari_linearseg import measure


def tangle(shape, seed):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2)
    return noise / noise.std()


def turns(dimensions):
    """Each as an order of the axes, and the axes to reverse before that."""
    for order in itertools.permutations(range(dimensions)):
        for flipped in itertools.product((False, True), repeat=dimensions):
            yield list(order), tuple(np.flatnonzero(flipped))


def assert_same_in_every_turn(mask, spacing, grids=None, **options):
    rows = []
    for order, flips in turns(mask.ndim):
        turned = {
            name: np.flip(grid, flips).transpose(order)
            for name, grid in {"drawn": mask, **(grids or {})}.items()
        }
        size = tuple(np.take(spacing, order))
        rows += measure(turned.pop("drawn"), spacing=size, **turned, **options).summary
    for name in ("total_length", "mean_width", "junctions", "end_points", "loops", "fraction"):
        assert [row[name] for row in rows] == pytest.approx([rows[0][name]] * len(rows)), name


@pytest.mark.parametrize("spacing", [(1, 1), (0.5, 0.8), (1, 1, 1), (2, 0.5, 0.5)])
def test_turns_and_flips_change_nothing(spacing):
    shape = (60, 70) if len(spacing) == 2 else (14, 24, 24)
    assert_same_in_every_turn(tangle(shape, 0) > 0.6, spacing)


@pytest.mark.parametrize("spacing", [(1, 1), (2, 1, 1)])
def test_nor_do_they_change_a_clean_up_within_a_field_of_view(spacing):
    shape = (60, 70) if len(spacing) == 2 else (12, 24, 26)
    noise = tangle(shape, 1)
    grids = {"mask": tangle(shape, 2) > -1.5, "probability": 1 / (1 + np.exp(0.9 - noise))}
    assert_same_in_every_turn(noise > 0.9, spacing, grids, bridge=8, prune=3, min_size=5)


def test_nor_a_pinwheel_whose_moments_all_tie():
    blade = tangle((50, 50), 3) > 1.1
    assert_same_in_every_turn(np.any([np.rot90(blade, k) for k in range(4)], axis=0), (1, 1))


def test_a_stack_one_pixel_wide_stays_a_stack():
    mask = tangle((30, 1, 40), 4) > 0.5
    lengths = [
        measure(turned).summary[0]["total_length"] for turned in (mask, mask.transpose(2, 0, 1))
    ]
    assert lengths[0] == pytest.approx(lengths[1])


def test_centrelines_lie_where_the_mask_does(draw):
    spacing = np.array([2, 1, 0.5])
    mask = draw(
        (16, 40, 70), [[(8, 8, 6), (10, 30, 8)], [(10, 30, 8), (24, 32, 28)]], 6, (2, 1, 0.5)
    )
    for order, flips in list(turns(3))[::5]:
        turned = np.flip(mask, flips).transpose(order)
        (line,) = measure(turned, spacing=tuple(spacing[order])).centrelines
        assert turned[tuple(np.rint(line).astype(int).T)].all()


@pytest.mark.parametrize("angle", [0, 17, 45, 70])
def test_a_flat_rough_vessel_is_one_line_and_keeps_its_branch(angle):
    z, y, x = np.mgrid[-6:7, -75:76, -75:76]
    cosine, sine = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    along, across = cosine * x + sine * y, cosine * y - sine * x
    edge = 1 + 0.08 * tangle(z.shape, angle)
    trunk = np.hypot(z / 3, np.hypot(across, np.maximum(np.abs(along) - 55, 0)) / 12) < edge
    (row,) = measure(trunk).summary
    assert row["junctions"] == 0
    assert 110 < row["total_length"] < 145
    branch = (np.hypot(z, along) < 2.5) & (across > 0) & (across < 35)
    assert measure(trunk | branch).summary[0]["junctions"] == 1
