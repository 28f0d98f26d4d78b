import numpy as np
import pandas as pd
import pytest
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog

from napari_linearseg import measure

FORK = [[(50, 60), (50, 10)], [(50, 60), (26, 92)], [(50, 60), (68, 84)]]


@pytest.fixture
def dock(user):
    return user.open_dock("Measure")[1]


def test_a_mask_is_measured_in_its_layers_unit_and_shown(user, dock, draw, tmp_path, monkeypatch):
    assert not user.button("Measure", dock).isEnabled()
    place = {"scale": (0.5, 0.5), "translate": (100, 200), "units": "um"}
    user.viewer.add_labels(draw((96, 112), FORK, 5).astype(np.uint8), name="fork", **place)
    assert user.click("Measure", dock) == "Measured fork."
    assert "Junctions: 1, ends: 3" in dock.summary.text()
    junctions, lines = user.viewer.layers["fork junctions"], user.viewer.layers["fork centrelines"]
    assert junctions.data_to_world(junctions.data[0]) == pytest.approx((125, 230), abs=0.5)

    table = dock.table.model()
    assert table.headerData(1, Qt.Orientation.Horizontal) == "length (µm)"
    dock.table.sortByColumn(1, Qt.SortOrder.DescendingOrder)
    lengths = [float(table.data(table.index(row, 1))) for row in range(3)]
    assert lengths == pytest.approx([25, 20, 15], abs=0.6)
    cell = dock.table.visualRect(table.index(0, 1)).center()
    user.qtbot.mouseClick(dock.table.viewport(), Qt.MouseButton.LeftButton, pos=cell)
    assert user.viewer.scene.camera.center[-2:] == pytest.approx((125, 217.5), abs=1)

    dock.views.setCurrentWidget(dock.histogram)
    before = user.picture(dock.histogram)
    for index in range(dock.colour.count()):
        dock.colour.setCurrentIndex(index)
        dock.colour.activated.emit(index)
        distinct = len(np.unique(lines.edge_color, axis=0))
        assert distinct == {"kind": 1, "branch": 3, "length": 3}.get(
            dock.measuring.column, distinct
        )
        picture = user.picture(dock.histogram)
    assert picture != before

    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))
    assert user.click("Export…", dock).startswith("Saved")
    assert pd.read_csv(tmp_path / "summary.csv")["total_length"][0] == pytest.approx(60, rel=0.02)
    assert {path.suffix for path in tmp_path.iterdir()} == {".csv", ".swc", ".geojson"}


def test_a_result_is_measured_as_python_would_and_again_in_place(trained, dock):
    trained.click("Segment")
    trained.click("Measure", dock)
    layers = trained.viewer.layers
    names, mask = [layer.name for layer in layers], np.asarray(layers["lines mask"].data)
    dock.settings.numbers["prune"].setValue(4)
    dock.settings.pixel_size.setText("0.5,0.5")
    assert trained.click("Measure", dock) == "Measured lines."
    (row,) = measure(mask, prune=4, spacing=(0.5, 0.5)).summary
    assert f"Total length {row['total_length']:,.1f} µm" in dock.summary.text()
    assert len(layers["lines junctions"].data) == row["junctions"]
    assert [layer.name for layer in layers] == names


def test_a_stack_an_empty_mask_and_a_deleted_one(user, dock, draw):
    tube = draw((12, 40, 60), [[(6, 8, 8), (27, 30, 50)]], 7, (3, 1, 1)).astype(np.uint8)
    layer = user.viewer.add_labels(tube, name="tube", scale=(3, 1, 1), units="um")
    user.click("Measure", dock)
    assert dock.measuring.measured.map.columns["length"] == pytest.approx([51.9], rel=0.03)
    dock.measuring.centre(0)
    assert user.viewer.dims.point[0] == pytest.approx(16.5, abs=2)

    layer.data = 0 * tube
    user.click("Measure", dock)
    assert dock.summary.text() == "The mask is empty."
    assert dock.table.model().rowCount() == len(user.viewer.layers["tube centrelines"].data) == 0
    user.viewer.layers.clear()
    assert not user.button("Measure", dock).isEnabled()
