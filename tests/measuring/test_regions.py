"""Regions, rings and classes share a mask's figures out, and change none of them."""

import json

import numpy as np
import pytest
import roifile

from napari_linearseg import LinearsegError, measure, samples

SHAPE = (120, 200)


def test_regions_that_tile_an_image_add_up_to_it():
    mask = samples.branching_lines(3, SHAPE).truth
    tiles = 1 + np.random.default_rng(0).integers(0, 5, (6, 10)).repeat(20, 0).repeat(20, 1)
    found, plain = measure(mask, regions=tiles), measure(mask)
    assert found.summary == plain.summary and len(found.regions) == 5
    for name in ("total_length", "junctions", "end_points", "field_size"):
        assert sum(row[name] for row in found.regions) == pytest.approx(plain.summary[0][name])


def test_outlines_keep_their_names_and_share_a_line_by_length(draw, tmp_path):
    mask, box = draw(SHAPE, [[(60, 20), (60, 180)]], 5), [[0, 0], [70, 0], [70, 120], [0, 120]]
    polygon = {"type": "Polygon", "coordinates": [[*box, box[0]]]}
    feature = {"type": "Feature", "properties": {"name": "=left"}, "geometry": polygon}
    (tmp_path / "regions.geojson").write_text(json.dumps(feature))
    roifile.ImagejRoi.frompoints(box, name="=left").tofile(tmp_path / "regions.roi")
    for name in ("regions.geojson", "regions.roi"):
        (row,) = measure(mask, regions=tmp_path / name).regions
        assert (row["region"], row["field_size"], row["end_points"]) == ("=left", 70 * 120, 1)
        assert row["total_length"] == pytest.approx(49.5, abs=1)


def test_each_class_is_measured_in_each_ring(draw):
    artery, vein = (draw(SHAPE, [[(60, 100), (60, x)]], w) for x, w in ((190, 3), (10, 7)))
    options = {"classes": {"artery": 1, "vein": 2}, "spacing": (2, 2), "rings": (20, 60, 140)}
    drawing = np.where(vein, 2, artery).astype(np.uint8)
    drawing[:, 96:105] = 0
    found = measure(drawing, centre=(60, 100), **options)
    rows = {(row["region"], row["class"]): row for row in found.class_regions}
    assert rows["20 to 60", "artery"]["total_length"] == pytest.approx(40, abs=2)
    assert rows["60 to 140", "vein"]["total_length"] == pytest.approx(80, abs=2)
    assert rows["60 to 140", "vein"]["mean_width"] == pytest.approx(14, abs=0.5)
    assert rows["20 to 60", "vein"]["field_size"] == pytest.approx(np.pi * (60**2 - 20**2), 0.02)
    total = sum(row["total_length"] for row in found.classes)
    assert total == pytest.approx(found.summary[0]["total_length"])
    with pytest.raises(LinearsegError, match="no centre"):
        measure(drawing, **options)
