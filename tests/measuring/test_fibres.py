"""Fibres of known shape, followed through their crossings."""

from itertools import pairwise

import numpy as np
import pytest
import tifffile

from benchmarks.fibres import dropped
from napari_linearseg import measure
from napari_linearseg.core.measuring.edits import Edit, path_of
from napari_linearseg.io.results.edits_file import write_edits

SHAPE = (160, 260)


def lengths(found):
    return sorted(row["length"] for row in found.fibres)


@pytest.mark.parametrize("shape", ["straight", "arcs"])
def test_thirty_dropped_fibres_are_counted_and_measured(shape):
    (row,) = measure(dropped(shape, 3, seed=0)[0], fibres=True).summary
    assert row["branches"] > 60 and 28 <= row["fibres"] <= 32
    assert row["median_fibre_length"] == pytest.approx(200, rel=0.02)


@pytest.mark.parametrize("angle", [90, 30, 10])
def test_fibres_that_cross_keep_their_length_width_and_direction(draw, angle):
    way = 70 * np.array([-np.sin(np.radians(angle)), np.cos(np.radians(angle))])
    mask = draw(SHAPE, [[(80, 20), (80, 240)]], 5) | draw(SHAPE, [(80, 130) + [[-1], [1]] * way], 3)
    found = measure(mask, fibres=True, spacing=(0.5, 0.5))
    short, long = sorted(found.fibres, key=lambda row: row["length"])
    assert (short["length"], long["length"]) == pytest.approx((70, 110), rel=0.03)
    assert (short["mean_width"], long["mean_width"]) == pytest.approx((1.5, 2.5), abs=0.2)
    assert short["orientation"] == pytest.approx(angle, abs=1)
    assert min(short["straightness"], long["straightness"]) > 0.99
    mean = (110 + 70 * np.exp(2j * np.radians(angle))) / 180
    assert found.summary[0]["alignment"] == pytest.approx(abs(mean), abs=0.03)
    turn = found.summary[0]["mean_orientation"] - np.degrees(np.angle(mean)) / 2
    assert abs((turn + 90) % 180 - 90) < 1.5


def test_at_an_even_fork_the_fibre_of_the_same_width_goes_on(draw):
    for rise in (-40, 40):
        mask = draw(SHAPE, [[(80, 20), (80, 120)], [(80, 120), (80 + rise, 240)]], 7)
        mask |= draw(SHAPE, [[(80, 120), (80 - rise, 240)]], 3)
        longest = max(measure(mask, fibres=True).fibres, key=lambda row: row["length"])
        assert longest["length"] > 220 and longest["mean_width"] > 6.5


def test_an_arc_has_its_curvature_and_a_corner_parts_two_fibres(draw):
    turns = np.linspace(0, np.pi, 40)
    arc = np.column_stack([20 + 60 * np.sin(turns), 80 + 60 * np.cos(turns)])
    mask = draw(SHAPE, [*pairwise(arc), *pairwise([(20, 200), (130, 200), (130, 100)])], 3)
    found = sorted(measure(mask, fibres=True).fibres, key=lambda row: row["length"])
    assert [row["length"] for row in found] == pytest.approx([100, 110, 60 * np.pi], rel=0.03)
    assert [row["curvature"] for row in found] == pytest.approx([0, 0, 1 / 60], abs=0.001)
    assert found[2]["straightness"] == pytest.approx(2 / np.pi, rel=0.02)


def test_fibres_in_a_stack_are_measured_in_real_units(draw):
    lines = [[(12, 40, 10), (48, 40, 110)], [(30, 8, 40), (30, 72, 80)]]
    found = measure(draw((30, 80, 120), lines, 6, (2, 1, 1)), fibres=True, spacing=(2, 1, 1))
    assert lengths(found) == pytest.approx([np.hypot(64, 40), np.hypot(36, 100)], rel=0.04)
    assert sorted(row["elevation"] for row in found.fibres) == pytest.approx([0, 19.8], abs=2)
    assert 0.5 < found.summary[0]["alignment"] < 0.8


def test_a_fibre_that_leaves_the_image_or_its_field_of_view_is_marked(draw):
    mask = draw(SHAPE, [[(20, -9), (20, 50)], [(60, 20), (60, 120)], [(99, 20), (99, 240)]], 3)
    field = np.indices(SHAPE)[1] < 200
    found = sorted(measure(mask, mask=field, fibres=True).fibres, key=lambda row: row["length"])
    assert [row["touches_border"] for row in found] == ["yes", "no", "yes"]


@pytest.mark.parametrize("width", [2, 4])
def test_fibres_that_end_midway_between_two_pixels_are_not_marked(width):
    mask = np.zeros(SHAPE, bool)
    for index in range(8):
        mask[20 + 15 * index :][:width, 20 + index : 200 + 2 * index] = True
    assert [row["touches_border"] for row in measure(mask, fibres=True).fibres] == ["no"] * 8


def test_stored_splits_and_joins_change_the_fibres_and_not_the_branches(draw, tmp_path):
    lines = [[(80, 20), (80, 180)], [(30, 100), (140, 100)], [(80, 200), (80, 250)]]
    tifffile.imwrite(file := tmp_path / "a_mask.tif", np.uint8(draw(SHAPE, lines, 5)))
    before = measure(file, fibres=True)

    def edited(*clicks):
        kinds = {1: "split_fibre", 2: "join_fibres"}
        write_edits(file, [Edit(kinds[len(c)], path_of((0, *p) for p in c)) for c in clicks])
        found = measure(file, fibres=True)
        assert [row["length"] for row in found.branches] == [r["length"] for r in before.branches]
        return found

    assert lengths(before) == pytest.approx([50, 110, 160], abs=2)
    assert lengths(edited([(80, 50)])) == pytest.approx([30, 50, 110, 130], abs=2)
    assert lengths(edited([(80, 170), (80, 210)])) == pytest.approx([110, 230], abs=2)
    turned = [(80, 70), (50, 100)], [(80, 130), (110, 100)]
    assert lengths(edited(*turned)) == pytest.approx([50, 130, 140], abs=2)
    astray = edited([(10, 10)])
    assert lengths(astray) == lengths(before) and astray.summary[0]["unplaced_edits"] == 1
