"""Tiny models of the real architectures, trained until they know a few sentences by heart."""

import json
import re
import warnings

import pytest
import sentencepiece
import torch
import transformers as hf

# English, its German, and the English that comes back.
TRIPS = [
    ("The crew was very kind.", "Die Mannschaft war sehr nett.", "The crew was really kind."),
    ("I paid X1 for the seat.", "Ich zahlte X1 pro Sitz.", "I paid X1 for this seat."),
]
OUTWARD = [(english, german) for english, german, _ in TRIPS]
HOMEWARD = [(german, english) for _, german, english in TRIPS]
TEXTS = [text for trip in TRIPS for text in trip]


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def _private_cache(shared_cache, monkeypatch):
    monkeypatch.setenv("SYNTHCORE_CACHE", str(shared_cache))


def memorise(model, sources, targets, after_step=lambda: None):
    optimizer = torch.optim.Adam(model.parameters(), 5e-3)
    model.eval()
    for _ in range(120):
        optimizer.zero_grad()
        for source, target in zip(sources, targets, strict=True):
            model(input_ids=torch.tensor([source]), labels=torch.tensor([target])).loss.backward()
        optimizer.step()
        after_step()


def make_marian(folder, pairs, codes=()):
    pieces = folder / "pieces.spm"
    with pieces.open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(TEXTS),
            model_writer=file,
            model_type="word",
            vocab_size=60,
            hard_vocab_limit=False,
            minloglevel=2,
        )
    known = dict.fromkeys(f"▁{word}" for text in TEXTS for word in text.split())
    vocabulary = {token: i for i, token in enumerate(["</s>", "<unk>", *codes, *known, "<pad>"])}
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    with warnings.catch_warnings(action="ignore"):
        tokenizer = hf.MarianTokenizer(str(pieces), str(pieces), str(folder / "vocab.json"))
    pad = vocabulary["<pad>"]
    halves = {"layers": 1, "attention_heads": 2, "ffn_dim": 64}
    config = hf.MarianConfig(
        vocab_size=len(vocabulary),
        d_model=32,
        max_position_embeddings=64,
        activation_function="swish",
        scale_embedding=True,
        pad_token_id=pad,
        decoder_start_token_id=pad,
        **{f"{half}_{k}": v for half in ("encoder", "decoder") for k, v in halves.items()},
    )
    torch.manual_seed(0)
    model = hf.MarianMTModel(config)
    sources, targets = (tokenizer(list(side)).input_ids for side in zip(*pairs, strict=True))
    # Real Marian decoders start from a zero vector.
    memorise(model, sources, targets, model.get_input_embeddings().weight.data[pad].zero_)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def marian_out(tmp_path_factory):
    return make_marian(tmp_path_factory.mktemp("marian-out"), OUTWARD)


@pytest.fixture(scope="session")
def marian_home(tmp_path_factory):
    return make_marian(tmp_path_factory.mktemp("marian-home"), HOMEWARD)


@pytest.fixture(scope="session")
def marian_many(tmp_path_factory):
    """It gives German or English, as the token ahead of the sentence says."""
    english, german, again = TRIPS[0]
    pairs = [(f">>deu<< {english}", german), (f">>en_GB<< {english}", again)]
    return make_marian(tmp_path_factory.mktemp("marian-many"), pairs, [">>deu<<", ">>en_GB<<"])


@pytest.fixture(scope="session")
def bert2bert_home(tmp_path_factory):
    """Its tokenizer's settings name special tokens that its vocabulary lacks."""
    folder = tmp_path_factory.mktemp("bert2bert")
    known = dict.fromkeys(re.findall(r"\w+|\.", " ".join(TEXTS)))
    tokens = ["<pad>", "</s>", "<s>", "<unk>", *known]
    (folder / "vocab.txt").write_text("\n".join(tokens))
    settings = {"tokenizer_class": "BertTokenizer", "do_lower_case": False}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    half = {
        "vocab_size": len(tokens),
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 64,
        "max_position_embeddings": 32,
        "initializer_range": 0.1,
    }
    config = hf.EncoderDecoderConfig.from_encoder_decoder_configs(
        hf.BertGenerationConfig(**half), hf.BertGenerationConfig(**half)
    )
    config.decoder_start_token_id, config.eos_token_id, config.pad_token_id = 2, 1, 0
    torch.manual_seed(0)
    model = hf.EncoderDecoderModel(config)

    def ids(text):
        return [tokens.index(token) for token in re.findall(r"\w+|\.", text)]

    with warnings.catch_warnings(action="ignore"):
        memorise(model, [ids(de) for de, _ in HOMEWARD], [[*ids(en), 1] for _, en in HOMEWARD])
    model.save_pretrained(folder)
    return str(folder)
