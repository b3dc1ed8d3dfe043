"""Hashed n-gram counts, computed on whole arrays.

A comparison encodes each text dozens of times. This is several times as fast as a loop over
n-grams, and lets other threads run. Saved models depend on these hashes: do not change them.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from synthcore.contracts import Vectors
from synthcore.text import exact_key, tokens

BITS = 21
WIDTH = 1 << BITS

_MIX = np.uint64(0x9E3779B97F4A7C15)
_CHUNK_CHARACTERS = 200_000


def chunks(texts: Sequence[str]) -> Iterator[slice]:
    """Stretches of texts small enough for their working arrays to stay small."""
    start = size = 0
    for position, text in enumerate(texts):
        size += len(text) + 1
        if size >= _CHUNK_CHARACTERS:
            yield slice(start, position + 1)
            start, size = position + 1, 0
    if start < len(texts):
        yield slice(start, len(texts))


def word_counts(texts: Sequence[str], longest: int) -> Vectors:
    """Counts of runs of 1 to `longest` tokens."""
    split = [tokens(text) for text in texts]
    units = np.fromiter(map(crc32, map(str.encode, chain.from_iterable(split))), dtype=np.uint64)
    return _counts(units, [len(own) for own in split], 1, longest, np.ones(len(units), dtype=bool))


def character_counts(texts: Sequence[str], longest: int) -> Vectors:
    """Counts of runs of 2 to `longest` characters within a word, with the spaces around it."""
    padded = [f" {exact_key(text)} " for text in texts]
    units = np.frombuffer("".join(padded).encode("utf-32-le"), dtype="<u4").astype(np.uint64)
    return _counts(units, [len(own) for own in padded], 2, longest, units != ord(" "))


def _counts(
    units: NDArray[np.uint64], lengths: list[int], shortest: int, longest: int, inner: NDArray[Any]
) -> Vectors:
    """`inner` marks the units that may stand in the middle of a run."""
    rows = np.repeat(np.arange(len(lengths), dtype=np.uint64), lengths)
    hashes, valid, keys = (units + np.uint64(1)) * _MIX, np.ones(len(units), dtype=bool), []
    for size in range(1, longest + 1):
        if size > 1:
            hashes = hashes[:-1]
            hashes = ((hashes ^ (hashes >> np.uint64(32))) + units[size - 1 :]) * _MIX
            valid = valid[:-1] & (rows[: len(hashes)] == rows[size - 1 :])
        if size > 2:
            valid &= inner[size - 2 : -1]
        if size >= shortest:
            keyed = (rows[: len(hashes)] << np.uint64(BITS)) | (hashes >> np.uint64(64 - BITS))
            keys.append(keyed[valid])
    distinct, counts = np.unique(np.concatenate(keys), return_counts=True)
    starts = np.searchsorted(
        distinct, np.arange(len(lengths) + 1, dtype=np.uint64) << np.uint64(BITS)
    )
    columns = (distinct & np.uint64(WIDTH - 1)).astype(np.int32)
    parts = counts.astype(np.float32), columns, starts.astype(np.int32)
    return sparse.csr_matrix(parts, shape=(len(lengths), WIDTH))
