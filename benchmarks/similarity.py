"""Speed and memory of finding near-copies, of exact diversity and of the near-duplicate filter."""

import argparse
import re
import resource
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

from synthcore.builtin.quality.jaccard import word_matrix
from synthcore.contracts import Candidates, Context, Rows
from synthcore.data.copies import group_copies
from synthcore.registry import build


def by_sparse_product(texts: tuple[str, ...], chunk: int = 250) -> Any:
    """The usual way: multiply a chunk of rows by all rows, and take each row's best."""
    matrix = word_matrix(texts)
    transposed, sizes = matrix.T.tocsr(), np.diff(matrix.indptr).astype(np.float32)
    best = []
    for start in range(0, len(texts), chunk):
        shared = (matrix[start : start + chunk] @ transposed).toarray()
        np.fill_diagonal(shared[:, start:], 0)
        best.append((shared / (sizes[start : start + chunk, None] + sizes - shared)).max(axis=1))
    return 1 - np.concatenate(best)


def recombined(reviews: list[str], count: int) -> tuple[str, ...]:
    """More texts than there are reviews: each has one review's number of sentences, from any."""
    random = Random(0)
    split = [re.split(r"(?<=[.!?])\s+", review) for review in reviews]
    sentences = [sentence for review in split for sentence in review]
    return tuple(
        " ".join(random.choices(sentences, k=len(random.choice(split)))) for _ in range(count)
    )


def fastest(work: Callable[[], Any], tries: int) -> tuple[Any, float]:
    """The result, and the shortest of several CPU times."""
    seconds = []
    for _ in range(tries):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return result, min(seconds)


def outputs(texts: tuple[str, ...]) -> tuple[Candidates, Rows, Context]:
    return Candidates(texts, ("x",) * len(texts), (None,) * len(texts)), Rows((), ()), Context()


def near_copies(splits: Path, reviews: list[str]) -> None:
    """The time beside one TF-IDF pass, its growth, and how much clean data is joined."""
    texts = [*reviews, *pd.read_csv(splits / "amazon.test.csv").text.dropna()][:30_000]
    _, ours = fastest(lambda: group_copies(texts), 3)
    _, peer = fastest(lambda: TfidfVectorizer().fit_transform(texts), 3)
    print(f"near-copies of {len(texts):,} rows: {ours:.2f} s, {ours / peer:.1f} times TF-IDF")
    many = recombined(reviews, 150_000)
    _, small = fastest(lambda: group_copies(many[:15_000]), 2)
    _, large = fastest(lambda: group_copies(many), 2)
    print(f"near-copies of ten times the rows: {large / small:.1f} times as long")
    for name in ("amazon", "airline", "banking77", "r52"):
        own = list(set(pd.read_csv(splits / f"{name}.train.csv").text.dropna()))
        sizes = Counter(group_copies(own))
        joined, largest = 1 - len(sizes) / len(own), max(sizes.values())
        print(f"{name}: {joined:.1%} joined, at most {largest} in a group")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with splits/")
    parser.add_argument("--rows", type=int, default=16_000)
    parser.add_argument("--copies", action="store_true", help="measure near-copies instead")
    options = parser.parse_args()
    reviews = pd.read_csv(options.data / "splits" / "amazon.train.csv").text.dropna().tolist()
    if options.copies:
        near_copies(options.data / "splits", reviews)
        return
    diversity, near = build("scorer", "diversity"), build("filter", "near-duplicate")

    texts = tuple(reviews[: options.rows])
    ours, our_time = fastest(lambda: diversity.score(*outputs(texts)), 3)
    theirs, their_time = fastest(lambda: by_sparse_product(texts), 3)
    np.testing.assert_allclose(ours, theirs, atol=1e-6)
    print(
        f"diversity: {our_time:.2f} s against {their_time:.2f} s, {their_time / our_time:.1f} times"
    )

    many = recombined(reviews, 10 * options.rows)
    _, small = fastest(lambda: near.keep(*outputs(many[: options.rows])), 3)
    _, large = fastest(lambda: near.keep(*outputs(many)), 1)
    print(f"near-duplicate: {small:.2f} s, then {large:.1f} s, {large / small:.1f} times")

    _, seconds = fastest(lambda: diversity.score(*outputs(many)), 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"diversity of {len(many):,} rows: {seconds:.0f} s; peak memory of all this {peak:.0f} MB"
    )


if __name__ == "__main__":
    main()
