"""Arms, the ways to train that a run compares, and how a recipe's are listed."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import PurePath
from typing import Any, Literal, TypeAlias, get_args

from attrs import evolve, frozen

from synthcore.contracts import Filter, traits
from synthcore.data.names import numbered
from synthcore.experiment.supplied import SuppliedRows
from synthcore.model.pipeline import Learner
from synthcore.model.targets import target_of
from synthcore.recipe.arms import ArmSpec, Remedy
from synthcore.recipe.recipe import Recipe
from synthcore.recipe.settings import Quota
from synthcore.registry import build
from synthcore.registry.options import name_of
from synthcore.synthesis.gate import filters_for

Kind: TypeAlias = Literal["plain", "synthetic", "mined"]
Action: TypeAlias = Literal["none", "weights", "undersample", "generate", "augment", "supplied"]

ADDED_KINDS: tuple[Kind, ...] = ("synthetic", "mined")
"""The kinds of added rows. Each gets its own verdict, against the arms that add none."""
BLEND = "blend"
"""The name of the arm that is an ensemble of the learners."""

_KIND_OF_STYLE: dict[str, Kind] = {"copy": "plain", "mined": "mined"}
_STRENGTHS = {"quarter weight": 0.25, "fourfold weight": 4.0}


@frozen(eq=False, kw_only=True)
class Arm:
    """A learner, and what is done to its training rows."""

    remedy: str
    """The name of what is done to the rows, such as "weights" or "eda 50%"."""
    learner: Learner
    action: Action
    quota: Quota
    prefix: str = ""
    """The learner's part of the arm's name, such as "tfidf/linear/". "" for a lone learner."""
    kind: Kind = "plain"
    component: Any = None
    """The generator or the feature augmenter."""
    filters: tuple[Filter, ...] = ()
    source: str = ""
    """The name of the set of supplied rows that this arm adds, if any."""
    weight: float | None = None
    """The sample weight of each added row, if the recipe fixes it. A real row has 1."""
    strength: float = 1.0
    """A factor on the sample weights of the added rows."""
    class_weights: bool = True
    tuned: bool = True
    """Whether its decision thresholds are tuned on the validation rows."""
    probe: bool = False
    """Whether this arm is its learner's "probe": the one used to compare and ensemble learners."""
    variant: int | None = None
    """If set, the arm only tries this hyperparameter candidate, and is not reported."""

    @property
    def name(self) -> str:
        """The arm's name, which is unique within a run."""
        return self.prefix + self.remedy

    @property
    def components(self) -> list[object]:
        """This arm's components, without those that the whole recipe shares."""
        added = [] if self.component is None else [self.component]
        return [*self.learner.components, *added, *self.filters]

    @property
    def balanced(self) -> bool:
        """Whether class weights make up for any imbalance."""
        return self.action != "none" and self.class_weights

    @property
    def copies(self) -> bool:
        """Whether its added rows are repeats of real ones."""
        return self.action == "generate" and name_of("generator", self.component) == "duplicate"

    @property
    def promising(self) -> bool:
        """Whether it adds rewrites or real texts, which can help, unlike word edits or vectors."""
        if self.action == "generate":
            return traits(self.component).style in ("rewrite", "mined")
        return self.action == "supplied" and self.kind != "plain"

    @property
    def model_labelled(self) -> bool:
        """Whether it adds the rows that the main file marks as labelled by a model."""
        return self.kind == "mined" and self.action == "supplied"

    @property
    def teaches_encoder(self) -> bool:
        """Whether its encoder is fitted on its added rows too."""
        learns = traits(self.learner.encoder).learns_from_synthetic
        return learns and self.promising and self.kind == "synthetic"

    @property
    def rows_key(self) -> Hashable:
        """A key that is equal for arms with the same added rows, which are then made only once."""
        source = self.source, repr(self.quota), id(self.component)
        return self.action, source, *map(id, self.filters)

    @property
    def fit_key(self) -> Hashable:
        """A key that is equal for arms that differ only in their decision rule, and share a fit."""
        weights = self.weight, self.strength, self.class_weights
        return self.learner.name, self.variant, self.rows_key, weights


def plan_arms(recipe: Recipe, supplied: Sequence[SuppliedRows], tagged: bool) -> dict[str, Arm]:
    """Return every arm of the recipe by name, with the simpler arms first."""
    remedies = target_of((), tagged).remedies(set(recipe.remedies))
    shared = [ArmSpec(remedy=one) for one in get_args(Remedy) if one in remedies]
    shared += [ArmSpec(generator=one) for one in recipe.generators or ()]
    shared += [ArmSpec(augmenter=one) for one in recipe.augmenters or ()]
    shared += [spec for spec in recipe.arms if not spec.changes_learner]
    usual = _learners(recipe.encoders, recipe.classifiers)
    specs = dict.fromkeys(usual, shared)
    for spec in [spec for spec in recipe.arms if spec.changes_learner]:
        learners = _learners(
            recipe.encoders if spec.encoder is None else [spec.encoder],
            recipe.classifiers if spec.classifier is None else [spec.classifier],
        )
        for learner in learners:
            name = spec.name or learner.name
            if spec.name and len(learners) > 1:
                name = f"{learner.name}/{spec.name}"
            named = evolve(learner, name=name, steps=spec.steps)
            specs[named] = shared if spec.only_adds_learner else [evolve(spec, name=None)]
            if spec.only_adds_learner:
                usual.append(named)
    copier, arms = build("generator", "duplicate"), list[Arm]()
    for learner, name in zip(specs, numbered([one.name for one in specs], "-"), strict=True):
        prefix = "" if usual == [learner] else f"{name}/"
        blank = Arm(
            remedy="",
            learner=evolve(learner, name=name),
            action="none",
            quota=recipe.quota,
            prefix=prefix,
        )
        files = supplied if learner in usual else []
        arms += _learner_arms(blank, specs[learner], files, recipe, copier)
    return {arm.name: arm for arm in arms}


def _learner_arms(
    blank: Arm,
    specs: list[ArmSpec],
    supplied: Sequence[SuppliedRows],
    recipe: Recipe,
    copier: object,
) -> list[Arm]:
    """One learner's arms, each a copy of `blank` with its remedy filled in."""
    if not traits(blank.learner.classifier).learns:
        specs, supplied = [ArmSpec(remedy="untouched"), ArmSpec(remedy="offsets")], []
    arms: list[Arm] = []
    rivals: list[Arm] = []
    for spec in [spec for spec in specs if blank.learner.encoder or spec.augmenter is None]:
        for short in spec.quotas or [""] if not spec.takes_files else ():
            arms.append(arm := _arm_of(spec, short, blank, recipe, copier))
            rivals += _rivals(arm, short, blank, recipe, copier)
    for rows in supplied:
        takers = [spec for spec in specs if spec.takes_files and rows.gated]
        for spec in takers or [ArmSpec(synthetic=True)]:
            arms.append(arm := _arm_of_supplied(spec, rows, len(supplied) > 1, blank, recipe))
            rivals += _rivals(arm, "", blank, recipe, copier)
    distinct: dict[Hashable, Arm] = {}
    for arm in arms + rivals:
        distinct.setdefault((arm.fit_key, arm.tuned), arm)
    arms = sorted(distinct.values(), key=lambda a: (a.kind != "plain", a.component is not None))
    names = numbered([BLEND, *(arm.remedy for arm in arms)], "-")[1:]
    arms = [evolve(arm, remedy=name) for arm, name in zip(arms, names, strict=True)]
    probe = min(arms, key=lambda arm: (arm.action != "weights", not arm.tuned))
    arms[arms.index(probe)] = probe = evolve(probe, probe=True)
    if len(variants := blank.learner.variants) > 1:
        trials = range(len(variants))
        arms += [evolve(probe, remedy=f"{probe.remedy} #{i}", variant=i) for i in trials]
    return [*arms, *_reweighted(arms)] if recipe.evaluation.doses else arms


def _arm_of(spec: ArmSpec, short: str, blank: Arm, recipe: Recipe, copier: object) -> Arm:
    """The arm that a recipe's entry gives at one of its quotas; "" is the recipe's own quota."""
    remedy = spec.remedy
    if remedy == "untouched" and recipe.objective.startswith("recall"):
        # This objective needs a tuned threshold, which "untouched" does not have.
        remedy = "offsets"
    if remedy not in (None, "duplicate"):
        action: Any = "none" if remedy in ("untouched", "offsets") else remedy
        return evolve(
            blank, remedy=spec.name or str(remedy), action=action, tuned=remedy != "untouched"
        )
    quota = recipe.quota.resized(short) if short else recipe.quota
    arm = evolve(blank, quota=quota, weight=spec.row_weight, class_weights=spec.class_weights)
    generates = spec.generator is not None and traits(spec.generator).style != "mined"
    if not (generates or short):
        arm = evolve(arm, quota=evolve(quota, rewrites=None))
    if spec.augmenter is not None:
        name = spec.name or name_of("feature-augmenter", spec.augmenter)
        arm = evolve(arm, action="augment", kind="synthetic", component=spec.augmenter)
    else:
        copies = spec.generator is None or isinstance(spec.generator, type(copier))
        generator: Any = copier if copies else spec.generator
        name = spec.name or name_of("generator", generator)
        arm = evolve(
            arm,
            action="generate",
            kind=_KIND_OF_STYLE.get(traits(generator).style, "synthetic"),
            component=generator,
            filters=tuple(filters_for(generator, recipe)) if spec.filters is None else spec.filters,
        )
    return evolve(arm, remedy=f"{name} {short}".strip())


def _arm_of_supplied(
    spec: ArmSpec, rows: SuppliedRows, several: bool, blank: Arm, recipe: Recipe
) -> Arm:
    usual = tuple(recipe.filters or ()) if rows.gated else ()
    return evolve(
        blank,
        remedy=" ".join(filter(None, [spec.name, rows.name if several or not spec.name else ""])),
        action="supplied",
        kind=rows.kind,
        source=rows.name,
        filters=usual if spec.filters is None else spec.filters,
        weight=spec.row_weight,
        class_weights=spec.class_weights,
    )


def _rivals(arm: Arm, short: str, blank: Arm, recipe: Recipe, copier: object) -> list[Arm]:
    """Return the baselines that make a verdict on added rows fair.

    Arms with added rows get class weights and a tuned rule, so a baseline must too. If the recipe
    tries `duplicate`, or sets the amount or weight of added rows, as many plain copies are a
    baseline as well.
    """
    if arm.kind == "plain":
        return []
    weights = evolve(blank, remedy="weights", action="weights")
    # These added rows weigh no more than the real ones in all, so a slow baseline of copies would
    # show nothing.
    futile = arm.learner.slow and arm.promising and arm.weight is None
    if futile or not ("duplicate" in recipe.remedies or short or arm.weight):
        return [weights]
    copies = evolve(arm, action="generate", kind="plain", component=copier, filters=(), source="")
    quota = arm.quota if short else evolve(arm.quota, rewrites=None)
    return [weights, evolve(copies, remedy=f"duplicate {short}".strip(), quota=quota)]


def _reweighted(arms: list[Arm]) -> Iterator[Arm]:
    for arm in arms:
        if arm.promising and arm.weight is None and not (arm.learner.slow or arm.probe):
            for words, strength in _STRENGTHS.items():
                if strength < 1 or arm.kind == "synthetic":
                    yield evolve(arm, remedy=f"{arm.remedy}, {words}", strength=strength)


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
    """Return the encoder's name, or its model's name if several encoders share that name."""
    name, model = _encoder_name(encoder), getattr(encoder, "model", None)
    repeated = [*map(_encoder_name, others)].count(name) > 1
    return PurePath(model).name if repeated and isinstance(model, str) else name


def _encoder_name(encoder: Any) -> str:
    name = name_of("encoder", encoder)
    return "+".join(map(_encoder_name, encoder.encoders)) if name == "combined" else name
