"""What `quick` gains from class names, on held-out rows of the training files.

Shuffling the names among the classes gives the worst case: words that belong to another class.
"""

import argparse
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd
from samples import read_split

import synthcore

TRAINING_ROWS = {"r52": 1_000, "reuters90": 2_000, "banking77": 400, "nlupp": 300}
HELD_OUT_ROWS = 2_000


def score(rows: pd.DataFrame, training: int, use_names: bool) -> float:
    run = synthcore.run(
        rows[:training],
        test=rows[training : training + HELD_OUT_ROWS],
        effort="quick",
        remedies=["weights"],
        generators=[],
        augmenters=[],
        settings={"linear.use_names": use_names, "evaluation.curve": False},
    )
    return float(run.results["estimate"]["macro_f1"])


def with_shuffled_names(rows: pd.DataFrame, draw: int) -> pd.DataFrame:
    column = rows.columns[1]
    names = sorted({name for cell in rows[column] for name in cell.split("|")} - {""})
    new = dict(zip(names, np.random.default_rng(draw).permutation(names), strict=True)) | {"": ""}
    return rows.assign(**{column: ["|".join(map(new.get, own.split("|"))) for own in rows[column]]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with splits/")
    parser.add_argument("--draws", type=int, default=3)
    options = parser.parse_args()
    for name, size in TRAINING_ROWS.items():
        found = []
        for draw in range(options.draws):
            rows = read_split(options.data, name, "train").sample(frac=1, random_state=10 + draw)
            trials = (rows, False), (rows, True), (with_shuffled_names(rows, draw), True)
            found.append([score(own, size, use_names) for own, use_names in trials])
        without, named, shuffled = map(fmean, zip(*found, strict=True))
        print(
            f"{name:10} {without:.3f}, with names {named:.3f}, shuffled {shuffled:.3f}", flush=True
        )


if __name__ == "__main__":
    main()
