"""Which rows must stay on one side of every split."""

from collections import Counter
from collections.abc import Sequence

from synthcore.contracts import DataError
from synthcore.data.limits import MIN_CLASS_SIZE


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


def require_splittable(
    labels: Sequence[str], clusters: Sequence[str], classes: Sequence[str]
) -> None:
    """Raise, naming them, if some classes have too few independent rows."""
    sizes = Counter(label for label, _ in set(zip(labels, clusters, strict=True)))
    if small := [name for name in classes if sizes[name] < MIN_CLASS_SIZE]:
        listed = ", ".join(f"{name!r} has {sizes[name]}" for name in small[:10])
        raise DataError(
            f"Each class needs at least {MIN_CLASS_SIZE} different texts, in different groups, to "
            f"be split; {listed}{' and there are more' * (len(small) > 10)}. Add rows, join it to "
            f"another with --map '{small[0]}=OTHER', or leave it out with --map '{small[0]}='."
        )
