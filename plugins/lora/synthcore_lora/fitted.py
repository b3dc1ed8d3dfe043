"""A fine-tuned model: prediction, saving and loading."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from synthcore.contracts import Context, DataError, Floats
from synthcore.neural import Precision, pick_device, quiet_transformers
from synthcore_lora.checkpoint import Model, Tokenizer, read_model, read_tokenizer, tokenize
from synthcore_lora.classifier import Lora
from synthcore_lora.forward import class_logits, make_forward

_MANIFEST = "lora.json"
_FORMAT = {"format": 1}
_FILES = ("config.json", "model.safetensors", "tokenizer_config.json")
_REMEDY = "Restore the folder as it was saved, or train the model again."


class FineTuned:
    """A plain transformers classifier, with any adapters merged in, and its tokenizer."""

    def __init__(self, model: Model, tokenizer: Tokenizer, precision: Precision) -> None:
        self._model = model.requires_grad_(False).eval()
        self._tokenizer = tokenizer
        self._forward = make_forward(model, tokenizer.pad_token_id, precision)

    def predict_proba(self, inputs: Sequence[str], context: Context) -> Floats:
        texts = tokenize(self._tokenizer, inputs)
        with context.progress("Classifying", len(texts)) as advance:
            logits = class_logits(self._forward, texts, self._model.config.num_labels, advance)
        return logits.double().softmax(dim=1).numpy()

    def save(self, folder: Path) -> None:
        with quiet_transformers():
            self._model.save_pretrained(folder)
            self._tokenizer.save_pretrained(folder)
        (folder / _MANIFEST).write_text(json.dumps(_FORMAT), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, options: Lora) -> Self:
        _check_folder(folder)
        model, untrained = read_model(str(folder), use_safetensors=True, local_files_only=True)
        if untrained:
            raise DataError(f"The model in {folder} lacks the weight {min(untrained)}. {_REMEDY}")
        model.to(pick_device(options.device))
        return cls(model, read_tokenizer(str(folder)), options.precision)


def _check_folder(folder: Path) -> None:
    for name in (_MANIFEST, *_FILES):
        if not (folder / name).is_file():
            raise DataError(f"The model in {folder} lacks {name}. {_REMEDY}")
    try:
        manifest, config = (
            json.loads((folder / name).read_bytes()) for name in (_MANIFEST, "config.json")
        )
    except ValueError as error:
        raise DataError(f"The model in {folder} is damaged: {error}. {_REMEDY}") from error
    if manifest != _FORMAT:
        raise DataError(
            f"The model in {folder} has a format that this synthcore-lora cannot read. "
            "Upgrade the plugin, or train the model again."
        )
    if not isinstance(config, dict):
        raise DataError(f"The model in {folder} has a damaged config.json. {_REMEDY}")
    # Either would send transformers to other weights, which could be a pickle.
    if "transformers_weights" in config or (folder / "adapter_config.json").exists():
        raise DataError(f"The model in {folder} refers to other weights than its own. {_REMEDY}")
