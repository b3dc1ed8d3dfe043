"""Dealing rows into folds, so that clusters stay whole and classes spread evenly."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from synthcore.contracts import Ints


def deal(
    labels: Sequence[str], clusters: Sequence[str], shares: Sequence[float], seed: int
) -> Ints:
    """Each row's fold. The result does not depend on the order of the rows."""
    totals = Counter(labels)
    members: defaultdict[str, list[int]] = defaultdict(list)
    for position, cluster in enumerate(clusters):
        members[cluster].append(position)

    def turn(cluster: str) -> tuple[int, bytes]:
        # Large clusters go first, while small ones remain to even things out.
        size = len(members[cluster])
        shuffled = blake2b(f"{seed} {cluster}".encode(), digest_size=8).digest()
        return -size if size > 0.01 * len(labels) else 0, shuffled

    held = {label: [0] * len(shares) for label in totals}
    sizes = [0] * len(shares)
    folds = np.empty(len(labels), dtype=np.int64)
    for cluster in sorted(members, key=turn):
        rows = members[cluster]
        rarest = held[min((totals[labels[row]], labels[row]) for row in rows)[1]]
        *_, fold = min((rarest[i] / s, sizes[i] / s, i) for i, s in enumerate(shares))
        for row in rows:
            held[labels[row]][fold] += 1
            folds[row] = fold
        sizes[fold] += len(rows)
    return folds
