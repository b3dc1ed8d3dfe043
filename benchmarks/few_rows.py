"""Test macro-F1 of `synthcore run` with 25 rows in each small class, and the rest unlabelled."""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd
from samples import FEW_ROW_SETS, few_rows, read_splits

import synthcore
from synthcore.recipe.overrides import parse_setting


def ours(train: pd.DataFrame, rest: pd.DataFrame, test: pd.DataFrame, **choices: Any) -> str:
    """The score of the chosen arm, and what each kind of added rows gained over its rival."""
    results = synthcore.run(train, test=test, unlabelled=rest[["text"]], **choices).results
    parts = [f"{results['estimate']['macro_f1']:.3f} ({results['best']})"]
    for kind, verdict in (("synthetic", results), ("mined", results["mining"])):
        if duel := verdict and verdict["comparison"]:
            low, high = duel["interval"]
            parts.append(f"{kind} {duel['difference']:+.3f} ({low:+.3f} to {high:+.3f})")
    arms = ", ".join(f"{arm['name']} {arm['macro_f1']:.3f}" for arm in results["arms"])
    return "; ".join(parts) + f"\n    {arms}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with splits/")
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--effort", default="standard")
    parser.add_argument("--set", action="append", default=[], metavar="PATH=VALUE")
    parser.add_argument("--test-rows", type=int, help="score on a sample of at most this many")
    parser.add_argument("--pool", type=int, help="pass a sample of this many unlabelled texts")
    parser.add_argument("sets", nargs="*", default=FEW_ROW_SETS)
    options = parser.parse_args()
    for name in options.sets:
        rows, test = read_splits(options.data, name)
        test = test.sample(frac=1, random_state=0)[: options.test_rows]
        choices = {"effort": options.effort, "settings": dict(map(parse_setting, options.set))}
        for draw in range(options.draws):
            train, _ = few_rows(rows, draw)
            # The draws share most of their pool, and so its cached vectors.
            pool = rows.sample(frac=1, random_state=0).drop(train.index)[: options.pool]
            print(f"{name}, draw {draw}: {ours(train, pool, test, **choices)}", flush=True)


if __name__ == "__main__":
    main()
