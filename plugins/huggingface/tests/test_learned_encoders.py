"""The encoders that standardise by the training rows."""

import numpy as np
import pytest
import torch
from synthcore_huggingface import Contrastive, Layers, Question, ZeroShot
from transformers import AutoModel, AutoTokenizer

from synthcore.contracts import Context, RecipeError, Rows

THINGS = ["crew", "flight", "seat", "meal", "trip", "plane"]
TEXTS = tuple(f"the {thing} was {how}" for how in ("good", "bad") for thing in THINGS)
ROWS = Rows(TEXTS, ("happy",) * 6 + ("sad",) * 6)


def encode(encoder, texts=TEXTS, **context):
    return encoder.fit(ROWS, Context(**context)).encode(texts, Context())


def test_layers_are_those_of_plain_transformers_from_the_middle_up(tiny):
    folder = tiny("BertModel", num_hidden_layers=4)
    inputs = AutoTokenizer.from_pretrained(folder)(list(TEXTS), return_tensors="pt")
    with torch.no_grad():
        states = AutoModel.from_pretrained(folder)(
            **inputs, output_hidden_states=True
        ).hidden_states
    raw = torch.cat([states[2].mean(1), states[4].mean(1)], dim=1).numpy()
    expected = (raw - raw.mean(0)) / raw.std(0) * (0.5 / 64) ** 0.5
    found = encode(Layers(model=folder, prefix="", count=2, precision="fp32"))
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_rows_that_are_all_alike_give_finite_vectors(bert):
    fitted = Layers(model=bert).fit(Rows(("ok", "ok"), ("a", "b")), Context())
    assert np.isfinite(fitted.encode(TEXTS, Context())).all()


def test_contrastive_tuning_draws_a_class_together(bert):
    def gap(vectors):
        cosines = np.corrcoef(vectors)
        return cosines[:6, :6].mean() - cosines[:6, 6:].mean()

    options = {"model": bert, "prefix": "", "count": 1, "precision": "fp32"}
    tuned = encode(Contrastive(**options, steps=30, batch_size=8, learning_rate=0.003))
    assert gap(tuned) > gap(encode(Layers(**options))) + 0.5


def test_zero_shot_reads_descriptions_and_keeps_them_when_saved(tiny, tmp_path):
    folder = tiny("BertForSequenceClassification", id2label={0: "neutral", 1: "entailment"})
    encoder = ZeroShot(model=folder, claim="the text is {}", precision="fp32")
    fitted = encoder.fit(ROWS, Context(descriptions={"sad": "awful"}))
    by_name, described = encode(encoder), fitted.encode(TEXTS, Context())
    np.testing.assert_allclose(by_name[:, :2], described[:, :2], atol=1e-5)
    assert not np.allclose(by_name[:, 2:], described[:, 2:], atol=0.01)
    fitted.save(tmp_path)
    np.testing.assert_array_equal(encoder.load(tmp_path).encode(TEXTS, Context()), described)


def test_zero_shot_refuses_a_model_that_knows_no_entailment(tiny):
    with pytest.raises(RecipeError, match="natural language inference"):
        ZeroShot(model=tiny("BertForSequenceClassification")).check()


def test_the_question_lists_the_classes_and_is_kept_when_saved(t5, tmp_path):
    encoder = Question(model=t5, ask="is the text {}")
    fitted = encoder.fit(ROWS, Context(descriptions={"sad": "very awful."}))
    described = fitted.encode(TEXTS, Context())
    spelt_out = Question(model=t5, ask="is the text happy or very awful")
    np.testing.assert_array_equal(encode(spelt_out), described)
    assert not np.allclose(encode(encoder), described, atol=1e-3)
    fitted.save(tmp_path)
    np.testing.assert_array_equal(encoder.load(tmp_path).encode(TEXTS, Context()), described)


def test_a_question_that_leaves_no_room_for_the_text_is_refused(t5):
    with pytest.raises(RecipeError, match="Shorten their descriptions"):
        encode(Question(model=t5), descriptions={"sad": "very " * 200})
