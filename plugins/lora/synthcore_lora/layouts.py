"""Where the architectures that have a packed forward pass keep their parts."""

from collections.abc import Callable
from operator import attrgetter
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
    mix_norm: nn.Module
    widen: nn.Module
    activation: nn.Module
    narrow: nn.Module
    narrow_dropout: nn.Module
    narrow_norm: nn.Module


@frozen
class Layout:
    """`embed` takes ids and positions; `head` takes each text's first state and gives logits."""

    embed: Callable[[Tensor, Tensor], Tensor]
    blocks: list[Block]
    head: Callable[[Tensor], Tensor]


def _distilbert_block(layer: Any) -> Block:
    attention, ffn = layer.attention, layer.ffn
    return Block(
        *attrgetter("q_lin", "k_lin", "v_lin", "dropout", "out_lin")(attention),
        nn.Identity(),
        layer.sa_layer_norm,
        *attrgetter("lin1", "activation", "lin2", "dropout")(ffn),
        layer.output_layer_norm,
    )


def _bert_block(layer: Any) -> Block:
    output = attrgetter("dense", "dropout", "LayerNorm")
    return Block(
        *attrgetter("query", "key", "value", "dropout")(layer.attention.self),
        *output(layer.attention.output),
        layer.intermediate.dense,
        layer.intermediate.intermediate_act_fn,
        *output(layer.output),
    )


def find_layout(model: Model) -> Layout | None:
    """None for an architecture that must run through its own forward pass."""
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
