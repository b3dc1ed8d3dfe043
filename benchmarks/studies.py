"""Repeats a published study with its named recipe, and prints its tables.

Each runs on a subsample, with small local models in place of the published ones, so that it
takes minutes on a CPU. docs/studies.md lists every difference.
"""

import argparse
import json
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pandas as pd
from networks import NETWORKS, write_stand_in
from samples import read_splits
from synthetic_rows import read

import synthcore

CHAT_MODEL = "local:HuggingFaceTB/SmolLM2-360M-Instruct"
SENTIMENT_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
OPPOSITES = (
    "Excellent Customer Service", "On-Time Flight", "General Praise", "Flight Went Ahead",
    "Luggage Delivered", "Good Flight", "Easy Booking", "Friendly Crew", "Short Lines",
    "Luggage Intact",
)  # fmt: skip
MOST_WORDS = 30
# One fit on two thirds of the training rows tunes the offsets, and one on all of them is scored.
EVALUATION = {
    "evaluation.folds": 3,
    "evaluation.inner_folds": 1,
    "evaluation.seeds": 1,
    "evaluation.curve": False,
}


class Trial(NamedTuple):
    name: str
    train: pd.DataFrame
    test: pd.DataFrame
    settings: dict[str, Any]
    synthetic: pd.DataFrame | None = None


def read_airline(data: Path) -> pd.DataFrame:
    """All the tweets, with their reasons."""
    tweets = pd.read_csv(data / "as-published/airline-tweets.csv", dtype=str, na_filter=False)
    return tweets.assign(label=tweets["airline_sentiment"])[["text", "label", "negativereason"]]


def short(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["text"].str.split().str.len() <= MOST_WORDS]


def sample(rows: pd.DataFrame, size: float) -> pd.DataFrame:
    """About this many rows, with the classes in proportion."""
    return rows.groupby("label").sample(frac=min(1, size / len(rows)), random_state=0)


def sentence_by_sentence(data: Path, scale: float, scratch: Path) -> Iterator[Trial]:
    # The test file has too few short reviews in the small classes, so both files are dealt anew.
    reviews = short(pd.concat(read_splits(data, "coursera"), ignore_index=True))
    by_class = dict(list(reviews.sample(frac=1, random_state=0).groupby("label")))
    size = min(round(50 * scale), 75)
    shares = {"positive": 7, "negative": 1, "neutral": 1}
    train = pd.concat(by_class[name].head(size * n) for name, n in shares.items())
    test = pd.concat(by_class[name].tail((150 - size) * n) for name, n in shares.items())
    vectors = write_stand_in(scratch / "stand-in.txt")
    settings = {"glove.vectors": vectors}
    for network in NETWORKS:
        settings |= {f"{network}.vectors": vectors, f"{network}.patience": 2}
    yield Trial("coursera", train, test, settings | {"llm": CHAT_MODEL})
    # These rewrites are GPT-3.5's, a model of the study's own class.
    seeds, test, rows = (read(data, "navigation", part) for part in ("train", "test", "synthetic"))
    yield Trial(
        "navigation", seeds, sample(test, 2000 * scale), settings | {"arms.fine-tuned": "off"}, rows
    )


def annotate_lora(data: Path, scale: float, scratch: Path) -> Iterator[Trial]:
    train, test = (sample(rows, 500 * scale) for rows in read_splits(data, "airline"))
    train = train.merge(read_airline(data).drop_duplicates(["text", "label"]), how="left")
    settings = {
        "llm": CHAT_MODEL,
        "quota.attempts": 1,
        # At the published rate, the few steps of a small sample would leave the model untrained.
        "lora-paper.learning_rate": 3e-4,
        "lora-paper.alpha": 128,
        "lora-paper.batch_size": 16,
        "lora-paper.frozen_share": 0.34,
        # The small model cannot name an opposite.
        "annotate.opposites": OPPOSITES,
    }
    yield Trial("airline", train, test, settings)


def reverse_gan(data: Path, scale: float, scratch: Path) -> Iterator[Trial]:
    for name in ("isarcasm", "irony", "ghosh"):
        train, test = read_splits(data, name)
        yield Trial(name, sample(train, 2000 * scale), sample(test, 2000 * scale), {})


def back_translation(data: Path, scale: float, scratch: Path) -> Iterator[Trial]:
    train, test = map(short, read_splits(data, "amazon"))
    settings = {
        "pretrained.model": SENTIMENT_MODEL,
        "lora.model": SENTIMENT_MODEL,
        "lora.frozen_share": 0.34,
        "lora.epochs": 2,
        "back-translate.forward": "google-t5/t5-small",
        "back-translate.backward": "google/flan-t5-base",
        "quota.attempts": 1,
    }
    yield Trial("amazon", sample(train, 800 * scale), sample(test, 2500 * scale), settings)


STUDIES: dict[str, Callable[[Path, float, Path], Iterator[Trial]]] = {
    "sentence-by-sentence": sentence_by_sentence,
    "annotate-lora": annotate_lora,
    "reverse-gan": reverse_gan,
    "back-translation": back_translation,
}


def print_table(header: list[str], rows: Iterable[Iterable[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


def with_interval(scores: dict[str, Any]) -> str:
    return "{:.3f} ({:.3f} to {:.3f})".format(scores["score"], *scores["score_interval"])


def print_scores(results: dict[str, Any]) -> None:
    print_table(
        ["Arm", f"{results['objective']} before offsets", "Accuracy", "With offsets", "ROC-AUC"],
        [
            [
                arm["name"],
                with_interval(arm["before_offsets"]),
                f"{arm['before_offsets']['accuracy']:.3f}",
                with_interval(arm),
                f"{arm['roc_auc']:.3f}",
            ]
            for arm in results["arms"]
        ],
    )


def print_added_texts(results: dict[str, Any]) -> None:
    # Learners share a generator's rows, so one line stands for all of them.
    rows = {
        (arm["name"].rpartition("/")[2], label): [
            *(own[count] for count in ("wanted", "generated", "kept")),
            " / ".join(map(str, own["duplication"].values())),
            ", ".join(f"{reason} {count}" for reason, count in own["rejected"].items()),
        ]
        for arm in results["arms"]
        for label, own in arm["funnel"].items()
        if "duplication" in own
    }
    twins = "Duplicated: overall / within a parent / across parents"
    header = ["Arm", "Class", "Wanted", "Generated", "Kept", twins, "Rejected"]
    print_table(header, [[*key, *row] for key, row in rows.items()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--data", type=Path, required=True, help="a folder that holds splits/")
    parser.add_argument("--scale", type=float, default=1, help="multiplies each sample's size")
    parser.add_argument("--output", type=Path, help="a folder for each run's results and rows")
    parser.add_argument("--only", help="the one data set to run")
    arguments = parser.parse_args()

    with TemporaryDirectory() as scratch:
        for trial in STUDIES[arguments.study](arguments.data, arguments.scale, Path(scratch)):
            if arguments.only not in (None, trial.name):
                continue
            started = time.process_time()
            run = synthcore.run(
                trial.train,
                arguments.study,
                test=trial.test,
                synthetic=trial.synthetic,
                settings=EVALUATION | trial.settings,
            )
            if folder := arguments.output:
                folder.mkdir(parents=True, exist_ok=True)
                (folder / f"{trial.name}.json").write_text(json.dumps(run.results, default=str))
                run.synthetic.to_csv(folder / f"{trial.name}.csv")
            print(f"## {trial.name}, in {(time.process_time() - started) / 60:.1f} CPU-minutes\n")
            for part, rows in (("Trained", trial.train), ("Scored", trial.test)):
                print(f"{part} on {dict(Counter(rows['label']))}.")
            print(run.results["summary"], *run.results["notes"], sep="\n", end="\n\n")
            print_scores(run.results)
            print_added_texts(run.results)


if __name__ == "__main__":
    main()
