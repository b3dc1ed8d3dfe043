"""The `linear` classifier's options."""

from pathlib import Path
from typing import ClassVar

from attrs import evolve, field, frozen
from attrs.validators import gt, le, optional

from synthcore.contracts import Context, Examples, FittedClassifier

_USUAL_C = (4.0, 16.0, 1.0)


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
            "Unset, inner rows choose among 4, 16 and 1."
        },
    )
    use_names: bool = field(
        default=True, metadata={"help": "Learn a small class's name as one more row of it."}
    )

    @property
    def learns_from_names(self) -> bool:
        return self.use_names

    def variants(self) -> list["Linear"]:
        return [self] if self.c else [evolve(self, c=c) for c in _USUAL_C]

    def fit(
        self, train: Examples, validation: Examples | None, context: Context
    ) -> FittedClassifier:
        from synthcore.builtin.logistic import fit_logistic

        return fit_logistic(train, self.c or _USUAL_C[0])

    def load(self, folder: Path) -> FittedClassifier:
        from synthcore.builtin.logistic import LogisticModel

        return LogisticModel.load(folder)
