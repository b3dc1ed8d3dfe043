"""Building an ONNX graph whose matrix products run in int8. It uses standard operators only."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from synthcore.contracts import Floats

Weights: TypeAlias = Callable[[str], Floats]
"""Gives a checkpoint's tensor by name, or raises KeyError."""

INPUT, OUTPUT = "input_ids", "output"
_OPSET, _IR_VERSION = 20, 9
_PEAK = 127
_WEIGHT_PEAK = 64
"""The largest quantised weight. Larger ones would overflow 16-bit sums on x86 without VNNI.

ONNX Runtime has a switch against that, but it halves the speed on other processors too.
"""
_ZERO = np.uint8(128)
_TINY = np.float32(1e-20)


class Quantized(NamedTuple):
    """States in 8 bits, with a row for each token of each text."""

    values: str
    scales: str
    """The scale of each row."""
    shape: str
    """The shape that turns such rows back into states."""


class Graph:
    """Maps `input_ids`, a batch of texts of one length with no padding, to a row for each text.

    Values are named by strings. States have the shape (texts, tokens, width).
    """

    def __init__(self) -> None:
        # The model is built in place, since `make_graph` and `make_model` each copy every weight.
        opsets = [helper.make_opsetid("", _OPSET)]
        inputs = [helper.make_tensor_value_info(INPUT, TensorProto.INT64, ["texts", "tokens"])]
        outputs = [helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, ["texts", "features"])]
        empty = helper.make_graph([], "synthcore", inputs, outputs)
        self._model = helper.make_model(empty, opset_imports=opsets, ir_version=_IR_VERSION)
        self._nodes, self._constants = self._model.graph.node, self._model.graph.initializer

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add an operator and return its output. An input that is not a name becomes a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], output, **attributes))
        return output

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self._constants)}"
        array = np.float32(value) if isinstance(value, float) else value
        self._constants.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def positions(self) -> str:
        """0, 1, 2 and so on, for each token of a text."""
        return self.op("Range", 0, self.op("Gather", self.op("Shape", INPUT), 1), 1)

    def embed(self, table: Floats) -> str:
        """Each token's row of `table`, which is stored in int8."""
        rows, scales = _quantize(table, _PEAK)
        found = self.op("Cast", self.op("Gather", rows, INPUT), to=TensorProto.FLOAT)
        return self.op("Mul", found, self.op("Gather", scales, INPUT))

    def distance_bias(self, table: Floats, window: int, farthest: int = 128) -> str:
        """Each head's attention bias for each pair of tokens, as in T5 and MPNet.

        `table` has a row for each bucket of distances. Near ones have a bucket each, and those up
        to `farthest` share buckets on a log scale.
        """
        distances, side = np.arange(1 - window, window), len(table) // 2
        exact, size = side // 2, np.abs(distances)
        spread = np.log(np.maximum(size, exact) / exact) / np.log(farthest / exact) * (side - exact)
        shared = np.minimum(exact + (spread + 1e-6).astype(int), side - 1)
        biases = table[np.where(size < exact, size, shared) + side * (distances > 0)].T
        places = self.positions()
        between = self.op("Sub", places, self.op("Unsqueeze", places, [1]))
        return self.op("Gather", biases, self.op("Add", between, window - 1), axis=1)

    def quantize(self, states: str) -> Quantized:
        """Quantise states to 8 bits for `linear`.

        Each token has its own scale. One scale for the batch, as in ONNX Runtime's
        `quantize_dynamic`, would make a text's result depend on the texts beside it.
        """
        rows = self.op("Flatten", states, axis=2)
        peaks = self.op("ReduceMax", self.op("Abs", rows), [1], keepdims=0)
        scales = self.op("Add", self.op("Mul", peaks, 1 / _PEAK), _TINY)
        zeros = self.op("Expand", _ZERO, self.op("Shape", scales))
        return Quantized(
            self.op("QuantizeLinear", rows, scales, zeros, axis=0),
            self.op("Unsqueeze", scales, [1]),
            self.op("Concat", self.op("Shape", states, end=2), [-1], axis=0),
        )

    def linear(self, states: Quantized, weight: Floats, bias: "Floats | None" = None) -> str:
        """`states @ weight.T + bias`, with a scale for each row of `weight`."""
        rows, scales = _quantize(weight, _WEIGHT_PEAK)
        sums = self.op("MatMulInteger", states.values, rows.T, _ZERO)
        product = self.op("Mul", self.op("Cast", sums, to=TensorProto.FLOAT), scales[:, 0])
        product = self.op("Mul", product, states.scales)
        # Adding the bias before the reshape keeps it out of ONNX Runtime's slower fused GELU.
        product = product if bias is None else self.op("Add", product, bias)
        return self.op("Reshape", product, states.shape)

    def fine_linear(self, states: str, weight: Floats) -> str:
        """`linear` for texts of one token, in about 16 bits: a second row holds the remainder."""
        values, scales, shape = self.quantize(states)
        restored = self.op("Mul", self.op("DequantizeLinear", values, 1.0, _ZERO), scales)
        remainder = self.op("Sub", states, self.op("Reshape", restored, shape))
        both = self.op("Concat", states, remainder, axis=1)
        return self.op("ReduceSum", self.linear(self.quantize(both), weight), [1])

    def attend(self, query: str, key: str, value: str, heads: int, bias: str | None = None) -> str:
        """Multi-head attention, with no scaling of the scores."""

        def split(states: str, order: list[int]) -> str:
            return self.op("Transpose", self.op("Reshape", states, [0, 0, heads, -1]), perm=order)

        scores = self.op("MatMul", split(query, [0, 2, 1, 3]), split(key, [0, 2, 3, 1]))
        shares = self.op("Softmax", scores if bias is None else self.op("Add", scores, bias))
        mixed = self.op("MatMul", shares, split(value, [0, 2, 1, 3]))
        return self.op("Reshape", self.op("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, -1])

    def pool(self, states: str, pooling: str) -> str:
        """One row for each text: the `mean` of its tokens, or the `first` or `last` one."""
        if pooling == "mean":
            return self.op("ReduceMean", states, [1], keepdims=0)
        return self.op("Gather", states, 0 if pooling == "first" else -1, axis=1)

    def serialize(self, outputs: list[str]) -> bytes:
        """The ONNX file, whose output is `outputs` side by side."""
        self._nodes.append(helper.make_node("Concat", outputs, [OUTPUT], axis=1))
        content: bytes = self._model.SerializeToString()
        return content


def _quantize(matrix: Floats, peak: int) -> tuple[Any, Floats]:
    """Each row as int8 within `peak`, and the column of scales that restores them."""
    peaks = np.maximum(matrix.max(axis=1, keepdims=True), -matrix.min(axis=1, keepdims=True))
    scales = peaks / np.float32(peak) + _TINY
    steps = matrix / scales
    return np.rint(steps, out=steps).astype(np.int8), scales
