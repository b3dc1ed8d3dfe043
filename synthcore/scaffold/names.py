"""A new plugin's names, and whether they can be had."""

import re
from collections.abc import Iterator
from importlib.util import find_spec

from attrs import frozen

from synthcore import registry
from synthcore.contracts import KINDS, PluginError
from synthcore.recipe.recipe import Recipe
from synthcore.registry.options import options_of

_FORM = re.compile(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*")
_LONGEST = 40


@frozen
class Names:
    """All that follows from the name and the kind of the plugin's first component."""

    name: str
    kind: str

    @property
    def distribution(self) -> str:
        return f"synthcore-{self.name}"

    @property
    def package(self) -> str:
        return self.distribution.replace("-", "_")

    @property
    def module(self) -> str:
        return self.kind.replace("-", "_")

    @property
    def cls(self) -> str:
        """It ends in the kind, so that it hides no keyword and no import."""
        words = re.split("[-_]", f"{self.name}-{self.kind.rpartition('-')[2]}")
        return "".join(word.capitalize() for word in dict.fromkeys(words))

    @property
    def hook(self) -> str:
        return KINDS[self.kind].hook

    def check_form(self) -> None:
        """Raise unless the name suits a folder, a distribution, a module and a `--set` path."""
        if _is_well_formed(self.name):
            return
        words = re.findall(r"[A-Z]*[a-z0-9]+|[A-Z]+", self.name)
        nearest = "-".join(words).lower().removeprefix("synthcore-")
        example = nearest if self.name.isascii() and _is_well_formed(nearest) else "word-swap"
        raise PluginError(
            f"{self.name!r:.60} cannot name a plugin. Use up to {_LONGEST} lower-case letters, "
            "digits and single hyphens, starting with a letter and without the prefix "
            f"'synthcore', as in: synthcore new-plugin {example}"
        )

    def check_free(self) -> None:
        """Raise if the name already means something. pip takes `_` and `-` to be the same."""
        owners = [owner for name, owner in _taken() if _alike(name) == _alike(self.name)]
        if find_spec(self.package):
            owners.append(f"the installed module {self.package}")
        if owners:
            raise PluginError(
                f"The name {self.name!r} is taken by {owners[0]}. "
                f"Choose another, such as my-{self.name}."
            )


def _is_well_formed(name: str) -> bool:
    return (
        bool(_FORM.fullmatch(name)) and len(name) <= _LONGEST and not name.startswith("synthcore")
    )


def _alike(name: str) -> str:
    return name.replace("_", "-")


def _taken() -> Iterator[tuple[str, str]]:
    # Of any kind, since `--set NAME.option` does not say which.
    for entry in registry.components():
        yield entry.name, f"the {entry.kind} of {entry.distribution}"
    yield from ((part.name, "a part of every recipe") for part in options_of(Recipe))
    yield from ((arm, "an arm of a run") for arm in (*Recipe().remedies, "supplied", "blend"))
    yield "real", "the `origin` of rows that are not synthetic"
