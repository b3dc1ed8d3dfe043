"""Scores of predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import (
    average_precision_score,
    precision_recall_curve,
    roc_auc_score,
    roc_curve,
)

from synthcore.contracts import Floats, Ints
from synthcore.model.objectives import MACRO_F1, score

_CURVE_POINTS = 60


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
        "macro_f1": score(MACRO_F1, labels, probabilities),
        "balanced_accuracy": mean("recall"),
        "accuracy": float(np.mean(labels == predicted)),
        "roc_auc": mean("roc_auc"),
        "pr_auc": mean("pr_auc"),
        "per_class": per_class,
        "confusion": confusion.tolist(),
    }


def curves(labels: Ints, probabilities: Floats, classes: Sequence[str]) -> dict[str, Any]:
    """For each class against the rest, [x, y] points of its ROC and precision-recall curves."""
    found = {}
    for code, name in enumerate(classes):
        if 0 < (wanted := labels == code).sum() < len(labels):
            false_rate, true_rate, _ = roc_curve(wanted, probabilities[:, code])
            precision, recall, _ = precision_recall_curve(wanted, probabilities[:, code])
            found[name] = {
                "roc": _thinned(false_rate, true_rate),
                "precision_recall": _thinned(recall[-2::-1], precision[-2::-1]),
            }
    return found


def _thinned(x: Floats, y: Floats) -> Any:
    """Points at even distances along the curve."""
    along = np.cumsum(np.abs(np.diff(x, prepend=x[0])) + np.abs(np.diff(y, prepend=y[0])))
    picked = np.unique(np.searchsorted(along, np.linspace(0, along[-1], _CURVE_POINTS)))
    return np.column_stack([x, y])[picked].round(3).tolist()
