"""The int8 runtime beside torch, and long texts on both."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from attrs import evolve
from safetensors.torch import load_file, save_file
from synthcore_huggingface import (
    Contrastive,
    Layers,
    Pretrained,
    Question,
    Sentence,
    Transformer,
    ZeroShot,
)

from synthcore.contracts import Context, ResourceError, Rows
from synthcore.onnx.graph import INPUT, Graph

TEXTS = ("the crew was kind", "bad", "", "the meal was cold", "the seat was not very warm , ok")
ROWS = Rows(TEXTS, ("happy", "sad", "sad", "sad", "happy"))
SMOOTH = {"initializer_range": 0.1}


def encode(encoder, texts=TEXTS):
    return encoder.fit(ROWS, Context()).encode(texts, Context())


@pytest.mark.parametrize("family", ["Bert", "Roberta", "XLMRoberta", "DistilBert", "MPNet"])
def test_int8_is_close_to_fp32_in_each_family(tiny, family):
    folder = tiny(f"{family}ForSequenceClassification", num_hidden_layers=4, **SMOOTH)
    for options in (Layers(model=folder, device="cpu"), Pretrained(model=folder, device="cpu")):
        auto, exact = options.frozen_model(), evolve(options, precision="fp32").frozen_model()
        assert auto.checkpoint.precision == "int8"
        found, expected = auto.encode(TEXTS, Context()), exact.encode(TEXTS, Context())
        assert np.std(found - expected) < 0.25 * np.std(expected - expected.mean(0))


def test_two_products_of_a_weight_and_a_byte_fit_in_16_bits():
    graph = Graph()
    weight = np.random.default_rng(0).normal(size=(8, 8)).astype(np.float32)
    built = onnx.load_from_string(graph.serialize([graph.linear(graph.quantize(INPUT), weight)]))
    (stored,) = (one for one in built.graph.initializer if one.data_type == onnx.TensorProto.INT8)
    assert 2 * 255 * int(np.abs(onnx.numpy_helper.to_array(stored)).max()) < 2**15


def test_weights_in_bf16_are_converted(tiny):
    folder = tiny("BertModel", **SMOOTH)
    expected = encode(Layers(model=folder))
    path = Path(folder, "model.safetensors")
    save_file({name: one.bfloat16() for name, one in load_file(path).items()}, path)
    assert np.std(encode(Layers(model=folder)) - expected) < 0.1 * np.std(expected)


def test_int8_is_refused_where_it_cannot_run(tiny):
    with pytest.raises(ResourceError, match="cannot run in int8"):
        encode(Transformer(model=tiny("ElectraModel"), precision="int8"))


def test_int8_imports_no_torch(bert):
    code = (
        "import sys; from synthcore_huggingface import Layers; from synthcore.contracts import *;"
        f"encoder = Layers(model={bert!r}, device='cpu'); encoder.check();"
        "encoder.fit(Rows(('good', 'bad'), ('a', 'b')), Context());"
        "print(*{'torch', 'transformers'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@pytest.mark.parametrize("make", [Sentence, Transformer, Layers, Contrastive, ZeroShot])
def test_the_end_of_a_long_text_counts(tiny, make):
    folder = tiny("BertForSequenceClassification", id2label={0: "neutral", 1: "entailment"})
    encoder = make(model=folder, **{"steps": 1} if make is Contrastive else {})
    texts = ["the flight was ok . " * 62 + end for end in ("great crew", "awful crew")]
    assert not np.allclose(*encode(encoder, texts), atol=1e-4)
    assert np.allclose(*encode(evolve(encoder, max_pieces=1), texts), atol=1e-4)


def test_a_model_in_format_1_reads_as_it_was_trained(bert, tmp_path):
    then = Transformer(model=bert, precision="auto", pooling="mean", max_pieces=1).frozen_model()
    then = evolve(then, checkpoint=evolve(then.checkpoint, precision="auto", device="auto"))
    record = {"format": 1, "version": then.checkpoint.version}
    (tmp_path / "checkpoint.json").write_text(json.dumps(record))
    assert Transformer(model=bert, pooling="mean").load(tmp_path) == then


def test_a_model_brings_its_own_prompt_and_pooling(tiny):
    folder = Path(tiny("BertModel"))
    expected = encode(Transformer(model=str(folder), prefix="happy : ", pooling="first"))
    prompts = {"prompts": {"query": "sad : ", "Classification": "happy : "}}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    (folder / "1_Pooling").mkdir()
    pooling = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(pooling))
    np.testing.assert_allclose(encode(Transformer(model=str(folder))), expected, atol=1e-5)


def test_the_question_in_int8_is_close_to_fp32(t5):
    texts = [*TEXTS, "the flight was very late , " * 40]
    found, expected = (encode(Question(model=t5, precision=one), texts) for one in ("int8", "fp32"))
    assert np.std(found - expected) < 0.15 * np.std(expected)
