"""Reading a job's rows, and fitting its recipe's defaults to them."""

from typing import Any

from synthcore.data.dataset import Dataset
from synthcore.data.io.reading import Source
from synthcore.data.loading import load_dataset, require_classes
from synthcore.recipe.assembly import RecipeSource, assemble
from synthcore.recipe.defaults import Command
from synthcore.recipe.efforts import Situation
from synthcore.recipe.recipe import Recipe
from synthcore.text.language import mostly_foreign

_READ_BY_ENCODERS = 1_200
"""About this many characters of a text."""


def prepare(
    job: Command,
    data: Source,
    recipe: RecipeSource,
    choices: dict[str, Any],
    settings: dict[str, Any] | None,
    unlabelled: bool = False,
    dry_run: bool = False,
) -> tuple[Recipe, Dataset]:
    """The recipe is checked before the rows are read, and again if a search depends on them."""

    def planned(situation: Situation) -> Recipe:
        return assemble(job, recipe, choices, settings, dry_run=dry_run, situation=situation)

    first = planned(Situation(unlabelled))
    dataset = load_dataset(data, first.data)
    require_classes(dataset)
    if not first.evaluation.screen:
        return first, dataset
    texts = dataset.rows.texts
    situation = Situation(
        unlabelled,
        english=not mostly_foreign(texts, "en"),
        sizes=tuple(dataset.counts().values()),
        characters=sum(min(len(text), _READ_BY_ENCODERS) for text in texts),
    )
    return planned(situation), dataset
