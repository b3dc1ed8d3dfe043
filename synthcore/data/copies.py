"""Which rows must stay on one side of every split."""

from collections.abc import Sequence

import numpy as np

from synthcore.contracts import Bools
from synthcore.data.near_copies import near_copy_clusters
from synthcore.text import split_key


def group_copies(texts: Sequence[str], groups: Sequence[str] = ()) -> list[str]:
    """Name each row's group: its exact copies, its near-copies, and the rows of its user's group.

    `groups` has a value for each row ("" for none), or is empty. The names do not depend on the
    order of the rows.
    """
    distinct = sorted(set(texts))
    clusters = map(str, near_copy_clusters(distinct).tolist())
    linked = link_rows(list(map(split_key, distinct)), list(clusters))
    name_of = dict(zip(distinct, linked, strict=True))
    names = [name_of[text] for text in texts]
    return link_rows(names, groups) if len(groups) else names


def copies_among(texts: Sequence[str], others: Sequence[str]) -> Bools:
    """For each of `texts`, whether it is an exact copy or a near-copy of any of `others`."""
    if not len(texts) or not len(others):
        return np.zeros(len(texts), dtype=bool)
    names = group_copies([*texts, *others])
    taken = set(names[len(texts) :])
    return np.array([name in taken for name in names[: len(texts)]])


def link_rows(keys: Sequence[str], groups: Sequence[str]) -> list[str]:
    """Name each row's cluster: rows joined, at any remove, by an equal text key or group."""
    leader: dict[str, str] = {}

    def find(key: str) -> str:
        while (above := leader.get(key, key)) != key:
            leader[key] = leader.get(above, above)
            key = above
        return key

    first_in_group: dict[str, str] = {}
    for key, group in zip(keys, groups, strict=True):
        if group:
            low, high = sorted((find(key), find(first_in_group.setdefault(group, key))))
            leader[high] = low
    return [find(key) for key in keys]
