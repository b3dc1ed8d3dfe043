import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from synthcore_huggingface import FillMask, Local, Sentence, Transformer

from synthcore.contracts import Context, Request, ResourceError, Rows


def embed(encoder):
    return encoder.fit(Rows((), ()), Context()).encode(["good"], Context())


def test_importing_loads_no_heavy_library():
    code = (
        "import sys, synthcore_huggingface;"
        "print(*{'torch', 'transformers', 'numpy', 'huggingface_hub'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@pytest.mark.parametrize(
    "options", [{"device": "gpu"}, {"precision": "fp8"}, {"top_p": 0}, {"batch_size": 0}]
)
def test_options_are_validated(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Local(**options)


def test_a_folder_that_is_missing_or_empty_is_named(tmp_path):
    with pytest.raises(ResourceError, match=r"no config\.json"):
        Local(model=str(tmp_path)).check()
    with pytest.raises(ResourceError, match="no folder"):
        Local(model=str(tmp_path / "missing")).check()


def test_the_wrong_kind_of_model_is_named(llama, one_class):
    with pytest.raises(ResourceError, match="Cannot use the model"):
        FillMask(model=llama).generate(one_class("good"), {"a": 1}, Context())


@pytest.mark.parametrize("encoder_class", [Sentence, Transformer])
def test_a_pickle_in_a_folder_is_never_read(tiny, encoder_class):
    folder = Path(tiny("BertModel"))
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(ResourceError, match="safetensors"):
        embed(encoder_class(model=str(folder)))


def test_cut_off_weights_are_named(tiny):
    folder = Path(tiny("LlamaForCausalLM"))
    (folder / "model.safetensors").write_bytes(b"\0" * 10)
    with pytest.raises(ResourceError, match="Cannot use the model"):
        Local(model=str(folder)).complete(Request("good"))


def test_loading_is_silent(tiny, capfd):
    folder = tiny("BertForMaskedLM")
    capfd.readouterr()
    embed(Transformer(model=folder))
    assert capfd.readouterr() == ("", "")
