"""What an arm of a comparison is made of."""

from typing import Any, Literal, TypeAlias

from attrs import frozen

from synthcore.contracts import Filter, traits
from synthcore.model.pipeline import Learner
from synthcore.recipe.settings import Quota

ADDED_KINDS = ("synthetic", "mined")
"""Each is compared with the plain arms on its own."""

_KIND_OF_STYLE = {"copy": "plain", "mined": "mined"}


@frozen
class Dose:
    """How many rows to add, and how much each counts beside a real one."""

    quota: Quota
    share: float = 1.0
    weight: float = 1.0
    class_weights: bool = True


@frozen(eq=False)
class Treatment:
    """What is done to the training rows. `component` is the generator or the augmenter."""

    name: str
    action: Literal["none", "weights", "undersample", "generate", "augment", "supplied"]
    dose: Dose
    component: Any = None
    filters: tuple[Filter, ...] = ()

    @property
    def kind(self) -> str:
        if self.action == "generate":
            return _KIND_OF_STYLE.get(traits(self.component).style, "synthetic")
        return "synthetic" if self.action in ("augment", "supplied") else "plain"


@frozen(eq=False)
class Arm:
    """One way to train. `kind` is "plain" or in `ADDED_KINDS`; `tuned` arms get offsets.

    An arm that `varies` another is that one at a lighter dose, tried only if that one leads.
    """

    name: str
    learner: Learner
    treatment: Treatment
    kind: str = "plain"
    tuned: bool = True
    varies: "Arm | None" = None

    @property
    def members(self) -> tuple["Arm", ...]:
        return (self,)

    @property
    def components(self) -> list[object]:
        """Those that are its own, and not the whole recipe's."""
        added = [] if self.treatment.component is None else [self.treatment.component]
        return [*self.learner.components, *added, *self.treatment.filters]


@frozen(eq=False)
class Blend:
    """Several plain arms' predictions, pooled."""

    members: tuple[Arm, ...]
    name: str = "blend"
    kind: str = "plain"
    tuned: bool = True


Entrant: TypeAlias = Arm | Blend
