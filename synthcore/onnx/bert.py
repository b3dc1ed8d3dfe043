"""The graph of BERT, RoBERTa, XLM-RoBERTa, DistilBERT and MPNet."""

from typing import Any

from synthcore.onnx.graph import Graph, Quantized, Weights
from synthcore.onnx.reading import Readout

_BERT = {
    "layer": "encoder.layer",
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "mix": "attention.output.dense",
    "mix_norm": "attention.output.LayerNorm",
    "widen": "intermediate.dense",
    "narrow": "output.dense",
    "narrow_norm": "output.LayerNorm",
}
_DISTILBERT = {
    "layer": "transformer.layer",
    "query": "attention.q_lin",
    "key": "attention.k_lin",
    "value": "attention.v_lin",
    "mix": "attention.out_lin",
    "mix_norm": "sa_layer_norm",
    "widen": "ffn.lin1",
    "narrow": "ffn.lin2",
    "narrow_norm": "output_layer_norm",
}
_MPNET = _BERT | {
    "query": "attention.attn.q",
    "key": "attention.attn.k",
    "value": "attention.attn.v",
    "mix": "attention.attn.o",
    "mix_norm": "attention.LayerNorm",
}
_PARTS = {"distilbert": _DISTILBERT, "mpnet": _MPNET}
_HEADS = {
    "bert": ("pooler.dense", "Tanh", "classifier"),
    "distilbert": ("pre_classifier", "Relu", "classifier"),
    "mpnet": ("classifier.dense", "Tanh", "classifier.out_proj"),
    "roberta": ("classifier.dense", "Tanh", "classifier.out_proj"),
    "xlm-roberta": ("classifier.dense", "Tanh", "classifier.out_proj"),
}


def build(config: dict[str, Any], weights: Weights, readout: Readout, first_position: int) -> bytes:
    """The ONNX file that computes `readout`."""
    bert = _Bert(config, weights)
    graph, states = bert.graph, [bert.embeddings(first_position)]
    for layer in range(config.get("num_hidden_layers") or config["n_layers"]):
        states.append(bert.layer(states[-1], layer))
    if readout.kind == "logits":
        return graph.serialize([bert.head(graph.pool(states[-1], "first"))])
    return graph.serialize([graph.pool(states[i], how) for i, how in readout.pools(len(states))])


class _Bert:
    def __init__(self, config: dict[str, Any], weights: Weights) -> None:
        self.graph, self._config, self._weights = Graph(), config, weights
        self._kind, self._bias = config["model_type"], None
        if self._kind == "mpnet":
            table = weights("encoder.relative_attention_bias.weight")
            self._bias = self.graph.distance_bias(table, config["max_position_embeddings"])

    def embeddings(self, first_position: int) -> str:
        graph, weights = self.graph, self._weights
        places = weights("embeddings.position_embeddings.weight")[first_position:]
        if self._kind not in ("distilbert", "mpnet"):
            places = places + weights("embeddings.token_type_embeddings.weight")[0]
        words = graph.embed(weights("embeddings.word_embeddings.weight"))
        return self._norm(
            words, graph.op("Gather", places, graph.positions()), "embeddings.LayerNorm"
        )

    def layer(self, states: str, number: int) -> str:
        graph, parts = self.graph, _PARTS.get(self._kind, _BERT)
        names = {part: f"{parts['layer']}.{number}.{name}" for part, name in parts.items()}
        heads = self._config.get("num_attention_heads") or self._config["n_heads"]
        width = self._config.get("hidden_size") or self._config["dim"]

        def linear(inputs: Quantized, part: str, factor: float = 1) -> str:
            weight, bias = (self._weights(f"{names[part]}.{end}") for end in ("weight", "bias"))
            return graph.linear(inputs, weight if factor == 1 else weight * factor, bias * factor)

        inputs = graph.quantize(states)
        query = linear(inputs, "query", (heads / width) ** 0.5)
        key, value = linear(inputs, "key"), linear(inputs, "value")
        mixed = graph.attend(query, key, value, heads, self._bias)
        states = self._norm(linear(graph.quantize(mixed), "mix"), states, names["mix_norm"])
        wide = graph.op("Gelu", linear(graph.quantize(states), "widen"))
        return self._norm(linear(graph.quantize(wide), "narrow"), states, names["narrow_norm"])

    def head(self, first: str) -> str:
        """A classifier's logits. The head is small, so it stays in fp32."""
        graph, (hidden, activation, output) = self.graph, _HEADS[self._kind]

        def dense(inputs: str, name: str) -> str:
            product = graph.op("MatMul", inputs, self._weights(f"{name}.weight").T)
            return graph.op("Add", product, self._weights(f"{name}.bias"))

        return dense(graph.op(activation, dense(first, hidden)), output)

    def _norm(self, states: str, added: str, name: str) -> str:
        return self.graph.op(
            "LayerNormalization",
            self.graph.op("Add", states, added),
            self._weights(f"{name}.weight"),
            self._weights(f"{name}.bias"),
            epsilon=self._config.get("layer_norm_eps", 1e-12),
        )
