"""Every known component by kind and name, and all else that plugins offer through hooks."""

import re
from collections.abc import Callable, Mapping
from functools import cache, cached_property
from importlib.metadata import entry_points
from inspect import isclass
from logging import getLogger
from typing import Any

from synthcore.contracts import KINDS, PluginError, RecipeError, suggest
from synthcore.registry.discovery import (
    GROUP,
    Broken,
    Entry,
    Plugin,
    check_shape,
    discover,
    explain,
)

LOCAL = "(your own)"


class UnknownComponentError(RecipeError):
    """No installed plugin has a component of some name."""


class Catalog:
    """Installed components, and the user's own classes beside them."""

    def __init__(self, plugins: list[Plugin], entries: list[Entry], broken: list[Broken]) -> None:
        self.plugins = plugins
        self.entries = entries
        self.broken = broken
        self.owners: dict[tuple[str, str], str] = {}
        """The distribution of each offer that is not a component, by kind and name."""

    @cached_property
    def readers(self) -> dict[str, type]:
        """Reader classes by name, the bundled ones first."""
        return self._gather("reader", "a class", isclass)

    @cached_property
    def table_formats(self) -> dict[str, type]:
        """The classes that read and write general formats by name, the bundled ones first."""
        return self._gather_aloud("table format", "a class", isclass)

    @cached_property
    def column_finders(self) -> dict[str, type]:
        """The classes that find a table's columns by name, the bundled ones first."""
        return self._gather_aloud("column finder", "a class", isclass)

    @cached_property
    def cell_parsers(self) -> dict[str, type]:
        """The classes that read tags, times and votes by name, the bundled ones first."""
        return self._gather_aloud("cell parser", "a class", isclass)

    @cached_property
    def reports(self) -> dict[str, Any]:
        """The classes that present a finished run by name, the bundled ones first."""
        return self._gather_aloud(
            "report", "a class, with a plain `file_name` if it renders", _is_report
        )

    def extensions(self) -> dict[str, dict[str, Any]]:
        """The classes that change how tables are read and runs are shown, by kind and name."""
        return {
            "table format": self.table_formats,
            "column finder": self.column_finders,
            "cell parser": self.cell_parsers,
            "report": self.reports,
        }

    @cached_property
    def commands(self) -> dict[str, Callable[..., object]]:
        """The functions that plugins add to the command line, by name."""
        return self._gather("command", "a function", callable)

    @cached_property
    def executors(self) -> dict[str, Callable[..., Any]]:
        """The functions that connect to a cluster, by name."""
        return self._gather("executor", "a function", callable)

    @cached_property
    def explainers(self) -> dict[str, Callable[..., Any]]:
        """The functions that explain predictions, by name."""
        return self._gather("explainer", "a function", callable)

    def _gather(
        self, what: str, expected: str, is_valid: Callable[[object], bool]
    ) -> dict[str, Any]:
        """Call a hook on each plugin. A name that is already taken becomes `DISTRIBUTION:NAME`."""
        found: dict[str, Any] = {}
        for plugin in self.plugins:
            faults = []
            try:
                for name, value in plugin.announced(f"synthcore_{what.replace(' ', '_')}s").items():
                    if is_valid(value):
                        name = f"{plugin.distribution}:{name}" if name in found else name
                        found[name], self.owners[what, name] = value, plugin.distribution
                    else:
                        faults.append(f"Its {what} {name!r} must be {expected}, not {value!r}.")
            except (Exception, SystemExit) as error:
                faults.append(f"Its {what}s failed: {explain(error)}")
            self.broken += [Broken(plugin.name, plugin.distribution, fault) for fault in faults]
        return found

    def _gather_aloud(
        self, what: str, expected: str, is_valid: Callable[[object], bool]
    ) -> dict[str, Any]:
        """Like `_gather`, but logs each fault, since no user asks for these classes by name."""
        known = len(self.broken)
        found = self._gather(what, expected, is_valid)
        for fault in self.broken[known:]:
            getLogger("synthcore").warning("%s", fault)
        return found

    def named(self, name: str, kind: str | None = None) -> list[Entry]:
        """Return the entries with this name. Raises if there are none."""
        if kind is not None and kind not in KINDS:
            raise RecipeError(f"There is no kind {kind!r}. {suggest(kind, KINDS)}")
        of_kind = [entry for entry in self.entries if kind in (None, entry.kind)]
        if found := [entry for entry in of_kind if entry.name == name]:
            return found
        hints = [self._hint(name, [entry.name for entry in of_kind])]
        hints += [str(broken) for broken in self.broken]
        raise UnknownComponentError(
            f"There is no {kind or 'component'} named {name!r}. {' '.join(hints)}"
        )

    def find(self, kind: str, name: str) -> Entry:
        """Return the entry of this kind and name. `DISTRIBUTION:NAME` picks between plugins."""
        distribution, _, bare = name.rpartition(":")
        found = self.named(bare, kind)
        chosen = [entry for entry in found if distribution in ("", entry.distribution)]
        if len(chosen) != 1:
            owners = " and by ".join(entry.distribution for entry in found)
            raise PluginError(
                f"The {kind} {bare!r} is registered by {owners}. "
                f"Uninstall one, or choose as in '{found[0].distribution}:{bare}'."
            )
        return chosen[0]

    def add(self, cls: type, kind: str, name: str) -> None:
        """Register a user's class, replacing their earlier one of that name, as notebooks need."""
        check_shape(kind, cls)
        for entry in self.matching(kind, name):
            if entry.distribution != LOCAL:
                raise PluginError(
                    f"{cls.__name__} cannot be the {kind} {name!r}: {entry.distribution} "
                    "registers that name. Choose another."
                )
            self.entries.remove(entry)
        self.entries.append(Entry(kind, name, cls, LOCAL))

    def name_of(self, kind: str, cls: type) -> str:
        """Return the name that `find` takes for this class, registering it if it is new."""
        for entry in self.entries:
            if entry.kind == kind and entry.cls is cls:
                clash = len(self.matching(kind, entry.name)) > 1
                return f"{entry.distribution}:{entry.name}" if clash else entry.name
        name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", cls.__name__).lower().strip("_")
        if any(entry.distribution != LOCAL for entry in self.matching(kind, name)):
            name = f"my-{name}"
        self.add(cls, kind, name)
        return name

    def matching(self, kind: str, name: str) -> list[Entry]:
        """Return the entries of this kind and name; there may be none."""
        return [entry for entry in self.entries if (entry.kind, entry.name) == (kind, name)]

    def _hint(self, name: str, candidates: list[str]) -> str:
        if kinds := [entry.kind for entry in self.entries if entry.name == name]:
            return f"That is the name of a {kinds[0]}."
        return (
            f"{suggest(name, candidates)} If it comes with a plugin, install that first, as in "
            "`pip install . ./plugins/NAME`. The README lists them."
        )


def _is_report(found: object) -> bool:
    if hasattr(found, "render"):
        name = str(getattr(found, "file_name", ""))
        return isclass(found) and bool(re.fullmatch(r"\w[\w .-]*\.\w+", name))
    return isclass(found)


@cache
def catalog() -> Catalog:
    """Return the catalog of this process. Plugins are loaded on the first call."""
    return Catalog(*discover(entry_points(group=GROUP)))


def first_answer(classes: Mapping[str, type], method: str, *arguments: Any) -> Any:
    """Call a method on each class that has it, and return the first result that is not None.

    The last class is asked first, so installed plugins come before the bundled ones.
    """
    if not classes:
        raise PluginError(" ".join(map(str, catalog().broken)) or "Reinstall synthcore.")
    for cls in reversed(list(classes.values())):
        if hasattr(cls, method) and (answer := getattr(cls(), method)(*arguments)) is not None:
            return answer
    return None
