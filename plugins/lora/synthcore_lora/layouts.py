"""The names that each architecture with a packed forward pass gives to its layers."""

from collections.abc import Callable
from typing import Any

import torch
from attrs import frozen
from torch import Tensor, nn

from synthcore_lora.checkpoint import Model


@frozen
class Block:
    """One encoder layer that normalises after each residual sum."""

    query: nn.Module
    key: nn.Module
    value: nn.Module
    attention_dropout: nn.Dropout
    mix: nn.Module
    mix_dropout: nn.Module
    mix_norm: Callable[[Tensor], Tensor]
    widen: nn.Module
    activation: nn.Module
    narrow: nn.Module
    narrow_dropout: nn.Module
    narrow_norm: Callable[[Tensor], Tensor]


@frozen
class Layout:
    """`embed` takes ids and positions; `head` takes each text's first state and gives logits."""

    embed: Callable[[Tensor, Tensor], Tensor]
    blocks: list[Block]
    head: Callable[[Tensor], Tensor]


def _distilbert_block(layer: Any) -> Block:
    return Block(
        query=layer.attention.q_lin,
        key=layer.attention.k_lin,
        value=layer.attention.v_lin,
        attention_dropout=layer.attention.dropout,
        mix=layer.attention.out_lin,
        mix_dropout=nn.Identity(),
        mix_norm=layer.sa_layer_norm,
        widen=layer.ffn.lin1,
        activation=layer.ffn.activation,
        narrow=layer.ffn.lin2,
        narrow_dropout=layer.ffn.dropout,
        narrow_norm=layer.output_layer_norm,
    )


def _bert_block(layer: Any) -> Block:
    return Block(
        query=layer.attention.self.query,
        key=layer.attention.self.key,
        value=layer.attention.self.value,
        attention_dropout=layer.attention.self.dropout,
        mix=layer.attention.output.dense,
        mix_dropout=layer.attention.output.dropout,
        mix_norm=layer.attention.output.LayerNorm,
        widen=layer.intermediate.dense,
        activation=layer.intermediate.intermediate_act_fn,
        narrow=layer.output.dense,
        narrow_dropout=layer.output.dropout,
        narrow_norm=layer.output.LayerNorm,
    )


def find_layout(model: Model) -> Layout | None:
    """The model's layout, or None if it must run through its own forward pass."""
    body, kind = model.base_model, model.config.model_type
    if kind == "distilbert":
        return Layout(
            lambda ids, positions: body.embeddings(ids, position_ids=positions),
            [_distilbert_block(layer) for layer in body.transformer.layer],
            nn.Sequential(model.pre_classifier, nn.ReLU(), model.dropout, model.classifier),
        )
    if kind not in ("bert", "roberta", "xlm-roberta") or model.config.is_decoder:
        return None
    head = model.classifier
    if kind == "bert":
        head = nn.Sequential(body.pooler, model.dropout, head)
    return Layout(
        lambda ids, positions: body.embeddings(
            input_ids=ids, position_ids=positions, token_type_ids=torch.zeros_like(ids)
        ),
        [_bert_block(layer) for layer in body.encoder.layer],
        lambda first: head(first[:, None]),
    )
