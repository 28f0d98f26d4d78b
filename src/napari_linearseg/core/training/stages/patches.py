"""Random patches of a network's inputs and targets, turned, zoomed and relit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...network.network import Network
from ...network.unet import PatchBatch
from ...preprocessing.model_input import Crop
from ...presets import DeepSettings
from ...runtime.compiled import compiled

_CENTRES = 20_000
# The deviations of the logarithm of the zoom, and of the gain.
_ZOOM, _GAIN = 0.15, 0.2
# Noise goes into so many of the first maps. Later ones show wide lines, other planes or colours.
_NOISY_MAPS = 2


@dataclass(frozen=True, eq=False)
class Targets:
    """What a network should give for a `crop`.

    `probability` is (outputs, Z, Y, X), and `weights` (Z, Y, X) is each pixel's weight in the loss.
    """

    crop: Crop
    probability: np.ndarray
    weights: np.ndarray


class _Source:
    """The inputs, weighted targets and weights of a crop as `layers`, on the network's grid."""

    def __init__(self, network: Network, targets: Targets, rng: np.random.Generator) -> None:
        weights = targets.weights.astype(np.float32)
        wanted = network.shrunk(np.stack([*targets.probability * weights, weights]))
        planes = network.maps(network.shrunk(targets.crop.pixels), range(len(weights)))
        maps = np.stack([plane.astype(np.float16) for plane in planes], axis=1)
        self.layers = np.concatenate([maps, wanted], dtype=np.float16)
        pools = [np.flatnonzero(wanted[-1] > 0), np.flatnonzero(wanted[0] > wanted[-1] / 2)]
        self.sizes = [len(pool) for pool in pools]
        self.centres = [rng.choice(pool, _CENTRES if len(pool) else 0) for pool in pools]


def batches(
    network: Network,
    targets: Sequence[Targets],
    noise: Sequence[Crop],
    settings: DeepSettings,
    rng: np.random.Generator,
) -> Iterator[PatchBatch]:
    """Yield endless batches of augmented square patches, on the grid of `network`.

    The share `settings.noise` comes from the `noise` crops, which have no structure. Of the rest,
    the share `settings.centred` lies near structure, and the others near any labelled pixel. Each
    is turned, flipped and relit at random, and half are also zoomed.
    """
    sources = [_Source(network, one, rng) for one in targets]
    blanks = (Targets(crop, np.zeros((1, *crop.valid.shape)), crop.valid) for crop in noise)
    empty = [_Source(network, blank, rng) for blank in blanks]
    longest = max(max(source.layers.shape[2:]) for source in sources)
    side = min(settings.side, longest + -longest % network.unet.stride)
    sizes = np.array([source.sizes for source in sources], float).T

    def patch() -> np.ndarray:
        if rng.random() < settings.noise and empty:
            source, kind = empty[rng.integers(len(empty))], 0
        else:
            kind = int(rng.random() < settings.centred and sizes[1].any())
            source = sources[rng.choice(len(sources), p=sizes[kind] / sizes[kind].sum())]
        z, *place = np.unravel_index(rng.choice(source.centres[kind]), source.layers.shape[1:])
        centre = np.add(place, rng.integers(-side // 3, side // 3 + 1, 2))
        extract = _warped if rng.random() < 0.5 else _cropped
        square = extract(source.layers[:, z], centre, side, rng)
        layers = np.rot90(square, int(rng.integers(4)), (1, 2))
        return _relit(layers[:, ::-1] if rng.random() < 0.5 else layers, network, rng)

    while True:
        layers = np.stack([patch() for _ in range(settings.batch)])
        maps, wanted, weights = np.split(layers, [network.unet.inputs, -1], axis=1)
        wanted = np.minimum(wanted / (weights + 1e-6), 1)
        yield PatchBatch(maps, wanted, weights.repeat(network.unet.outputs, axis=1))


def _cropped(plane: np.ndarray, centre: np.ndarray, side: int, _: object) -> np.ndarray:
    """Cut a square of `side` around `centre`, moved inside the plane if that is large enough."""
    y, x = np.maximum(np.minimum(centre - side // 2, np.subtract(plane.shape[1:], side)), 0)
    part = plane[:, y : y + side, x : x + side].astype(np.float32)
    return np.pad(part, ((0, 0), *((0, side - length) for length in part.shape[1:])))


def _warped(
    plane: np.ndarray, centre: np.ndarray, side: int, rng: np.random.Generator
) -> np.ndarray:
    """Cut a square at a random angle and a slight zoom. What lies beyond the plane is 0."""
    angle, zoom = rng.uniform(0, np.pi / 2), np.exp(rng.normal(0, _ZOOM))
    matrix = zoom * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    middle = np.array(plane.shape[1:]) // 2
    room = np.maximum(middle - side // 2, 0)
    centre, reach = np.clip(centre, middle - room, middle + room), int(0.71 * zoom * side) + 2
    y, x = np.maximum(centre - reach, 0)
    part = plane[:, y : centre[0] + reach, x : centre[1] + reach].astype(np.float32)
    offset = centre - (y, x) - matrix @ (side / 2, side / 2)
    return _bilinear(part, matrix, offset, side)


@compiled
def _bilinear(layers: np.ndarray, matrix: np.ndarray, offset: np.ndarray, side: int) -> np.ndarray:
    """Do SciPy's affine transform of each layer, for which SciPy itself is too slow."""
    count, height, width = layers.shape
    result = np.zeros((count, side, side), np.float32)
    for row in range(side):
        for column in range(side):
            y = matrix[0, 0] * row + matrix[0, 1] * column + offset[0]
            x = matrix[1, 0] * row + matrix[1, 1] * column + offset[1]
            if 0 <= y <= height - 1 and 0 <= x <= width - 1:
                top, left = int(y), int(x)
                bottom, right = min(top + 1, height - 1), min(left + 1, width - 1)
                across = x - left
                for index in range(count):
                    above, below = layers[index, top], layers[index, bottom]
                    upper = above[left] + across * (above[right] - above[left])
                    lower = below[left] + across * (below[right] - below[left])
                    result[index, row, column] = upper + (y - top) * (lower - upper)
    return result


def _relit(layers: np.ndarray, network: Network, rng: np.random.Generator) -> np.ndarray:
    """Change the gain, colour and noise of the inputs in `layers`, in place.

    The first map hardly depends on how much a line stands out from others, and the rest do.
    """
    colour_count = len(network.mix) if network.sees_colour else 0
    colours = slice(network.contrast.count, network.contrast.count + colour_count)
    maps = layers[: network.unet.inputs]
    layers[0] *= np.exp(rng.normal(0, _GAIN / 3))
    maps[1:] *= np.exp(rng.normal(0, _GAIN))
    layers[colours] += rng.normal(0, 0.15) + rng.normal(0, 0.05, (len(layers[colours]), 1, 1))
    if rng.random() < 0.3:
        noise = rng.uniform(0, 0.3) * rng.standard_normal(layers.shape[1:], np.float32)
        for layer in layers[:_NOISY_MAPS]:
            layer += noise * layer.std()
    return layers
