"""Choosing among arms on validation rows alone."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

import numpy as np
from attrs import define, field

from synthcore.contracts import Floats, SynthcoreError
from synthcore.experiment.arms import ADDED_KINDS, BLEND, Arm
from synthcore.experiment.scores import ScoredRows
from synthcore.experiment.tasks import Experiment, Fit
from synthcore.experiment.tuning import Tuning, tune
from synthcore.model.answers import Answers

_NOISE_RESAMPLES = 200
_TIE = 1e-3
"""Validation scores closer than this are a tie, which the simpler arm wins."""


@define(eq=False)
class InnerResults:
    """The validation results for one outer (test) fold. None of these fits saw its rows."""

    experiment: Experiment
    outer: int
    fits: dict[int, dict[str, Fit]]
    """The fits, by inner fold and then by arm."""
    blends: dict[str, tuple[str, ...]]
    """Each blend's members. All outer folds share this, and `errors`."""
    errors: dict[str, SynthcoreError]
    admitted: list[str] = field(factory=list)
    """The arms that passed this fold's screening. Only these can be chosen."""
    variants: dict[str, int] = field(factory=dict)
    """The index of each learner's best hyperparameter candidate."""
    ratios: "Floats | None" = None
    """Each class's share of the unlabelled texts over its labelled share, if they differ."""
    _tunings: dict[tuple[str, bool], Tuning] = field(factory=dict)

    def fitted(self) -> list[str]:
        """The arms and blends that have been fitted on every inner fold, the simpler first."""
        done = set.intersection(*map(set, self.fits.values())) - set(self.errors)
        arms = [n for n, arm in self.experiment.arms.items() if n in done and arm.variant is None]
        blends = [name for name, members in self.blends.items() if done.issuperset(members)]
        return sorted(arms + blends, key=lambda name: self.arm(name).kind != "plain")

    def members(self, name: str) -> tuple[str, ...]:
        """The arms whose fits make this one's predictions."""
        return self.blends.get(name, (name,))

    def arm(self, name: str) -> Arm:
        """Return the arm of this name. For a blend, return the member that has its added rows."""
        arms = [self.experiment.arms[member] for member in self.members(name)]
        return max(arms, key=lambda arm: arm.kind != "plain")

    def is_tuned(self, name: str) -> bool:
        return name in self.blends or self.arm(name).tuned

    def tuning(self, name: str) -> Tuning:
        if (key := (name, self.ratios is None)) not in self._tunings:
            self._tunings[key] = self.tune(name, self.fits, self.ratios)
        return self._tunings[key]

    def tune(
        self,
        name: str,
        fits: Mapping[int, Mapping[str, Fit]],
        ratios: "Floats | None",
        rng: np.random.Generator | None = None,
    ) -> Tuning:
        """Tune an arm on these held-out fits. With `rng`, use a bootstrap sample of their rows."""
        split, arm = self.experiment.split, self.arm(name)
        gap = split.supplied[arm.source].gap if arm.source else None
        # No validation row is in the new language, so the ensemble weights are kept equal.
        even = bool(gap.languages if gap else getattr(arm.component, "languages", ()))
        members, tuned = self.members(name), self.is_tuned(name)
        return tune(split, members, fits, ratios=ratios, tuned=tuned, even=even, rng=rng)

    def score(self, name: str) -> float:
        """The smoothed validation score, by which arms are compared."""
        return self.tuning(name).score

    def predictions(self, name: str) -> Answers:
        parts = [self.tuning(name).predict(fits, fold) for fold, fits in self.fits.items()]
        return Answers.joined(parts).widened(len(self.experiment.split.classes))

    def adds_new_rows(self, name: str) -> bool:
        """Whether the arm's validation fits had added rows that are not copies of real ones."""
        return any(fits[self.arm(name).name].log.novel for fits in self.fits.values())

    def standard_error(self, name: str, rival: str) -> float:
        """Return the standard error of the validation score difference, by paired bootstrap."""
        split = self.experiment.split
        rows = split.rows_in(list(self.fits))
        groups = [split.groups[i] for i in rows]
        scored = ScoredRows(split.truth[rows], groups, split.classes, split.target.tagged)
        decisions = [self.predictions(arm).decided for arm in (name, rival)]
        rng = self.experiment.session.context("noise", self.outer).rng
        samples = scored.resampled(split.objective, decisions, rng, _NOISE_RESAMPLES)
        return float(np.std(samples[:, 0] - samples[:, 1]))


Folds = Sequence[InnerResults]
"""The results to choose from: one test fold's to score that fold, or all for the saved model."""


def mean_score(name: str, folds: Folds) -> float:
    return fmean(fold.score(name) for fold in folds)


def best_of(names: Iterable[str], folds: Folds) -> str:
    """The first of these arms that tie for the best validation score."""
    scores = {name: mean_score(name, folds) for name in names}
    return next(name for name, score in scores.items() if score >= max(scores.values()) - _TIE)


def choose(folds: Folds) -> str:
    """Return the arm that is expected to be best. Choosing an arm does not claim a gain.

    The default is the blend, or else the best learner with class weights. Another arm must beat it
    by a standard error, unless it is the default with promising rows added.
    """
    first, names = folds[0], _eligible(folds)
    plain = [name for name in names if first.arm(name).kind == "plain"]
    probes = [name for name in plain if first.arm(name).probe]
    default = BLEND if BLEND in names else best_of(probes or plain or names, folds)
    leads = {default: _TIE}
    for name in names:
        lead = mean_score(name, folds) - mean_score(default, folds)
        if lead > _TIE and not _adds_promising_rows(name, default, first):
            lead -= fmean(fold.standard_error(name, default) for fold in folds)
        leads.setdefault(name, lead)
    return max(leads, key=leads.__getitem__)


def _adds_promising_rows(name: str, default: str, fold: InnerResults) -> bool:
    """Whether the arm has rewrites, mined rows or a whole file, and is a blend if `default` is."""
    arm = fold.arm(name)
    # Part of a file must not beat the whole by luck: the rest may serve classes too small to score.
    whole = not (arm.source and fold.experiment.split.supplied[arm.source].part_of)
    return arm.promising and whole and (name in fold.blends or default != BLEND)


def source_subject(name: str) -> str:
    """Return the key under which the verdict on one set of supplied rows is stored."""
    return f"rows of {name}"


def leaders(folds: Folds, saved: str | None = None) -> dict[str, str]:
    """Return the best arm for each kind of added rows, and for each supplied set.

    The `saved` arm represents the rows that it has, so that their verdict is about that model.
    """
    first, by_subject = folds[0], dict[str, list[str]]()
    split = first.experiment.split
    for name in _admitted(folds):
        arm = first.arm(name)
        # Rows with no known parent are left out of validation, but a test file can score them.
        tested = split.method == "test-file" and arm.source and split.supplied[arm.source].unsourced
        if arm.kind in ADDED_KINDS and (tested or all(f.adds_new_rows(name) for f in folds)):
            by_subject.setdefault(arm.kind, []).append(name)
            if arm.source:
                whole = split.supplied[arm.source].part_of or arm.source
                by_subject.setdefault(source_subject(whole), []).append(name)
    return {
        subject: saved if saved and saved in names else best_of(names, folds)
        for subject, names in by_subject.items()
    }


def rival(name: str, folds: Folds) -> str:
    """Return an arm's baseline: the best arm without added rows that uses the same learner(s)."""
    first = folds[0]
    learners = {first.arm(member).learner.name for member in first.members(name)}

    def comparable(other: str) -> bool:
        if other in first.blends:
            return name in first.blends
        return first.arm(other).learner.name in learners

    plain = [other for other in _admitted(folds) if first.arm(other).kind == "plain"]
    return max(filter(comparable, plain), key=lambda other: mean_score(other, folds))


def _admitted(folds: Folds) -> list[str]:
    return [name for name in folds[0].fitted() if any(name in fold.admitted for fold in folds)]


def _eligible(folds: Folds) -> list[str]:
    """Return the arms that may be saved. A condition that no arm meets is ignored."""
    first = folds[0]
    names = [
        name
        for name in _admitted(folds)
        if first.arm(name).kind == "plain" or all(fold.adds_new_rows(name) for fold in folds)
    ] or _admitted(folds)
    if _has_unscored_rows(first.arm(names[0]).name, folds):
        # Without class weights the tiniest classes are lost, and no validation row would show it.
        names = [name for name in names if first.arm(name).balanced] or names
    return names


def _has_unscored_rows(probe: str, folds: Folds) -> bool:
    """Whether the saved model has a class, or picked rows, that validation cannot judge."""
    split = folds[0].experiment.split
    unseen = any(fits[probe].unseen.any() for fold in folds for fits in fold.fits.values())
    return bool(unseen or split.objective.ignored or split.unjudged_rows)
