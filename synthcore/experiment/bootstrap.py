"""The paired bootstrap."""

from collections.abc import Sequence

import numpy as np

from synthcore.contracts import Floats, Ints
from synthcore.model.objectives import Objective

_DRAWS_AT_ONCE = 1_000_000


def resampled(
    objective: Objective,
    labels: Ints,
    probabilities: Sequence[Floats],
    groups: Sequence[str],
    rng: np.random.Generator,
    resamples: int = 2_000,
) -> Floats:
    """The score of each set of predictions (columns) on the same resamples (rows).

    Whole groups are drawn, since copies and rows of one group are not independent evidence.
    """
    _, member = np.unique(np.array(groups, dtype=object), return_inverse=True)
    scorers = [objective.weighted(labels, own, member) for own in probabilities]
    count, batch, scores = int(member.max()) + 1, max(1, _DRAWS_AT_ONCE // len(labels)), []
    for start in range(0, resamples, batch):
        size = min(batch, resamples - start)
        drawn = rng.integers(count, size=(size, count)) * size + np.arange(size)[:, None]
        weights = np.bincount(drawn.ravel(), minlength=count * size).reshape(count, size) * 1.0
        scores.append(np.column_stack([scorer(weights) for scorer in scorers]))
    return np.vstack(scores)


def interval(samples: Floats) -> list[float]:
    """The central 95%."""
    return [float(bound) for bound in np.quantile(samples, [0.025, 0.975])]


def gain_interval(
    objective: Objective,
    labels: Ints,
    pairs: Sequence[tuple[Floats, Floats]],
    groups: Sequence[str],
    rng: np.random.Generator,
) -> list[float]:
    """How far the first of each pair leads the second on average, given one pair for each seed.

    The seeds are resampled along with the rows, so the interval covers training luck as well.
    """
    scores = resampled(objective, labels, [one for pair in pairs for one in pair], groups, rng)
    gains = scores[:, 0::2] - scores[:, 1::2]
    drawn = rng.integers(len(pairs), size=gains.shape)
    return interval(np.take_along_axis(gains, drawn, axis=1).mean(axis=1))
