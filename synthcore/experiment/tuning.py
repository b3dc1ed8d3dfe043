"""Fitting an arm's blend powers, calibration and decision rule to held-out predictions."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from attrs import evolve, frozen
from scipy.special import expit

from synthcore.contracts import Bools, Floats, Ints
from synthcore.experiment.scores import Predictions
from synthcore.experiment.split import Split
from synthcore.experiment.tasks import Fit
from synthcore.model.blend import fit_powers
from synthcore.model.calibration import Calibration, fit_calibration
from synthcore.model.decision import ClassRule, Rule, TagRule
from synthcore.model.objectives import HeldOut, Objective
from synthcore.model.targets import Target


@frozen(eq=False)
class Tuning:
    """All that turns the fits of an arm's members into predictions."""

    target: Target
    powers: dict[str, float]
    calibration: Calibration
    rule: Rule | None
    """None leaves the decision to the classifier."""
    merit: float
    """The smoothed score on the rows that tuned it."""
    precision_floor: float | None

    def parts(self, fits: Mapping[str, Fit]) -> tuple[list[float], Calibration, Rule]:
        """The powers, calibration and rule of the model that these fits make."""
        own = [fits[name].standardisation for name in self.powers]
        powers = [power * one.scale for power, one in zip(self.powers.values(), own, strict=True)]
        shift = np.tensordot(list(self.powers.values()), [one.bias for one in own], 1)
        calibration = Calibration(self.calibration.scale, self.calibration.apply(shift))
        return powers, calibration, self.rule or _undoing(calibration, self.target)

    def predict(self, fits: Mapping[str, Fit], fold: int, *, tuned: bool = True) -> Predictions:
        """The predictions for a held-out fold; if not `tuned`, with the classifier's decisions."""
        powers, calibration, rule = self.parts(fits)
        members = [self.target.logits(fits[name].probabilities[fold]) for name in self.powers]
        probabilities = self.target.link(calibration.apply(np.tensordot(powers, members, 1)))
        rule = rule if tuned else _undoing(calibration, self.target)
        return Predictions(probabilities, rule.decide(probabilities))


def tune(
    split: Split,
    members: Sequence[str],
    fits: Mapping[int, Mapping[str, Fit]],
    *,
    ratios: "Floats | None" = None,
    tuned: bool = True,
    objective: Objective | None = None,
    rng: np.random.Generator | None = None,
) -> Tuning:
    """Tune an arm on the held-out folds that `fits` has, by fold and then by arm.

    `ratios` weigh the classes, for new texts that have another mix than these rows. With `rng`,
    the rows are weighted at random, as another sample of them might be.
    """
    target, rows = split.target, split.rows_in(list(fits))
    truth, shares = split.truth[rows, : len(target.names)], split.shares
    weights = np.ones(len(rows))
    if ratios is not None:
        weights, shares = truth @ ratios, shares * ratios / (shares @ ratios)
    if rng is not None:
        weights = weights * rng.exponential(size=len(rows))
    logits = [
        np.vstack([own[name].logits(fold, target) for fold, own in fits.items()])
        for name in members
    ]
    # These rows say nothing of a class that was kept out of them, or that some fit never saw.
    blind = np.any([own[members[0]].unseen for own in fits.values()], axis=0)
    blind[list(split.objective.ignored)] = True
    known = ~blind if not blind.all() else blind
    usable = np.ones(len(rows), bool) if target.tagged else truth[:, known].any(axis=1)
    powers, seen = [1.0], np.ix_(usable, known)
    if len(members) > 1 and usable.any():
        powers = fit_powers(target, [own[seen] for own in logits], truth[seen])
    powers = powers if len(powers) == len(members) else [1 / len(members)] * len(members)
    pooled = np.tensordot(powers, logits, 1)
    steady = all(own[name].log.standardisation is None for own in fits.values() for name in members)
    fitted = fit_calibration(
        target, pooled[seen], truth[seen], weights[usable], shares[known], steady
    )
    calibration = _for_all_classes(fitted, known, shares, target)
    objective = evolve(objective or split.objective, ignored=tuple(np.flatnonzero(~known).tolist()))
    probabilities = target.link(calibration.apply(pooled))
    found = objective.tune(
        target, HeldOut(probabilities, truth, weights, _evidence(split, rows), shares)
    )
    return Tuning(
        target,
        {name: power for name, power in zip(members, powers, strict=True) if power},
        calibration,
        _with_own_decisions(found.rule, calibration, known, shares) if tuned else None,
        found.merit
        if tuned
        else objective.score(truth, _untuned_decisions(split, members[0], fits)),
        found.precision_floor,
    )


def _rarest(known: Bools, shares: Floats) -> Ints:
    """The rarest quarter of the known classes, which stand in for the others."""
    codes = np.flatnonzero(known)
    return codes[np.argsort(shares[codes], kind="stable")[: max(1, len(codes) // 4)]]


def _for_all_classes(
    fitted: Calibration, known: Bools, shares: Floats, target: Target
) -> Calibration:
    """Extend a calibration of the known classes. Each other one's bias follows from its share.

    It is never below the rarest known ones': a classifier is already timid about a lone row.
    """
    bias = np.zeros(len(known))
    bias[known], base = fitted.bias, target.logits(shares)
    like = _rarest(known, shares)
    bias[~known] = np.mean(bias[like]) + np.maximum(base[~known] - np.mean(base[like]), 0)
    return Calibration(fitted.scale, bias)


def _with_own_decisions(rule: Rule, calibration: Calibration, known: Bools, shares: Floats) -> Rule:
    """Pick the classes that nothing was tuned for where the classifier itself does."""
    if isinstance(rule, TagRule):
        own = np.minimum(rule.thresholds, expit(calibration.bias))
        return TagRule(np.where(known, rule.thresholds, own))
    lean = np.mean((calibration.bias + rule.offsets)[_rarest(known, shares)])
    return evolve(rule, offsets=np.where(known, rule.offsets, lean - calibration.bias))


def _evidence(split: Split, rows: Ints) -> Floats:
    groups = [split.groups[i] for i in rows]
    sizes = Counter(groups)
    return np.array([1 / sizes[group] for group in groups])


def _untuned_decisions(split: Split, name: str, fits: Mapping[int, Mapping[str, Fit]]) -> Bools:
    found = np.vstack([own[name].probabilities[fold] for fold, own in fits.items()])
    unchanged = Calibration(1.0, np.zeros(found.shape[1]))
    return _undoing(unchanged, split.target).decide(found)


def _undoing(calibration: Calibration, target: Target) -> Rule:
    """The rule that decides as the classifier would have, before this calibration."""
    return TagRule(target.link(calibration.bias)) if target.tagged else ClassRule(-calibration.bias)
