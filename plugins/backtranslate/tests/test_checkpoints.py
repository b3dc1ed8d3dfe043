import shutil
from pathlib import Path
from unittest.mock import Mock

import ctranslate2
import pytest
import torch
import transformers as hf
from safetensors.torch import load_file, save_file
from synthcore_backtranslate import BackTranslate
from synthcore_backtranslate.checkpoint import Checkpoint
from synthcore_backtranslate.translator import Sampling, Translator

from synthcore.contracts import Context, Draft, RecipeError, ResourceError, Rows


@pytest.fixture
def models(tmp_path, monkeypatch):
    """Where converted models go, empty at first."""
    monkeypatch.setenv("SYNTHCORE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "back-translate"


@pytest.mark.parametrize("precision", ["int8", "fp32"])
@pytest.mark.parametrize("backward", ["marian_home", "bert2bert_home"])
def test_round_trips_on_each_architecture(marian_out, backward, precision, request, capfd):
    home = request.getfixturevalue(backward)
    capfd.readouterr()
    generator = BackTranslate(forward=marian_out, backward=home, precision=precision, top_k=1)
    rows = Rows(("@air The crew was very kind! I paid $3.50 for the seat 😀", "Zebra"), ("a", "b"))
    assert generator.generate(rows, {"a": 1, "b": 1}, Context()) == [
        Draft("@air The crew was really kind! I paid $3.50 for this seat 😀", "a", 0),
        Draft("Zebra", "b", 1, "not translated"),
    ]
    assert capfd.readouterr() == ("", "")


def test_a_marian_model_with_several_targets_is_told_which(marian_many):
    def translate(target):
        translator = Translator(marian_many, "en", target, "fp32", "cpu")
        return translator.translate(["The crew was very kind."], Sampling(), 8, lambda steps: None)

    assert translate("de") == ["Die Mannschaft war sehr nett."]
    assert translate("en") == ["The crew was really kind."]
    with pytest.raises(RecipeError, match="targets are deu, en_GB"):
        BackTranslate(pivot="nl", forward=marian_many, backward=marian_many).check()


def test_a_missing_cublas_gets_its_remedy(marian_out, monkeypatch):
    missing = RuntimeError("Library libcublas.so.12 is not found or cannot be loaded")
    monkeypatch.setattr(Translator, "_engine", Mock(translate_batch=Mock(side_effect=missing)))
    translator = Translator(marian_out, "en", "de", "int8", "cpu")
    with pytest.raises(ResourceError, match="nvidia-cublas-cu12"):
        translator.translate(["The crew was very kind."], Sampling(), 8, lambda steps: None)


def test_converted_bert2bert_gives_the_probabilities_of_the_original(bert2bert_home):
    checkpoint = Checkpoint(bert2bert_home)
    ids = checkpoint.load_tokenizer().convert_tokens_to_ids
    # An unseen pair, whose probabilities are far from 0 and 1.
    source, target = ["Sitz", "war", "nett", "Ich"], ["seat", "crew", "paid", "."]
    with torch.no_grad():
        logits = hf.EncoderDecoderModel.from_pretrained(bert2bert_home)(
            input_ids=torch.tensor([ids(source)]),
            decoder_input_ids=torch.tensor([ids(["<s>", *target])]),
        ).logits[0]
    expected = logits.log_softmax(-1)[range(5), ids([*target, "</s>"])]
    engine = ctranslate2.Translator(str(checkpoint.converted("float32")))
    (scored,) = engine.score_batch([source], [target])
    assert scored.log_probs == pytest.approx(expected.tolist(), abs=1e-3)


def test_a_sentence_beyond_the_models_positions_is_not_cut_short(bert2bert_home):
    translator = Translator(bert2bert_home, "de", "en", "int8", "cpu")
    sentences = ["sehr " * 40, "Die Mannschaft war sehr nett."]
    translations = translator.translate(sentences, Sampling(), 8, lambda steps: None)
    assert translations == [None, "The crew was really kind."]


def test_a_model_is_converted_once_and_again_when_it_changes(marian_out, models, tmp_path):
    folder = shutil.copytree(marian_out, tmp_path / "mine")
    first = Checkpoint(str(folder)).converted("int8")
    written = (first / "model.bin").stat().st_mtime_ns
    assert Checkpoint(str(folder)).converted("int8") == first
    assert (first / "model.bin").stat().st_mtime_ns == written
    (folder / "model.safetensors").touch()
    second = Checkpoint(str(folder)).converted("int8")
    assert set(models.iterdir()) == {first, second} != {first}


def test_a_failed_conversion_leaves_nothing_and_names_the_cause(marian_out, models, monkeypatch):
    def fill_the_disk(spec, folder):
        (Path(folder) / "model.bin").write_bytes(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(ctranslate2.specs.TransformerSpec, "save", fill_the_disk)
    with pytest.raises(ResourceError, match=r"No space left.*SYNTHCORE_CACHE"):
        Checkpoint(marian_out).converted("int8")
    assert list(models.iterdir()) == []


def test_two_conversions_at_once_leave_one_model(marian_out, models, monkeypatch):
    save = ctranslate2.specs.TransformerSpec.save

    def be_overtaken(spec, folder):
        monkeypatch.setattr(ctranslate2.specs.TransformerSpec, "save", save)
        Checkpoint(marian_out).converted("int8")
        save(spec, folder)

    monkeypatch.setattr(ctranslate2.specs.TransformerSpec, "save", be_overtaken)
    folder = Checkpoint(marian_out).converted("int8")
    assert list(models.iterdir()) == [folder]


def test_a_damaged_conversion_names_the_folder_to_delete(marian_out, models):
    folder = Checkpoint(marian_out).converted("int8")
    (folder / "model.bin").write_bytes(b"")
    translator = Translator(marian_out, "en", "de", "int8", "cpu")
    with pytest.raises(ResourceError, match=f"delete {folder}"):
        translator.translate(["The crew was very kind."], Sampling(), 8, lambda steps: None)


def test_missing_weights_are_not_replaced_by_random_ones(bert2bert_home, models, tmp_path):
    folder = shutil.copytree(bert2bert_home, tmp_path / "partial")
    weights = load_file(folder / "model.safetensors")
    kept = {name: weight.clone() for name, weight in weights.items() if "crossatt" not in name}
    save_file(kept, folder / "model.safetensors")
    with pytest.raises(ResourceError, match="lacks 20 weights"):
        Checkpoint(str(folder)).converted("int8")


def test_a_missing_model_folder_is_named(tmp_path, marian_out):
    with pytest.raises(ResourceError, match="does not exist"):
        BackTranslate(forward=marian_out, backward=str(tmp_path / "absent")).check()
    folder = shutil.copytree(marian_out, tmp_path / "bare")
    (folder / "model.safetensors").unlink()
    with pytest.raises(ResourceError, match="hf download"):
        Checkpoint(str(folder)).converted("int8")


def test_damaged_weights_get_a_message(tmp_path, marian_out):
    folder = shutil.copytree(marian_out, tmp_path / "damaged")
    (folder / "model.safetensors").write_bytes(b"half a download")
    with pytest.raises(ResourceError, match="fetch them again"):
        Checkpoint(str(folder)).converted("int8")


def test_a_model_that_is_no_translator_is_refused(tmp_path):
    hf.BertConfig().save_pretrained(tmp_path)
    with pytest.raises(ResourceError, match="not a Marian, T5 or Bert2Bert"):
        BackTranslate(forward=str(tmp_path)).check()


@pytest.mark.parametrize(
    ("pivot", "message"),
    [("german", "not a known language code"), ("en", "texts' language"), ("ja", "use Marian")],
)
def test_a_wrong_pivot_is_refused_before_any_work(pivot, message, tmp_path):
    hf.T5Config().save_pretrained(tmp_path)
    with pytest.raises(RecipeError, match=message):
        BackTranslate(pivot=pivot, forward=str(tmp_path), backward=str(tmp_path)).check()


def test_the_default_is_the_marian_pair_of_the_two_languages(monkeypatch):
    opened = []
    monkeypatch.setattr(
        "synthcore_backtranslate.translator.open_translator", lambda name, *_: opened.append(name)
    )
    BackTranslate(pivot="it").check()
    assert opened == ["Helsinki-NLP/opus-mt-en-it", "Helsinki-NLP/opus-mt-it-en"]
