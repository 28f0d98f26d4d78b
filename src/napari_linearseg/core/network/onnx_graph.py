"""A U-Net as the bytes of an ONNX model.

They are written here because importing the `onnx` package takes longer than segmenting a few
images. Fields are numbered as in onnx.proto.
"""

import numpy as np

from .unet import UNet, forward

INPUT = "maps"
_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6}
# Weights get 7 bits, or sums would overflow on processors that have only AVX2.
_MOST_WEIGHT = 63


class Graph:
    """The `Operations` of a U-Net, on the names of tensors.

    `rounded` are those that are held in 8 bits if the network has `ranges`, in the same order.
    """

    def __init__(self, unet: UNet) -> None:
        self._unet, self._nodes, self._constants = unet, list[bytes](), list[bytes]()
        self.rounded: dict[str, tuple] = {}
        self._sums: dict[str, tuple[str, str]] = {}
        # The two terms of each sum that is rectified.
        self.rectified: list[tuple[str, str]] = []
        self.result = forward(self, INPUT, unet.levels)

    def model(self, outputs: list[str]) -> bytes:
        sides = [
            _message((1, 1)),
            _message((1, self._unet.inputs)),
            _message((2, "y")),
            _message((2, "x")),
        ]

        def tensor(name: str, *shape: tuple[int, bytes]) -> bytes:
            return _message((1, name), (2, _message((1, _message((1, _TYPES["float32"]), *shape)))))

        graph = _message(
            *((1, node) for node in self._nodes),
            (2, "unet"),
            *((5, constant) for constant in self._constants),
            (11, tensor(INPUT, (2, _message(*((1, side) for side in sides))))),
            *((12, tensor(name)) for name in outputs),
        )
        return _message((1, 7), (7, graph), (8, _message((2, 13))))

    def convolve(self, maps: str, layer: int, stride: int = 1) -> str:
        weight, bias = self._unet.weights[layer], self._unet.biases[layer]
        pads, source = [(weight.shape[2] - 1) // 2] * 4, self._read(maps)
        parameters: list = [weight, bias]
        if self._unet.ranges:
            steps = np.maximum(np.abs(weight).max(axis=(1, 2, 3)) / _MOST_WEIGHT, np.float32(1e-6))
            parameters = [
                self._restored(weight, steps, np.int8),
                self._restored(bias, steps * self.rounded[maps][1], np.int32),
            ]
        return self._node("Conv", source, *parameters, strides=[stride] * 2, pads=pads)

    def rectify(self, maps: str) -> str:
        self.rectified += [self._sums[maps]] if maps in self._sums else []
        return self._node("Relu", maps)

    def add(self, first: str, second: str) -> str:
        name = self._node("Add", self._read(first), self._read(second))
        self._sums[name] = first, second
        return name

    def double(self, maps: str) -> str:
        scales = np.array([1, 1, 2, 2], np.float32)
        rule = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return self._node("Resize", self._read(maps), "", scales, mode="nearest", **rule)

    def shuffle(self, maps: str) -> str:
        return self._node("DepthToSpace", self._read(maps), blocksize=2, mode="CRD")

    def _read(self, maps: str) -> str:
        """Through 8 bits and back. ONNX Runtime makes integer layers of what lies between such."""
        if not self._unet.ranges:
            self.rounded[maps] = ()
            return maps
        if maps not in self.rounded:
            low, high = self._unet.ranges[len(self.rounded)]
            step = np.array((high - low) / 255, np.float32)
            zero = np.array(round(-low / float(step)), np.uint8)
            self.rounded[maps] = self._node("QuantizeLinear", maps, step, zero), step, zero
        return self._node("DequantizeLinear", *self.rounded[maps])

    def _restored(self, values: np.ndarray, steps: np.ndarray, kind: type) -> str:
        """With a step for each output channel."""
        whole = np.clip(np.rint(values.T / steps).T, -(2**30), 2**30).astype(kind)
        return self._node("DequantizeLinear", whole, steps, np.zeros(len(steps), kind), axis=0)

    def _node(
        self, kind: str, *inputs: str | np.ndarray, **attributes: int | str | list[int]
    ) -> str:
        name = f"node{len(self._nodes)}"
        names = [one if isinstance(one, str) else f"{name}_{i}" for i, one in enumerate(inputs)]
        for own, array in zip(names, inputs, strict=True):
            if not isinstance(array, str):
                content = array.astype(array.dtype.newbyteorder("<")).tobytes()
                shape = ((1, length) for length in array.shape)
                self._constants.append(
                    _message(*shape, (2, _TYPES[array.dtype.name]), (8, own), (9, content))
                )
        settings = ((5, _attribute(*item)) for item in attributes.items())
        self._nodes.append(_message(*((1, own) for own in names), (2, name), (4, kind), *settings))
        return name


def _attribute(name: str, value: int | str | list[int]) -> bytes:
    if isinstance(value, list):
        return _message((1, name), *((8, one) for one in value), (20, 7))
    return _message(
        (1, name), *(((3, value), (20, 2)) if isinstance(value, int) else ((4, value), (20, 3)))
    )


def _message(*fields: tuple[int, int | str | bytes]) -> bytes:
    """In the wire format of Protocol Buffers."""
    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts += [_varint(number << 3), _varint(value)]
        else:
            content = value.encode() if isinstance(value, str) else value
            parts += [_varint(number << 3 | 2), _varint(len(content)), content]
    return b"".join(parts)


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)
