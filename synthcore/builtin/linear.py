"""The `linear` classifier's options."""

from pathlib import Path
from typing import ClassVar

from attrs import field, frozen
from attrs.validators import gt, le

from synthcore.contracts import Context, Examples, FittedClassifier


@frozen
class Linear:
    """Multinomial logistic regression on any encoder's vectors."""

    takes: ClassVar[str] = "vectors"
    thread_safe: ClassVar[bool] = True

    c: float = field(
        default=4.0,
        validator=[gt(0), le(1e6)],
        metadata={"help": "The inverse of the L2 penalty: larger fits the rows more closely."},
    )

    def fit(
        self, train: Examples, validation: Examples | None, context: Context
    ) -> FittedClassifier:
        from synthcore.builtin.logistic import fit_logistic

        return fit_logistic(train, self.c)

    def load(self, folder: Path) -> FittedClassifier:
        from synthcore.builtin.logistic import LogisticModel

        return LogisticModel.load(folder)
