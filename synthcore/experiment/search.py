"""Fitting arms on inner rows, in stages that drop the losers early."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
from attrs import evolve

from synthcore.contracts import SynthcoreError, traits
from synthcore.experiment.arms import BLEND, Arm
from synthcore.experiment.pool import class_ratios
from synthcore.experiment.runner import Runner
from synthcore.experiment.selection import InnerResults
from synthcore.experiment.tasks import POOL, Experiment, Fit, Task
from synthcore.registry.guards import run_check


def search(experiment: Experiment, runner: Runner) -> dict[int, InnerResults]:
    """Fit arms for each outer fold, which admits them by what its own inner rows show.

    An arm that fails is left out, unless that leaves no learner, or nothing to give a verdict on.
    """
    stages, recipe = _Search(experiment, runner), experiment.recipe
    stages.try_learners()
    stages.try_remedies()
    # A step that asks a language model would send it the unlabelled texts too.
    private = any(traits(one).needs_llm for one in recipe.steps)
    if recipe.evaluation.mix == "unlabelled" and not (private or experiment.split.target.tagged):
        stages.estimate_mix()
    stages.try_weights()
    if recipe.evaluation.blend:
        stages.try_blends()
    return stages.inner


def expected_seconds(experiment: Experiment, cost: Callable[[str, object], float]) -> float:
    """Rough CPU seconds for a run, from the `cost` of one pass of a component over all rows."""
    split, passes = experiment.split, dict[Hashable, float]()
    pairs = {frozenset((outer, fold)) for outer, own in split.inner.items() for fold in own}
    fits = 0.7 * len(pairs) + 0.8 * len(split.inner) + (split.method != "test-file")
    for arm in experiment.arms.values():
        learner = arm.learner
        # Screening gives the other arms to one learner, and never to a slow one.
        if arm.probe or not (experiment.recipe.evaluation.screen and learner.slow):
            passes[arm.fit_key] = fits * cost("classifier", learner.classifier)
        sources = {"augment": "feature-augmenter", "generate": "generator"}
        for kind, own in (("encoder", learner.encoder), (sources.get(arm.action), arm.component)):
            if kind and own is not None:
                # A frozen encoder's vectors, and a language model's replies, serve every fold.
                refitted = traits(own).slow and not traits(own).needs_llm
                passes[id(own)] = cost(kind, own) * (fits if refitted else 1)
    return sum(passes.values())


class _Search:
    def __init__(self, experiment: Experiment, runner: Runner) -> None:
        self._experiment, self._runner = experiment, runner
        self._split, self._arms = experiment.split, experiment.arms
        self._screen = bool(experiment.recipe.evaluation.screen)
        self._blends: dict[str, tuple[str, ...]] = {}
        self._errors: dict[str, SynthcoreError] = {}
        self.inner = {
            outer: InnerResults(experiment, outer, {f: {} for f in own}, self._blends, self._errors)
            for outer, own in self._split.inner.items()
        }
        self._probes = [arm for arm in self._arms.values() if arm.probe and arm.variant is None]

    def try_learners(self) -> None:
        """Fit the arm that stands for each learner, and choose among its variants."""
        for probe in self._probes:
            trials = [a for a in self._arms.values() if a.probe and a.learner is probe.learner]
            trials = trials[1:] if len(trials) > 1 and not self._split.heavy else trials[:1]
            try:
                for kind in ("encoder", "classifier") if self._screen else ():
                    if (component := getattr(probe.learner, kind)) is not None:
                        run_check(kind, component)
            except SynthcoreError as error:
                self._errors[probe.name] = error
                continue
            names = [arm.name for arm in trials]
            self._fit(f"Trying {probe.learner.name}", names, names if self._screen else [])
            if failures := [self._errors.pop(name) for name in names if name in self._errors]:
                self._errors[probe.name] = failures[0]
                continue
            for inner in self.inner.values():
                best = inner.best_of(names)
                inner.variants[probe.learner.name] = self._arms[best].variant or 0
                inner.admitted.append(probe.name)
                for fits in inner.fits.values():
                    fits[probe.name] = [fits[best], *map(fits.pop, names)][0]
        if not self._working():
            raise next(iter(self._errors.values()))

    def try_remedies(self) -> None:
        """Fit every learner's other arms or, when screening, those of the best learner alone."""
        main = [a for a in self._arms.values() if a.variant is None and a.reweights is None]
        learning = [a for a in self._working() if traits(a.learner.classifier).learns]
        learning = learning or self._working()
        # A slow learner can be the saved model, but every remedy under it would take hours.
        quick = [arm.name for arm in learning if not arm.learner.slow] or [a.name for a in learning]

        def wanted(inner: InnerResults) -> list[str]:
            best = self._arms[inner.best_of(quick)].learner if self._screen else None
            return [arm.name for arm in main if best in (None, arm.learner)]

        self._admit("Comparing remedies", wanted)
        lost = [arm.name for arm in main if arm.kind != "plain" and arm.name in self._errors]
        fitted = next(iter(self.inner.values())).fitted()
        if lost and all(self._arms[name].kind == "plain" for name in fitted):
            raise self._errors[lost[0]]

    def estimate_mix(self) -> None:
        """Estimate the unlabelled texts' class mix with the best learner that is cheap."""
        split = self._split
        cheap = [arm.name for arm in self._working() if not arm.learner.slow]
        if not (cheap and (texts := self._experiment.mix_sample)):
            return
        best = {outer: inner.best_of(cheap) for outer, inner in self.inner.items()}
        tasks, users = self._tasks(list(dict.fromkeys(best.values())), [])
        tasks = [evolve(task, predicted=(POOL,), pool=texts) for task in tasks]
        results = self._runner.run("Surveying the unlabelled texts", tasks)
        for outer, name in best.items():
            inner = self.inner[outer]
            fits = [own[name] for own, to in zip(results, users, strict=True) if outer in dict(to)]
            pooled = np.mean([fit.probabilities[POOL] for fit in fits if isinstance(fit, Fit)], 0)
            held_out = np.vstack([own[name].probabilities[f] for f, own in inner.fits.items()])
            labels = split.truth[split.rows_in(list(inner.fits))].argmax(axis=1)
            inner.ratios = class_ratios(held_out, labels, pooled)

    def try_weights(self) -> None:
        """Fit the leading added rows at other weights."""

        def wanted(inner: InnerResults) -> list[str]:
            leaders = inner.leaders().values()
            return [arm.name for arm in self._arms.values() if arm.reweights in leaders]

        self._admit("Choosing the weight of added rows", wanted)

    def try_blends(self) -> None:
        """Blend the learners as they are, and with the leading added rows if those often help."""
        probes = [a for a in self._working() if a.kind == "plain" and not a.learner.steps]
        if len(probes) < 2:
            return
        self._blends[BLEND] = tuple(arm.name for arm in probes)

        def with_rows(probe: Arm, remedy: str) -> str:
            name = probe.prefix + remedy
            return name if name in self._arms and not probe.learner.slow else probe.name

        def wanted(inner: InnerResults) -> list[str]:
            names = [BLEND]
            given = [
                n
                for n in inner.admitted
                if inner.arm(n).model_labelled and not inner.arm(n).reweights
            ]
            for leader in map(inner.arm, [*inner.leaders().values(), *given]):
                members = tuple(with_rows(probe, leader.remedy) for probe in probes)
                if leader.promising and leader.name in members:
                    names.append(f"{BLEND}/{leader.remedy}")
                    self._blends[names[-1]] = members
            return names

        self._admit("Blending learners", wanted)

    def _working(self) -> list[Arm]:
        return [arm for arm in self._probes if arm.name not in self._errors]

    def _admit(self, description: str, wanted: Callable[[InnerResults], list[str]]) -> None:
        """Let each outer fold choose the arms that it wants, and fit those that are new."""
        needed: dict[str, None] = {}
        for inner in self.inner.values():
            names = wanted(inner)
            inner.admitted += names
            needed |= dict.fromkeys(own for name in names for own in inner.members(name))
        new = [name for name in needed if name not in (*inner.fitted(), *self._errors)]
        self._fit(description, new, list(filter(self._dispensable, new)))

    def _fit(self, description: str, names: list[str], optional: list[str]) -> None:
        tasks, users = self._tasks(names, optional)
        for result, to in zip(self._runner.run(description, tasks), users, strict=True):
            for name, fit in result.items():
                if isinstance(fit, SynthcoreError):
                    self._errors[name] = fit
                    continue
                for outer, fold in to:
                    self.inner[outer].fits[fold][name] = fit

    def _dispensable(self, name: str) -> bool:
        """A hosted model's failure, such as a wrong key, must stop the run at once."""
        arm = self._arms[name]
        return arm.kind != "plain" and not (traits(arm.component).needs_llm and self._split.hosted)

    def _tasks(
        self, names: Sequence[str], optional: Sequence[str]
    ) -> tuple[list[Task], list[list[tuple[int, int]]]]:
        """The tasks, and for each the pairs of an outer and an inner fold that it serves.

        The fit without folds i and j serves outer i with inner j, and outer j with inner i.
        """
        learners = sorted({self._arms[name].learner.name for name in names})
        users: dict[tuple[frozenset[int], tuple[int, ...]], list[tuple[int, int]]] = {}
        for outer, inner in self.inner.items():
            variants = tuple(inner.variants.get(learner, 0) for learner in learners)
            for fold in inner.fits:
                users.setdefault((frozenset((outer, fold)), variants), []).append((outer, fold))
        tasks = [
            Task(
                names,
                pair,
                tuple(fold for _, fold in to),
                variants=dict(zip(learners, variants, strict=True)),
                optional=optional,
            )
            for (pair, variants), to in users.items()
        ]
        return tasks, list(users.values())
