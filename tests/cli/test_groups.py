"""From folders of conditions to groups, decisions, a report and a run that can be repeated."""

import hashlib
import json
import shutil
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
import tifffile
from scipy import stats

from napari_linearseg import samples
from napari_linearseg.io.results.decisions import Decision
from napari_linearseg.workflows.review import Review

NAMES = [f"{group}/w{number}.tif" for group in ("ctrl", "drug") for number in range(4)]
MARKUP = "<script>alert('$x$')</script>"


@pytest.fixture
def assay(tmp_path, monkeypatch):
    """Both groups have files of the same names, and the last well is empty."""
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(NAMES):
        pixels = samples.branching_lines(seed, (96, 112)).image.data
        if name == NAMES[-1]:
            pixels = np.uint8(np.random.default_rng(0).normal(70, 17, pixels.shape))
        (tmp_path / "plate" / name).parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(tmp_path / "plate" / name, pixels)
    return tmp_path


@pytest.fixture
def segment(assay, linearseg, lines_model_file):
    shutil.copy(lines_model_file, "model.linearseg")
    return lambda *more: linearseg(
        "segment", "model.linearseg", "plate", "-o", "out", "--recursive", *more
    )


def table(name="summary", folder="out"):
    return pd.read_csv(f"{folder}/{name}.csv", keep_default_na=False, na_values=[])


def groups_table(rows=NAMES):
    columns = {
        "File": rows,
        "Condition": [n[:4] for n in rows],
        "Animal": [f"{MARKUP}{int(n[6]) // 2}" for n in rows],
    }
    return pd.DataFrame(columns)


def test_subfolders_are_mirrored_and_become_groups(assay, segment, linearseg, lines_model_file):
    assert "--recursive" in linearseg("segment", lines_model_file, "plate", "-o", "out").err
    assert not segment("--measure").status
    assert table()["image"].tolist() == NAMES
    assert table()["group"].tolist() == ["ctrl"] * 4 + ["drug"] * 4
    assert table("batch")["mask"].tolist() == [name.replace(".tif", "_mask.tif") for name in NAMES]
    assert not linearseg("measure", "out", "--recursive", "-o", "again").status
    for column in ("group", "total_length", "unlike_training"):
        assert table(folder="again")[column].tolist() == table()[column].tolist()


@pytest.mark.parametrize(
    "save",
    [
        lambda rows: rows.to_csv("groups.csv", index=False, encoding="utf-8-sig"),
        lambda rows: rows.to_csv("groups.csv", index=False, sep=";", encoding="cp1252"),
        lambda rows: rows.to_csv("groups.csv", index=False, sep="\t", encoding="utf-16"),
        lambda rows: rows.to_excel("groups.xlsx", index=False, startrow=2),
    ],
)
def test_a_table_of_groups_is_read_however_it_was_saved(assay, segment, save):
    rows = groups_table([*NAMES[1:], "ctrl/w9.tif"])
    rows["File"], rows["Dose (µM)"] = rows["File"].str.replace("/", "\\").str[:-4], "0,5"
    save(rows)
    run = segment("--groups", next(assay.glob("groups.*")))
    assert (
        run.status == 0 and "no row for: ctrl/w0.tif" in run.err and "no image: ctrl\\w9" in run.err
    )
    assert table()["group"].tolist() == ["", *[name[:4] for name in NAMES[1:]]]
    assert table()["Dose (µM)"].tolist() == ["", *["0,5"] * 7]


def test_a_doubtful_table_stops_the_run_before_it_starts(assay, segment):
    (assay / "groups.csv").write_text("image,group\nw1,a\n")
    assert "may be ctrl/w1.tif or drug/w1.tif" in segment("--groups", "groups.csv").err
    assert "no 'well'" in segment("--report", "--per", "well").err
    assert not (assay / "out").exists()


def test_a_rerun_measures_only_what_changed(assay, segment):
    segment("--measure", "--swc")
    before = table()
    assert "Kept the figures of 8" in segment("--swc", "--report").out
    tifffile.imwrite("out/ctrl/w1_mask.tif", np.zeros((96, 112), np.uint8))
    (assay / "out/ctrl/w2_centrelines.swc").unlink()
    assert "Kept the figures of 6" in segment("--measure", "--swc").out
    assert table()["total_length"].tolist() == [*before["total_length"] * (np.arange(8) != 1)]
    assert not (assay / "out/report.html").exists() and not list(assay.glob("out/*/*outdated.swc"))
    assert "Kept" not in segment("--measure", "--swc", "--prune", 5).out.replace("Kept 1 mask", "")


def test_a_run_is_recorded_and_can_be_repeated_elsewhere(assay, segment, linearseg, monkeypatch):
    segment("--measure", "--prune", 4, "--threshold", 0.4, "--connect", "--spacing", "2,2")
    run = json.loads((assay / "out/run.json").read_text())
    model = (assay / "model.linearseg").read_bytes()
    assert run["model"]["sha256"] == hashlib.sha256(model).hexdigest()
    assert (run["model"]["origin"]["preset"], run["settings"]["prune"]) == ("fast", 4)
    monkeypatch.chdir(assay / "plate")
    assert not linearseg("repeat", "../out/run.json", "-o", "../again").status
    assert (assay / "again/summary.csv").read_bytes() == (assay / "out/summary.csv").read_bytes()
    (assay / "model.linearseg").write_bytes(model + b" ")
    assert "has changed" in linearseg("repeat", assay / "out").err


def test_the_report_gives_means_over_the_named_unit_and_keeps_text_as_text(assay, segment):
    groups_table().replace("drug", MARKUP).to_csv("groups.csv", index=False)
    segment("--groups", "groups.csv")
    review = Review(assay / "out")
    assert review.listed[0].name == NAMES[-1]
    review.decide(review.listed[0], Decision("excluded", f"empty {MARKUP}"))
    assert not segment("--groups", "groups.csv", "--report", "--per", "animal").status
    summary = table()
    assert summary["excluded"].tolist() == ["no"] * 7 + ["yes"]
    animals = summary[4:7].groupby("Animal")["total_length"].mean()
    (row,) = table("means").query("figure == 'total_length' and group != 'ctrl'").to_dict("records")
    interval = stats.t.interval(0.95, 1, animals.mean(), animals.sem())
    assert (row["n"], row["images"]) == (2, 3)
    assert (row["mean"], row["ci95_low"], row["ci95_high"]) == pytest.approx(
        (animals.mean(), *interval)
    )

    tags, words = [], []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), words.append
    parser.feed((assay / "out/report.html").read_text("utf-8"))
    assert "script" not in dict(tags) and f"empty {MARKUP}" in "".join(words)
    sources = [dict(own)["src"] for tag, own in tags if tag == "img"]
    assert sum(source.startswith("data:image/jpeg") for source in sources) == 8
    assert all(source.startswith("data:") for source in sources)
    assert "1 was excluded" in "".join(words) and "Rigamonti" in "".join(words)
    assert "<script" not in (assay / "out/figures/summary_total_length_by_group.svg").read_text()


def test_decisions_and_corrections_outlive_a_crash_and_a_move(assay, segment):
    segment("--measure")
    review = Review(assay / "out")
    one, other = (next(own for own in review.listed if own.name == name) for name in NAMES[:2])
    review.decide(one, Decision("excluded", "blurred"))
    review.forget_figures(other)
    tifffile.imwrite(assay / "out" / other.mask, np.zeros((96, 112), np.uint8))
    (assay / "laptop").mkdir()
    for name in ("out", "plate"):
        shutil.move(assay / name, assay / "laptop")
    assert Review(assay / "laptop/out").update_tables() == []
    summary = table(folder="laptop/out")
    assert summary["reason"].tolist() == ["blurred", *[""] * 7]
    assert (summary["total_length"][1], summary["edited"][1]) == (0, "yes")


def test_a_review_reads_a_recorded_pixel_size_as_its_run_did(assay, segment):
    segment("--spacing", "2x3")
    record = assay / "out/run.json"
    record.write_text(record.read_text("utf-8").replace('"2x3"', '"2,3"'), "utf-8")
    review = Review(assay / "out")
    assert review.mask_of(review.listed[0]).read().context.image.spacing == (2, 3)


def test_a_decision_follows_its_mask_into_other_tables_and_can_be_taken_back(
    assay, segment, linearseg
):
    segment("--measure")
    review = Review(assay / "out")
    one = next(one for one in review.listed if one.name == "ctrl/w1.tif")
    for verdict, excluded in (("excluded", ["w1_mask.tif"]), ("accepted", [])):
        review.decide(one, Decision(verdict, "blurred"))
        assert not linearseg("measure", "out/ctrl", "-o", "part").status
        rows = table(folder="part")
        assert rows["image"][rows["excluded"] == "yes"].tolist() == excluded
    assert "not repeated" in linearseg("repeat", "out", "-o", "again").err
