"""What a run maximises: how it is scored, and which decision offsets serve it.

Only one number is tuned, because free offsets for each class overfit validation rows. It is chosen
on held-out predictions, for a smoothed score that no single row can swing.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from attrs import frozen
from scipy import sparse
from scipy.special import softmax

from synthcore.contracts import Bools, Floats, Ints
from synthcore.data.labels import find_class
from synthcore.recipe.settings import read_objective

Weighted: TypeAlias = Callable[[Floats], Floats]
"""From weights, with a row for each group and a column for each resample, to scores."""

_STEPS = np.arange(-20, 41) / 20
_ONE_CLASS_STEP = 4.0
_LEAST_TEMPERATURE, _TEMPERATURE = 0.04, 0.15
_SPREAD_SHARE = 0.2
_PULL = 0.001
"""Toward no offset, which settles a flat stretch of scores."""
_FLOOR = 1e-12


def apply_offsets(probabilities: Floats, offsets: Floats) -> Floats:
    """Probabilities whose largest is the prediction."""
    shifted: Floats = softmax(logs_of(probabilities) + offsets, axis=1)
    return shifted


@frozen
class CountObjective:
    """Macro-F1, balanced accuracy, or the F1 of the class `code`."""

    title: str = "macro-F1"
    recall_only: bool = False
    code: int | None = None

    def weighted(self, labels: Ints, probabilities: Floats, groups: Ints) -> Weighted:
        """The score as a function of the groups' weights."""
        predicted, classes = probabilities.argmax(axis=1), probabilities.shape[1]
        codes = np.concatenate([labels, labels + classes, predicted + 2 * classes])
        counted = np.concatenate([labels == predicted, np.ones(2 * len(labels))])
        shape = 3 * classes, groups.max() + 1
        tally = sparse.csr_matrix((counted, (codes, np.tile(groups, 3))), shape)
        return lambda weights: self._of_counts(*(tally @ weights).reshape(3, classes, -1))

    def tune(self, probabilities: Floats, labels: Ints, prior: Ints) -> Floats:
        """The offsets to add to log probabilities: a multiple of the log prior, or one class's.

        `prior` counts each class's rows as they were labelled, before any were repeated.
        """
        classes, logs = probabilities.shape[1], logs_of(probabilities)
        sizes = np.bincount(labels, minlength=classes)
        direction = -np.log(np.maximum(prior, 1) / prior.max())
        if self.code is not None:
            direction = _ONE_CLASS_STEP * np.eye(classes)[self.code]
        # Smoothing would drown a hesitant classifier, and then favour the largest class alone.
        spread = float((logs - logs[:, [prior.argmax()]]).std(axis=0).max())
        temperature = np.clip(_SPREAD_SHARE * spread, _LEAST_TEMPERATURE, _TEMPERATURE)
        sharp = softmax(logs / temperature, axis=1)
        own = sharp[np.arange(len(labels)), labels]

        def smoothed(step: float) -> float:
            lean = np.exp(step * direction / temperature)
            scale = 1 / (sharp @ lean)
            hits = lean * np.bincount(labels, own * scale, minlength=classes)
            return float(self._of_counts(hits, sizes, lean * (scale @ sharp))) - _PULL * step**2

        offsets: Floats = direction * max(_STEPS, key=smoothed)
        return offsets

    def _of_counts(self, hits: Any, true: Any, said: Any) -> Any:
        """Classes are the first axis. One that is neither there nor predicted does not count."""
        totals = 2 * true if self.recall_only else true + said
        scores = 2 * hits / np.maximum(totals, _FLOOR)
        return scores.sum(0) / (totals > 0).sum(0) if self.code is None else scores[self.code]


@frozen
class RecallObjective:
    """The most recall of the class `code` that any threshold gives at this precision."""

    title: str
    code: int
    precision: float

    def weighted(self, labels: Ints, probabilities: Floats, groups: Ints) -> Weighted:
        """The score as a function of the groups' weights."""
        order, _, cuts = self._ranking(probabilities)
        wanted = (labels[order] == self.code)[:, None]

        def scores(weights: Floats) -> Floats:
            ranked = weights[groups[order]]
            hits, said = (ranked * wanted).cumsum(0)[cuts], ranked.cumsum(0)[cuts]
            best: Floats = (hits * self._precise(hits, said)).max(0) / np.maximum(hits[-1], 1)
            return best

        return scores

    def tune(self, probabilities: Floats, labels: Ints, prior: Ints) -> Floats:
        """The offset that sets that threshold, or else the most precise one."""
        order, margins, cuts = self._ranking(probabilities)
        hits, said = (labels[order] == self.code).cumsum()[cuts], cuts + 1
        merit = hits * self._precise(hits, said)
        last = cuts[(merit if merit.any() else hits / said).argmax()]
        below = margins[last + 1] if last + 1 < len(margins) else margins[last] - 1
        offsets = np.zeros(probabilities.shape[1])
        offsets[self.code] = -(margins[last] + below) / 2
        return offsets

    def _precise(self, hits: Any, said: Any) -> Bools:
        precise: Bools = hits >= self.precision * said - 1e-9
        return precise

    def _ranking(self, probabilities: Floats) -> tuple[Ints, Floats, Ints]:
        """Rows from the surest down, their margins, and the places where a threshold can fall."""
        logs = logs_of(probabilities)
        margins = logs[:, self.code] - np.delete(logs, self.code, axis=1).max(axis=1)
        order = np.argsort(-margins, kind="stable")
        return order, margins[order], np.flatnonzero(np.diff(margins[order], append=-np.inf))


Objective: TypeAlias = CountObjective | RecallObjective
MACRO_F1 = CountObjective()


def make_objective(text: str, classes: Sequence[str]) -> Objective:
    """The objective that a recipe names."""
    metric, label, precision = read_objective(text)
    if label is None:
        return MACRO_F1 if metric == "macro-f1" else CountObjective("balanced accuracy", True)
    name = find_class(label, classes, "The objective")
    if precision is None:
        return CountObjective(f"F1 of {name!r}", code=classes.index(name))
    title = f"recall of {name!r} at {precision * 100:g}% precision"
    return RecallObjective(title, classes.index(name), precision)


def score(objective: Objective, labels: Ints, probabilities: Floats) -> float:
    """The objective's value on these rows."""
    everyone = np.zeros(len(labels), dtype=np.int64)
    return float(objective.weighted(labels, probabilities, everyone)(np.ones((1, 1)))[0])


def logs_of(probabilities: Floats) -> Floats:
    """Log probabilities, finite even where one is 0."""
    logs: Floats = np.log(np.maximum(probabilities, _FLOOR))
    return logs
