"""GeoJSON and ImageJ's ROIs are drawn as the program that saved them shows them."""

import json
import zipfile

import numpy as np
import pytest
import roifile
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from napari_linearseg import Image, LinearsegError, measure
from napari_linearseg.core.guesses import guesses_heard
from napari_linearseg.io.finding import find_sources
from napari_linearseg.io.names import is_tracing
from napari_linearseg.io.vectors.tracings import read_tracing

PLANE = Image(np.zeros((100, 120)))
FILM = Image(np.zeros((3, 5, 2, 100, 120), np.uint8), "TZCYX")
LINE = {"type": "LineString", "coordinates": [[5, 20.5], [60, 20.5]]}
BOX = {"type": "Polygon", "coordinates": [[[0, 0], [80, 0], [80, 60], [0, 60], [0, 0]]]}


@pytest.fixture
def said():
    with guesses_heard() as heard:
        yield heard


@pytest.fixture
def geojson(tmp_path):
    def read(document, image=PLANE, unit=None):
        (tmp_path / "a.geojson").write_text(json.dumps(document))
        return read_tracing(tmp_path / "a.geojson", image, unit)

    return read


@pytest.fixture
def roi(tmp_path):
    def read(kind, points=None, image=PLANE, **fields):
        made = ImagejRoi.frompoints(points, name="a")
        for name, value in {"roitype": ROI_TYPE[kind], **fields}.items():
            setattr(made, name, value)
        (tmp_path / "a.roi").write_bytes(made.tobytes())
        return read_tracing(tmp_path / "a.roi", image)

    return read


def feature(geometry, **properties):
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def planes(truth):
    return np.argwhere(truth.any(axis=(-2, -1))).tolist()


def at_depth(z, geometry=LINE):
    points = np.insert(np.array(geometry["coordinates"], float), 2, z, axis=-1)
    return geometry | {"coordinates": points.tolist()}


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        (feature(LINE | {"plane": {"c": -1, "z": 3, "t": 1}}), [[1, 3]]),
        (feature(BOX, objectType="annotation"), [[0, 0]]),
        (feature(at_depth(3.5)), [[0, 3], [1, 3], [2, 3]]),
        (feature(at_depth(3)), [[0, 3], [1, 3], [2, 3]]),
        (feature(at_depth(3, BOX)), [[0, 3], [1, 3], [2, 3]]),
    ],
)
def test_geojson_is_drawn_on_its_plane(geojson, item, expected):
    assert planes(geojson([item], FILM)) == expected


def test_geojson_with_no_plane_is_said_to_be_on_all(geojson, said):
    assert len(planes(geojson(LINE, FILM))) == 15
    assert "every slice" in said[0]


def test_a_tracing_that_is_mostly_outside_is_said(geojson, said):
    geojson(LINE | {"coordinates": [[5, 20], [400, 20], [400, 300]]})
    assert "Most of a.geojson lies outside" in said[0]


@pytest.mark.parametrize("kind", ["swc", "geojson"])
def test_our_export_of_a_time_point_goes_back_to_it(tmp_path, kind):
    masks = np.zeros((3, 5, 40, 50), bool)
    masks[:, 2, 19:22, 5:45] = True
    image = Image(masks, "TZYX", name="a")
    measure(image).save(tmp_path, **{kind: True})
    truth = read_tracing(tmp_path / f"a_t1_centrelines.{kind}", image)
    assert truth[1, 2, 20, 8:42].all() and truth.sum() == truth[1].sum()


@pytest.mark.parametrize(
    "outer",
    [
        {"classification": {"name": "Region*"}},
        {"classification": {"names": ["Ignore*", "fold"]}},
        {"objectType": "tile"},
        {"objectType": "annotation"},
    ],
)
def test_qupaths_frames_are_left_out_and_their_children_drawn(geojson, said, outer):
    truth = geojson([feature(BOX, **outer, childObjects=[feature(LINE)])])
    assert np.array_equal(truth, geojson(LINE)) and "not drawn" in said[0]


def test_qupaths_ellipses_and_points(geojson):
    points = {"type": "MultiPoint", "coordinates": [[100.5, 90.5], [110.5, 90.5]]}
    truth = geojson([feature(BOX | {"isEllipse": True}), feature(points)])
    assert truth[:70].sum() == pytest.approx(np.pi * 40 * 30, rel=0.005)
    assert truth[90, [100, 105, 110]].tolist() == [True, False, True]


def test_geojson_may_be_given_a_unit(geojson):
    halved = LINE | {"coordinates": [[2.5, 10.25], [30, 10.25]]}
    image = Image(PLANE.data, spacing=(0.5, 0.5), unit="µm")
    assert np.array_equal(geojson(halved, image, "um"), geojson(LINE))


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (LINE | {"plane": {"z": 5}}, "slice 6, outside the 5"),
        (at_depth(40), "outside"),
        (at_depth([0, 0, 3, 3, 0], BOX), "one slice"),
        ([feature(BOX, classification={"name": "Region*"})], r"only Region\*"),
        (LINE | {"coordinates": [[6.63, 46.51], [6.64, 46.52]]}, "no place on a map"),
    ],
)
def test_geojson_that_does_not_fit_is_refused(geojson, document, cause):
    with pytest.raises(LinearsegError, match=cause):
        geojson(document, FILM)


def test_geojson_on_a_local_map_is_in_its_own_coordinates(write_map, linearseg, tmp_path):
    import rasterio

    mask = np.zeros((1, 40, 50), np.uint8)
    mask[0, 19:22, 5:45] = 255
    local = {"crs": 'LOCAL_CS["site",UNIT["metre",1]]'}
    path = write_map(
        tmp_path / "a.tif", mask, **local, transform=rasterio.Affine(2, 0, 7, 0, -2, 80)
    )
    assert linearseg("measure", path, "--geojson", "-o", tmp_path).status == 0
    written = tmp_path / "a_centrelines.geojson"
    document = json.loads(written.read_text())
    assert document["features"][0]["geometry"]["coordinates"][0][1] == pytest.approx(39, abs=1)
    for _ in range(2):
        assert find_sources(path, truth=written)[0].read().truth[20, 8:42].all()
        written.write_text(json.dumps(document["features"]))


def test_qupath_counts_pixels_on_a_map_too(write_map, geojson, tmp_path):
    path = write_map(tmp_path / "a.tif", np.zeros((1, 100, 120), np.uint8))
    image = find_sources(path)[0].read().image
    assert np.array_equal(geojson(feature(LINE, objectType="annotation"), image), geojson(LINE))


SQUARE = {"left": 10, "top": 10, "right": 90, "bottom": 90}
FRACTIONS = {"xd": 10.6, "yd": 10.6, "widthd": 9.8, "heightd": 9.8}
# A move, a curve of three points, and a close: 0.6 of the box of its control points.
ARCH = np.float32([0, 10, 10, 3, 10, 90, 90, 90, 90, 10, 4])


@pytest.mark.parametrize(
    ("kind", "fields", "area"),
    [
        ("OVAL", SQUARE, np.pi * 40**2),
        ("RECT", SQUARE | {"rounded_rect_arc_size": 40}, 80**2 - (4 - np.pi) * 20**2),
        ("RECT", SQUARE | FRACTIONS | {"options": ROI_OPTIONS.SUB_PIXEL_RESOLUTION}, 81),
        ("RECT", SQUARE | {"multi_coordinates": ARCH, "shape_roi_size": 11}, 0.6 * 80**2),
        ("LINE", {"x1": 10, "y1": 50, "x2": 89, "y2": 50, "stroke_width": 20}, 80 * 20),
    ],
)
def test_a_roi_has_its_area(roi, kind, fields, area):
    assert roi(kind, **fields).sum() == pytest.approx(area, rel=0.004)


def test_a_spline_curves_through_its_points(roi):
    diamond = [[50, 10], [90, 50], [50, 90], [10, 50]]
    closed = roi("POLYGON", diamond, options=ROI_OPTIONS.SPLINE_FIT)
    assert closed.sum() == pytest.approx(3.05 * 40**2, rel=0.005)
    # Half way to the top, a natural cubic has risen by 11/16.
    arch = roi("POLYLINE", [[10, 10], [50, 74], [90, 10]], options=ROI_OPTIONS.SPLINE_FIT)
    assert arch[54, 30] and not arch[42, 30]


def test_a_wide_line_has_no_gap_at_a_bend(roi):
    truth = roi("POLYLINE", [[10, 50], [60, 50], [60, 90]], stroke_width=11)
    assert truth[47, 63] and truth[45:56, 10].all() and not truth[:, 9].any()


@pytest.mark.parametrize(
    ("kind", "fields", "expected"),
    [
        ("POLYLINE", {"c_position": 2, "z_position": 4, "t_position": 2}, [[1, 3]]),
        ("POLYLINE", {"name": "0018-0020-0030"}, [[1, 3]]),
        (
            "POINT",
            {"counters": np.uint8([0, 0]), "counter_positions": np.uint32([1, 18])},
            [[0, 0], [1, 3]],
        ),
    ],
)
def test_a_roi_is_on_its_plane_of_a_hyperstack(roi, kind, fields, expected):
    assert planes(roi(kind, [[5, 20], [45, 20]], FILM, **fields)) == expected


def test_imagejs_slices_may_be_time_points(roi, said):
    film = Image(np.zeros((6, 40, 50)), "TYX")
    assert planes(roi("POLYLINE", [[5, 20], [45, 20]], film, z_position=5, t_position=1)) == [[4]]
    assert "slices are taken for the time points" in said[0]


@pytest.mark.parametrize(
    ("kind", "fields", "cause"),
    [
        ("RECT", SQUARE | {"z_position": 6}, "slice 6, outside the 5"),
        ("LINE", {"x2": 30, "subtype": ROI_SUBTYPE.ARROW}, "only arrows"),
        ("NOROI", {}, "no type that draws"),
    ],
)
def test_a_roi_that_does_not_fit_is_refused(roi, kind, fields, cause):
    with pytest.raises(LinearsegError, match=cause):
        roi(kind, None, FILM, **fields)


def test_a_zipped_tiff_is_no_tracing(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.tif", "")
    roifile.roiwrite(tmp_path / "b.zip", [ImagejRoi.frompoints([[1, 2]])])
    assert [is_tracing(tmp_path / name) for name in ("a.zip", "b.zip")] == [False, True]
