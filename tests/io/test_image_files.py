import imageio.v3 as iio
import numpy as np
import PIL.Image
import pytest
import tifffile

from napari_linearseg import Image, LinearsegError
from napari_linearseg.io.images.reader import read_image
from napari_linearseg.io.labels import open_labels
from napari_linearseg.io.results.tiff_writing import write_tiff

PIXELS = np.random.default_rng(0).integers(0, 256, (12, 16), dtype=np.uint8)
STROKES = PIXELS % 3
STACK = np.stack([PIXELS] * 5)


@pytest.mark.parametrize("suffix", [".png", ".TIF", ".pgm", ".bmp", ".gif"])
def test_lossless_formats_give_their_pixels(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    PIL.Image.fromarray(PIXELS).save(path)
    image = read_image(path)
    assert (image.name, image.grid_shape, image.channel_count) == (path.name, (12, 16), 1)
    assert np.array_equal(open_labels(path), PIXELS)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_sixteen_bits_are_kept(tmp_path, suffix):
    deep = PIXELS.astype(np.uint16) * 200
    iio.imwrite(tmp_path / f"a{suffix}", deep)
    assert np.array_equal(read_image(tmp_path / f"a{suffix}").data, deep)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA", "P"])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_grey_is_grey_however_it_is_stored(tmp_path, mode, suffix):
    path = tmp_path / f"a{suffix}"
    PIL.Image.fromarray(PIXELS).convert(mode).save(path)
    assert read_image(path).channel_count == 1
    assert np.array_equal(open_labels(path), PIXELS)


def test_scribbles_in_a_colour_palette_keep_their_values(tmp_path):
    picture = PIL.Image.fromarray(STROKES)
    picture.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0])
    picture.save(tmp_path / "a.png")
    assert np.array_equal(open_labels(tmp_path / "a.png"), STROKES)


def test_black_ink_on_a_transparent_sheet_is_a_drawing(tmp_path):
    sheet = np.zeros((12, 16, 4), np.uint8)
    sheet[..., 3] = 255 * (STROKES == 1)
    iio.imwrite(tmp_path / "a.png", sheet)
    assert np.array_equal(open_labels(tmp_path / "a.png") > 0, STROKES == 1)


@pytest.mark.parametrize(
    "options",
    [
        {
            "imagej": True,
            "resolution": (2, 2),
            "metadata": {"axes": "ZYX", "unit": "micron", "spacing": 1.5},
        },
        {
            "ome": True,
            "metadata": {
                "axes": "ZYX",
                "PhysicalSizeX": 0.5,
                "PhysicalSizeY": 0.5,
                "PhysicalSizeZ": 1500,
                "PhysicalSizeZUnit": "nm",
            },
        },
    ],
)
def test_axes_and_pixel_size_come_from_the_file(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", STACK, **options)
    image = read_image(tmp_path / "a.tif")
    assert (image.axes, image.spacing, image.unit) == ("ZYX", (1.5, 0.5, 0.5), "µm")


def test_a_print_resolution_is_not_a_pixel_size(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PIXELS, resolution=(72, 72), resolutionunit="inch")
    assert read_image(tmp_path / "a.tif").spacing is None


def test_unnamed_axes_must_be_named(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", STACK)
    with pytest.raises(LinearsegError, match="--axes"):
        read_image(tmp_path / "a.tif").settled()
    image = read_image(tmp_path / "a.tif", axes="zyx", spacing=(3, 1, 1))
    assert (image.axes, image.spacing, image.unit) == ("ZYX", (3, 1, 1), "µm")


@pytest.mark.parametrize("axes", ["ZYX", "TYX", "YXZ"])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_a_result_keeps_the_images_axes_and_pixel_size(tmp_path, axes, dtype):
    like = Image(STACK, axes, (2, 0.25, 0.5), "µm")
    write_tiff(tmp_path / "a.tif", STACK.astype(dtype), like, compress=dtype == np.uint8)
    result = read_image(tmp_path / "a.tif")
    assert (result.axes, result.spacing, result.unit) == (axes, like.spacing, "µm")
    assert np.array_equal(result.data, STACK)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".jpg"])
@pytest.mark.parametrize("kept", [0, 0.1, 0.7])
def test_a_file_cut_short_is_named(tmp_path, suffix, kept):
    path = tmp_path / f"cut{suffix}"
    iio.imwrite(path, np.tile(PIXELS, (8, 8)))
    whole = path.read_bytes()
    path.write_bytes(whole[: int(kept * len(whole))])
    with pytest.raises(LinearsegError, match=f"Cannot read .*cut{suffix}"):
        read_image(path)


@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"ome": True}, {"compression": "zlib"}])
def test_a_stack_cut_short_is_not_taken_for_a_thinner_one(tmp_path, options):
    path = tmp_path / "cut.tif"
    stack = np.tile(STACK, (1, 8, 8))
    tifffile.imwrite(path, stack, metadata={"axes": "ZYX"}, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(LinearsegError, match=r"Cannot read .*cut\.tif"):
        read_image(path)


def test_a_one_bit_picture_holds_plain_booleans(tmp_path):
    iio.imwrite(tmp_path / "mask.png", np.eye(9, dtype=bool))
    assert np.array_equal(read_image(tmp_path / "mask.png").data.view(np.uint8), np.eye(9))
