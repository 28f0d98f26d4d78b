"""Shapes whose answer is known."""

from itertools import pairwise

import numpy as np
import pytest

from napari_linearseg import measure

ANGLES = [0, 10, 22.5, 30, 45, 67.5, 90, 112.5, 135, 171]
MIDDLE = np.array([120.3, 119.6])


def arm(degrees, length):
    """Anticlockwise on the screen, as (Y, X)."""
    return length * np.array([-np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])


def counts(row):
    return tuple(row[name] for name in ("junctions", "end_points", "loops", "components"))


@pytest.mark.parametrize("round_ends", [True, False])
@pytest.mark.parametrize("width", [3, 5, 9, 15])
def test_a_line_has_its_length_width_and_angle_and_no_spur(draw, width, round_ends):
    for angle in ANGLES:
        ends = MIDDLE - arm(angle, 105), MIDDLE + arm(angle, 105)
        mask = draw((240, 240), [ends], width, round_ends=round_ends)
        found = measure(mask)
        (branch,) = found.branches
        # The grid itself makes a line of 3 pixels 3.54 wide at 45°, so the area is the truth.
        drawn_width = mask.sum() / (210 + round_ends * np.pi / 4 * width)
        assert branch["kind"] == "end-end"
        assert branch["length"] == pytest.approx(210, rel=0.02), angle
        assert branch["mean_width"] == pytest.approx(drawn_width, abs=0.1), angle
        assert branch["tortuosity"] == pytest.approx(1, abs=0.01)
        assert abs((branch["orientation"] - angle + 90) % 180 - 90) < 1
        assert counts(found.summary[0]) == (0, 2, 0, 1)


@pytest.mark.parametrize("width", [3, 6, 11])
@pytest.mark.parametrize(
    "arms", [(0, 120, 240), (0, 150, 210), (0, 90, 180, 270), (0, 50, 180, 230)]
)
def test_a_fork_or_a_crossing_is_one_junction(draw, arms, width):
    for turn in (0, 22.5, 45, 71):
        segments = [(MIDDLE, MIDDLE + arm(turn + angle, 100)) for angle in arms]
        found = measure(draw((240, 240), segments, width))
        assert counts(found.summary[0]) == (1, len(arms), 0, 1), turn
        assert found.summary[0]["total_length"] == pytest.approx(100 * len(arms), rel=0.02)
        assert found.summary[0]["mean_width"] == pytest.approx(width, abs=0.5)
        assert {branch["kind"] for branch in found.branches} == {"junction-end"}


def test_a_ring_is_a_loop_and_half_of_it_winds_by_half_pi(draw):
    distance = np.hypot(*(np.indices((120, 120)) - 59.7))
    ring = np.abs(distance - 45) <= 2.5
    found = measure(ring)
    (branch,) = found.branches
    assert (branch["kind"], counts(found.summary[0])) == ("ring", (0, 0, 1, 1))
    assert branch["length"] == pytest.approx(2 * np.pi * 45, rel=0.01)
    assert branch["mean_width"] == pytest.approx(5, abs=0.5)
    assert np.isnan(branch["tortuosity"]) and np.isnan(branch["orientation"])
    arc = [MIDDLE + arm(angle, 90) for angle in range(0, 181, 6)]
    (half,) = measure(draw((130, 240), list(pairwise(arc)), 5)).branches
    assert half["length"] == pytest.approx(np.pi * 90, rel=0.02)
    assert half["tortuosity"] == pytest.approx(np.pi / 2, rel=0.02)


def test_the_least_width_is_at_the_waist_and_the_mean_is_weighted_by_length(draw):
    wide = draw((60, 220), [[(20, 10), (20, 90)], [(20, 130), (20, 210)]], 9)
    (branch,) = measure(wide | draw((60, 220), [[(20, 90), (20, 130)]], 3)).branches
    assert branch["min_width"] == pytest.approx(3, abs=0.5)
    two = draw((60, 220), [[(15, 10), (15, 190)]], 3) | draw((60, 220), [[(40, 10), (40, 70)]], 11)
    assert measure(two).summary[0]["mean_width"] == pytest.approx(
        (180 * 3 + 60 * 11) / 240, abs=0.2
    )


@pytest.mark.parametrize("spacing", [(0.5, 0.5, 0.5), (1.5, 0.5, 0.5)])
@pytest.mark.parametrize("direction", [(0, 0, 1), (0, 2, 5), (1, 1, 1), (1, 3, -2), (3, 1, 2)])
def test_a_tube_is_measured_in_microns_whatever_the_z_step(draw, spacing, direction):
    reach = 30 * np.divide(direction, np.linalg.norm(direction))
    middle = np.abs(reach) + 5.2
    shape = np.ceil(2 * middle / spacing).astype(int)
    found = measure(draw(shape, [(middle - reach, middle + reach)], 5, spacing), spacing=spacing)
    (branch,) = found.branches
    assert branch["unit"] == "um"
    assert branch["length"] == pytest.approx(60, rel=0.02)
    # Half of the finest pixel, or with a coarse z step, a third of that step.
    assert branch["mean_width"] == pytest.approx(5, abs=max(0.25, spacing[0] / 3))
    assert branch["elevation"] == pytest.approx(np.degrees(np.arcsin(reach[0] / 30)), abs=2)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (3, 1, 1)])
def test_a_fork_in_a_stack_is_one_junction(draw, spacing):
    middle, tips = (30, 50, 50), [(12, 50, 8), (45, 15, 80), (36, 90, 75)]
    mask = draw((60 // spacing[0], 100, 100), [(middle, tip) for tip in tips], 8, spacing)
    (row,) = measure(mask, spacing=spacing).summary
    assert counts(row) == (1, 3, 0, 1)
    length = np.linalg.norm(np.subtract(tips, middle), axis=1).sum()
    assert row["total_length"] == pytest.approx(length, rel=0.02)
    assert row["fraction"] == mask.mean()
    assert row["length_density"] == pytest.approx(row["total_length"] / (60 * 100 * 100))


def test_oblong_pixels_in_a_plane(draw):
    mask = draw((100, 200), [[(10, 10), (70, 90)]], 4, (1, 0.5))
    (branch,) = measure(mask, spacing=(1, 0.5)).branches
    assert branch["length"] == pytest.approx(100, rel=0.02)
    assert branch["mean_width"] == pytest.approx(4, abs=0.25)
    assert branch["orientation"] == pytest.approx(180 - np.degrees(np.arctan(6 / 8)), abs=1)


@pytest.mark.parametrize("shape", [(20, 20), (5, 20, 20)])
@pytest.mark.parametrize("pixels", [0, 1, 2])
def test_next_to_nothing_still_gets_a_row(shape, pixels):
    mask = np.zeros(shape, bool)
    mask[(2, 2)[: len(shape) - 1]][5 : 5 + pixels] = True
    found = measure(mask)
    (row,) = found.summary
    assert row["components"] == len(found.branches) == min(pixels, 1)
    assert (row["junctions"], row["loops"], row["unit"]) == (0, 0, "px")
    assert row["total_length"] <= pixels
    assert row["fraction"] == pixels / mask.size


@pytest.mark.parametrize("seed", range(8))
def test_loops_and_pieces_are_those_of_the_mask(seed):
    from scipy import ndimage
    from skimage.measure import euler_number
    from skimage.morphology import remove_small_holes

    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(90, 110)), 3)
    mask = np.pad(np.abs(noise) < 0.03, 4)
    filled = remove_small_holes(mask, max_size=3)
    (row,) = measure(mask).summary
    assert row["components"] == ndimage.label(mask, np.ones((3, 3)))[1]
    assert row["components"] - row["loops"] == euler_number(filled, connectivity=2)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2, 1, 1)])
@pytest.mark.parametrize("tip", [(12, 30, 40), (17, 26, 44), (12, 34, 85)])
def test_a_short_or_narrow_side_branch_in_a_stack_is_kept(draw, spacing, tip):
    segments = [[(10, 20, 5), (10, 20, 95)], [(10, 20, 40), tip]]
    mask = draw((24 // spacing[0], 44, 100), segments, 5, spacing)
    assert counts(measure(mask, spacing=spacing).summary[0]) == (1, 3, 0, 1)
