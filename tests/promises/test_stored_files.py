"""What users stored with any release opens whole, and gives the answer that it gave then."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest

from napari_linearseg import Bank, load_model
from napari_linearseg.core.classifiers import CLASSIFIERS
from napari_linearseg.core.features import EXTRACTORS
from napari_linearseg.core.model.classing import SCORERS
from napari_linearseg.core.model.stages import STAGES, PixelStage
from napari_linearseg.io.archives import container as archive
from napari_linearseg.io.archives import model_file
from napari_linearseg.io.images.reader import read_image

HERE = Path(__file__).parent


def each(suffix):
    paths = sorted(HERE.glob(f"version-*/*{suffix}"))
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}/{p.stem}")


@each(".linearseg")
def test_a_model_gives_its_old_answer(path, tmp_path):
    image = read_image(path.with_name(f"{path.stem.partition('-')[0]}.tif"))
    load_model(path).save(tmp_path / "again")
    with np.load(path.with_suffix(".npz")) as old:
        for model in map(load_model, (path, tmp_path / "again")):
            assert model.threshold == old["threshold"]
            change = np.abs(model.probability(image, mask=old["inside"]) - old["probability"])
            # Another processor rounds otherwise, which may tip a few of AdaBoost's votes.
            # In 8 bits, it may tip a score by a step.
            assert np.quantile(change, 0.995) < (0.02 if "deep" in path.stem else 1e-3)
            assert np.mean(change) < 1e-3 or "deep" not in path.stem
            for name, answer in (
                ("connected", partial(model.segment, connect=True)),
                ("classes", model.classify),
            ):
                if name in old:
                    assert np.mean(answer(image, mask=old["inside"]) != old[name]) < 0.005
        assert 0.02 < np.mean(old["probability"] >= old["threshold"]) < 0.7


@each(".linearbank")
def test_a_bank_has_its_old_filters(path):
    bank = model_file.load_bank(path)
    assert np.array_equal(Bank(bank).filters, np.load(path.with_name(f"{path.stem}-filters.npy")))
    assert np.array_equal(
        bank.applied, model_file.load_model(path.with_suffix(".linearseg")).bank.applied
    )


def test_every_format_version_and_kind_of_stage_has_a_fixture():
    assert {p.name for p in HERE.glob("version-*")} == {
        f"version-{number + 1}" for number in range(archive.VERSION)
    }
    models = [model_file.load_model(path) for path in HERE.glob("*/*.linearseg")]
    assert {model.classing.scorer.kind for model in models if model.classing} == set(SCORERS)
    stages = [stage for model in models for stage in model.stages]
    networks = [stage.network.unet for stage in stages if stage.kind == "network"]
    assert {bool(unet.ranges) for unet in networks} == {False, True}
    assert {stage.kind for stage in stages} == set(STAGES)
    stages = [stage for stage in stages if isinstance(stage, PixelStage)]
    assert {stage.extractor.kind for stage in stages} == set(EXTRACTORS)
    assert {stage.classifier.kind for stage in stages} == set(CLASSIFIERS)


def test_a_model_of_format_1_still_hides_what_lies_outside_any_field_of_view():
    picture = read_image(HERE / "version-1/plane.tif").data
    model, box = load_model(HERE / "version-1/plane-fast.linearseg"), np.zeros(picture.shape, bool)
    box[8:30, 10:40] = True
    hidden = model.probability(np.where(box, picture, np.nan))
    np.testing.assert_allclose(model.probability(picture, mask=box), hidden, atol=1e-4)
