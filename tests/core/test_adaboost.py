from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import AdaBoostClassifier

from napari_linearseg.core.classifiers.adaboost import fit_adaboost
from napari_linearseg.core.errors import LinearsegError


def noisy_plane(count, seed):
    """Features of very different sizes, labels drawn from known log-odds, and those."""
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(count, 4))
    log_odds = points @ (1.5, -1.5, 1, 0) - 1
    labels = rng.logistic(size=count) < log_odds
    return np.float32(points * (100, 1, 10, 1) + 5), np.float32(labels), log_odds


def fit(features, labels, learners, **options):
    return fit_adaboost(features, labels, learners, np.random.default_rng(0), **options)


def test_thresholds_on_features_score_as_scikit_learn_does():
    features, labels, _ = noisy_plane(250, 0)
    fresh = noisy_plane(500, 1)[0]
    theirs = AdaBoostClassifier(n_estimators=40, random_state=0).fit(features, labels)
    # The library divides twice the log-odds by the sum of the votes.
    expected = theirs.decision_function(fresh) * theirs.estimator_weights_.sum() / 2
    np.testing.assert_allclose(fit(features, labels, 40).scores(fresh), expected, atol=1e-3)


def test_thresholds_on_projections_are_boosted_as_scikit_learn_does():
    features, labels, _ = noisy_plane(250, 0)
    ours = fit(features, labels, 1, projections=True)
    projected = features @ ours.directions.T
    theirs = AdaBoostClassifier(n_estimators=1).fit(projected, labels)
    expected = theirs.decision_function(projected) * theirs.estimator_weights_.sum() / 2
    np.testing.assert_allclose(ours.scores(features), expected, atol=1e-3)
    assert np.linalg.norm(ours.directions * features.std(axis=0)) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("projections", [False, True])
def test_scores_are_log_odds(projections):
    features, labels, _ = noisy_plane(8000, 0)
    fresh, _, log_odds = noisy_plane(2000, 1)
    scores = fit(features, labels, 100, projections=projections).scores(fresh)
    assert np.corrcoef(scores, log_odds)[0, 1] > 0.95
    assert np.polyfit(log_odds, scores, 1)[0] == pytest.approx(1, abs=0.2)


def test_one_projection_finds_a_slanted_plane_that_one_feature_cannot():
    features, _, log_odds = noisy_plane(2000, 0)
    single, slanted = (
        np.mean(
            (fit(features, log_odds > 0, 1, projections=p).scores(features) > 0) == (log_odds > 0)
        )
        for p in (False, True)
    )
    assert single < 0.8 < 0.85 < slanted


def test_a_perfect_threshold_ends_the_fit():
    features = np.float32([[0, 0], [0, 1], [0, 2], [0, 3]])
    boost = fit(features, np.float32([1, 1, 0, 0]), 50)
    assert boost.thresholds.tolist() == [1.5]
    assert (boost.scores(features) > 0).tolist() == [True, True, False, False]


def test_constant_features_give_the_odds_of_the_classes():
    features = np.ones((40, 2), np.float32)
    scores = fit(features, np.float32(np.arange(40) < 10), 5).scores(features)
    np.testing.assert_allclose(scores, np.log(1 / 3), atol=1e-5)


@pytest.mark.parametrize("column", [-1, 4])
def test_a_learner_on_a_missing_feature_is_refused(column):
    boost = fit(*noisy_plane(50, 0)[:2], 1)
    with pytest.raises(LinearsegError, match="do not fit"):
        replace(boost, columns=np.int32([column]))
