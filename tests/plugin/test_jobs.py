"""What people come to do, from their files to their results, in the docks."""

import json

import imageio.v3 as iio
import numpy as np
import pytest
import rasterio
import tifffile
import zarr
from qtpy.QtCore import Qt
from scipy import ndimage

from napari_linearseg.core.data.image import Image
from napari_linearseg.plugin.layers.conversion import NO_DATA

NEEDS_WINDOW = False
SIZE = {"resolution": (2, 2), "imagej": True}


def type_in(user, field, text):
    field.selectAll()
    user.qtbot.keyClicks(field, text)
    user.qtbot.keyClick(field, Qt.Key.Key_Return)
    return user.dock.status.text()


def neuron(lines, seed):
    """(Z, C, Y, X) in 16 bits, with lines that fade over the planes in channel 1; and its truth."""
    drawn = lines(seed)[1][:64, :80] > 0
    truth = np.zeros((9, *drawn.shape), bool)
    truth[3:6] = drawn
    glow = ndimage.gaussian_filter(truth.astype(float), 0.6)
    noise = np.random.default_rng(seed).normal(400, 60, (9, 2, *drawn.shape))
    return np.uint16(noise + 600 * np.stack([0 * glow, glow], axis=1)), truth


def test_stacks_that_name_no_axes_from_strokes_to_a_folder(user, lines, f1, tmp_path, mask_of):
    (tmp_path / "in").mkdir()
    # The lines of seed 1 merge into a solid mass there, which the starter takes for a cell body.
    for seed in (0, 2):
        tifffile.imwrite(tmp_path / f"in/n{seed}.tif", neuron(lines, seed)[0], photometric=1)
    user.session.settings.set_option("steps", 5)
    user.pick("Open images…", tmp_path / "in/n0.tif")
    assert "axes" in user.dock.guidance.text()
    assert "does not say which axes" in user.click("New scribbles")
    assert type_in(user, user.dock.data.axes, "zcyx") == ""
    assert "such as" in type_in(user, user.dock.bar.pixel_size, "big")
    assert "Z Y X" in type_in(user, user.dock.bar.pixel_size, "1.5 x 0.5 um")
    assert type_in(user, user.dock.bar.pixel_size, "1.5 x 0.5 x 0.5 um") == ""

    user.dock.improve.live.click()
    strokes, truth = user.viewer.layers["n0 scribbles"], neuron(lines, 0)[1]
    assert (strokes.data.shape, list(strokes.scale)) == (truth.shape, [1.5, 0.5, 0.5])
    # One slider moves through the planes of the image and of the strokes.
    user.viewer.dims.set_point(1, 6)
    image = user.viewer.layers["n0"]
    assert image.world_to_data(user.viewer.dims.point)[1] == 4
    assert strokes.world_to_data(user.viewer.dims.point)[0] == 4
    where = tuple(np.mgrid[1:8:3, 0:64:8, 0:80].reshape(3, -1))
    strokes.data_setitem(where, np.uint8(2 - truth[where]))
    assert user.wait_for_live() == "Up to date."
    assert user.session.settings.bank.ndim == 3
    assert "voxels" in user.dock.improve.filters.caption.text()
    before = user.dock.improve.filters.mosaic.grab().toImage()
    user.dock.improve.filters.plane.setValue(1)
    assert user.dock.improve.filters.mosaic.grab().toImage() != before

    assert user.click("Train") == "Trained on 1 image."
    layout = user.session.models.current.layout
    assert (layout.channels, layout.spacing, layout.unit) == ((0, 1), (1.5, 0.5, 0.5), "µm")
    assert user.click("Evaluate") == "Evaluated 1 image."
    for name in ("scribbles", "mask", "probability", "errors"):
        layer = user.viewer.layers[f"n0 {name}"]
        assert (list(layer.scale), str(layer.units[0])) == ([1.5, 0.5, 0.5], "micrometer")
    assert f1(user.viewer.layers["n0 mask"].data, truth) > 0.7

    _, batch = user.open_dock("Batch segment")
    batch.folder.images.text.setText(str(tmp_path / "in"))
    assert user.click("Segment folder", batch).startswith("Segmented 2 of 2")
    expected = mask_of(user.session.models.current, Image(neuron(lines, 2)[0], "ZCYX"))
    assert f1(expected, neuron(lines, 2)[1]) > 0.7
    assert np.array_equal(tifffile.imread(tmp_path / "in_results/n2_mask.tif") > 0, expected)


def test_a_hyperstack_from_naparis_reader_gets_its_axes_size_and_tracings(user, lines, tmp_path):
    metadata = {"axes": "ZCYX", "unit": "um", "spacing": 1.5}
    for seed in (0, 1):
        pixels = neuron(lines, seed)[0]
        tifffile.imwrite(tmp_path / f"n{seed}.tif", pixels, metadata=metadata, **SIZE)
        nodes = f"# units: voxels\n1 0 5 5 {3 * seed} 0 -1\n2 0 35 5 {3 * seed} 0 1"
        (tmp_path / f"n{seed}.swc").write_text(nodes)
        user.viewer.open(tmp_path / f"n{seed}.tif")
    (tmp_path / "other.swc").write_text("")
    message = user.pick("Open labels…", *sorted(tmp_path.glob("*.swc"), reverse=True))
    assert message == "No open image has a name that fits other.swc."
    planes = []
    for entry in user.session.data.entries:
        example = entry.reader()()
        assert (example.image.axes, example.image.spacing) == ("CZYX", (1.5, 0.5, 0.5))
        assert list(entry.labels.scale) == [1.5, 0.5, 0.5]
        planes.append(example.truth.sum(axis=(1, 2)).argmax())
    assert planes[0] == 0 < planes[1]


def test_a_layer_for_each_channel_is_joined_with_its_scale_and_units(user, lines):
    pixels = neuron(lines, 0)[0]
    place = {"scale": (1500, 0.5, 0.5), "units": ("nm", "um", "um"), "translate": (0, 7, 9)}
    parts = user.viewer.add_image(pixels, channel_axis=1, **place)
    parts[0].metadata[NO_DATA] = "0.0"
    user.start("New scribbles")
    strokes = user.session.data.current.labels
    user.viewer.layers.selection = set(parts)
    user.start("Join channels")
    (entry,) = user.session.data.entries
    example = entry.reader()()
    assert entry.labels is strokes and example.image.no_data == 0
    assert np.array_equal(example.image.data, pixels.swapaxes(0, 1))
    assert (example.image.spacing, example.image.unit) == (pytest.approx((1.5, 0.5, 0.5)), "µm")


@pytest.mark.parametrize("axis", ["T", "Z"])
def test_a_2d_model_takes_each_plane_alone(trained, lines, axis, mask_of):
    trained.untick_connect()
    planes = np.stack([lines(1)[0], lines(2)[0]])
    trained.viewer.add_image(planes, name="planes", axis_labels=(axis, "Y", "X"))
    assert trained.click("Segment") == "Segmented planes."
    expected = [mask_of(trained.session.models.current, plane) for plane in planes]
    assert np.array_equal(trained.viewer.layers["planes mask"].data, expected)


def test_the_dark_surround_of_every_photograph(trained, lines, tmp_path):
    disc = np.hypot(*np.mgrid[-48:48, -56:56]) < 44
    for seed in (1, 2):
        iio.imwrite(tmp_path / f"eye{seed}.png", (lines(seed)[0] // 2 + 100) * disc)
    trained.pick("Open images…", tmp_path / "eye1.png", tmp_path / "eye2.png")
    trained.dock.data.field_choice.setCurrentText("leave it out in every image")
    trained.wait()
    assert trained.dock.status.text() == "lines has no dark surround."
    for entry in trained.session.data.entries[1:]:
        assert (entry.field_of_view.data != disc).mean() < 0.04
    assert trained.click("Segment") == "Segmented eye2."
    outside = ~ndimage.binary_dilation(disc, iterations=2)
    assert not trained.viewer.layers["eye2 probability"].data[outside].any()


@pytest.mark.parametrize("how", ["dock", "napari", "project"])
def test_a_maps_mask_is_saved_in_its_place(user, lines, lines_model, tmp_path, how):
    pixels, transform = np.maximum(lines()[0], 1), rasterio.Affine(0.5, 0, 5e5, 0, -0.5, 4e6)
    pixels[:, :20] = 0
    path, place = tmp_path / "map.tif", {"crs": "EPSG:32633", "transform": transform, "nodata": 0}
    with rasterio.open(path, "w", "GTiff", 112, 96, 1, dtype=pixels.dtype, **place) as file:
        file.write(pixels, 1)
    user.viewer.open(path) if how == "napari" else user.pick("Open images…", path)
    road = {
        "type": "LineString",
        "coordinates": [(5e5 + x / 2, 4e6 - 30.5 / 2) for x in (40.5, 60.5)],
    }
    crs = {"type": "name", "properties": {"name": "EPSG:32633"}}
    features = [{"type": "Feature", "properties": {}, "geometry": road}]
    roads = {"type": "FeatureCollection", "crs": crs, "features": features}
    (tmp_path / "roads.geojson").write_text(json.dumps(roads))
    assert user.pick("Open labels…", tmp_path / "roads.geojson") == ""
    assert user.viewer.layers["roads truth"].data[30, 40:61].all()
    if how == "project":
        user.pick("Save project…", tmp_path / "p.linearproject")
        user.viewer.layers.clear()
        user.pick("Open project…", tmp_path / "p.linearproject")
    user.session.models.set_model(lines_model)
    user.click("Segment")
    assert "would replace it" in user.pick("Save mask…", path)
    assert user.pick("Save mask…", tmp_path / "roads.TIFF") == "Saved roads.TIFF."
    with rasterio.open(tmp_path / "roads.TIFF") as file:
        assert (file.crs.to_epsg(), file.transform) == (32633, transform)
        mask, has_data = file.read(1), file.read_masks(1) > 0
    assert np.array_equal(mask, 255 * user.viewer.layers["map mask"].data)
    assert np.array_equal(has_data, pixels > 0)
    assert mask.any()
    assert not mask[:, :20].any()


def test_an_ome_zarr_is_opened_by_a_file_inside_it(user, lines, tmp_path):
    axes = [{"name": name, "type": "space", "unit": "micrometer"} for name in "yx"]
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [2, 2]}]}
    ome = {"version": "0.5", "multiscales": [{"axes": axes, "datasets": [level]}]}
    group = zarr.create_group(tmp_path / "a.zarr", attributes={"ome": ome})
    group.create_array("0", shape=lines()[0].shape, dtype="uint8")[:] = lines()[0]
    assert user.pick("Open images…", tmp_path / "a.zarr/zarr.json") == ""
    layer = user.viewer.layers["a"]
    assert np.array_equal(layer.data, lines()[0])
    assert (list(layer.scale), str(layer.units[0])) == ([2, 2], "micrometer")


def test_the_same_picture_stored_in_other_ways_gives_the_same_mask(trained, lines, mask_of):
    trained.untick_connect()
    pixels, expected = lines()[0], mask_of(trained.session.models.current, lines()[0])
    ways = {
        "12 bit": pixels.astype(np.uint16) * 16,
        "signed": pixels.astype(np.int16) - 128,
        "float": pixels / 255,
        "rgb": np.dstack([pixels] * 3),
        "rgba": np.dstack([pixels] * 3 + [np.full_like(pixels, 255)]),
        "one plane": pixels[None, None],
    }
    for name, data in {**ways, "constant": np.full((40, 50), 7)}.items():
        trained.viewer.add_image(data, name=name)
    trained.click("Segment open layers", trained.open_dock("Batch segment")[1])
    for name in ways:
        assert np.array_equal(trained.viewer.layers[f"{name} mask"].data.squeeze(), expected), name
    assert not trained.viewer.layers["constant mask"].data.any()
