"""The rows and arguments that the LoRA benchmarks share."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split

from synthcore.contracts import Examples


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds splits/")
    parser.add_argument("--name", default="phrasebank", help="the data set")
    parser.add_argument("--rows", type=int, help="use only so many rows of each file")
    parser.add_argument("--precision", choices=("auto", "fp32", "bf16"), default="auto")
    parser.add_argument("--seed", type=int, default=0)
    return parser


def read_splits(arguments: argparse.Namespace) -> tuple[Examples, Examples, Examples]:
    """Unweighted training, validation (a tenth of the training file) and test rows.

    A file has the column `label`, or `labels` with tags joined by "|".
    """
    known, test = (
        pd.read_csv(
            arguments.data / "splits" / f"{arguments.name}.{part}.csv",
            dtype=str,
            keep_default_na=False,
        ).sample(frac=1, random_state=arguments.seed)[: arguments.rows]
        for part in ("train", "test")
    )
    tagged = "labels" in known
    if tagged:
        classes = tuple(pd.concat([known, test])["labels"].str.get_dummies("|"))
    else:
        classes = tuple(sorted({*known["label"], *test["label"]}))
    train, validation = train_test_split(
        known, test_size=0.1, stratify=known.get("label"), random_state=arguments.seed
    )

    def examples(frame: pd.DataFrame) -> Examples:
        if tagged:
            tags = frame["labels"].str.get_dummies("|")
            labels = tags.reindex(columns=classes, fill_value=0).to_numpy()
        else:
            labels = np.array([classes.index(label) for label in frame["label"]])
        return Examples(tuple(frame["text"]), labels, np.ones(len(frame)), classes)

    return examples(train), examples(validation), examples(test)


def macro_f1(rows: Examples, predictions: Any) -> float:
    return float(f1_score(rows.labels, predictions, average="macro", zero_division=0))
