"""Training the starter network on, from truth or from another model's masks."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from itertools import islice

import numpy as np

from ...data.drawings import STRUCTURE
from ...errors import require
from ...filters.bank import Bank, LearningProgress
from ...model.stages import NetworkStage
from ...network.inference import in_eight_bits
from ...network.network import Network
from ...network.unet import UNet
from ...preprocessing.model_input import Crop
from ...presets import Preset
from ..noise import noise_crops
from ..starter_view import starter_for
from ..trainer import Fit, Training
from .patches import Targets, batches

INSTALL = 'pip install "napari-linearseg[deep]"'
# The ranges of a network's maps are taken on this many batches.
_RANGE_BATCHES = 16


def check_deep(preset: Preset) -> None:
    """Raise a `LinearsegError` unless the preset's packages and its device are there."""
    for name, package in (
        ("PyTorch", "torch"),
        ("Transformers", preset.teacher and "transformers"),
    ):
        require(
            not package or find_spec(package),
            f"The preset '{preset.name}' needs {name}. Install it with: {INSTALL}",
        )
    from ...network.fitting import device_named

    device_named(preset.device)


def train_network_stage(training: Training) -> Fit:
    """Train the network on dense labels, in which what strokes decided counts for more.

    Its loss makes one half the best threshold, so no labels are held out to choose one.
    """
    settings, crops = training.preset.deep, training.data.labelled
    assert settings is not None
    decided = sum(np.count_nonzero(pixels) for pixels in training.corrected.values())
    structure = sum(np.count_nonzero(crop.labels == STRUCTURE) for crop in crops)
    # Large corrections must not outweigh all the structure, or that would be unlearned.
    stroke_weight = np.clip(structure / max(decided, 1), 1, settings.stroke_weight)
    targets = []
    for crop in crops:
        emphasis = np.where(training.corrected.get(crop.key, False), stroke_weight, 1)
        weights = (crop.labels > 0) * emphasis.astype(np.float32)
        targets.append(Targets(crop, crop.labels[None] == STRUCTURE, weights))
    start = _start(training, crops)
    has_truth = any(crop.key not in training.corrected for crop in crops)
    most = settings.steps if has_truth else settings.stroke_steps
    pixels = sum(int(np.count_nonzero(one.weights)) for one in targets)
    network, bank = fine_tune(training, start, targets, _noise(training, start), most, pixels)
    return Fit((NetworkStage(network),), 0.5, bank)


def fine_tune(
    training: Training,
    network: Network,
    targets: Sequence[Targets],
    noise: Sequence[Crop],
    most_steps: int,
    pixels: int,
    task: str = "Training the network",
) -> tuple[Network, Bank]:
    """Train `network` on, and return it with its first layer as a bank.

    It takes `most_steps` times the effort, or fewer if few `pixels` are labelled.
    """
    from ...network.fitting import device_named, fit_unet

    preset, settings, losses = training.preset, training.preset.deep, list[float]()
    assert settings is not None
    passes = settings.epochs * pixels / settings.batch / settings.side**2
    steps = max(1, round(preset.effort * np.clip(passes, most_steps / 4, most_steps)))

    def report(step: int, loss: float, unet: UNet) -> None:
        losses.append(loss)
        training.progress(LearningProgress(task, step, steps, _first_layer(unet, losses)))

    drawn = batches(network, targets, noise, settings, training.rng)
    unet = fit_unet(
        network.unet,
        drawn,
        steps=steps,
        rate=settings.rate,
        decay=settings.decay,
        device=device_named(preset.device),
        report=report,
    )
    samples = list(islice(drawn, _RANGE_BATCHES))
    return replace(network, unet=in_eight_bits(unet, samples)), _first_layer(unet, losses)


def _noise(training: Training, network: Network) -> list[Crop]:
    """Make many large fields of noise at the network's scales. It would learn a few by heart."""
    layout, rule = training.data.layout, training.data.normalisation
    blurs = 0, *np.geomspace(0.7, 7 << network.halvings, 13).tolist()
    size = 3 << min(network.halvings, 1)
    return noise_crops(layout.input_count, layout.ndim == 3, rule, size, blurs)


def _start(training: Training, crops: Sequence[Crop]) -> Network:
    """Take the earlier model's network, or else the starter with inputs for colour."""
    earlier, layout, settings = training.earlier, training.data.layout, training.preset.deep
    assert settings is not None
    if earlier is not None and isinstance(stage := earlier.stages[0], NetworkStage):
        return stage.summed
    outputs = training.starter.starter_outputs
    assert outputs is not None
    # These shares are for lines of any width, drawn as wide as they are.
    start = starter_for(training, crops).mixing_outputs(np.array([outputs.shares()]))
    if not settings.is_pretrained:
        unet = UNet.random(start.unet.inputs, start.unet.widths, 1, training.rng)
        start = replace(start, unet=unet)
    return start.seeing_colour(start.mix) if layout.input_count > 1 else start


def _first_layer(unet: UNet, losses: list[float]) -> Bank:
    """Make a bank to show of the network's filters on its first map, padded to an odd side."""
    return Bank(np.pad(unet.weights[0][:, :1], ((0, 0), (0, 0), (0, 1), (0, 1))), tuple(losses))
