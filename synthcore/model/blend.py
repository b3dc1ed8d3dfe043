"""An ensemble of pipelines, whose logits are summed with a power for each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import frozen

from synthcore.contracts import Bools, Floats
from synthcore.model.pipeline import Pipeline
from synthcore.model.targets import Target
from synthcore.session import Session

_PULL = 10.0
"""Toward equal powers, as the loss of so many rows, so that a few rows cannot swing them."""
_WORTH_RUNNING = 0.1
"""A member with less than this share of the powers is not worth its time at prediction."""


def fit_powers(target: Target, members: Sequence[Floats], truth: Bools) -> list[float]:
    """For members' held-out logits, the powers with the least log loss. Some may be 0.

    Every class counts the same, as it did when the members were trained.
    """
    from scipy.optimize import minimize  # Slow to import, and not needed to predict.

    logits, even = np.stack(members), np.full(len(members), 1 / len(members))
    weights = np.ones(len(truth)) if target.tagged else truth @ (1 / truth.sum(axis=0).clip(1))
    weights /= weights.mean()

    def loss(powers: Floats) -> tuple[float, Floats]:
        losses, probabilities = target.log_loss(np.tensordot(powers, logits, 1), truth)
        errors = (probabilities - truth) * weights[:, None]
        value = _PULL * np.sum((powers - even) ** 2) + weights @ losses
        slopes = np.tensordot(logits, errors, 2) + 2 * _PULL * (powers - even)
        return float(value) / len(truth), slopes / len(truth)

    def best(allowed: Sequence[bool]) -> Any:
        return minimize(loss, even, jac=True, bounds=[(0, None if on else 0) for on in allowed]).x

    powers = best([True] * len(members))
    powers = best(powers >= min(_WORTH_RUNNING * powers.sum(), powers.max()))
    # Members that are all no better than chance would leave nothing to predict with.
    return [float(power) for power in (powers if powers.any() else even)]


@frozen(eq=False)
class Blend:
    """Fitted pipelines that predict as one."""

    members: tuple[Pipeline, ...]
    powers: tuple[float, ...]

    @property
    def name(self) -> str:
        return "blend of " + ", ".join(member.name for member in self.members)

    @property
    def target(self) -> Target:
        return self.members[0].target

    def logits(self, texts: Sequence[str], session: Session) -> Floats:
        """One row for each text, before calibration."""
        found = [member.logits(texts, session) for member in self.members]
        pooled: Floats = np.tensordot(self.powers, found, 1)
        return pooled
