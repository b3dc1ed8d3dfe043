"""From a base recipe and the user's choices to one complete, checked recipe."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, TypeAlias

from synthcore.contracts import Profile, RecipeError, suggest
from synthcore.recipe.checks import check_recipe
from synthcore.recipe.defaults import Command, fill_defaults
from synthcore.recipe.files import read_recipe_table
from synthcore.recipe.overrides import as_table, override
from synthcore.recipe.recipe import Recipe, as_quota_table
from synthcore.recipe.settings import Data
from synthcore.registry.options import Typed, construct, convert, options_of

RecipeSource: TypeAlias = Recipe | Mapping[str, Any] | str | PathLike[str] | None

_PARTS = {option.name: option for option in options_of(Recipe)}
_DATA = [option.name for option in options_of(Data)]
_SINGULAR = ("generator", "augmenter", "encoder", "classifier", "scorer", "filter", "step")


def load_recipe(path: str | PathLike[str]) -> Recipe:
    """Read a named recipe, or a TOML file."""
    return construct(Recipe, read_recipe_table(path), "recipe")


def assemble(
    job: Command,
    base: RecipeSource = None,
    choices: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    dry_run: bool = False,
    profile: Profile | None = None,
) -> Recipe:
    """Lay `choices` over the base, fill in defaults, apply `settings` by path, and check it all.

    A choice is a part of the recipe, an option of its `data`, or one component, as in
    `generator="eda"`. A choice of None is no choice.
    """
    if isinstance(base, Recipe | Mapping) or base is None:
        table = {key: value for key, value in as_table(base).items() if value is not None}
    else:
        table = read_recipe_table(base)
    effort = (choices or {}).get("effort")
    if effort not in (None, "quick", table.get("effort")) and table.get("classifiers"):
        raise RecipeError(
            "The recipe names its learners, so --effort would change nothing. "
            "Remove its encoders and classifiers, or leave out --effort."
        )
    if any((choices or {}).get(key) is not None for key in ("filter", "filters")):
        table.pop("word_edit_filters", None)
    for key, value in (choices or {}).items():
        if value is not None:
            _choose(table, key, value)
    # Whole parts come first, since the defaults for the others depend on them.
    settings = settings or {}
    for part in [path for path in settings if path in _PARTS]:
        _choose(table, part, settings[part])
    fill_defaults(table, job, profile or Profile())
    for path in [path for path in settings if path not in _PARTS]:
        override(table, path, settings[path])
    table["quota"] = as_quota_table(table.get("quota", {}))
    recipe = construct(Recipe, table, "recipe")
    if job != "inspect":
        check_recipe(recipe, job, dry_run)
    return recipe


def _choose(table: dict[str, Any], key: str, value: Any) -> None:
    if key in _DATA:
        if key in ("text", "tags"):
            value = [str(name) for name in (value if isinstance(value, list | tuple) else [value])]
        elif key in ("label", "group", "time"):
            value = str(value)
        table["data"] = as_table(table.get("data")) | {key: value}
    elif key in _SINGULAR:
        table[f"{key}s"] = value if isinstance(value, list | tuple) else [value]
    elif key == "llm" and isinstance(value, str):
        backend, _, model = value.partition(":")
        table[key] = {"name": backend} | ({"model": model} if model else {})
    elif key == "quota":
        table[key] = as_quota_table(value)
    elif key in _PARTS:
        typed = isinstance(value, Typed)
        table[key] = convert(value, _PARTS[key].annotation, f"recipe.{key}") if typed else value
    else:
        hint = suggest(key, [*_PARTS, *_DATA, *_SINGULAR])
        raise RecipeError(f"There is no choice {key!r}. {hint}")
