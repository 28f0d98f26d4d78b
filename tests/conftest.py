"""Generated images, one model trained on them, and the command, for all tests to share."""

from dataclasses import replace
from types import SimpleNamespace

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile

import napari_linearseg
from napari_linearseg.cli import main
from napari_linearseg.core.presets import PRESETS, DeepSettings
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
    """A value for every option of training, each unlike the presets' and the others'.

    Those of the preset `deep` are in `deep_options`, since no other preset takes them.
    """
    return {
        **{"count": 3, "size": 5, "sparsity": 1.5, "diversity": 0.0, "steps": 7, "rate": 0.2},
        **{"zeros": 0.3, "turns": True, "whiten": True, "supervision": 0.05, "polarity": "dark"},
        **{"junction_weight": 2.5, "acceptance": 0.6, "features": "sparse", "map_sparsity": 0.02},
        **{"separable_error": 0.25, "classifier": "adaboost", "learners": 11, "samples": 600},
    }


@pytest.fixture(scope="session")
def deep_options():
    return {"preset": "deep", "effort": 0.3, "device": "cpu", "teacher": "dinov2"}


@pytest.fixture(scope="session", autouse=True)
def brief_deep():
    """The real one takes minutes."""
    with pytest.MonkeyPatch.context() as patch:
        brief = DeepSettings(20, 10**6, 20, batch=2, side=64, rate=0.001)
        patch.setitem(PRESETS, "deep", replace(PRESETS["deep"], deep=brief))
        yield


@pytest.fixture(autouse=True)
def autosave_folder(tmp_path_factory, monkeypatch):
    """Keeps every test away from the user's own autosaves and log, and from other tests'."""
    folder = tmp_path_factory.mktemp("autosave")
    monkeypatch.setenv("LINEARSEG_AUTOSAVE_DIR", str(folder))
    monkeypatch.setenv("LINEARSEG_LOG", str(tmp_path_factory.mktemp("log") / "faults.log"))
    return folder


@pytest.fixture
def linearseg(capsys):
    """Run the command in this process."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@pytest.fixture
def write_map():
    """Write (bands, Y, X) as a GeoTIFF of half-metre pixels near Lausanne."""
    rasterio = pytest.importorskip("rasterio")

    def write(path, bands, mask_band=None, **options):
        place = {"crs": "EPSG:32632", "transform": rasterio.Affine(0.5, 0, 318e3, 0, -0.5, 5154e3)}
        size = dict(zip(("count", "height", "width"), bands.shape, strict=True))
        with (
            rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True),
            rasterio.open(path, "w", "GTiff", dtype=bands.dtype, **size, **place | options) as file,
        ):
            file.write(bands)
            if mask_band is not None:
                file.write_mask(mask_band * np.uint8(255))
        return path

    return write


@pytest.fixture(scope="session")
def draw():
    """Shapes whose length and width are known, drawn without the package's help."""

    def tubes(shape, segments, width, spacing=None, round_ends=True):
        """Segments are pairs of points in the units of `spacing`."""
        places = np.moveaxis(np.indices(shape, np.float32), 0, -1) * np.float32(spacing or 1)
        mask = np.zeros(shape, bool)
        for start, end in np.asarray(segments, np.float32):
            along = (places - start) @ (end - start) / np.sum((end - start) ** 2)
            nearest = start + np.clip(along, 0, 1)[..., None] * (end - start)
            is_near = np.sum((places - nearest) ** 2, axis=-1) <= (width / 2) ** 2
            mask |= is_near & (round_ends | ((along >= 0) & (along <= 1)))
        return mask

    return tubes
