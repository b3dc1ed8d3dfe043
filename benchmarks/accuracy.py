"""Test macro-F1 of `synthcore run` beside the best of the usual scikit-learn baselines.

The baseline script takes a training and a test file, and prints a JSON object of scores.
Times are CPU seconds. The calibration error is that of the smallest class.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline

SETS = ["airline", "coursera", "amazon", "isarcasm", "irony", "phrasebank"]
TAGGED = ("nlupp", "reuters90")


def timed(*command: object) -> tuple[str, float]:
    """A Python command's output, and the CPU seconds that its whole process took."""
    start = sum(os.times()[2:4])
    done = subprocess.run([sys.executable, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout, sum(os.times()[2:4]) - start


def tag_baseline(train: Path, test: Path) -> float:
    """The macro-F1 of one class-weighted TF-IDF model for each tag."""
    rows, new = (pd.read_csv(path, dtype=str, na_filter=False) for path in (train, test))
    tags = rows["labels"].str.get_dummies("|")
    truth = new["labels"].str.get_dummies("|").reindex(columns=tags.columns, fill_value=0)
    each = OneVsRestClassifier(LogisticRegression(class_weight="balanced", max_iter=300))
    model = make_pipeline(TfidfVectorizer(), each).fit(rows["text"], tags)
    return float(f1_score(truth, model.predict(new["text"]), average="macro", zero_division=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with splits/")
    parser.add_argument("--baselines", type=Path, required=True, help="the baseline script")
    parser.add_argument("--effort", default="quick")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep each run")
    parser.add_argument("sets", nargs="*", default=SETS)
    options = parser.parse_args()
    leads = []
    for name in options.sets:
        train = options.data / "splits" / f"{name}.train.csv"
        test = options.data / "splits" / f"{name.removesuffix('-scarce')}.test.csv"
        if name in TAGGED:
            theirs, their_time = tag_baseline(train, test), float("nan")
        else:
            printed, their_time = timed(options.baselines, train, test)
            theirs = max(json.loads(printed).values())
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(options.keep or scratch, name)
            command = ["run", train, "--test", test, "--effort", options.effort, "-o", folder]
            _, our_time = timed("-m", "synthcore", *command)
            results = json.loads(Path(folder, "results.json").read_text())
        ours, (low, high) = (
            results["estimate"]["macro_f1"],
            results["estimate"]["macro_f1_interval"],
        )
        leads.append(ours - theirs)
        rarest = min(results["estimate"]["per_class"].values(), key=lambda own: own["support"])
        times = f"  {our_time:.0f} s / {their_time:.1f} s = {our_time / their_time:.1f}"
        print(
            f"{name:15} baseline {theirs:.3f}  ours {ours:.3f} ({low:.3f}-{high:.3f})  "
            f"{leads[-1]:+.3f}  {results['best']}  {results['verdict']}{times}  "
            f"calibration error {rarest['calibration_error']:.3f}",
            flush=True,
        )
    print(f"mean lead {fmean(leads):+.4f}, least {min(leads):+.3f}")


if __name__ == "__main__":
    main()
