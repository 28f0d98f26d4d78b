"""The numbers behind live painting."""

from dataclasses import replace

import numpy as np
import pytest

from napari_linearseg.core import live, live_tiles
from napari_linearseg.core.filters.learning import random_bank
from napari_linearseg.core.paths import with_paths
from napari_linearseg.core.presets import choose
from napari_linearseg.core.suggestions import most_unsure
from napari_linearseg.core.volume import Layout
from napari_linearseg.samples import branching_lines

VIEW = {"Y": slice(10, 50), "X": slice(20, 70)}


def scribbled(shape=(96, 112), every=12):
    example = branching_lines(0, shape)
    scribbles = np.zeros(shape, np.uint8)
    scribbles[::every] = 2 - example.truth[::every]
    return replace(example, truth=None, scribbles=scribbles)


def trainer_for(example):
    bank = random_bank(8, (1, 7, 7), np.random.default_rng(0))
    return live.LiveTrainer(bank, Layout.of(example.image), choose("fast"), None)


def test_tiles_start_with_the_view_and_add_up_to_the_whole_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(live_tiles, "TILE_PIXELS", 60_000)
    monkeypatch.setattr(live_tiles, "CACHE_BYTES", 3_000_000)
    example = replace(scribbled((96, 1400)), mask=np.tri(96, 1400, 1000, bool))
    trainer = trainer_for(example)
    model = trainer.fit({0: example})
    patches = list(trainer.patches(model, 0, example, VIEW))
    assert patches[0].window[1:] == (VIEW["Y"], VIEW["X"])
    assert len(patches) > 3
    assert trainer.cache.size_in_bytes <= 3_000_000
    result = np.zeros((96, 1400), np.float32)
    for patch in patches:
        patch.volume.put(result, patch.window, patch.probability)
    whole = model.probability(example.image, mask=example.mask)
    np.testing.assert_allclose(result, whole, atol=1e-4)

    monkeypatch.setattr(live, "LIVE_PIXELS", 10_000)
    assert len(list(trainer.patches(model, 0, example, VIEW))) == 1


def test_added_strokes_go_on_from_the_last_fit_and_erased_ones_do_not(monkeypatch):
    few, many = scribbled(every=24), scribbled(every=12)
    trainer, starts, fit_folds = trainer_for(few), [], live.fit_folds
    monkeypatch.setattr(live, "fit_folds", lambda *a: starts.append(a[5]) or fit_folds(*a))
    first = trainer.fit({0: few})
    assert trainer.fit({0: few}) is first
    trainer.fit({0: many})
    trainer.fit({0: few})
    assert [bool(start) for start in starts] == [False, True, False]
    assert first.stages[0].classifier in starts[1].values()


def test_dense_truth_beside_strokes_on_another_image():
    dense, other = branching_lines(1, (96, 112)), branching_lines(2, (96, 112))
    model = trainer_for(dense).fit({0: dense, 1: scribbled()})
    mask, truth = model.segment(other.image), other.truth > 0
    assert 2 * (mask & truth).sum() / (mask.sum() + truth.sum()) > 0.75


def test_a_path_is_clipped_and_leaves_strokes_alone():
    labels = np.zeros((3, 4), np.uint8)
    labels[1, 2] = 2
    drawn = with_paths(labels, [np.array([[1.0, -5], [1, 9]])])
    assert drawn.tolist() == [[0, 0, 0, 0], [1, 1, 2, 1], [0, 0, 0, 0]]


def test_the_most_unsure_place_is_clear_of_labels():
    probability = np.full((1, 200, 200), 0.001, np.float32)
    probability[0, 30:50, 30:50], probability[0, 140:160, 100:120] = 0.3, 0.4
    taken = np.zeros(probability.shape, bool)
    assert most_unsure(probability, 0.3, taken)[1] == pytest.approx((0, 40, 40), abs=4)
    taken[0, 41, 41] = True
    assert most_unsure(probability, 0.3, taken)[1] == pytest.approx((0, 150, 110), abs=4)
