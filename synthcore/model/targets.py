"""The two kinds of target: one class for each text, or any number of tags."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, TypeAlias

import numpy as np
from attrs import evolve, frozen
from scipy.special import expit, log_expit, log_softmax, softmax

from synthcore.contracts import (
    Bools,
    Classifier,
    Context,
    Examples,
    FittedClassifier,
    Floats,
    Ints,
    traits,
)
from synthcore.vectors import balancing_weights, membership

_FLOOR = 1e-12
_MOST_TAG_WEIGHT = 1_000.0


@frozen
class Classes:
    """Each text has exactly one class, and its probabilities sum to 1."""

    names: tuple[str, ...]
    tagged: ClassVar[bool] = False

    def truth(self, labels: Sequence[str]) -> Bools:
        """A row for each label, and a column for each of `names`."""
        return membership(labels, self.names, self.tagged)

    def logits(self, probabilities: Floats) -> Floats:
        """The scale on which probabilities are pooled and calibrated. It is always finite."""
        logs: Floats = np.log(np.maximum(probabilities, _FLOOR))
        return logs

    def link(self, logits: Floats) -> Floats:
        """The inverse of `logits`."""
        probabilities: Floats = softmax(logits, axis=1)
        return probabilities

    def log_loss(self, logits: Floats, truth: Bools) -> tuple[Floats, Floats]:
        """Each row's negative log likelihood, and the probabilities."""
        logs = log_softmax(logits, axis=1)
        return -(logs * truth).sum(axis=1), np.exp(logs)

    def examples(
        self, inputs: Any, labels: Sequence[str], weights: Floats, balance: bool
    ) -> Examples:
        """What a classifier learns from. With `balance`, every class gets the same total weight."""
        code = {name: i for i, name in enumerate(self.names)}
        codes: Ints = np.array([code[label] for label in labels], dtype=np.int64)
        scaled = balancing_weights(codes, weights) if balance else weights / weights.mean()
        return Examples(inputs, codes, scaled, self.names, row_worth=min(1.0, weights.mean()))

    def adapted(self, classifier: Classifier) -> Classifier:
        """The classifier in a form that learns this kind of target."""
        return classifier


@frozen
class Tags:
    """Each text has any number of tags, and each tag has a probability of its own."""

    names: tuple[str, ...]
    tagged: ClassVar[bool] = True

    def truth(self, labels: Sequence[str]) -> Bools:
        return membership(labels, self.names, self.tagged)

    def logits(self, probabilities: Floats) -> Floats:
        bounded = np.clip(probabilities, _FLOOR, 1 - _FLOOR)
        odds: Floats = np.log(bounded) - np.log1p(-bounded)
        return odds

    def link(self, logits: Floats) -> Floats:
        probabilities: Floats = expit(logits)
        return probabilities

    def log_loss(self, logits: Floats, truth: Bools) -> tuple[Floats, Floats]:
        return -log_expit(np.where(truth, logits, -logits)).sum(axis=1), expit(logits)

    def examples(
        self, inputs: Any, labels: Sequence[str], weights: Floats, balance: bool
    ) -> Examples:
        """With `balance`, the rows that have a tag weigh as much as those that lack it."""
        truth, scaled = self.truth(labels), weights / weights.mean()
        having = scaled @ truth
        favour = np.clip((len(truth) - having) / np.maximum(having, _FLOOR), 1, _MOST_TAG_WEIGHT)
        return Examples(
            inputs,
            truth.astype(np.int64),
            scaled,
            self.names,
            row_worth=min(1.0, weights.mean()),
            tag_weights=favour if balance else None,
        )

    def adapted(self, classifier: Classifier) -> Classifier:
        return classifier if traits(classifier).multilabel else _OneVsRest(classifier, self.names)


Target: TypeAlias = Classes | Tags


def target_of(names: Sequence[str], tagged: bool) -> Target:
    """The target with these classes or tags."""
    return (Tags if tagged else Classes)(tuple(names))


@frozen
class _OneVsRest:
    """Gives a classifier each tag as a task with two classes."""

    classifier: Classifier
    tags: tuple[str, ...]

    def fit(self, train: Examples, validation: Examples | None, context: Context) -> "_PerTag":
        return _PerTag([
            self.classifier.fit(_one_tag(train, i), validation and _one_tag(validation, i), context)
            for i in range(len(self.tags))
        ])  # fmt: skip

    def load(self, folder: Path) -> "_PerTag":
        return _PerTag([self.classifier.load(folder / str(i)) for i in range(len(self.tags))])


@frozen
class _PerTag:
    models: list[FittedClassifier]

    def predict_proba(self, inputs: Any, context: Context) -> Floats:
        found = [np.asarray(model.predict_proba(inputs, context)) for model in self.models]
        return np.column_stack([own[:, 1] for own in found])

    def save(self, folder: Path) -> None:
        for i, model in enumerate(self.models):
            (folder / str(i)).mkdir()
            model.save(folder / str(i))


def _one_tag(examples: Examples, code: int) -> Examples:
    labels, tag = examples.labels[:, code], examples.classes[code]
    favour = 1.0 if examples.tag_weights is None else examples.tag_weights[code]
    weights = examples.weights * np.where(labels, favour, 1.0)
    return evolve(
        examples,
        labels=labels,
        weights=weights / weights.mean(),
        classes=(f"not {tag}", tag),
        tag_weights=None,
    )
