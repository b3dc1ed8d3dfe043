"""Bert2Bert for CTranslate2, which can run its layers but has no converter for it."""

from typing import Any

import torch
from ctranslate2.converters import Converter  # type: ignore[import-untyped]
from ctranslate2.specs import common_spec, transformer_spec  # type: ignore[import-untyped]
from transformers import EncoderDecoderModel

from synthcore.contracts import ResourceError

# The published vocabulary has these, while its tokenizer's settings name BERT's usual ones.
SPECIAL_TOKENS = {
    "pad_token": "<pad>",
    "bos_token": "<s>",
    "eos_token": "</s>",
    "unk_token": "<unk>",
}


def is_bert2bert(config: Any) -> bool:
    """Whether both halves of a model are BERTs made for generation."""
    return config.model_type == "encoder-decoder" and all(
        (half.model_type, half.hidden_act) == ("bert-generation", "gelu")
        for half in (config.encoder, config.decoder)
    )


class Bert2BertConverter(Converter):  # type: ignore[misc]
    """Maps a checkpoint onto a post-norm transformer with learned positions."""

    def __init__(self, name: str, tokenizer: Any) -> None:
        self._name = name
        self._tokenizer = tokenizer

    @torch.no_grad()
    def _load(self) -> Any:
        loaded: Any = EncoderDecoderModel.from_pretrained(self._name, output_loading_info=True)
        model, report = loaded
        if missing := sorted(report["missing_keys"]):
            raise ResourceError(
                f"The model {self._name!r} lacks {len(missing)} weights, such as {missing[0]}. "
                "Name a complete checkpoint."
            )
        encoder, decoder = model.encoder, model.decoder.bert
        spec = transformer_spec.TransformerSpec.from_config(
            (encoder.config.num_hidden_layers, decoder.config.num_hidden_layers),
            encoder.config.num_attention_heads,
            pre_norm=False,
            activation=common_spec.Activation.GELU,
            layernorm_embedding=True,
        )
        _set_stack(spec.encoder, spec.encoder.embeddings[0], encoder)
        _set_stack(spec.decoder, spec.decoder.embeddings, decoder)
        _set_linear(spec.decoder.projection, model.decoder.get_output_embeddings())

        # The tokenizer appends BERT's special tokens, for which the model has no rows.
        tokens = self._tokenizer.convert_ids_to_tokens(range(decoder.config.vocab_size))
        spec.register_source_vocabulary(tokens)
        spec.register_target_vocabulary(tokens)
        starts = (
            model.generation_config.decoder_start_token_id,
            model.generation_config.bos_token_id,
            self._tokenizer.bos_token_id,
        )
        spec.config.decoder_start_token = tokens[next(i for i in starts if i is not None)]
        spec.config.layer_norm_epsilon = decoder.config.layer_norm_eps
        return spec


def _set_stack(spec: Any, embeddings: Any, bert: Any) -> None:
    spec.scale_embeddings = False
    embeddings.weight = bert.embeddings.word_embeddings.weight
    spec.position_encodings.encodings = bert.embeddings.position_embeddings.weight
    _set_norm(spec.layernorm_embedding, bert.embeddings.LayerNorm)
    for layer_spec, layer in zip(spec.layer, bert.encoder.layer, strict=True):
        _set_attention(layer_spec.self_attention, layer.attention, [("query", "key", "value")])
        if bert.config.add_cross_attention:
            _set_attention(
                layer_spec.attention, layer.crossattention, [("query",), ("key", "value")]
            )
        _set_linear(layer_spec.ffn.linear_0, layer.intermediate.dense)
        _set_linear(layer_spec.ffn.linear_1, layer.output.dense)
        _set_norm(layer_spec.ffn.layer_norm, layer.output.LayerNorm)


def _set_attention(spec: Any, attention: Any, fused: list[tuple[str, ...]]) -> None:
    for linear, names in zip(spec.linear[:-1], fused, strict=True):
        parts = [getattr(attention.self, name) for name in names]
        linear.weight = torch.cat([part.weight for part in parts])
        linear.bias = torch.cat([part.bias for part in parts])
    _set_linear(spec.linear[-1], attention.output.dense)
    _set_norm(spec.layer_norm, attention.output.LayerNorm)


def _set_linear(spec: Any, linear: Any) -> None:
    spec.weight, spec.bias = linear.weight, linear.bias


def _set_norm(spec: Any, norm: Any) -> None:
    spec.gamma, spec.beta = norm.weight, norm.bias
