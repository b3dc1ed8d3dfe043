"""A recipe: everything that decides a run's result, apart from the rows."""

from collections.abc import Iterator, Mapping
from typing import Any

from attrs import Attribute, field, frozen
from attrs.validators import ge

from synthcore.contracts import (
    Classifier,
    Effort,
    Encoder,
    FeatureAugmenter,
    Filter,
    Generator,
    LanguageModel,
    QueryStrategy,
    Scorer,
    Step,
)
from synthcore.llm import Limits
from synthcore.recipe.arms import ArmSpec, Remedy
from synthcore.recipe.settings import Data, Evaluation, Quota, quota_table, read_objective
from synthcore.registry.options import component_tree, components_of, convert, options_of


def as_quota_table(value: Any) -> Any:
    """A quota's short form as a table. A full table, or a `Quota`, passes through."""
    names = {option.name for option in options_of(Quota)}
    if isinstance(value, Quota) or (isinstance(value, Mapping) and set(value) <= names):
        return value
    return quota_table(value)


def _checked(cls: type, attributes: list["Attribute[Any]"]) -> list["Attribute[Any]"]:
    """Give each field the conversion that TOML gets, so that names and tables work in Python."""

    def converter(attribute: "Attribute[Any]") -> Any:
        def check(value: Any) -> Any:
            value = as_quota_table(value) if attribute.name == "quota" else value
            return convert(value, attribute.type, f"recipe.{attribute.name}")

        return check

    return [attribute.evolve(converter=converter(attribute)) for attribute in attributes]


@frozen(kw_only=True, field_transformer=_checked)
class Recipe:
    """Components and settings. A list left as None is filled in according to `effort`.

    A component is given as an object, a class, a name, or a dict with `name` and options.
    """

    seed: int = field(default=0, validator=ge(0))
    effort: Effort = "standard"
    objective: str = field(default="macro-f1", validator=lambda _, __, text: read_objective(text))
    remedies: tuple[Remedy, ...] = ("untouched", "offsets", "weights", "undersample", "duplicate")
    data: Data = field(factory=Data)
    quota: Quota = field(factory=Quota)
    evaluation: Evaluation = field(factory=Evaluation)
    limits: Limits = field(factory=Limits)
    llm: LanguageModel | None = None
    steps: tuple[Step, ...] = ()
    generators: tuple[Generator, ...] | None = None
    scorers: tuple[Scorer, ...] | None = None
    filters: tuple[Filter, ...] | None = None
    word_edit_filters: tuple[Filter, ...] | None = None
    augmenters: tuple[FeatureAugmenter, ...] | None = None
    encoders: tuple[Encoder, ...] | None = None
    classifiers: tuple[Classifier, ...] | None = None
    arms: tuple[ArmSpec, ...] = ()
    strategy: QueryStrategy | None = None
    """What picks the rows for `suggest`."""

    def components(self) -> Iterator[tuple[str, Any]]:
        """Each component with its kind, including those of `arms` and those nested in others."""
        for kind, root in self.roots():
            yield from component_tree(kind, root)

    def roots(self) -> Iterator[tuple[str, Any]]:
        """The components that the recipe and its `arms` name directly, each with its kind."""
        for owner in (self, *self.arms):
            yield from components_of(owner)

    @property
    def shared_components(self) -> list[object]:
        """The steps and scorers, which every arm uses, and the components nested in them."""
        roots = [pair for pair in components_of(self) if pair[0] in ("step", "scorer")]
        return [one for root in roots for _, one in component_tree(*root)]
