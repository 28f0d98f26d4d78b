"""The options of training as flags, and the plot of an SVM's search."""

from dataclasses import fields
from importlib.metadata import version

import imageio.v3 as iio
import numpy as np
import pytest
from matplotlib.figure import Figure

from napari_linearseg.core.errors import LinearsegError
from napari_linearseg.core.presets import FilterSettings, choose
from napari_linearseg.core.training import training
from napari_linearseg.io.archives.model_file import load_model
from napari_linearseg.options import BANK_OPTIONS, OPTIONS
from napari_linearseg.workflows.plots import curve_plots as plots


def test_the_table_holds_every_filter_setting():
    assert [option.name for option in BANK_OPTIONS] == [f.name for f in fields(FilterSettings)]


@pytest.mark.parametrize(
    ("command", "work", "options"),
    [("learn", "learn_bank", BANK_OPTIONS), ("train", "train_model", OPTIONS)],
)
def test_every_flag_reaches_training_and_the_preset_gives_the_rest(
    command,
    work,
    options,
    linearseg,
    lines_folder,
    unusual_options,
    deep_options,
    monkeypatch,
    tmp_path,
):
    received = []

    def note(examples, preset, **_):
        received.append((preset, examples[0].truth is not None))
        raise LinearsegError("Noted.")

    monkeypatch.setattr(training, work, note)
    values = unusual_options | deep_options
    given = {option.name: values[option.name] for option in options}
    given |= {"preset": "deep"} if "effort" in given else {}
    flags = [f"--{k.replace('_', '-')}" + f"={v}" * (v is not True) for k, v in given.items()]
    start = (
        command,
        lines_folder / "images",
        "--truth",
        lines_folder / "truth",
        "-o",
        tmp_path / "x",
    )
    linearseg(*start, *flags)
    linearseg(*start, "--preset", "paper")
    assert received == [(choose(**given), True), (choose("paper"), True)]


def test_the_version_is_the_packages(linearseg):
    run = linearseg("--version")
    assert (run.status, run.out.split()) == (0, ["napari-linearseg", version("napari-linearseg")])


def test_help_groups_the_flags_and_gives_each_presets_default(linearseg, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    text = linearseg("train", "--help").out
    order = [
        "Learning filters",
        "--count",
        "8; paper: 121",
        "filters from truth",
        "--junction-weight",
    ]
    assert [text.index(words) for words in order] == sorted(map(text.index, order))


def test_supervision_without_truth_is_refused(linearseg, lines_folder, tmp_path):
    run = linearseg("learn", lines_folder / "images", "--supervision", 1, "-o", tmp_path / "b")
    assert run.status == 1
    assert "truth" in run.err


def test_the_svms_search_is_plotted(linearseg, lines_folder, lines_model_file, tmp_path):
    model, plot = tmp_path / "m.linearseg", tmp_path / "search.png"
    linearseg(
        *("train", lines_folder / "images", "--truth", lines_folder / "truth", "-o", model),
        *("--preset", "paper", "--count", 4, "--size", 5, "--steps", 3, "--samples", 100),
    )
    assert linearseg("info", model, "--plot", plot).status == 0
    assert iio.imread(plot).std() > 0
    assert "one of .png" in linearseg("info", model, "--plot", tmp_path / "search.doc").err
    assert "no SVM" in linearseg("info", lines_model_file, "--plot", plot).err

    svm, ax = load_model(model).stages[0].classifier, Figure().add_subplot()
    plots.draw_landscape(ax, svm.landscape)
    column, row = np.add(ax.patches[0].get_xy(), 0.5).astype(int)
    assert float(ax.get_yticklabels()[row].get_text()) == pytest.approx(svm.cost, rel=0.01)
    assert float(ax.get_xticklabels()[column].get_text()) == pytest.approx(svm.variance, rel=0.01)
    assert ax.images[0].get_array()[row, column] == pytest.approx(100 * svm.landscape[:, 2].min())
