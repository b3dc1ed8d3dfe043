"""The small model that is retrained as labels arrive."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from attrs import frozen

from synthcore.contracts import (
    Bools,
    Classifier,
    Context,
    Examples,
    FittedClassifier,
    Floats,
    Ints,
    Vectors,
)
from synthcore.text import split_key
from synthcore.vectors import balancing_weights, drop_unused_columns, take_columns


@frozen
class Example:
    """A text with its class, or with its tags, of which there may be none."""

    text: str
    labels: tuple[str, ...]
    fair: bool = False
    """No model picked the row, so it may be scored on."""
    hint: bool = False
    """It is a description or a synthetic row, which counts only while its class has few rows."""
    group: str = ""
    """Rows of one group are held out together."""


def describe_classes(classes: Iterable[str], descriptions: Mapping[str, str]) -> list[Example]:
    """A hint for each class: its description, or else its name."""
    return [
        Example(descriptions.get(name) or name.replace("_", " "), (name,), hint=True)
        for name in classes
    ]


def distinct_texts(texts: Iterable[str], known: Iterable[str] = ()) -> list[str]:
    """The first of each set of copies among `texts`, less the copies of `known` texts."""
    taken, first = set(map(split_key, known)), dict[str, str]()
    for text in texts:
        first.setdefault(split_key(text), text)
    return [text for key, text in first.items() if key not in taken]


@frozen(eq=False)
class Student:
    """A classifier trained with balanced classes, or one for each tag."""

    _models: Sequence[tuple[FittedClassifier, Ints]]
    """Each with the classes that its last columns of probabilities stand for."""
    _columns: Ints | None
    _classes: int

    @classmethod
    def fit(
        cls,
        classifier: Classifier,
        vectors: Vectors,
        targets: Bools,
        context: Context,
        *,
        tagged: bool = False,
        weights: Floats | None = None,
    ) -> Student:
        """Learn `targets`, which has a row for each vector and a column for each class or tag.

        `weights` divide a class's total weight among its rows.
        """
        vectors, columns = drop_unused_columns(vectors)
        present = np.flatnonzero(targets.any(axis=0))
        if tagged:
            tasks = [(targets[:, code].astype(np.int64), np.array([code])) for code in present]
        else:
            tasks = [(targets[:, present].argmax(axis=1), present)] if len(present) else []
        models = []
        for labels, codes in tasks:
            if labels.min() < labels.max():
                names = tuple(map(str, range(labels.max() + 1)))
                train = Examples(vectors, labels, balancing_weights(labels, weights), names)
                models.append((classifier.fit(train, None, context), codes))
        return cls(models, columns, targets.shape[1])

    def probabilities(self, vectors: Vectors, context: Context) -> Floats:
        """A column for each class or tag. It is 0 for one that the rows could not teach."""
        found, narrow = np.zeros((vectors.shape[0], self._classes)), vectors
        if self._models:
            narrow = take_columns(vectors, self._columns)
        for model, codes in self._models:
            found[:, codes] = np.asarray(model.predict_proba(narrow, context))[:, -len(codes) :]
        return found
