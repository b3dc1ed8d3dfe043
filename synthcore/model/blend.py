"""Pooling several learners' probabilities, each raised to a power that held-out rows chose."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import frozen
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from synthcore.contracts import Floats, Ints
from synthcore.model.objectives import logs_of
from synthcore.model.pipeline import Pipeline
from synthcore.session import Session
from synthcore.vectors import balancing_weights

_PULL = 10.0
"""Toward equal powers, as the loss of so many rows, so that a few rows cannot swing them."""
_WORTH_RUNNING = 0.1
"""A member with less than this share of the powers is not worth its time at prediction."""


def pool(probabilities: Sequence[Floats], powers: Sequence[float]) -> Floats:
    """The weighted geometric mean, rescaled to sum to 1."""
    logs = sum(power * logs_of(own) for own, power in zip(probabilities, powers, strict=True))
    pooled: Floats = softmax(logs, axis=1)
    return pooled


def fit_powers(probabilities: Sequence[Floats], labels: Ints) -> list[float]:
    """The powers with the least log loss, where every class counts the same. Some may be 0."""
    logs, weights = np.stack(list(map(logs_of, probabilities))), balancing_weights(labels)
    own, even = (np.arange(len(labels)), labels), np.full(len(logs), 1 / len(logs))

    def loss(powers: Floats) -> tuple[float, Floats]:
        pooled = log_softmax(np.tensordot(powers, logs, 1), axis=1)
        errors = np.exp(pooled)
        errors[own] -= 1
        value = _PULL * np.sum((powers - even) ** 2) - weights @ pooled[own]
        slopes = np.tensordot(logs, errors * weights[:, None], 2) + 2 * _PULL * (powers - even)
        return float(value) / len(labels), slopes / len(labels)

    def best(allowed: Sequence[bool]) -> Any:
        return minimize(loss, even, jac=True, bounds=[(0, None if on else 0) for on in allowed]).x

    powers = best([True] * len(logs))
    powers = best(powers >= min(_WORTH_RUNNING * powers.sum(), powers.max()))
    # Members that are all no better than chance would leave nothing to predict with.
    return [float(power) for power in (powers if powers.any() else even)]


@frozen(eq=False)
class Blended:
    """Fitted pipelines that predict as one."""

    members: tuple[Pipeline, ...]
    powers: tuple[float, ...]

    @property
    def name(self) -> str:
        return "blend of " + ", ".join(member.name for member in self.members)

    def inputs(self, texts: Sequence[str], session: Session) -> Any:
        """What each member reads."""
        return [member.inputs(texts, session) for member in self.members]

    def probabilities(self, inputs: Any, session: Session) -> Floats:
        """One row for each text, before any decision offsets."""
        found = [m.probabilities(own, session) for m, own in zip(self.members, inputs, strict=True)]
        return pool(found, self.powers)
