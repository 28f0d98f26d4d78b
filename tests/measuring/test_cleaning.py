import numpy as np
import pytest
from skimage.graph import MCP_Geometric

from napari_linearseg import LinearsegError, measure
from napari_linearseg.core.measuring.paths import cheapest_path


@pytest.fixture
def untidy(draw):
    """A line with a gap of 7 pixels and a spur of 12, and a crumb."""
    segments = [[(40, 10), (40, 95)], [(40, 105), (40, 190)], [(40, 50), (28, 50)]]
    mask = draw((80, 200), segments, 3)
    mask[70:72, 20:23] = True
    return mask


def figures(drawn, **options):
    (row,) = measure(drawn, **options).summary
    return row["components"], row["junctions"]


def test_each_repair_is_off_at_first_and_does_only_its_own_job(untidy):
    assert figures(untidy) == (3, 1)
    assert figures(untidy, min_size=6) == (3, 1)
    assert figures(untidy, min_size=7) == (2, 1)
    assert figures(untidy, prune=10) == (3, 1)
    assert figures(untidy, prune=14) == (3, 0)
    assert figures(untidy, bridge=5) == (3, 1)
    assert figures(untidy, bridge=8) == (2, 1)


def test_repairs_are_in_the_images_unit_and_are_recorded(untidy):
    repairs = {"min_size": 7 / 4, "prune": 7, "bridge": 4}
    found = measure(untidy, spacing=(0.5, 0.5), **repairs)
    (branch,) = found.branches
    assert branch["length"] == pytest.approx(90, rel=0.02)
    assert {name: found.summary[0][name] for name in repairs} == repairs


def test_pruning_keeps_a_short_line_and_the_longer_of_two_twigs(draw):
    segments = [[(40, 10), (40, 80)], [(40, 80), (30, 90)], [(40, 80), (55, 95)], [(9, 9), (9, 19)]]
    lengths = [b["length"] for b in measure(draw((80, 120), segments, 3), prune=30).branches]
    # On the grid, the short line with its caps is a rectangle of 3 by 13.
    assert sorted(lengths) == pytest.approx([13, 70 + np.hypot(15, 15)], abs=1.5)


def test_a_bridge_follows_the_most_probable_path(draw):
    mask = draw((80, 200), [[(40, 10), (40, 85)], [(40, 115), (40, 190)]], 3)
    detour = draw((80, 200), [[(40, 85), (30, 100)], [(30, 100), (40, 115)]], 3)
    probability = np.where(mask, 0.9, np.where(detour, 0.4, 0.001))
    (straight,) = measure(mask, bridge=30).centrelines
    (bent,) = measure(mask, bridge=30, probability=probability).centrelines
    assert straight[:, 0].min() > 38
    assert bent[:, 0].min() == pytest.approx(31, abs=2)


def test_a_bridge_neither_leaves_the_field_of_view_nor_joins_neighbours(draw, untidy):
    field = np.ones(untidy.shape, bool)
    field[:, 99:102] = False
    assert figures(untidy, bridge=8, mask=field)[0] == 3
    rails = draw((80, 200), [[(40, 10), (40, 190)], [(46, 10), (46, 190)]], 3)
    assert figures(rails, bridge=10) == (2, 0)


def test_a_gap_in_a_stack_is_bridged(draw):
    tubes = [[(6, 10, 5), (12, 16, 35)], [(14, 18, 45), (20, 24, 75)]]
    mask = draw((14, 34, 80), tubes, 5, (2, 1, 1))
    assert figures(mask, spacing=(2, 1, 1)) == (2, 0)
    assert figures(mask, spacing=(2, 1, 1), bridge=8) == (1, 0)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"prune": -1}, "prune must be 0 or more"),
        ({"min_size": float("nan")}, "min_size must be 0 or more"),
        ({"bridge": 101}, "at most 100 pixels"),
        ({"mask": "auto"}, "cannot be found in a mask"),
    ],
)
def test_a_setting_that_makes_no_sense_is_named(untidy, options, cause):
    with pytest.raises(LinearsegError, match=cause):
        measure(untidy, **options)


def test_no_part_of_a_bridge_is_drawn_where_the_field_of_view_is_in_its_way(draw):
    mask = draw((80, 200), [[(40, 10), (40, 85)], [(40, 115), (40, 190)]], 3)
    field = np.ones(mask.shape, bool)
    field[36:45, 98:103] = False
    (plain,), (barred,) = (measure(mask, mask=field, bridge=gap).summary for gap in (0, 30))
    assert (barred["fraction"], barred["components"]) == (plain["fraction"], 2)
    (around,) = measure(
        mask, mask=field, bridge=30, probability=np.where(mask, 0.9, 0.1)
    ).centrelines
    assert field[tuple(np.rint(around).astype(int).T)].all()


def test_a_ring_as_the_field_of_view_measures_what_lies_in_it(draw):
    distance = np.hypot(*(np.indices((160, 160)) - 80))
    field = (distance > 30) & (distance < 70)
    mask = draw((160, 160), [[(0, 20), (160, 140)], [(80, 0), (80, 160)]], 5)
    (row,) = measure(mask, mask=field, bridge=70).summary
    assert (row["components"], row["junctions"]) == (4, 0)
    assert row["fraction"] == pytest.approx(mask[field].mean())
    assert row["total_length"] == pytest.approx(4 * 40, rel=0.03)


@pytest.mark.parametrize("shape", [(1, 30, 40), (8, 12, 14)])
def test_a_path_is_as_cheap_as_scikit_images(shape):
    rng, steps = np.random.default_rng(0), np.array([2.0, 1.0, 1.5])
    costs = np.where(rng.random(shape) < 0.2, -1, 0.1 + rng.random(shape))
    is_target, start = np.zeros(shape, bool), np.zeros(3, int)
    is_target[..., -1], costs[0, :2, :2] = True, 1
    path = cheapest_path(costs, steps, start, is_target)
    prices = costs[tuple(path.T)]
    total = np.linalg.norm(np.diff(path, axis=0) * steps, axis=1) @ (prices[1:] + prices[:-1]) / 2
    totals, _ = MCP_Geometric(costs, sampling=tuple(steps)).find_costs([start])
    assert total == pytest.approx(totals[is_target].min())
    costs[..., 5] = -1
    assert not len(cheapest_path(costs, steps, start, is_target))
