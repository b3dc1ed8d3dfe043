"""The options of the `mlp` classifier."""

from pathlib import Path
from typing import ClassVar

from attrs import field, frozen
from attrs.validators import ge, gt

from synthcore.contracts import Context, Examples, FittedClassifier
from synthcore_gan.options import DenseOptions


@frozen(kw_only=True)
class MLP(DenseOptions):
    """A multi-layer perceptron on dense vectors."""

    takes: ClassVar[str] = "vectors"
    needs_validation: ClassVar[bool] = True

    learning_rate: float = field(default=1e-4, validator=gt(0), metadata={"help": "Adam's rate."})
    epochs: int = field(
        default=100, validator=ge(1), metadata={"help": "Most passes over the training rows."}
    )
    patience: int = field(
        default=10,
        validator=ge(1),
        metadata={"help": "Stop after this many epochs without a lower validation loss."},
    )

    def fit(
        self, train: Examples, validation: Examples | None, context: Context
    ) -> FittedClassifier:
        from synthcore_gan.perceptron_training import train_perceptron

        return train_perceptron(self, train, validation, context)

    def load(self, folder: Path) -> FittedClassifier:
        from synthcore_gan.perceptron import Perceptron

        return Perceptron.load(self, folder)
