"""The graph of Flan-T5: its encoder, and its decoder as far as the first token of an answer."""

from collections.abc import Callable
from typing import Any

from synthcore.contracts import Floats
from synthcore.onnx.graph import Graph, Weights
from synthcore.onnx.reading import Readout


def build(config: dict[str, Any], weights: Weights, readout: Readout, window: int) -> bytes:
    """The ONNX file that computes `readout`, for texts of up to `window` tokens."""
    t5 = _T5(config, weights)
    states = t5.decode(t5.encode(window))
    return t5.graph.serialize(
        [t5.graph.pool(t5.scaled(states[i]), "first") for i, _ in readout.pools(len(states))]
    )


class _T5:
    def __init__(self, config: dict[str, Any], weights: Weights) -> None:
        self.graph, self._config, self._weights = Graph(), config, weights

    def encode(self, window: int) -> str:
        graph = self.graph
        table = self._weight("encoder.block.0.layer.0.SelfAttention", "relative_attention_bias")
        farthest = self._config.get("relative_attention_max_distance", 128)
        bias = graph.distance_bias(table, window, farthest)
        states = graph.embed(self._weights("shared.weight"))
        for number in range(self._config["num_layers"]):
            layer = f"encoder.block.{number}.layer"
            attention, inputs = (
                f"{layer}.0.SelfAttention",
                self._norm(states, f"{layer}.0.layer_norm"),
            )
            query, key, value = self._project(inputs, attention, "q", "k", "v")
            mixed = graph.attend(query, key, value, self._config["num_heads"], bias)
            states = graph.op("Add", states, *self._project(mixed, attention, "o"))
            states = self._feed_forward(states, f"{layer}.1", self._project)
        return self._norm(states, "encoder.final_layer_norm")

    def decode(self, encoded: str) -> list[str]:
        """The decoder's hidden states at its start token, as transformers lists them."""
        graph, project = self.graph, self._project_finely
        start = self._weights("shared.weight")[self._config.get("decoder_start_token_id", 0)]
        found, memory = [graph.op("Identity", start[None, None])], graph.quantize(encoded)
        for number in range(self._config.get("num_decoder_layers") or self._config["num_layers"]):
            layer, states = f"decoder.block.{number}.layer", found[-1]
            attention, cross = f"{layer}.0.SelfAttention", f"{layer}.1.EncDecAttention"
            # A lone token attends only to itself, so it gets its own value.
            [value] = project(self._norm(states, f"{layer}.0.layer_norm"), attention, "v")
            states = graph.op("Add", states, *project(value, attention, "o"))
            [query] = project(self._norm(states, f"{layer}.1.layer_norm"), cross, "q")
            key, value = (graph.linear(memory, self._weight(cross, part)) for part in "kv")
            mixed = graph.attend(query, key, value, self._config["num_heads"])
            states = graph.op("Add", states, *project(mixed, cross, "o"))
            found.append(self._feed_forward(states, f"{layer}.2", project))
        return [*found[:-1], self._norm(found[-1], "decoder.final_layer_norm")]

    def scaled(self, states: str) -> str:
        """Each token's state with a root mean square of 1."""
        graph = self.graph
        squares = graph.op("ReduceMean", graph.op("Mul", states, states), [-1])
        floored = graph.op("Add", squares, self._config.get("layer_norm_epsilon", 1e-6))
        return graph.op("Div", states, graph.op("Sqrt", floored))

    def _feed_forward(self, states: str, layer: str, project: Callable[..., list[str]]) -> str:
        graph, name = self.graph, f"{layer}.DenseReluDense"
        gate, wide = project(self._norm(states, f"{layer}.layer_norm"), name, "wi_0", "wi_1")
        wide = graph.op("Mul", graph.op("Gelu", gate, approximate="tanh"), wide)
        return graph.op("Add", states, *project(wide, name, "wo"))

    def _project(self, states: str, name: str, *parts: str) -> list[str]:
        inputs = self.graph.quantize(states)
        return [self.graph.linear(inputs, self._weight(name, part)) for part in parts]

    def _project_finely(self, states: str, name: str, *parts: str) -> list[str]:
        """Project in about 16 bits, since the decoder's outliers make 8 bits too noisy."""
        return [self.graph.fine_linear(states, self._weight(name, part)) for part in parts]

    def _norm(self, states: str, name: str) -> str:
        return self.graph.op("Mul", self.scaled(states), self._weights(f"{name}.weight"))

    def _weight(self, name: str, part: str) -> Floats:
        return self._weights(f"{name}.{part}.weight")
