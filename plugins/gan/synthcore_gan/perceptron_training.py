"""Training the MLP, and keeping the epoch with the lowest loss on real validation rows."""

from copy import deepcopy

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from synthcore.contracts import Context, Examples, RecipeError
from synthcore.neural import seeded
from synthcore_gan.classifier import MLP
from synthcore_gan.perceptron import Perceptron


def train_perceptron(
    options: MLP, train: Examples, validation: Examples | None, context: Context
) -> Perceptron:
    rows = _tensors(train)
    held_out = _tensors(validation) if validation else None
    with seeded(context.rng):
        model = Perceptron(options, *_centre_and_scale(rows[0]), len(train.classes))
    optimizer = torch.optim.Adam(model.parameters(), options.learning_rate, fused=True)
    curve: list[float] = []
    held_out_curve: list[float] = []
    best = model
    with context.progress("Training", options.epochs) as advance:
        for epoch in range(options.epochs):
            losses = []
            order = torch.from_numpy(context.rng.permutation(len(train)))
            for batch in order.split(options.batch_size):  # type: ignore[no-untyped-call]
                loss = _summed_loss(model, *(column[batch] for column in rows))
                optimizer.zero_grad()
                torch.autograd.backward(loss / options.batch_size)
                optimizer.step()
                losses.append(loss.detach())
            curve.append(torch.stack(losses).sum().item() / len(train))
            if not np.isfinite(curve[-1]):
                raise RecipeError(
                    f"The MLP diverged. Lower learning_rate from {options.learning_rate}."
                )
            advance(1)
            if held_out:
                held_out_curve.append(_summed_loss(model, *held_out).item() / len(held_out[0]))
                waited = epoch - np.argmin(held_out_curve)
                if waited == 0:
                    best = deepcopy(model)
                elif waited >= options.patience:
                    break
    context.record("loss", curve)
    context.record("val_loss", held_out_curve)
    return best


def _centre_and_scale(vectors: Tensor) -> tuple[Tensor, Tensor]:
    """By medians, since generated vectors may lie far from the real ones."""
    centre = vectors.median(dim=0).values
    sizes = (vectors - centre).square().mean(dim=1).sqrt()
    return centre, sizes[sizes > 0].median().nan_to_num(1.0)


def _tensors(examples: Examples) -> tuple[Tensor, Tensor, Tensor]:
    return (
        torch.tensor(examples.inputs, dtype=torch.float32),
        torch.tensor(examples.labels, dtype=torch.long),
        torch.tensor(examples.weights, dtype=torch.float32),
    )


def _summed_loss(model: Perceptron, vectors: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    logits = model(vectors)
    losses = cross_entropy(logits, labels.to(logits.device), reduction="none")
    return losses @ weights.to(logits.device)
