"""The runs on which rules.py measures each rule. Every row comes from a training file."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
from samples import FEW_ROW_SETS, few_rows, read_split
from synthetic_rows import read
from wide import SIZES
from wide_sets import SETS

Case = dict[str, Any]
"""The arguments of one `run`."""

DRAWS = 2
FOREIGN = "banking77"
WRITTEN_FOR_CLASSES = ("massive-en", "sib-en")


def wide(data: Path, names: tuple[str, ...] = tuple(SETS), **choices: Any) -> Iterator[Case]:
    """The samples of the wide benchmark."""
    for name, size, draw in product(names, SIZES, range(DRAWS)):
        train, held_out = SETS[name].split(data, size, draw)
        yield {"data": train, "test": held_out, **choices}


def tiny_classes(data: Path) -> Iterator[Case]:
    """Two easy classes with many rows, beside two with too few to score."""
    for draw in range(6 * DRAWS):
        rows = SETS["massive-en"].rows(data).sample(frac=1, random_state=draw)
        groups = [group for _, group in rows.groupby("label", sort=False)][:4]
        train = pd.concat(group[:size] for group, size in zip(groups, (40, 20, 2, 2), strict=True))
        yield {"data": train, "test": pd.concat(groups).drop(train.index), "remedies": None}


def collected_evenly(data: Path) -> Iterator[Case]:
    """As many rows of each class, and unlabelled texts with the true mix."""
    for name, draw in product(FEW_ROW_SETS, range(DRAWS)):
        rows = read_split(data, name, "train").sample(frac=1, random_state=draw)
        train = rows[1_600:].groupby("label").head(80)
        yield {"data": train, "test": rows[:1_000], "unlabelled": rows[1_000:1_600][["text"]]}


def with_pool(data: Path) -> Iterator[Case]:
    """Few rows of the small classes, and unlabelled texts that `standard` mines."""
    for name, draw in product(FEW_ROW_SETS, range(2 * DRAWS)):
        train, held_out = few_rows(SETS[name].rows(data), draw)
        others = read_split(data, name, "train").drop([*train.index, *held_out.index])
        pool = others.sample(1_500, random_state=0)[["text"]]
        choices = {"effort": "standard", "generators": None}
        yield {"data": train, "test": held_out, "unlabelled": pool, **choices}


def foreign_pool(data: Path) -> Iterator[Case]:
    """Unlabelled texts from another domain, which the run mines and tunes for."""
    pool = read_split(data, FOREIGN, "train").sample(600, random_state=0)[["text"]]
    for name, draw in product(FEW_ROW_SETS, range(DRAWS)):
        rows = read_split(data, name, "train").sample(1_400, random_state=draw)
        yield {"data": rows[:400], "test": rows[400:], "unlabelled": pool, "generators": ["mine"]}


def written_for_classes(data: Path, **choices: Any) -> Iterator[Case]:
    """Fifty real rows, and many good synthetic ones without parents."""
    for rows, files in _with_written_rows(data):
        yield {"data": rows[:50], "test": rows[50:], **files, **choices}


def missing_classes(data: Path) -> Iterator[Case]:
    """Real rows that lack two classes, which only the synthetic rows have."""
    for rows, files in _with_written_rows(data):
        train = rows[:350]
        missing = train["label"].isin(train["label"].unique()[:2])
        yield {"data": train[~missing], "test": rows[350:], "effort": "standard", **files}


def _with_written_rows(data: Path) -> Iterator[tuple[pd.DataFrame, Case]]:
    for name, draw in product(WRITTEN_FOR_CLASSES, range(3 * DRAWS)):
        written = read(data, name, "synthetic")[["text", "label"]].sample(1_000, random_state=0)
        files = {"synthetic": written, "independent": True, "scorers": []}
        yield SETS[name].rows(data).sample(frac=1, random_state=draw), files


def networks(data: Path) -> Iterator[Case]:
    """Networks that stop early, whose logits differ in scale from one fit to the next."""
    tuned = {"name": "lora", "model": "sentence-transformers/all-MiniLM-L6-v2", "epochs": 2}
    for classifier, name in product(({"name": "rnn"}, tuned), FEW_ROW_SETS):
        train, held_out = SETS[name].split(data, "more")
        yield {"data": train, "test": held_out, "classifiers": [classifier]}
