import numpy as np
import pytest

from napari_linearseg.cli import main


@pytest.fixture
def all_is_large(monkeypatch):
    """Small files take the path of those that do not fit in memory."""
    monkeypatch.setattr("napari_linearseg.io.reading.LAZY_BYTES", 0)
    monkeypatch.setattr("napari_linearseg.core.lazy.BLOCK_VALUES", 2000)


@pytest.fixture(params=["in memory", "on disk"])
def either_size(request):
    if request.param == "on disk":
        request.getfixturevalue("all_is_large")


@pytest.fixture
def run(capsys):
    """Run the command, check its exit status, and return its complaints."""

    def run(*arguments, status=0):
        ended = main([str(argument) for argument in arguments])
        complaints = capsys.readouterr().err
        assert ended == status, complaints
        return complaints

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
