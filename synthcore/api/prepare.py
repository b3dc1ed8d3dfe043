"""Planning a job: reading its rows, and fitting its recipe's defaults to them."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from attrs import evolve, frozen

from synthcore.contracts import Profile
from synthcore.data.answers import Sources, load_labelled
from synthcore.data.dataset import Dataset
from synthcore.data.further_files import load_pool
from synthcore.data.io.reading import Source
from synthcore.data.loading import require_classes
from synthcore.recipe.assembly import RecipeSource, state
from synthcore.recipe.defaults import Command
from synthcore.recipe.efforts import estimated_seconds
from synthcore.recipe.recipe import Recipe
from synthcore.text.language import mostly_foreign

_READ_BY_ENCODERS = 16_000
"""About this many characters of a text."""


@frozen(eq=False)
class Plan:
    """A job's complete recipe, and the data for which it was made."""

    recipe: Recipe
    dataset: Dataset
    pool: tuple[str, ...]
    """The distinct unlabelled texts."""
    profile: Profile
    stated: frozenset[str]
    """The parts of the recipe that the user gave whole, such as "quota" or "generators"."""

    def seconds_for(self, kind: str, component: object) -> float:
        """Rough CPU seconds for one fit or pass of a component over all the rows."""
        return estimated_seconds(kind, component, self.profile)

    @property
    def seconds(self) -> float:
        """Rough CPU seconds for one fit or pass of each of the recipe's components."""
        return sum(self.seconds_for(*root) for root in self.recipe.roots())


def make_plan(
    job: Command,
    data: Sources,
    recipe: RecipeSource,
    choices: dict[str, Any],
    settings: dict[str, Any] | None,
    unlabelled: Source | None = None,
    dry_run: bool = False,
    *,
    files: bool = False,
    tested: bool = False,
) -> Plan:
    """Check what the user asked for, read the rows, and add the defaults that suit them.

    `files` says whether there are `--synthetic` files, and `tested` whether there is a test file.
    """
    stated = state(job, recipe, choices, settings, files)
    dataset = load_labelled(data, stated.recipe.data)
    require_classes(dataset)
    pool = () if unlabelled is None else read_pool(unlabelled, dataset)
    written = [
        row for row in dataset.supplied if not row.model_labelled and row.origin != "duplicate"
    ]
    judged = [
        row for row in written if tested or stated.recipe.data.independent or row.parent is not None
    ]
    profile = evolve(profile_of(dataset, len(pool)), supplied=files or bool(judged))
    meanings = [stated.recipe.data.descriptions.get(name, name) for name in dataset.counts()]
    if all(sum(map(str.isalpha, meaning)) > 1 for meaning in meanings):
        profile = evolve(profile, label_characters=sum(map(len, meanings)))
    return Plan(stated.complete(profile, dry_run), dataset, pool, profile, stated.parts)


def read_pool(source: Source, dataset: Dataset) -> tuple[str, ...]:
    """The distinct texts of a table without labels, from a column like the data set's."""
    return tuple(dict.fromkeys(filter(None, load_pool(source, dataset)[1])))


def profile_of(dataset: Dataset, pool: int = 0) -> Profile:
    """What the plugins are told about a data set, beside a pool of this many unlabelled texts."""
    return profile_texts(dataset.rows.texts, tuple(dataset.counts().values()), pool, dataset.tagged)


def profile_texts(texts: Sequence[str], sizes: tuple[int, ...], pool: int, tagged: bool) -> Profile:
    """The profile of a job that is to encode these texts."""
    return Profile(
        sizes=sizes,
        rows=len(texts),
        characters=sum(min(len(text), _READ_BY_ENCODERS) for text in texts),
        english=cache(lambda: not mostly_foreign(texts, "en")),
        pool=pool,
        tagged=tagged,
    )
