"""Reading a job's rows, and fitting its recipe's defaults to them."""

from typing import Any

from synthcore.contracts import Profile
from synthcore.data.dataset import Dataset
from synthcore.data.io.reading import Source
from synthcore.data.loading import load_dataset, require_classes
from synthcore.recipe.assembly import RecipeSource, assemble
from synthcore.recipe.defaults import Command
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
    """The job's complete recipe, and its rows."""
    first = assemble(
        job, recipe, choices, settings, dry_run=dry_run, profile=Profile(pool=unlabelled)
    )
    dataset = load_dataset(data, first.data)
    require_classes(dataset)
    profile = profile_of(dataset, unlabelled)
    return assemble(job, recipe, choices, settings, dry_run=dry_run, profile=profile), dataset


def profile_of(dataset: Dataset, pool: int = 0) -> Profile:
    """What the plugins are told about a data set, beside a pool of this many unlabelled texts."""
    texts = dataset.rows.texts
    return Profile(
        sizes=tuple(dataset.counts().values()),
        rows=len(texts),
        characters=sum(min(len(text), _READ_BY_ENCODERS) for text in texts),
        english=not mostly_foreign(texts, "en"),
        pool=pool,
        tagged=dataset.tagged,
    )
