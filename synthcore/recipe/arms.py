"""A recipe's `[[arms]]`: the ways to train that its plain lists cannot state."""

from typing import Literal, TypeAlias

from attrs import field, frozen
from attrs.validators import gt, le, optional

from synthcore.contracts import (
    Classifier,
    Encoder,
    FeatureAugmenter,
    Filter,
    Generator,
    RecipeError,
    Step,
    traits,
)
from synthcore.recipe.settings import Quota

Remedy: TypeAlias = Literal["untouched", "offsets", "weights", "undersample", "duplicate"]


@frozen(kw_only=True)
class ArmSpec:
    """A remedy, a generator or an augmenter: one arm for each of `quotas`, under each learner.

    An `encoder`, a `classifier` or `steps` change the learner, for these arms alone.
    """

    name: str | None = None
    remedy: Remedy | None = None
    generator: Generator | None = None
    augmenter: FeatureAugmenter | None = None
    quotas: tuple[str, ...] = ()
    """Short forms, such as "30%" or "balance". The rest comes from the recipe's own quota."""
    filters: tuple[Filter, ...] | None = None
    weight: float | None = field(default=None, validator=optional([gt(0), le(100)]))
    """Of an added row, where a real one has 1. Unset, a row's rewrites share about that much."""
    class_weights: bool = True
    """Let class weights make up whatever imbalance the added rows leave."""
    encoder: Encoder | None = None
    classifier: Classifier | None = None
    steps: tuple[Step, ...] = ()

    def __attrs_post_init__(self) -> None:
        title = f"The arm {self.name!r}" if self.name else "Each of recipe.arms"
        if sum(way is not None for way in (self.remedy, self.generator, self.augmenter)) != 1:
            raise RecipeError(f"{title} needs exactly one of remedy, generator and augmenter.")
        adding = bool(self.quotas) or self.weight not in (None, 1) or not self.class_weights
        if adding and self.remedy not in (None, "duplicate"):
            raise RecipeError(f"{title} adds no rows, so quotas and weights do not apply to it.")
        if self.filters is not None and self.generator is None:
            raise RecipeError(f"{title} has filters, but no generator whose rows they would see.")
        if any(traits(step).before_generation for step in self.steps):
            raise RecipeError(
                f"{title} has a step that runs before generation, which all arms share. "
                "Move it to the recipe's own steps."
            )
        for short in self.quotas:
            Quota().resized(short)

    @property
    def changes_learner(self) -> bool:
        return bool(self.steps) or self.encoder is not None or self.classifier is not None
