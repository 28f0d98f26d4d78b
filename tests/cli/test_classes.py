"""Classes, from truth or strokes to masks, scores and tables."""

from dataclasses import replace

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
import tifffile
from scipy import ndimage

import napari_linearseg
from napari_linearseg.core.classes import parse_classes, retyped
from napari_linearseg.core.data.image import Image
from napari_linearseg.core.model.voting import voted
from napari_linearseg.core.presets import PRESETS, DeepSettings

CLASSES = "artery=#ff0000,vein=#0000ff"
SHAPE = (128, 128)


@pytest.fixture(scope="module")
def eyes(tmp_path_factory, draw):
    """Arteries and veins are alike in green, and differ in red. Their crossings are green."""
    folder = tmp_path_factory.mktemp("eyes")
    for name in ("images", "truth"):
        (folder / name).mkdir()
    for seed in range(3):
        rng = np.random.default_rng(seed)
        ends = np.array([20, 62, 104])[:, None] + rng.uniform(-12, 12, (2, 3, 2))
        across = draw(SHAPE, [[(a, 0), (b, 127)] for a, b in ends[0]], 5)
        down = draw(SHAPE, [[(0, a), (127, b)] for a, b in ends[1]], 5)
        artery, vein = (across, down) if seed % 2 else (down, across)
        dark = np.dstack([vein, artery | vein, np.zeros(SHAPE)]) * 70.0
        photograph = 170 - ndimage.gaussian_filter(dark, (1, 1, 0)) + rng.normal(0, 4, dark.shape)
        iio.imwrite(folder / f"images/eye{seed}.png", np.uint8(photograph))
        truth = np.dstack([artery & ~vein, artery & vein, vein & ~artery])
        iio.imwrite(folder / f"truth/eye{seed}.png", np.uint8(255 * truth))
    return folder


@pytest.fixture(scope="module")
def model(eyes):
    images, truth = (sorted((eyes / name).iterdir())[:2] for name in ("images", "truth"))
    trained = napari_linearseg.train(
        images, truth=truth, classes=CLASSES, channel=1, preset="fast", samples=8000
    )
    trained.save(eyes / "model.linearseg")
    return eyes / "model.linearseg"


def test_classes_reach_the_masks_the_scores_and_the_tables(eyes, model, linearseg, tmp_path):
    image, truth = eyes / "images/eye2.png", eyes / "truth/eye2.png"
    assert not linearseg("segment", model, image, "-o", tmp_path, "--measure").status
    mask, classes = (tifffile.imread(tmp_path / f"eye2_{n}.tif") for n in ("mask", "classes"))
    opened, true = napari_linearseg.load_model(model), iio.imread(truth).argmax(axis=2)
    assert opened.classes == ("artery", "vein")
    assert np.array_equal(classes > 0, mask > 0) and np.array_equal(mask > 0, opened.segment(image))
    assert np.array_equal(classes, opened.classify(image))
    has_class = (mask > 0) & iio.imread(truth)[..., ::2].any(axis=2)
    accuracy = np.mean(classes[has_class] == 1 + true[has_class] // 2)
    assert accuracy > 0.95

    run = linearseg("evaluate", model, image, "--truth", truth, "-o", scores := tmp_path / "scores")
    assert "artery" in run.out
    assert pd.read_csv(scores / "scores.csv")["class_accuracy"][0] == pytest.approx(accuracy)
    counts = pd.read_csv(scores / "confusion.csv").query("image == 'eye2.png'")
    assert counts["pixels"].sum() == mask.size
    assert (pd.read_csv(scores / "class_scores.csv")["f1"] > 0.85).all()

    table = pd.read_csv(tmp_path / "classes.csv")
    assert table["class"].tolist() == ["artery", "vein"]
    assert table["total_length"].tolist() == pytest.approx([385, 385], rel=0.05)
    assert not linearseg("measure", tmp_path, "-o", tmp_path / "again").status
    again = pd.read_csv(tmp_path / "again/classes.csv")
    assert again["total_length"].tolist() == table["total_length"].tolist()


def test_corrected_classes_are_kept_and_another_models_are_not(
    eyes, model, lines_model_file, linearseg, tmp_path
):
    arguments = eyes / "images", "-o", tmp_path, "--measure", "--channel", 1
    linearseg("segment", model, *arguments)
    all_veins = 2 * np.uint8(tifffile.imread(tmp_path / "eye0_classes.tif") > 0)
    tifffile.imwrite(tmp_path / "eye0_classes.tif", all_veins)
    assert not linearseg("segment", lines_model_file, *arguments).status
    assert [path.name for path in tmp_path.glob("*_classes.tif")] == ["eye0_classes.tif"]
    assert np.array_equal(tifffile.imread(tmp_path / "eye0_classes.tif"), all_veins)
    assert pd.read_csv(tmp_path / "summary.csv")["edited"].tolist() == ["yes", "no", "no"]
    assert pd.read_csv(tmp_path / "classes.csv")["total_length"][0] == 0


def test_deep_learns_classes_and_one_with_no_labels_gets_a_sentence(
    eyes, linearseg, tmp_path, monkeypatch
):
    brief = DeepSettings(40, 10**6, class_steps=200, batch=3, side=32, rate=0.002)
    monkeypatch.setitem(PRESETS, "deep", replace(PRESETS["deep"], deep=brief))
    labels = "--truth", eyes / "truth", "--classes", f"{CLASSES},nerve=yellow"
    options = "--preset", "deep", "--channel", 1, "-o", tmp_path / "m.linearseg"
    run = linearseg("train", eyes / "images", *labels, *options)
    assert run.status == 0 and "Nothing is labelled as nerve" in run.err
    trained = napari_linearseg.load_model(tmp_path / "m.linearseg")
    scores = napari_linearseg.evaluate(trained, eyes / "images", truth=eyes / "truth")
    assert scores.class_accuracy > 0.9 and not any(
        row["nerve"] for row in scores.confusion.values()
    )


def test_a_branch_has_one_class_and_a_crossing_swaps_none(draw):
    across, down = (draw(SHAPE, [line], 5) for line in ([(64, 5), (64, 123)], [(5, 50), (123, 80)]))
    wrong = np.random.default_rng(0).random(SHAPE) < 0.35
    first = np.where(across ^ wrong, np.uint8(200), np.uint8(55))
    mask, classes = across | down, parse_classes(CLASSES)
    found = voted(mask, [first, 255 - first], Image(mask), classes)
    away = ~ndimage.binary_dilation(across & down, iterations=4)
    assert set(found[across & away]) == {1} and set(found[down & away]) == {2}


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("artery", "takes names with"),
        ("a=#ff0000,b=#ff0000", "same value or colour"),
        ("a=1,A=2", "same name"),
        ("a=0", "background"),
        ("a=1,b=blue", "all by colours"),
        ("a=bluish", "neither"),
        (",".join(f"c{n}={n}" for n in range(1, 10)), "8 classes"),
    ],
)
def test_classes_that_make_no_sense_are_refused(eyes, linearseg, tmp_path, typed, cause):
    labels = "--truth", eyes / "truth", "--classes", typed
    run = linearseg("train", eyes / "images", *labels, "-o", tmp_path / "m.linearseg")
    assert run.status == 1 and cause in run.err


def test_a_list_of_bodies_may_end_in_a_comma():
    assert [one.is_body for one in parse_classes("soma=1,axon=2,", "soma,")] == [True, False]


def test_retyping_classes_leaves_each_its_strokes():
    first = retyped((), "soma, axon, dendrite", "soma")
    for typed, values in (
        ("axon, soma", [4, 3]),
        ("body, axon, dendrite", [3, 4, 5]),
        ("new, axon", [6, 4]),
        ("new, other=6", [7, 6]),
    ):
        assert [one.key for one in retyped(first, typed, "soma")] == values
