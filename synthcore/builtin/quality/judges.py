"""Cross-fitted classifiers that judge whether generated rows kept their labels."""

from collections import Counter
from collections.abc import Sequence
from zlib import crc32

import numpy as np

from synthcore.contracts import (
    Candidates,
    Classifier,
    Context,
    Encoder,
    Examples,
    FittedClassifier,
    FittedEncoder,
    Floats,
    Ints,
    Reject,
    Rows,
)
from synthcore.sampling import deal
from synthcore.text import split_key
from synthcore.vectors import balancing_weights

_AS_HARD_AS_PARENT = 1.0
"""How far a row's log odds may fall below its parent's before they count as worse."""
_BATCH = 10_000


class Judges:
    """One classifier per fold of the real rows, trained on the other folds."""

    def __init__(
        self,
        encoder: Encoder,
        classifier: Classifier,
        folds: int,
        tolerance: float,
        rows: Rows,
        context: Context,
    ) -> None:
        self._classes = tuple(sorted(set(rows.labels)))
        self._tolerance = tolerance
        self._models: list[tuple[FittedEncoder, FittedClassifier]] = []
        keys = [split_key(text) for text in rows.texts]
        self._folds = deal(rows.labels, keys, [1.0] * folds, context.seed)
        self._fold_of_key: dict[str, int] = dict(zip(keys, self._folds.tolist(), strict=True))
        # With fewer different texts, some judge would never have seen the class.
        sizes = Counter(label for label, _ in set(zip(rows.labels, keys, strict=True)))
        self._known = {label for label, size in sizes.items() if size > 1}
        if rows.tagged:  # Sets of tags are too many, and too alike, to be told apart as classes.
            self._known = set()
        if len(self._known) < 2:
            return
        codes = self._codes(rows.labels)
        with context.progress("Training label checks", folds) as advance:
            for fold in range(folds):
                own = np.flatnonzero(self._folds != fold)
                seen = Rows(tuple(rows.texts[i] for i in own), tuple(rows.labels[i] for i in own))
                fitted = encoder.fit(seen, context)
                inputs = fitted.encode(seen.texts, context)
                train = Examples(inputs, codes[own], balancing_weights(codes[own]), self._classes)
                self._models.append((fitted, classifier.fit(train, None, context)))
                advance(1)
        self._real_odds = _log_odds(self._predict(rows.texts, self._folds, context), codes)
        self._real_by_class = [
            np.sort(self._real_odds[codes == c]) for c in range(len(self._classes))
        ]

    def score(self, candidates: Candidates, rows: Rows, context: Context) -> Floats:
        """The probability of each candidate's label, or NaN where there is no judging it."""
        scores = np.full(len(candidates), np.nan)
        judged, codes, probabilities = self._judge(candidates, context)
        scores[judged] = probabilities[np.arange(len(judged)), codes]
        return scores

    def keep(self, candidates: Candidates, rows: Rows, context: Context) -> list[bool | Reject]:
        """Reject what is both misjudged and worse than real rows of its class nearly ever are."""
        verdicts: list[bool | Reject] = [True] * len(candidates)
        judged, codes, probabilities = self._judge(candidates, context)
        for i, code, own, odds in zip(
            judged, codes, probabilities, _log_odds(probabilities, codes), strict=True
        ):
            real, parent = self._real_by_class[code], candidates.parents[i]
            as_bad = np.searchsorted(real, odds, side="right")
            # In a class too small for the tolerance, worse than every real row is enough.
            unusual = as_bad == 0 or (as_bad + 1) / (len(real) + 1) <= self._tolerance
            inherited = (
                parent is not None
                and rows.labels[parent] == candidates.labels[i]
                and odds >= self._real_odds[parent] - _AS_HARD_AS_PARENT
            )
            if odds < 0 and unusual and not inherited:
                verdicts[i] = Reject(f"reads as {self._classes[own.argmax()]} ({own.max():.2f})")
        return verdicts

    def _judge(self, candidates: Candidates, context: Context) -> tuple[list[int], Ints, Floats]:
        known = self._known if self._models else ()
        judged = [i for i, label in enumerate(candidates.labels) if label in known]
        folds = np.array(
            [self._fold_for(candidates.texts[i], candidates.parents[i]) for i in judged]
        )
        probabilities = self._predict([candidates.texts[i] for i in judged], folds, context)
        return judged, self._codes([candidates.labels[i] for i in judged]), probabilities

    def _fold_for(self, text: str, parent: int | None) -> int:
        if parent is not None:
            return int(self._folds[parent])
        key = split_key(text)
        return self._fold_of_key.get(key, crc32(key.encode()) % len(self._models))

    def _codes(self, labels: Sequence[str]) -> Ints:
        code = {label: i for i, label in enumerate(self._classes)}
        return np.array([code[label] for label in labels], dtype=np.int64)

    def _predict(self, texts: Sequence[str], folds: Ints, context: Context) -> Floats:
        probabilities = np.empty((len(texts), len(self._classes)))
        for fold, (encoder, model) in enumerate(self._models):
            own = np.flatnonzero(folds == fold)
            for start in range(0, len(own), _BATCH):
                batch = own[start : start + _BATCH]
                vectors = encoder.encode([texts[i] for i in batch], context)
                probabilities[batch] = model.predict_proba(vectors, context)
        return probabilities


def _log_odds(probabilities: Floats, codes: Ints) -> Floats:
    """Of each row's own class against its strongest rival."""
    logs, own = np.log(np.maximum(probabilities, 1e-30)), (np.arange(len(codes)), codes)
    mine = logs[own]
    logs[own] = -np.inf
    odds: Floats = mine - logs.max(axis=1)
    return odds
