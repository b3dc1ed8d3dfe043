"""Choosing on inner rows, then scoring on outer rows, then fitting the model to keep."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from statistics import fmean

import numpy as np
import pandas as pd
from attrs import frozen

from synthcore.contracts import Floats, Ints
from synthcore.evaluation.bootstrap import gain_interval
from synthcore.evaluation.choosing import Choice, choose, simplest_best
from synthcore.evaluation.design import Design
from synthcore.evaluation.fitting import Outcome, Task, perform
from synthcore.evaluation.resuming import FitStore
from synthcore.evaluation.screening import fit_inner
from synthcore.evaluation.workers import Workers
from synthcore.registry.recipe import Recipe
from synthcore.session import Session
from synthcore.training.arms import ADDED_KINDS, Arm, Treatment
from synthcore.training.logs import FitLog
from synthcore.training.objectives import apply_offsets
from synthcore.training.pipeline import Pipeline


@frozen(eq=False)
class Comparison:
    """Outer predictions, aligned with `scored`, the positions of the outer rows.

    `chosen` has each fold's predictions from the arm that its inner rows chose. `duels` has, for
    each kind of added rows and each seed, the predictions of its finalist and of the plain rival.
    """

    scored: Ints
    probabilities: dict[Arm, Floats]
    chosen: Floats
    duels: dict[str, list[tuple[Floats, Floats]]]
    choices: list[Choice]
    inner_scores: dict[Arm, float]
    logs: dict[Arm, FitLog]
    generated: dict[Treatment, pd.DataFrame]
    best: Arm
    pipeline: Pipeline
    offsets: Floats
    failures: dict[str, str]


def compare(
    arms: list[Arm], design: Design, recipe: Recipe, session: Session, workers: Workers
) -> Comparison:
    """Run the whole comparison."""
    store = FitStore(design, recipe, session.unlabelled)

    def run(description: str, tasks: list[Task]) -> list[Outcome]:
        with session.progress(description, sum(len(task.arms) for task in tasks)) as advance:
            calls = [
                partial(perform, task, design, recipe, session, store, advance) for task in tasks
            ]
            return workers.run(calls, [arm for task in tasks for arm in task.arms])

    field = fit_inner(arms, design, bool(recipe.evaluation.screen), run)
    arms = field.arms
    choices = {
        outer: choose(arms, eligible, design, outer, field.inner, session)
        for outer, eligible in field.eligible.items()
    }
    inner_scores = {arm: fmean(c.scores[arm] for c in choices.values()) for arm in arms}
    noise = {kind: fmean(c.noise[kind] for c in choices.values()) for kind in ADDED_KINDS}
    best = simplest_best(inner_scores, noise)

    outer: dict[tuple[tuple[int, ...], int], Outcome] = {}

    def run_outer(description: str, tasks: list[Task]) -> list[Outcome]:
        done = run(description, tasks)
        outer.update({(t.predicted, t.repeat): own for t, own in zip(tasks, done, strict=True)})
        return done

    def pooled(picks: Sequence[Arm], repeat: int = 0) -> Floats:
        return np.vstack([
            apply_offsets(outer[(fold,), repeat].probabilities[arm, fold], choice.offsets[arm])
            for arm, (fold, choice) in zip(picks, choices.items(), strict=True)
        ])  # fmt: skip

    def duels_of(seeds: int) -> dict[str, list[tuple[Floats, Floats]]]:
        duels = {}
        for kind in ADDED_KINDS:
            if all(kind in choice.finalists for choice in choices.values()):
                ours, theirs = zip(*(c.finalists[kind] for c in choices.values()), strict=True)
                duels[kind] = [(pooled(ours, n), pooled(theirs, n)) for n in range(seeds)]
        return duels

    least, most = design.seeds
    tasks = _outer_tasks(arms, design, choices, best) + _repeats(choices, range(1, least))
    outcomes = run_outer("Scoring arms", tasks)
    scored, first, duels = design.rows_in(list(choices)), outcomes[0], duels_of(least)
    if most > least and any(_looks_decided(own, scored, design, session) for own in duels.values()):
        # One seed's luck can be as large as the interval, so a claim must survive more of them.
        run_outer("Confirming with more seeds", _repeats(choices, range(least, most)))
        duels = duels_of(most)
    store.discard()
    final = next(done for done in outcomes if done.pipelines)
    offsets = next(iter(choices.values())).offsets[best]
    if design.method == "kfold" and best.tuned:
        # Every row is a training row of the saved model, and each has one out-of-fold prediction.
        raw = np.vstack([outer[(fold,), 0].probabilities[best, fold] for fold in choices])
        offsets = design.objective.tune(raw, design.labels[scored])
    return Comparison(
        scored=scored,
        probabilities={arm: pooled([arm] * len(choices)) for arm in arms},
        chosen=pooled([choice.best for choice in choices.values()]),
        duels=duels,
        choices=list(choices.values()),
        inner_scores=inner_scores,
        logs=first.logs | final.logs,
        generated=first.generated | final.generated,
        best=best,
        pipeline=final.pipelines[best],
        offsets=offsets,
        failures=field.failures,
    )


def _outer_tasks(
    arms: list[Arm], design: Design, choices: dict[int, Choice], best: Arm
) -> list[Task]:
    # The saved model may not see a test file, so there the outer fit is also the final one.
    kept = best if design.method == "test-file" else None
    tasks = [
        Task(arms, frozenset([fold]), (fold,), kept=kept, reported=turn == 0)
        for turn, fold in enumerate(choices)
    ]
    return tasks if kept else [*tasks, Task([best], frozenset(), (), kept=best, reported=True)]


def _repeats(choices: dict[int, Choice], repeats: range) -> list[Task]:
    return [
        Task(list(dict.fromkeys(chain(*choice.finalists.values()))), frozenset([fold]), (fold,), n)
        for fold, choice in choices.items()
        for n in repeats
        if choice.finalists
    ]


def _looks_decided(
    duels: list[tuple[Floats, Floats]], scored: Ints, design: Design, session: Session
) -> bool:
    clusters, rng = [design.clusters[i] for i in scored], session.context("verdict").rng
    low, high = gain_interval(design.objective, design.labels[scored], duels, clusters, rng)
    return low > 0 or high < 0
