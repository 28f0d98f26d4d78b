"""The "Batch segment" dock."""

import numpy as np
import pytest

SEGMENT = "Segment open layers"


@pytest.fixture
def batch(trained, lines):
    trained.viewer.add_image(lines(1)[0], name="second")
    return trained.open_dock("Batch segment")[1]


def test_every_image_is_segmented_but_no_labels_or_results(trained, batch, lines, lines_model):
    for _ in range(2):
        assert trained.click(SEGMENT, batch) == "Segmented 2 images."
    assert [layer.name for layer in trained.viewer.layers][3:] == [
        "lines probability",
        "lines mask",
        "second probability",
        "second mask",
    ]
    expected = lines_model.segment(lines(1)[0])
    assert np.array_equal(trained.viewer.layers["second mask"].data, expected)


def test_an_image_that_fails_is_named_and_the_rest_go_on(trained, batch, lines):
    colour = np.dstack([lines(seed)[0] for seed in range(3)])
    trained.viewer.add_image(colour, name="colour")
    trained.viewer.add_image(np.stack([lines(2)[0]] * 2), name="stack")
    message = trained.click(SEGMENT, batch)
    assert message.startswith("Segmented 3 images.\ncolour has 3 channels")
    assert "--" not in message
    first, second = trained.viewer.layers["stack mask"].data
    assert first.any()
    assert np.array_equal(first, second)


def test_an_image_deleted_in_mid_run_is_left_out(trained, batch):
    with trained.in_the_middle_of(SEGMENT, batch):
        trained.viewer.layers.remove("lines")
    assert batch.status.text() == "Segmented 1 image."
    assert "second mask" in trained.viewer.layers
    assert "lines mask" not in trained.viewer.layers


def test_cancel_stops_the_batch(trained, batch):
    with trained.in_the_middle_of(SEGMENT, batch):
        trained.start("Cancel", batch)
    assert batch.status.text() == "Cancelled."
    assert len(trained.viewer.layers) == 3
    assert trained.button(SEGMENT, batch).isEnabled()
