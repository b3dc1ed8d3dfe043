"""Summaries of generated rows: duplication, the published cut-offs, and score averages."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import pandas as pd

from synthcore.contracts import Rows
from synthcore.recipe.recipe import Recipe
from synthcore.session import Session
from synthcore.synthesis.gate import Gate
from synthcore.synthesis.provenance import score_column
from synthcore.text import exact_key

CUT_OFFS = (1.0, 0.8, 0.75, 0.5)


def duplication_counts(frame: pd.DataFrame | Mapping[str, list[Any]]) -> dict[str, int]:
    """Rows that have a twin anywhere, from their own parent, and from another parent.

    Every member of a group counts, and a row can count in both of the last two.
    """
    parents_by_text: defaultdict[str, Counter[int | None]] = defaultdict(Counter)
    for text, parent in zip(frame["text"], frame["parent"], strict=True):
        if text:
            parents_by_text[exact_key(text)][parent] += 1
    counts = {"overall": 0, "within_parent": 0, "across_parents": 0}
    for parents in parents_by_text.values():
        known = [count for parent, count in parents.items() if parent is not None]
        counts["overall"] += parents.total() if parents.total() > 1 else 0
        counts["within_parent"] += sum(count for count in known if count > 1)
        counts["across_parents"] += sum(known) if len(known) > 1 else 0
    return counts


def cut_off_table(frame: pd.DataFrame, rows: Rows, session: Session) -> list[dict[str, Any]]:
    """What the published filters would keep and reject, for each class at each cut-off."""
    gate, table = Gate(Recipe(scorers=("novelty", "diversity")), rows, session), []  # type: ignore[arg-type]
    written = frame[frame["text"] != ""].copy()
    gate.score(written, [name for name in ("novelty", "diversity") if name not in written])
    for cut_off in CUT_OFFS:
        overlaps = [{"name": n, "cut_off": cut_off} for n in ("sorted-neighbour", "parent-overlap")]
        names: Any = ["exact-duplicate", *(overlaps if cut_off < 1 else ()), "anomaly"]
        trial = written.assign(rejected_by=pd.Series("", index=written.index, dtype=object))
        gate.review(trial, Recipe(filters=names).filters or ())
        for label, own in trial.groupby("label"):
            fates = Counter(own["rejected_by"])
            kept = fates.pop("", 0)
            table.append(
                {"label": label, "cut_off": cut_off, "kept": kept, "rejected": dict(fates)}
            )
    return sorted(table, key=lambda line: str(line["label"]))


def mean_scores(frame: pd.DataFrame, scorers: list[str]) -> dict[str, float | None]:
    """Each score's mean over the rows that have it."""
    means = {name: frame[score_column(name)].mean() for name in scorers}
    return {name: None if pd.isna(mean) else float(mean) for name, mean in means.items()}
