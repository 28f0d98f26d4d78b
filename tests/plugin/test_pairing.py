"""Which layers are images, and which labels belong to them."""

import numpy as np
import pytest
from scipy import ndimage

from napari_linearseg.plugin.state.entries import Kind
from napari_linearseg.plugin.state.session import Session

NEEDS_WINDOW = False
# What napari's reader makes of the formats that truth comes in.
STORED_AS = {
    "png": lambda truth: 255 * truth,
    "zero and one": lambda truth: truth,
    "bilevel": lambda truth: truth > 0,
    "gif": lambda truth: 255 * truth[None],
    "palette png": lambda truth: np.dstack([255 * truth] * 3),
    "palette gif": lambda truth: np.dstack([255 * truth] * 3)[None],
    "soft edges": lambda truth: ndimage.gaussian_filter(255 * truth, 0.4),
}


def pairs(viewer):
    entries = Session.of(viewer).data.entries
    return {entry.image.name: entry.labels and entry.labels.name for entry in entries}


@pytest.mark.parametrize("form", STORED_AS)
@pytest.mark.parametrize("order", [1, -1], ids=["image first", "truth first"])
def test_truth_opened_as_an_image(viewer, lines, form, order):
    pixels, truth = lines()
    data = Session.of(viewer).data
    for name, values in [("photo", pixels), ("drawing", STORED_AS[form](truth))][::order]:
        viewer.add_image(values, name=name)
    assert pairs(viewer) == {"photo": "drawing"}
    assert data.current.likely_kind() is Kind.TRUTH
    assert np.array_equal(data.current.reader()().labels() == 1, truth)


def test_scribbles_are_told_by_their_values(viewer, lines):
    viewer.add_image(lines()[0])
    viewer.add_labels(np.eye(96, 112, dtype=int) + 2 * np.eye(96, 112, 9, dtype=int))
    assert Session.of(viewer).data.current.likely_kind() is Kind.SCRIBBLES


def test_truth_called_a_mask_is_not_a_field_of_view(viewer, lines):
    pixels, truth = lines()
    viewer.add_image(pixels, name="21_training")
    viewer.add_image(np.pad(np.full((90, 106), 255, np.uint8), 3), name="21_training_mask")
    viewer.add_image(255 * truth, name="21_vessel_mask")
    (entry,) = Session.of(viewer).data.entries
    assert (entry.labels.name, entry.field_of_view.name) == ("21_vessel_mask", "21_training_mask")


def test_labels_stay_with_their_image(viewer, lines):
    pixels, truth = lines()
    image = viewer.add_image(pixels, name="first")
    viewer.add_labels(truth, name="drawing")
    assert pairs(viewer) == {"first": "drawing"}
    viewer.add_image(lines(1)[0], name="second")
    image.name = "renamed"
    assert pairs(viewer) == {"renamed": "drawing", "second": None}
    viewer.layers.remove(image)
    assert pairs(viewer) == {"second": None}


def test_a_shared_prefix_does_not_hand_labels_to_another_image(viewer, lines):
    pixels, truth = lines()
    image = viewer.add_image(pixels, name="Image_01L")
    viewer.add_labels(truth, name="Image_01L_1stHO")
    viewer.add_image(lines(1)[0], name="Image_01R")
    assert pairs(viewer) == {"Image_01L": "Image_01L_1stHO", "Image_01R": None}
    viewer.layers.remove(image)
    assert pairs(viewer) == {"Image_01R": None}


def test_a_dim_image_of_few_values_is_still_an_image(viewer, lines):
    pixels, truth = lines()
    viewer.add_image(pixels, name="bright")
    counts = np.random.default_rng(0).poisson(0.2 + 3 * truth).astype(np.uint16)
    viewer.add_image(counts, name="dim")
    assert pairs(viewer) == {"bright": None, "dim": None}


@pytest.mark.parametrize(
    ("image", "other"), [("Image_01L", "Image_01R_1stHO"), ("mouse1_left", "mouse1_right_truth")]
)
@pytest.mark.parametrize("is_alone", [True, False])
def test_labels_that_name_another_image_are_not_taken(viewer, lines, image, other, is_alone):
    viewer.add_image(lines()[0], name=image)
    if not is_alone:
        viewer.add_image(lines(1)[0], name=image.replace("1", "2"))
    viewer.add_labels(lines()[1], name=other)
    assert not any(pairs(viewer).values())
