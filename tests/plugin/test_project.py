"""Projects, and strokes that outlive a crash."""

import subprocess
import sys

import imageio.v3 as iio
import numpy as np
import pytest

from napari_linearseg.core.classes import parse_classes
from napari_linearseg.io.archives.project_file import load_project
from napari_linearseg.plugin.actions.image_settings import set_structure
from napari_linearseg.plugin.state.entries import Role

PAINTER = """
import sys
from pathlib import Path
import numpy as np
from napari.components import ViewerModel
from qtpy.QtWidgets import QApplication
from napari_linearseg.plugin.jobs import files
from napari_linearseg.plugin.docks.segment_dock import SegmentDock

application, viewer = QApplication([]), ViewerModel()
dock = SegmentDock(viewer)
dock.run(lambda session: files.open_images(session, [Path(sys.argv[1])]))
while dock.session.runner.busy:
    application.processEvents()
dock.data.new_scribbles.click()
viewer.layers[-1].data_setitem((np.array([3, 4]), np.array([5, 6])), 2)
application.exec()
"""


@pytest.fixture
def another_user(user, make_napari_viewer):
    return lambda: type(user)(make_napari_viewer(), user.qtbot, user.monkeypatch)


@pytest.fixture
def study(user, lines, tmp_path):
    """A folder with two images, which the user has open and has painted on."""
    folder = tmp_path / "study"
    (folder / "images").mkdir(parents=True)
    for seed, name in enumerate("ab"):
        iio.imwrite(folder / f"images/{name}.png", lines(seed)[0])
    user.viewer.open(folder / "images/a.png")
    user.click("New scribbles")
    user.viewer.layers["a scribbles"].paint((10, 10), 1)
    user.pick("Open images…", folder / "images/b.png")
    user.click("New scribbles")
    user.viewer.layers["b scribbles"].paint((30, 30), 2)
    return folder


def settle(user):
    autosave = user.dock.notices.autosave
    user.qtbot.waitUntil(lambda: not autosave.is_pending, timeout=60_000)
    return autosave


def test_a_project_opens_whole_after_its_folder_has_moved(
    user, another_user, study, lines, lines_model, tmp_path, mask_of
):
    viewer, session = user.viewer, user.session
    user.dock.data.role.setCurrentText("hold it out for testing")
    place = {"scale": (2, 3), "translate": (5, 7), "units": "um"}
    viewer.add_image(lines(2)[0], name="no file", **place)
    viewer.add_image(255 * lines(2)[1], name="no file truth", **place)
    disc = viewer.add_labels(np.tri(96, 112, 30, np.uint8), name="disc", **place)
    session.data.choose(session.data.entries[2], "field_of_view", disc)
    user.click("Draw paths")
    session.data.current.paths.add_paths([np.array([[1.0, 2], [30, 40], [50, 9]])])
    user.dock.model.bank_options["count"].value = 5
    session.settings.set_bank(lines_model.bank)
    session.models.set_model(lines_model, frozenset([viewer.layers["a"].unique_id]))
    session.models.set_mask_settings(0.25, connect=False)
    assert user.pick("Save project…", study / "p") == "Saved p.linearproject."
    assert not settle(user).path.exists()

    path = study.rename(tmp_path / "moved") / "p.linearproject"
    assert [image.pixels is None for image in load_project(path).images] == [True, True, False]
    later = another_user()
    assert later.pick("Open project…", path) == "Opened p.linearproject."
    assert later.dock.data.table.rows == user.dock.data.table.rows
    for before, after in zip(session.data.entries, later.session.data.entries, strict=True):
        assert np.array_equal(before.image.data, after.image.data)
        assert np.array_equal(before.reader()().labels(), after.reader()().labels())
        for old, new in zip(before.layers, after.layers, strict=True):
            assert (old.name, old.units) == (new.name, new.units)
            assert np.allclose(old.data_to_world((9, 4)), new.data_to_world((9, 4)))
    assert np.array_equal(after.field_of_view.data, disc.data)
    assert np.array_equal(after.paths.data, before.paths.data)
    assert later.session.data.entries[1].role is Role.HELD_OUT
    assert later.session.settings.preset == session.settings.preset
    assert later.session.models.training_ids == {later.viewer.layers["a"].unique_id}
    assert np.array_equal(later.session.settings.usable_bank.filters, lines_model.bank.filters)
    assert np.array_equal(
        mask_of(later.session.models.current, lines()[0]),
        lines_model.probability(lines()[0]) >= 0.25,
    )


def test_a_missing_image_is_named_and_keeps_its_labels(user, another_user, study, tmp_path):
    user.pick("Save project…", study / "p")
    away = (study / "images/a.png").rename(tmp_path / "a.png")
    later = another_user()
    assert "a.png is missing" in later.pick("Open project…", study / "p.linearproject")
    assert [layer.name for layer in later.viewer.layers] == ["b", "b scribbles"]
    assert later.dock.notices.missing.text().startswith("Missing: a.")

    later.pick("Save project…", tmp_path / "elsewhere/q")
    kept = load_project(tmp_path / "elsewhere/q.linearproject").images[1]
    strokes = user.viewer.layers["a scribbles"].data
    assert np.array_equal(kept.labels.values, strokes)
    assert kept.link.path == (study / "images/a.png").as_posix()

    later.pick("Open images…", away)
    later.qtbot.waitUntil(lambda: "a scribbles" in later.viewer.layers)
    assert np.array_equal(later.session.data.entries[1].labels.data, strokes)
    assert later.dock.notices.missing.isHidden()


def test_changed_pixels_and_replaced_labels_are_kept(user, another_user, study):
    user.viewer.layers["b"].data = user.viewer.layers["b"].data[::-1]
    user.click("New scribbles")
    user.pick("Save project…", study / "p")
    later = another_user()
    later.pick("Open project…", study / "p.linearproject")
    for layer in user.viewer.layers:
        assert np.array_equal(later.viewer.layers[layer.name].data, layer.data)
    assert later.session.data.entries[1].labels.name == "b scribbles [1]"


def test_drawings_in_colours_or_fractions_mean_the_same_in_a_project(
    user, another_user, lines, tmp_path
):
    viewer, data, truth = user.viewer, user.session.data, lines()[1] > 0
    field = np.ones(truth.shape, bool)
    field[40:60, 40:60] = False
    drawings = {
        "red on white": np.where(truth[..., None], (255, 0, 0), 255).astype(np.uint8),
        "dark": np.float32(~truth),
    }
    for name, drawing in drawings.items():
        entry = data.entry_of(viewer.add_image(lines()[0], name=name))
        data.choose(entry, "labels", viewer.add_image(drawing, name=f"{name} truth"))
    set_structure(entry, "dark")
    data.choose(entry, "field_of_view", viewer.add_image(np.float32(field), name="dark fov"))
    user.pick("Save project…", tmp_path / "p")

    later = another_user()
    later.pick("Open project…", tmp_path / "p.linearproject")
    coloured, dark = (entry.reader()() for entry in later.session.data.entries)
    assert np.array_equal(np.asarray(coloured.labels()) == 1, truth)
    assert np.array_equal(dark.field_of_view, field)
    assert np.array_equal((np.asarray(dark.labels()) == 1)[field], truth[field])


def test_classes_in_colours_and_strokes_in_floats_come_back_beside_a_photograph(
    user, another_user, lines, tmp_path
):
    viewer, data, truth = user.viewer, user.session.data, lines()[1] > 0
    is_left = np.indices(truth.shape)[1] < 50
    strokes = np.zeros(truth.shape, np.float32)
    strokes[10, 5:40], strokes[30:33, 5:60] = 1, 2
    colours = np.where(is_left[..., None], (255, 0, 0), (0, 0, 255)) * truth[..., None]
    photograph = np.random.default_rng(0).random(truth.shape)
    user.session.settings.classes = parse_classes("artery=#ff0000,vein=#0000ff")
    for name, drawing in {"a": np.uint8(colours), "b": strokes, "c": photograph}.items():
        entry = data.entry_of(viewer.add_image(lines()[0], name=name))
        layer = viewer.add_image(drawing, name=f"{name} labels")
        data.choose(entry, "labels", layer)
    user.pick("Save project…", tmp_path / "p")
    assert "'c labels' is not saved" in user.dock.status.text()

    later = another_user()
    later.pick("Open project…", tmp_path / "p.linearproject")
    entries, classes = later.session.data.entries, later.session.settings.classes
    coloured, painted, bare = (entry.reader(classes=classes)() for entry in entries)
    assert np.array_equal(coloured.class_map, truth * (2 - is_left))
    assert np.array_equal(painted.scribbles, strokes)
    assert bare.labels() is None


def test_roots_and_named_regions_are_kept_and_become_nobodys_paths(
    user, another_user, lines, tmp_path
):
    viewer, place = user.viewer, {"scale": (0.5, 0.5)}
    viewer.add_image(lines()[0], name="a", **place)
    viewer.add_shapes([[[5, 5], [5, 40]]], shape_type="line", name="a paths", **place)
    shapes = [[[0, 0], [0, 30], [20, 30]], [[40, 40], [60, 60]]]
    features = {"name": ["cortex", ""]}
    viewer.add_shapes(shapes, shape_type=["polygon", "line"], features=features, name="r", **place)
    viewer.add_points([[10, 12], [30, 31.5]], name="roots", **place)
    viewer.add_image(lines(1)[0], name="b")
    user.pick("Save project…", tmp_path / "p")

    later = another_user()
    later.pick("Open project…", tmp_path / "p.linearproject")
    layers = later.viewer.layers
    assert layers["roots"].data.tolist() == [[10, 12], [30, 31.5]]
    assert [shape.tolist() for shape in layers["r"].data] == shapes
    assert list(layers["r"].features["name"]) == features["name"]
    assert list(layers["roots"].scale) == list(layers["r"].scale) == [0.5, 0.5]
    assert [e.paths and e.paths.name for e in later.session.data.entries] == ["a paths", None]


def test_a_damaged_project_changes_nothing(user, study):
    user.pick("Save project…", study / "p")
    path = study / "p.linearproject"
    path.write_bytes(path.read_bytes()[:-200])
    assert "p.linearproject is damaged" in user.pick("Open project…", path)
    assert len(user.viewer.layers) == 4


def test_autosave_follows_undo_and_says_when_it_cannot_write(user, study):
    layer, autosave = user.viewer.layers["b scribbles"], settle(user)
    assert load_project(autosave.path).images[1].labels.values.any()
    layer.undo()
    assert not load_project(settle(user).path).images[1].labels.values.any()
    autosave.path = study / "images/a.png/autosave"
    layer.redo()
    settle(user)
    assert "not being autosaved" in user.dock.status.text()


def test_a_stroke_just_before_the_viewer_closes_is_autosaved(user, study):
    layer = user.viewer.layers["b scribbles"]
    autosave = user.dock.notices.autosave
    layer.paint((60, 60), 1)
    user.viewer.close()
    user.qtbot.waitUntil(lambda: not autosave.is_pending, timeout=60_000)
    first, second = load_project(autosave.path).images
    assert first.labels.values.any()
    assert np.array_equal(second.labels.values, layer.data)


def test_strokes_are_offered_back_only_once_their_process_is_dead(
    user, another_user, autosave_folder, lines, tmp_path, qtbot
):
    iio.imwrite(tmp_path / "a.png", lines()[0])
    painter = subprocess.Popen([sys.executable, "-c", PAINTER, tmp_path / "a.png"])

    def autosaves():
        return list(autosave_folder.glob("[!.]*.linearproject"))

    try:
        qtbot.waitUntil(lambda: bool(autosaves()) or painter.poll() is not None, timeout=120_000)
        assert another_user().dock.notices.offer.isHidden()
        assert painter.poll() is None
    finally:
        painter.kill()
        painter.wait()

    survivor = another_user()
    assert not survivor.dock.notices.offer.isHidden()
    survivor.viewer.open(tmp_path / "a.png")
    assert survivor.click("Restore") == "Restored your strokes."
    (entry,) = survivor.session.data.entries
    assert np.argwhere(entry.labels.data == 2).tolist() == [[3, 5], [4, 6]]
    assert survivor.dock.notices.offer.isHidden()
    assert [settle(survivor).path] == autosaves()


def test_discard_deletes_only_what_was_offered(user, another_user, study, autosave_folder):
    living = settle(user).path
    (autosave_folder / "old.linearproject").write_bytes(b"PK damaged")
    later = another_user()
    assert "damaged" in later.click("Restore")
    later.click("Discard")
    assert list(autosave_folder.glob("*.linearproject")) == [living]
    assert later.dock.notices.offer.isHidden()
