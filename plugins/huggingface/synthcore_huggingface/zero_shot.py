"""The encoder `zero-shot`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar

from attrs import astuple, field, frozen
from attrs.validators import matches_re

from synthcore.contracts import Context, FittedEncoder, Floats, Rows
from synthcore.onnx.reading import Batches, Reading
from synthcore_huggingface.checkpoints import Checkpoint
from synthcore_huggingface.entailment import entailment_code
from synthcore_huggingface.frozen import cached_vectors
from synthcore_huggingface.options import ModelOptions, model_option, pieces_option, tokens_option
from synthcore_huggingface.standardising import Standardised

_FLOOR = 1e-6


@frozen(kw_only=True)
class ZeroShot(ModelOptions):
    """How far a text bears out each class's description, or else its name, to an NLI model."""

    thread_safe: ClassVar[bool] = True

    model: str = model_option("cross-encoder/nli-MiniLM2-L6-H768", "An NLI classifier")
    claim: str = field(
        default="This text is {}.",
        validator=matches_re(r"(?s).*\{\}.*"),
        metadata={"help": "A sentence in which {} stands for a class's description or name."},
    )
    max_tokens: int = tokens_option(256)
    max_pieces: int = pieces_option()

    def check(self) -> None:
        super().check()
        entailment_code(self.checkpoint())

    def fit(self, rows: Rows, context: Context) -> FittedEncoder:
        meanings = [context.descriptions.get(one, one) for one in sorted(set(rows.labels))]
        claims = [self.claim.replace("{}", one.rstrip(".")) for one in meanings]
        reading = Reading(max_tokens=self.max_tokens, max_pieces=self.max_pieces)
        return Standardised.fit(_Judge(self.checkpoint(), claims, reading), rows.texts, context)

    def load(self, folder: Path) -> FittedEncoder:
        checkpoint, record = self.checkpoint().as_saved(folder)
        reading = Reading(max_tokens=self.max_tokens, max_pieces=record["max_pieces"])
        return Standardised.load(_Judge(checkpoint, record["claims"], reading), folder)


@frozen
class _Judge:
    checkpoint: Checkpoint
    claims: list[str]
    reading: Reading

    def encode(self, texts: Sequence[str], context: Context) -> Floats:
        import numpy as np

        chances = [
            cached_vectors(
                # Only a result shows how wide the empty one is.
                list(texts) or ["text"],
                partial(self._infer, claim),
                self.checkpoint,
                ("zero-shot", claim, *astuple(self.reading)),
                "Checking entailment",
                context,
            )
            for claim in self.claims
        ]
        logs: Floats = np.log(np.hstack(chances) + _FLOOR)
        return logs[: len(texts)]

    def save(self, folder: Path) -> None:
        self.checkpoint.save(folder, claims=self.claims, max_pieces=self.reading.max_pieces)

    def _infer(self, claim: str, texts: list[str]) -> Batches:
        from synthcore_huggingface.inference import classifier

        return self.reading.read(classifier(self.checkpoint, claim), texts)
