"""Store a small study with every kind of work that a person can do on its results."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import tifffile

from napari_linearseg.core.measuring.edits import Edit
from napari_linearseg.io.results.decisions import Decision, add_decisions
from napari_linearseg.io.results.edits_file import write_edits
from napari_linearseg.io.results.study import StudyRecord
from napari_linearseg.io.work.checks import CheckRecord
from napari_linearseg.samples import branching_lines
from napari_linearseg.workflows.batch.runs import SegmentRun
from napari_linearseg.workflows.checking import check_folder

SHAPE = 96, 192
SEEDS = {"control/a": 0, "control/b": 1, "drug/c": 2, "drug/d": 3, "drug/e": 4}
GROUPS = "image,dish\na,1\nb,2\nc,3\nd,3\ne,4\n"
EDITS = [
    Edit("root", ((0, 21, 10),)),
    Edit("uncross", ((0, 21, 61),)),
    Edit("delete", tuple((0, 86, x) for x in range(100, 140, 3))),
    Edit("join", ((0, 51, 79), (0, 51, 100))),
    Edit("cut", ((0, 21, 150),)),
    Edit("accept", ((0, 71, 129), (0, 71, 140))),
    Edit("reject", ((0, 21, 179), (0, 51, 179))),
    Edit("class", tuple((0, 71, x) for x in range(100, 128, 3)), name="vein"),
    Edit("split_fibre", ((0, 21, 110),)),
    Edit("join_fibres", ((0, 21, 140), (0, 21, 165))),
]
DECISIONS = {
    "control/a_mask.tif": Decision("training"),
    "control/b_mask.tif": Decision("accepted"),
    "drug/d_mask.tif": Decision("excluded", "out of focus, 5 µm"),
}
# The first of these lapses, and the second leaves with its image.
HIDDEN = {"drug/c_mask.tif": Decision("accepted"), "drug/e_mask.tif": Decision("excluded", "dust")}


def correction():
    mask = np.zeros(SHAPE, np.uint8)
    mask[20:23, 10:180] = mask[5:90, 60:63] = mask[85:88, 100:140] = 255
    mask[50:53, 10:80] = mask[50:53, 100:180] = mask[70:73, 100:130] = mask[70:73, 140:180] = 255
    return mask


def strokes():
    painted = np.zeros(SHAPE, np.uint8)
    painted[10, 20:60], painted[48, 5:185] = 3, 2
    return painted


def field_of_view():
    return 255 * np.tri(*SHAPE, 120, np.uint8)


def write_image(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    size = {"imagej": True, "resolution": (2, 2), "metadata": {"unit": "um"}}
    tifffile.imwrite(path, branching_lines(seed, SHAPE).image.data, **size)


def store_study(folder, model):
    """`model` has the classes artery and vein."""
    images, results = folder / "images", folder / "results"
    for name, seed in SEEDS.items():
        write_image(images / f"{name}.tif", seed)
    (folder / "groups.csv").write_text(GROUPS)
    analyses = dict.fromkeys(("measure", "fibres", "meshes", "pieces", "recursive"), True)
    tables = {"prune": 2, "groups": folder / "groups.csv", "per": "dish"}
    run = SegmentRun(model=None, images=images, output=results, **analyses, **tables)
    run = run.with_model(model)
    painted = {(images / "control/b.tif", None): strokes()}
    list(run.batch(strokes=painted, fields={(images / "drug/d.tif", None): field_of_view()}).run())

    for name in ("control/a", "drug/e"):
        tifffile.imwrite(results / f"{name}_mask.tif", correction())
        tifffile.imwrite(results / f"{name}_classes.tif", correction() // 255)
        write_edits(results / f"{name}_mask.tif", EDITS)
    add_decisions(results, DECISIONS | HIDDEN)
    classes = results / "drug/c_classes.tif"
    shutil.copyfile(classes, folder / "accepted_classes.tif")
    tifffile.imwrite(classes, 2 * np.uint8(tifffile.imread(classes) > 0))
    shutil.move(images / "drug/e.tif", folder / "replaced.tif")
    write_image(images / "drug/e.tif", 5)
    list(run.batch().run())

    check = check_folder(results, fields=3, seed=7)
    for _ in range(4):
        field, painted = check.open(place := check.next_place())
        painted[0, 30, 20:70], painted[0, 50:60, 30:60] = 1, 4
        check.answer(place, field, painted)
    record = CheckRecord(StudyRecord(results))
    record.mark_taught(record.answers()[:1])
    check_folder(results, truth=[branching_lines(seed, SHAPE).truth for seed in (0, 1, 2, 5)])
    move_elsewhere(folder)


def move_elsewhere(folder):
    """Make the results name no path of this computer."""
    paths, results = (str(folder.absolute()), "/elsewhere"), folder / "results"
    (run := results / "run.json").write_text(run.read_text("utf-8").replace(*paths), "utf-8")
    with closing(sqlite3.connect(results / "study.sqlite", isolation_level=None)) as database:
        database.execute("UPDATE facts SET value = replace(value, ?, ?)", paths)
        database.execute("UPDATE images SET entry = replace(entry, ?, ?)", paths)
        database.execute("UPDATE digests SET file = replace(file, ?, ?)", paths)
        database.execute("VACUUM")
    assert not [path for path in results.rglob("*.*") if path.is_file() and names(path, paths[0])]


def names(file, path):
    return path.encode() in file.read_bytes()
