"""Choosing on inner rows, then scoring on outer rows, then fitting the model to keep."""

from collections.abc import Sequence
from itertools import chain
from statistics import fmean

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from synthcore.contracts import Floats, Ints
from synthcore.experiment.arms import ADDED_KINDS, Arm, Entrant, Treatment
from synthcore.experiment.bootstrap import gain_interval
from synthcore.experiment.class_mix import remixed
from synthcore.experiment.logs import FitLog
from synthcore.experiment.search import fit_inner
from synthcore.experiment.selection import Choice, Raw, Tuning, choose, simplest_best, tune
from synthcore.experiment.split import Design
from synthcore.experiment.tasks import Outcome, Runner, Task
from synthcore.model.pipeline import Pipeline
from synthcore.recipe.recipe import Recipe
from synthcore.session import Session

Duels = dict[str, list[tuple[Floats, Floats]]]


@frozen(eq=False)
class Comparison:
    """Outer predictions, aligned with `scored`, the positions of the outer rows.

    `chosen` has each fold's predictions from the arm that its inner rows chose. `duels` has, for
    each kind of added rows and each seed, the predictions of its finalist and of the plain rival.
    `tuning` and `pipelines` make up the model to keep, and `ratios` turn the rows' mix of classes
    into the one that it is tuned for.
    """

    scored: Ints
    probabilities: dict[Entrant, Floats]
    before_offsets: dict[Entrant, Floats]
    chosen: Floats
    duels: Duels
    choices: list[Choice]
    inner_scores: dict[Entrant, float]
    logs: dict[Arm, FitLog]
    generated: dict[Treatment, pd.DataFrame]
    best: Entrant
    tuning: Tuning
    ratios: "Floats | None"
    pipelines: dict[Arm, Pipeline]
    failures: dict[str, str]


def compare(
    arms: list[Arm], design: Design, recipe: Recipe, session: Session, run: Runner
) -> Comparison:
    """Run the whole comparison."""
    field = fit_inner(arms, design, recipe, session, run)
    entrants = field.entrants
    choices = {
        fold: choose(entrants, eligible, design, fold, field.inner, field.ratios.get(fold), session)
        for fold, eligible in field.eligible.items()
    }
    inner_scores = {one: fmean(c.scores[one] for c in choices.values()) for one in entrants}
    handicaps = {one: fmean(c.handicaps[one] for c in choices.values()) for one in entrants}
    best = simplest_best({one: inner_scores[one] - handicaps[one] for one in entrants})

    outer, (least, most) = _Outer(choices, run), design.seeds
    tasks = _outer_tasks([one for one in entrants if isinstance(one, Arm)], design, best)
    outcomes = outer.run("Scoring arms", tasks + outer.repeats(range(1, least)))
    scored, duels = design.rows_in(list(choices)), outer.duels(least)
    if most > least and any(_looks_decided(own, scored, design, session) for own in duels.values()):
        # One seed's luck can be as large as the interval, so a claim must survive more of them.
        outer.run("Confirming with more seeds", outer.repeats(range(least, most)))
        duels = outer.duels(most)
    first, final = outcomes[0], next(done for done in outcomes if done.pipelines)
    tuning = next(iter(choices.values())).tunings[best]
    ratios = _usual_ratios(field.ratios, len(choices))
    if design.method == "kfold":
        # Every row is a training row of the saved model, and each has one out-of-fold prediction.
        taken = remixed(design.labels[scored], ratios)
        tuning = tune(best, lambda arm: outer.raw(arm)[taken], scored[taken], design)
    return Comparison(
        scored=scored,
        probabilities={one: outer.predictions([one] * len(choices)) for one in entrants},
        before_offsets={one: outer.before_offsets(one) for one in entrants},
        chosen=outer.predictions([choice.best for choice in choices.values()]),
        duels=duels,
        choices=list(choices.values()),
        inner_scores=inner_scores,
        logs=first.logs | final.logs,
        generated=first.generated | final.generated,
        best=best,
        tuning=tuning,
        ratios=ratios,
        pipelines=final.pipelines,
        failures=field.failures,
    )


class _Outer:
    """Fits that predict the outer folds, each read as its fold's inner rows decided."""

    def __init__(self, choices: dict[int, Choice], run: Runner) -> None:
        self._choices, self._run = choices, run
        self._done: dict[tuple[tuple[int, ...], int], Outcome] = {}

    def run(self, description: str, tasks: list[Task]) -> list[Outcome]:
        outcomes = self._run(description, tasks)
        for task, outcome in zip(tasks, outcomes, strict=True):
            self._done[task.predicted, task.repeat] = outcome
        return outcomes

    def repeats(self, turns: range) -> list[Task]:
        """The finalists again, with other seeds."""
        return [
            Task(list(dict.fromkeys(chain(*own.finalists.values()))), frozenset([fold]), (fold,), n)
            for fold, own in self._choices.items()
            for n in turns
            if own.finalists
        ]

    def raw(self, arm: Arm) -> Floats:
        return np.vstack([self._raw(fold)(arm) for fold in self._choices])

    def before_offsets(self, entrant: Entrant) -> Floats:
        tunings = {fold: own.tunings[entrant] for fold, own in self._choices.items()}
        return np.vstack([tuning.pooled(self._raw(fold)) for fold, tuning in tunings.items()])

    def predictions(self, picks: Sequence[Entrant], repeat: int = 0) -> Floats:
        """With one pick for each fold."""
        return np.vstack([
            choice.tunings[pick].apply(self._raw(fold, repeat))
            for pick, (fold, choice) in zip(picks, self._choices.items(), strict=True)
        ])  # fmt: skip

    def duels(self, seeds: int) -> Duels:
        duels, choices = {}, self._choices.values()
        for kind in ADDED_KINDS:
            if all(kind in choice.finalists for choice in choices):
                ours, theirs = zip(*(choice.finalists[kind] for choice in choices), strict=True)
                duels[kind] = [
                    (self.predictions(ours, n), self.predictions(theirs, n)) for n in range(seeds)
                ]
        return duels

    def _raw(self, fold: int, repeat: int = 0) -> Raw:
        return lambda arm: self._done[(fold,), repeat].probabilities[arm, fold]


def _usual_ratios(by_fold: dict[int, Floats], folds: int) -> "Floats | None":
    return np.mean(list(by_fold.values()), axis=0) if 2 * len(by_fold) > folds else None


def _outer_tasks(arms: list[Arm], design: Design, best: Entrant) -> list[Task]:
    first, *others = (Task(arms, frozenset([fold]), (fold,)) for fold in design.inner)
    if design.method == "test-file":
        # The saved model may not see a test file, so there the outer fit is also the final one.
        return [evolve(first, kept=best.members, reported=True)]
    final = Task(best.members, frozenset(), (), kept=best.members, reported=True)
    return [evolve(first, reported=True), *others, final]


def _looks_decided(
    duels: list[tuple[Floats, Floats]], scored: Ints, design: Design, session: Session
) -> bool:
    clusters, rng = [design.clusters[i] for i in scored], session.context("verdict").rng
    low, high = gain_interval(design.objective, design.labels[scored], duels, clusters, rng)
    return low > 0 or high < 0
