from pathlib import Path

import pytest

from napari_linearseg import LinearsegError
from napari_linearseg.io.pairing import pair_by_name


def paired(images, drawings):
    pairs = pair_by_name([Path(n) for n in images], [Path(n) for n in drawings], "truth")
    return {image.name: drawing.name for image, drawing in pairs.items()}


@pytest.mark.parametrize(
    "pairs",
    [
        {"Image_01L.jpg": "Image_01L_1stHO.png", "Image_01R.jpg": "Image_01R_1stHO.png"},
        {"21_training.tif": "21_manual1.gif", "22_training.tif": "22_manual1.gif"},
        {"21_training.tif": "21_manual1.gif"},
        {"21_training.tif": "21_training_mask.gif", "01_test.tif": "01_test_mask.gif"},
        {"im0001.ppm": "im0001.ah.ppm", "im0002.ppm": "im0002.ah.ppm"},
        {"a_denoised.tif": "a_labels_v1.tif"},
        {"x_a_BM4D_denoised.tif": "x_a_labels_v1.tif", "x_b_BM4D_denoised.tif": "x_b_Marc.tif"},
        {"img_1.png": "img_1_gt.png", "img_10.png": "img_10_gt.png", "img.png": "img_gt.png"},
        {"img1.png": "mask1.png", "img10.png": "mask10.png"},
        {"case_1_0000.tif": "case_1.tif", "case_2_0000.tif": "case_2.tif"},
        {"Día 1.TIF": "di\u0301a 1 truth.png", "網膜.png": "網膜_truth.png"},
        {"a.tif": "a.png", "a_b.tif": "a_b.png", "a-b.tif": "a-b.png"},
    ],
)
def test_the_names_of_real_data_sets_pair(pairs):
    assert paired(pairs, pairs.values()) == pairs


@pytest.mark.parametrize(
    ("images", "drawing"),
    [
        (["img_1.png"], "img_10.png"),
        (["img_10.png"], "img_1.png"),
        (["cell.png"], "cell_2_truth.png"),
        (["cell_2.png"], "cell_truth.png"),
        (["Image_01R.jpg"], "Image_01L_1stHO.png"),
        (["mouse_left.tif"], "mouse_right_labels.tif"),
        (["x_a_denoised.tif", "x_b_denoised.tif"], "x_c_labels.tif"),
    ],
)
def test_another_images_labels_are_never_taken(images, drawing):
    assert paired(images, [drawing]) == {}


def test_two_drawings_for_one_image_are_listed():
    with pytest.raises(LinearsegError, match=r"im1\.ppm: im1\.ah\.ppm or im1\.vk\.ppm"):
        paired(["im1.ppm"], ["im1.ah.ppm", "im1.vk.ppm"])


def test_two_images_for_one_drawing_are_listed():
    with pytest.raises(LinearsegError, match=r"a_red\.tif or a_green\.tif"):
        paired(["a_red.tif", "a_green.tif"], ["a_truth.png"])
