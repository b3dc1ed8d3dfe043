"""Choosing the epoch to keep, and when to stop, on real validation rows."""

from copy import deepcopy

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from synthcore.contracts import Context, Examples, Ints
from synthcore_rnn.fitted import FittedNetwork

# In steps. Shorter epochs count for less, or a small file would stop before learning began.
_SHORTEST_EPOCH = 50
_TEMPERATURES = (1.0, 1.25, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 6.0, 8.0)


class EarlyStopping:
    """Keeps the epoch with the best macro-F1, and waits while that or the loss improves.

    The loss alone turns upward, from overconfidence, while rare classes are still being learned.
    Macro-F1 alone is flat at first, while every row is given the largest class.
    """

    def __init__(self, fitted: FittedNetwork, validation: Examples, training_rows: int) -> None:
        steps = training_rows / fitted.options.batch_size
        self._patience = fitted.options.patience * max(1.0, _SHORTEST_EPOCH / steps)
        self._fitted = fitted
        self._validation = validation
        self._texts = fitted.number(validation.inputs)
        self._losses: list[float] = []
        self._scores: list[float] = []
        self._best_epoch = 0
        self._best_weights: dict[str, torch.Tensor] = {}

    def should_stop(self) -> bool:
        """Score the epoch that has just ended."""
        logits = self._fitted.logits(self._texts)
        self._losses.append(self._loss(logits))
        self._scores.append(_macro_f1(self._validation.labels, logits.argmax(dim=1).numpy()))
        epoch = len(self._losses) - 1
        self._best_epoch = max(range(epoch + 1), key=lambda e: (self._scores[e], -self._losses[e]))
        if self._best_epoch == epoch:
            self._best_weights = deepcopy(self._fitted.network.state_dict())
        improved = max(self._best_epoch, int(np.argmin(self._losses)))
        return epoch - improved >= self._patience

    def restore_best(self, context: Context) -> None:
        """Go back to the best epoch, and soften its probabilities, which changes no label."""
        network = self._fitted.network
        network.load_state_dict(self._best_weights)
        logits = self._fitted.logits(self._texts)
        temperature = min(_TEMPERATURES, key=lambda value: self._loss(logits / value))
        for parameter in network.head[-1].parameters():
            parameter.data /= temperature
        context.record("temperature", temperature)
        context.record("val_loss", self._losses)
        context.record("val_macro_f1", self._scores)
        context.record("best_epoch", self._best_epoch + 1)

    def _loss(self, logits: torch.Tensor) -> float:
        labels = torch.tensor(self._validation.labels, dtype=torch.long)
        losses = cross_entropy(logits, labels, reduction="none")
        return float(np.average(losses.numpy(), weights=self._validation.weights))


def _macro_f1(labels: Ints, predictions: Ints) -> float:
    mentions = np.bincount(np.concatenate([labels, predictions]))
    hits = np.bincount(labels[labels == predictions], minlength=len(mentions))
    return float(np.mean(2 * hits[mentions > 0] / mentions[mentions > 0]))
