"""What a user should know about a data set before trusting any figure from it."""

from collections import Counter, defaultdict
from typing import Any

from synthcore.contracts import Rows
from synthcore.data.dataset import Dataset
from synthcore.data.limits import MIN_CLASS_SIZE
from synthcore.text import split_key, tokens

_MARKER_SHARE = 0.7
_MARKER_SHARE_ELSEWHERE = 0.02
_MARKER_MIN_ROWS = 8


def profile(dataset: Dataset) -> dict[str, Any]:
    """The facts that `inspect` prints, as JSON values."""
    rows = dataset.rows
    labels_by_key: defaultdict[str, list[str]] = defaultdict(list)
    for text, label in zip(rows.texts, rows.labels, strict=True):
        labels_by_key[split_key(text)].append(label)
    counts = Counter(rows.labels) + Counter(row.label for row in dataset.supplied)
    facts: dict[str, Any] = {
        "rows": counts.total(),
        "classes": {name: counts[name] for name in dataset.classes},
        "skipped": dataset.skipped,
        "text_column": str(dataset.text_column),
        "label_column": str(dataset.label_column),
        "synthetic_rows": len(dataset.supplied),
        "duplicates": len(rows) - len(labels_by_key),
        "conflicts": sum(len(set(labels)) > 1 for labels in labels_by_key.values()),
        "merged_labels": dataset.merged,
        "give_aways": give_aways(rows),
    }
    return facts | {"notes": [*dataset.table.notes, *_notes(facts)]}


def give_aways(rows: Rows) -> list[dict[str, Any]]:
    """Tokens in most rows of one class and in hardly any of each other class."""
    sizes = Counter(rows.labels)
    seen: dict[str, Counter[str]] = {label: Counter() for label in sizes}
    for text, label in zip(rows.texts, rows.labels, strict=True):
        seen[label].update(set(tokens(text)))
    found = []
    for label, size in sorted(sizes.items()):
        frequent = [
            t for t, n in seen[label].items() if n >= max(_MARKER_SHARE * size, _MARKER_MIN_ROWS)
        ]
        for token in sorted(frequent):
            others = [seen[other][token] / sizes[other] for other in sizes if other != label]
            if others and max(others) <= _MARKER_SHARE_ELSEWHERE:
                share = seen[label][token] / size
                found.append(
                    {"token": token, "label": label, "share": share, "elsewhere": max(others)}
                )
    return found


def reading_notes(dataset: Dataset) -> list[str]:
    """How the table was read, and what was skipped or merged."""
    return [*dataset.table.notes, *_label_notes(dataset.skipped, dataset.merged)]


def _label_notes(skipped: dict[str, int], merged: dict[str, list[str]]) -> list[str]:
    notes = [f"Skipped {count:,} row(s): {reason}." for reason, count in skipped.items()]
    return notes + [
        f"Merged {', '.join(map(repr, others))} into {name!r}." for name, others in merged.items()
    ]


def _notes(facts: dict[str, Any]) -> list[str]:
    notes = _label_notes(facts["skipped"], facts["merged_labels"])
    if facts["synthetic_rows"]:
        notes.append(f"{facts['synthetic_rows']:,} row(s) are synthetic, and are never scored on.")
    if facts["duplicates"]:
        notes.append(
            f"{facts['duplicates']:,} row(s) repeat another's text; splits keep them together."
        )
    if facts["conflicts"]:
        notes.append(f"{facts['conflicts']:,} text(s) appear with more than one label.")
    if len(facts["classes"]) == 1:
        notes.append(f"A single class, {next(iter(facts['classes']))!r}: training needs two.")
    if small := [repr(name) for name, n in facts["classes"].items() if n < MIN_CLASS_SIZE]:
        notes.append(f"Too small to split, with under {MIN_CLASS_SIZE} rows: {', '.join(small)}.")
    return notes + [
        f"Give-away: {marker['token']!r} is in {marker['share']:.0%} of the "
        f"{marker['label']!r} rows and at most {marker['elsewhere']:.0%} of any other class. "
        "If new texts will lack it, remove it, or the scores will flatter."
        for marker in facts["give_aways"]
    ]
