"""Choosing arms and their offsets, on inner rows alone."""

import numpy as np
from attrs import frozen

from synthcore.contracts import Floats
from synthcore.evaluation.bootstrap import resampled_f1
from synthcore.evaluation.design import Design
from synthcore.evaluation.fitting import Outcome
from synthcore.evaluation.metrics import macro_f1
from synthcore.session import Session
from synthcore.training.arms import Arm
from synthcore.training.offsets import apply_offsets, tune_offsets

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


def choose(
    arms: list[Arm],
    design: Design,
    outer: int,
    inner: dict[frozenset[int], Outcome],
    session: Session,
) -> Choice:
    """Decide for one outer fold, from fits that saw none of its rows."""
    folds = design.inner[outer]
    fits, rows = [inner[frozenset((outer, fold))] for fold in folds], design.rows_in(folds)
    labels = design.labels[rows]
    offsets, predicted = {}, {}
    for arm in arms:
        raw = np.vstack(
            [fit.probabilities[arm, fold] for fit, fold in zip(fits, folds, strict=True)]
        )
        offsets[arm] = tune_offsets(raw, labels) if arm.tuned else np.zeros(raw.shape[1])
        predicted[arm] = apply_offsets(raw, offsets[arm]).argmax(axis=1)
    scores = {arm: macro_f1(labels, predicted[arm]) for arm in arms}
    # An arm whose added rows were all copies, or all rejected, tells nothing about synthetic data.
    novel = [arm for arm in arms if arm.synthetic and any(fit.logs[arm].novel for fit in fits)]
    if not novel:
        return Choice(scores, offsets, simplest_best(scores, np.inf), np.inf, None)
    champion = max(novel, key=scores.__getitem__)
    rivals = [arm for arm in arms if not arm.synthetic and arm.learner is champion.learner]
    finalists = champion, max(rivals, key=scores.__getitem__)
    clusters, rng = [design.clusters[i] for i in rows], session.context("noise", outer).rng
    samples = resampled_f1(
        labels, [predicted[arm] for arm in finalists], clusters, rng, _NOISE_RESAMPLES
    )
    noise = float(np.std(samples[:, 0] - samples[:, 1]))
    return Choice(scores, offsets, simplest_best(scores, noise), noise, finalists)


def simplest_best(scores: dict[Arm, float], noise: float) -> Arm:
    """The top arm, where a synthetic one must lead by more than the noise. Ties go to the first."""
    return max(scores, key=lambda arm: scores[arm] - (noise if arm.synthetic else 0))
