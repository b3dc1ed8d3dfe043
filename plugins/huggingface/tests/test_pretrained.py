import numpy as np
import pytest
from synthcore_huggingface import Pretrained
from transformers import pipeline

from synthcore.contracts import Context, Examples, RecipeError, ResourceError

TEXTS = ("the crew was kind", "bad", "the meal was very cold")


def fit(classes, **options):
    nothing = Examples((), np.zeros(0, int), np.zeros(0), classes)
    return Pretrained(precision="fp32", **options).fit(nothing, None, Context())


@pytest.fixture(scope="module")
def model(tiny):
    return tiny("BertForSequenceClassification", id2label={0: "LOW", 1: "MID", 2: "HIGH"})


@pytest.fixture(scope="module")
def stock(model):
    results = pipeline("text-classification", model, top_k=None, device="cpu")(list(TEXTS))
    return {
        label: np.array([next(s["score"] for s in row if s["label"] == label) for row in results])
        for label in ("LOW", "MID", "HIGH")
    }


def test_names_match_in_any_case_and_order(model, stock):
    found = fit(("high", "Low"), model=model).predict_proba(TEXTS, Context())
    np.testing.assert_allclose(found[:, 0], stock["HIGH"] / (1 - stock["MID"]), atol=1e-4)
    np.testing.assert_allclose(found.sum(axis=1), 1)


def test_labels_merge_and_reload(model, stock, tmp_path):
    labels = {"LOW": "0", "MID": "0", "HIGH": "2"}
    fitted = fit(("0", "1", "2"), model=model, labels=labels)
    found = fitted.predict_proba(TEXTS, Context())
    expected = [stock["LOW"] + stock["MID"], np.zeros(3), stock["HIGH"]]
    np.testing.assert_allclose(found.T, expected, atol=1e-4)
    fitted.save(tmp_path)
    loaded = Pretrained(model=model, labels=labels, precision="fp32").load(tmp_path)
    np.testing.assert_array_equal(loaded.predict_proba(TEXTS, Context()), found)
    assert loaded.predict_proba((), Context()).shape == (0, 3)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({}, "none for your class 'bad'"),
        ({"LOWW": "bad"}, "Did you mean 'LOW'"),
        ({"LOW": "bda"}, "no class 'bda'"),
        ({"LOW": "bad"}, "one class only"),
    ],
)
def test_a_wrong_mapping_is_explained(model, labels, message):
    with pytest.raises(RecipeError, match=message):
        fit(("bad", "good"), model=model, labels=labels)


def test_a_model_with_no_trained_head_is_refused(bert):
    with pytest.raises(ResourceError, match="no trained weights"):
        fit(("LABEL_0", "LABEL_1"), model=bert).predict_proba(TEXTS, Context())


def test_real_sentiment_model():
    model = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    fitted = fit(("positive", "negative"), model=model)
    found = fitted.predict_proba(("A wonderful trip.", "A dreadful trip."), Context())
    assert found.argmax(axis=1).tolist() == [0, 1]
