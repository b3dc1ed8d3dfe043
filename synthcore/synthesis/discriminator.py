"""Measures how far two sets of texts differ, by training a classifier to tell them apart."""

from collections.abc import Sequence

import numpy as np

from synthcore.contracts import Context, Examples, Floats, Rows
from synthcore.registry import build
from synthcore.sampling import deal
from synthcore.vectors import balancing_weights

_FOLDS = 3


class Discriminator:
    """Cross-fitted classifiers that tell two sets of texts apart. `groups` stay in one fold."""

    def __init__(
        self, first: Sequence[str], second: Sequence[str], groups: Sequence[str], context: Context
    ) -> None:
        from sklearn.metrics import roc_auc_score  # Slow to import, and most commands never ask.

        texts, sides = (*first, *second), np.repeat([0, 1], [len(first), len(second)])
        folds = deal(sides.astype(str).tolist(), groups, [1.0] * _FOLDS, context.seed)
        encoder = build("encoder", "tfidf", use_labels=False)
        self._encoder, self._context = (
            encoder.fit(Rows(texts, ("",) * len(texts)), context),
            context,
        )
        vectors, areas, self._models = self._encoder.encode(texts, context), [], []
        self.held_out = np.full(len(texts), 0.5)
        """Each text's out-of-fold probability of belonging to the second set."""
        for fold in range(_FOLDS):
            seen, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            if len(set(sides[held])) == len(set(sides[seen])) == 2:
                weights = balancing_weights(sides[seen])
                train = Examples(vectors[seen], sides[seen], weights, ("first", "second"))
                self._models.append(
                    model := build("classifier", "linear").fit(train, None, context)
                )
                self.held_out[held] = model.predict_proba(vectors[held], context)[:, 1]
                areas.append(roc_auc_score(sides[held], self.held_out[held]))
        self.auc = float(np.mean(areas)) if areas else None

    def scores(self, texts: Sequence[str]) -> Floats:
        """Return each new text's probability of belonging to the second set."""
        vectors = self._encoder.encode(texts, self._context)
        found: Floats = np.mean(
            [model.predict_proba(vectors, self._context)[:, 1] for model in self._models], 0
        )
        return found
