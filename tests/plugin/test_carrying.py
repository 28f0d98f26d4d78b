"""What was chosen for one image holds for Measure, a batch, its review and its check."""

import json

import numpy as np
import pandas as pd
import pytest
import tifffile
from qtpy.QtWidgets import QFileDialog

from napari_linearseg import measure, samples
from napari_linearseg.cli import main
from napari_linearseg.plugin.measuring.marks import new_marks
from napari_linearseg.plugin.review.reviewing import Reviewing

NEEDS_WINDOW = False


def type_into(field, text):
    field.setText(text)
    field.setModified(True)
    field.editingFinished.emit()


def write(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(path, pixels, **options)
    return path


def nuclei():
    light = 10 + 200 * (np.hypot(*np.mgrid[-48:48, -40:72]) < 7)
    return np.random.default_rng(0).poisson(light).astype(np.uint8)


def settings_of(folder):
    return json.loads((folder / "run.json").read_text("utf-8"))["settings"]


def test_the_choices_for_one_image_reach_the_batch_the_review_and_the_check(user, lines, tmp_path):
    viewer, bar, out = user.viewer, user.dock.bar, tmp_path / "assay_results"
    # The files name no axes, and their lines are dark.
    files = [
        write(tmp_path / f"assay/{name}.tif", np.stack([nuclei(), 255 - lines(seed)[0]]))
        for seed, name in enumerate(["control/a", "drug/b"])
    ]
    batch = user.open_dock("Batch segment")[1]
    for file in files:
        user.pick("Open images…", file)
        type_into(user.dock.data.axes, "CYX")
    bar.channel.setCurrentText("channel 1")
    type_into(bar.pixel_size, "0.5 µm")
    user.click("Find lines")
    dock = user.open_dock("Measure")[1]
    dock.settings.marks["roots"].setCurrentText("nuclei in channel 0")
    dock.settings.numbers["prune"].setValue(3)
    user.click("Measure", dock)
    dock.settings.boxes["meshes"].click()
    assert dock.summary.text().startswith("Out of date")
    user.click("Measure", dock)
    (found,) = dock.measuring.branches.found
    seen = found.summary | found.findings["meshes"].totals
    user.session.models.set_live(True)
    user.wait_for_live()

    batch.begin()
    assert "prune spurs under 3 µm; cells from nuclei in channel 0" in batch.folder.recap.text()
    assert "Measured 2 of 2" in user.click("Segment folder", batch)
    assert settings_of(out)["found_polarity"] == "dark"
    row = pd.read_csv(out / "summary.csv", index_col="image").loc["drug/b.tif"]
    assert (row["group"], row["unit"], row["cells"]) == ("drug", "um", 1)
    for name in ("total_length", "unassigned_length", "meshes", "fraction"):
        assert row[name] == pytest.approx(seen[name], rel=1e-4)

    user.click("Review ►", batch)
    user.click("Next", batch)
    image = Reviewing.of(user.session).shown.entry.image
    assert viewer.dims.current_step[0] == 1 and tuple(image.scale[1:]) == (0.5, 0.5)
    user.wait_for_live()
    assert f"{image.name} mask" not in viewer.layers

    assert not user.click("Check ►", batch)
    picture, _, strokes = (layer for layer in viewer.layers if layer.visible)
    assert np.median(picture.data) > 100  # The nuclei lie on black.
    assert viewer.scene.camera.center[-2:] == pytest.approx(strokes.extent.world.mean(axis=0))
    user.click("It is right (Enter)", batch)
    figures = pd.read_csv(out / "checks.csv").set_index("figure")["unit"]
    assert set(figures["length_per_cell"]) == {"um"}


def test_a_typed_pixel_size_goes_to_the_images_that_state_none(user, lines, tmp_path):
    pixels, bar = lines()[0], user.dock.bar
    stated = {"imagej": True, "resolution": (0.5, 0.5), "metadata": {"unit": "um"}}
    own = write(tmp_path / "own.tif", pixels, **stated)
    a, b, c = (write(tmp_path / f"{name}.tif", pixels) for name in "abc")

    def sizes():
        return [layer.scale[-1] for layer in user.viewer.layers]

    user.pick("Open images…", own, a, b)
    for typed in (5, 0.5):
        type_into(bar.pixel_size, str(typed))
        assert sizes() == [2, typed, typed]
    assert "as you typed" in user.pick("Open images…", c)
    bar.for_all.click()
    type_into(bar.pixel_size, "3")
    assert sizes() == [2, 0.5, 0.5, 3]
    assert user.open_dock("Batch segment")[1].folder.measuring.pixel_size.text() == ""


def test_drawn_regions_follow_a_typed_pixel_size_and_figures_follow_the_field(user, lines):
    image = user.viewer.add_image(lines()[0], name="a")
    field = user.viewer.add_labels(np.ones(image.data.shape, np.uint8), name="a field of view")
    user.session.data.choose(user.session.data.current, "field_of_view", field)
    user.click("Find lines")
    regions = new_marks(user.session, "regions")
    regions.add_rectangles([[9.5, 9.5], [49.5, 39.5]])
    type_into(user.dock.bar.pixel_size, "0.5 µm")
    user.click("Find lines")
    dock = user.open_dock("Measure")[1]
    dock.measuring.choices.change(regions=regions)
    user.click("Measure", dock)
    (found,) = dock.measuring.branches.found
    assert found.regions[0].field == 40 * 30

    assert not dock.measuring.is_stale
    field.paint((20, 20), 0)
    assert dock.measuring.is_stale


def test_points_on_an_image_with_channels_follow_a_typed_pixel_size(user, lines):
    user.viewer.add_image(np.stack([lines()[0]] * 2), name="a")
    type_into(user.dock.data.axes, "CYX")
    points = user.viewer.add_points([[0, 20, 30]])
    type_into(user.dock.bar.pixel_size, "0.5 µm")
    assert list(points.scale) == [1, 0.5, 0.5]


@pytest.mark.parametrize("is_found", [True, False])
def test_the_field_of_view_reaches_the_batch(user, tmp_path, is_found):
    disc = np.hypot(*np.mgrid[-48:48, -56:56]) < 45
    for seed in (0, 1):
        pixels = np.maximum(samples.branching_lines(seed, disc.shape).image.data, 60) * disc
        file = write(tmp_path / f"eyes/eye{seed}.tif", pixels)
        field = write(tmp_path / f"fields/eye{seed}_fov.tif", np.uint8(np.roll(disc, 30, 1)))
    user.pick("Open images…", file)
    if is_found:
        user.dock.data.field_choice.setCurrentText("leave out the dark surround")
        user.wait()
    else:
        user.pick("Open…", field)
    user.click("Find lines")
    user.click("Segment folder", user.open_dock("Batch segment")[1])
    assert settings_of(tmp_path / "eyes_results")["mask"] == (
        "auto" if is_found else str(field.parent)
    )
    mask = tifffile.imread(tmp_path / "eyes_results/eye1_mask.tif") > 0
    assert np.array_equal(mask, user.viewer.layers["eye1 mask"].data)
    assert not list(tmp_path.glob("eyes_results/*field_of_view*"))

    # What is painted on a field of view holds for that image alone, also in later runs.
    out, layer = tmp_path / "eyes_results", user.dock.session.data.current.field_of_view
    before = pd.read_csv(out / "summary.csv")["field_size"]
    layer.paint_polygon([(0, 0), (0, 111), (40, 111), (40, 0)], 0)
    user.click("Find lines")
    user.click("Segment folder", user.open_dock("Batch segment")[1])
    assert main(["repeat", str(out), "-o", str(tmp_path / "again")]) == 0
    for folder in (out, tmp_path / "again"):
        sizes = pd.read_csv(folder / "summary.csv")["field_size"]
        assert sizes[0] == before[0] and sizes[1] <= np.count_nonzero(layer.data) < 0.7 * before[1]
        painted = tifffile.imread(folder / "eye1_mask.tif") > 0
        assert painted.any() and not painted[:41].any()
        assert np.array_equal(painted, user.viewer.layers["eye1 mask"].data)
    assert len(measure(out).summary) == 2

    user.pick("Open…", kept := out / "eye1_field_of_view.tif")
    user.click("Segment folder", user.open_dock("Batch segment")[1])
    assert kept.is_file() and pd.read_csv(out / "summary.csv")["field_size"][1] == sizes[1]


def test_a_round_picture_loses_its_surround_unless_that_is_kept(user, lines, tmp_path):
    radius = np.hypot(*np.mgrid[-48:48, -56:56])
    noise = np.random.default_rng(0).integers(1, 6, radius.shape)
    pixels = np.maximum(samples.branching_lines(0, radius.shape).image.data, 60)
    file = write(tmp_path / "eyes/eye.tif", np.uint8(np.where(radius < 45, pixels, noise)))
    user.pick("Open images…", file)
    measure_dock, batch = user.open_dock("Measure")[1], user.open_dock("Batch segment")[1]
    for size in (pytest.approx(np.pi * 45**2, rel=0.06), radius.size):
        user.click("Find lines")
        user.click("Measure", measure_dock)
        user.click("Segment folder", batch)
        seen = measure_dock.measuring.branches.found[0].summary
        (row,) = pd.read_csv(tmp_path / "eyes_results/summary.csv").to_dict("records")
        assert seen["field_size"] == row["field_size"] == size
        assert seen["total_length"] == pytest.approx(row["total_length"])
        assert not list(tmp_path.glob("eyes_results/*field_of_view*"))
        user.dock.data.field_choice.setCurrentText("keep it in every image")
        user.wait()


def test_marks_of_one_image_stand_for_their_folder_or_are_refused(user, lines, tmp_path):
    for seed in (0, 1):
        stain = write(tmp_path / f"dapi/t{seed}.tif", nuclei())
        file = write(tmp_path / f"cells/t{seed}.tif", lines(seed)[0])
    user.pick("Open images…", stain, file)
    user.click("Find lines")
    dock = user.open_dock("Measure")[1]
    dock.settings.marks["roots"].setCurrentText("nuclei in t1")
    batch = user.open_dock("Batch segment")[1]
    dock.settings.marks["roots"].setCurrentText("click them…")
    user.viewer.layers["roots"].add((48, 40))
    refusal = user.click("Segment folder", batch)
    assert "belongs to one image" in refusal and "under Groups, cells and regions" in refusal
    dock.settings.marks["roots"].setCurrentText("nuclei in t1")
    assert "Measured 2 of 2" in user.click("Segment folder", batch)
    assert settings_of(tmp_path / "cells_results")["nuclei"] == str(stain.parent)

    user.viewer.layers.remove("t1")
    assert batch.folder.measuring.marks["roots"].currentText() == "none"
    for answer, shown in (("", "none"), (str(stain.parent), "nuclei in dapi")):
        user.monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_, a=answer: a)
        dock.settings.marks["roots"].setCurrentText("nuclei in a folder…")
        assert dock.settings.marks["roots"].currentText() == shown
    user.click("Measure", dock)
    assert "Cells: 1" in dock.summary.text()
