import numpy as np

from napari_linearseg.core.data.image import Image
from napari_linearseg.core.data.labels import Example
from napari_linearseg.core.presets import ReadingSettings
from napari_linearseg.core.training import crops, sampling


def bar(seed):
    truth = np.zeros((100, 300), bool)
    truth[48:53] = True
    data = truth + np.random.default_rng(seed).normal(size=truth.shape)
    return Example(Image(data), truth, field_of_view=np.indices(truth.shape)[1] < 280)


def test_the_reports_sampling_takes_centrelines_and_half_its_negatives_nearby():
    rng = np.random.default_rng(0)
    data = crops.gather([bar(0), bar(1)], ReadingSettings(), None, rng)
    chosen = sampling.centrelines(data.crops, 800, rng)
    rows, columns = np.divmod(np.concatenate(chosen), 300)
    distance = np.abs(rows - 50)
    assert min(map(len, chosen)) > 300
    assert columns.max() < 280
    assert (distance <= 2).sum() == 400
    assert (distance == 0).sum() > 390
    assert 200 <= ((distance > 2) & (distance <= 2 + sampling.NEAR)).sum() <= 204


def test_scribbles_give_only_the_painted_pixels():
    rng, scribbles = np.random.default_rng(0), np.zeros((100, 300), np.uint8)
    scribbles[50, :10], scribbles[10, :30] = 1, 2
    data = crops.gather(
        [Example(bar(0).image, scribbles=scribbles), Example(bar(1).image)],
        ReadingSettings(),
        None,
        rng,
    )
    (chosen,) = sampling.natural(data.labelled, 1000, rng)
    assert len(data.crops) == 2
    np.testing.assert_array_equal(chosen, np.flatnonzero(scribbles))


def test_what_is_kept_does_not_grow_with_the_number_of_images():
    data = crops.gather(
        [bar(0)] * 40, ReadingSettings(labelled_pixels=100_000), None, np.random.default_rng(0)
    )
    assert sum(crop.valid.size for crop in data.crops) == 120_000
