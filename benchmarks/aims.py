"""Whether aiming the quota makes word edits useful to `tfidf` and `linear`.

No test file is read: each sample is scored on other rows of its training file.
"""

import argparse
from pathlib import Path

import pandas as pd
from samples import FEW_ROW_SETS, read_split

import synthcore

TRAINED, SCORED = 1_000, 2_500


def gains(train: pd.DataFrame, scored: pd.DataFrame, seed: int) -> dict[str, float]:
    """Each arm's macro-F1, less that of class weights. All have tuned offsets."""
    found = {}
    for aim in ("even", "sparse", "boundary"):
        scores = synthcore.run(
            train,
            test=scored,
            effort="quick",
            seed=seed,
            remedies=["weights"],
            generator="eda",
            scorers=[],
            quota={"aim": aim},
            evaluation={"folds": 3, "seeds": 1, "curve": False},
        ).arms["macro_f1"]
        leads = scores.filter(like="eda") - scores["weights"]
        found |= {f"{aim}: {name}": lead for name, lead in leads.items()}
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with splits/")
    parser.add_argument("--draws", type=int, default=3)
    options = parser.parse_args()
    trials = []
    for name in FEW_ROW_SETS:
        rows = read_split(options.data, name, "train")
        for draw in range(options.draws):
            drawn = rows.sample(TRAINED + SCORED, random_state=draw)
            trials.append(gains(drawn[:TRAINED], drawn[TRAINED:], draw))
    print(pd.DataFrame(trials).agg(["mean", "sem"]).T.round(4))


if __name__ == "__main__":
    main()
