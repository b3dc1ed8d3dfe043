"""The encoders `sentence`, `transformer`, `layers` and `contrastive`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

from attrs import evolve, field, frozen
from attrs.validators import in_, optional

from synthcore.contracts import Context, FittedEncoder, Floats, Profile, Rows
from synthcore.onnx.reading import Reading, Readout
from synthcore.standardising import Standardised
from synthcore_huggingface.checkpoints import Checkpoint
from synthcore_huggingface.options import (
    FrozenOptions,
    ModelOptions,
    count_option,
    model_option,
    pieces_option,
    share_option,
    tokens_option,
)

_POOLINGS = {
    "mean": "mean",
    "mean_tokens": "mean",
    "cls": "first",
    "cls_token": "first",
    "lasttoken": "last",
}
_WIDTH_KEYS = ("hidden_size", "dim", "d_model", "n_embd")
_NO_LIMIT = 10**6
_SECONDS_PER_STEP = 1.5


def _prefix_option() -> Any:
    summary = "Put ahead of each text. Unset: the model's own prompt, such as E5's 'query: '."
    return field(default=None, metadata={"help": summary})


def _count_option() -> Any:
    return count_option(4, "Layers to read, evenly spaced from the last to the middle.")


def _prefix(checkpoint: Checkpoint, given: str | None) -> str:
    """Return `given`, or else the prefix that the model's authors use for classification."""
    if given is not None:
        return given
    settings = checkpoint.json("config_sentence_transformers.json")
    prompts = {name.casefold(): text for name, text in (settings.get("prompts") or {}).items()}
    for name in ("classification", settings.get("default_prompt_name") or ""):
        if prompts.get(name.casefold()):
            return str(prompts[name.casefold()])
    # E5 and Nomic's models state their prompts only in their model cards.
    name = Path(checkpoint.name).name.casefold()
    if name.startswith("nomic-embed-text"):
        return "classification: "
    words = re.split(r"[-_]", name)
    return "query: " if "e5" in words and "instruct" not in words else ""


def _layer_width(checkpoint: Checkpoint) -> int:
    config = checkpoint.json("config.json")
    config = config.get("text_config", config)
    return int(next(config[key] for key in _WIDTH_KEYS if key in config))


def _pooling(checkpoint: Checkpoint) -> str | None:
    """The model's own pooling, if it states one of `Readout`'s."""
    settings = checkpoint.json("1_Pooling/config.json")
    flagged = [name.removeprefix("pooling_mode_") for name, on in settings.items() if on is True]
    modes = [mode for mode in flagged if mode != "include_prompt"] or [settings.get("pooling_mode")]
    return _POOLINGS.get(str(modes[0])) if len(modes) == 1 else None


@frozen(kw_only=True)
class Sentence(FrozenOptions):
    """Sentence embeddings from a sentence-transformers model, cached on disk."""

    learns_from_names: ClassVar[bool] = True

    model: str = model_option("sentence-transformers/all-MiniLM-L6-v2", "A sentence encoder")
    prefix: str | None = _prefix_option()

    def fit(self, rows: Rows, context: Context) -> FittedEncoder:
        return self.frozen_model()

    def load(self, folder: Path) -> FittedEncoder:
        return self.saved_model(folder)[0]

    def describe(self, checkpoint: Checkpoint) -> tuple[Readout, Reading]:
        settings = checkpoint.json("sentence_bert_config.json")
        modules = [one["type"].rpartition(".")[2] for one in checkpoint.json("modules.json")]
        # sentence-transformers adds a default prompt itself, after which ours would be a second.
        prompted = checkpoint.json("config_sentence_transformers.json").get("default_prompt_name")
        prefix = _prefix(checkpoint, (self.prefix or "") if prompted else self.prefix)
        pooling = _pooling(checkpoint) if modules else "mean"
        plain = set(modules) <= {"Transformer", "Pooling", "Normalize"} and not (
            prompted
            or settings.get("do_lower_case")
            or (prefix and checkpoint.json("1_Pooling/config.json").get("include_prompt") is False)
        )
        limit = settings.get("max_seq_length") or checkpoint.json("tokenizer_config.json").get(
            "model_max_length", _NO_LIMIT
        )
        return (
            Readout("sentence", pooling=pooling) if plain and pooling else Readout("modules"),
            Reading(
                prefix=prefix, max_tokens=int(limit), max_pieces=self.max_pieces, normalize=True
            ),
        )


@frozen(kw_only=True)
class Transformer(FrozenOptions):
    """The pooled last layer of DistilBERT or any other encoder, cached on disk."""

    model: str = model_option("distilbert/distilbert-base-uncased", "An encoder")
    prefix: str | None = _prefix_option()
    pooling: Literal["mean", "first", "last"] | None = field(
        default=None,
        validator=optional(in_(("mean", "first", "last"))),
        metadata={"help": "The mean of all tokens' states, or one's. Unset: the model's own."},
    )
    normalize: bool = field(default=True, metadata={"help": "Scale each vector to length 1."})
    max_tokens: int = tokens_option(256)

    def fit(self, rows: Rows, context: Context) -> FittedEncoder:
        return self.frozen_model()

    def load(self, folder: Path) -> FittedEncoder:
        return self.saved_model(folder)[0]

    def describe(self, checkpoint: Checkpoint) -> tuple[Readout, Reading]:
        return Readout(pooling=self.pooling or _pooling(checkpoint) or "mean"), Reading(
            prefix=_prefix(checkpoint, self.prefix),
            max_tokens=self.max_tokens,
            max_pieces=self.max_pieces,
            normalize=self.normalize,
        )


@frozen(kw_only=True)
class Layers(FrozenOptions):
    """Several layers of an encoder, each pooled over its tokens, and standardised.

    The last layer keeps what a model was trained for, such as the topic. Tone, sentiment and style
    are clearer further down.
    """

    learns_from_names: ClassVar[bool] = True

    model: str = model_option("intfloat/e5-base-v2", "An encoder")
    prefix: str | None = _prefix_option()
    count: int = _count_option()
    last_only: bool = field(
        default=False,
        metadata={"help": "Keep only the last of those layers, which suits topics and intents."},
    )
    max_tokens: int = tokens_option(256)

    def fit(self, rows: Rows, context: Context) -> FittedEncoder:
        # All the layers are still read, so that both choices share one pass and its cache.
        model = self.frozen_model()
        last = _layer_width(model.checkpoint) if self.last_only else None
        return Standardised.fit(model, rows.texts, context, last)

    def load(self, folder: Path) -> FittedEncoder:
        return Standardised.load(self.saved_model(folder)[0], folder)

    def match_classes(
        self, texts: Sequence[str], meanings: Sequence[str], context: Context
    ) -> Floats:
        """Return each text's cosine with each class description, using the last layer only."""
        from sklearn.metrics.pairwise import cosine_similarity

        model = self.frozen_model()
        width = _layer_width(model.checkpoint)
        cosines: Floats = cosine_similarity(
            model.encode(texts, context)[:, -width:], model.encode(meanings, context)[:, -width:]
        )
        return cosines

    def describe(self, checkpoint: Checkpoint) -> tuple[Readout, Reading]:
        return Readout("layers", self.count, _pooling(checkpoint) or "mean"), Reading(
            prefix=_prefix(checkpoint, self.prefix),
            max_tokens=self.max_tokens,
            max_pieces=self.max_pieces,
        )


@frozen(kw_only=True)
class Contrastive(ModelOptions):
    """`layers`, after tuning the model to draw the texts of each class together."""

    slow: ClassVar[bool] = True

    model: str = model_option("intfloat/e5-small-v2", "An encoder")
    prefix: str | None = _prefix_option()
    count: int = _count_option()
    max_tokens: int = tokens_option(256)
    max_pieces: int = pieces_option()
    steps: int = count_option(40, "Batches to tune on.")
    batch_size: int = count_option(24, "Texts in a batch, shared evenly among classes.", least=4)
    learning_rate: float = share_option(5e-5, "AdamW's peak rate.")

    def fit(self, rows: Rows, context: Context) -> FittedEncoder:
        from synthcore_huggingface.contrastive import Tuned, tune

        checkpoint = self.checkpoint()
        reading = self._reading(_prefix(checkpoint, self.prefix))
        loaded = tune(
            checkpoint, reading, rows, self.steps, self.batch_size, self.learning_rate, context
        )
        tuned = Tuned(loaded, Readout(count=self.count), reading)
        return Standardised.fit(tuned, rows.texts, context)

    def load(self, folder: Path) -> FittedEncoder:
        from synthcore_huggingface.contrastive import TUNED, Tuned

        checkpoint = evolve(self, model=str((folder / TUNED).resolve())).checkpoint()
        tuned = Tuned.load(checkpoint, Readout(count=self.count), self._reading(self.prefix or ""))
        return Standardised.load(tuned, folder)

    def cost(self, profile: Profile) -> float:
        """Rough CPU seconds for the tuning, and for one pass over the rows."""
        return _SECONDS_PER_STEP * self.steps + Layers().cost(profile)

    def _reading(self, prefix: str) -> Reading:
        return Reading(prefix=prefix, max_tokens=self.max_tokens, max_pieces=self.max_pieces)
