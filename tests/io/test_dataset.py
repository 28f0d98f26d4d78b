import numpy as np
import pytest

from napari_linearseg import LinearsegError
from napari_linearseg.io.finding import find_sources, list_images
from napari_linearseg.io.results.outputs import result_paths
from napari_linearseg.io.sources import Examples


def touch(folder, *names):
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / name).touch()
    return folder


def test_a_folder_lists_only_visible_images(tmp_path):
    touch(tmp_path, "a.TIF", "b.png", "._a.TIF", "notes.txt", "Thumbs.db")
    (tmp_path / "folder.png").mkdir()
    assert [file.name for file in list_images(tmp_path)] == ["a.TIF", "b.png"]


def test_examples_are_read_only_when_asked_for(tmp_path):
    examples = Examples(find_sources(touch(tmp_path, "a.png", "b.png")))
    assert len(examples) == 2
    with pytest.raises(LinearsegError, match=r"Cannot read .*b\.png"):
        examples[1]


def test_two_files_pair_whatever_their_names(tmp_path):
    touch(tmp_path, "photo.png", "drawing.png")
    (source,) = find_sources(tmp_path / "photo.png", truth=tmp_path / "drawing.png")
    assert {k: d.path for k, d in source.drawings.items()} == {"truth": tmp_path / "drawing.png"}


def test_one_mask_file_serves_every_image(tmp_path):
    mask = touch(tmp_path, "fov.png") / "fov.png"
    sources = find_sources(touch(tmp_path / "images", "a.png", "b.png"), field_of_view=mask)
    assert [source.drawings["field_of_view"].path for source in sources] == [mask, mask]


def test_an_image_may_lack_labels_but_not_its_mask(tmp_path):
    images, some = touch(tmp_path / "images", "a.png", "b.png"), touch(tmp_path / "some", "a.png")
    assert len(Examples(find_sources(images, scribbles=some))) == 2
    with pytest.raises(LinearsegError, match=r"No field of view .* b\.png"):
        Examples(find_sources(images, field_of_view=some))


def test_an_image_is_never_its_own_truth(tmp_path):
    with pytest.raises(LinearsegError, match="separate folders"):
        find_sources(touch(tmp_path, "a.png", "a_truth.png"), truth=tmp_path)


def test_lists_pair_by_position():
    plane = np.ones((4, 5))
    first, second = Examples(
        find_sources([plane, plane], truth=[None, plane], field_of_view=[plane, None])
    )
    assert (first.truth is None, first.field_of_view is None) == (True, False)
    assert (second.truth is None, second.field_of_view is None) == (False, True)
    with pytest.raises(LinearsegError, match="there are 1 for 2"):
        find_sources([plane, plane], truth=plane)


def test_inputs_with_one_stem_get_separate_results(tmp_path):
    sources = find_sources(touch(tmp_path / "in", "a.png", "a.png.tif", "a.tif", "b.tif"))
    names = [path.name for (path,) in result_paths(sources, tmp_path, ["_mask.tif"])]
    assert names == ["a.png_mask.tif", "a.png__mask.tif", "a.tif_mask.tif", "b_mask.tif"]


def test_a_result_never_replaces_an_input(tmp_path):
    masks = touch(tmp_path / "masks", "a_mask.tif")
    sources = find_sources(touch(tmp_path / "images", "a.tif"), field_of_view=masks)
    with pytest.raises(LinearsegError, match="is an input"):
        result_paths(sources, masks, ["_mask.tif"])
