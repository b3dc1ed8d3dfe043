"""Tiny random checkpoints, and rows that they can learn."""

from functools import cache
from itertools import compress

import numpy as np
import pytest
import torch
from synthcore_lora import Lora
from transformers import AutoConfig, AutoModel, BertTokenizer

from synthcore.contracts import Context, Examples

CUES = {"bad": "awful", "fine": "plain", "good": "lovely"}
FILLER = ["the", "trip", "seat", "meal", "crew", "was", "very", "today"]
VOCABULARY = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", *CUES.values(), *FILLER]


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """`checkpoint("bert")` is the folder of a three-layer model of that architecture."""

    @cache
    def make(kind="distilbert"):
        folder = tmp_path_factory.mktemp(kind)
        widths = {"hidden_dim" if kind == "distilbert" else "intermediate_size": 48}
        config = AutoConfig.for_model(
            kind,
            vocab_size=len(VOCABULARY),
            hidden_size=32,
            num_hidden_layers=3,
            num_attention_heads=4,
            max_position_embeddings=40,
            pad_token_id=VOCABULARY.index("[PAD]"),
            initializer_range=0.1,
            **widths,
        )
        torch.manual_seed(0)
        AutoModel.from_config(config).save_pretrained(folder)
        BertTokenizer(vocab={word: n for n, word in enumerate(VOCABULARY)}).save_pretrained(folder)
        return str(folder)

    return make


@pytest.fixture(scope="session")
def reviews():
    """`reviews(count, seed)`: texts of several lengths, in which one word gives the label."""

    def make(count=96, seed=0):
        rng = np.random.default_rng(seed)
        labels = np.arange(count) % len(CUES)
        cues = list(CUES.values())
        texts = [" ".join([cues[y], *rng.choice(FILLER, rng.integers(1, 6))]) for y in labels]
        return Examples(tuple(texts), labels, np.ones(count), tuple(CUES))

    return make


@pytest.fixture(scope="session")
def tagged():
    """`tagged(count, seed)`: texts with any number of tags, each given by one word."""

    def make(count=128, seed=0):
        rng = np.random.default_rng(seed)
        labels = (rng.random((count, len(CUES))) < 0.35).astype(int)
        texts = [" ".join([*compress(CUES.values(), y), *rng.choice(FILLER, 2)]) for y in labels]
        return Examples(tuple(texts), labels, np.ones(count), tuple(CUES))

    return make


@pytest.fixture(scope="session")
def tiny(checkpoint):
    """`tiny(kind, **options)`: a classifier that learns `reviews` in a moment."""

    def make(kind="distilbert", **options):
        quick = {"epochs": 4, "alpha": 64, "learning_rate": 3e-3, "precision": "fp32"}
        return Lora(model=checkpoint(kind), device="cpu", **quick | options)

    return make


@pytest.fixture
def records():
    return {}


@pytest.fixture
def recording(records):
    """A context that fills `records`."""
    return Context(record=records.__setitem__)
