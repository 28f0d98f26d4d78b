"""The evaluation page, the filter responses, and a result used as truth."""

import csv
from dataclasses import replace

import imageio.v3 as iio
import numpy as np
import pytest
from qtpy.QtCore import QPoint, Qt

from napari_linearseg.core.data.image import Image
from napari_linearseg.core.data.labels import Example
from napari_linearseg.core.interactive.response import filter_response
from napari_linearseg.plugin.actions.image_settings import set_pixel_size

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def evaluated(trained, lines):
    pixels, truth = lines(1)
    trained.viewer.add_image(pixels, name="=<b>other")
    trained.viewer.add_labels(truth, name="=<b>other truth")
    trained.click("Evaluate")
    return trained


def test_a_click_or_a_typed_rate_sets_the_threshold_and_the_mask_follows(evaluated, lines):
    evaluated.untick_connect()
    page, layers, truth = evaluated.dock.evaluation, evaluated.viewer.layers, lines(1)[1] > 0

    def rates():
        wanted = layers["=<b>other probability"].data >= evaluated.session.models.current.threshold
        evaluated.qtbot.waitUntil(lambda: np.array_equal(layers["=<b>other mask"].data, wanted))
        return wanted[truth].mean(), wanted[~truth].mean()

    page.tpr.setValue(0.9)
    assert 0.9 <= rates()[0] < 0.91
    page.fpr.setValue(0.05)
    assert 0.049 < rates()[1] <= 0.05
    assert page.tpr.value() == pytest.approx(rates()[0], abs=1e-4)
    for plot, recall in ((page.roc, 0.85), (page.precision_recall, 0.95)):
        plot.grab()  # lays the hidden page out, which would undo the new size
        plot.resize(400, 400)
        before = evaluated.picture(plot)
        curve = plot.traces[0].curve
        x, y = plot.positions(curve)[np.abs(curve.tpr - recall).argmin()]
        evaluated.qtbot.mouseClick(plot, LEFT, pos=QPoint(round(x), round(y)))
        # The other curve may lie nearer to the rounded position.
        recalls = [
            t.curve.at(evaluated.session.models.current.threshold).recall for t in plot.traces
        ]
        assert min(abs(value - recall) for value in recalls) < 0.02
        assert rates()[0] == pytest.approx(recalls[0])
        assert evaluated.picture(plot) != before


def test_earlier_models_stay_and_everything_exports(evaluated, lines, f1, tmp_path):
    page, session = evaluated.dock.evaluation, evaluated.session
    score = f1(evaluated.viewer.layers["=<b>other mask"].data, lines(1)[1])
    assert [row[:2] for row in page.table.rows] == [("lines", "yes"), ("=<b>other", "no")]
    assert page.table.rows[1][2] == f"{score:.3f}"
    session.models.set_mask_settings(session.models.current.threshold)
    assert page.history.earlier == []

    another = replace(
        session.models.current, stages=tuple(replace(s) for s in session.models.current.stages)
    )
    session.models.set_model(another, session.models.training_ids)
    assert [trace.name for trace in page.roc.traces] == ["model 1 (accurate)"]
    assert not page.tpr.isEnabled()
    evaluated.click("Evaluate")
    assert [(trace.name, trace.is_dashed) for trace in page.roc.traces] == [
        ("model 2 (accurate)", False),
        ("model 2 (accurate), trained on", True),
        ("model 1 (accurate)", False),
    ]

    assert evaluated.pick("Export…", tmp_path / "s").startswith("Saved s.csv")
    rows = list(csv.DictReader((tmp_path / "s.csv").read_text("utf-8-sig").splitlines()))
    assert [row["model"] for row in rows] == ["model 1 (accurate)"] * 4 + ["model 2 (accurate)"] * 4
    assert (rows[1]["image"], rows[1]["trained_on"]) == ("'=<b>other", "False")
    assert float(rows[1]["f1"]) == pytest.approx(score, abs=0.001)
    points = list(csv.DictReader((tmp_path / "s_curves.csv").read_text("utf-8-sig").splitlines()))
    assert (points[0]["tpr"], points[-1]["tpr"]) == ("1.0", "0.0")
    for name in ("s_roc.png", "s_precision_recall.png"):
        assert iio.imread(tmp_path / name).std() > 0
    evaluated.click("Clear earlier")
    assert len(page.roc.traces) == 2


def test_a_dock_that_is_opened_again_shows_the_tolerance_that_is_in_use(user):
    user.dock.evaluation.within.setValue(7)
    user.viewer.window.remove_dock_widget(user.frame)
    _, dock = user.open_dock("Segment lines")
    assert dock.evaluation.within.value() == dock.evaluation.history.within == 7


def test_a_typed_pixel_size_reaches_a_corrected_mask(trained):
    layers = trained.viewer.layers
    trained.click("Segment")
    layers["lines mask"].data[:4] = 1
    trained.session.result_layers.keep_corrections(layers["lines"])
    set_pixel_size(trained.session, trained.session.data.entries, "0.5 um")
    assert list(layers["lines corrected mask"].scale) == [0.5, 0.5]


def test_a_click_on_a_filter_shows_its_response(trained, lines, lines_model):
    mosaic, layers, bank = (
        trained.dock.improve.filters.mosaic,
        trained.viewer.layers,
        lines_model.bank,
    )
    names, active = [layer.name for layer in layers], layers.selection.active

    def click(index):
        trained.qtbot.mouseClick(mosaic, LEFT, pos=mosaic.cell(bank, index).center().toPoint())
        trained.wait()

    for index in (1, 5):
        click(index)
        assert [layer.name for layer in layers] == ["lines", f"lines filter {index + 1}", names[1]]
        expected = filter_response(Example(Image(lines()[0])), bank, index)
        np.testing.assert_array_equal(layers[1].data, expected)
        assert mosaic.selected == index
    assert layers.selection.active is active
    assert len(trained.session.data.entries) == 1
    click(5)
    assert [layer.name for layer in layers] == names


def test_a_filter_responds_most_where_its_own_pattern_is(lines_model):
    bank, pixels = lines_model.bank, np.zeros((2, 41, 41), np.float32)
    radius = bank.size // 2
    pixels[1, 12 - radius : 13 + radius, 25 - radius : 26 + radius] = bank.filters[3, 0]
    response = filter_response(Example(Image(pixels, "ZYX")), bank, 3)
    assert np.unravel_index(response.argmax(), response.shape) == (1, 12, 25)


def test_a_result_is_copied_corrected_and_trained_on(trained, lines):
    trained.viewer.add_image(lines(1)[0], name="new", scale=(2, 2))
    assert not trained.button("Copy result").isEnabled()
    trained.click("Segment")
    mask = trained.viewer.layers["new mask"].data.copy()
    trained.click("Copy result")
    truth = trained.viewer.layers["new truth"]
    assert np.array_equal(truth.data, mask)
    assert list(truth.scale) == [2, 2]
    assert trained.dock.data.table.rows[1] == ("new", "ground truth", "all", "train")

    spot = tuple(np.argwhere(mask)[0])
    trained.click("Background")
    truth.paint(spot, truth.selected_label)
    assert trained.session.data.current.reader()().truth[spot] == 0
    assert np.array_equal(trained.viewer.layers["new mask"].data, mask)
    assert trained.click("Train") == "Trained on 2 images."
    trained.click("Evaluate")
    assert "made from a result" in trained.dock.evaluation.caveat.text()
