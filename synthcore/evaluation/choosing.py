"""Choosing arms and their offsets, on inner rows alone."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
from attrs import frozen

from synthcore.contracts import Floats, Ints
from synthcore.evaluation.bootstrap import resampled
from synthcore.evaluation.design import Design
from synthcore.evaluation.fitting import Outcome
from synthcore.session import Session
from synthcore.training.arms import ADDED_KINDS, Arm
from synthcore.training.objectives import apply_offsets, score

Inner: TypeAlias = dict[frozenset[int], Outcome]
"""Inner fits, by the folds that they left out."""

_NOISE_RESAMPLES = 200


@frozen(eq=False)
class Choice:
    """What one outer fold's inner rows decided.

    For each kind of added rows, `finalists` has its best arm and that arm's best plain rival, and
    `noise` has the standard error of the difference between them.
    """

    scores: dict[Arm, float]
    offsets: dict[Arm, Floats]
    best: Arm
    noise: dict[str, float]
    finalists: dict[str, tuple[Arm, Arm]]


@frozen(eq=False)
class InnerView:
    """Some arms on one outer fold's inner rows, with their offsets tuned there."""

    rows: Ints
    offsets: dict[Arm, Floats]
    probabilities: dict[Arm, Floats]
    scores: dict[Arm, float]


def inner_view(arms: list[Arm], design: Design, outer: int, inner: Inner) -> InnerView:
    """Gather the predictions of the fits that saw none of an outer fold's rows."""
    folds, objective = design.inner[outer], design.objective
    rows = design.rows_in(folds)
    labels, offsets, tuned = design.labels[rows], {}, {}
    for arm in arms:
        raw = np.vstack([inner[frozenset((outer, j))].probabilities[arm, j] for j in folds])
        offsets[arm] = objective.tune(raw, labels) if arm.tuned else np.zeros(raw.shape[1])
        tuned[arm] = apply_offsets(raw, offsets[arm])
    return InnerView(rows, offsets, tuned, {a: score(objective, labels, tuned[a]) for a in arms})


def choose(
    arms: list[Arm], eligible: list[Arm], design: Design, outer: int, inner: Inner, session: Session
) -> Choice:
    """Decide for one outer fold. All `arms` get offsets, and only the `eligible` can be chosen."""
    view = inner_view(arms, design, outer, inner)
    scores = {arm: view.scores[arm] for arm in eligible}
    fits = [inner[frozenset((outer, fold))] for fold in design.inner[outer]]
    finalists, noise = {}, dict.fromkeys(ADDED_KINDS, np.inf)
    for kind in ADDED_KINDS:
        # An arm whose added rows were all copies, or all rejected, tells nothing about its kind.
        if novel := [a for a in scores if a.kind == kind and any(f.logs[a].novel for f in fits)]:
            champion = max(novel, key=scores.__getitem__)
            rivals = [a for a in scores if a.kind == "plain" and a.learner is champion.learner]
            finalists[kind] = champion, max(rivals, key=scores.__getitem__)
            samples = resampled(
                design.objective,
                design.labels[view.rows],
                [view.probabilities[arm] for arm in finalists[kind]],
                [design.clusters[i] for i in view.rows],
                session.context("noise", outer).rng,
                _NOISE_RESAMPLES,
            )
            noise[kind] = float(np.std(samples[:, 0] - samples[:, 1]))
    return Choice(view.scores, view.offsets, simplest_best(scores, noise), noise, finalists)


def simplest_best(scores: dict[Arm, float], noise: Mapping[str, float]) -> Arm:
    """The top arm, where added rows must lead by more than the noise. Ties go to the first."""
    return max(scores, key=lambda arm: scores[arm] - noise.get(arm.kind, 0))
