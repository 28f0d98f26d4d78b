"""Masks from strokes by what things are, and not by their contrast.

DINOv2 (Oquab et al., 2023) describes each square of 14 pixels. A logistic regression on those
descriptions learns from a few strokes what a road is, if not where exactly it ends.
"""

import itertools
import os.path
from typing import Any

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch.nn import functional

from ...data.drawings import STRUCTURE
from ...data.tiling import surround, tiles
from ...errors import LinearsegError, require, with_option
from ...network.fitting import computing_on, device_named
from ...progress import Progress
from ...runtime.privacy import disable_telemetry
from .. import sampling
from ..trainer import Training

NAME, REPOSITORY = "dinov2", "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
# DINOv2 was trained on red, green and blue from 0 to 1, standardised by these.
_IMAGENET_MEAN, _IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_PATCH = 14
# In squares: the most along a tile's side, and its margin.
_TILE, _MARGIN = 42, 3
# Neighbouring pixels are one example, so the regression is strongly regularised.
_SAMPLES, _COST = 3000, 0.25


def teacher_scores(training: Training) -> list[np.ndarray]:
    """Return the teacher's float32 log-odds of structure, (1, Y, X), for each crop of `training`.

    They come from a logistic regression on DINOv2's features of the painted pixels, and are scaled
    to a mean size of 3. The images must be 2D.
    """
    crops, painted, preset = training.data.crops, training.data.labelled, training.preset
    require(training.data.layout.ndim == 2, "The teacher is for 2D images, and these are 3D.")
    training.progress(Progress("Fetching the teacher", 0, 1))
    device, described = device_named(preset.device), {}
    with computing_on(device):
        model = _loaded(preset.teacher).to(device)
        for done, crop in enumerate(crops):
            training.progress(Progress("Asking the teacher", done, len(crops)))
            described[crop.key] = _described(model, _imagenet_input(crop.pixels[:, 0]))
    chosen = sampling.natural(painted, _SAMPLES, training.rng)
    pairs = zip(painted, chosen, strict=True)
    features = np.vstack([_at(described[c.key], at, c.labels.shape[1:]) for c, at in pairs])
    targets = sampling.labels_at(painted, chosen) == STRUCTURE
    deviation = np.mean([d.float().std((1, 2)).numpy() for d in described.values()], axis=0) + 1e-6
    fit = LogisticRegression(C=_COST / len(targets), class_weight="balanced", max_iter=300)
    fit.fit(features / deviation, targets)
    weights = torch.tensor(fit.coef_[0] / deviation, dtype=torch.float32)
    results = []
    for crop in crops:
        coarse = torch.tensordot(weights, described[crop.key].float(), 1) + float(fit.intercept_[0])
        results.append(_resized(coarse[None], crop.labels.shape[1:]).numpy())
    # Regularised so strongly, it is never sure. The network should learn from sure answers.
    scale = 3 / (np.mean([np.abs(scores).mean() for scores in results]) + 1e-6)
    return [np.float32(scale) * scores for scores in results]


def _loaded(teacher: str) -> Any:
    disable_telemetry()
    from huggingface_hub import hf_hub_download
    from transformers import Dinov2Model
    from transformers.utils import logging

    if teacher != NAME and not os.path.isdir(teacher):  # noqa: PTH112
        advice = f"Give {NAME}, or a folder that holds {REPOSITORY}, {{}}."
        raise LinearsegError(with_option(f"There is no teacher '{teacher}'.", "teacher", advice))
    logging.disable_progress_bar()
    try:
        folder = teacher
        if teacher == NAME:
            # For a commit's hash, the client makes no request once it has the file.
            for file in ("config.json", "model.safetensors"):
                path = hf_hub_download(REPOSITORY, file, revision=REVISION)
                folder = os.path.dirname(path)  # noqa: PTH120
        model, report = Dinov2Model.from_pretrained(
            folder, use_safetensors=True, local_files_only=True, output_loading_info=True
        )
    except Exception as error:  # The hub's client, HTTP and safetensors each have their own.
        action = f"fetch {REPOSITORY} from Hugging Face" if teacher == NAME else f"read {teacher}"
        advice = (
            f"Without a network, download config.json and model.safetensors of {REPOSITORY} "
            "elsewhere, and give their folder {}."
        )
        raise LinearsegError(with_option(f"Cannot {action}.", "teacher", advice)) from error
    require(
        not report["missing_keys"] and model.config.patch_size == _PATCH,
        f"{teacher} does not hold a DINOv2 model.",
    )
    return model


def _imagenet_input(pixels: np.ndarray) -> torch.Tensor:
    """Return (3, Y, X) with ImageNet's normalisation, from standardised `pixels` (C, Y, X).

    Images have no common black and white, so 0 and 1 lie three deviations from the mean.
    """
    colours = pixels if len(pixels) == 3 else pixels.mean(axis=0, keepdims=True).repeat(3, 0)
    picture = np.clip(0.5 + colours / 6, 0, 1)
    return torch.tensor(((picture.T - _IMAGENET_MEAN) / _IMAGENET_DEVIATION).T, dtype=torch.float32)


@torch.no_grad()
def _described(model: Any, pixels: torch.Tensor) -> torch.Tensor:
    """Return DINOv2's features (features, rows, columns) of the squares of `pixels` (3, Y, X).

    They are two of its last layers, each the mean over the image and the image turned.
    """
    grid = tuple(max(2, round(length / _PATCH)) for length in pixels.shape[1:])
    image = _resized(pixels, tuple(_PATCH * n for n in grid))
    result = torch.zeros((2 * model.config.hidden_size, *grid), dtype=torch.float16)
    for window, turns in itertools.product(tiles(grid, _TILE**2, (_MARGIN, _MARGIN)), (0, 1)):
        outer, inner = surround(window, grid, (_MARGIN, _MARGIN), (1, 1))
        part = image[:, *(slice(_PATCH * s.start, _PATCH * s.stop) for s in outer)]
        part = part.rot90(turns, (1, 2))[None].to(model.device)
        layers = model(part, output_hidden_states=True).hidden_states
        tokens = torch.hstack([model.layernorm(layers[index][0, 1:]) for index in (-3, -1)])
        squares = tokens.T.unflatten(1, (part.shape[2] // _PATCH, -1)).rot90(-turns, (1, 2))
        result[:, *window] += squares[:, *inner].cpu() / 2
    return result


def _at(described: torch.Tensor, indices: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Interpolate the features (n, features) at flat `indices` of an image of that `shape`."""
    places = (np.column_stack(np.unravel_index(indices, shape)) + 0.5) / shape * 2 - 1
    grid = torch.tensor(places[None, None, :, ::-1].astype(np.float32))
    found = functional.grid_sample(described[None].float(), grid, "bilinear", "border", False)
    return found[0, :, 0].T.numpy()


def _resized(layers: torch.Tensor, shape: tuple[int, ...]) -> torch.Tensor:
    return functional.interpolate(layers[None], shape, mode="bilinear", antialias=True)[0]
