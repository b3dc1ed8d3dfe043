"""The `plugins` command."""

import json
from typing import Annotated, Any

from typer import Argument

from synthcore.cli.options import Json
from synthcore.cli.terminal import complain, say, say_json, say_table


def plugins(
    name: Annotated[str | None, Argument(help="Show this component's options.")] = None,
    as_json: Json = False,
) -> None:
    """List the installed components, or describe one."""
    from synthcore import registry

    described = registry.describe(name)
    for problem in registry.problems():
        complain(problem)
    if as_json:
        say_json(described)
    elif name is None:
        columns = ["kind", "name", "distribution", "summary"]
        say_table(columns, [[one[column] for column in columns] for one in described])
    else:
        for one in described:
            _show_component(one)


def _show_component(one: dict[str, Any]) -> None:
    say(f"{one['name']}: {one['kind']}, from {one['distribution']}", one["summary"])
    if one["details"]:
        say(one["details"])
    for option in one["options"]:
        default = "required" if option["required"] else f"default {json.dumps(option['default'])}"
        say(
            "",
            f"  {option['name']} ({option['type']}; {default})",
            *filter(str.strip, [f"      {option['help']}"]),
        )
    say("")
