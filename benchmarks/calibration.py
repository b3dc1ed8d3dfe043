"""How often the verdict says `helped`, for useless generators and for one with real extra rows.

Each trial is a whole `quick` search on a fresh small sample of a training file. It is
cross-validated, or with --scored it is scored on so many other rows of that file.
"""

import argparse
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from attrs import frozen

import synthcore
from synthcore.contracts import Context, Draft, Rows, pick_parents
from synthcore.experiment import comparison
from synthcore.text import split_key

SETS = ("airline", "phrasebank", "coursera")
ROWS = 400


@frozen
class Noisy:
    """Replaces a share of a real row's words with words drawn from all classes alike."""

    share: float
    style: str = "word-edit"

    def generate(self, rows: Rows, quota: Mapping[str, int], context: Context) -> Iterator[Draft]:
        pool, rng = " ".join(rows.texts).split(), context.rng
        for pick in pick_parents(rows, quota, context):
            words = rows.texts[pick.parent].split()
            mixed = [
                pool[rng.integers(len(pool))] if rng.random() < self.share else w for w in words
            ]
            yield Draft(" ".join(mixed), pick.label, pick.parent)


@frozen(eq=False)
class Insider:
    """Passes off real rows from outside the sample as its own work."""

    secret: pd.DataFrame

    def generate(self, rows: Rows, quota: Mapping[str, int], context: Context) -> Iterator[Draft]:
        for label, count in quota.items():
            texts = self.secret.text[self.secret.label == label].tolist()
            yield from (Draft(texts[i], label) for i in context.rng.permutation(len(texts))[:count])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with splits/")
    parser.add_argument("--useless", type=int, default=100, help="trials")
    parser.add_argument("--useful", type=int, default=20, help="trials")
    parser.add_argument("--scored", type=int, default=0, help="rows")
    parser.add_argument(
        "--narrow", action="store_true", help="do not widen intervals for training and tuning"
    )
    options = parser.parse_args()
    if options.narrow:
        patch.multiple(comparison, _SEEDS=1, _RETUNINGS=0).start()
    frames = [pd.read_csv(options.data / "splits" / f"{name}.train.csv").dropna() for name in SETS]
    frames = [frame[~frame.text.map(split_key).duplicated()] for frame in frames]
    for kind in ("useful", "useless"):
        verdicts: Counter[str] = Counter()
        for trial in range(getattr(options, kind)):
            frame = frames[trial % len(frames)]
            sample = frame.sample(ROWS, random_state=trial)
            rest = frame.drop(sample.index).sample(frac=1, random_state=trial)
            test = rest[: options.scored] if options.scored else None
            # As rewrites, they cover every class.
            noisy = [Noisy(0.3, "rewrite")] if trial % 2 else [Noisy(0.1), Noisy(0.3), Noisy(0.6)]
            quota = "2x" if trial % 2 and kind == "useless" else "balance"
            generators = noisy if kind == "useless" else [Insider(rest[options.scored :])]
            run = synthcore.run(
                sample,
                test=test,
                quota=quota,
                filters=["exact-duplicate"],
                evaluation={"curve": False},
                effort="quick",
                generators=generators,
                scorers=[],
                seed=trial,
            )
            verdicts[run.verdict] += 1
        print(f"{kind}: {dict(verdicts)}", flush=True)


if __name__ == "__main__":
    main()
