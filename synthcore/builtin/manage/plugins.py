"""The `plugins` and `new-plugin` commands."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from synthcore import registry
from synthcore.cli.options import Json
from synthcore.cli.terminal import complain, say, say_json, say_table
from synthcore.contracts.hooks import KINDS, PLUGIN_KINDS
from synthcore.registry.catalog import Catalog, catalog
from synthcore.registry.discovery import CORE, Entry
from synthcore.registry.tabulating import describe_entry, outline_entry

_TYPES = (
    (r" \| None|None \| ", ""),
    (r"^Optional\[(.*)\]$", r"\1"),
    (r"^(?:tuple\[(.*), \.\.\.\]|(?:list|Sequence)\[(.*)\])$", r"list of \1\2"),
    (r"^(?:dict|Mapping)\[str, (.*)\]$", r"table of \1"),
    (r"^Literal\[(.*)\]$", r"one of \1"),
    (r"Literal\[(.*?)\]", r"\1"),
)
_USES = {
    "reader": "It reads the files that it recognises. Force it with --set data.format={name}.",
    "command": "See `synthcore {name} --help`.",
}


def plugins(
    name: Annotated[str | None, Argument(help="Show this component's options.")] = None,
    as_json: Json = False,
) -> None:
    """List the components, readers and commands, or describe one."""
    from synthcore.cli.app import hooked_commands

    extras = [one for one in describe_other_offers() if name in (None, one["name"])]
    if name is None:
        # Reading every option's type is slow, and the table shows none.
        described = [*map(describe_entry if as_json else outline_entry, registry.components())]
    elif extras and all(entry.name != name for entry in registry.components()):
        described = []
    else:
        described = registry.describe(name)
    described += extras
    for problem in (*registry.problems(), *hooked_commands()[1]):
        complain(problem)
    if as_json:
        say_json(described)
    elif name is None:
        columns = ["kind", "name", "distribution", "summary"]
        say_table(columns, [[one[column] for column in columns] for one in described])
    else:
        for one in described:
            _show_component(one)


def new_plugin(
    name: Annotated[str, Argument(metavar="NAME", help="Its name, such as word-swap.")],
    kind: Annotated[
        str, Option("--kind", metavar="KIND", help=f"One of: {', '.join(PLUGIN_KINDS)}.")
    ] = "generator",
) -> None:
    """Write ./synthcore-NAME, a working plugin with its tests."""
    from synthcore.cli.app import core_command_names
    from synthcore.scaffold import write_plugin

    folder = write_plugin(name, kind, Path(), core_command_names())
    say(
        f"Wrote {folder}, with the {kind} {name!r}. To install, test and inspect it:",
        "",
        f"  cd {folder}",
        '  pip install -e ".[test]"',
        "  pytest",
        f"  synthcore {name} --help" if kind == "command" else f"  synthcore plugins {name}",
    )


def describe_other_offers() -> list[dict[str, Any]]:
    """Describe every reader, and all else but components that installed plugins add."""
    every = catalog()
    # The bundled formats and reports are left out, since they are slow to import.
    added = Catalog([one for one in every.plugins if one.distribution != CORE], [], [])
    found: dict[str, dict[str, Any]] = {
        "reader": every.readers,
        "command": every.commands,
        **added.extensions(),
    }
    owners = every.owners | added.owners
    entries = [
        Entry(kind, name, value, owners[kind, name])
        for kind, named in found.items()
        for name, value in named.items()
    ]
    return [
        outline_entry(entry) | {"options": []}
        for entry in entries
        if (entry.kind, entry.distribution) != ("command", CORE)
    ]


def _show_component(one: dict[str, Any]) -> None:
    name, kind = one["name"], one["kind"]
    say(f"{name}: {kind}, from {one['distribution']}", one["summary"])
    if one["details"]:
        say(one["details"])
    if kind not in KINDS:
        say("", _USES.get(kind, "It is in use while it is installed.").format(name=name), "")
        return
    flag = "llm" if kind == "language-model" else kind.rpartition("-")[2]
    setting = f", and set an option with --set {name}.OPTION=VALUE" if one["options"] else ""
    say("", f"Use it with --{flag} {name}{setting}.")
    for option in one["options"]:
        default, *lines = ["required"] if option["required"] else _default(option["default"])
        say("", f"  {option['name']} ({readable_type(option['type'])}; {default})")
        say(*(f"      {line}" for line in (option["help"], *lines) if line))
    say("")


def readable_type(written: str) -> str:
    """Describe a type annotation as a recipe's author sees it, without None or tuple."""
    for pattern, plain in _TYPES:
        written = re.sub(pattern, plain, written)
    return written.replace("'", "")


def _default(value: Any) -> list[str]:
    """Describe a default value in a phrase, followed by its lines if it has several."""
    if value is None:
        return ["unset by default"]
    if isinstance(value, str) and "\n" in value:
        return ["default below", *(f"| {line}".rstrip() for line in value.split("\n"))]
    return [f"default {json.dumps(value, ensure_ascii=False)}"]
