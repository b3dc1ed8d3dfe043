import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from safetensors.torch import load_file, save_file
from synthcore_lora import Lora
from tokenizers import Tokenizer
from transformers import pipeline

from synthcore.contracts import Context, SynthcoreError

TEXTS = ["awful trip", "the crew was [SEP] very lovely today", "plain " * 300]

RELOAD = """
import json, pathlib, sys
from synthcore.contracts import Context
from synthcore_lora import Lora
fitted = Lora(device="cpu").load(pathlib.Path(sys.argv[1]))
print(json.dumps(fitted.predict_proba(sys.argv[2:], Context()).tolist()))
"""


@pytest.fixture(scope="module")
def saved(tiny, reviews, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    tiny(epochs=1).fit(reviews(), None, Context()).save(folder)
    return folder


def test_distilbert_learns_and_reloads_to_the_same_probabilities(reviews, tmp_path):
    train = reviews(24)
    fitted = Lora(epochs=4, batch_size=8, device="cpu").fit(train, reviews(6, seed=1), Context())
    assert (fitted.predict_proba(train.inputs, Context()).argmax(1) == train.labels).mean() > 0.9
    fitted.save(tmp_path)
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".safetensors"}
    command = [sys.executable, "-c", RELOAD, str(tmp_path), *TEXTS]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    expected = fitted.predict_proba(TEXTS, Context())
    np.testing.assert_allclose(json.loads(done.stdout), expected, atol=1e-6)
    assert "Loading weights" not in done.stderr


@pytest.mark.parametrize("kind", ["distilbert", "bert", "roberta", "electra"])
def test_plain_transformers_gives_the_same_labels_and_probabilities(tiny, reviews, tmp_path, kind):
    train = reviews()
    train.extras["reason"] = tuple(text.split()[1] for text in train.inputs)
    fitted = tiny(kind, epochs=2, extra_target="reason", max_pieces=1).fit(train, None, Context())
    fitted.save(tmp_path)
    classify = pipeline("text-classification", str(tmp_path), top_k=None, device="cpu")
    answers = [{a["label"]: a["score"] for a in row} for row in classify(TEXTS, truncation=True)]
    found = [[answer[label] for label in train.classes] for answer in answers]
    np.testing.assert_allclose(found, fitted.predict_proba(TEXTS, Context()), atol=1e-5)


def test_tags_keep_their_own_probabilities_when_reloaded(tiny, tagged, tmp_path):
    options, train = tiny(epochs=1), tagged(32)
    fitted = options.fit(train, None, Context())
    fitted.save(tmp_path)
    expected = fitted.predict_proba(TEXTS, Context())
    np.testing.assert_allclose(
        options.load(tmp_path).predict_proba(TEXTS, Context()), expected, atol=1e-6
    )
    answer = pipeline("text-classification", str(tmp_path), top_k=None, device="cpu")(TEXTS[:1])[0]
    scores = {tag["label"]: tag["score"] for tag in answer}
    np.testing.assert_allclose([scores[tag] for tag in train.classes], expected[0], atol=1e-5)


def test_a_format_1_model_reads_only_the_start_of_a_long_text(tiny, saved, tmp_path):
    texts = ["the " * 38, "the " * 38 + "awful " * 9]
    assert not np.allclose(*tiny().load(saved).predict_proba(texts, Context()))
    shutil.copytree(saved, tmp_path, dirs_exist_ok=True)
    (tmp_path / "lora.json").write_text('{"format": 1}')
    np.testing.assert_array_equal(*tiny().load(tmp_path).predict_proba(texts, Context()))
    assert Tokenizer.from_file(str(saved / "tokenizer.json")).truncation["max_length"] == 40


def test_a_saved_classifier_can_be_tuned_again_on_other_classes(saved, reviews):
    train = reviews(6)
    train = type(train)(train.inputs, train.labels % 2, train.weights, ("no", "yes"))
    fitted = Lora(model=str(saved), epochs=1).fit(train, None, Context())
    assert fitted.predict_proba(TEXTS, Context()).shape == (3, 2)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("lora.json", None, "lacks lora.json"),
        ("lora.json", '{"format": 3}', "Upgrade the plugin"),
        ("lora.json", '{"format": 2, "max_pieces": 0}', "train the model again"),
        ("lora.json", "{", "damaged"),
        ("config.json", "[]", "damaged"),
        ("config.json", '{"transformers_weights": "adapter_model.bin"}', "other weights"),
        ("config.json", '{"model_type": "own", "auto_map": {"AutoConfig": "a.B"}}', "custom code"),
        ("adapter_config.json", "{}", "other weights"),
        ("model.safetensors", None, "lacks model.safetensors"),
        ("model.safetensors", "cut short", "damaged"),
        ("tokenizer.json", None, "damaged"),
        ("tokenizer.json", "{}", "damaged"),
    ],
)
def test_a_damaged_folder_is_refused(saved, tmp_path, name, content, message):
    shutil.copytree(saved, tmp_path, dirs_exist_ok=True)
    if content is None:
        (tmp_path / name).unlink()
    else:
        (tmp_path / name).write_text(content)
    with pytest.raises(SynthcoreError, match=message):
        Lora().load(tmp_path)


def test_a_missing_weight_is_not_replaced_by_a_random_one(saved, tmp_path):
    shutil.copytree(saved, tmp_path, dirs_exist_ok=True)
    weights = load_file(saved / "model.safetensors")
    del weights["classifier.weight"]
    save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(SynthcoreError, match=r"classifier\.weight"):
        Lora().load(tmp_path)


@pytest.mark.parametrize(("kind", "rows"), [("distilbert", "reviews"), ("roberta", "tagged")])
def test_an_export_gives_nearly_the_same_probabilities(tiny, kind, rows, request, tmp_path):
    train = request.getfixturevalue(rows)()
    fitted = tiny(kind).fit(train, None, Context())
    texts = [*train.inputs[:20], *TEXTS]
    found = fitted.export(tmp_path).load(tmp_path).predict_proba(texts, Context())
    expected = fitted.predict_proba(texts, Context())
    assert expected.std(axis=0).max() > 0.1
    np.testing.assert_allclose(found, expected, atol=0.03)
