"""Errors whose message names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class SynthcoreError(Exception):
    """A fault that the user can fix. The command line prints it and exits with 2."""


class DataError(SynthcoreError):
    """A file or table cannot be read, used or written."""


class RecipeError(SynthcoreError):
    """A recipe, an option or a combination of components is wrong."""


class PluginError(SynthcoreError):
    """A plugin failed to load, or a component broke its contract."""


class ResourceError(SynthcoreError):
    """A model, thesaurus, key or service is missing or refuses to work."""


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest right name, or else all of them."""
    names = sorted(set(choices))
    if nearest := get_close_matches(wrong, names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(names)}." if names else "There are none to choose from."
