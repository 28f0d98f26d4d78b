"""Whole models on generated images."""

from dataclasses import replace
from functools import cache
from unittest import mock

import numpy as np
import pytest
from scipy import ndimage
from skimage.morphology import skeletonize
from sklearn.metrics import average_precision_score

from benchmarks.shortening import shortened
from napari_linearseg.core.data.image import Image
from napari_linearseg.core.data.labels import Example
from napari_linearseg.core.errors import LinearsegError
from napari_linearseg.core.model import segmenting
from napari_linearseg.core.model.prediction import predict
from napari_linearseg.core.model.starter import starter_model
from napari_linearseg.core.preprocessing.normalisation import Statistics
from napari_linearseg.core.presets import ReadingSettings, choose
from napari_linearseg.core.training.crops import gather
from napari_linearseg.core.training.stages.context_fit import fit_context
from napari_linearseg.core.training.trainer import hold_out
from napari_linearseg.core.training.training import train_model
from napari_linearseg.io.archives.model_file import load_model, save_model
from napari_linearseg.samples import branching_lines
from tests.core.masks import f1, mask_of, with_usual_connecting

TRAINING = [branching_lines(seed, (192, 192)) for seed in range(3)]
UNSEEN = branching_lines(9, (200, 230))
PICTURE = UNSEEN.image.data
SMALL_ACCURATE = choose("accurate", steps=12, samples=60_000)


def brief(preset):
    mlp = replace(preset.context.mlp, steps=800)
    return replace(preset, context=replace(preset.context, mlp=mlp))


def scribbled(example):
    """Thin strokes on a third of the lines, and a few rows of background."""
    truth, (rows, columns) = example.truth > 0, np.indices(example.truth.shape)
    background = (rows % 40 == 20) & ~ndimage.binary_dilation(truth, iterations=3)
    return Example(
        example.image, scribbles=skeletonize(truth) * (columns % 60 < 20) + 2 * background
    )


@cache
def trained(name):
    """Once for each process, in whatever order the tests come."""
    if name == "strokes":
        return train_model([scribbled(example) for example in TRAINING], choose("fast"))
    return train_model(TRAINING, brief(choose(name)))


@pytest.fixture(params=["fast", "accurate", "strokes"])
def model(request):
    return trained(request.param)


@pytest.fixture(scope="module")
def small_training():
    """A model of one small picture, and the perceptrons that its context stages tried."""
    fits = []

    def noted(*arguments):
        fits.append(fit_context(*arguments))
        return fits[-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("napari_linearseg.core.training.stages.context.fit_context", noted)
        return train_model(TRAINING[:1], SMALL_ACCURATE), fits


def test_a_preset_finds_unseen_lines(model):
    assert f1(mask_of(model, UNSEEN.image), UNSEEN.truth) > 0.85


def test_segmenting_measures_an_image_once():
    model = trained("fast")
    with mock.patch.object(Statistics, "of", wraps=Statistics.of) as measure:
        predict(model, UNSEEN)
    assert measure.call_count == 1


def test_a_dark_line_straight_down_the_image_is_learned():
    truth = np.zeros((300, 300), np.uint8)
    truth[:, 153:156] = 1
    image = Image(np.random.default_rng(0).normal(100 - 40.0 * truth, 5))
    model = train_model([Example(image, truth)], shortened(choose("accurate"), 0.1))
    assert model.stages[0].extractor.network.mix == (-1,)
    assert f1(mask_of(model, image), truth) > 0.9


def noisy(example, seed):
    data = np.float32(example.image.data)
    noise = np.random.default_rng(seed).normal(0, 2.5 * data.std(), data.shape)
    return Example(Image(data + noise), example.truth)


def fast_and_accurate(labels):
    training = [labels(noisy(branching_lines(seed, (256, 256)), seed)) for seed in range(4)]
    presets = [with_usual_connecting(brief(choose(name))) for name in ("fast", "accurate")]
    return [train_model(training, preset) for preset in presets]


def test_accurate_beats_fast_on_noisy_lines():
    (fast, accurate), unseen = fast_and_accurate(lambda one: one), noisy(branching_lines(9), 9)
    assert accurate.stages[0].extractor.kind == "aided"
    assert len(accurate.stages) > len(fast.stages)
    assert f1(mask_of(accurate, unseen.image), unseen.truth) > f1(
        mask_of(fast, unseen.image), unseen.truth
    )


def test_from_strokes_on_noisy_lines_both_beat_the_starter_and_accurate_ranks_pixels_best():
    """`fast` learns from the masks of `accurate`, so their own masks are about level."""
    models, unseen = fast_and_accurate(scribbled), noisy(branching_lines(9), 9)
    assert models[1].stages[0].extractor.kind == "starter maps"
    *trained, start = (
        f1(mask_of(model, unseen.image), unseen.truth) for model in (*models, starter_model())
    )
    assert min(trained) > start
    fast, accurate = (
        average_precision_score(unseen.truth.ravel() > 0, model.probability(unseen.image).ravel())
        for model in models
    )
    assert accurate > fast


def test_one_small_picture_tries_one_small_context_stage(small_training):
    _, fits = small_training
    assert [[len(weight) for weight in fit.weights[1:]] for fit in fits] == [[32, 16]]


def test_one_seed_gives_one_model(small_training):
    first, _ = small_training
    again = train_model(TRAINING[:1], SMALL_ACCURATE)
    np.testing.assert_array_equal(first.probability(PICTURE), again.probability(PICTURE))


def test_the_reports_pipeline_finds_unseen_lines():
    small = choose("paper", count=16, size=11, steps=30, samples=1200)
    # With so few samples, the seed moves it by 0.1.
    masks = [mask_of(train_model(TRAINING, small, seed=seed), UNSEEN.image) for seed in range(3)]
    assert np.mean([f1(mask, UNSEEN.truth) for mask in masks]) > 0.7


def test_skewed_images_are_read_through_a_logarithm_which_finds_dim_lines(tmp_path):
    def glowing(seed, top=240):
        """The lines' brightness rises across the picture."""
        truth = branching_lines(seed, (160, 160)).truth
        light = ndimage.gaussian_filter(np.float32(truth > 0), 1) * np.geomspace(8, top, 160)
        return Example(Image(np.random.default_rng(seed).poisson(light + 4)), truth)

    preset, unseen = choose("fast", steps=12, samples=60_000), glowing(9)
    presets = preset, replace(preset, reading=ReadingSettings(skewness=None))
    # One small training varies as much as the two ways of reading differ, so several are pooled.
    pairs = [[train_model([glowing(s)], one, seed=s) for one in presets] for s in range(4)]
    model, linear = pairs[0]
    assert (model.normalisation.plane_knee, linear.normalisation.plane_knee) == (0.5, None)
    assert not trained("fast").normalisation.plane_knee
    save_model(model, tmp_path / "m.linearseg")
    probability = load_model(tmp_path / "m.linearseg").probability(unseen.image)
    assert np.array_equal(probability, model.probability(unseen.image))
    np.testing.assert_allclose(
        model.probability(Image(0.01 * unseen.image.data + 7)), probability, atol=2e-3
    )
    # Far brighter lines than were trained on would drown the dim ones.
    glaring = [glowing(seed, 2400) for seed in (7, 8, 9)]
    errors = [
        sum(np.count_nonzero(mask_of(m, one.image) != one.truth) for one in glaring for m in alike)
        for alike in zip(*pairs, strict=True)
    ]
    assert errors[0] < 0.95 * errors[1]


def test_dark_lines_need_no_setting():
    inverted = [Example(Image(-np.float32(e.image.data)), e.truth) for e in TRAINING]
    model = train_model(inverted, with_usual_connecting(shortened(choose("fast"), 0.3)))
    assert f1(mask_of(model, -np.float32(PICTURE)), UNSEEN.truth) > 0.85


@pytest.mark.parametrize("dtype", [">u2", "i2", "f4", "f8"])
def test_one_picture_gives_one_result_in_any_type(model, dtype):
    grey = np.uint8(255 * (PICTURE - PICTURE.min()).astype(float) / np.ptp(PICTURE))
    stored = (16 * grey.astype(int) - 2000 * (dtype != ">u2")).astype(dtype)
    np.testing.assert_allclose(model.probability(stored), model.probability(grey), atol=2e-3)


def test_grey_is_grey_however_it_is_stored(model):
    expected = model.probability(PICTURE)
    np.testing.assert_array_equal(model.probability(np.dstack([PICTURE] * 3)), expected)
    np.testing.assert_array_equal(model.probability(PICTURE[None, None])[0, 0], expected)


def test_each_plane_of_a_series_is_segmented_as_if_alone(model):
    planes = np.stack([PICTURE, PICTURE[::-1] // 2])
    expected = [model.probability(plane) for plane in planes]
    np.testing.assert_array_equal(model.probability(Image(planes, "TYX")), expected)


def test_nan_is_outside_and_the_edge_of_the_outside_is_no_line(model):
    inside = np.hypot(*(np.indices(PICTURE.shape) - 100)) < 90
    masked = model.probability(np.float32(PICTURE * inside), field_of_view=inside)
    np.testing.assert_array_equal(
        model.probability(np.where(inside, np.float32(PICTURE), np.nan)), masked
    )
    assert not masked[~inside].any()
    assert f1(masked >= model.threshold, UNSEEN.truth * inside) > 0.85


@pytest.mark.parametrize("shape", [(1, 1), (2, 70), (40, 40)])
def test_a_constant_image_gives_an_empty_mask(model, shape):
    assert not mask_of(model, np.full(shape, 7)).any()


@pytest.mark.parametrize("shape", [(1, 9), (2, 2), (5, 70)])
def test_an_image_smaller_than_the_filters_is_segmented(model, shape):
    probability = model.probability(PICTURE[: shape[0], : shape[1]])
    assert probability.shape == shape
    assert np.isfinite(probability).all()


def test_tiles_join_without_seams(model, monkeypatch):
    wide = np.tile(PICTURE[:70], (1, 12))
    mask = np.sin(np.indices(wide.shape).sum(axis=0) / 40) > -0.8
    whole = model.probability(wide, field_of_view=mask)
    monkeypatch.setattr(segmenting, "TILE_PIXELS", 50_000)
    np.testing.assert_allclose(model.probability(wide, field_of_view=mask), whole, atol=1e-3)


@pytest.mark.parametrize(
    ("value", "sentence"), [(0, "There are no labels"), (1, "No background"), (2, "No structure")]
)
def test_the_reports_method_names_the_kind_of_stroke_that_it_lacks(value, sentence):
    example = Example(UNSEEN.image, scribbles=np.full(PICTURE.shape, value))
    with pytest.raises(LinearsegError, match=sentence):
        train_model([example], choose("paper", count=2, size=5, steps=2))


def test_truth_of_another_shape_is_refused():
    with pytest.raises(LinearsegError, match="shape of the truth"):
        train_model([Example(UNSEEN.image, UNSEEN.truth[1:])], choose("fast"))


def test_a_context_stage_that_does_harm_is_not_kept(monkeypatch):
    def contrary(*arguments, **options):
        good = fit_context(*arguments, **options)
        return replace(good, weights=(*good.weights[:-1], -good.weights[-1]))

    monkeypatch.setattr("napari_linearseg.core.training.stages.context.fit_context", contrary)
    assert [stage.kind for stage in train_model(TRAINING[:1], SMALL_ACCURATE).stages] == ["pixel"]


def test_held_out_labels_are_a_share_of_each_crop_and_are_never_fitted():
    crops = gather(TRAINING, ReadingSettings(), None, np.random.default_rng(0)).crops
    split = hold_out(crops, 0.2, [0.1, 0.5, 0.9])
    for crop, fitted, held in zip(crops, split.fitted, split.held_out, strict=True):
        assert np.array_equal(fitted.labels + held.labels, crop.labels)
        assert not (fitted.labels * held.labels).any()
        assert 0.1 < (held.labels == 1).sum() / (crop.labels == 1).sum() < 0.3


def test_a_model_file_holds_its_computation_and_its_origin(model, tmp_path):
    changed = replace(model, normalisation=replace(model.normalisation, rim=9, plane_knee=0.1))
    save_model(changed, tmp_path / "m")
    loaded, inside = load_model(tmp_path / "m"), np.tri(*PICTURE.shape, 50, bool)
    answers = [one.probability(PICTURE, field_of_view=inside) for one in (model, changed, loaded)]
    assert np.array_equal(answers[2], answers[1])
    assert not np.allclose(answers[2], answers[0], atol=0.01)
    assert loaded.origin.images == ("branching lines",) * 3
    assert loaded.origin.settings["mlp.batch"] == 512
    assert (loaded.layout.channel_count, loaded.field_of_view.source) == (1, "round")


@pytest.mark.parametrize(("inner", "outer"), [(0, 40), (30, 60), (50, 90)])
def test_a_ring_drawn_on_the_picture_changes_nothing_inside_it(model, inner, outer):
    radius = np.hypot(*(np.indices(PICTURE.shape) - 100))
    ring = (radius >= inner) & (radius < outer)
    whole = model.probability(PICTURE)
    np.testing.assert_array_equal(model.probability(PICTURE, field_of_view=ring), whole * ring)


def test_a_glare_outside_the_field_of_view_takes_no_part(model):
    inside = np.indices(PICTURE.shape)[1] < 120
    glare = np.where(inside, PICTURE, PICTURE + 10.0 * PICTURE.max()).astype(np.float32)
    np.testing.assert_array_equal(
        model.probability(glare, field_of_view=inside),
        model.probability(np.where(inside, glare, np.nan)),
    )
