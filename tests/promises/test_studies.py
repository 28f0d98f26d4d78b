"""A study with a record opens whole, wherever it is now. `store_study.py` says what was done."""

import shutil
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest
import tifffile

import napari_linearseg
from napari_linearseg.core.measuring.edits import Kind
from napari_linearseg.io.results.decisions import read_decisions
from napari_linearseg.io.results.edits_file import read_edits
from napari_linearseg.io.results.study import StudyRecord
from napari_linearseg.io.work.checks import CheckRecord
from napari_linearseg.workflows.checking import check_folder
from napari_linearseg.workflows.review import Review
from tests.promises.store_study import DECISIONS, EDITS, HIDDEN, correction, field_of_view, strokes

STUDIES = sorted(Path(__file__).parent.glob("version-*/study"))
RESULTS = Path("results")


@pytest.fixture(params=STUDIES, ids=lambda path: path.parent.name)
def stored(request, tmp_path, monkeypatch):
    """Work in a copy without the hidden files, and give the results as they were stored."""
    ignore = shutil.ignore_patterns(".*")
    shutil.copytree(request.param, tmp_path / "study", copy_function=shutil.copyfile, ignore=ignore)
    monkeypatch.chdir(tmp_path / "study")
    return request.param / "results"


def assert_same(table, stored, but=()):
    """A later release may add columns."""
    old, new = pd.read_csv(stored / table).drop(columns=[*but]), pd.read_csv(RESULTS / table)
    pd.testing.assert_frame_equal(new[old.columns], old, rtol=1e-4)


def assert_corrected(mask):
    assert np.array_equal(tifffile.imread(mask), correction())
    assert read_edits(mask) == EDITS


def test_the_newest_study_has_every_kind_of_work():
    assert {edit.kind for edit in EDITS} == set(get_args(Kind))
    answers = CheckRecord(StudyRecord(STUDIES[-1] / "results")).answers()
    kinds = {(answer.is_by_hand, answer.has_taught) for answer in answers}
    assert kinds == {(False, False), (True, False), (True, True)}


def test_its_tables_and_checks_are_made_from_its_record_alone(stored):
    for path in (*RESULTS.glob("*.csv"), RESULTS / "review.json", RESULTS / "run.json"):
        path.unlink()
    review = Review(RESULTS)
    assert review.decisions == DECISIONS and review.settings["prune"] == 2
    lengths = {one.name: one.number("total_length") for one in review.listed}
    old = pd.read_csv(stored / "summary.csv", index_col="image")["total_length"]
    assert lengths == pytest.approx(old.to_dict())
    check = check_folder(RESULTS)
    assert_same("checks.csv", stored)
    examples, answers = check.lessons()
    assert len(answers) == 4
    assert sum(np.count_nonzero(example.labels()) for example in examples) == 4 * 96**2


def test_it_is_repeated_with_the_same_answers(stored, linearseg):
    assert linearseg("repeat", RESULTS).status == 0
    for table in sorted(stored.glob("*.csv")):
        assert_same(table.name, stored, but=["status"] if table.name == "batch.csv" else [])
    sizes = pd.read_csv(RESULTS / "summary.csv", index_col="image")["field_size"]
    assert sizes["drug/d.tif"] == np.count_nonzero(field_of_view()) / 4


def test_its_work_follows_renamed_images(stored, linearseg):
    Path("images/control").rename("images/before")
    assert linearseg("repeat", RESULTS).status == 0
    assert_corrected(RESULTS / "before/a_mask.tif")
    assert np.array_equal(tifffile.imread(RESULTS / "before/b_scribbles.tif"), strokes())
    assert_same("summary.csv", stored, but=["image", "group"])
    assert len(napari_linearseg.check(RESULTS)) == len(pd.read_csv(stored / "checks.csv"))
    assert len(check_folder(RESULTS).lessons()[1]) == 4


def test_work_that_only_the_record_holds_returns_with_its_image_or_mask(stored, linearseg):
    shutil.copyfile("replaced.tif", "images/drug/e.tif")
    shutil.copyfile("accepted_classes.tif", RESULTS / "drug/c_classes.tif")
    assert linearseg("repeat", RESULTS).status == 0
    assert_corrected(RESULTS / "drug/e_mask.tif")
    assert read_decisions(RESULTS) == DECISIONS | HIDDEN
