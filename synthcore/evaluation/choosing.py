"""Choosing arms and their offsets, on inner rows alone."""

from typing import TypeAlias

import numpy as np
from attrs import frozen

from synthcore.contracts import Floats, Ints
from synthcore.evaluation.bootstrap import resampled_f1
from synthcore.evaluation.design import Design
from synthcore.evaluation.fitting import Outcome
from synthcore.evaluation.metrics import macro_f1
from synthcore.session import Session
from synthcore.training.arms import Arm
from synthcore.training.offsets import apply_offsets, tune_offsets

Inner: TypeAlias = dict[frozenset[int], Outcome]
"""Inner fits, by the folds that they left out."""

_NOISE_RESAMPLES = 200


@frozen(eq=False)
class Choice:
    """What one outer fold's inner rows decided.

    `finalists` are the best synthetic arm and its best rival. `noise` is the standard error of
    the difference between them.
    """

    scores: dict[Arm, float]
    offsets: dict[Arm, Floats]
    best: Arm
    noise: float
    finalists: tuple[Arm, Arm] | None


@frozen(eq=False)
class InnerView:
    """Some arms on one outer fold's inner rows, with their offsets tuned there."""

    rows: Ints
    offsets: dict[Arm, Floats]
    predicted: dict[Arm, Ints]
    scores: dict[Arm, float]


def inner_view(arms: list[Arm], design: Design, outer: int, inner: Inner) -> InnerView:
    """Gather the predictions of the fits that saw none of an outer fold's rows."""
    folds = design.inner[outer]
    rows = design.rows_in(folds)
    labels, offsets, predicted = design.labels[rows], {}, {}
    for arm in arms:
        raw = np.vstack([inner[frozenset((outer, j))].probabilities[arm, j] for j in folds])
        offsets[arm] = tune_offsets(raw, labels) if arm.tuned else np.zeros(raw.shape[1])
        predicted[arm] = apply_offsets(raw, offsets[arm]).argmax(axis=1)
    return InnerView(rows, offsets, predicted, {a: macro_f1(labels, predicted[a]) for a in arms})


def choose(
    arms: list[Arm], eligible: list[Arm], design: Design, outer: int, inner: Inner, session: Session
) -> Choice:
    """Decide for one outer fold. All `arms` get offsets, and only the `eligible` can be chosen."""
    view = inner_view(arms, design, outer, inner)
    scores = {arm: view.scores[arm] for arm in eligible}
    # An arm whose added rows were all copies, or all rejected, tells nothing about synthetic data.
    fits = [inner[frozenset((outer, fold))] for fold in design.inner[outer]]
    novel = [arm for arm in scores if arm.synthetic and any(fit.logs[arm].novel for fit in fits)]
    if not novel:
        return Choice(view.scores, view.offsets, simplest_best(scores, np.inf), np.inf, None)
    champion = max(novel, key=scores.__getitem__)
    rivals = [arm for arm in scores if not arm.synthetic and arm.learner is champion.learner]
    finalists = champion, max(rivals, key=scores.__getitem__)
    samples = resampled_f1(
        design.labels[view.rows],
        [view.predicted[arm] for arm in finalists],
        [design.clusters[i] for i in view.rows],
        session.context("noise", outer).rng,
        _NOISE_RESAMPLES,
    )
    noise = float(np.std(samples[:, 0] - samples[:, 1]))
    return Choice(view.scores, view.offsets, simplest_best(scores, noise), noise, finalists)


def simplest_best(scores: dict[Arm, float], noise: float) -> Arm:
    """The top arm, where a synthetic one must lead by more than the noise. Ties go to the first."""
    return max(scores, key=lambda arm: scores[arm] - (noise if arm.synthetic else 0))
