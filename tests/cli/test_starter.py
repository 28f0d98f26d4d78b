"""The starter and `deep` from the command line."""

import numpy as np
import tifffile

from napari_linearseg import evaluate, load_model


def test_the_starter_goes_wherever_a_model_does(linearseg, lines_folder, tmp_path):
    images, truth = lines_folder / "images", lines_folder / "truth"
    run = linearseg("segment", "starter", images, "-o", tmp_path / "a", "--measure")
    assert run.status == 0 and "taken to be brighter" in run.out + run.err
    for flags, controls in (((), {}), (("--widen", 2, "--finest", 1), {"widen": 2, "finest": 1})):
        assert linearseg("segment", "starter", images, "-o", tmp_path / "a", *flags).status == 0
        expected = load_model("starter", **controls).segment(images / "line_1.tif")
        assert np.array_equal(tifffile.imread(tmp_path / "a/line_1_mask.tif") > 0, expected)
    run = linearseg("evaluate", "starter", images, "--truth", truth, "-o", tmp_path / "b")
    assert f"{evaluate(load_model('starter'), images, truth=truth).f1:.3f}" in run.out
    assert "generated images" in linearseg("info", "starter").out


def test_deep_goes_on_from_its_own_file(linearseg, lines_folder, tmp_path):
    images, truth = lines_folder / "images", lines_folder / "truth"
    train = ("train", images, "--truth", truth, "--preset", "deep", "--effort", 0.5)
    first, second = tmp_path / "first.linearseg", tmp_path / "second.linearseg"
    assert linearseg(*train, "--device", "cpu", "-o", first).status == 0
    assert linearseg(*train, "--from", first, "-o", second).status == 0
    assert "a network of" in linearseg("info", second).out
    assert evaluate(load_model(second), images, truth=truth).f1 > 0.7
    run = linearseg("segment", second, images, "-o", tmp_path, "--polarity", "dark")
    assert run.status == 1 and "Only the starter" in run.err
