"""Test macro-F1 with GAN vectors, beside SMOTE, duplicates and class weights.

Each seed is one `synthcore.run` of the `mlp` classifier on pooled DistilBERT vectors, which need
the huggingface plugin. Offsets are tuned on one inner fold, and each arm is trained once a seed.
"""

import argparse
from pathlib import Path

import pandas as pd

import synthcore

AUGMENTERS = ["smote", "gan", "rgan", {"name": "rgan", "swap": "discriminator"}]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder that holds splits/")
    parser.add_argument("--name", default="isarcasm")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()

    train, test = (
        arguments.data / f"splits/{arguments.name}.{part}.csv" for part in ("train", "test")
    )
    scores = {}
    for seed in range(arguments.seeds):
        recipe = synthcore.Recipe(
            seed=seed,
            remedies=["untouched", "offsets", "weights", "duplicate"],
            augmenters=AUGMENTERS,
            encoders=["transformer"],
            classifiers=["mlp"],
            evaluation=synthcore.Evaluation(inner_folds=1, seeds=1),
        )
        run = synthcore.run(train, recipe, test=test)
        scores[f"seed {seed}"] = run.arms["macro_f1"]
        print(f"Seed {seed}, {run.verdict}: {run.results['summary']}", flush=True)
    table = pd.DataFrame(scores).rename(index={"rgan-2": "rgan, swap discriminator"})
    print(table.assign(mean=table.mean(axis=1)).to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
