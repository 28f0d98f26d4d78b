"""A picture that was taken through a round aperture has that as its field of view, unasked."""

import numpy as np
import pytest
from scipy import ndimage

import napari_linearseg as linearseg
from napari_linearseg.core.data import arrays
from napari_linearseg.core.data.field_of_view import ROUND
from napari_linearseg.core.data.image import as_image
from napari_linearseg.core.data.labels import Example
from napari_linearseg.core.interactive.retraining import LiveTrainer
from napari_linearseg.core.presets import PRESETS
from napari_linearseg.core.training.training import learn_bank
from napari_linearseg.io.finding import find_sources
from napari_linearseg.samples import branching_lines
from napari_linearseg.workflows.comparison.split import split_sources

SHAPE = 200, 260
Y, X = np.indices(SHAPE) - np.array([[[98]], [[133]]])
RADIUS = np.hypot(Y, X)


def seen(light, seed=0):
    """Dark lines under that `light`, with a camera's noise everywhere."""
    lines = branching_lines(seed, SHAPE).truth
    noise = np.random.default_rng(seed).normal(6, 1.5, SHAPE)
    return np.uint8(
        np.clip(light * (160 - 60 * ndimage.gaussian_filter(lines * 1.0, 1)) + noise, 0, 255)
    )


@pytest.mark.parametrize(
    "light",
    [
        RADIUS < 92,
        RADIUS < 120,
        (RADIUS < 92) * (1 + X / 140) / 1.4,
        (RADIUS < 92) | (np.hypot(Y + 66, X - 66) < 9),
        (RADIUS < 92) | ((Y > 86) & (Y < 92) & (X < -100)),
    ],
    ids=["whole", "cut by the frame", "lit from one side", "notched", "labelled"],
)
def test_a_round_aperture_is_found(light):
    field = ROUND.find(as_image(seen(light)))
    assert np.mean(field != (light > 0)) < 0.03


@pytest.mark.parametrize(
    "light",
    [
        np.ones(SHAPE),
        np.exp(-((RADIUS / 60) ** 2)),
        np.clip(1 - (RADIUS / 150) ** 2, 0, 1),
        RADIUS < 72,
        (RADIUS < 84) | (np.cos(24 * np.arctan2(Y, X)) > 0.9),
        86 + 8 * np.cos(4 * np.arctan2(Y, X)) > RADIUS,
        np.hypot(Y, X * 0.75) < 90,
    ],
    ids=["even", "a beam", "dim corners", "a spheroid", "sprouts", "a flat mount", "an oval"],
)
def test_anything_else_is_all_picture(light):
    assert ROUND.find(as_image(seen(light))) is None


def test_the_starter_and_a_trained_model_leave_the_surround_out():
    disc, truth = RADIUS < 92, branching_lines(0, SHAPE).truth

    def train(**options):
        return linearseg.train(seen(disc), truth=truth & disc, preset="fast", steps=8, **options)

    starter, photograph = linearseg.load_model("starter"), seen(disc, 1)
    for unasked, asked in ((starter, starter), (train(), train(mask="auto"))):
        probability = unasked.probability(photograph)
        assert np.array_equal(probability, asked.probability(photograph, mask="auto"))
        assert not probability[RADIUS > 95].any()
    assert starter.probability(photograph, mask="none")[RADIUS > 95].any()
    assert train(mask="none").probability(photograph)[RADIUS > 95].any()


def test_an_image_that_is_too_large_for_memory_is_judged_alike(monkeypatch):
    pictures = [as_image(seen(light)) for light in (RADIUS < 92, np.ones(SHAPE))]
    small = ROUND.find(pictures[0])
    monkeypatch.setattr(arrays, "MEMORY_PIXELS", 1000)
    assert np.array_equal(ROUND.find(pictures[0]), small)
    assert ROUND.find(pictures[1]) is None


def test_both_parts_of_the_only_labelled_image_keep_its_disc():
    photograph = seen(RADIUS < 92)
    split = split_sources(find_sources(photograph, truth=branching_lines(0, SHAPE).truth))
    parts = [source.read().field_of_view for source in (*split.training, *split.held_out)]
    assert np.array_equal(np.hstack(parts), ROUND.find(as_image(photograph)))


def test_a_stroke_in_the_surround_alone_teaches_nothing():
    strokes = np.zeros(SHAPE, np.uint8)
    strokes[5, 5:20] = 2
    example = Example(as_image(seen(RADIUS < 92)), scribbles=strokes)
    preset = PRESETS["accurate"]
    trainer = LiveTrainer(learn_bank([example], preset), preset, None)
    assert trainer.fit({0: example}).is_starter
