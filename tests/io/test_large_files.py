"""Files that stay on disk, and those that are refused."""

import pickle
import struct
import sys
import zipfile
import zlib

import numpy as np
import pytest
import tifffile

from napari_linearseg import LinearsegError, load_model
from napari_linearseg.core.data.drawings import mask_from
from napari_linearseg.io.finding import find_sources
from napari_linearseg.io.images.reader import read_image
from napari_linearseg.io.labels import open_labels

VALUES = np.random.default_rng(0).integers(0, 256, (2, 5, 3, 70, 90), dtype=np.uint8)
PLANE, STACK = VALUES[0, 0, 0], VALUES[0, :, 0]
RGB = np.moveaxis(VALUES[0, 0], 0, -1)
TILED = {"tile": (32, 48)}


def assert_slices_alike(lazy, whole):
    assert not isinstance(lazy, np.ndarray)
    assert (lazy.shape, lazy.dtype) == (whole.shape, whole.dtype)
    assert np.array_equal(pickle.loads(pickle.dumps(lazy)), whole)
    rng = np.random.default_rng(1)
    for _ in range(20):
        ends = [rng.integers(-length, length, 2).tolist() for length in whole.shape]
        steps = rng.choice([0, 1, 1, 1, 2, -1], whole.ndim).tolist()
        index = tuple(slice(a, b, s) if s else a for (a, b), s in zip(ends, steps, strict=True))
        assert np.array_equal(lazy[index], whole[index])
    assert np.array_equal(lazy[..., 1:], whole[..., 1:])


@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        (PLANE, {}),
        (PLANE, TILED),
        (PLANE > 99, {"rowsperstrip": 8}),
        (PLANE, {"compression": "lzw", "rowsperstrip": 16, "predictor": True}),
        (PLANE * np.float32(0.5), {"compression": "zstd", "bigtiff": True, **TILED}),
        (STACK * np.int16(99), {"byteorder": ">"}),
        (STACK * np.uint16(99), {"byteorder": ">", "compression": "zlib", **TILED}),
        (STACK, {"volumetric": True, "tile": (2, 32, 32)}),
        (STACK[:, None, None], {"photometric": "minisblack"}),
        (RGB, {"compression": "jpeg", **TILED}),
        (RGB, {"compression": "packbits", "rowsperstrip": 9}),
        (VALUES[0, 0], {"photometric": "rgb", "planarconfig": "separate", **TILED}),
        (VALUES[0, 0], {"photometric": "rgb", "planarconfig": "separate"}),
        (VALUES, {"imagej": True}),
        (VALUES, {"imagej": True, "truncate": True}),
        (VALUES, {"ome": True, "photometric": "minisblack", "compression": "zlib", **TILED}),
    ],
)
def test_any_slice_of_a_large_tiff_is_that_of_the_whole(
    tmp_path, monkeypatch, all_is_large, pixels, options
):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, pixels, **options)
    for library in ("zarr", "dask", "rasterio"):
        monkeypatch.setitem(sys.modules, library, None)
    assert_slices_alike(read_image(path).data, tifffile.imread(path))


def test_a_window_reads_only_its_tiles_and_damage_is_named(tmp_path, all_is_large):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, PLANE, compression="zlib", **TILED)
    path.write_bytes(path.read_bytes()[:-40] + bytes(40))
    data = read_image(path).data
    assert np.array_equal(data[:64], PLANE[:64])
    with pytest.raises(LinearsegError, match=r"Cannot read .*a\.tif"):
        data[64:]


@pytest.mark.parametrize("options", [{}, TILED, {"imagej": True, "truncate": True}])
def test_a_large_file_cut_short_is_refused_before_any_work(tmp_path, all_is_large, options):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, STACK if "imagej" in options else PLANE, **options)
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(LinearsegError, match="cut short"):
        read_image(path)


def test_colour_is_noticed_when_the_middle_is_blank(tmp_path, all_is_large):
    pixels = np.tile(RGB, (12, 10, 1))
    pixels[130:-130, 130:-130] = 0
    tifffile.imwrite(tmp_path / "a.tif", pixels)
    assert read_image(tmp_path / "a.tif").channel_count == 3


@pytest.mark.parametrize("values", [(0, 0, 0), (255, 255, 255), (60, 255, 9), (1, 0, 7)])
def test_a_large_drawing_means_what_a_small_one_does(tmp_path, all_is_large, values):
    drawing = np.zeros(PLANE.shape, np.uint8)
    drawing[10], drawing[11], drawing[50, :9] = values
    tifffile.imwrite(tmp_path / "a.tif", drawing)
    assert_slices_alike(mask_from(open_labels(tmp_path / "a.tif")), mask_from(drawing))


def test_large_labels_stay_on_disk(tmp_path, all_is_large):
    palette = np.zeros((3, 256), np.uint16)
    palette[0, 1] = palette[1, 2] = 65535
    tifffile.imwrite(tmp_path / "a.tif", RGB)
    tifffile.imwrite(tmp_path / "strokes.tif", PLANE % 3, colormap=palette)
    drawings = {"scribbles": tmp_path / "strokes.tif", "field_of_view": tmp_path / "mask.tif"}
    tifffile.imwrite(drawings["field_of_view"], RGB)
    example = find_sources(tmp_path / "a.tif", **drawings)[0].read()
    assert_slices_alike(example.scribbles, PLANE % 3)
    assert_slices_alike(example.field_of_view, RGB.max(axis=2))
    colours = (palette.T >> 8).astype(np.uint8)[PLANE % 3]
    assert_slices_alike(read_image(drawings["scribbles"]).data, colours)


def write_ome_zarr(path, version, shape=VALUES.shape, chunks=(1, 2, 1, 32, 32)):
    zarr = pytest.importorskip("zarr")
    group = zarr.open_group(path, mode="w", zarr_format=2 if version == "0.4" else 3)
    axes = [{"name": "t", "type": "time"}, {"name": "z", "type": "space", "unit": "nanometer"}]
    axes += [{"name": "stain", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "micrometer"} for name in "yx"]

    def scaled(*scale):
        return {"coordinateTransformations": [{"type": "scale", "scale": scale}]}

    levels = [{"path": f"s{n}", **scaled(1, 1500, 1, n, n)} for n in (1, 2)]
    described = {"multiscales": [{"axes": axes, "datasets": levels, **scaled(1, 1, 1, 0.5, 0.5)}]}
    group.attrs.update(described if version == "0.4" else {"ome": described})
    return group.create_array("s1", shape=shape, chunks=chunks, dtype="u1")


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_ome_zarr_gives_its_finest_level_with_axes_and_scale(tmp_path, either_size, version):
    write_ome_zarr(tmp_path / "a.ome.zarr", version)[:] = VALUES
    (source,) = find_sources(tmp_path)
    image = source.read().image
    assert (image.axes, image.spacing, image.unit) == ("TZCYX", (1.5, 0.5, 0.5), "µm")
    assert np.array_equal(pickle.loads(pickle.dumps(image.data))[1, 2:], VALUES[1, 2:])


@pytest.mark.parametrize(
    ("side", "chunk", "limit"), [(10**7, 512, "274 billion"), (10**5, 10**5, "2 GiB")]
)
def test_an_absurd_zarr_is_refused_with_the_limit(tmp_path, side, chunk, limit):
    write_ome_zarr(tmp_path / "a.zarr", "0.5", (1, 1, 1, side, side), (1, 1, 1, chunk, chunk))
    with pytest.raises(LinearsegError, match=f"limit of {limit}"):
        read_image(tmp_path / "a.zarr")


@pytest.mark.parametrize(
    ("side", "options", "cause"),
    [
        (2**31 - 1, {}, "limit of 274 billion"),
        (10**5, {}, "cut short"),
        (10**5, TILED, "cut short"),
        (10**5, {"compression": "zlib"}, "limit of 2 GiB"),
    ],
)
def test_an_absurd_tiff_header_is_refused(tmp_path, side, options, cause):
    tifffile.imwrite(tmp_path / "a.tif", PLANE, metadata=None, **options)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        for tag in tiff.pages[0].tags:
            if tag.name in ("ImageWidth", "ImageLength", "RowsPerStrip"):
                tag.overwrite(side)
    with pytest.raises(LinearsegError, match=f"claims a size of {side:,} × {side:,}.*{cause}"):
        read_image(tmp_path / "a.tif")


def test_an_absurd_png_header_is_refused_with_the_limit(tmp_path):
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 0, 0, 0, 0), b"IDAT", b"IEND"]
    framed = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    with pytest.raises(LinearsegError, match=r"limit of 178 million pixels.*tiled TIFF"):
        read_image(tmp_path / "a.png")


def test_a_model_that_unpacks_to_gigabytes_is_refused_with_the_limit(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.linearseg", "w") as archive:
        archive.writestr("manifest.json", "{}")
        archive.writestr("weights.npy", "")
        archive.getinfo("weights.npy").file_size = 3 * 2**30
    with pytest.raises(LinearsegError, match=r"unpacks to 3072 MiB.*limit is 512 MiB"):
        load_model(tmp_path / "a.linearseg")
