"""Fitting arms on inner rows, in stages that drop the losers early."""

import numpy as np
from attrs import evolve, frozen

from synthcore.contracts import Floats, SynthcoreError, traits
from synthcore.experiment.arms import Arm, Blend, Entrant
from synthcore.experiment.class_mix import class_ratios, survey_texts
from synthcore.experiment.selection import Inner, InnerView, simplest_best
from synthcore.experiment.split import Design
from synthcore.experiment.tasks import SURVEY, Outcome, Runner, Task
from synthcore.recipe.recipe import Recipe
from synthcore.registry.guards import run_check
from synthcore.session import Session


@frozen(eq=False)
class Field:
    """What was fitted, what each outer fold may choose from, and any failures.

    `ratios` has the outer folds that found another mix of classes in the unlabelled texts.
    """

    entrants: list[Entrant]
    eligible: dict[int, list[Entrant]]
    inner: Inner
    ratios: dict[int, Floats]
    failures: dict[str, str]


def fit_inner(
    arms: list[Arm], design: Design, recipe: Recipe, session: Session, run: Runner
) -> Field:
    """Screen the learners if asked, fit the other arms, and then vary the leaders' doses.

    An arm that fails is left out, unless that leaves no learner, or nothing to give a verdict on.
    """
    search, settings = _Search(design, run), recipe.evaluation
    main = [arm for arm in arms if arm.varies is None]
    probes = _probes(main)
    if settings.screen:
        search.screen(probes, main)
    else:
        search.admit("Choosing arms", dict.fromkeys(design.inner, main))
    lost = [arm for arm in main if arm.kind != "plain" and arm in search.errors]
    if lost and all(arm.kind == "plain" for arm in search.fitted):
        raise search.errors[lost[0]]
    # A step that asks a language model would send it the unlabelled texts too.
    if settings.mix == "unlabelled" and not any(traits(one).needs_llm for one in recipe.steps):
        search.survey(probes, session)
    search.vary_doses([arm for arm in arms if arm.varies is not None])
    members = tuple(
        a for a in probes if a in search.fitted and a.kind == "plain" and not a.learner.steps
    )
    blends = [Blend(members)] if settings.blend and len(members) > 1 else []

    def in_order(some: list[Arm]) -> list[Entrant]:
        return [*(arm for arm in arms if arm in some and arm in search.fitted), *blends]

    return Field(
        in_order(arms),
        {outer: in_order(own) for outer, own in search.eligible.items()},
        search.inner,
        search.ratios,
        {arm.name: str(error) for arm, error in search.errors.items()},
    )


class _Search:
    """Each outer fold admits arms by what its own inner rows show, and by nothing else."""

    def __init__(self, design: Design, run: Runner) -> None:
        self._design, self._run = design, run
        self.inner: Inner = {}
        self.ratios: dict[int, Floats] = {}
        self.errors: dict[Arm, SynthcoreError] = {}
        self.fitted: list[Arm] = []
        self.eligible: dict[int, list[Arm]] = {outer: [] for outer in design.inner}

    def screen(self, probes: list[Arm], arms: list[Arm]) -> None:
        for probe in probes:
            try:
                run_check("encoder", probe.learner.encoder)
                run_check("classifier", probe.learner.classifier)
            except SynthcoreError as error:
                self.errors[probe] = error
            else:
                everywhere = {outer: [probe] for outer in self.eligible}
                self.admit(f"Trying {probe.learner.name}", everywhere, may_fail=True)
        if not self.fitted:
            raise next(iter(self.errors.values()))
        learning = [a for a in self.fitted if traits(a.learner.classifier).learns] or self.fitted
        # A slow learner can be the saved model, but every remedy under it would take hours.
        quick = [arm for arm in learning if not arm.learner.slow] or learning
        winners = {outer: simplest_best(self._view(quick, outer).scores) for outer in self.eligible}
        self.admit(
            "Choosing arms",
            {
                outer: [arm for arm in arms if arm.learner is winner.members[0].learner]
                for outer, winner in winners.items()
            },
        )

    def survey(self, probes: list[Arm], session: Session) -> None:
        """Estimate the unlabelled texts' mix of classes with the best learner that is cheap."""
        design, texts = self._design, survey_texts(self._design, session)
        cheap = [arm for arm in probes if arm in self.fitted and not arm.learner.slow]
        if not (texts and cheap):
            return
        views = {outer: self._view(cheap, outer) for outer in design.inner}
        best = {outer: max(cheap, key=view.scores.__getitem__) for outer, view in views.items()}
        tasks = [
            evolve(task, predicted=(SURVEY,), survey=texts)
            for task in _inner_tasks(list(dict.fromkeys(best.values())), [], design)
        ]
        done = self._run("Surveying the unlabelled texts", tasks)
        found = {task.left_out: own.probabilities for task, own in zip(tasks, done, strict=True)}
        for outer, arm in best.items():
            surveyed = [
                found[frozenset((outer, fold))][arm, SURVEY] for fold in design.inner[outer]
            ]
            held_out, labels = views[outer].raw(arm), design.labels[views[outer].rows]
            rng = session.context("survey", outer).rng
            if (ratios := class_ratios(held_out, labels, np.mean(surveyed, 0), rng)) is not None:
                self.ratios[outer] = ratios

    def vary_doses(self, lighter: list[Arm]) -> None:
        """Whatever the leading added rows get, their plain rivals get too."""
        admitted = {}
        for outer, eligible in self.eligible.items() if lighter else ():
            arms = [arm for arm in eligible if arm in self.fitted]
            leaders = self._view(arms, outer).champions(arms).values()
            varied = [arm for arm in lighter if arm.varies in leaders]
            doses = [(arm.learner, arm.treatment.dose) for arm in varied]
            admitted[outer] = varied + [
                a for a in lighter if a.kind == "plain" and (a.learner, a.treatment.dose) in doses
            ]
        self.admit("Choosing amounts and weights", admitted)

    def admit(self, description: str, wanted: dict[int, list[Arm]], may_fail: bool = False) -> None:
        for outer, arms in wanted.items():
            self.eligible[outer] += arms
        named = dict.fromkeys(arm for arms in wanted.values() for arm in arms)
        if not (new := [arm for arm in named if arm not in self.fitted and arm not in self.errors]):
            return
        optional = [arm for arm in new if may_fail or self._dispensable(arm)]
        tasks = _inner_tasks(new, optional, self._design)
        for task, done in zip(tasks, self._run(description, tasks), strict=True):
            self.inner.setdefault(task.left_out, Outcome()).absorb(done)
            self.errors.update(done.failures)
        self.fitted += [arm for arm in new if arm not in self.errors]

    def _dispensable(self, arm: Arm) -> bool:
        """A hosted model's failure, such as a wrong key, must stop the run at once."""
        asks = traits(arm.treatment.component).needs_llm
        return arm.kind != "plain" and not (asks and self._design.hosted)

    def _view(self, arms: list[Arm], outer: int) -> InnerView:
        return InnerView(arms, self._design, outer, self.inner, self.ratios.get(outer))


def _probes(arms: list[Arm]) -> list[Arm]:
    """For each learner, its arm with class weights, or else its first."""
    ranked = sorted(arms, key=lambda arm: arm.treatment.action != "weights")
    learners = dict.fromkeys(arm.learner for arm in arms)
    return [next(arm for arm in ranked if arm.learner is learner) for learner in learners]


def _inner_tasks(arms: list[Arm], optional: list[Arm], design: Design) -> list[Task]:
    """The fit without folds i and j serves both outer i with inner j, and outer j with inner i."""
    predicted: dict[frozenset[int], tuple[int, ...]] = {}
    for outer, inner in design.inner.items():
        for fold in inner:
            pair = frozenset((outer, fold))
            predicted[pair] = (*predicted.get(pair, ()), fold)
    return [Task(arms, pair, folds, optional=optional) for pair, folds in predicted.items()]
