"""Cells of known shape: their lengths, orders, profiles and trees."""

from itertools import pairwise

import neurom
import numpy as np
import pandas as pd
import pytest
import tifffile
from scipy import ndimage

from napari_linearseg import Image, LinearsegError, measure, samples

SHAPE, RADIUS = (200, 300), 12
# A body at (100, 60). Its right neurite forks twice, and its left one is plain.
TREE = [
    [(100, 60), (100, 130)],
    [(100, 130), (60, 160)],
    [(100, 130), (140, 160)],
    [(140, 160), (140, 210)],
    [(140, 160), (180, 169)],
    [(100, 60), (100, 15)],
]
LENGTH = 70 + 50 + 50 + 50 + 41 + 45 - 2 * RADIUS


def disc(centre, radius=RADIUS, shape=SHAPE, spacing=1):
    offsets = np.moveaxis(np.indices(shape), 0, -1) * spacing - np.array(centre)
    return np.linalg.norm(offsets, axis=-1) <= radius


@pytest.fixture
def cell(draw):
    return draw(SHAPE, TREE, 3) | disc((100, 60))


def test_a_cell_has_the_figures_that_it_was_drawn_with(cell):
    found = measure(cell, roots=7 * disc((100, 60)), sholl=10, spacing=(0.5, 0.5))
    (row,) = found.cells
    counts = "cell", "primary_branches", "branch_points", "tips", "highest_order", "touches_border"
    assert [row[name] for name in counts] == [7, 2, 2, 4, 3, "no"]
    assert row["total_length"] == pytest.approx(LENGTH / 2, rel=0.02)
    assert row["longest_path"] == pytest.approx((170 - RADIUS) / 2, rel=0.02)
    assert row["body_size"] == pytest.approx(np.pi * 6**2, rel=0.05)
    branches = pd.DataFrame(found.branches).sort_values(["branch_order", "strahler"])
    assert branches["branch_order"].tolist() == [1, 1, 2, 2, 3, 3]
    assert branches["strahler"].tolist() == [1, 2, 1, 2, 1, 1]
    assert branches["distance_from_root"].tolist() == pytest.approx([0, 0, 29, 29, 54, 54], abs=1.5)
    assert [(own["radius"], own["crossings"]) for own in found.sholl] == [
        *[(10, 2), (20, 2), (30, 1), (40, 2), (50, 2), (60, 2), (70, 1), (80, 0)]
    ]
    summary = found.summary[0]
    assert (summary["cells"], summary["unassigned_length"]) == (1, 0)
    assert summary["total_length"] == pytest.approx(row["total_length"])
    assert summary["branching_angle"] == pytest.approx((106 + 77) / 2, abs=4)


def test_every_kind_of_root_finds_the_same_body(cell, tmp_path):
    (tmp_path / "points.csv").write_text("x;y\n57,5;102\n")
    light = ndimage.gaussian_filter(np.stack([cell, disc((100, 60), 7)]) * 100.0, (0, 1, 1))
    classed = np.uint8(cell) + disc((100, 60))
    for options in (
        {"masks": cell, "roots": disc((100, 60), 5)},
        {"masks": cell, "roots": tmp_path / "points.csv"},
        {"masks": cell, "nuclei": 1, "images": Image(light, "CYX")},
        {"masks": classed, "classes": {"neurite": 1, "soma": 2}, "bodies": "soma"},
    ):
        (row,) = measure(**options).cells
        assert (row["primary_branches"], row["tips"]) == (2, 4), options.keys()
        assert row["total_length"] == pytest.approx(LENGTH, rel=0.03)


@pytest.mark.parametrize("angle", [90, 60, 35])
def test_neurites_that_cross_stay_with_their_cells(draw, angle):
    way = np.array([np.sin(np.radians(angle)), np.cos(np.radians(angle))])
    near, far = (100, 170) - 40 * way, (100, 170) + 80 * way
    lines = [[(100, 30), (100, 280)], [near, far], [(20, 20), (44, 52)]]
    roots = disc((100, 30)) + 2 * disc(near)
    found = measure(draw(SHAPE, lines, 3) | (roots > 0), roots=roots)
    lengths = [row["total_length"] for row in found.cells]
    assert lengths == pytest.approx([250 - RADIUS, 120 - RADIUS], rel=0.03)
    assert [row["branch_points"] for row in found.cells] == [0, 0]
    assert found.summary[0]["unassigned_length"] == pytest.approx(40, abs=2)


def test_a_neurite_that_ends_on_another_keeps_its_cell(draw):
    roots = disc((100, 30)) + 2 * disc((60, 200))
    mask = draw(SHAPE, [[(100, 30), (100, 280)], [(60, 200), (100, 200)]], 3) | (roots > 0)
    lengths = [row["total_length"] for row in measure(mask, roots=roots).cells]
    assert lengths == pytest.approx([250 - RADIUS, 40 - RADIUS], abs=4)


def test_a_mask_that_stops_short_of_its_body_and_a_cell_at_the_border(draw):
    roots = disc((100, 60)) + 2 * disc((195, 200))
    found = measure(draw(SHAPE, [[(100, 79), (100, 150)]], 3), roots=roots).cells
    assert [(row["primary_branches"], row["touches_border"]) for row in found] == [
        (1, "no"),
        (0, "yes"),
    ]


def test_a_cell_in_a_stack_is_measured_in_real_units(draw):
    shape, spacing, centre = (30, 80, 120), (2, 1, 1), (20, 40, 25)
    body = disc(centre, 8, shape, spacing)
    lines = [[centre, (20, 40, 65)], [(20, 40, 65), (44, 40, 97)], [(20, 40, 65), (20, 16, 97)]]
    found = measure(draw(shape, lines, 5, spacing) | body, roots=body, spacing=spacing, sholl=20)
    (row,) = found.cells
    assert row["total_length"] == pytest.approx(112, rel=0.04)
    assert row["body_size"] == pytest.approx(4 / 3 * np.pi * 8**3, rel=0.15)
    assert [own["crossings"] for own in found.sholl][::2] == [1, 2]


def test_neurom_finds_the_same_figures_in_each_cells_swc(tmp_path):
    example = samples.neurons()
    options = {"classes": "neurite=1,soma=2", "bodies": "soma", "spacing": (0.5, 0.5)}
    found = measure(example.truth, sholl=15, **options)
    found.save(tmp_path, swc=True)
    assert len(found.cells) == 3
    for row in found.cells:
        tree = neurom.load_morphology(next(tmp_path.glob(f"*_cell_{row['cell']}.swc")))
        assert neurom.get("total_length", tree) == pytest.approx(row["total_length"], rel=0.01)
        assert neurom.get("number_of_leaves", tree) == row["tips"]
        assert neurom.get("number_of_neurites", tree) == row["primary_branches"]
        own = [own for own in found.sholl if own["cell"] == row["cell"]]
        radii = [one["radius"] for one in own]
        crossings = neurom.get("sholl_crossings", tree, radii=radii)
        assert list(crossings) == [one["crossings"] for one in own]


def test_bright_lines_with_no_body_among_them_are_no_cells_and_keep_their_length(draw):
    mask = draw((128, 128), [[(10, 5), (64, 64)], [(64, 64), (20, 120)], [(64, 64), (125, 70)]], 7)
    light = np.random.default_rng(0).normal(100 + 200 * mask, 5)
    (found,), (plain,) = measure(mask, nuclei=light).summary, measure(mask).summary
    assert (found["cells"], found["total_length"]) == (0, plain["total_length"])


def test_an_empty_field_has_no_nuclei_and_touching_ones_are_split():
    noise = np.random.default_rng(0).normal(100, 5, SHAPE)
    pair = 80 * (disc((100, 60), 10) | disc((100, 77), 10) | disc((40, 200), 9))
    mask = np.zeros(SHAPE, bool)
    counts = [measure(mask, nuclei=light).summary[0]["cells"] for light in (noise, noise + pair)]
    assert counts == [0, 3]


def test_intensities_tortuosity_and_fractal_dimension(draw):
    turns = np.linspace(0, np.pi, 30)
    arc = np.column_stack([20 + 60 * np.sin(turns), 150 + 60 * np.cos(turns)])
    mask = draw(SHAPE, [*pairwise(arc), [(150, 20), (150, 30)]], 5)
    image = Image(np.stack([np.full(SHAPE, 7.0), np.indices(SHAPE)[1]]), "CYX")
    found = measure(mask, images=image)
    long = max(found.branches, key=lambda row: row["length"])
    assert (long["mean_intensity_0"], long["mean_intensity_1"]) == pytest.approx((7, 150), abs=1)
    assert long["tortuosity"] == pytest.approx(np.pi / 2, rel=0.02)
    weighted = sum(row["length"] * row["tortuosity"] for row in found.branches)
    assert found.summary[0]["tortuosity"] == pytest.approx(
        weighted / found.summary[0]["total_length"]
    )
    line, grid = np.zeros((2, 260, 260), bool)
    line[100:103, 2:258] = grid[2:258:4, 2:258] = True
    assert [row["fractal_dimension"] for row in measure([line, grid]).summary] == pytest.approx(
        [1, 2], abs=0.08
    )


def test_roots_that_are_missing_or_do_not_fit_are_refused(cell, tmp_path):
    for folder, names in (("masks", "ab"), ("roots", "a")):
        (tmp_path / folder).mkdir()
        for name in names:
            tifffile.imwrite(tmp_path / folder / f"{name}.tif", np.uint8(cell))
    with pytest.raises(LinearsegError, match=r"nothing for b\.tif"):
        measure(tmp_path / "masks", roots=tmp_path / "roots")
    with pytest.raises(LinearsegError, match="shape"):
        measure(cell, roots=cell[:50])


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_traced_cell_has_neuroms_length_with_any_number_of_neurites(tmp_path, count):
    rows = ["# units: um", "1 1 0 0 0 10 -1"]
    for number, (x, y) in enumerate([(1, 0), (-1, 0), (0, 1)][:count], 1):
        rows += [f"{2 * number} 3 {10 * x} {10 * y} 0 1 1"]
        rows += [f"{2 * number + 1} 3 {50 * x} {50 * y} 0 1 {2 * number}"]
    (tmp_path / "a.swc").write_text("\n".join(rows))
    found = measure(tmp_path / "a.swc")
    (row,) = found.cells
    assert (row["total_length"], row["longest_path"]) == pytest.approx((40 * count, 40))
    found.save(tmp_path / "out", swc=True)
    for name in ("a_cell_1.swc", "a_centrelines.swc"):
        again = neurom.load_morphology(tmp_path / "out" / name)
        assert neurom.get("total_length", again) == pytest.approx(40 * count, rel=1e-4)


def test_all_centrelines_are_rooted_where_they_leave_their_cell(cell, tmp_path):
    measure(cell, roots=disc((100, 60))).save(tmp_path, swc=True)
    nodes = np.loadtxt(next(tmp_path.glob("*_centrelines.swc")))
    starts = nodes[nodes[:, 6] == -1, 2:4]
    assert np.linalg.norm(starts - (60, 100), axis=1) == pytest.approx([RADIUS] * 2, abs=2)


@pytest.mark.parametrize("heading", ["time,y,x", "axis-0,axis-1,axis-2", None])
def test_roots_belong_to_their_own_time_point(cell, tmp_path, heading):
    series, roots = np.stack([cell, cell[:, ::-1], cell]), tmp_path / "roots.csv"
    roots.write_text(f"{heading}\n0,100,60\n1,100,239\n2,100,60\n")
    if heading is None:
        roots = np.stack([n * disc((100, x)) for n, x in ((1, 60), (2, 239), (3, 60))])
    cells = measure(Image(series, "TYX"), roots=roots).cells
    assert [(row["time"], row["cell"]) for row in cells] == [(0, 1), (1, 2), (2, 3)]
    assert [row["total_length"] for row in cells] == pytest.approx([LENGTH] * 3, rel=0.03)


def test_doubtful_roots_are_named_and_a_stray_pixel_is_no_cell(cell, tmp_path, caplog):
    tifffile.imwrite(tmp_path / "b.tif", np.uint8(cell))
    (tmp_path / "roots.csv").write_text("image,x,y\nb.tif,60,100\nbb.tif,5,5\n")
    measure(tmp_path / "b.tif", roots=tmp_path / "roots.csv")
    measure(cell, roots=cell)
    assert "name no image: bb.tif" in caplog.text and "inside its cell bodies" in caplog.text
    classed = np.uint8(cell) + disc((100, 60))
    classed[100, 110] = 2
    assert len(measure(classed, classes="neurite=1,soma=2", bodies="soma").cells) == 1
