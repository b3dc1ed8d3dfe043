"""How many rows each class is to gain."""

from collections import Counter
from collections.abc import Sequence

from attrs import evolve

from synthcore.contracts import RecipeError
from synthcore.data.labels import find_class
from synthcore.data.limits import MAX_ROWS
from synthcore.registry.settings import Quota


def spell_classes(quota: Quota, classes: Sequence[str]) -> Quota:
    """The quota with its labels spelt as the data has them. Raises for one that it lacks."""
    return evolve(
        quota,
        counts={find_class(name, classes, "The quota"): n for name, n in quota.counts.items()},
        labels=tuple(find_class(name, classes, "The quota") for name in quota.labels),
    )


def rows_wanted(quota: Quota, labels: Sequence[str], share: float = 1.0) -> dict[str, int]:
    """The rows to add to these. Fixed counts shrink to the `share` of the data that a fold has."""
    sizes = Counter(labels)
    wanted = {}
    for label, size in sorted(sizes.items()):
        gap = max(sizes.values()) - size
        if quota.counts:
            wanted[label] = round(quota.counts.get(label, 0) * share)
        elif not quota.labels or label in quota.labels:
            wanted[label] = gap if quota.grow is None else min(gap, round(size * quota.grow))
    if (total := sum(wanted.values())) > MAX_ROWS:
        raise RecipeError(
            f"The quota asks for {total:,} rows; the limit is {MAX_ROWS:,}. "
            "Ask for fewer, as in --quota 50%."
        )
    return {label: count for label, count in wanted.items() if count}
