"""The classifier `pretrained`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from attrs import field, frozen

from synthcore.contracts import Context, DataError, Examples, Floats, RecipeError, suggest
from synthcore.onnx.exported import ExportedClassifier, probabilities
from synthcore.onnx.reading import Reading, Readout
from synthcore_huggingface.checkpoints import Checkpoint
from synthcore_huggingface.frozen import FrozenModel
from synthcore_huggingface.options import FrozenOptions, model_option, tokens_option


@frozen(kw_only=True)
class Pretrained(FrozenOptions):
    """A ready classifier, used as it is, with its labels mapped to yours."""

    takes: ClassVar[str] = "text"
    learns: ClassVar[bool] = False

    model: str = model_option("siebert/sentiment-roberta-large-english", "A text classifier")
    labels: dict[str, str] = field(
        factory=dict,
        metadata={"help": "Your class for each of the model's labels. Default: the same names."},
    )
    max_tokens: int = tokens_option(512)

    def fit(self, train: Examples, validation: Examples | None, context: Context) -> Mapped:
        return self._map(self.frozen_model(), train.classes)

    def load(self, folder: Path) -> Mapped:
        model, record = self.saved_model(folder)
        classes = record.get("classes")
        if not isinstance(classes, list) or not all(isinstance(name, str) for name in classes):
            raise DataError(f"The model in {folder} does not list its classes. Train it again.")
        return self._map(model, tuple(classes))

    def describe(self, checkpoint: Checkpoint) -> tuple[Readout, Reading]:
        return Readout("logits"), Reading(max_tokens=self.max_tokens, max_pieces=self.max_pieces)

    def _map(self, model: FrozenModel, classes: tuple[str, ...]) -> Mapped:
        own = model.checkpoint.labels()
        yours = {name.casefold(): code for code, name in enumerate(classes)}
        theirs = {name.casefold(): code for code, name in enumerate(own)}
        if not self.labels and (unknown := [c for c in classes if c.casefold() not in theirs]):
            raise RecipeError(
                f"The model {self.model!r} has the labels {', '.join(own)}, and none for your "
                f"class {unknown[0]!r}. Say which class each label means, as in "
                f"--set pretrained.labels.{own[0]}=CLASS. A class left out is never predicted."
            )
        links = []
        for label, name in (self.labels or {name: name for name in classes}).items():
            if label.casefold() not in theirs:
                raise RecipeError(
                    f"pretrained.labels: the model has no label {label!r}. {suggest(label, own)}"
                )
            if name.casefold() not in yours:
                raise RecipeError(
                    f"pretrained.labels: your data has no class {name!r}. {suggest(name, classes)}"
                )
            links.append((theirs[label.casefold()], yours[name.casefold()]))
        if len({code for _, code in links}) < 2:
            raise RecipeError(
                "pretrained.labels leads to one class only, so every text would get it. "
                f"Give a class for each label that applies, out of {', '.join(own)}."
            )
        mapping = [
            [float((label, code) in links) for code in range(len(classes))]
            for label in range(len(own))
        ]
        return Mapped(model, classes, mapping)


@frozen
class Mapped:
    """A ready classifier. `mapping` has a row for each of its labels, with a 1 for its class."""

    model: FrozenModel
    classes: tuple[str, ...]
    mapping: list[list[float]]

    def predict_proba(self, inputs: Sequence[str], context: Context) -> Floats:
        return probabilities(self.model.encode(inputs, context), mapping=self.mapping)

    def save(self, folder: Path) -> None:
        self.model.save(folder, classes=self.classes)

    def export(self, folder: Path) -> ExportedClassifier:
        self.model.export(folder, mapping=self.mapping)
        return ExportedClassifier()
