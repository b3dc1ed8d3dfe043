"""Fitted n-gram weights."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
from attrs import frozen
from scipy import sparse

from synthcore.builtin.ngrams import VERSION, WIDTH, character_counts, chunks, word_counts
from synthcore.contracts import Context, Floats, Rows, Vectors
from synthcore.vectors import drop_unused_columns, gather_rows, membership, stack_columns

_PRIOR_ROWS = 2.0
"""The smoothing pseudo-count per class, so that a rare n-gram cannot get an extreme weight."""
_WORD_SHARE = 0.7
"""The word features' share of a vector's squared length, chosen by cross-validation."""
_LEAN_FLOOR = 0.25
_REMEMBERED_BYTES = 64 * 2**20
"""The size of the in-memory cache of counts, for each kind of n-gram."""


@frozen(eq=False)
class TfidfModel:
    """A weight for each hashed n-gram: one row of `weights` for words, and one for characters."""

    words: int
    characters: int
    weights: Floats
    version: int = VERSION

    @classmethod
    def fit(cls, words: int, characters: int, rows: Rows, use_labels: bool) -> "TfidfModel":
        labels = _classes_by_row(rows) if use_labels else np.ones((len(rows), 1))
        counters = _counters(words, characters, VERSION)
        # Each row is large, so it is filled in place.
        weights = np.empty((len(counters), WIDTH), dtype=np.float32)
        for count, row in zip(counters, weights, strict=True):
            counts = gather_rows(count(rows.texts[part], True) for part in chunks(rows.texts))
            _fill_weights(row, counts, labels)
        return cls(words, characters, weights)

    def encode(self, texts: Sequence[str], context: Context) -> Vectors:
        return gather_rows(self._encoded(texts, remember=not context.predicting))

    def _encoded(self, texts: Sequence[str], remember: bool) -> Iterator[Vectors]:
        yield sparse.csr_matrix((0, self.weights.size), dtype=np.float32)
        counters = _counters(self.words, self.characters, self.version)
        for part in chunks(texts):
            blocks = [count(texts[part], remember) for count in counters]
            shares = (_WORD_SHARE, 1 - _WORD_SHARE) if len(blocks) > 1 else (1.0,)
            for block, weights, share in zip(blocks, self.weights, shares, strict=True):
                block.data = (1 + np.log(block.data)) * weights[block.indices]
                sizes = np.diff(block.indptr)
                squares = np.add.reduceat(block.data**2, block.indptr[:-1][sizes > 0])
                block.data *= np.repeat(np.sqrt(share / squares), sizes[sizes > 0])
            yield stack_columns(blocks)

    def save(self, folder: Path) -> None:
        np.savez_compressed(folder / "weights.npz", weights=self.weights, version=self.version)

    @classmethod
    def load(cls, words: int, characters: int, folder: Path) -> "TfidfModel":
        with np.load(folder / "weights.npz") as saved:
            return cls(words, characters, saved["weights"], int(saved.get("version", 1)))


class _Counter:
    """Counts one kind of n-gram, and remembers recent texts, which a run encodes in every fold."""

    def __init__(self, count: Callable[[Sequence[str]], Vectors]) -> None:
        self._count, self._bytes = count, 0
        self._known: dict[str, bytes] = {}

    def __call__(self, texts: Sequence[str], remember: bool) -> Vectors:
        if not remember:
            return self._count(texts)
        known = self._known
        if new := [text for text in texts if text not in known]:
            counts = self._count(new)
            pairs = np.column_stack([counts.indices, counts.data]).astype(np.int32)
            known.update(zip(new, map(bytes, np.split(pairs, counts.indptr[1:-1])), strict=True))
            self._bytes += pairs.nbytes
        rows = [known[text] for text in texts]
        if self._bytes > _REMEMBERED_BYTES:
            # A new table, since another thread may be reading the old one.
            self._known, self._bytes = {}, 0
        columns, values = np.frombuffer(b"".join(rows), np.int32).reshape(-1, 2).T
        starts = np.cumsum([0, *map(len, rows)]) // 8
        parts = values.astype(np.float32), columns.copy(), starts.astype(np.int32)
        return sparse.csr_matrix(parts, shape=(len(texts), WIDTH))


@cache
def _counters(words: int, characters: int, version: int) -> list[_Counter]:
    counters = (
        partial(word_counts, longest=words, version=version),
        partial(character_counts, longest=characters),
    )
    return list(map(_Counter, counters if characters > 1 else counters[:1]))


def _classes_by_row(rows: Rows) -> Vectors:
    """Return the labels as a boolean matrix. Rows without any tag get a column of their own."""
    found = membership(rows.labels, sorted(rows.sizes()), rows.tagged)
    unlabelled = ~found.any(axis=1)
    return np.column_stack([found, unlabelled]) if unlabelled.any() else found


def _fill_weights(weights: Floats, counts: Vectors, labels: Vectors) -> None:
    """Inverse document frequency, times the root of the spread of naive Bayes log ratios."""
    total = counts.shape[0]
    present, columns = drop_unused_columns(counts)
    present.data[:] = 1
    by_class = (sparse.csr_matrix(labels.T, dtype=np.float32) @ present).T.tocsr()
    rarity = 1 + np.log((1 + total) / (1 + np.asarray(present.sum(axis=0)).ravel()))
    prior = np.asarray(by_class.sum(axis=0)).ravel() + 1
    prior /= prior.sum()
    # A class that lacks an n-gram has the lowest ratio, 0, so only nonzero entries need work.
    by_class.data = np.log1p(by_class.data / prior[by_class.indices] / (_PRIOR_ROWS * len(prior)))
    spread = (by_class.max(axis=1) - by_class.min(axis=1)).toarray().ravel()
    seen = rarity * np.sqrt(_LEAN_FLOOR + spread)
    weights.fill((1 + np.log(1 + total)) * np.sqrt(_LEAN_FLOOR))
    weights[slice(None) if columns is None else columns] = seen
