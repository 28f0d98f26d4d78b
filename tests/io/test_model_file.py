import io
import json
import zipfile

import numpy as np
import pytest

from napari_linearseg import LinearsegError
from napari_linearseg.core.filters.bank import Bank
from napari_linearseg.io.archives.model_file import load_bank, load_model, save_bank, save_model


@pytest.fixture
def members(lines_model_file):
    with zipfile.ZipFile(lines_model_file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_saving_a_loaded_model_gives_the_same_bytes(lines_model_file, tmp_path):
    save_model(load_model(lines_model_file), tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == lines_model_file.read_bytes()


def test_a_model_opens_without_a_summary_of_its_training_images(members, tmp_path):
    manifest = json.loads(members["manifest.json"])
    assert manifest["model"].pop("training_summary")
    members["manifest.json"] = json.dumps(manifest)
    assert load_model(zipped(tmp_path / "m", members)).training_summary is None


def test_a_bank_comes_back_and_is_not_taken_for_a_model(tmp_path):
    bank = Bank(np.random.default_rng(0).standard_normal((3, 1, 5, 5), np.float32), (2.0, 1.5))
    save_bank(bank, tmp_path / "bank")
    loaded = load_bank(tmp_path / "bank")
    assert np.array_equal(loaded.filters, bank.filters)
    assert loaded.objective == bank.objective
    with pytest.raises(LinearsegError, match="holds a bank, not a model"):
        load_model(tmp_path / "bank")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(version=99), "newer .* version 99"),
        (lambda m: m["model"].update(novelty=1), "newer .* 'novelty'"),
        (lambda m: m["model"]["stages"][0]["classifier"].update(kind="oracle"), "newer .*oracle"),
        (lambda m: m.update(format="other"), "not a linearseg model"),
        (lambda m: m["model"].update(threshold="high"), "damaged: threshold"),
        (lambda m: m["model"].update(threshold=7), "damaged"),
        (lambda m: m["model"].pop("layout"), "damaged: 'layout' is missing"),
        (lambda m: m["model"]["layout"].update(channels=[0, 1]), "damaged"),
        (lambda m: m["model"]["training_summary"].update(limit=-1), "damaged: The summary"),
    ],
)
def test_a_changed_manifest_is_refused_with_its_cause(members, tmp_path, change, message):
    manifest = json.loads(members["manifest.json"])
    change(manifest)
    members["manifest.json"] = json.dumps(manifest)
    with pytest.raises(LinearsegError, match=message):
        load_model(zipped(tmp_path / "m", members))


def test_pickled_arrays_are_refused(members, tmp_path):
    stream = io.BytesIO()
    np.save(stream, np.array([{}], object))
    members["model/bank/filters.npy"] = stream.getvalue()
    with pytest.raises(LinearsegError, match="damaged"):
        load_model(zipped(tmp_path / "m", members))


def test_foreign_files_are_refused(tmp_path):
    (tmp_path / "text").write_text("hello")
    for path in (tmp_path / "text", zipped(tmp_path / "zip", {"a.txt": "hello"})):
        with pytest.raises(LinearsegError, match="is not a linearseg model file"):
            load_model(path)


def test_changed_and_missing_bytes_are_noticed(lines_model_file, members, tmp_path):
    whole = lines_model_file.read_bytes()
    flipped = bytearray(whole)
    flipped[whole.index(members["model/bank/filters.npy"]) + 200] ^= 1
    for content in (flipped, whole[: len(whole) // 2]):
        (tmp_path / "m").write_bytes(content)
        with pytest.raises(LinearsegError, match="is damaged"):
            load_model(tmp_path / "m")
