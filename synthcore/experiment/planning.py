"""From a recipe to its arms: each remedy and each source of added rows, under each learner."""

from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Any, get_args

from attrs import evolve, frozen

from synthcore.contracts import traits
from synthcore.data.names import numbered
from synthcore.experiment.arms import Arm, Dose, Treatment
from synthcore.model.pipeline import Learner
from synthcore.recipe.arms import ArmSpec, Remedy
from synthcore.recipe.recipe import Recipe
from synthcore.registry import build
from synthcore.registry.options import name_of
from synthcore.synthesis.gate import filters_for

_LIGHTER = {"quarter amount": {"share": 0.25}, "quarter weight": {"weight": 0.25}}


@frozen(eq=False)
class _Way:
    """An arm that has no learner yet. `size` is how its quota is spelt in its name."""

    name: str
    treatment: Treatment
    kind: str
    tuned: bool = True
    size: str = ""


def plan_arms(recipe: Recipe, supplied: set[str]) -> list[Arm]:
    """Every arm, the simpler first. `supplied` has the origins of the file's own synthetic rows."""
    planner = _Planner(recipe)
    tables = [ArmSpec(remedy=one) for one in get_args(Remedy) if one in recipe.remedies]
    tables += [ArmSpec(generator=one) for one in recipe.generators or ()]
    tables += [ArmSpec(augmenter=one) for one in recipe.augmenters or ()]
    tables += [table for table in recipe.arms if not table.changes_learner]
    shared = [way for table in tables for way in planner.ways(table)]
    if supplied:
        kind = "plain" if supplied == {"duplicate"} else "synthetic"
        shared.append(_Way("supplied", Treatment("supplied", "supplied", planner.dose), kind))
    groups = dict.fromkeys(_learners(recipe.encoders, recipe.classifiers), shared)
    prefixed = set(groups) if len(groups) > 1 else set()
    for table in [table for table in recipe.arms if table.changes_learner]:
        learners = _learners(
            recipe.encoders if table.encoder is None else [table.encoder],
            recipe.classifiers if table.classifier is None else [table.classifier],
        )
        for learner in learners:
            parts = [learner.name] * (len(learners) > 1 or not table.name)
            name = "/".join([*parts, *filter(None, [table.name])])
            own = evolve(learner, name=name, steps=table.steps)
            groups[own] = list(planner.ways(evolve(table, name=None)))
            prefixed.add(own)
    arms: list[Arm] = []
    for (learner, ways), name in zip(
        groups.items(), numbered([one.name for one in groups], "-"), strict=True
    ):
        arms += planner.arms(evolve(learner, name=name), ways, f"{name}/" * (learner in prefixed))
    return arms


class _Planner:
    """Equal treatments are one object, so that learners share the rows that it makes."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self._copier = recipe, build("generator", "duplicate")
        self._treatments: list[Treatment] = []
        self.dose = Dose(recipe.quota)

    def ways(self, table: ArmSpec) -> Iterator[_Way]:
        recipe, remedy = self._recipe, table.remedy
        if remedy == "untouched" and recipe.objective.startswith("recall"):
            # Only an offset can set the threshold that this objective is about.
            remedy = "offsets"
        if remedy not in (None, "duplicate"):
            action: Any = "none" if remedy in ("untouched", "offsets") else remedy
            treatment = self._shared(Treatment(action, action, self.dose))
            yield _Way(table.name or str(remedy), treatment, "plain", remedy != "untouched")
            return
        for short in table.quotas or [""]:
            quota = recipe.quota.resized(short) if short else recipe.quota
            dose = Dose(quota, weight=table.weight, class_weights=table.class_weights)
            yield self._adding(table, dose, f" {short}" * bool(short))

    def arms(self, learner: Learner, ways: list[_Way], prefix: str) -> list[Arm]:
        ways = [own for own in ways if learner.encoder or own.treatment.action != "augment"]
        if not traits(learner.classifier).learns:
            remedies: tuple[Remedy, ...] = ("untouched", "offsets")
            ways = [way for one in remedies for way in self.ways(ArmSpec(remedy=one))]
        # Added rows get weights, offsets and a larger training set, so some rival must too.
        for way in [way for way in ways if way.kind != "plain"]:
            ways += self.ways(ArmSpec(remedy="weights"))
            ways.append(self._adding(ArmSpec(remedy="duplicate"), way.treatment.dose, way.size))
        distinct: dict[tuple[Treatment, bool], _Way] = {}
        for way in ways:
            distinct.setdefault((way.treatment, way.tuned), way)
        ways = sorted(distinct.values(), key=_complexity)
        arms = [
            Arm(prefix + name, learner, way.treatment, way.kind, way.tuned)
            for name, way in zip(numbered([way.name for way in ways], "-"), ways, strict=True)
        ]
        return arms + list(self._lighter(arms)) if self._recipe.evaluation.doses else arms

    def _adding(self, table: ArmSpec, dose: Dose, size: str) -> _Way:
        if table.augmenter is not None:
            name = table.name or name_of("feature-augmenter", table.augmenter)
            treatment = Treatment(name + size, "augment", dose, table.augmenter)
        else:
            copies = table.generator is None or isinstance(table.generator, type(self._copier))
            generator: Any = self._copier if copies else table.generator
            name = table.name or name_of("generator", generator)
            usual = tuple(filters_for(generator, self._recipe))
            filters = usual if table.filters is None else table.filters
            treatment = Treatment(name + size, "generate", dose, generator, filters)
        return _Way(name + size, self._shared(treatment), treatment.kind, size=size)

    def _lighter(self, arms: list[Arm]) -> Iterator[Arm]:
        for arm in arms:
            own = arm.treatment
            if own.component is not None and not traits(own.component).slow:
                for words, change in _LIGHTER.items():
                    dose = evolve(own.dose, **change)  # type: ignore[arg-type]
                    lighter = self._shared(evolve(own, name=f"{own.name}, {words}", dose=dose))
                    yield evolve(arm, name=f"{arm.name}, {words}", treatment=lighter, varies=arm)

    def _shared(self, treatment: Treatment) -> Treatment:
        def essence(one: Treatment) -> tuple[object, ...]:
            return one.action, one.dose, id(one.component), [*map(id, one.filters)]

        for known in self._treatments:
            if essence(known) == essence(treatment):
                return known
        self._treatments.append(treatment)
        return treatment


def _complexity(way: _Way) -> tuple[bool, bool]:
    return way.kind != "plain", way.treatment.component is not None


def _learners(encoders: Iterable[Any] | None, classifiers: Iterable[Any] | None) -> list[Learner]:
    encoders = list(encoders or ())
    return [
        Learner(
            ("" if encoder is None else f"{_distinct_name(encoder, encoders)}/")
            + name_of("classifier", classifier),
            encoder,
            classifier,
        )
        for classifier in classifiers or ()
        for encoder in (encoders if traits(classifier).takes == "vectors" else [None])
    ]


def _distinct_name(encoder: Any, others: list[Any]) -> str:
    """Where one encoder comes with several models, each goes by its model's name."""
    name, model = _encoder_name(encoder), getattr(encoder, "model", None)
    repeated = [*map(_encoder_name, others)].count(name) > 1
    return PurePath(model).name if repeated and isinstance(model, str) else name


def _encoder_name(encoder: Any) -> str:
    name = name_of("encoder", encoder)
    return "+".join(map(_encoder_name, encoder.encoders)) if name == "combined" else name
