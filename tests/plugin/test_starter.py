"""Find lines, Live update before the first stroke, and `deep` in the dock."""

import numpy as np
from scipy.ndimage import gaussian_filter

from napari_linearseg import load_model
from napari_linearseg.plugin.jobs.segmenting import segment_all

NEEDS_WINDOW = False


def test_find_lines_needs_no_labels_and_follows_its_controls(user, lines):
    pixels = 255 - lines()[0]
    user.viewer.add_image(pixels, name="lines")
    assert "Find lines" in user.dock.guidance.text()
    assert "darker" in user.click("Find lines")
    mask = user.viewer.layers["lines mask"]
    assert np.array_equal(
        np.asarray(mask.data) > 0, load_model("starter").segment(pixels, connect=True)
    )
    user.dock.improve.starter.widen.setValue(2)
    user.wait()
    assert np.array_equal(
        np.asarray(mask.data) > 0, load_model("starter", widen=2).segment(pixels, connect=True)
    )
    user.dock.improve.starter.widen.setValue(20)
    user.wait()
    assert "can be widened by" in user.dock.status.text()
    assert user.dock.improve.starter.widen.value() == 2


def test_the_starter_does_not_cost_a_trained_model(trained):
    stages = trained.session.models.current.stages
    trained.click("Find lines")
    assert trained.session.models.current.is_starter
    trained.click("Back to the trained model")
    assert trained.session.models.current.stages is stages and trained.session.models.training_ids


def test_live_update_shows_a_mask_before_the_first_stroke_and_strokes_change_it(user, lines, f1):
    pixels, truth = lines()
    user.viewer.add_image(pixels, name="lines")
    user.dock.improve.live.click()
    user.wait_for_live()
    assert user.session.models.current.is_starter and user.session.settings.usable_bank is not None
    assert f1(user.viewer.layers["lines mask"].data, truth) > 0.75
    strokes = np.nonzero(np.arange(len(truth))[:, None] % 12 == np.zeros_like(truth))
    user.viewer.layers["lines scribbles"].data_setitem(strokes, 2 - truth[strokes])
    user.wait_for_live()
    live = np.array(user.viewer.layers["lines mask"].data)
    assert not user.session.models.current.is_starter and f1(live, truth) > 0.75
    user.click("Train")
    assert user.session.models.current.origin.preset == "accurate"
    assert np.array_equal(user.viewer.layers["lines mask"].data, live)


def test_deep_shows_its_first_layer_as_it_learns_and_can_go_on(trained):
    step, shown = trained.dock.model, []
    mosaic = trained.dock.improve.filters.mosaic
    step.preset.setCurrentText("deep")
    step.deep_options["effort"].value = 0.5
    trained.session.runner.progressed.connect(lambda _: shown.append(mosaic.bank))
    assert trained.click("Train").startswith("Trained")
    first = trained.session.models.current
    assert mosaic.bank is first.bank and len(first.bank.objective) == 10
    assert len({id(bank) for bank in shown if bank}) > 1
    step.fine_tune.click()
    trained.click("Train")
    assert not np.array_equal(trained.session.models.current.bank.filters, first.bank.filters)


def test_live_update_and_training_keep_the_polarity_of_the_open_images(user, lines):
    y, x = np.mgrid[:256, :256]
    cells = gaussian_filter(400.0 * (np.hypot(y % 23 - 11, x % 23 - 11) < 9), 1.5) * (y < 70)
    user.viewer.add_image(255.0 - lines()[0], name="control")
    pixels = 1000.0 - np.random.default_rng(0).poisson(100 + cells)
    empty = user.viewer.add_image(pixels, name="empty")
    user.session.data.select(user.session.data.entry_of(empty))
    user.dock.improve.live.click()
    user.wait_for_live()
    assert not np.any(user.session.results.by_image[empty].prediction.mask)
    assert not user.session.models.current.survey.study_sign
    strokes = np.zeros(pixels.shape, np.uint8)
    strokes[200, 50:90] = 2
    user.start("New scribbles")
    user.session.data.entry_of(empty).labels.data = strokes
    user.wait_for_live()
    assert user.session.models.current.stages[0].extractor.network.mix[0] < 0
    user.click("Train")
    assert user.session.models.current.stages[0].extractor.network.mix[0] < 0


def test_the_open_images_share_one_polarity_and_padding_is_no_field_of_view(user, lines):
    y, x = np.mgrid[:256, :256]
    cells = gaussian_filter(400.0 * (np.hypot(y % 23 - 11, x % 23 - 11) < 9), 1.5) * (y < 70)
    pixels = lines()[0]
    control = user.viewer.add_image(np.pad(pixels + 1.0, ((0, 0), (0, 99))), name="control")
    empty = user.viewer.add_image(np.random.default_rng(0).poisson(100 + cells), name="empty")
    assert "brighter" in user.click("Find lines")
    user.session.runner.run(segment_all)
    user.wait()
    results = user.session.results.by_image
    assert not np.any(results[empty].prediction.mask) and np.any(results[control].prediction.mask)
    searched = results[control].prediction.probabilities.field_of_view
    assert np.count_nonzero(searched) == pixels.size
