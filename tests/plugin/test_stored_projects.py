"""A project of each released format opens whole. `promises/store_fixtures.py` made them."""

from pathlib import Path

import numpy as np
import pytest
import tifffile

from napari_linearseg.io.archives.migrations import upgraded
from napari_linearseg.io.archives.project_file import Project, save_project
from napari_linearseg.io.names import EDITS_NOTE
from napari_linearseg.io.results.edits_file import parse_edits
from napari_linearseg.plugin.state.entries import Role

NEEDS_WINDOW = False
FOLDERS = sorted((Path(__file__).parents[1] / "promises").glob("version-*"))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_project_opens_whole(user, folder):
    assert user.pick("Open project…", folder / "study.linearproject").startswith("Opened")
    session, (linked, copied) = user.session, user.session.data.entries
    assert np.array_equal(linked.image.data, tifffile.imread(folder / "plane.tif"))
    strokes = np.asarray(linked.labels.data)
    assert (strokes[3, 5], strokes[9, 6], strokes.sum()) == (1, 2, 3)
    assert np.array_equal(linked.paths.data, [[[1, 2], [30, 40], [40, 9]]])
    assert list(linked.labels.scale) == [0.5, 0.5]

    assert np.array_equal(copied.image.data, np.arange(600).reshape(20, 30))
    assert np.array_equal(copied.labels.data, np.eye(20, 30))
    assert np.array_equal(copied.field_of_view.data, np.tri(20, 30, 9))
    assert copied.image.data_to_world((1, 1)) == (7, 10)
    assert str(copied.image.units[0]) == "micrometer"
    assert (linked.role, copied.role) == (Role.TRAIN, Role.HELD_OUT)
    assert np.array_equal(user.viewer.layers["notes"].data, np.full((5, 6), 7))

    assert (session.settings.preset.name, session.settings.preset.filters.count) == ("fast", 2)
    assert session.models.training_ids == {linked.image.unique_id}
    assert np.array_equal(session.settings.usable_bank.filters, session.models.current.bank.filters)
    if folder.name != "version-1":
        assert [str(one) for one in session.settings.classes] == ["artery=#ff0000", "vein=#0000ff"]
        assert not session.models.current.connects
        edits = parse_edits(linked.image.metadata[EDITS_NOTE])
        assert [(e.kind, e.path[0], e.name) for e in edits] == [
            ("root", (0, 1, 2), ""),
            ("class", (0, 3, 4), "vein"),
        ]
    if folder.name not in ("version-1", "version-2"):
        assert user.viewer.layers["roots"].data.tolist() == [[4, 6.5]]
    with np.load(folder / "plane-fast.npz") as old:
        probability = session.models.current.probability(
            linked.image.data, field_of_view=old["inside"]
        )
        assert np.allclose(probability, old["probability"], atol=1e-3)


def test_a_project_of_format_2_without_a_model_keeps_its_connect_setting(user, lines, tmp_path):
    record = upgraded({"model": None, "is_connected": False}, "project", 2)
    save_project(
        Project((), (), "fast", {}, connects=record["connects"]), tmp_path / "a.linearproject"
    )
    user.pick("Open project…", tmp_path / "a.linearproject")
    user.viewer.add_image(lines()[0], name="lines")
    user.click("Find lines")
    assert not user.session.models.current.connects
