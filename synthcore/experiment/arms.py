"""Arms, the ways to train that a run compares, and how a recipe's are listed."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from pathlib import PurePath
from typing import Any, Literal, TypeAlias, get_args

from attrs import evolve, frozen

from synthcore.contracts import Filter, traits
from synthcore.data.names import numbered
from synthcore.model.pipeline import Learner
from synthcore.recipe.arms import ArmSpec, Remedy
from synthcore.recipe.recipe import Recipe
from synthcore.recipe.settings import Quota
from synthcore.registry import build
from synthcore.registry.options import name_of
from synthcore.synthesis.gate import filters_for

Kind: TypeAlias = Literal["plain", "synthetic", "mined"]
Action: TypeAlias = Literal["none", "weights", "undersample", "generate", "augment", "supplied"]

ADDED_KINDS: tuple[Kind, ...] = ("synthetic", "mined")
"""Each is compared with the plain arms on its own."""
BLEND = "blend"
"""The name of the arm that pools the learners' predictions."""

_KIND_OF_STYLE: dict[str, Kind] = {"copy": "plain", "mined": "mined"}
_LIGHTER: dict[str, dict[str, Any]] = {
    "quarter amount": {"share": 0.25},
    "quarter weight": {"weight": 0.25},
}


@frozen(eq=False, kw_only=True)
class Arm:
    """A learner, and what is done to its training rows."""

    remedy: str
    """The name of what is done to the rows, such as "weights" or "eda 50%"."""
    learner: Learner
    action: Action
    quota: Quota
    prefix: str = ""
    """Tells it from other learners' arms with the same remedy."""
    kind: Kind = "plain"
    component: Any = None
    """The generator or the feature augmenter."""
    filters: tuple[Filter, ...] = ()
    share: float = 1.0
    weight: float = 1.0
    """Of added rows, beside real ones."""
    class_weights: bool = True
    tuned: bool = True
    """Whether its decision rule is tuned."""
    variant_of: str | None = None
    """The arm of which this is a variant. A variant is tried only if that arm leads."""

    @property
    def name(self) -> str:
        """Unique within a run."""
        return self.prefix + self.remedy

    @property
    def components(self) -> list[object]:
        """Those that are its own, and not the whole recipe's."""
        added = [] if self.component is None else [self.component]
        return [*self.learner.components, *added, *self.filters]

    @property
    def rows_key(self) -> Hashable:
        """Equal for arms that train on the same rows, which are then made once."""
        return self.action, repr(self.quota), self.share, id(self.component), *map(id, self.filters)

    @property
    def fit_key(self) -> Hashable:
        """Equal for arms that differ at most in their decision rule, and so share a fit."""
        return self.learner.name, self.rows_key, self.weight, self.class_weights


def plan_arms(recipe: Recipe, supplied: Mapping[str, Kind]) -> dict[str, Arm]:
    """Every arm by name, the simpler first. `supplied` names the user's own sets of added rows."""
    shared = [ArmSpec(remedy=one) for one in get_args(Remedy) if one in recipe.remedies]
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
            parts = [learner.name] * (len(learners) > 1 or not spec.name)
            name = "/".join([*parts, *filter(None, [spec.name])])
            specs[evolve(learner, name=name, steps=spec.steps)] = [evolve(spec, name=None)]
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
        own = supplied if learner in usual else {}
        arms += _learner_arms(blank, specs[learner], own, recipe, copier)
    return {arm.name: arm for arm in arms}


def _learner_arms(
    blank: Arm, specs: list[ArmSpec], supplied: Mapping[str, Kind], recipe: Recipe, copier: object
) -> list[Arm]:
    """One learner's arms, each a copy of `blank` with its remedy filled in."""
    if not traits(blank.learner.classifier).learns:
        specs, supplied = [ArmSpec(remedy="untouched"), ArmSpec(remedy="offsets")], {}
    arms: list[Arm] = []
    rivals: list[Arm] = []
    for spec in [spec for spec in specs if blank.learner.encoder or spec.augmenter is None]:
        for short in spec.quotas or [""]:
            arms.append(arm := _arm_of(spec, short, blank, recipe, copier))
            if arm.kind != "plain":
                rivals += _rivals(arm, short, blank, copier)
    for name, kind in supplied.items():
        arms.append(arm := evolve(blank, remedy=name, action="supplied", kind=kind))
        rivals += _rivals(arm, "", blank, copier) * (kind != "plain")
    distinct: dict[Hashable, Arm] = {}
    for arm in arms + rivals:
        distinct.setdefault((arm.fit_key, arm.tuned), arm)
    arms = sorted(distinct.values(), key=lambda a: (a.kind != "plain", a.component is not None))
    names = numbered([BLEND, *(arm.remedy for arm in arms)], "-")[1:]
    arms = [evolve(arm, remedy=name) for arm, name in zip(arms, names, strict=True)]
    return arms + list(_variants(arms)) if recipe.evaluation.doses else arms


def _arm_of(spec: ArmSpec, short: str, blank: Arm, recipe: Recipe, copier: object) -> Arm:
    """The arm that a recipe's entry gives at one of its quotas; "" is the recipe's own quota."""
    remedy = spec.remedy
    if remedy == "untouched" and recipe.objective.startswith("recall"):
        # Only a tuned rule can set the threshold that this objective is about.
        remedy = "offsets"
    if remedy not in (None, "duplicate"):
        action: Any = "none" if remedy in ("untouched", "offsets") else remedy
        return evolve(
            blank, remedy=spec.name or str(remedy), action=action, tuned=remedy != "untouched"
        )
    quota = recipe.quota.resized(short) if short else recipe.quota
    arm = evolve(blank, quota=quota, weight=spec.weight or 1.0, class_weights=spec.class_weights)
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


def _rivals(arm: Arm, short: str, blank: Arm, copier: object) -> list[Arm]:
    """Added rows get weights, a tuned rule and a larger training set, so a plain arm must too."""
    copies = evolve(arm, action="generate", kind="plain", component=copier, filters=())
    return [
        evolve(blank, remedy="weights", action="weights"),
        evolve(copies, remedy=f"duplicate {short}".strip()),
    ]


def _variants(arms: list[Arm]) -> Iterator[Arm]:
    for arm in arms:
        if arm.component is not None and not traits(arm.component).slow:
            for words, change in _LIGHTER.items():
                yield evolve(arm, remedy=f"{arm.remedy}, {words}", variant_of=arm.name, **change)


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
