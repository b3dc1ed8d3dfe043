"""The default query strategy."""

from collections.abc import Iterator

from attrs import field, frozen
from attrs.validators import ge, le

from synthcore.contracts import Context, Floats, Pool, Query

_SHORTLIST = 8
"""Texts compared for each one that is picked."""
_MOST_COMPARED = 3_000


@frozen
class BalancedMargin:
    """Picks varied texts near each class's decision boundary, and more for the smaller classes."""

    balance: float = field(
        default=1.0,
        validator=[ge(0), le(4)],
        metadata={"help": "A class's share of the picks goes as its size to minus this power."},
    )
    variety: float = field(
        default=1.0,
        validator=[ge(0), le(100)],
        metadata={"help": "How much a text's likeness to one already picked counts against it."},
    )

    def query(self, pool: Pool, count: int, context: Context) -> Iterator[Query]:
        import numpy as np
        from sklearn.metrics.pairwise import cosine_similarity

        positions = np.flatnonzero(pool.available)
        count = min(count, len(positions), _MOST_COMPARED)
        chances = pool.probabilities[positions]
        margins = abs(chances - _rivals(chances, pool.tagged))
        known = np.flatnonzero(chances.any(axis=0))
        shares = (np.array(pool.counts)[known] + 2.0) ** -self.balance
        # Systematic sampling: each class gets its share, give or take one.
        marks = (np.arange(count) + context.rng.random()) / count * shares.sum()
        turns = context.rng.permutation(known[np.searchsorted(shares.cumsum(), marks)])
        depth = max(1, min(_SHORTLIST, _MOST_COMPARED // count))
        listed = np.zeros(len(positions), dtype=bool)
        for code, wanted in zip(*np.unique(turns, return_counts=True), strict=True):
            nearest = np.argsort(np.where(listed, np.inf, margins[:, code]), kind="stable")
            listed[nearest[: depth * wanted]] = True
        positions, chances, margins = positions[listed], chances[listed], margins[listed]
        likeness = cosine_similarity(pool.vectors[positions])
        crowding = np.zeros(len(positions))
        for code in turns:
            best = int(np.argmin(margins[:, code] + self.variety * crowding))
            crowding = np.maximum(crowding, likeness[best])
            margins[best] = np.inf
            yield Query(int(positions[best]), _reason(pool, code, chances[best]))


def _rivals(chances: Floats, tagged: bool) -> Floats:
    """For each class, the probability of the likeliest other answer."""
    import numpy as np

    if tagged:
        return 1 - chances
    second, first = np.partition(chances, -2, axis=1)[:, -2:].T
    return np.where(chances == first[:, None], second[:, None], first[:, None])


def _reason(pool: Pool, code: int, chances: Floats) -> str:
    name = pool.classes[code]
    if 4 * pool.counts[code] <= max(pool.counts) or pool.counts[code] < 10:
        return f"rare class: may be {name}"
    if pool.tagged:
        return f"uncertain: {name} or not"
    rival = next(other for other in (-chances).argsort() if other != code)
    return f"uncertain: {name} or {pool.classes[rival]}"
