"""Running a U-Net with ONNX Runtime."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from ..runtime.parallel import CORES
from .unet import UNet, forward

if TYPE_CHECKING:
    import onnx
    import onnxruntime

_INPUT = "maps"


def run_unet(unet: UNet, maps: np.ndarray) -> np.ndarray:
    """(outputs, Y, X) from float32 (inputs, Y, X)."""
    _, height, width = maps.shape
    # No contrast, as beyond any edge. A mirror would turn a slope at the edge into a ridge.
    padded = np.pad(maps, ((0, 0), (0, -height % unet.stride), (0, -width % unet.stride)))
    return _session(unet).run(None, {_INPUT: padded[None]})[0][0, :, :height, :width]


@lru_cache(4)
def _session(unet: UNet) -> "onnxruntime.InferenceSession":
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES
    # Its idle threads would take the cores from the work between two runs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.enable_mem_pattern = False
    graph = onnx_model(unet).SerializeToString()
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def onnx_model(unet: UNet) -> "onnx.ModelProto":
    from onnx import TensorProto, helper, numpy_helper

    graph = _Graph(unet)
    result = forward(graph, _INPUT, unet.levels)
    proto = helper.make_graph(
        [
            helper.make_node(kind, inputs, [name], **more)
            for name, kind, inputs, more in graph.nodes
        ],
        "unet",
        [helper.make_tensor_value_info(_INPUT, TensorProto.FLOAT, [1, unet.inputs, "y", "x"])],
        [helper.make_tensor_value_info(result, TensorProto.FLOAT, None)],
        [numpy_helper.from_array(array, name) for name, array in graph.constants.items()],
    )
    return helper.make_model(proto, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)


class _Graph:
    """The `Operations` of a U-Net, on the names of tensors."""

    def __init__(self, unet: UNet) -> None:
        self._unet = unet
        self.nodes: list[tuple[str, str, list[str], dict]] = []
        self.constants: dict[str, np.ndarray] = {}

    def _node(self, kind: str, *inputs: str | np.ndarray, **attributes: object) -> str:
        name = f"node{len(self.nodes)}"
        names = [one if isinstance(one, str) else f"{name}_{i}" for i, one in enumerate(inputs)]
        self.constants |= {
            n: a for n, a in zip(names, inputs, strict=True) if not isinstance(a, str)
        }
        self.nodes.append((name, kind, names, attributes))
        return name

    def convolve(self, maps: str, layer: int, stride: int = 1) -> str:
        weight, bias = self._unet.weights[layer], self._unet.biases[layer]
        pads = [(weight.shape[2] - 1) // 2] * 4
        return self._node("Conv", maps, weight, bias, strides=[stride] * 2, pads=pads)

    def rectify(self, maps: str) -> str:
        return self._node("Relu", maps)

    def add(self, first: str, second: str) -> str:
        return self._node("Add", first, second)

    def double(self, maps: str) -> str:
        scales = np.array([1, 1, 2, 2], np.float32)
        rule = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return self._node("Resize", maps, "", scales, mode="nearest", **rule)

    def shuffle(self, maps: str) -> str:
        return self._node("DepthToSpace", maps, blocksize=2, mode="CRD")
