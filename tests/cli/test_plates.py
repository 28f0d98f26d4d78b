"""Folders from screening microscopes, from their files to the report."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile

from napari_linearseg import samples
from napari_linearseg.core.errors import LinearsegError
from napari_linearseg.core.guesses import guesses_heard
from napari_linearseg.io import reading
from napari_linearseg.io.finding import files_of_sites, find_sources, matched, subfolders
from napari_linearseg.io.groups import groups_of
from napari_linearseg.io.images.reader import read_image
from napari_linearseg.io.plates.naming import parse_name
from napari_linearseg.io.plates.scenes import made_for
from napari_linearseg.io.results.run_file import RunFile
from napari_linearseg.workflows.report.methods import methods_of
from napari_linearseg.workflows.report.plate_maps import plate_maps

GUID = "4C9B2CD1-0BB3-4B8A-9187-2805F4C90506"
NAMES = {
    "imagexpress": "TimePoint_{t}/ZStep_{z}/P1_B0{w}_s{s}_w{c}" + GUID + ".TIF",
    "harmony": "Images/r02c0{w}f0{s}p0{z}-ch{c}sk{t}fk1fl1.tiff",
    "yokogawa": "P1_B0{w}_T000{t}F00{s}L01A0{c}Z0{z}C0{c}.tif",
    "cq1": "Image/W002{n}F000{s}T000{t}Z00{z}C{c}.tif",
    "in cell": "B - 0{w}(fld {s} wv {dye} z {z} time {t} - {t}000 ms).tif",
}
HARMONY_IMAGE = (
    "<Image><Row>2</Row><Col>2</Col><FieldID>1</FieldID><PlaneID>{0}</PlaneID><ChannelID>1"
    '</ChannelID><ImageResolutionX Unit="m">6.5E-07</ImageResolutionX><ImageResolutionY Unit="m">'
    '6.5E-07</ImageResolutionY><PositionZ Unit="m">{1}E-06</PositionZ></Image>'
)
BTS = 'xmlns:bts="http://www.yokogawa.co.jp/BTS/BTSSchema/1.0"'
RECORD = '<bts:MeasurementRecord bts:Row="2" bts:Column="2" bts:ZIndex="{}" bts:Z="{}"/>'
INDEXES = {
    "imagexpress": {},
    "harmony": {
        "Images/Index.idx.xml": '<Data xmlns="harmony"><Plate><PlateID>P1</PlateID></Plate>'
        f"{HARMONY_IMAGE.format(1, -1)}{HARMONY_IMAGE.format(2, 1)}</Data>"
    },
    "yokogawa": {
        "MeasurementDetail.mrf": f"<bts:MeasurementDetail {BTS}><bts:MeasurementChannel "
        'bts:HorizontalPixelDimension="0.65"/></bts:MeasurementDetail>',
        "MeasurementData.mlf": f"<bts:Data {BTS}>{RECORD.format(1, 3)}{RECORD.format(2, 5)}"
        "</bts:Data>",
    },
    "cq1": {
        "MeasurementResult.ome.xml": '<OME><Plate Columns="24"/><Pixels PhysicalSizeX="0.65" '
        'PhysicalSizeY="0.65" PhysicalSizeZ="2"/></OME>'
    },
    "in cell": {
        "a.xdce": '<ImageStack><ObjectiveCalibration pixel_height="0.65" pixel_width="0.65"/>'
        '<Wavelength z_step="2.0"/></ImageStack>'
    },
}
DOT = np.ones((6, 8), np.uint16)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, pixels=DOT, **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(name, pixels, **options)


def metaxpress(z=0):
    facts = {"spatial-calibration-x": 0.65, "spatial-calibration-y": 0.65, "z-position": z}
    facts |= {"spatial-calibration-units": "um", "spatial-calibration-state": "on"}
    text = "".join(f'<prop id="{k}" type="string" value="{v}"/>' for k, v in facts.items())
    return {"description": f"<MetaData><PlaneInfo>{text}</PlaneInfo></MetaData>", "metadata": None}


def line(length=40):
    mask = np.zeros((40, 120), np.uint8)
    mask[19:22, 10 : 10 + length] = 255
    return mask


def places(sources, table=None):
    return [tuple(own.values()) for own in groups_of(sources, table and Path(table)).values()]


@pytest.mark.parametrize("vendor", NAMES)
def test_a_sites_files_are_one_lazy_image_with_the_vendors_size(vendor, monkeypatch):
    monkeypatch.setattr(reading, "LAZY_BYTES", 0)
    for w, s, t, z, c in np.ndindex(2, 2, 2, 2, 2):
        parts = {"w": w + 2, "n": w + 6, "s": s + 1, "t": t + 1, "z": z + 1, "c": c + 1}
        name = NAMES[vendor].format(**parts, dye=("Blue - FITC", "UV - DAPI")[c])
        options = metaxpress(2 * z) if vendor == "imagexpress" else {}
        save(f"P1/{name}", DOT * (16 * w + 8 * s + 4 * t + 2 * z + c), **options)
    for name, text in INDEXES[vendor].items():
        Path("P1", name).write_text(text)
    sources = find_sources("P1")
    assert places(sources) == [("", "P1", w, s) for w in ("B02", "B03") for s in "12"]
    image = pickle.loads(pickle.dumps(sources[3].read().image))
    assert not isinstance(image.data, np.ndarray)
    assert (image.axes, image.spacing, image.unit) == ("TZCYX", (2, 0.65, 0.65), "µm")
    assert np.asarray(image.data)[..., 0, 0].ravel().tolist() == list(range(24, 32))
    below = find_sources(".", below=subfolders(".", True))
    assert [one.name for one in below] == [f"P1/{one.name}" for one in sources]


@pytest.mark.parametrize(
    ("stem", "parts"),
    [
        ("F - 001(fld 01 wv TL-Brightfield - DAPI)", ("F01", 1, "TL-Brightfield - DAPI", 0, 1)),
        ("P1_A01(fld 1 wv 390 - Blue)", ("A01", 1, "390 - Blue", 0, 1)),
        ("A - 01(fld 02 wv Cy3 - Cy3 time 05 - 2400000ms)", ("A01", 2, "Cy3 - Cy3", 0, 5)),
        ("B - 02(fld 01 wv Blue - FITC - time 02 - 0 ms)", ("B02", 1, "Blue - FITC", 0, 2)),
        ("C_13_fld_2_wv_405_Blue", ("C13", 2, "405_Blue", 0, 1)),
        ("C_13_fld_2_wv_405_Blue_z_03", ("C13", 2, "405_Blue", 3, 1)),
    ],
)
def test_the_names_of_in_cell(stem, parts):
    name = parse_name(stem)
    assert (str(name.well), name.site, name.channel, name.z, name.time) == parts


def test_a_channels_file_may_be_a_stack():
    metadata = {"axes": "ZYX", "unit": "um", "spacing": 3}
    for channel in (1, 2):
        stack = np.stack([DOT * channel] * 5)
        save(f"in/P1_B02_s1_w{channel}.tif", stack, imagej=True, metadata=metadata)
    image = find_sources("in")[0].read().image
    assert (image.axes, image.spacing) == ("CZYX", (3, 1, 1))
    assert image.data[:, 4, 0, 0].tolist() == [1, 2]


def test_what_a_plate_lacks_is_named_and_passed_over():
    for name in (
        "B02_s1_w1",
        "B02_s1_w2",
        "B02_s1_w1_thumb",
        "B04_s1_w1",
        "B04_s1_w2",
        "B04_s2_w2",
    ):
        save(f"in/P1_{name}{GUID}.tif")
    with guesses_heard() as said:
        sources = find_sources("in")
    assert [one.name for one in sources] == ["P1_B02_site1.tif", "P1_B04_site1.tif"]
    for words in ("1 thumbnail", "wells: B03.", "B04 site 2 (it lacks wavelength 1)"):
        assert words in " ".join(said)


@pytest.mark.parametrize("name", ["rat_B12_w{}", "mouse_A01_s{}", "A0{}", "x_A01_site{}"])
def test_names_that_only_look_alike_are_ordinary(name):
    names = [name.format(number) + ".tif" for number in (1, 2)]
    for one in names:
        save(f"in/{one}")
    sources = find_sources("in")
    assert [one.name for one in sources] == names
    assert places(sources) == [("",), ("",)]


@pytest.mark.parametrize("label", ["P1_B02_s{}_w2_mask", "P1_B02_s{}", "P1_B02_site{}_truth"])
def test_labels_pair_with_their_own_site(label):
    for well, channel in np.ndindex(2, 2):
        save(f"in/P1_B0{well + 2}_s1_w{channel + 1}{GUID}.tif")
    for site in (1, 2):
        save(f"truth/{label.format(site)}.tif")
    found = [one.drawings["truth"] for one in find_sources("in", truth="truth")]
    assert [one and one.name for one in found] == [f"{label.format(1)}.tif", None]


@pytest.mark.parametrize(
    "name",
    ["p_C0{w}_s1_w{c}", "p_C0{w}f00d{c}", "Series00{w}_ch0{c}", "C{c}-well{w}", "C0{w}_c{c}_ORG"],
)
def test_nuclei_pair_across_channels(name):
    for well in (2, 3):
        save(f"in/{name.format(w=well, c=2)}.tif")
        save(f"nuclei/{name.format(w=well, c=1)}.tif")
    found = matched(find_sources("in"), "nuclei", "nuclei")
    assert [one.name for one in found] == [f"{name.format(w=w, c=1)}.tif" for w in (2, 3)]


@pytest.fixture
def two_plates():
    for plate, well, channel in np.ndindex(2, 2, 2):
        save(f"in/P{plate + 1}_{'AB'[well]}02_s1_w{channel + 1}.tif")
    return find_sources("in")


@pytest.mark.parametrize(
    ("text", "groups"),
    [
        ("Well,Treatment\na2,x\nB02,y", "xyxy"),
        ("My plate\nRow;Column;Group\nA;2;x\n2;2;y", "xyxy"),
        ("Well Row,Well Column,Compound\nA,2,x\nB,2,y", "xyxy"),
        ("where,group\nA2,x\nB2,y", "xyxy"),
        ("Plate ID,Well ID,group\nP1,A2,x\n,B2,y\np2,A2,y\np2,B2,z", "xyyz"),
        ("\ufeff;1;2;3\r\nA;q;x;\r\nB;;y;q\r\n;;;\r\n", "xyxy"),
        ("1,2,3\nA,q,x,q\nB,q,y,q", "xyxy"),
        ("Layout,,,\n,,1,2\n,A,1,2\n,B,3,4", "2424"),
        ("P1,1,2\nA,,x\nB,,y\n\nP2\n,1,2\nA,,z\nB,,x", "xyzx"),
        ("dose,1,2\nA,,5\nB,,6\ngroup,1,2\nA,,x\nB,,y", "xyxy"),
        ("file,group\nP1_A02_s1_w2.tif,x\nP1_B02_s1_w1,y\nP2_A02_site1,z\nP2_B02_s1_w2,x", "xyzx"),
    ],
)
def test_a_table_names_wells_or_is_laid_out_as_the_plate(two_plates, text, groups):
    Path("wells.csv").write_text(text, encoding="utf-8")
    assert "".join(row[0] for row in places(two_plates, "wells.csv")) == groups


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("well,group\nA2,x\nA02,y", "well A02 twice"),
        ("plate,well,group\nQ,A2,x", "the images are of P1, P2"),
        ("well,group\nH12,x", "no well that has images"),
    ],
)
def test_an_unclear_table_of_wells_is_refused(two_plates, text, cause):
    Path("wells.csv").write_text(text)
    with pytest.raises(LinearsegError, match=cause):
        places(two_plates, "wells.csv")


def test_plates_of_one_name_stay_apart():
    for day in ("day1", "day2"):
        save(f"in/{day}/P1_A01_s1_w1.tif")
    sources = find_sources("in", below=subfolders("in", True))
    assert [row[1] for row in places(sources)] == ["day1/P1", "day2/P1"]


def total_lengths(folder="out"):
    means = pd.read_csv(f"{folder}/means.csv")
    return means[(means["figure"] == "total_length") & (means["table"] == "summary.csv")]


def test_a_plate_runs_to_a_report_by_well(linearseg, lines_model_file):
    for well, site, channel in np.ndindex(2, 2, 2):
        pixels = samples.branching_lines(well + 2 * site, (64, 64)).image.data
        save(f"P1/Images/r02c0{well + 2}f0{site + 1}p01-ch{channel + 1}sk1fk1fl1.tiff", pixels)
    Path("layout.csv").write_text(",1,2,3\nA,,,\nB,,ctrl,ctrl\n")
    options = "--groups", "layout.csv", "--report"
    linearseg("segment", lines_model_file, "P1", "-o", "out", "--channel", "1", *options)
    linearseg("measure", "out", "-o", "again", *options)
    shutil.rmtree("P1")
    linearseg("measure", "out", "-o", "alone")
    for folder in ("out", "again", "alone"):
        rows = pd.read_csv(f"{folder}/summary.csv")[["plate", "well", "site"]]
        assert rows.to_numpy().tolist() == [["P1", w, s] for w in ("B02", "B03") for s in (1, 2)]
    assert set(pd.read_csv("out/branches.csv")["well"]) == {"B02", "B03"}
    assert total_lengths()[["per", "n", "images"]].to_numpy().tolist() == [["well", 2, 4]]
    assert "Plate map of P1" in Path("out/report.html").read_text(encoding="utf-8")
    linearseg("measure", "out", "-o", "again", "--prune", 5)
    assert [path.name for path in Path("again/figures").glob("p*")] == ["plate_map_1_outdated.svg"]


def test_wells_of_two_plates_are_two_units(linearseg):
    for number in range(3):
        save(f"in/{number}.tif", line(30 + 10 * number))
    Path("wells.csv").write_text("image,group,Plate,well\n0,a,1,A1\n1,a,1,a01\n2,a,2,A1")
    linearseg("measure", "in", "-o", "out", "--groups", "wells.csv", "--report", "--per", "well")
    assert total_lengths()["n"].tolist() == [2]


def test_a_plate_map_has_the_mean_of_what_is_not_excluded():
    cells = ("B02", 10, "no"), ("B02", 20, "no"), ("B02", 90, "yes"), ("I01", 5, "yes")
    common = {"plate": "P1", "time": "0", "unit": "um"}
    (plate,) = plate_maps(
        [common | {"well": w, "total_length": n, "excluded": e} for w, n, e in cells]
    )
    assert plate.lengths.shape == (16, 24) and plate.excluded == [(9, 1)]
    assert plate.lengths[1, 1] == np.nansum(plate.lengths) == 15


def zarr_image(group, axes):
    scale = [{"type": "scale", "scale": [2, 0.5]}]
    described = [{"name": axis, "type": "space", "unit": "micrometer"} for axis in axes]
    levels = [{"path": "0", "coordinateTransformations": scale}]
    group.attrs["multiscales"] = [{"axes": described, "datasets": levels}]
    group.create_array("0", shape=DOT.shape, dtype=DOT.dtype)[:] = DOT


def test_an_incomplete_zarr_plate_gives_the_wells_that_it_has():
    root = pytest.importorskip("zarr").open_group("P1.ome.zarr", mode="w", zarr_format=2)
    root.attrs["plate"] = {"wells": [{"path": path} for path in ("A/1", "A/2", "B/10")]}
    for name in ("A/1", "B/10"):
        well = root.create_group(name, attributes={"well": {"images": [{"path": "0"}]}})
        zarr_image(well.create_group("0"), "yx")
    with guesses_heard() as said:
        sources = find_sources("P1.ome.zarr")
    assert places(sources) == [("", "P1", "A01", "0"), ("", "P1", "B10", "0")]
    assert "A/2" in said[0]
    assert sources[1].read().image.spacing == (2, 0.5)


def test_a_vertical_section_in_zarr_keeps_its_size():
    zarr_image(pytest.importorskip("zarr").open_group("a.zarr", mode="w", zarr_format=2), "zx")
    assert read_image("a.zarr").spacing == (2, 0.5)


def save_in(unit, step):
    mask = line(80)
    mask[8:20, 49:52] = 255  # A spur of about 5 µm.
    size = {"resolution": (1 / step, 1 / step), "metadata": {"unit": unit}}
    save(f"in/{unit}.tif", mask, imagej=True, **size)


def test_a_study_has_one_unit_also_for_its_options(linearseg):
    for unit, step in {"nm": 500, "um": 0.5, "mm": 0.0005}.items():
        save_in(unit, step)
    assert "are in µm" in linearseg("measure", "in", "-o", "out", "--prune", "8").err
    rows = pd.read_csv("out/summary.csv")
    assert set(rows["unit"]) == {"um"} and set(rows["junctions"]) == {0}
    assert rows["total_length"].tolist() == pytest.approx([rows["total_length"][2]] * 3)
    assert rows["total_length"][2] == pytest.approx(40, abs=2)


def test_a_study_keeps_its_unit_when_masks_are_added(linearseg):
    for unit, step in {"nm": 500, "um": 0.5}.items():
        save_in(unit, step)
        linearseg("measure", "in", "-o", "out")
    rows = pd.read_csv("out/summary.csv")
    assert set(rows["unit"]) == {"nm"}
    assert rows["total_length"][1] == pytest.approx(rows["total_length"][0])


def test_tracings_are_measured_in_one_unit(linearseg):
    Path("in").mkdir()
    for unit, n in {"nm": 1000, "um": 1}.items():
        nodes = f"1 1 0 0 0 {4 * n} -1\n2 3 {10 * n} 0 0 {n} 1\n3 3 {50 * n} 0 0 {n} 2\n"
        Path(f"in/{unit}.swc").write_text(f"# units: {unit}\n{nodes}")
    linearseg("measure", "in", "-o", "out")
    for name, figure in {"summary": "total_length", "cells": "longest_path"}.items():
        rows = pd.read_csv(f"out/{name}.csv")
        assert set(rows["unit"]) == {"um"}
        assert rows[figure][0] == pytest.approx(rows[figure][1], rel=0.01)


def test_strokes_on_any_channels_file_are_the_sites(two_plates):
    made = {(Path("in/P1_B02_s1_w2.tif").resolve(), None): "strokes"}
    assert [made_for(one.image, made) for one in two_plates] == [None, "strokes", None, None]


def test_results_that_have_a_mask_for_each_file_still_find_their_images(two_plates):
    files = files_of_sites(two_plates, Path("in"))
    assert [one.name for one in files] == sorted(path.name for path in Path("in").iterdir())
    assert files[1].read().image.axes == "YX"


def test_the_methods_name_the_network_that_marked_bodies_in_recalled_images():
    run = RunFile(command="measure", settings={"nuclei": 0, "body_model": "starter-2"})
    row = {"image": "a", "unit": "px", "bridge": "0", "min_size": "0", "prune": "0", "cells": "2"}
    assert "starter-2" not in methods_of(run, [row], "image")
    assert "starter-2" in methods_of(run, [row | {"mean_fwhm_0": "3"}], "image")


def test_the_methods_name_the_starter_the_strokes_and_the_field_of_view():
    origin = {"preset": "live", "images": ["a"], "settings": {"is_aided": True}}
    run = RunFile(command="segment", model={"origin": origin}, settings={"mask": "/fields"})
    row = {"image": "a", "unit": "px", "bridge": "0", "min_size": "0", "prune": "0"}
    text = methods_of(run, [row], "image")
    assert "live" not in text
    for words in ("starter network", "from brush strokes, and", "given field of view"):
        assert words in text
    origin |= {"preset": "fast", "labels": ["strokes"]}
    assert "trained from brush strokes on 1 image" in methods_of(run, [row], "image")
