"""The commands, as typer parses them."""

import typer

from synthcore.cli import datasets, models, run
from synthcore.cli.cache import cache
from synthcore.cli.new_plugin import new_plugin
from synthcore.cli.plugins import plugins
from synthcore.cli.recipes import recipes

app = typer.Typer(
    help="Balance labelled texts, train a classifier, and learn whether synthetic data helped.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(datasets.inspect)
app.command()(run.run)
app.command()(datasets.balance)
app.command()(models.predict)
app.command()(datasets.audit)
app.command()(recipes)
app.command()(plugins)
app.command()(new_plugin)
app.command()(cache)
