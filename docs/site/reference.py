"""A Sphinx extension that fills in the reference pages from the installed code.

A page asks for a part with a comment: `<!-- generated: commands -->`, `settings`, `components`, or
`api MODULE...`.
"""

import inspect
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from typing import Any

import attrs
from sphinx.application import Sphinx
from sphinx.errors import ExtensionError
from sphinx.pycode import ModuleAnalyzer
from typer.main import get_command

import synthcore
from synthcore import Recipe, registry
from synthcore.builtin.manage.plugins import describe_other_offers, readable_type
from synthcore.cli.app import app as command_line
from synthcore.registry.discovery import Entry
from synthcore.registry.options import options_of
from synthcore.registry.tabulating import describe_entry

_NOTICE = re.compile(r"^On the site .*\n", re.MULTILINE)
_LONGEST_DEFAULT_IN_A_TABLE = 60


def commands() -> Iterator[str]:
    """Describe each command, plugins' included, with its arguments and options."""
    group: Any = get_command(command_line)
    root = group.context_class(group, info_name="synthcore")
    for name in group.list_commands(root):
        command = group.get_command(root, name)
        context = command.context_class(command, info_name=name, parent=root)
        yield f"## {name}"
        yield _prose(inspect.cleandoc(command.help or ""))
        yield f"```text\nsynthcore {name} {' '.join(command.collect_usage_pieces(context))}\n```"
        records = filter(None, (one.get_help_record(context) for one in command.params))
        rows = [(f"`{flag.partition(' <')[0]}`", _prose(text)) for flag, text in records]
        yield _table(["Option", "Meaning"], rows)


def settings() -> Iterator[str]:
    """Describe the recipe's top-level settings, and then each of its tables."""
    tables = {one.name: one.annotation for one in options_of(Recipe) if attrs.has(one.annotation)}
    for name, cls in {"": Recipe, **tables}.items():
        yield f"## {name or 'Top level'}"
        yield _prose(inspect.getdoc(cls) or "")
        options = describe_entry(Entry("setting", name, cls, "synthcore"))["options"]
        if cls is Recipe:
            options = [option for option in options if option["name"] not in tables]
        yield from _options(cls, options, f"{name}." if name else "")


def components() -> Iterator[str]:
    """Describe every component and reader, grouped by kind."""
    if problems := registry.problems():
        raise ExtensionError(" ".join(problems))
    described = [(describe_entry(entry), entry.cls) for entry in registry.components()]
    readers = [one for one in describe_other_offers() if one["kind"] == "reader"]
    described += [(reader, object) for reader in readers]
    kind = None
    for one, cls in described:
        if one["kind"] != kind:
            kind = one["kind"]
            yield f"## {kind.replace('-', ' ').capitalize()}"
        yield f"### {one['name']}"
        yield _prose(f"{one['summary']} From `{one['distribution']}`.\n\n{one['details']}")
        yield from _options(cls, one["options"])


def api(*modules: str) -> Iterator[str]:
    """Have autodoc describe the public names of each module, each in one place only."""
    for name in modules:
        module = import_module(name)
        if len(modules) > 1:
            yield f"## {name}"
            yield _prose(inspect.getdoc(module) or "")
        lines = [f".. currentmodule:: {name}"]
        members = getattr(module, "__all__", None) or _defined_in(module)
        # Functions come first, since they are what most readers look for.
        for member in sorted(members, key=lambda member: not member.islower()):
            value = getattr(module, member)
            if name != "synthcore" and member in synthcore.__all__:
                continue
            if inspect.isclass(value):
                lines.append(f".. autoclass:: {member}\n   :members:\n   :undoc-members:")
            elif inspect.isroutine(value):
                lines.append(f".. autofunction:: {member}")
        yield "```{eval-rst}\n" + "\n\n".join(lines) + "\n```"


def _defined_in(module: Any) -> list[str]:
    return [
        name
        for name, value in vars(module).items()
        if not name.startswith("_") and getattr(value, "__module__", None) == module.__name__
    ]


def _options(cls: type, options: list[dict[str, Any]], prefix: str = "") -> Iterator[str]:
    """A table of options. Long defaults, such as prompts, follow it as blocks."""
    docstrings = _attribute_docstrings(cls)
    rows, blocks = [], []
    for option in options:
        name, value = f"`{prefix}{option['name']}`", option["default"]
        default = "required" if option["required"] else ""
        if value is not None:
            default = f"`{json.dumps(value, ensure_ascii=False)}`"
        if len(default) > _LONGEST_DEFAULT_IN_A_TABLE:
            text = value if isinstance(value, str) else default.strip("`")
            blocks.append(f"The default of {name}:\n\n````text\n{text}\n````")
            default = "below"
        meaning = option["help"] or docstrings.get(option["name"], "")
        rows.append((name, readable_type(option["type"]), default, _prose(meaning)))
    yield _table(["Option", "Type", "Default", "Meaning"], rows)
    yield from blocks


def _attribute_docstrings(cls: type) -> dict[str, str]:
    return {
        attribute: " ".join(lines)
        for base in reversed(cls.__mro__)
        if base.__module__.startswith("synthcore")
        for (owner, attribute), lines in (
            ModuleAnalyzer.for_module(base.__module__).find_attr_docs().items()
        )
        if owner == base.__name__
    }


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [
        "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in row) + " |"
        for row in rows
    ]
    heading = ["| " + " | ".join(header) + " |", "|---" * len(header) + "|"]
    return "\n".join(heading + lines) if lines else ""


def _prose(text: str) -> str:
    """Escape whatever Markdown would take for markup, outside `code`."""
    return re.sub(r"(`[^`]*`)|([<*_\[\\])", lambda found: found[1] or f"\\{found[2]}", text)


def fill_in(app: Sphinx, page: str, source: list[str]) -> None:
    parts: dict[str, Any] = {part.__name__: part for part in (commands, settings, components, api)}

    def generate(marker: re.Match[str]) -> str:
        name, *arguments = marker[1].split()
        return "\n\n".join(parts[name](*arguments))

    filled, count = re.subn(r"(?m)^<!-- generated: (.+) -->$", generate, source[0])
    if count:
        source[0] = _NOTICE.sub("", filled)


def setup(app: Sphinx) -> None:
    app.connect("source-read", fill_in)
