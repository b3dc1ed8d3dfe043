"""Logistic regression by L-BFGS, with the weights as a linear combination of the rows.

Text has far more features than rows. Keeping one coefficient per row and class makes the
optimiser's history small and its line search free, where a general solver spends most of its
time and memory on them. The optimum is the same.
"""

from collections import deque
from collections.abc import Callable
from math import sqrt
from pathlib import Path
from typing import TypeAlias

import numpy as np
from attrs import frozen
from scipy import sparse
from scipy.special import expit, log_expit, softmax

from synthcore.contracts import Context, Examples, Floats, Ints, Vectors
from synthcore.vectors import drop_unused_columns, take_columns, times

_Loss: TypeAlias = Callable[[Floats], tuple[float, Floats]]
"""A function from logits (classes by rows) to the loss and its gradient."""

_TOLERANCE = 0.005
"""Stop once the objective is certainly within this share of its minimum."""
_MAX_STEPS = 500
_HISTORY, _SHORT_HISTORY = 10, 4
_LARGE = 30_000
"""Above this many rows times classes, we use float32 and a shorter history, for speed."""
_MANY_CLASSES = 10
_CLASSES_AT_ONCE = 64
"""Classes per sparse product, so that its dense operand stays in the CPU cache."""
_DENSE_SHARE = 0.04
_RARE_ROWS = 3
_INTERCEPT_FREEDOM = 2000.0
"""Large enough to leave the intercept all but unpenalised, and small enough to converge fast."""


@frozen(eq=False)
class LogisticModel:
    """Weights for the columns that training used."""

    weights: Floats
    intercept: Floats
    columns: "Ints | None"
    multilabel: bool = False

    def predict_proba(self, inputs: Vectors, context: Context) -> Floats:
        logits = take_columns(inputs, self.columns) @ self.weights + self.intercept
        probabilities: Floats = expit(logits) if self.multilabel else softmax(logits, axis=1)
        return probabilities

    def save(self, folder: Path) -> None:
        arrays = {"weights": self.weights, "intercept": self.intercept, "columns": self.columns}
        arrays["multilabel"] = np.ones(1) if self.multilabel else None
        np.savez(folder / "weights.npz", **{k: v for k, v in arrays.items() if v is not None})  # type: ignore[arg-type]

    @classmethod
    def load(cls, folder: Path) -> "LogisticModel":
        with np.load(folder / "weights.npz") as saved:
            return cls(
                saved["weights"], saved["intercept"], saved.get("columns"), "multilabel" in saved
            )


def fit_logistic(train: Examples, c: float) -> LogisticModel:
    """Minimise c * (weighted cross-entropy) + |weights|^2 / 2."""
    vectors, columns = drop_unused_columns(train.inputs.astype(np.float32, copy=False))
    costs = c * train.row_worth * train.weights
    # Centring removes the one direction that all texts share, which would slow the descent.
    shares = costs / costs.sum()
    freedom = _INTERCEPT_FREEDOM / costs.sum()

    shape = len(train.classes), len(train)
    large = shape[0] * shape[1] > _LARGE
    start = np.zeros((2, *shape), np.float32 if large else np.float64)
    costs, shares, freedom = costs.astype(start.dtype), shares.astype(start.dtype), float(freedom)

    def centred(mix: Floats) -> Floats:
        return np.ascontiguousarray((mix - mix.sum(axis=1, keepdims=True) * shares).T, np.float32)

    kernel = _kernel_product(vectors, len(train.classes))

    def tag_logits(mix: Floats) -> Floats:
        raw = np.ascontiguousarray(kernel(centred(mix)).T, dtype=start.dtype)
        raw += freedom * mix.sum(axis=1, keepdims=True) - (raw @ shares)[:, None]
        return raw

    def class_logits(mix: Floats) -> Floats:
        # The classes' logits sum to zero, which saves the products for one of them.
        raw = tag_logits(mix[:-1])
        return np.vstack([raw, -raw.sum(axis=0)])

    memory = _SHORT_HISTORY if large else _HISTORY
    if train.multilabel:
        mix = _minimise(tag_logits, _tag_loss(train, costs), start, memory)
    else:
        mix = _minimise(class_logits, _class_loss(train, costs), start, memory)
    weights = times(vectors.T, centred(mix))
    intercept = freedom * mix.sum(axis=1) - (vectors.T @ shares.astype(np.float32)) @ weights
    return LogisticModel(weights, intercept, columns, train.multilabel)


def effective_share(train: Examples) -> float:
    """Kish's effective sample size under the classes' mean weights, as a share of the rows."""
    if train.multilabel:
        return 1.0
    totals, rows = np.bincount(train.labels, train.weights), np.bincount(train.labels).clip(1)
    return float(totals.sum() ** 2 / (totals**2 / rows).sum() / len(train))


def _kernel_product(vectors: Vectors, classes: int) -> Callable[[Floats], Floats]:
    """A function from `mix` to `vectors @ vectors.T @ mix`, arranged for this many classes.

    With many classes, sparse products are bound by memory. The commonest columns then go through
    a dense product, and the rarest, which link few rows, are multiplied out once.
    """
    many = classes >= _MANY_CLASSES
    if many and not sparse.issparse(vectors) and len(vectors) <= vectors.shape[1]:
        gram = vectors @ vectors.T
        return lambda mix: times(gram, mix)
    if not (many and sparse.issparse(vectors)):
        return lambda mix: times(vectors, times(vectors.T, mix))
    rows, counts = vectors.shape[0], np.bincount(vectors.indices, minlength=vectors.shape[1])
    common = counts > max(_DENSE_SHARE * rows, _RARE_ROWS)
    rare, by_column = counts <= _RARE_ROWS, vectors.tocsc()
    dense, middle = by_column[:, common].toarray(), by_column[:, ~(common | rare)]
    linked = (by_column[:, rare] @ by_column[:, rare].T).tocsr()

    def product(mix: Floats) -> Floats:
        found: Floats = dense @ (dense.T @ mix)
        for start in range(0, mix.shape[1], _CLASSES_AT_ONCE):
            part = np.ascontiguousarray(mix[:, start : start + _CLASSES_AT_ONCE])
            found[:, start : start + _CLASSES_AT_ONCE] += middle @ (middle.T @ part)
            found[:, start : start + _CLASSES_AT_ONCE] += linked @ part
        return found

    return product


def _class_loss(train: Examples, costs: Floats) -> _Loss:
    truth = train.labels, np.arange(len(train))

    def loss(logits: Floats) -> tuple[float, Floats]:
        shifted = logits - logits.max(axis=0)
        slopes = np.exp(shifted)
        totals = slopes.sum(axis=0)
        slopes /= totals
        slopes[truth] -= 1
        return float(costs @ (np.log(totals) - shifted[truth])), slopes * costs

    return loss


def _tag_loss(train: Examples, costs: Floats) -> _Loss:
    has = train.labels.T.astype(bool)
    favour = np.ones(len(has)) if train.tag_weights is None else train.tag_weights
    signs, weights = np.where(has, 1.0, -1.0), np.where(has, favour[:, None], 1.0) * costs
    # Double the weights, since a tag has one weight vector where two classes would have two.
    weights *= 2 * costs.sum() / weights.sum(axis=1, keepdims=True)
    signs, weights = signs.astype(costs.dtype), weights.astype(costs.dtype)

    def loss(logits: Floats) -> tuple[float, Floats]:
        logs = log_expit(signs * logits)
        return -float(np.vdot(weights, logs)), weights * signs * np.expm1(logs)

    return loss


def _minimise(
    logits_of: Callable[[Floats], Floats], loss_of: _Loss, point: Floats, memory: int
) -> Floats:
    """Minimise by L-BFGS. A point is a pair (row coefficients, logits), for cheap dot products."""

    def objective(point: Floats) -> tuple[float, Floats]:
        loss, slopes = loss_of(point[1])
        return loss + _dot(point, point) / 2, slopes

    def gradient_at(point: Floats, slopes: Floats) -> Floats:
        return np.stack([mix := slopes + point[0], logits_of(mix)])

    loss, slopes = objective(point)
    gradient = gradient_at(point, slopes)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=memory)
    for _ in range(_MAX_STEPS):
        if _dot(gradient, gradient) / 2 <= _TOLERANCE * loss:
            break
        step = _direction(gradient, history)
        for _ in range(30):
            new_loss, slopes = objective(moved := point + step)
            if new_loss <= loss + 1e-4 * _dot(gradient, step):
                break
            step /= 2
        else:
            break
        point, loss, before = moved, new_loss, gradient
        gradient = gradient_at(point, slopes)
        if (curvature := _dot(step, change := gradient - before)) > 0:
            history.append((step, change, curvature))
    mix: Floats = point[0]
    return mix


def _dot(first: Floats, second: Floats) -> float:
    return float(np.vdot(first[0], second[1]))


def _direction(gradient: Floats, history: deque[tuple[Floats, Floats, float]]) -> Floats:
    if not history:
        return -gradient / sqrt(_dot(gradient, gradient))
    direction, scratch, factors = -gradient, np.empty_like(gradient), []
    for step, change, curvature in reversed(history):
        factors.append(_dot(step, direction) / curvature)
        direction -= np.multiply(change, factors[-1], out=scratch)
    _, change, curvature = history[-1]
    direction *= curvature / _dot(change, change)
    for step, change, curvature in history:
        factor = factors.pop() - _dot(change, direction) / curvature
        direction += np.multiply(step, factor, out=scratch)
    return direction
