"""What training minimises, and how an epoch is judged."""

from typing import Self

import torch
from attrs import frozen
from torch import Tensor
from torch.nn import functional

from synthcore.contracts import DataError, Examples, RecipeError, suggest
from synthcore_lora.classifier import Lora

_NO_VALUE = -100


@frozen
class Objective:
    """Weighted cross-entropy on the label, plus the same on the extra target where a row has one.

    Logits hold the classes first, and then the extra target's values.
    """

    labels: Tensor
    weights: Tensor
    extra_codes: Tensor
    extra_outputs: int
    extra_weight: float

    @classmethod
    def of(cls, train: Examples, options: Lora) -> Self:
        column = _extra_column(train, options.extra_target)
        codes = {value: code for code, value in enumerate(sorted(set(column) - {""}))}
        return cls(
            torch.tensor(train.labels, dtype=torch.long),
            torch.tensor(train.weights, dtype=torch.float32),
            torch.tensor([codes.get(value, _NO_VALUE) for value in column]),
            len(codes),
            options.extra_weight,
        )

    def losses(self, logits: Tensor, rows: list[int]) -> tuple[Tensor, Tensor]:
        """The label's loss and the extra target's, each summed over the rows."""
        classes = logits.shape[1] - self.extra_outputs
        weights = self.weights[rows]
        main = functional.cross_entropy(logits[:, :classes], self.labels[rows], reduction="none")
        if not self.extra_outputs:
            return main @ weights, torch.zeros(())
        extra = functional.cross_entropy(
            logits[:, classes:], self.extra_codes[rows], reduction="none", ignore_index=_NO_VALUE
        )
        return main @ weights, extra @ weights


def _extra_column(train: Examples, name: str | None) -> list[str]:
    if name is None:
        return [""] * len(train)
    if name not in train.extras:
        hint = f" {suggest(name, train.extras)}" if train.extras else ""
        raise RecipeError(
            f"extra_target is {name!r}, but training was given no such extra column. "
            f"Add it to data.extras in the recipe.{hint}"
        )
    column = [value.strip() for value in train.extras[name]]
    if len(set(column) - {""}) < 2:
        raise DataError(
            f"The extra target {name!r} has fewer than two different values in the training rows, "
            "so there is nothing to learn from it. Name another column, or unset extra_target."
        )
    return column


def macro_f1(shares: Tensor, labels: Tensor) -> float:
    """Macro-F1 over the classes in `labels`, where row i gives `shares[i, c]` of a vote to c.

    With probabilities as shares it moves smoothly, so a few rows near the boundary cannot decide
    which epoch is kept, and it rises even before a rare class wins its first row.
    """
    truth = functional.one_hot(labels, shares.shape[1])
    scores = 2 * (shares * truth).sum(dim=0) / (shares + truth).sum(dim=0)
    return float(scores[truth.any(dim=0)].mean())
