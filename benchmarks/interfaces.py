"""The CPU time of each command, and of the Python and scikit-learn interfaces, at two sizes.

Each is set beside a plain scikit-learn pipeline (TF-IDF and logistic regression) that trains or
predicts on the same rows. That pipeline fits once, and gives no score. Needs Linux.
"""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from timeit import Timer

import joblib
import pandas as pd
from accuracy import timed
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

RARE_SHARE = 0.1

COMMANDS = (
    ("run train.csv --effort {effort} -o new", "train"),
    ("run half.csv --effort {effort} -o old", None),
    ("inspect train.csv", "train"),
    ("balance train.csv -o balanced.csv", "train"),
    ("audit train.csv others.csv", "train"),
    ("suggest train.csv pool.csv --effort {effort} -o sheet.csv", "train"),
    ("predict new pool.csv -o predicted.csv", "predict"),
    ("evaluate new others.csv", "predict"),
    ("compare old new others.csv", "predict"),
    ("export new -o exported", "predict"),
    ("predict exported pool.csv -o again.csv", "predict"),
)
"""Each command, and the pipeline's job that it is set beside. None only prepares a file."""

Timings = Iterator[tuple[str, float, float]]
"""For each job: its name, our CPU seconds, and the pipeline's."""


def pipeline() -> Pipeline:
    return make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        LogisticRegression(class_weight="balanced", max_iter=1_000),
    )


def perform(job: str) -> None:
    """The pipeline's job, as a script of its own."""
    if job == "train":
        rows = pd.read_csv("train.csv")
        joblib.dump(pipeline().fit(rows["text"], rows["label"]), "pipeline.joblib")
    else:
        rows = pd.read_csv("pool.csv")
        rows.assign(label=joblib.load("pipeline.joblib").predict(rows["text"])).to_csv("plain.csv")


def write_files(source: Path, size: int) -> None:
    """Training rows with one rare class, and as many other rows."""
    rows = pd.read_csv(source).dropna().sample(frac=1, random_state=0)
    others, rows = rows[:size], rows[size:]
    rare = rows["label"] == rows["label"].value_counts().idxmin()
    count = round(RARE_SHARE * size)
    train = pd.concat([rows[rare][:count], rows[~rare][: size - count]]).sample(
        frac=1, random_state=0
    )
    files = {"train": train, "half": train[::2], "others": others, "pool": others[["text"]]}
    for name, frame in files.items():
        frame.to_csv(f"{name}.csv", index=False)


def commands(effort: str) -> Timings:
    plain = {job: timed(__file__, "--perform", job)[1] for job in ("train", "predict")}
    for command, job in COMMANDS:
        seconds = timed("-m", "synthcore", *command.format(effort=effort).split())[1]
        if job:
            yield " ".join(command.split()[:2]), seconds, plain[job]


def cpu_seconds(call: Callable[[], object]) -> float:
    """The mean of enough calls to take a fifth of a second, after one that does the imports."""
    call()
    calls, seconds = Timer(call, timer=process_time).autorange()
    return seconds / calls


def python_calls(effort: str) -> Timings:
    """These run in this process, with imports done, and our vectors and n-gram counts cached."""
    import synthcore

    train, pool = pd.read_csv("train.csv"), pd.read_csv("pool.csv")["text"].tolist()
    texts, labels = train["text"], train["label"]
    plain, estimator, model = pipeline(), synthcore.TextClassifier(), synthcore.load("new")
    fitting = cpu_seconds(lambda: plain.fit(texts, labels))
    for name, call in {
        "run()": lambda: synthcore.run(train, effort=effort),
        "TextClassifier.fit": lambda: estimator.fit(texts, labels),
        "TextSampler.fit_resample": lambda: synthcore.TextSampler().fit_resample(texts, labels),
    }.items():
        yield name, cpu_seconds(call), fitting
    for amount, some in {"all": pool, "one text": pool[:1]}.items():
        predicting = cpu_seconds(lambda some=some: plain.predict(some))
        for name, ours in {"Model": model, "TextClassifier": estimator}.items():
            seconds = cpu_seconds(lambda ours=ours, some=some: ours.predict(some))
            yield f"{name}.predict, {amount}", seconds, predicting


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with splits/")
    parser.add_argument("--name", default="ghosh", help="the set whose training rows are used")
    parser.add_argument("--rows", type=int, nargs="+", default=[400, 12_000])
    parser.add_argument("--effort", default="quick")
    parser.add_argument("--perform", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.perform:
        perform(options.perform)
        sys.exit()
    source = (options.data / "splits" / f"{options.name}.train.csv").resolve()
    for size in options.rows:
        with TemporaryDirectory() as scratch:
            os.chdir(scratch)
            os.environ["SYNTHCORE_CACHE"] = str(Path(scratch, "cache"))
            write_files(source, size)
            for timings in (commands, python_calls):
                for name, ours, theirs in timings(options.effort):
                    figures = f"{ours:8.4f} s / {theirs:.4f} s = {ours / theirs:.1f}"
                    print(f"{size:7,} rows  {name:34}{figures}", flush=True)


if __name__ == "__main__":
    main()
