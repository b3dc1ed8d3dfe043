"""Scores of predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from synthcore.contracts import Floats, Ints


def macro_f1_of_counts(hits: Any, totals: Any) -> Floats:
    """Along the last axis; `totals` are true plus predicted rows. Absent classes do not count."""
    scores: Floats = (2 * hits / np.maximum(totals, 1)).sum(axis=-1) / (totals > 0).sum(axis=-1)
    return scores


def macro_f1(labels: Ints, predicted: Ints) -> float:
    """The mean F1 of the classes."""
    totals = np.bincount(np.concatenate([labels, predicted]))
    hits = np.bincount(labels[labels == predicted], minlength=len(totals))
    return float(macro_f1_of_counts(hits, totals))


def all_metrics(labels: Ints, probabilities: Floats, classes: Sequence[str]) -> dict[str, Any]:
    """Every metric, as JSON values. The two AUCs are one class against the rest, then averaged."""
    predicted, count = probabilities.argmax(axis=1), len(classes)
    confusion = np.bincount(labels * count + predicted, minlength=count**2).reshape(count, count)
    per_class: dict[str, dict[str, Any]] = {}
    for code, name in enumerate(classes):
        hits, true, said = confusion[code, code], confusion[code].sum(), confusion[:, code].sum()
        ranking, both_sides = (labels == code, probabilities[:, code]), 0 < true < len(labels)
        per_class[name] = {
            "precision": float(hits / max(said, 1)),
            "recall": float(hits / true) if true else None,
            "f1": float(2 * hits / max(true + said, 1)),
            "roc_auc": float(roc_auc_score(*ranking)) if both_sides else None,
            "pr_auc": float(average_precision_score(*ranking)) if both_sides else None,
            "support": int(true),
        }

    def mean(metric: str) -> float | None:
        known = [own[metric] for own in per_class.values() if own[metric] is not None]
        return float(np.mean(known)) if known else None

    return {
        "macro_f1": macro_f1(labels, predicted),
        "balanced_accuracy": mean("recall"),
        "accuracy": float(np.mean(labels == predicted)),
        "roc_auc": mean("roc_auc"),
        "pr_auc": mean("pr_auc"),
        "per_class": per_class,
        "confusion": confusion.tolist(),
    }
