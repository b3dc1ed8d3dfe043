"""How easily synthetic rows are told from real ones of their class, and by what."""

from collections import Counter
from math import sqrt
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from synthcore.contracts import Context, Examples, Rows
from synthcore.data.copies import link_rows
from synthcore.registry import build
from synthcore.sampling import deal
from synthcore.text import split_key, tokens
from synthcore.vectors import balancing_weights

_FEWEST, _MOST = 10, 1_500
_FOLDS = 3
_TELLING = 3.5
"""The z-score from which a token is named; lower ones turn up by chance among so many tokens."""


def detectability(
    frame: pd.DataFrame, rows: Rows, label: str, context: Context
) -> dict[str, Any] | None:
    """A cross-validated ROC-AUC, where 0.5 is undetectable, or None for too few rows."""
    own = frame[(frame["label"] == label) & (frame["text"] != "")]
    own = own.iloc[context.rng.permutation(len(own))[:_MOST]]
    real = [rows.texts[i] for i in context.rng.permutation(rows.positions(label))[:_MOST].tolist()]
    texts = [*real, *own["text"]]
    keys = [split_key(text) for text in texts]
    # A rewrite stays in its parent's fold. Apart, each would teach the wrong answer for the other.
    families = [
        *keys[: len(real)],
        *("" if parent is None else split_key(rows.texts[parent]) for parent in own["parent"]),
    ]
    clusters = link_rows(keys, families)
    if min(len(set(clusters[: len(real)])), len(set(clusters[len(real) :]))) < _FEWEST:
        return None
    sides = np.repeat([0, 1], [len(real), len(own)])
    folds = deal(sides.astype(str).tolist(), clusters, [1.0] * _FOLDS, context.seed)
    encoder = build("encoder", "tfidf", use_labels=False)
    vectors = encoder.fit(Rows(tuple(texts), ("",) * len(texts)), context).encode(texts, context)
    areas = []
    for fold in range(_FOLDS):
        seen, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        if len(set(sides[held])) == len(set(sides[seen])) == 2:
            weights = balancing_weights(sides[seen])
            train = Examples(vectors[seen], sides[seen], weights, ("real", "synthetic"))
            model = build("classifier", "linear").fit(train, None, context)
            areas.append(
                roc_auc_score(sides[held], model.predict_proba(vectors[held], context)[:, 1])
            )
    if not areas:
        return None
    return {"auc": float(np.mean(areas)), "tokens": _telling_tokens(texts, clusters, len(real))}


def _telling_tokens(texts: list[str], clusters: list[str], real: int) -> list[dict[str, Any]]:
    """Tokens whose share of rows differs most, counting one row of each family on each side."""
    sides = [
        list(dict(zip(clusters[part], texts[part], strict=True)).values())
        for part in (slice(real), slice(real, None))
    ]
    counts = [Counter(token for text in side for token in set(tokens(text))) for side in sides]
    found = []
    for token in counts[0].keys() | counts[1].keys():
        a, c = counts[0][token] + 0.5, counts[1][token] + 0.5
        b, d = len(sides[0]) + 1 - a, len(sides[1]) + 1 - c
        share = (a + c) / (a + b + c + d)
        z = (c / (c + d) - a / (a + b)) / sqrt(share * (1 - share) * (1 / (a + b) + 1 / (c + d)))
        if abs(z) >= _TELLING:
            found.append((-abs(z), token))
    return [
        {
            "token": t,
            "real": counts[0][t] / len(sides[0]),
            "synthetic": counts[1][t] / len(sides[1]),
        }
        for _, t in sorted(found)[:8]
    ]
