"""What each rule of the search gains: the mean held-out macro-F1 with it, and with it off.

A rule that guards against one harm is measured on that harm. No test file is read. The verdict's
own rules are measured by calibration.py. The times leave out every vector that is in the cache.
"""

import argparse
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from time import process_time
from typing import Any
from unittest.mock import patch

import pandas as pd
import rule_cases as cases
import synthcore_huggingface as huggingface
from attrs import field, frozen
from synthcore_huggingface import question

import synthcore
from synthcore import builtin
from synthcore.builtin import linear, logistic
from synthcore.experiment import comparison, selection, trainer, tuning
from synthcore.model import blend

Patch = Callable[[], AbstractContextManager[Any]]

LEAN = {"effort": "quick", "generators": [], "remedies": ["weights"]}
"""A search with only the arms that the case asks for."""
FEW_CLASSES = ("airline", "phrasebank", "coursera", "irony", "isarcasm", "sib-en", "massive-en")
MANY_CLASSES = ("r52", "clinc", "banking77", "curekart", "sofmattress", "nlupp")

QUICK = cases.wide
STANDARD = partial(cases.wide, effort="standard")
ASKED = partial(STANDARD, names=FEW_CLASSES)
UNASKED = partial(STANDARD, names=MANY_CLASSES)
WORD_EDITS = partial(STANDARD, names=FEW_CLASSES, generators=None)


@frozen
class Rule:
    """The cases that show a rule's worth, and the settings or the patch that switch it off."""

    cases: Callable[[Path], Iterator[cases.Case]]
    settings: dict[str, Any] = field(factory=dict)
    patched: Patch = nullcontext


def replacing(owner: object, name: str, value: object) -> Patch:
    return partial(patch.object, owner, name, value)


def without(plugin: Any, name: str, classifier: str | None = None) -> Patch:
    """Leave one of a plugin's proposals out of the search."""
    proposals = plugin.proposals

    def fewer(*facts: Any) -> Iterator[Any]:
        for one in proposals(*facts):
            if (getattr(one, "name", ""), getattr(one, "classifier", "")) != (name, classifier):
                yield one

    return replacing(plugin, "proposals", fewer)


def equal_weights(target: object, members: list[Any], truth: object) -> list[float]:
    return [1 / len(members)] * len(members)


RULES = {
    "tuned-thresholds": Rule(QUICK, {"remedies": ["untouched"]}),
    "class-weights": Rule(QUICK, {"remedies": ["offsets"]}),
    "class-names": Rule(QUICK, {"linear.use_names": False}),
    "word-pairs": Rule(QUICK, {"tfidf.words": 2}),
    "c-by-classes": Rule(STANDARD, patched=replacing(linear, "_MOST_C", 4)),
    "c-by-weights": Rule(STANDARD, patched=replacing(logistic, "effective_share", lambda _: 1)),
    "blend": Rule(STANDARD, {"evaluation.blend": False}),
    "blend-weights": Rule(STANDARD, patched=replacing(tuning, "fit_weights", equal_weights)),
    "light-members": Rule(STANDARD, patched=replacing(blend, "_WORTH_RUNNING", 0)),
    "centroid": Rule(STANDARD, patched=without(huggingface, "layers", "centroid")),
    "question": Rule(ASKED, patched=without(huggingface, "question")),
    "zero-shot": Rule(ASKED, patched=replacing(question, "_output_weights", lambda *_: None)),
    "sentence": Rule(UNASKED, patched=without(huggingface, "sentence", "linear")),
    "word-edits": Rule(WORD_EDITS, {"generators": []}),
    "screening": Rule(WORD_EDITS, {"evaluation.screen": False}),
    "standard-error": Rule(
        partial(QUICK, generators=None, remedies=None),
        patched=replacing(selection.InnerResults, "standard_error", lambda *_: 0.0),
    ),
    "unscored-classes": Rule(
        cases.tiny_classes, patched=replacing(selection, "_has_unscored_rows", lambda *_: False)
    ),
    "promising-rows": Rule(
        partial(cases.written_for_classes, effort="standard"),
        patched=replacing(selection, "_adds_promising_rows", lambda *_: False),
    ),
    "gap-rows": Rule(
        cases.missing_classes,
        patched=replacing(comparison, "with_required_rows", lambda best, _: best),
    ),
    "least-weight": Rule(cases.written_for_classes, patched=replacing(trainer, "_LEAST_WEIGHT", 0)),
    "standardising": Rule(
        cases.networks, patched=replacing(trainer.Trainer, "_standardisation", lambda *_: None)
    ),
    "mining": Rule(cases.with_pool, patched=without(builtin, "mine")),
    "class-mix": Rule(cases.collected_evenly, {"evaluation.mix": "labelled"}),
    "pool-check": Rule(cases.foreign_pool, {"evaluation.check_pool": False}),
}


def measure(runs: Iterator[cases.Case], settings: dict[str, Any]) -> pd.DataFrame:
    """Each run's held-out `score` and CPU `seconds`, and whether its model has word edits."""
    records = []
    for case in runs:
        start = process_time()
        run = synthcore.run(**LEAN | case, settings={"evaluation.curve": False, **settings})
        score, edited = run.results["estimate"]["macro_f1"], run.best.endswith("eda")
        records.append((score, process_time() - start, edited))
    return pd.DataFrame(records, columns=["score", "seconds", "edited"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with splits/")
    parser.add_argument("rules", nargs="*", default=list(RULES), help=", ".join(RULES))
    options = parser.parse_args()
    usual: dict[object, pd.DataFrame] = {}
    for name in options.rules:
        rule = RULES[name]
        if rule.cases not in usual:
            usual[rule.cases] = measure(rule.cases(options.data), {})
        with rule.patched():
            on, off = usual[rule.cases], measure(rule.cases(options.data), rule.settings)
        gains = on["score"] - off["score"]
        print(
            f"{name:17} {on['score'].mean():.3f} with, {off['score'].mean():.3f} without: "
            f"{gains.mean():+.4f} (standard error {gains.sem():.4f}, {len(gains)} runs, from "
            f"{gains.min():+.3f} to {gains.max():+.3f}); "
            f"{on['seconds'].sum():.0f} s with, {off['seconds'].sum():.0f} s without; "
            f"word edits saved in {on['edited'].sum()} with, {off['edited'].sum()} without",
            flush=True,
        )


if __name__ == "__main__":
    main()
