"""Spreading a quota over source rows, for generators that rewrite one row at a time."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from heapq import merge
from itertools import count, islice

from attrs import frozen

from synthcore.contracts.context import Context
from synthcore.contracts.values import Rows


@frozen
class Pick:
    """Rewrite number `sample` of the row at `parent`, for the class `label`."""

    parent: int
    label: str
    sample: int


def pick_parents(
    rows: Rows,
    quota: Mapping[str, int],
    context: Context,
    sources: Mapping[str, Sequence[int]] | None = None,
) -> Iterator[Pick]:
    """Use every source row once before any twice, carrying on from earlier rounds.

    `sources` gives the positions to draw on for each label; by default, the label's own rows.
    Their order depends on the seed and their texts alone, so folds ask for the same rewrites
    and share cached replies. Where the quota is aimed, `context.priorities` set each row's share.
    """

    from hashlib import blake2b

    def schedule(position: int) -> Iterator[tuple[float, int]]:
        """Yield (time, position) forever, at intervals of one over the row's priority."""
        digest = blake2b(f"{context.seed} {rows.texts[position]}".encode(), digest_size=8).digest()
        priority = context.priorities[position] if context.priorities else 1.0
        return ((turn / priority, position) for turn in count(int.from_bytes(digest) / 2**64))

    for label, wanted in quota.items():
        order = merge(*map(schedule, rows.positions(label) if sources is None else sources[label]))
        earlier = [d.parent for d in context.earlier if d.label == label and d.parent is not None]
        samples = Counter(rows.texts[parent] for parent in earlier)
        for _, parent in islice(order, len(earlier), len(earlier) + wanted):
            yield Pick(parent, label, samples[rows.texts[parent]])
            samples[rows.texts[parent]] += 1
