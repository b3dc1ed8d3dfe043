"""From a checkpoint's config.json and safetensors file to an int8 ONNX file."""

from pathlib import Path
from typing import Any

from synthcore.contracts import Floats
from synthcore.onnx.reading import Readout

VERSION = 1
"""The version of the graphs. Increase it when their results change, as it keys the cache."""
REQUIREMENT = (
    "a BERT, RoBERTa, XLM-RoBERTa, DistilBERT or MPNet model (for `question`, Flan-T5) that has "
    "model.safetensors and tokenizer.json, and under two billion weights"
)
BERT_FAMILY = ("bert", "roberta", "xlm-roberta", "distilbert", "mpnet")

_MOST_WEIGHTS = 2 * 10**9
"""An ONNX file holds a byte for each weight, and protobuf cannot write a file of 2 GiB."""


def convertible(config: dict[str, Any], readout: Readout) -> bool:
    """Whether `convert` knows the architecture that `config` describes, and it fits in a file."""
    return _known(config, readout) and _weight_count(config) < _MOST_WEIGHTS


def _known(config: dict[str, Any], readout: Readout) -> bool:
    if readout.kind == "answer":
        return (config.get("model_type"), config.get("feed_forward_proj")) == ("t5", "gated-gelu")
    return (
        readout.kind != "modules"
        and config.get("model_type") in BERT_FAMILY
        and config.get("hidden_act", config.get("activation", "gelu")) == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
        and not {"auto_map", "quantization_config", "transformers_weights"} & set(config)
    )


def _weight_count(config: dict[str, Any]) -> int:
    """Count the weights of the embeddings and the matrices, which are nearly all of them."""
    if config["model_type"] == "t5":
        width, layers = config["d_model"], config["num_layers"]
        attention, feed_forward = config["num_heads"] * config["d_kv"], 3 * config["d_ff"]
        columns = layers * (4 * attention + feed_forward)
        columns += (config.get("num_decoder_layers") or layers) * (6 * attention + feed_forward)
    else:
        width = config.get("hidden_size") or config["dim"]
        layers = config.get("num_hidden_layers") or config["n_layers"]
        feed_forward = 2 * (config.get("intermediate_size") or config["hidden_dim"])
        columns = layers * (4 * width + feed_forward)
    return int(width * (config["vocab_size"] + columns))


def window(config: dict[str, Any]) -> int:
    """The most tokens that a convertible model can read at once."""
    return int(config.get("max_position_embeddings", 512) - first_position(config))


def first_position(config: dict[str, Any]) -> int:
    """Return the first position id. RoBERTa and MPNet start after the padding token's id."""
    if config["model_type"] == "mpnet":
        return 2
    return config.get("pad_token_id", 1) + 1 if config["model_type"].endswith("roberta") else 0


def convert(config: dict[str, Any], weights: Path, readout: Readout) -> bytes:
    """The ONNX file that computes `readout`. Raises ValueError if a weight is missing."""
    from safetensors import safe_open

    from synthcore.onnx import bert, t5

    with safe_open(weights, "numpy") as file:
        stored = {_plain_name(name): name for name in file.keys()}  # noqa: SIM118

        def read(name: str) -> Floats:
            if name not in stored:
                raise ValueError(f"it has no trained weights for {name}")
            tensor: Floats = file.get_tensor(stored[name]).astype("float32", copy=False)
            return tensor

        if readout.kind == "answer":
            return t5.build(config, read, readout, window(config))
        return bert.build(config, read, readout, first_position(config))


def _plain_name(name: str) -> str:
    """A weight's name without the task model's prefix, and in today's spelling."""
    for prefix in ("bert.", "roberta.", "distilbert.", "mpnet."):
        name = name.removeprefix(prefix)
    return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")
