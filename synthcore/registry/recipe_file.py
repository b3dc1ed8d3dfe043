"""Recipes as TOML."""

import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from synthcore.contracts import RecipeError
from synthcore.registry.options import to_table
from synthcore.registry.recipe import Recipe, as_quota_table

FORMAT = 1


def read_recipe_table(path: Path) -> dict[str, Any]:
    """The table in a recipe file."""
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise RecipeError(f"Cannot read the recipe {path}: {error.strerror}.") from error
    except ValueError as error:
        raise RecipeError(f"The recipe {path} is not valid UTF-8 TOML: {error}.") from error
    if (version := table.pop("format", FORMAT)) != FORMAT:
        raise RecipeError(
            f"The recipe {path} has format {version!r}, and this synthcore reads format "
            f"{FORMAT}. Upgrade synthcore."
        )
    return table | ({"quota": as_quota_table(table["quota"])} if "quota" in table else {})


def recipe_toml(recipe: Recipe) -> str:
    """The recipe, with every option spelt out."""
    return tomli_w.dumps({"format": FORMAT, **to_table(recipe)})
