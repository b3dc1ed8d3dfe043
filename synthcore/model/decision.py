"""Decision rules: from calibrated probabilities to labels."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
from attrs import evolve, field, frozen

from synthcore.contracts import Bools, Floats


@frozen(eq=False)
class ClassRule:
    """Picks one class for each text: the largest log probability plus its offset.

    A class with a threshold is instead picked exactly when its probability reaches it. Where that
    leaves several classes or none, the one that is highest beside its threshold is picked.
    """

    offsets: Floats
    thresholds: Mapping[int, float] = field(factory=dict)

    def decide(self, probabilities: Floats) -> Bools:
        """A row for each text, which is True at its class."""
        logs = np.log(np.maximum(probabilities, 1e-300))
        scores = logs + self.offsets
        for code, threshold in self.thresholds.items():
            side = np.where(probabilities[:, code] >= threshold, 1e4, -1e4)
            scores[:, code] = side + logs[:, code] - np.log(max(threshold, 1e-300))
        decided: Bools = scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1])
        return decided

    def with_threshold(self, code: int, threshold: float) -> "ClassRule":
        """This rule with one class's threshold set."""
        return evolve(self, thresholds={**self.thresholds, code: threshold})

    def threshold(self, code: int) -> float | None:
        """The probability from which a class is picked, or None if that depends on the others'."""
        if code in self.thresholds or len(self.offsets) != 2:
            return self.thresholds.get(code)
        if self.thresholds:
            return 1 - self.thresholds[1 - code]
        return float(1 / (1 + np.exp(self.offsets[code] - self.offsets[1 - code])))


@frozen(eq=False)
class TagRule:
    """Gives a text every tag whose probability reaches that tag's threshold."""

    thresholds: Floats

    def decide(self, probabilities: Floats) -> Bools:
        """A row for each text, which is True at its tags."""
        return probabilities >= self.thresholds

    def with_threshold(self, code: int, threshold: float) -> "TagRule":
        """This rule with one tag's threshold set."""
        return TagRule(
            np.where(np.arange(len(self.thresholds)) == code, threshold, self.thresholds)
        )

    def threshold(self, code: int) -> float | None:
        """The probability from which a tag is given."""
        return float(self.thresholds[code])


Rule: TypeAlias = ClassRule | TagRule
