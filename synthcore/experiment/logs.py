"""What a fit leaves behind for the results and the report."""

from typing import Any

import numpy as np
from attrs import field, frozen

from synthcore.contracts import Bools, Examples, Ints

_SAMPLE_PER_SIDE = 150
_SAMPLED_CLASSES = 4


@frozen(eq=False)
class Sample:
    """Some texts or vectors that a classifier was given, real and added."""

    inputs: Any
    labels: Ints
    added: Bools


@frozen(eq=False)
class FitLog:
    """What went into one fit. `novel` counts the added rows that are not copies of real ones."""

    class_counts: dict[str, int]
    novel: int
    left_out: int
    funnel: dict[str, dict[str, Any]] = field(factory=dict)
    records: dict[str, Any] = field(factory=dict)
    sample: Sample | None = None


def take_sample(train: Examples, real: int, rng: np.random.Generator) -> Sample | None:
    """Rows of the classes that gained most. In `train`, the first `real` rows are real."""
    if len(train) == real:
        return None
    gained = np.bincount(train.labels[real:])
    classes = [
        code for code in np.argsort(-gained, kind="stable")[:_SAMPLED_CLASSES] if gained[code]
    ]
    own = rng.permutation(np.flatnonzero(np.isin(train.labels, classes)))
    rows = np.concatenate([own[own < real][:_SAMPLE_PER_SIDE], own[own >= real][:_SAMPLE_PER_SIDE]])
    inputs = train.inputs
    picked = tuple(inputs[i] for i in rows) if isinstance(inputs, tuple) else inputs[rows]
    return Sample(picked, train.labels[rows], rows >= real)
