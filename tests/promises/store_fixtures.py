"""Store a model, bank, project and study of each kind, with what they give, for later versions.

`python -m tests.promises.store_fixtures` makes the folder of the newest format afresh. Files that a
release has written stay as they are, so raise `LAST_RELEASED` with each release.
"""

import os
import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import tifffile
from scipy import ndimage

from benchmarks.shortening import shortened
from napari_linearseg import Image, load_model
from napari_linearseg.core.classes import parse_classes
from napari_linearseg.core.data.labels import Example
from napari_linearseg.core.measuring.edits import Edit
from napari_linearseg.core.model import starter
from napari_linearseg.core.model.starter import starter_model
from napari_linearseg.core.network.starter import SHA256
from napari_linearseg.core.network.unet import UNet
from napari_linearseg.core.presets import ContextSettings, DeepSettings, MlpSettings, choose
from napari_linearseg.core.training import training
from napari_linearseg.io.archives import container as archive
from napari_linearseg.io.archives import model_file, project_file
from napari_linearseg.io.images.reader import read_image
from napari_linearseg.io.names import EDITS_NOTE
from napari_linearseg.io.results.edits_file import edits_text
from napari_linearseg.samples import branching_lines
from tests.promises.store_study import store_study

LAST_RELEASED = 3
FOLDER = Path(__file__).parent / f"version-{archive.VERSION}"
MLP = MlpSettings((6, 4), 300)
TINY = ContextSettings(
    2, 7, 12, MLP, least_gain=-1e6, few_pixels=0, small_components=12, small_mlp=MLP
)
PAPER = {"count": 4, "size": 7, "steps": 10, "samples": 200, "learners": 20}
CLASSES = parse_classes("artery=#ff0000,vein=#0000ff")
EDITS = Edit("root", ((0, 1, 2),)), Edit("class", ((0, 3, 4), (0, 5, 6)), name="vein")
MICRONS = {"imagej": True, "resolution": (2, 2)}


def plane(seed, shape):
    example = branching_lines(seed, shape)
    return Example(replace(example.image, spacing=(0.5, 0.5), unit="µm"), example.truth)


def photograph(seed, shape):
    """The lines are redder above the diagonal, and bluer below it."""
    example = plane(seed, shape)
    tint = np.where(np.tri(*shape, dtype=bool)[..., None], (0.4, 0.8, 1), (1, 0.8, 0.4))
    pixels = np.uint8(example.image.data[..., None] * tint)
    return Example(Image(pixels, "YXS", (0.5, 0.5), "µm"), example.truth)


def stack(seed, shape):
    """Two channels, of which the second has the lines."""
    truth = np.zeros((7, *shape), bool)
    truth[2:5] = branching_lines(seed, shape).truth
    pixels = np.random.default_rng(seed).normal(400, 90, (7, 2, *shape))
    pixels[:, 1] += 600 * ndimage.gaussian_filter(truth.astype(float), 0.6)
    return Example(Image(np.uint16(pixels), "ZCYX", (1.5, 0.5, 0.5), "µm"), truth)


def strokes(example):
    scribbles = np.zeros(example.truth.shape, np.uint8)
    scribbles[..., ::8, :] = 2 - example.truth[..., ::8, :]
    class_map = None if example.class_map is None else example.class_map * (scribbles == 1)
    return Example(example.image, scribbles=scribbles, class_map=class_map)


def halves(example):
    """The lines below the diagonal are of the second class."""
    return replace(example, class_map=np.uint8(example.truth * (1 + np.tri(*example.truth.shape))))


# A tiny network in the starter's place keeps the files small.
@patch.object(
    starter, "starter_unet", lambda _: UNet.random(7, (6, 6, 6), 10, np.random.default_rng(0))
)
def store_models():
    # Small stages of every kind, whether or not these easy pictures need them.
    small = replace(shortened(choose("accurate", count=2), 0.2), context=TINY)
    brief = DeepSettings(150, epochs=10**6, class_steps=150, side=48)
    trained_on = replace(choose("deep"), deep=brief)
    flat, deep = plane(0, (96, 96)), stack(0, (64, 64))
    colour = photograph(0, (96, 96))
    boosted = PAPER | {"classifier": "adaboost"}
    for name, example, preset in (
        ("plane-accurate", flat, small),
        ("plane-head", strokes(flat), small),
        ("plane-head-classes", strokes(halves(flat)), small),
        ("colour-head", strokes(colour), small),
        ("colour-green-classes", strokes(halves(colour)), small),
        ("stack-head", strokes(deep), small),
        ("plane-deep", flat, trained_on),
        ("plane-deep-classes", halves(flat), trained_on),
        ("plane-fast-classes", halves(flat), shortened(choose("fast", count=2), 0.2)),
        ("plane-deep-halved", flat, replace(trained_on, starter_width=2)),
        ("stack-deep", deep, trained_on),
        ("plane-fast", flat, shortened(choose("fast", count=2), 0.2)),
        ("plane-logarithmic", flat, shortened(choose("fast", count=2), 0.2)),
        ("plane-paper", flat, choose("paper", **PAPER)),
        ("plane-sparse", flat, choose("paper", features="sparse", whiten=True, **boosted)),
        ("plane-separable", flat, choose("paper", features="separable", **boosted)),
        ("plane-steerable", flat, choose("paper", features="steerable", **PAPER)),
        ("plane-frangi", flat, choose("paper", features="frangi")),
        ("plane-projections", flat, choose("paper", classifier="adaboost-projections", **PAPER)),
        ("stack-accurate", deep, small),
        ("stack-frangi", deep, choose("paper", features="frangi")),
    ):
        reading = replace(preset.reading, skewness=-1e6 if name == "plane-logarithmic" else None)
        classes = () if example.class_map is None else CLASSES
        channel = 1 if name == "colour-green-classes" else None
        model = training.train_model(
            [example], replace(preset, reading=reading), classes=classes, channel=channel
        )
        model_file.save_model(model, FOLDER / f"{name}.linearseg")
        if name == "plane-deep":
            (stage,) = model.stages
            in_floats = replace(stage.network, unet=replace(stage.network.unet, ranges=()))
            as_starter = replace(starter_model(), stages=(replace(stage, network=in_floats),))
            model_file.save_model(as_starter, FOLDER / "plane-starter.linearseg")
        if name in ("plane-sparse", "stack-accurate"):
            model_file.save_bank(model.bank, FOLDER / f"{name}.linearbank")
            np.save(FOLDER / f"{name}-filters.npy", np.squeeze(model.bank.filters))


def store_answers():
    tifffile.imwrite(
        FOLDER / "plane.tif", plane(1, (48, 56)).image.data, metadata={"unit": "um"}, **MICRONS
    )
    colours = photograph(1, (48, 56)).image.data
    tifffile.imwrite(FOLDER / "colour.tif", colours, metadata={"unit": "um"}, **MICRONS)
    described = {"axes": "ZCYX", "spacing": 1.5, "unit": "um"}
    tifffile.imwrite(
        FOLDER / "stack.tif", stack(1, (32, 36)).image.data, metadata=described, **MICRONS
    )
    for path in FOLDER.glob("*.linearseg"):
        model, image = load_model(path), read_image(FOLDER / f"{path.stem.partition('-')[0]}.tif")
        inside = np.tri(image.length("Y"), image.length("X"), 24, bool)
        answers = {"probability": model.probability(image, mask=inside), "inside": inside}
        answers["connected"] = model.segment(image, mask=inside, connect=True)
        if model.classes:
            answers["classes"] = model.classify(image, mask=inside)
        np.savez_compressed(path.with_suffix(".npz"), threshold=model.threshold, **answers)


def store_starters():
    """Packaged weights are in no model file, but users' runs and scripts name them."""
    starter._packaged.cache_clear()
    for name, digest in SHA256.items():
        model, answers = load_model(name), {}
        for kind, channel in (("plane", None), ("stack", 1)):
            image = read_image(FOLDER / f"{kind}.tif")
            answers[kind] = model.probability(image, channel=channel).astype(np.float16)
            answers[f"{kind}_mask"] = model.segment(image, channel=channel)
        np.savez_compressed(FOLDER / f"{name}.npz", sha256=digest, **answers)


def store_project():
    from napari.components import ViewerModel
    from qtpy.QtWidgets import QApplication, QFileDialog, QPushButton

    from napari_linearseg.plugin.docks.segment_dock import SegmentDock
    from napari_linearseg.plugin.state.entries import Role

    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    application, viewer = QApplication([]), ViewerModel()
    dock, path = SegmentDock(viewer), FOLDER / "study.linearproject"

    def click(text, file=None):
        QFileDialog.getOpenFileNames = lambda *_: ([str(file)], "")
        QFileDialog.getOpenFileName = QFileDialog.getSaveFileName = lambda *_: (str(file), "")
        next(button for button in dock.findChildren(QPushButton) if button.text() == text).click()
        while dock.session.runner.busy:
            application.processEvents()
        assert not dock.session.status.is_problem, dock.session.status.text

    click("Open images…", FOLDER / "plane.tif")
    click("New scribbles")
    viewer.layers["plane scribbles"].data_setitem(
        (np.array([3, 9]), np.array([5, 6])), np.uint8([1, 2])
    )
    click("Draw paths")
    dock.session.data.current.paths.add_paths([np.array([[1.0, 2], [30, 40], [40, 9]])])
    place = {"scale": (2, 3), "translate": (5, 7), "units": "um"}
    copied = viewer.add_image(np.arange(600.0).reshape(20, 30), name="copied", **place)
    viewer.add_labels(np.eye(20, 30, dtype=np.uint8), name="copied truth", **place)
    disc = viewer.add_labels(np.tri(20, 30, 9, np.uint8), name="disc", **place)
    viewer.add_labels(np.full((5, 6), 7, np.uint8), name="notes", units="um")
    viewer.add_points([[4, 6.5]], name="roots", units="um")
    (entry,) = (entry for entry in dock.session.data.entries if entry.image == copied)
    dock.session.data.choose(entry, "field_of_view", disc)
    dock.session.data.describe(entry, kind=entry.kind, role=Role.HELD_OUT)
    dock.model.preset.setCurrentText("fast")
    dock.model.bank_options["count"].value = 2
    model = model_file.load_model(FOLDER / "plane-fast.linearseg")
    dock.session.settings.set_bank(model.bank)
    dock.session.models.set_model(model, frozenset([viewer.layers["plane"].unique_id]))
    dock.session.settings.set_classes(CLASSES)
    dock.session.models.set_mask_settings(connect=False)
    viewer.layers["plane"].metadata[EDITS_NOTE] = edits_text(EDITS)
    click("Save project…", path)
    # As if it came from another computer.
    project = project_file.load_project(path)
    linked, other = project.images
    linked = replace(linked, link=replace(linked.link, original="/elsewhere/plane.tif"))
    project_file.save_project(replace(project, images=(linked, other)), path)


if __name__ == "__main__":
    assert archive.VERSION > LAST_RELEASED, "This format is released. Raise VERSION first."
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    store_models()
    store_answers()
    store_starters()
    store_study(FOLDER / "study", model_file.load_model(FOLDER / "plane-fast-classes.linearseg"))
    with TemporaryDirectory() as os.environ["LINEARSEG_AUTOSAVE_DIR"]:
        store_project()
