import numpy as np
import pytest
from sklearn import metrics

from napari_linearseg.core.data.drawings import mask_from
from napari_linearseg.core.data.image import Image
from napari_linearseg.core.data.labels import Example
from napari_linearseg.core.data.volume import Layout
from napari_linearseg.core.errors import LinearsegError
from napari_linearseg.core.metrics import curves
from napari_linearseg.core.metrics.curves import Curve

rng = np.random.default_rng(0)
TRUTH = rng.random(20_000) < 0.2
PROBABILITY = np.float32(1 / (1 + np.exp(1 - 2 * TRUTH - rng.normal(size=TRUTH.size))))
LABELS = np.where(TRUTH, 1, 2)
CURVE = Curve.of(PROBABILITY, LABELS)


def test_scores_are_scikit_learns():
    scores, marked = CURVE.at(0.4), np.float32(0.4) <= PROBABILITY
    assert CURVE.auc == pytest.approx(metrics.roc_auc_score(TRUTH, PROBABILITY), abs=1e-5)
    assert scores.f1 == pytest.approx(metrics.f1_score(TRUTH, marked))
    assert scores.precision == pytest.approx(metrics.precision_score(TRUTH, marked))
    assert scores.recall == pytest.approx(metrics.recall_score(TRUTH, marked))


def test_operating_points_lie_on_scikit_learns_roc():
    fpr, tpr, _ = metrics.roc_curve(TRUTH, PROBABILITY)
    by_tpr, by_fpr = CURVE.at_tpr(0.9), CURVE.at_fpr(0.05)
    assert 0.9 <= by_tpr.recall < 0.903
    assert by_tpr.fpr == pytest.approx(np.interp(0.9, tpr, fpr), abs=0.004)
    assert 0.048 < by_fpr.fpr <= 0.05
    assert by_fpr.recall == pytest.approx(np.interp(0.05, fpr, tpr), abs=0.005)


def test_the_best_threshold_has_the_best_f1():
    precision, recall, _ = metrics.precision_recall_curve(TRUTH, PROBABILITY)
    best = (2 * precision * recall / (precision + recall + 1e-12)).max()
    assert CURVE.best().f1 == pytest.approx(best, abs=1e-3)


def test_curves_of_parts_add_up_to_the_whole():
    parts = [Curve.of(PROBABILITY[i::3], LABELS[i::3]) for i in range(3)]
    assert Curve.pooled(parts).at(0.5) == CURVE.at(0.5)


def test_a_rate_past_one_is_refused():
    with pytest.raises(LinearsegError, match="between 0 and 1"):
        CURVE.at_tpr(90)


def test_errors_are_counted_only_inside_the_mask_and_off_nan():
    image = Image(np.array([[1, 2, 3], [4, 5, np.nan]]))
    truth, mask = np.array([[1, 0, 1], [0, 1, 1]]), np.array([[1, 1, 1], [1, 0, 1]])
    labels = curves.scored_labels(Example(image, truth, field_of_view=mask), Layout.of(image))
    errors = curves.error_map(np.array([[1, 1, 0], [0, 1, 1]], bool), labels)
    assert errors.tolist() == [[1, 2, 3], [0, 0, 0]]


def test_soft_edges_are_cut_at_half_height_and_numbered_objects_are_kept():
    soft = np.tile([0, 0, 60, 200, 237, 130, 20, 0], (4, 1))
    numbered = np.zeros((30, 30), int)
    numbered[2], numbered[14], numbered[27] = 1, 2, 5
    np.testing.assert_array_equal(mask_from(soft), soft > 118)
    np.testing.assert_array_equal(mask_from(numbered), numbered > 0)
