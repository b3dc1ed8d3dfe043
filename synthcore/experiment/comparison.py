"""Selecting on inner rows, then scoring on outer rows, then fitting the model to keep."""

from collections.abc import Sequence
from itertools import chain
from statistics import fmean
from typing import TypeAlias

import numpy as np
from attrs import evolve, frozen

from synthcore.contracts import Floats, Ints
from synthcore.experiment.arms import ADDED_KINDS, BLEND, Kind
from synthcore.experiment.bootstrap import gain_interval
from synthcore.experiment.class_mix import remixed
from synthcore.experiment.runner import Runner
from synthcore.experiment.search import search
from synthcore.experiment.selection import Outputs, Selection, Tuning, select, simplest_best
from synthcore.experiment.split import Split
from synthcore.experiment.tasks import Experiment, Fit, Task

Pairs: TypeAlias = list[tuple[Floats, Floats]]
"""For each seed, the predictions of an arm with added rows and of its plain rival."""


@frozen(eq=False)
class Comparison:
    """Every arm's predictions for the outer rows, and the model to keep."""

    scored: Ints
    """The positions of the outer rows, with which all predictions are aligned."""
    predictions: dict[str, Floats]
    before_offsets: dict[str, Floats]
    selected: Floats
    """Each fold's predictions by the arm that its own inner rows chose."""
    pairs: dict[Kind, Pairs]
    selections: list[Selection]
    inner_scores: dict[str, float]
    fits: dict[str, Fit]
    """The final fits of the model's own arms, and the first outer fold's of the others."""
    best: str
    tuning: Tuning
    ratios: "Floats | None"
    """The class mix that the model is tuned for, over the rows' own."""
    failures: dict[str, str]


def compare(experiment: Experiment, runner: Runner) -> Comparison:
    """Run the whole comparison."""
    split, inner = experiment.split, search(experiment, runner)
    names, selections = inner.names(), {fold: select(inner, fold) for fold in split.inner}
    scores = {name: fmean(own.scores[name] for own in selections.values()) for name in names}
    margins = {name: fmean(own.margins[name] for own in selections.values()) for name in names}
    best = simplest_best({name: scores[name] - margins[name] for name in names})

    outer, (least, most) = _OuterFits(selections, runner), split.seeds
    tasks = _outer_tasks([name for name in names if name != BLEND], split, inner.members(best))
    outer.run("Scoring arms", tasks + outer.repeats(range(1, least)))
    scored, pairs = split.rows_in(list(selections)), outer.pairs(least)
    if most > least and any(_looks_decided(own, scored, experiment) for own in pairs.values()):
        # One seed's luck can be as large as the interval, so a claim must survive more of them.
        outer.run("Confirming with more seeds", outer.repeats(range(least, most)))
        pairs = outer.pairs(most)
    tuning, found = next(iter(selections.values())).tunings[best], list(inner.ratios.values())
    ratios = np.mean(found, axis=0) if 2 * len(found) > len(selections) else None
    if split.method == "kfold":
        # Every row is a training row of the saved model, and each has one out-of-fold prediction.
        taken = remixed(split.labels[scored], ratios)
        tuning = inner.tune(best, lambda name: outer.outputs(name)[taken], scored[taken])
    return Comparison(
        scored=scored,
        predictions={name: outer.predictions([name] * len(selections)) for name in names},
        before_offsets={name: outer.before_offsets(name) for name in names},
        selected=outer.predictions([own.best for own in selections.values()]),
        pairs=pairs,
        selections=list(selections.values()),
        inner_scores=scores,
        fits=outer.fits[tasks[0].predicted, 0] | outer.fits[tasks[-1].predicted, 0],
        best=best,
        tuning=tuning,
        ratios=ratios,
        failures={name: str(error) for name, error in inner.errors.items()},
    )


class _OuterFits:
    """Fits that predict the outer folds, each tuned as its fold's inner rows decided."""

    def __init__(self, selections: dict[int, Selection], runner: Runner) -> None:
        self._selections, self._runner = selections, runner
        self.fits: dict[tuple[tuple[int, ...], int], dict[str, Fit]] = {}
        """By the folds predicted and the repeat, and then by arm."""

    def run(self, description: str, tasks: list[Task]) -> None:
        for task, result in zip(tasks, self._runner.run(description, tasks), strict=True):
            fits = {name: fit for name, fit in result.items() if isinstance(fit, Fit)}
            self.fits[task.predicted, task.repeat] = fits

    def repeats(self, turns: range) -> list[Task]:
        """Tasks that fit the finalists again, with other seeds."""
        return [
            Task(list(dict.fromkeys(chain(*own.finalists.values()))), frozenset([fold]), (fold,), n)
            for fold, own in self._selections.items()
            for n in turns
            if own.finalists
        ]

    def outputs(self, name: str) -> Floats:
        return np.vstack([self._outputs(fold)(name) for fold in self._selections])

    def before_offsets(self, name: str) -> Floats:
        tunings = {fold: own.tunings[name] for fold, own in self._selections.items()}
        return np.vstack([tuning.pooled(self._outputs(fold)) for fold, tuning in tunings.items()])

    def predictions(self, names: Sequence[str], repeat: int = 0) -> Floats:
        """The predictions of one arm for each fold."""
        return np.vstack([
            selection.tunings[name].apply(self._outputs(fold, repeat))
            for name, (fold, selection) in zip(names, self._selections.items(), strict=True)
        ])  # fmt: skip

    def pairs(self, seeds: int) -> dict[Kind, Pairs]:
        pairs, selections = {}, self._selections.values()
        for kind in ADDED_KINDS:
            if all(kind in own.finalists for own in selections):
                ours, theirs = zip(*(own.finalists[kind] for own in selections), strict=True)
                pairs[kind] = [
                    (self.predictions(ours, n), self.predictions(theirs, n)) for n in range(seeds)
                ]
        return pairs

    def _outputs(self, fold: int, repeat: int = 0) -> Outputs:
        return lambda name: self.fits[(fold,), repeat][name].probabilities[fold]


def _outer_tasks(names: list[str], split: Split, kept: Sequence[str]) -> list[Task]:
    """A task for each outer fold. The last task fits the model to keep."""
    first, *others = (Task(names, frozenset([fold]), (fold,)) for fold in split.inner)
    if split.method == "test-file":
        # The saved model may not see a test file, so there the outer fit is also the final one.
        return [evolve(first, kept=kept, reported=True)]
    final = Task(kept, frozenset(), (), kept=kept, reported=True)
    return [evolve(first, reported=True), *others, final]


def _looks_decided(pairs: Pairs, scored: Ints, experiment: Experiment) -> bool:
    split, rng = experiment.split, experiment.session.context("verdict").rng
    groups = [split.groups[i] for i in scored]
    low, high = gain_interval(split.objective, split.labels[scored], pairs, groups, rng)
    return low > 0 or high < 0
