import pytest

from synthcore import testing


@pytest.fixture
def options(tiny, llama, bert, t5):
    """Each component's options, on a tiny model. A new component must be added here."""

    def classifier(*labels):
        return tiny("BertForSequenceClassification", id2label=dict(enumerate(labels)))

    return {
        "contrastive": lambda: {"model": bert, "steps": 3},
        "layers": lambda: {"model": bert},
        "zero-shot": lambda: {"model": classifier("neutral", "entailment")},
        "entailment": lambda: {"model": classifier("neutral", "entailment")},
        "fill-mask": lambda: {"model": bert, "min_entailment": 0, "min_probability": 1e-6},
        "finetuned": lambda: {"model": llama, "epochs": 2, "train_batch_size": 48, "max_tokens": 9},
        "local": lambda: {"model": tiny("LlamaForCausalLM", seed=1)},
        "pretrained": lambda: {"model": classifier("neutral", "positive", "negative")},
        "question": lambda: {"model": t5},
        "sentence": lambda: {"model": bert},
        "transformer": lambda: {"model": bert},
    }


@pytest.mark.parametrize("entry", testing.announced("synthcore_huggingface"), ids=lambda e: e.name)
def test_a_component_conforms(entry, options):
    testing.check_component(entry.kind, entry.cls(precision="fp32", **options[entry.name]()))


def test_the_plugin_imports_lightly():
    testing.check_light_import("synthcore_huggingface")
