"""The `linear` classifier's options."""

from math import sqrt
from pathlib import Path
from typing import ClassVar

from attrs import field, frozen
from attrs.validators import gt, le, optional

from synthcore.contracts import Context, Examples, FittedClassifier

_LEAST_C, _MOST_C = 4, 32
"""Bounds on the default `c`. It is the number of classes, as more classes get less weight each."""
_MOST_COST = 200_000
"""A cap on the default `c` times the rows. Large data needs less, and the solver slows with it."""


@frozen
class Linear:
    """Logistic regression on any encoder's vectors."""

    takes: ClassVar[str] = "vectors"
    thread_safe: ClassVar[bool] = True
    multilabel: ClassVar[bool] = True

    c: float | None = field(
        default=None,
        validator=[optional(gt(0.0)), optional(le(1e6))],
        metadata={
            "help": "The inverse of the L2 penalty: larger fits the rows more closely. "
            "Unset: the number of classes or tags, from 4 to 32. It is less on many rows, and "
            "where class weights make a few rows count for much."
        },
    )
    use_names: bool = field(
        default=True, metadata={"help": "Add a small class's name as a training row."}
    )

    @property
    def learns_from_names(self) -> bool:
        return self.use_names

    def fit(
        self, train: Examples, validation: Examples | None, context: Context
    ) -> FittedClassifier:
        from synthcore.builtin.logistic import effective_share, fit_logistic

        usual = max(min(len(train.classes), _MOST_C, _MOST_COST / len(train)), _LEAST_C)
        # A rare row with a large weight is still one observation, and its label may be wrong.
        return fit_logistic(train, self.c or usual * sqrt(effective_share(train)))

    def load(self, folder: Path) -> FittedClassifier:
        from synthcore.builtin.logistic import LogisticModel

        return LogisticModel.load(folder)
