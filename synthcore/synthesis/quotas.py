"""How many rows each class is to gain."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import ceil

from attrs import evolve

from synthcore.contracts import RecipeError
from synthcore.data.labels import find_class
from synthcore.data.limits import MAX_ROWS
from synthcore.recipe.settings import Quota


def spell_classes(quota: Quota, labels: Sequence[str], tagged: bool = False) -> Quota:
    """The quota with its classes named as the data has them. Raises for one that it lacks."""
    sizes = _sizes(labels, tagged)
    classes = sorted(sizes)
    if quota.smallest and not (quota.labels or quota.counts):
        quota = evolve(quota, labels=(min(classes, key=sizes.__getitem__),))
    return evolve(
        quota,
        counts={find_class(name, classes, "The quota"): n for name, n in quota.counts.items()},
        labels=tuple(find_class(name, classes, "The quota") for name in quota.labels),
    )


def rows_wanted(
    quota: Quota, labels: Sequence[str], share: float = 1.0, tagged: bool = False
) -> dict[str, int]:
    """The rows to add, by label. Fixed counts shrink to the `share` of the data that a fold has."""
    sizes, wanted = _sizes(labels, tagged and not quota.rewrites), {}
    largest = max(sizes.values())
    for label, size in sorted(sizes.items()):
        named = not quota.labels or bool(set(quota.labels) & set(_names(label, tagged)))
        if quota.counts:
            wanted[label] = round(quota.counts.get(label, 0) * share)
        elif named and quota.rewrites:
            wanted[label] = size * quota.rewrites
        elif named:
            grown = largest - size if quota.grow is None else round(size * quota.grow)
            wanted[label] = grown if quota.overshoot else min(largest - size, grown)
    if tagged and not quota.rewrites:
        wanted = _by_tag_set(wanted, labels, sizes)
    if quota.most and (scale := quota.most * share / max(sum(wanted.values()), 1)) < 1:
        wanted = {label: ceil(count * scale) for label, count in wanted.items()}
    if (total := sum(wanted.values())) > MAX_ROWS:
        raise RecipeError(
            f"The quota asks for {total:,} rows; the limit is {MAX_ROWS:,}. "
            "Ask for fewer, as in --quota 50%."
        )
    return {label: count for label, count in wanted.items() if count}


def _names(label: str, tagged: bool) -> list[str]:
    return list(filter(None, label.split("|"))) if tagged else [label]


def _sizes(labels: Sequence[str], tagged: bool) -> Counter[str]:
    return Counter(name for label in labels for name in _names(label, tagged))


def _by_tag_set(
    wanted: Mapping[str, int], labels: Sequence[str], sizes: Mapping[str, int]
) -> dict[str, int]:
    """Quotas for whole sets of tags: the rarest tag first, counting the tags that come along."""
    rows, missing, added = Counter(labels), Counter(wanted), Counter[str]()
    for tag in sorted(wanted, key=sizes.__getitem__):
        sets = {label: n for label, n in sorted(rows.items()) if tag in _names(label, True)}
        lacking, passed, given = max(missing[tag], 0), 0, 0
        for label, count in sets.items():
            passed += count
            extra = round(lacking * passed / sizes[tag]) - given
            given += extra
            added[label] += extra
            missing.subtract(dict.fromkeys(_names(label, True), extra))
    return dict(added)
