"""The commands that read no data: `plugins`, `new-plugin`, `recipes` and `cache`."""

import json
import re
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option, Typer
from typer.main import get_command

from synthcore.cli.options import Json
from synthcore.cli.terminal import complain, say, say_json, say_table
from synthcore.contracts.hooks import PLUGIN_KINDS

STYLE: dict[str, Any] = {
    "add_completion": False,
    "pretty_exceptions_enable": False,
    "rich_markup_mode": None,
}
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
    context: Context,
    name: Annotated[str | None, Argument(help="Show this component's options.")] = None,
    as_json: Json = False,
) -> None:
    """List the components, readers and commands, or describe one."""
    from synthcore import registry
    from synthcore.registry.catalog import catalog
    from synthcore.registry.tabulating import describe_entry, describe_extras, outline_entry

    extras = [one for one in describe_extras() if name in (None, one["name"])]
    if name is None:
        # Reading every option's type is slow, and the table shows none.
        described = [*map(describe_entry if as_json else outline_entry, registry.components())]
    elif extras and all(entry.name != name for entry in registry.components()):
        described = []
    else:
        described = registry.describe(name)
    described += extras
    for problem in (*registry.problems(), *parse_commands(catalog().commands, _core(context))[1]):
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
    context: Context,
    name: Annotated[str, Argument(metavar="NAME", help="Its name, such as word-swap.")],
    kind: Annotated[
        str, Option("--kind", metavar="KIND", help=f"One of: {', '.join(PLUGIN_KINDS)}.")
    ] = "generator",
) -> None:
    """Write ./synthcore-NAME, a working plugin with its tests."""
    from synthcore.scaffold import write_plugin

    folder = write_plugin(name, kind, Path(), _core(context))
    say(
        f"Wrote {folder}, with the {kind} {name!r}. To install, test and inspect it:",
        "",
        f"  cd {folder}",
        '  pip install -e ".[test]"',
        "  pytest",
        f"  synthcore {name} --help" if kind == "command" else f"  synthcore plugins {name}",
    )


def recipes(
    name: Annotated[str | None, Argument(help="Print this one, to copy and edit.")] = None,
) -> None:
    """List the named recipes, or print one as TOML."""
    from synthcore.recipe.files import named_recipes, recipe_text

    if name is None:
        first_lines = {one: recipe_text(one).partition("\n")[0] for one in named_recipes()}
        say_table(["name", "summary"], [[k, v.lstrip("# ")] for k, v in first_lines.items()])
    else:
        say(*recipe_text(name).splitlines())


def cache(
    clear: Annotated[bool, Option("--clear", help="Delete everything in it.")] = False,
    clear_part: Annotated[
        str | None, Option(metavar="PART", help="Delete one part, such as replies.")
    ] = None,
) -> None:
    """Show or clear the cache of replies, embeddings and models."""
    from rich.filesize import decimal

    from synthcore.cache import cache_folder, cache_sizes, clear_cache

    if clear or clear_part is not None:
        say(f"Freed {decimal(clear_cache(clear_part))} in {cache_folder()}")
        return
    sizes = cache_sizes()
    say(f"{cache_folder()}: {decimal(sum(sizes.values()))}")
    for part, size in sizes.items():
        say(f"  {part}: {decimal(size)}")


def parse_commands(
    functions: Mapping[str, Any], taken: Container[str]
) -> tuple[dict[str, Any], list[str]]:
    """Plugins' functions as commands by name, and a sentence on each that cannot be one."""
    from synthcore.registry.discovery import explain

    commands, problems = {}, []
    for name, function in functions.items():
        title = f"The command {name!r} of {getattr(function, '__module__', function)}"
        if name in taken:
            problems.append(f"{title} was left out: synthcore has a command of that name.")
            continue
        try:
            single = Typer(**STYLE)
            single.command(name)(function)
            commands[name] = get_command(single)
        except Exception as error:
            problems.append(f"{title} was left out: {explain(error)}")
    return commands, problems


def _core(context: Context) -> list[str]:
    """The names of the core's commands. A core command runs without the plugins' being added."""
    return list(getattr(context.find_root().command, "commands", ()))


def _show_component(one: dict[str, Any]) -> None:
    name, kind = one["name"], one["kind"]
    say(f"{name}: {kind}, from {one['distribution']}", one["summary"])
    if one["details"]:
        say(one["details"])
    if kind in _USES:
        say("", _USES[kind].format(name=name), "")
        return
    flag = "llm" if kind == "language-model" else kind.rpartition("-")[2]
    setting = f", and set an option with --set {name}.OPTION=VALUE" if one["options"] else ""
    say("", f"Use it with --{flag} {name}{setting}.")
    for option in one["options"]:
        default, *lines = ["required"] if option["required"] else _default(option["default"])
        say("", f"  {option['name']} ({_type(option['type'])}; {default})")
        say(*(f"      {line}" for line in (option["help"], *lines) if line))
    say("")


def _type(written: str) -> str:
    """A type as it is met in a recipe or on the command line, where there is no None or tuple."""
    for pattern, plain in _TYPES:
        written = re.sub(pattern, plain, written)
    return written.replace("'", "")


def _default(value: Any) -> list[str]:
    """A phrase, and for a text of several lines, those lines."""
    if value is None:
        return ["unset by default"]
    if isinstance(value, str) and "\n" in value:
        return ["default below", *(f"| {line}".rstrip() for line in value.split("\n"))]
    return [f"default {json.dumps(value, ensure_ascii=False)}"]
