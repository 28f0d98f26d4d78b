"""A small folder of generated images, and one model trained on it for all tests to share."""

import imageio.v3 as iio
import pytest
import tifffile

import napari_linearseg
from napari_linearseg.samples import branching_lines


@pytest.fixture(scope="session")
def lines_folder(tmp_path_factory):
    """images/line_N.tif and truth/line_N_truth.png for N in 1, 2 and 10. Do not write into it."""
    folder = tmp_path_factory.mktemp("lines")
    (folder / "images").mkdir()
    (folder / "truth").mkdir()
    for number in (1, 2, 10):
        example = branching_lines(number, (96, 112))
        tifffile.imwrite(folder / f"images/line_{number}.tif", example.image.data)
        iio.imwrite(folder / f"truth/line_{number}_truth.png", example.truth * 255)
    return folder


@pytest.fixture(scope="session")
def lines_model(lines_folder):
    return napari_linearseg.train(
        lines_folder / "images", truth=lines_folder / "truth", preset="fast"
    )


@pytest.fixture(scope="session")
def lines_model_file(lines_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "lines.linearseg"
    lines_model.save(path)
    return path


@pytest.fixture(scope="session")
def unusual_options():
    """A value for every option of training, each unlike the presets' and the others'."""
    return {
        **{"count": 3, "size": 5, "sparsity": 1.5, "diversity": 0.0, "steps": 7, "rate": 0.2},
        **{"zeros": 0.3, "turns": True, "whiten": True, "supervision": 0.05, "polarity": "dark"},
        **{"junction_weight": 2.5, "acceptance": 0.6, "features": "sparse", "map_sparsity": 0.02},
        **{"separable_error": 0.25, "classifier": "adaboost", "learners": 11, "samples": 600},
    }


@pytest.fixture(autouse=True)
def autosave_folder(tmp_path_factory, monkeypatch):
    """Keeps every test away from the user's own autosaves, and from other tests'."""
    folder = tmp_path_factory.mktemp("autosave")
    monkeypatch.setenv("LINEARSEG_AUTOSAVE_DIR", str(folder))
    return folder
