"""Tiny random models that share one word-level tokenizer."""

import pytest
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

from synthcore.contracts import Rows

SPECIAL = ["<pad>", "<unk>", "<end>", "<mask>", "<start>"]
WORDS = """system user assistant the crew flight seat meal trip plane staff was is good bad great
awful late kind rude fine slow cold warm very not pay happy sad text following
ok . , ! : ( )""".split()  # noqa: SIM905
TEMPLATE = (
    "{% for m in messages %}<start> {{ m.role }} {{ m.content }} <end> {% endfor %}"
    "<start> assistant"
)
SIZES = {
    "vocab_size": len(SPECIAL + WORDS),
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 128,
    "pad_token_id": 0,
    "bos_token_id": 4,
    "eos_token_id": 2,
    # Large weights make the output depend strongly on the input, so that a mix-up shows.
    "initializer_range": 0.3,
}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SYNTHCORE_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """`tiny("LlamaForCausalLM", **config)` saves a model, and gives its folder."""

    def make(architecture, template=TEMPLATE, seed=0, folder=None, **config):
        folder = folder or tmp_path_factory.mktemp(architecture)
        vocabulary = {word: code for code, word in enumerate(SPECIAL + WORDS)}
        backend = Tokenizer(models.WordLevel(vocabulary, unk_token="<unk>"))
        backend.pre_tokenizer = pre_tokenizers.Whitespace()
        backend.decoder = decoders.WordPiece(cleanup=False)
        if architecture.startswith(("Bert", "Roberta", "XLM", "Distil", "MPNet", "Electra")):
            backend.post_processor = processors.BertProcessing(("<end>", 2), ("<start>", 4))
        transformers.PreTrainedTokenizerFast(
            tokenizer_object=backend,
            pad_token="<pad>",
            unk_token="<unk>",
            eos_token="<end>",
            mask_token="<mask>",
            bos_token="<start>",
            chat_template=template,
        ).save_pretrained(folder)
        model_class = getattr(transformers, architecture)
        torch.manual_seed(seed)
        model_class(model_class.config_class(**SIZES | config)).save_pretrained(folder)
        return str(folder)

    return make


@pytest.fixture(scope="session")
def llama(tiny):
    return tiny("LlamaForCausalLM", num_key_value_heads=2)


@pytest.fixture(scope="session")
def bert(tiny):
    return tiny("BertForMaskedLM")


@pytest.fixture(scope="session")
def t5(tiny):
    sizes = {"d_kv": 8, "d_ff": 64, "num_layers": 2, "num_decoder_layers": 2}
    return tiny(
        "T5ForConditionalGeneration",
        feed_forward_proj="gated-gelu",
        decoder_start_token_id=0,
        **sizes,
    )


@pytest.fixture(scope="session")
def one_class():
    return lambda *texts: Rows(texts, ("a",) * len(texts))
