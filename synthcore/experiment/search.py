"""Fitting arms on inner rows, in stages that drop the losers early."""

import numpy as np
from attrs import evolve

from synthcore.contracts import SynthcoreError, traits
from synthcore.experiment.class_mix import class_ratios, pool_sample
from synthcore.experiment.runner import Runner
from synthcore.experiment.selection import InnerResults, InnerScores, simplest_best
from synthcore.experiment.tasks import POOL, Experiment, Fit, Task
from synthcore.registry.guards import run_check


def search(experiment: Experiment, runner: Runner) -> InnerResults:
    """Screen the learners if asked, fit the other arms, and then try variants of the leaders.

    An arm that fails is left out, unless that leaves no learner, or nothing to give a verdict on.
    """
    stages, recipe, arms = _Search(experiment, runner), experiment.recipe, experiment.arms
    inner, settings = stages.inner, recipe.evaluation
    if settings.screen:
        stages.screen()
    else:
        stages.admit("Choosing arms", dict.fromkeys(inner.admitted, stages.main))
    lost = [name for name in stages.main if arms[name].kind != "plain" and name in inner.errors]
    if lost and all(arms[name].kind == "plain" for name in inner.fitted):
        raise inner.errors[lost[0]]
    # A step that asks a language model would send it the unlabelled texts too.
    if settings.mix == "unlabelled" and not any(traits(one).needs_llm for one in recipe.steps):
        stages.estimate_mix()
    stages.try_variants()
    members = tuple(
        name
        for name in stages.probes
        if name in inner.fitted and arms[name].kind == "plain" and not arms[name].learner.steps
    )
    inner.blended = members if settings.blend and len(members) > 1 else ()
    return inner


class _Search:
    """Each outer fold admits arms by what its own inner rows show, and by nothing else."""

    def __init__(self, experiment: Experiment, runner: Runner) -> None:
        self._split, self._arms, self._runner = experiment.split, experiment.arms, runner
        self.inner = InnerResults(experiment, admitted={outer: [] for outer in self._split.inner})
        self.main = [name for name, arm in self._arms.items() if arm.variant_of is None]
        by_learner: dict[str, str] = {}
        for arm in map(self._arms.__getitem__, self.main):
            first = self._arms[by_learner.setdefault(arm.learner.name, arm.name)]
            if arm.action == "weights" != first.action:
                by_learner[arm.learner.name] = arm.name
        self.probes = list(by_learner.values())
        """For each learner, the arm that stands for it: class weights, or else its first."""

    def screen(self) -> None:
        """Fit each learner's probe, and then the other arms of the best learner."""
        inner, arms = self.inner, self._arms
        for name in self.probes:
            learner = arms[name].learner
            try:
                run_check("encoder", learner.encoder)
                run_check("classifier", learner.classifier)
            except SynthcoreError as error:
                inner.errors[name] = error
            else:
                everywhere = {outer: [name] for outer in inner.admitted}
                self.admit(f"Trying {learner.name}", everywhere, may_fail=True)
        if not inner.fitted:
            raise next(iter(inner.errors.values()))
        learning = [n for n in inner.fitted if traits(arms[n].learner.classifier).learns]
        learning = learning or inner.fitted
        # A slow learner can be the saved model, but every remedy under it would take hours.
        quick = [name for name in learning if not arms[name].learner.slow] or learning
        wanted = {}
        for outer in inner.admitted:
            winner = arms[simplest_best(InnerScores(inner, quick, outer).scores)].learner
            wanted[outer] = [name for name in self.main if arms[name].learner is winner]
        self.admit("Choosing arms", wanted)

    def estimate_mix(self) -> None:
        """Estimate the unlabelled texts' class mix with the best learner that is cheap."""
        inner, split, session = self.inner, self._split, self.inner.experiment.session
        cheap = [n for n in self.probes if n in inner.fitted and not self._arms[n].learner.slow]
        if not (cheap and (texts := pool_sample(split, session))):
            return
        views = {outer: InnerScores(inner, cheap, outer) for outer in split.inner}
        best = {outer: max(cheap, key=view.scores.__getitem__) for outer, view in views.items()}
        tasks = [
            evolve(task, predicted=(POOL,), pool=texts)
            for task in self._tasks(list(dict.fromkeys(best.values())), [])
        ]
        done = self._runner.run("Surveying the unlabelled texts", tasks)
        found = {task.left_out: result for task, result in zip(tasks, done, strict=True)}
        for outer, name in best.items():
            fits = [found[frozenset((outer, fold))][name] for fold in split.inner[outer]]
            pooled = np.mean([fit.probabilities[POOL] for fit in fits if isinstance(fit, Fit)], 0)
            held_out, labels = views[outer].outputs(name), split.labels[views[outer].rows]
            rng = session.context("survey", outer).rng
            if (ratios := class_ratios(held_out, labels, pooled, rng)) is not None:
                inner.ratios[outer] = ratios

    def try_variants(self) -> None:
        """Fit the variants of the leading added rows, and the same variants of plain rivals."""
        variants = [arm for arm in self._arms.values() if arm.variant_of is not None]
        wanted = {}
        for outer, admitted in self.inner.admitted.items() if variants else ():
            names = [name for name in admitted if name in self.inner.fitted]
            leaders = InnerScores(self.inner, names, outer).leaders(names).values()
            varied = [arm for arm in variants if arm.variant_of in leaders]
            doses = [(arm.learner, arm.quota, arm.share, arm.weight) for arm in varied]
            wanted[outer] = [arm.name for arm in varied] + [
                arm.name
                for arm in variants
                if arm.kind == "plain" and (arm.learner, arm.quota, arm.share, arm.weight) in doses
            ]
        self.admit("Choosing amounts and weights", wanted)

    def admit(self, description: str, wanted: dict[int, list[str]], may_fail: bool = False) -> None:
        """Let each outer fold choose these arms, and fit those that are new."""
        inner = self.inner
        for outer, names in wanted.items():
            inner.admitted[outer] += names
        named = dict.fromkeys(name for names in wanted.values() for name in names)
        if not (new := [n for n in named if n not in inner.fitted and n not in inner.errors]):
            return
        tasks = self._tasks(new, [name for name in new if may_fail or self._dispensable(name)])
        for task, result in zip(tasks, self._runner.run(description, tasks), strict=True):
            for name, fit in result.items():
                if isinstance(fit, Fit):
                    inner.fits.setdefault(task.left_out, {})[name] = fit
                else:
                    inner.errors[name] = fit
        inner.fitted += [name for name in new if name not in inner.errors]

    def _dispensable(self, name: str) -> bool:
        """A hosted model's failure, such as a wrong key, must stop the run at once."""
        arm = self._arms[name]
        return arm.kind != "plain" and not (traits(arm.component).needs_llm and self._split.hosted)

    def _tasks(self, names: list[str], optional: list[str]) -> list[Task]:
        """The fit without folds i and j serves outer i with inner j, and outer j with inner i."""
        predicted: dict[frozenset[int], tuple[int, ...]] = {}
        for outer, inner in self._split.inner.items():
            for fold in inner:
                pair = frozenset((outer, fold))
                predicted[pair] = (*predicted.get(pair, ()), fold)
        return [Task(names, pair, folds, optional=optional) for pair, folds in predicted.items()]
