import pytest

from synthcore import registry
from synthcore.registry.catalog import LOCAL


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("mine", "  rounds (int; default 3)\n      How often to retrain."),
        ("eda", "  operations (list of swap, delete, replace, insert; unset by default)"),
        ("annotate", '  position (one of start, end; default "end")'),
        ("combined", "  encoders (list of Encoder; required)"),
        ("few-shot", "      | {examples}\n      |\n"),
        ("smote", "--augmenter smote, and set an option with --set smote.OPTION=VALUE."),
        ("duplicate", "Use it with --generator duplicate.\n"),
    ],
)
def test_options_are_shown_with_types_and_defaults(cli, name, line):
    assert line in cli("plugins", name)[1]


def test_every_component_and_option_is_explained():
    for one in [one for one in registry.describe() if one["distribution"] != LOCAL]:
        assert one["summary"], one["name"]
        for option in one["options"]:
            assert option["help"] and option["type"] != "Any", (one["name"], option["name"])


def test_help_lists_the_commands_for_authors(cli):
    commands = cli("--help")[1].partition("Commands:")[2].split()
    assert {"recipes", "plugins", "new-plugin"} <= set(commands)
