"""How many rows each class is to gain."""

from collections import Counter
from collections.abc import Sequence

from attrs import evolve

from synthcore.contracts import RecipeError
from synthcore.data.labels import find_class
from synthcore.data.limits import MAX_ROWS
from synthcore.recipe.settings import Quota


def spell_classes(quota: Quota, labels: Sequence[str]) -> Quota:
    """The quota with its classes named as the data has them. Raises for one that it lacks."""
    sizes = Counter(labels)
    classes = sorted(sizes)
    if quota.smallest and not (quota.labels or quota.counts):
        quota = evolve(quota, labels=(min(classes, key=sizes.__getitem__),))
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
            grown = gap if quota.grow is None else round(size * quota.grow)
            wanted[label] = grown if quota.overshoot else min(gap, grown)
    if (total := sum(wanted.values())) > MAX_ROWS:
        raise RecipeError(
            f"The quota asks for {total:,} rows; the limit is {MAX_ROWS:,}. "
            "Ask for fewer, as in --quota 50%."
        )
    return {label: count for label, count in wanted.items() if count}
