"""Paired bootstrap of macro-F1."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from synthcore.contracts import Bools, Floats, Ints, Vectors
from synthcore.evaluation.metrics import macro_f1_of_counts

_DRAWS_AT_ONCE = 1_000_000


def resampled_f1(
    labels: Ints,
    predictions: Sequence[Ints],
    clusters: Sequence[str],
    rng: np.random.Generator,
    resamples: int = 2_000,
) -> Floats:
    """Macro-F1 of each set of predictions (columns) on the same resamples (rows).

    Whole clusters are drawn, since copies and rows of one group are not independent evidence.
    """
    _, member = np.unique(np.array(clusters, dtype=object), return_inverse=True)
    count, classes = int(member.max()) + 1, int(max(labels.max(), *map(np.max, predictions))) + 1

    def tally(codes: Ints, counted: Bools) -> Vectors:
        return sparse.csr_matrix((counted.astype(np.float32), (codes, member)), (classes, count))

    every = np.ones(len(labels), dtype=bool)
    tallies = [tally(labels, every)]
    for predicted in predictions:
        tallies += [tally(labels, labels == predicted), tally(predicted, every)]
    stacked, scores = sparse.vstack(tallies, format="csr"), []
    batch = max(1, min(resamples, _DRAWS_AT_ONCE // max(count, stacked.shape[0])))
    for start in range(0, resamples, batch):
        size = min(batch, resamples - start)
        drawn = rng.integers(count, size=(size, count)) * size + np.arange(size)[:, None]
        weights = np.bincount(drawn.ravel(), minlength=count * size).reshape(count, size)
        sums = (stacked @ weights.astype(np.float32)).T.reshape(size, -1, classes).astype(float)
        scores.append(macro_f1_of_counts(sums[:, 1::2], sums[:, :1] + sums[:, 2::2]))
    return np.vstack(scores)


def interval(samples: Floats) -> list[float]:
    """The central 95%."""
    return [float(bound) for bound in np.quantile(samples, [0.025, 0.975])]
