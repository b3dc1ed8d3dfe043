"""The annotate-lora study's own protocol beside a sound one, with one learner and the same rows.

As published, rows are rewritten and then dealt into folds, and every row, scored or not, carries
a reason that was chosen from its gold label. Both leak, and synthcore cannot be made to do
either, so this script splits by itself. Word edits stand in for GPT-4o's rewrites, and a random
opposite for the one that a language model chose for each positive tweet.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import bootstrap
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from studies import OPPOSITES, print_table, read_airline, sample

from synthcore.contracts import Context, Examples, Rows
from synthcore.registry import build
from synthcore.sampling import deal
from synthcore.text import split_key

Learner = Callable[[pd.Series, pd.Series, pd.Series], np.ndarray]
"""Learns from texts and their labels, and labels other texts."""


def with_tfidf(model, texts: pd.Series, labels: pd.Series, scored: pd.Series) -> np.ndarray:
    return make_pipeline(TfidfVectorizer(min_df=2), model).fit(texts, labels).predict(scored)


def with_component(name: str, texts: pd.Series, labels: pd.Series, scored: pd.Series) -> np.ndarray:
    classes, codes = np.unique(labels, return_inverse=True)
    train = Examples(tuple(texts), codes, np.ones(len(codes)), tuple(classes))
    fitted = build("classifier", name).fit(train, None, Context())
    return classes[fitted.predict_proba(tuple(scored), Context()).argmax(axis=1)]


def with_rewrites(rows: pd.DataFrame, quota: pd.Series) -> pd.DataFrame:
    """A rewrite keeps its parent's label, reason and `tweet`."""
    given = Rows(tuple(rows["text"]), tuple(rows["label"]))
    drafts = build("generator", "eda").generate(given, quota[quota > 0].to_dict(), Context())
    kept = [draft for draft in drafts if not draft.rejected]
    new = rows.iloc[[draft.parent for draft in kept]]
    return pd.concat([rows, new.assign(text=[d.text for d in kept], real=False)], ignore_index=True)


def cross_validate(
    rows: pd.DataFrame, learner: Learner, annotated: bool, sound: bool, folds: int, turns: int
) -> pd.DataFrame:
    """The scored rows, each with its prediction."""
    together = rows["tweet"] if sound else rows.index.astype(str)
    fold, parts = deal(list(rows["label"]), list(together), [1.0] * folds, 0), []
    for turn in range(turns):
        train, scored = rows[fold != turn], rows[fold == turn]
        if sound:
            scored = scored[scored["real"]]
        if sound and annotated:
            real, annotator = train[train["real"]], SGDClassifier(random_state=0)
            blind = with_tfidf(annotator, real["text"], real["reason"], scored["text"])
            scored = scored.assign(reason=blind)
        texts, new = (
            part["text"] + " " + part["reason"] if annotated else part["text"]
            for part in (train, scored)
        )
        parts.append(scored.assign(predicted=learner(texts, train["label"], new)))
    return pd.concat(parts)


def describe(scored: pd.DataFrame) -> list[str]:
    """The interval resamples whole tweets, each with its rewrites."""
    right = (scored["predicted"] == scored["label"]).groupby(scored["tweet"])
    low, high = bootstrap(
        (right.sum(), right.size()),
        lambda hits, rows, axis: hits.sum(axis) / rows.sum(axis),
        paired=True,
        n_resamples=2000,
        batch=100,
        method="percentile",
        rng=0,
    ).confidence_interval
    return [
        f"{len(scored):,}",
        f"{right.sum().sum() / len(scored):.3f} ({low:.3f} to {high:.3f})",
        f"{f1_score(scored['label'], scored['predicted'], average='macro'):.3f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds as-published/")
    parser.add_argument("--classifier", help="one that reads text, such as lora-paper")
    parser.add_argument("--rows", type=int, help="use only this many tweets")
    parser.add_argument("--folds", type=int, default=10)
    parser.add_argument("--turns", type=int, help="score only this many of the folds")
    arguments = parser.parse_args()

    tweets = read_airline(arguments.data)
    tweets = sample(tweets, arguments.rows or len(tweets)).reset_index(drop=True)
    opposites = np.random.default_rng(0).choice(OPPOSITES, len(tweets))
    tweets = tweets.assign(
        reason=tweets["negativereason"].mask(tweets["label"] == "positive", opposites),
        tweet=tweets["text"].map(split_key),
        real=True,
    )
    sizes = tweets["label"].value_counts()
    balanced = with_rewrites(tweets, sizes.max() - sizes)
    doubled = with_rewrites(balanced, balanced["label"].value_counts())
    learner: Learner = partial(with_tfidf, LogisticRegression(C=4, max_iter=300))
    if arguments.classifier:
        learner = partial(with_component, arguments.classifier)

    folds = arguments.folds, arguments.turns or arguments.folds
    print_table(
        ["Training rows", "Protocol", "Rows scored", "Accuracy", "Macro-F1"],
        (
            [name, protocol, *describe(cross_validate(rows, learner, annotated, sound, *folds))]
            for name, rows, annotated in (
                ("Untouched", tweets, False),
                ("Rewritten", doubled, False),
                ("Annotated", tweets, True),
                ("Rewritten and annotated", doubled, True),
            )
            for protocol, sound in (("Published", False), ("Sound", True))
        ),
    )


if __name__ == "__main__":
    main()
