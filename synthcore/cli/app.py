"""The commands, as typer parses them: the core's, and then those that plugins add."""

from collections.abc import Mapping
from typing import Any

import typer
from typer.core import TyperGroup

from synthcore.cli import datasets, manage, models, run
from synthcore.cli.terminal import complain

_STYLE: dict[str, Any] = {
    "add_completion": False,
    "pretty_exceptions_enable": False,
    "rich_markup_mode": None,
}


class _Commands(TyperGroup):
    """Loads the plugins' commands only for --help, or for a name that the core does not have."""

    _complete = False

    def list_commands(self, ctx: Any) -> list[str]:
        self._add_plugins()
        return super().list_commands(ctx)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in self.commands:
            self._add_plugins()
        return super().get_command(ctx, cmd_name)

    def _add_plugins(self) -> None:
        from synthcore.registry.catalog import catalog

        if self._complete:
            return
        self._complete = True
        added, problems = parse_commands(catalog().commands)
        self.commands.update(added)
        for problem in (*catalog().broken, *problems):
            complain(str(problem))


def parse_commands(functions: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Plugins' functions as commands by name, and a sentence on each that cannot be one."""
    from synthcore.registry.discovery import explain

    taken = {
        own.name or getattr(own.callback, "__name__", "").replace("_", "-")
        for own in app.registered_commands
    }
    commands, problems = {}, []
    for name, function in functions.items():
        title = f"The command {name!r} of {getattr(function, '__module__', function)}"
        if name in taken:
            problems.append(f"{title} was left out: synthcore has a command of that name.")
            continue
        try:
            single = typer.Typer(**_STYLE)
            single.command(name)(function)
            commands[name] = typer.main.get_command(single)
        except Exception as error:
            problems.append(f"{title} was left out: {explain(error)}")
    return commands, problems


app = typer.Typer(
    cls=_Commands,
    help="Balance labelled texts, train a classifier, and learn whether synthetic data helped.",
    no_args_is_help=True,
    **_STYLE,
)
app.command()(datasets.inspect)
app.command()(run.run)
app.command()(datasets.balance)
app.command()(models.predict)
app.command()(datasets.audit)
app.command()(manage.recipes)
app.command()(manage.plugins)
app.command()(manage.new_plugin)
app.command()(manage.cache)
