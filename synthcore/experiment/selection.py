"""Choosing among arms, and tuning each one, on inner rows alone."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
from attrs import define, field, frozen

from synthcore.contracts import Floats, Ints, SynthcoreError
from synthcore.experiment.arms import ADDED_KINDS, BLEND, Kind
from synthcore.experiment.bootstrap import resampled
from synthcore.experiment.class_mix import remixed
from synthcore.experiment.tasks import Experiment, Fit
from synthcore.model.blend import fit_powers, pool
from synthcore.model.objectives import apply_offsets, score

Outputs: TypeAlias = Callable[[str], Floats]
"""Gives a named arm's probabilities for some rows, as its classifier gave them."""

_NOISE_RESAMPLES = 200
_FEW_ROWS = 100
"""With fewer in a class, the top inner score is mostly luck, and the blend is the safer bet."""
_TIE = 1e-3
"""A smaller lead than this is not worth a more complex arm."""


@frozen(eq=False)
class Tuning:
    """What turns an arm's outputs into predictions: its members' powers, and decision offsets."""

    powers: dict[str, float]
    offsets: Floats

    def pooled(self, outputs: Outputs) -> Floats:
        """The probabilities before the offsets."""
        return pool(list(map(outputs, self.powers)), list(self.powers.values()))

    def apply(self, outputs: Outputs) -> Floats:
        """The probabilities whose largest is the prediction."""
        return apply_offsets(self.pooled(outputs), self.offsets)


@define(eq=False)
class InnerResults:
    """What the inner fits have given so far."""

    experiment: Experiment
    fits: dict[frozenset[int], dict[str, Fit]] = field(factory=dict)
    """By the two folds that were left out, and by arm."""
    fitted: list[str] = field(factory=list)
    errors: dict[str, SynthcoreError] = field(factory=dict)
    admitted: dict[int, list[str]] = field(factory=dict)
    """For each outer fold, the arms that its own inner rows gave a reason to try."""
    ratios: dict[int, Floats] = field(factory=dict)
    """For the outer folds that found one, the unlabelled texts' class mix over the rows' own."""
    blended: tuple[str, ...] = ()
    """The members of the blend, if there is one."""

    def names(self, outer: int | None = None) -> list[str]:
        """The arms that were fitted, or those that one outer fold may choose; the simpler first."""
        allowed = self.fitted if outer is None else self.admitted[outer]
        fitted = [name for name in self.experiment.arms if name in allowed and name in self.fitted]
        return fitted + [BLEND] * bool(self.blended)

    def members(self, name: str) -> tuple[str, ...]:
        """The arms whose fits make this one's predictions."""
        return self.blended if name == BLEND else (name,)

    def kind(self, name: str) -> Kind:
        return self.experiment.arms[self.members(name)[0]].kind

    def tune(self, name: str, outputs: Outputs, rows: Ints) -> Tuning:
        """Fit what is free in an arm to held-out outputs for these rows, which may repeat."""
        split, members = self.experiment.split, self.members(name)
        found, labels = list(map(outputs, members)), split.labels[rows]
        prior = np.bincount(split.labels[np.unique(rows)], minlength=len(split.data.classes))
        powers = fit_powers(found, labels) if name == BLEND else [1.0]
        pooled, tuned = pool(found, powers), name == BLEND or self.experiment.arms[name].tuned
        return Tuning(
            {member: power for member, power in zip(members, powers, strict=True) if power},
            split.objective.tune(pooled, labels, prior) if tuned else np.zeros(pooled.shape[1]),
        )


class InnerScores:
    """Some arms, tuned and scored on one outer fold's inner rows by fits that saw neither."""

    def __init__(self, inner: InnerResults, names: Sequence[str], outer: int) -> None:
        split, self._inner = inner.experiment.split, inner
        self._fits = {fold: inner.fits[frozenset((outer, fold))] for fold in split.inner[outer]}
        rows = split.rows_in(list(self._fits))
        self._taken = remixed(split.labels[rows], inner.ratios.get(outer))
        self.rows = rows[self._taken]
        labels, objective = split.labels[self.rows], split.objective
        self.tunings = {name: inner.tune(name, self.outputs, self.rows) for name in names}
        self.scores = {name: score(objective, labels, self.predictions(name)) for name in names}

    def outputs(self, name: str) -> Floats:
        """An arm's probabilities, as its classifier gave them."""
        found = np.vstack([fits[name].probabilities[fold] for fold, fits in self._fits.items()])
        return found[self._taken]

    def predictions(self, name: str) -> Floats:
        """An arm's tuned predictions."""
        return self.tunings[name].apply(self.outputs)

    def leaders(self, names: Sequence[str]) -> dict[Kind, str]:
        """The best of these arms for each kind of added rows."""
        # An arm whose added rows were all copies, or all rejected, tells nothing about its kind.
        novel = [n for n in names if any(fits[n].log.novel for fits in self._fits.values())]
        return {
            kind: max(own, key=self.scores.__getitem__)
            for kind in ADDED_KINDS
            if (own := [name for name in novel if self._inner.kind(name) == kind])
        }


@frozen(eq=False)
class Selection:
    """What one outer fold's inner rows decided."""

    scores: dict[str, float]
    tunings: dict[str, Tuning]
    best: str
    margins: dict[str, float]
    """The lead that each arm must show before it is believed."""
    finalists: dict[Kind, tuple[str, str]]
    """For each kind of added rows, its best arm and that arm's best plain rival."""


def select(inner: InnerResults, outer: int) -> Selection:
    """Decide for one outer fold. Every arm is tuned; only those that it admitted can be chosen."""
    split, arms, names = inner.experiment.split, inner.experiment.arms, inner.names()
    view, eligible = InnerScores(inner, names, outer), inner.names(outer)
    single = [name for name in eligible if name != BLEND]
    rng = inner.experiment.session.context("noise", outer).rng

    def errors(anchor: str, others: Sequence[str]) -> list[float]:
        """The standard error of each one's lead over the anchor."""
        samples = resampled(
            split.objective,
            split.labels[view.rows],
            [view.predictions(name) for name in (anchor, *others)],
            [split.groups[i] for i in view.rows],
            rng,
            _NOISE_RESAMPLES,
        )
        return [float(error) for error in np.std(samples[:, 1:] - samples[:, :1], axis=0)]

    finalists, noise = {}, {"plain": 0.0} | dict.fromkeys(ADDED_KINDS, np.inf)
    for kind, leader in view.leaders(single).items():
        learner = arms[leader].learner
        rivals = [n for n in single if arms[n].kind == "plain" and arms[n].learner is learner]
        finalists[kind] = leader, max(rivals, key=view.scores.__getitem__)
        (noise[kind],) = errors(finalists[kind][1], [leader])
    margins = {name: noise[inner.kind(name)] for name in names}
    if inner.blended and min(split.data.counts().values()) < _FEW_ROWS:
        for name, error in zip(names, errors(BLEND, names), strict=True):
            margins[name] = max(margins[name], error)
    best = simplest_best({name: view.scores[name] - margins[name] for name in eligible})
    return Selection(view.scores, view.tunings, best, margins, finalists)


def simplest_best(scores: Mapping[str, float]) -> str:
    """The first of the arms that tie for the top."""
    return next(name for name, own in scores.items() if own >= max(scores.values()) - _TIE)
