import json
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
import torch
from attrs import evolve
from synthcore_huggingface import Sentence, Transformer, frozen
from transformers import AutoModel, AutoTokenizer

from synthcore.cache import cache_folder
from synthcore.contracts import Context, DataError, ResourceError, Rows

TEXTS = ["the crew was kind", "bad", "", "the meal was cold", "bad", "very " * 500, "👎🏽 <mask>"]


def fitted(encoder):
    return encoder.fit(Rows((), ()), Context())


def encode(encoder, texts=TEXTS):
    return fitted(encoder).encode(texts, Context())


@pytest.fixture(params=product([Sentence, Transformer], ["fp32", "int8"]), ids=str)
def encoder(request, bert):
    return request.param[0](model=bert, precision=request.param[1])


def test_a_vector_depends_on_its_text_alone(encoder, tmp_path, monkeypatch):
    together = encode(encoder)
    assert (together.shape, together.dtype) == ((len(TEXTS), 32), np.float32)
    np.testing.assert_allclose(np.linalg.norm(together, axis=1), 1, atol=1e-5)
    monkeypatch.setenv("SYNTHCORE_CACHE", str(tmp_path / "other"))
    alone = np.vstack([encode(encoder, [text]) for text in TEXTS])
    np.testing.assert_allclose(together, alone, atol=1e-5)
    assert encode(encoder, []).shape == (0, 32)


def test_a_warm_run_repeats_a_cold_one_without_the_model(encoder, monkeypatch):
    cold = encode(encoder)
    frozen._recent.clear()
    monkeypatch.setattr(frozen.FrozenModel, "_compute", None)
    np.testing.assert_array_equal(encode(encoder, TEXTS[::-1]), cold[::-1])
    assert not any(b"crew" in file.read_bytes() for file in cache_folder().rglob("*.sqlite3*"))


@pytest.mark.parametrize("pooling", ["mean", "first"])
def test_pooling_matches_plain_transformers(bert, pooling):
    inputs = AutoTokenizer.from_pretrained(bert)(TEXTS[0], return_tensors="pt")
    with torch.no_grad():
        [states] = AutoModel.from_pretrained(bert)(**inputs).last_hidden_state
    found = encode(Transformer(model=bert, pooling=pooling, normalize=False, precision="fp32"))
    expected = states.mean(0) if pooling == "mean" else states[0]
    np.testing.assert_allclose(found[0], expected, atol=1e-4)


def test_a_translation_model_lends_its_encoder(tiny):
    folder = tiny("T5Model", d_kv=8, d_ff=64, num_decoder_layers=1)
    assert encode(Transformer(model=folder), TEXTS[:2]).shape == (2, 32)


def test_no_setting_is_served_anothers_vectors(bert):
    plain = Transformer(model=bert, precision="fp32")
    changes = [{}, {"pooling": "first"}, {"normalize": False}, {"max_tokens": 8}]
    changes += [{"max_pieces": 2}, {"prefix": "good "}, {"precision": "int8"}]
    encoders = [evolve(plain, **change) for change in [*changes, {"precision": "bf16"}]]
    encoders += [Sentence(model=bert, prefix=prefix) for prefix in ("bad ", "sad ")]
    assert len({encode(encoder).tobytes() for encoder in encoders}) == len(encoders)


def test_saving_ties_a_model_to_its_weights(tiny, tmp_path):
    encoder = Transformer(model=tiny("BertModel", folder=tmp_path / "model"))
    before = encode(encoder)
    fitted(encoder).save(tmp_path)
    np.testing.assert_array_equal(encoder.load(tmp_path).encode(TEXTS, Context()), before)
    tiny("BertModel", folder=tmp_path / "model", seed=1)
    assert not np.allclose(encode(encoder), before)
    with pytest.raises(ResourceError, match="have changed"):
        encoder.load(tmp_path)


@pytest.mark.parametrize("content", ["", "[]", '{"format": 3}', '{"format": 1, "version": "../x"}'])
def test_a_damaged_saved_file_is_named(bert, tmp_path, content):
    (tmp_path / "checkpoint.json").write_text(content)
    with pytest.raises(DataError, match=r"checkpoint\.json"):
        Transformer(model=bert).load(tmp_path)


def test_a_cache_that_cannot_be_used_is_done_without(encoder, tmp_path, monkeypatch):
    expected = encode(encoder)
    (tmp_path / "file").touch()
    monkeypatch.setenv("SYNTHCORE_CACHE", str(tmp_path / "file" / "cache"))
    frozen._network.cache_clear()
    np.testing.assert_array_equal(encode(encoder), expected)


def test_prediction_stores_no_vector(encoder):
    found = fitted(encoder).encode(TEXTS, Context(predicting=True))
    assert not (cache_folder() / "vectors").exists()
    np.testing.assert_allclose(found, encode(encoder), atol=1e-5)


def test_auto_shares_the_vectors_of_what_it_stands_for(tiny, monkeypatch):
    auto = Transformer(model=tiny("ElectraModel"), device="cpu")
    expected = encode(auto)
    monkeypatch.setattr(frozen.FrozenModel, "_compute", None)
    precision = "bf16" if auto.checkpoint().dtype() == torch.bfloat16 else "fp32"
    np.testing.assert_array_equal(encode(evolve(auto, precision=precision)), expected)


RIVAL = """
import json, numpy as np, sys
from synthcore.contracts import Context
from synthcore_huggingface.checkpoints import Checkpoint
from synthcore_huggingface.frozen import cached_vectors

def compute(texts):
    print(flush=True)
    sys.stdin.readline()
    return (([i], np.random.default_rng().random((1, 2))) for i in range(len(texts)))

vectors = cached_vectors(
    [str(n) for n in range(100)], compute, checkpoint=Checkpoint("m", "v", "cpu", "int8"),
    settings=(), activity="", context=Context(),
)
print(json.dumps(vectors.tolist()))
"""


def test_two_processes_that_fill_one_cache_agree():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    rivals = [subprocess.Popen([sys.executable, "-c", RIVAL], **pipes) for _ in range(2)]
    # Both have found the cache empty before either writes.
    for rival in rivals:
        rival.stdout.readline()
    for rival in rivals:
        print(file=rival.stdin, flush=True)
    first, second = (json.loads(rival.communicate()[0]) for rival in rivals)
    assert first == second
    assert len(first) == 100


@pytest.mark.parametrize("encoder_class", [Sentence, Transformer])
def test_real_checkpoints_put_like_texts_together(encoder_class, capfd):
    texts = ["My flight was delayed.", "The plane left late.", "I baked an apple pie."]
    delayed, late, pie = encode(encoder_class(), texts)
    assert delayed @ late > delayed @ pie
    assert not capfd.readouterr().out
