"""Results carry what measuring needs, and no run loses a correction or leaves a stale figure."""

import json
import shutil
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
import tifffile
from filelock import FileLock

import napari_linearseg
from napari_linearseg import Image
from napari_linearseg.io.results.decisions import Decision, add_decisions
from napari_linearseg.io.results.digests import hash_of_pixels
from napari_linearseg.io.results.outputs import distinct_stems
from napari_linearseg.samples import branching_lines

DISC = np.hypot(*(np.indices((128, 128)) - 64)) < 58


def photograph(seed):
    lines = branching_lines(seed, DISC.shape)
    return np.uint8(DISC * (lines.image.data // 2 + 100)), lines.truth


@pytest.fixture
def segment(linearseg, lines_model_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    size = {"resolution": (2, 2), "metadata": {"unit": "um"}}
    tifffile.imwrite("in/a.tif", photograph(1)[0], imagej=True, **size)

    def run(*options, model=lines_model_file, images="in", folder="out"):
        return linearseg("segment", model, images, "-o", folder, *options)

    return run


def summary(folder="out", without=()):
    table = pd.read_csv(f"{folder}/summary.csv", keep_default_na=False)
    return table.drop(columns=["image", "unlike_training", *without]).iloc[0].to_dict()


@pytest.mark.parametrize("field", ["auto", DISC], ids=["found", "drawn"])
def test_the_field_of_view_travels_with_the_model_and_the_mask(segment, linearseg, field):
    pixels, truth = photograph(0)
    napari_linearseg.train(pixels, truth=truth, mask=field, preset="fast", steps=8).save("m")
    segment("--measure", "--mask", "auto", model="m", folder="told")
    assert "dark surround is left out" in segment("--measure", model="m").err
    shutil.copy("out/a_mask.tif", "sent.tif")
    assert linearseg("measure", "sent.tif", "-o", "again").status == 0
    assert summary("told") == summary()
    assert summary("again") == summary(without=["mean_fwhm"])  # which needs the image
    assert summary()["field_size"] == pytest.approx(DISC.sum() / 4, rel=0.06)
    segment("--measure", "--mask", "none", model="m")
    assert summary()["field_size"] == DISC.size / 4


def test_limiting_what_is_measured_changes_no_mask(segment):
    segment("--mask", "auto")
    ring = DISC & (np.hypot(*(np.indices(DISC.shape) - 64)) > 30)
    (row,) = napari_linearseg.measure("out", mask=ring).summary
    inside = np.count_nonzero(tifffile.imread("out/a_mask.tif")[ring])
    assert row["fraction"] * row["field_size"] * 4 == pytest.approx(inside)


def test_an_edited_mask_is_kept_measured_and_marked(segment, linearseg):
    segment("--mask", "auto", "--measure")
    before, edited = summary(), tifffile.imread("out/a_mask.tif")
    edited[:64] = 0
    tifffile.imwrite("out/a_mask.tif", edited)
    for options in ((), (), ("--threshold", 0.9)):
        assert "Kept 1 mask" in segment("--mask", "auto", "--measure", *options).out
        assert np.array_equal(tifffile.imread("out/a_mask.tif"), edited)
        assert pd.read_csv("out/batch.csv")["status"].tolist() == ["edited"]
    after = summary()
    assert (before["edited"], after["edited"]) == ("no", "yes")
    assert (after["unit"], after["field_size"]) == ("um", before["field_size"])
    assert after["total_length"] < 0.8 * before["total_length"]
    linearseg("measure", "out", "-o", "again")
    assert summary("again") == after
    segment("--mask", "auto", "--measure", "--overwrite")
    assert summary() == before


def test_results_are_measured_with_their_images_while_those_are_unchanged(segment, linearseg):
    segment("--measure", "--tree")
    linearseg("measure", "out", "--tree", "-o", "again")
    assert summary("again") == summary() and summary()["mean_fwhm"] > 0
    record = json.loads(Path("again/run.json").read_text())
    del record["settings"]["body_model"]
    Path("again/run.json").write_text(json.dumps(record))
    assert linearseg("repeat", "again/run.json", "-o", "older").status == 0
    assert "mean_fwhm" not in summary("older")
    mask = Path("out/a_mask.tif").read_bytes()
    tifffile.imwrite("out/a_mask.tif", np.eye(64, dtype=np.uint8))
    run = linearseg("measure", "out", "-o", "cropped")
    assert run.status == 0 and "without its image" in run.err
    Path("out/a_mask.tif").write_bytes(mask)
    tifffile.imwrite("in/a.tif", photograph(2)[0])
    assert "has changed or is gone" in linearseg("measure", "out", "-o", "again").err
    assert "mean_fwhm" not in summary("again")


def test_without_a_record_a_copy_is_made_again_and_an_edit_is_not(segment):
    segment()
    shutil.copytree(
        "out", "copy", copy_function=shutil.copyfile, ignore=shutil.ignore_patterns("*.sqlite")
    )
    assert "Kept" not in segment("--threshold", 0.9, folder="copy").out
    Path("out/study.sqlite").unlink()
    tifffile.imwrite("out/a_mask.tif", np.eye(128, dtype=np.uint8))
    assert "Kept 1 mask" in segment().out


def test_a_second_batch_into_one_folder_is_refused(segment):
    segment()
    first = Path("out/a_mask.tif").read_bytes()
    with FileLock("out/.linearseg-lock"):
        run = segment("--threshold", 0.9)
    assert run.status == 1 and "Another batch" in run.err
    Path("other").mkdir()
    tifffile.imwrite("other/a.tif", photograph(2)[0])
    run = segment(images="other")
    assert run.status == 1 and "result of another image" in run.err
    assert Path("out/a_mask.tif").read_bytes() == first
    assert segment(images=shutil.copytree("in", "moved")).status == 0


def test_what_is_stale_is_refreshed_or_marked(segment, linearseg):
    segment("--measure", "--swc", "--probability")
    before = tifffile.imread("out/a_probability.tif")
    shutil.copy("out/a_probability.tif", "earlier.tif")
    assert "renamed" in segment("--mask", "none").err
    assert not np.array_equal(tifffile.imread("out/a_probability.tif"), before)
    marked = {"summary_outdated.csv", "branches_outdated.csv", "a_centrelines_outdated.swc"}
    assert {path.name for path in Path("out").glob("*.[cs][sw][vc]")} == {"batch.csv", *marked}
    segment("--mask", "none", "--measure")
    assert [path.name for path in Path("out").glob("*outdated*")] == ["a_centrelines_outdated.swc"]
    shutil.copy("earlier.tif", "out/a_probability.tif")
    assert "not the map of its mask" in linearseg("measure", "out", "--bridge", 3, "-o", "x").err


def test_a_missing_z_step_stays_missing(segment, linearseg):
    sizes = {"axes": "ZYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    tifffile.imwrite("in/a.tif", np.stack([photograph(1)[0]] * 5), ome=True, metadata=sizes)
    for run in (segment("--measure"), linearseg("measure", "out", "-o", "again")):
        assert run.status == 1 and "no z step" in run.err
    assert napari_linearseg.read_image("out/a_mask.tif").spacing == (0.5, 0.5)


def test_a_guessed_channel_count_must_be_the_models(segment):
    pixels, truth = photograph(0)
    colour = np.dstack([pixels, pixels // 2, pixels // 3])
    napari_linearseg.train(colour, truth=truth, preset="fast", steps=8, channel=1).save("m")
    tifffile.imwrite("in/a.tif", np.stack([pixels] * 40))
    run = segment(model="m")
    assert run.status == 1 and "length 40" in run.err and "--axes" in run.err
    tifffile.imwrite("in/a.tif", np.moveaxis(colour, 2, 0), photometric="minisblack")
    run = segment(model="m")
    assert run.status == 0 and "read as C" in run.err


def test_each_scene_has_its_own_result_row_and_truth(segment, linearseg, lines_model_file):
    Path("in/a.tif").unlink()
    for path, part in (("in/a.ome.tif", 0), ("truth.ome.tif", 1)):
        with tifffile.TiffWriter(path, ome=True) as writer:
            for seed, name in enumerate(("B:1", "B:2", "C/1")):
                writer.write(photograph(seed)[part], metadata={"axes": "YX", "Name": name})
    assert segment("--measure").status == 0
    masks = sorted(path.name for path in Path("out").glob("*_mask.tif"))
    assert masks == [f"a.ome_{name}_mask.tif" for name in ("B_1", "B_2", "C_1")]
    assert pd.read_csv("out/summary.csv")["image"][2] == "a.ome.tif [C/1]"
    Path("out", masks[1]).unlink()
    assert "Skipped 2" in segment().out
    assert not linearseg(
        "evaluate", lines_model_file, "in", "--truth", "truth.ome.tif", "--mask", "none", "-o", "e"
    ).status
    scores = pd.read_csv("e/scores.csv")
    assert (scores.tp + scores.fn)[:3].tolist() == [photograph(seed)[1].sum() for seed in range(3)]


def test_a_layers_name_becomes_a_whole_and_safe_file_name():
    names = ["a 0.5 um mask", 'c:1 <"x">?', "a.tif", "b.v2.png", "é" * 300]
    assert distinct_stems(names) == ["a 0.5 um mask", "c_1 __x___", "a", "b.v2", "é" * 110]


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
def test_an_image_that_is_saved_again_keeps_its_work(segment, name):
    segment("--measure")
    edited = tifffile.imread("out/a_mask.tif")
    edited[:64] = 0
    tifffile.imwrite("out/a_mask.tif", edited)
    add_decisions(Path("out"), {"a_mask.tif": Decision("excluded", "blurred")})
    segment("--measure")
    before, pixels = summary(), photograph(1)[0]

    Path("in/a.tif").unlink()
    iio.imwrite(f"in/{name}", pixels)
    assert "another image" not in segment("--measure").err
    after = summary()
    assert (after["edited"], after["reason"], after["unit"]) == ("yes", "blurred", "px")
    assert after["total_length"] == pytest.approx(2 * before["total_length"])

    iio.imwrite(f"in/{name}", pixels[::-1])
    assert "another image" in segment("--measure").err
    assert (summary()["edited"], summary()["excluded"]) == ("no", "no")


def test_an_image_that_is_saved_again_keeps_its_spot_check(segment):
    Path("truth").mkdir()
    tifffile.imwrite("truth/a.tif", np.uint8(photograph(1)[1] & DISC))
    segment("--measure")
    checked = napari_linearseg.check("out", truth="truth")
    size = {"resolution": (2, 2), "metadata": {"unit": "um", "note": "seen"}}
    tifffile.imwrite("in/a.tif", photograph(1)[0], imagej=True, **size)
    segment("--measure")
    again = napari_linearseg.check("out")
    assert checked[0]["fields"] > 0
    assert pd.DataFrame(again).equals(pd.DataFrame(checked))


def test_the_hash_of_pixels_ignores_where_a_file_puts_its_channels():
    pixels = np.random.default_rng(0).integers(0, 999, (2, 3, 8, 9), np.uint16)
    own = hash_of_pixels(Image(pixels, "CZYX"))
    assert hash_of_pixels(Image(pixels.swapaxes(0, 1)[None].astype(">u2"), "TZCYX")) == own
    assert hash_of_pixels(Image(pixels[:, ::-1], "CZYX")) != own
    assert hash_of_pixels(Image(pixels.reshape(2, 3, 9, 8), "CZYX")) != own
