"""Tiny models of every kind of stage, and a project with every kind of layer."""

import numpy as np
import pytest

from napari_linearseg.core.classifiers import CLASSIFIERS, AdaBoost, Mlp, Rescaling, Svm
from napari_linearseg.core.features import EXTRACTORS
from napari_linearseg.core.filters.bank import Bank
from napari_linearseg.core.likeness import Likeness
from napari_linearseg.core.model import Model
from napari_linearseg.core.pyramid import plan_strides
from napari_linearseg.core.stage import Stage
from napari_linearseg.core.volume import Layout
from napari_linearseg.io.image_links import ImageLink
from napari_linearseg.io.project_file import Drawing, Look, Paths, Project, ProjectImage


@pytest.fixture(scope="session")
def tiny_models():
    rng = np.random.default_rng(0)

    def noise(*shape):
        return rng.standard_normal(shape, np.float32) / 4

    def mlp(width):
        return Mlp((noise(width, 4), noise(4, 1)), (noise(4), noise(1)))

    def svm(width):
        ones = np.ones(width, np.float32)
        return Svm(noise(width), ones, noise(5, width), noise(5), 0.1, 4.0, 1.0, ones[None, :3])

    def boost(width, directions=None):
        return AdaBoost(width, np.int32([0, 2, 1]), noise(3), noise(3), 0.1, directions)

    def cascade(z_step):
        depth, strides = 1 if z_step is None else 3, plan_strides(3, z_step)
        pooled = EXTRACTORS["pooled"](noise(2, 2, depth, 5, 5), strides)
        steered = EXTRACTORS["steered"]((depth, 5, 5), strides)
        return (
            Stage(pooled, mlp(pooled.feature_count(1)), smoothing=0.5),
            Stage(steered, mlp(steered.feature_count(2)), -2.0, 0.5),
        )

    filters, whitening = noise(3, 1, 5, 5), noise(1, 3, 3)
    flat = {
        "plain": (svm(3), filters),
        "sparse": (boost(3), filters, 0.1, 1.0, whitening, 2),
        "separable": (boost(3, noise(4, 3)), noise(3, 2), noise(2, 1, 5), noise(2, 5)),
        "steerable": (mlp(15), (1.0,)),
        "frangi": (Rescaling(1.0, 3.0), (1.0,), (0.5,), False),
    }
    layout, bank = Layout("YX", (0,), (0.5, 0.5), "µm"), Bank(filters, (2.0, 1.0), whitening)
    models = {
        kind: Model((Stage(EXTRACTORS[kind](*fields), classifier),), layout, 0.5)
        for kind, (classifier, *fields) in flat.items()
    }
    likeness = Likeness(np.zeros(15), np.eye(15), 2.0)
    models["cascade"] = Model(cascade(None), layout, 0.5, bank, "accurate", likeness)
    models["stack"] = Model(cascade(1.0), Layout("ZYX", (0,)), 0.5)
    stages = [stage for model in models.values() for stage in model.stages]
    assert {stage.extractor.kind for stage in stages} == EXTRACTORS.keys()
    assert {stage.classifier.kind for stage in stages} == CLASSIFIERS.keys()
    return models


@pytest.fixture(scope="session")
def tiny_project(tiny_models):
    place = (1.0, 1.0), (0.0, 0.0), np.eye(2), np.eye(2), np.eye(3)
    look = Look("a", {"note": 1}, *place, ("pixel", "pixel"), ("y", "x"))
    values = np.eye(8, dtype=np.uint8)
    drawing, paths = Drawing(look, values), Paths(look, (np.eye(2),), ("path",), (1.0,))
    images = (
        ProjectImage(look, (8, 8), pixels=values, labels=drawing, mask=drawing, paths=paths),
        ProjectImage(look, (8, 8), link=ImageLink("a.tif", "/a.tif", (0, 1))),
    )
    model = tiny_models["frangi"]
    return Project(
        images, (drawing,), "fast", {"count": 4}, 0, tiny_models["cascade"].bank, model=model
    )
