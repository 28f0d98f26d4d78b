"""`linearseg compare`, and the split that it scores on."""

import csv
from collections import Counter

import imageio.v3 as iio
import numpy as np
import pytest

import napari_linearseg
from napari_linearseg.core.classes import parse_classes
from napari_linearseg.core.data.image import Image
from napari_linearseg.core.data.labels import Example
from napari_linearseg.core.errors import LinearsegError
from napari_linearseg.core.training import training
from napari_linearseg.io.sources import Source
from napari_linearseg.samples import branching_lines
from napari_linearseg.workflows.comparison.methods import METHODS
from napari_linearseg.workflows.comparison.split import split_sources

SMALL = {"count": 6, "size": 5, "steps": 5, "samples": 200, "learners": 20, "map_sparsity": 0.01}


@pytest.fixture
def compare(linearseg, lines_folder, tmp_path):
    def run(methods, *flags, images=lines_folder / "images"):
        small = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]
        paths = images, "--truth", lines_folder / "truth", "-o", tmp_path
        return linearseg("compare", *paths, "--methods", methods, *small, *flags)

    return run


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_methods_share_banks_and_score_as_they_do_alone(
    compare, lines_folder, tmp_path, monkeypatch
):
    names, learned = [name for name in METHODS if name not in ("accurate", "fast")], Counter()
    learn_bank = training.learn_bank

    def counted(examples, preset, **options):
        learned[preset.features] += 1
        return learn_bank(examples, preset, **options)

    monkeypatch.setattr(training, "learn_bank", counted)
    run = compare(",".join(names))
    assert run.status == 0, run.err
    assert "No method's masks were connected" in run.out
    assert learned == {"learned": 1, "random": 1}
    rows = {row["method"]: row for row in rows_of(tmp_path / "comparison.csv")}
    assert list(rows) == names
    assert min(float(row["auc"]) for row in rows.values()) > 0.85
    assert iio.imread(tmp_path / "comparison.png").std() > 0

    split = rows_of(tmp_path / "split.csv")
    assert [row["use"] for row in split] == ["train", "train", "held out"]
    images = [lines_folder / "images" / row["image"] for row in split]
    truth = lines_folder / "truth"
    model = napari_linearseg.train(
        images[:2], truth=truth, preset="paper", classifier="adaboost", **SMALL
    )
    alone = napari_linearseg.evaluate(model, images[2], truth=truth)
    for score in ("auc", "f1"):
        assert float(rows["paper-adaboost"][score]) == pytest.approx(getattr(alone, score))


@pytest.mark.parametrize(
    ("mishap", "status", "kept"),
    [
        (MemoryError, 1, ["paper-adaboost", "paper", "paper-projections"]),
        (KeyboardInterrupt, 130, ["paper-adaboost"]),
    ],
)
def test_a_failure_spares_the_other_methods_and_ctrl_c_the_finished_ones(
    mishap, status, kept, compare, tmp_path, monkeypatch
):
    train_model = training.train_model

    def fragile(examples, preset, **options):
        if preset.classifier == "svm":
            raise mishap
        return train_model(examples, preset, **options)

    monkeypatch.setattr(training, "train_model", fragile)
    assert compare("paper-adaboost,paper,paper-projections").status == status
    rows = rows_of(tmp_path / "comparison.csv")
    assert [row["method"] for row in rows] == kept
    for row in rows:
        assert (row["method"] == "paper") == ("memory" in row["problem"]) == (not row["auc"])


def test_the_user_chooses_the_held_out_images(compare, lines_folder, tmp_path):
    first, second = (lines_folder / f"images/line_{number}.tif" for number in (1, 2))
    assert compare("paper-adaboost", "--test-images", second, images=first).status == 0
    uses = [tuple(row.values()) for row in rows_of(tmp_path / "split.csv")]
    assert uses == [("line_1.tif", "train"), ("line_2.tif", "held out")]
    assert "both trained on and held out" in compare("fast", "--test-images", second).err
    assert "need --test-images" in compare("fast", "--test-truth", second).err
    assert "no method 'best'" in compare("fast,best").err


def test_the_split_is_seeded_and_holds_out_only_labelled_images():
    pixels = np.eye(8)
    sources = [Source(str(n), pixels, {"truth": pixels if n < 9 else None}) for n in range(12)]
    splits = [split_sources(sources, seed=seed) for seed in (0, 0, 1)]
    assert splits[0] == splits[1] != splits[2]
    for split in splits:
        assert [int(source.name) < 9 for source in split.held_out] == [True] * 3
        assert sorted(int(s.name) for s in (*split.training, *split.held_out)) == list(range(12))


def test_a_single_image_is_cut_in_two_or_refused():
    example, mask = branching_lines(0, (160, 96)), np.tri(160, 96, 40, bool)
    pixels = np.dstack([example.image.data + shade for shade in range(3)])
    split = split_sources([Source("a", pixels, {"truth": example.truth, "field_of_view": mask})])
    kept, rest = (source.read() for source in (*split.training, *split.held_out))
    assert np.array_equal(np.vstack([kept.image.data, rest.image.data]), pixels)
    assert np.array_equal(np.vstack([kept.field_of_view, rest.field_of_view]), mask)
    assert np.array_equal(np.vstack([kept.truth, rest.truth]), (example.truth > 0) & mask)
    assert rest.truth.sum() / kept.truth.sum() == pytest.approx(1 / 2, abs=0.05)

    corner = np.zeros_like(example.truth)
    corner[:5, :5] = 1
    with pytest.raises(LinearsegError, match="Label more of it, or a second image"):
        split_sources([Source("a", pixels, {"truth": corner})])


def test_what_the_truth_ignores_is_ignored_in_both_parts():
    example = branching_lines(0, (160, 96))
    truth = np.uint8(example.truth > 0)
    truth[:, :20] = 255
    split = split_sources([Source("a", example.image, {"truth": truth})])
    labels = np.vstack([source.read().labels() for source in (*split.training, *split.held_out)])
    assert np.array_equal(labels, np.where(truth == 255, 0, 2 - truth))


def test_strokes_of_classes_are_compared_as_structure():
    strokes = np.uint8([[0, 2], [3, 4]])
    painted = Example(Image(np.eye(2)), scribbles=strokes)
    example = painted.with_classes(parse_classes("artery=#ff0000,vein=#0000ff"))
    assert Source.of(example).read().labels().tolist() == [[0, 2], [1, 1]]
