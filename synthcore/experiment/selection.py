"""Choosing arms, their offsets and a blend's powers, on inner rows alone."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias, TypeVar

import numpy as np
from attrs import frozen

from synthcore.contracts import Floats, Ints
from synthcore.experiment.arms import ADDED_KINDS, Arm, Blend, Entrant
from synthcore.experiment.bootstrap import resampled
from synthcore.experiment.class_mix import remixed
from synthcore.experiment.split import Design
from synthcore.experiment.tasks import Outcome
from synthcore.model.blend import fit_powers, pool
from synthcore.model.objectives import apply_offsets, score
from synthcore.session import Session

Inner: TypeAlias = dict[frozenset[int], Outcome]
"""Inner fits, by the folds that they left out."""
Raw: TypeAlias = Callable[[Arm], Floats]
"""Gives an arm's probabilities for some rows, as its classifier gave them."""
E = TypeVar("E", bound=Entrant)

_NOISE_RESAMPLES = 200
_FEW_ROWS = 100
"""With fewer in a class, the top inner score is mostly luck, and the blend is the safer bet."""
_TIE = 1e-3
"""A smaller lead than this is not worth a more complex arm."""


@frozen(eq=False)
class Tuning:
    """How an entrant's predictions are made: its members' powers, and then decision offsets."""

    powers: dict[Arm, float]
    offsets: Floats

    def pooled(self, raw: Raw) -> Floats:
        """The probabilities before the offsets."""
        return pool(list(map(raw, self.powers)), list(self.powers.values()))

    def apply(self, raw: Raw) -> Floats:
        """The probabilities whose largest is the prediction."""
        return apply_offsets(self.pooled(raw), self.offsets)


def tune(entrant: Entrant, raw: Raw, rows: Ints, design: Design) -> Tuning:
    """Fit what is free in an entrant to held-out predictions for these rows, which may repeat."""
    found, labels = list(map(raw, entrant.members)), design.labels[rows]
    prior = np.bincount(design.labels[np.unique(rows)], minlength=len(design.data.classes))
    powers = fit_powers(found, labels) if isinstance(entrant, Blend) else [1.0]
    pooled = pool(found, powers)
    return Tuning(
        {arm: power for arm, power in zip(entrant.members, powers, strict=True) if power},
        design.objective.tune(pooled, labels, prior)
        if entrant.tuned
        else np.zeros(pooled.shape[1]),
    )


@frozen(eq=False)
class Choice:
    """What one outer fold's inner rows decided.

    For each kind of added rows, `finalists` has its best arm and that arm's best plain rival.
    `handicaps` has the lead that an entrant must show before it is believed: a standard error.
    """

    scores: dict[Entrant, float]
    tunings: dict[Entrant, Tuning]
    best: Entrant
    handicaps: dict[Entrant, float]
    finalists: dict[str, tuple[Arm, Arm]]


class InnerView:
    """Some entrants on one outer fold's inner rows, from the fits that saw none of its own.

    With `ratios`, rows are repeated to give the classes another mix.
    """

    def __init__(
        self,
        entrants: Sequence[Entrant],
        design: Design,
        outer: int,
        inner: Inner,
        ratios: "Floats | None",
    ):
        self._fits = {fold: inner[frozenset((outer, fold))] for fold in design.inner[outer]}
        rows = design.rows_in(list(self._fits))
        self._taken = remixed(design.labels[rows], ratios)
        self.rows = rows[self._taken]
        labels, objective = design.labels[self.rows], design.objective
        self.tunings = {one: tune(one, self.raw, self.rows, design) for one in entrants}
        self.scores = {one: score(objective, labels, self.probabilities(one)) for one in entrants}

    def probabilities(self, entrant: Entrant) -> Floats:
        """Its tuned predictions."""
        return self.tunings[entrant].apply(self.raw)

    def champions(self, arms: Sequence[Arm]) -> dict[str, Arm]:
        """The best arm of each kind of added rows."""
        # An arm whose added rows were all copies, or all rejected, tells nothing about its kind.
        novel = [arm for arm in arms if any(fit.logs[arm].novel for fit in self._fits.values())]
        return {
            kind: max(own, key=self.scores.__getitem__)
            for kind in ADDED_KINDS
            if (own := [arm for arm in novel if arm.kind == kind])
        }

    def raw(self, arm: Arm) -> Floats:
        """Its probabilities, as its classifier gave them."""
        found = np.vstack([fit.probabilities[arm, fold] for fold, fit in self._fits.items()])
        return found[self._taken]


def choose(
    entrants: list[Entrant],
    eligible: list[Entrant],
    design: Design,
    outer: int,
    inner: Inner,
    ratios: "Floats | None",
    session: Session,
) -> Choice:
    """Decide for one outer fold. All `entrants` are tuned; only the `eligible` can be chosen."""
    view = InnerView(entrants, design, outer, inner, ratios)
    arms = [one for one in eligible if isinstance(one, Arm)]
    rng = session.context("noise", outer).rng

    def errors(anchor: Entrant, others: Sequence[Entrant]) -> list[float]:
        """The standard error of each one's lead over the anchor."""
        samples = resampled(
            design.objective,
            design.labels[view.rows],
            [view.probabilities(one) for one in (anchor, *others)],
            [design.clusters[i] for i in view.rows],
            rng,
            _NOISE_RESAMPLES,
        )
        return [float(error) for error in np.std(samples[:, 1:] - samples[:, :1], axis=0)]

    finalists, noise = {}, {"plain": 0.0} | dict.fromkeys(ADDED_KINDS, np.inf)
    for kind, champion in view.champions(arms).items():
        rivals = [arm for arm in arms if arm.kind == "plain" and arm.learner is champion.learner]
        finalists[kind] = champion, max(rivals, key=view.scores.__getitem__)
        (noise[kind],) = errors(finalists[kind][1], [champion])
    handicaps = {one: noise[one.kind] for one in entrants}
    blend = next((one for one in entrants if isinstance(one, Blend)), None)
    if blend and min(design.data.counts().values()) < _FEW_ROWS:
        for one, error in zip(entrants, errors(blend, entrants), strict=True):
            handicaps[one] = max(handicaps[one], error)
    best = simplest_best({one: view.scores[one] - handicaps[one] for one in eligible})
    return Choice(view.scores, view.tunings, best, handicaps, finalists)


def simplest_best(scores: Mapping[E, float]) -> E:
    """The first of the top entrants."""
    return next(one for one, own in scores.items() if own >= max(scores.values()) - _TIE)
