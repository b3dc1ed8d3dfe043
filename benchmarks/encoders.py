"""Encoders with `linear`, alone and pooled with the first one named, on training files only.

    python benchmarks/encoders.py --data DATA --set airline --few layers question zero-shot

An encoder is NAME or NAME:MODEL, and may end in @PRECISION. A sample of at most --each rows of a
class is cross-validated, or with --few, trained on 25 rows of each small class and 100 of the
largest. Scored rows are weighted back to the file's class shares, and the offsets are the best for
those rows, so a figure is a ceiling that serves only to compare encoders.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from samples import MINORITY_ROWS, read_split
from sklearn.model_selection import StratifiedKFold

from synthcore.contracts import Context, Examples, Floats, Ints, Rows
from synthcore.registry import build
from synthcore.vectors import balancing_weights

FOLDS, DRAWS, MAJORITY_ROWS = 4, 6, 100


def best_macro_f1(logs: Floats, codes: Ints, shares: Floats) -> float:
    size, weights = len(shares), (shares / np.bincount(codes))[codes]

    def score(offsets: Floats) -> float:
        cells = np.bincount(codes * size + (logs + offsets).argmax(1), weights, size * size)
        table = cells.reshape(size, size)
        return float(np.mean(2 * np.diag(table) / (table.sum(0) + table.sum(1))))

    offsets, steps = np.zeros(size), np.linspace(-1.5, 1.5, 25) * logs.std()
    for direction in [*np.eye(size)] * 2:
        offsets = max((offsets + step * direction for step in steps), key=score)
    return score(offsets)


def splits(codes: Ints, shares: Floats, few: bool) -> Iterator[list[tuple[Ints, Ints]]]:
    """Groups of training and scored positions. Each group gives one score."""
    if not few:
        yield list(StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(codes, codes))
    sizes = np.where(shares == shares.max(), MAJORITY_ROWS, MINORITY_ROWS)
    for rng in map(np.random.default_rng, range(DRAWS * few)):
        drawn = [rng.permutation(np.flatnonzero(codes == i))[:n] for i, n in enumerate(sizes)]
        yield [(known := np.concatenate(drawn), np.setdiff1d(np.arange(len(codes)), known))]


def predict(title: str, rows: Rows, codes: Ints, known: Ints, scored: Ints) -> Floats:
    title, _, precision = title.partition("@")
    name, _, model = title.partition(":")
    options = {
        key: value for key, value in {"model": model, "precision": precision}.items() if value
    }
    train = Rows(*(tuple(column[i] for i in known) for column in (rows.texts, rows.labels)))
    fitted, context = build("encoder", name, **options).fit(train, Context()), Context()
    vectors, classes = fitted.encode(rows.texts, context), tuple(sorted(set(rows.labels)))
    examples = Examples(vectors[known], codes[known], balancing_weights(codes[known]), classes)
    linear = build("classifier", "linear").fit(examples, None, context)
    return np.log(linear.predict_proba(vectors[scored], context) + 1e-9)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with splits/")
    parser.add_argument("--set", required=True)
    parser.add_argument("--each", type=int, default=200)
    parser.add_argument("--few", action="store_true")
    parser.add_argument("encoders", nargs="+")
    options = parser.parse_args()
    table = read_split(options.data, options.set, "train")
    shares = table["label"].value_counts(normalize=True).sort_index().to_numpy()
    table = table.sample(frac=1, random_state=0).groupby("label").head(options.each)
    rows = Rows(tuple(table["text"]), tuple(table["label"]))
    codes = np.unique(rows.labels, return_inverse=True)[1]
    groups = list(splits(codes, shares, options.few))
    truths = [codes[np.concatenate([scored for _, scored in group])] for group in groups]
    first: list[Floats] = []
    for title in options.encoders:
        start = time.process_time()
        logs = [np.vstack([predict(title, rows, codes, *fold) for fold in own]) for own in groups]
        first = first or logs
        alone, pooled = (
            np.mean([best_macro_f1(*pair, shares) for pair in zip(found, truths, strict=True)])
            for found in (logs, map(np.add, first, logs))
        )
        seconds = time.process_time() - start
        print(f"{title}: {alone:.3f}, pooled {pooled:.3f}, {seconds:.0f} CPU s", flush=True)


if __name__ == "__main__":
    main()
