"""Running a U-Net with ONNX Runtime."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from ..runtime.parallel import CORES
from .onnx_graph import INPUT, Graph
from .unet import UNet

if TYPE_CHECKING:
    import onnxruntime

# Scores end at these log-odds, so that their 256 steps are fine ones.
_SUREST = 8.0


def run_unet(unet: UNet, maps: np.ndarray) -> np.ndarray:
    """(outputs, Y, X) from float32 (inputs, Y, X)."""
    _, height, width = maps.shape
    # No contrast, as beyond any edge. A mirror would turn a slope at the edge into a ridge.
    padded = np.pad(maps, ((0, 0), (0, -height % unet.stride), (0, -width % unet.stride)))
    return _session(unet).run(None, {INPUT: padded[None]})[0][0, :, :height, :width]


def in_eight_bits(unet: UNet, samples: Iterable[np.ndarray]) -> UNet:
    """With the `ranges` that its maps take on these inputs. It then runs twice as fast."""
    graph = Graph(replace(unet, ranges=()))
    session = _open(graph.model([*graph.rounded][1:]))
    ends = np.array(
        [
            [(own.min(), own.max()) for own in (maps, *session.run(None, {INPUT: maps[None]}))]
            for maps in samples
        ]
    )
    lows, highs = ends[..., 0].min(axis=0, initial=0), ends[..., 1].max(axis=0, initial=1e-3)
    for terms in graph.rectified:
        # Any lower, and the sum would be 0 all the same.
        kept, added = map([*graph.rounded].index, terms)
        lows[added] = max(lows[added], -highs[kept])
    ranges = [*map(tuple, np.c_[lows, highs][:-1].tolist()), (-_SUREST, _SUREST)]
    return replace(unet, ranges=tuple(ranges))


@lru_cache(4)
def _session(unet: UNet) -> "onnxruntime.InferenceSession":
    graph = Graph(unet)
    return _open(graph.model([graph.result]))


def _open(model: bytes) -> "onnxruntime.InferenceSession":
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES
    # Its idle threads would take the cores from the work on the next file.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_mem_pattern = False
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
