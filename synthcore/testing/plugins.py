"""Checks of a plugin's module and of its hooks. The plugin need not be installed."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import EntryPoint
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from synthcore.contracts import DataError, Effort, InputFile, Profile, Proposal
from synthcore.recipe.efforts import BUDGETS, budget, checked_offer
from synthcore.recipe.settings import Data
from synthcore.registry.catalog import Catalog, catalog
from synthcore.registry.discovery import GROUP, Entry, Plugin, discover
from synthcore.testing.failures import ConformanceError, explain, require

_PROFILES = (
    Profile(sizes=(500, 25, 25), characters=50_000),
    Profile(sizes=(1, 1), characters=4),
    Profile(sizes=(900_000, 3_000), characters=10**9, pool=100_000),
    Profile(sizes=(400, 100), characters=40_000, english=False),
    Profile(sizes=(3,) * 500, rows=1_000, characters=90_000, tagged=True),
)
_PLAIN_FILES = {
    "plain.csv": b"text,label\nThe meal was cold,food\nWe left late,time\n",
    "plain.jsonl": b'{"text": "The meal was cold", "label": "food"}\n',
}
_ODD_CONTENTS = (b"\n", b"\x00\xff\xfe\x01" * 20, b"[1, 2]", b"one line")


def announced(module: str) -> list[Entry]:
    """Return the components that a module's hooks announce, each with `kind`, `name` and `cls`.

    It raises if synthcore would not load the plugin, or would find nothing in it.
    """
    return _loaded(module).entries


@contextmanager
def installed(module: str) -> Iterator[None]:
    """Within the block, this process sees the plugin as if it were installed."""
    added, known = _loaded(module), catalog()
    if any(one.module is added.plugins[0].module for one in known.plugins):
        yield
        return
    both = Catalog(known.plugins + added.plugins, known.entries + added.entries, [*known.broken])
    with patch.dict(vars(known), vars(both), clear=True):
        yield


def check_search(module: str) -> list[Proposal]:
    """Raise unless `synthcore_search` gives usable, repeatable answers on many shapes of data.

    Returns its proposals for a small English data set, at each effort in turn.
    """
    [plugin] = _loaded(module).plugins
    small_english: list[Proposal] = []
    affordable: dict[str, bool] = {}
    with installed(module), _check(f"The plugin {module}", "search"):
        require(plugin.hooks["synthcore_search"], "It has no hook synthcore_search.")
        for effort, profile in product(BUDGETS, _PROFILES):
            first, second = _offers(plugin, effort, profile), _offers(plugin, effort, profile)
            require(
                first == second,
                "Two calls with equal arguments differ. Use no clock, randomness or state, so "
                "that a seed repeats a run.",
            )
            for offer in first:
                usable = checked_offer(offer, plugin)
                if isinstance(offer, Proposal):
                    title = f"the {offer.kind} {offer.name!r}"
                    require(usable, f"It proposes {title}, which no plugin announces.")
                    is_affordable = offer.role != "trial" or offer.seconds <= budget(
                        effort, profile
                    )
                    affordable[title] = affordable.get(title) or is_affordable
                    if profile is _PROFILES[0]:
                        small_english.append(offer)
        for title, is_affordable in affordable.items():
            require(
                is_affordable, f"No effort could ever pay for {title}. Give `seconds` for one fit."
            )
    return small_english


def _offers(plugin: Plugin, effort: Effort, profile: Profile) -> list[object]:
    answers = plugin.call("synthcore_search", effort=effort, profile=profile)
    return [offer for answer in answers for offer in answer]


def check_commands(module: str) -> list[str]:
    """Raise unless each of the plugin's commands can be run and has help. Returns their names."""
    from synthcore.cli.app import core_command_names, parse_commands

    plugin = _loaded(module)
    commands, problems = parse_commands(plugin.commands, core_command_names())
    with _check(f"The plugin {module}", "commands"):
        require(not problems, " ".join(problems))
        require(commands, "It announces no command. Return {name: function} from the hook.")
        for name, command in commands.items():
            require(command.help, f"The command {name!r} has no docstring for --help to show.")
    return list(commands)


def check_reader(reader: type, sample: str | os.PathLike[str]) -> list[dict[str, Any]]:
    """Raise unless the reader takes this file, and leaves others alone. Returns the file's rows."""
    from synthcore.data.io.reading import read_table

    verdicts: list[bool | Exception] = []

    class Watched(reader):  # type: ignore[misc]
        def recognises(self, file: InputFile) -> bool:
            try:
                verdicts.append(bool(super().recognises(file)))
            except DataError:
                raise
            except Exception as error:
                verdicts.append(error)
            return verdicts[-1] is True

    def claims(path: Path) -> bool:
        verdicts.clear()
        with suppress(DataError):
            read_table(path, Data())
        for error in (one for one in verdicts if isinstance(one, Exception)):
            require(
                False, f"recognises must not raise on a file like {path.name}. {explain(error)}"
            )
        return any(verdicts)

    subject = f"The reader {reader.__name__}"
    with _check(subject, "declarations"):
        for name in ("title", "recognises", "read"):
            require(hasattr(reader(), name), f"It lacks `{name}`.")
    with patch.dict(catalog().readers, {"checked": Watched}, clear=True):
        with _check(subject, "recognising"), TemporaryDirectory() as scratch:
            require(claims(Path(sample)), f"It does not recognise its sample, {sample}.")
            odd = {f"odd-{i}{Path(sample).suffix}": data for i, data in enumerate(_ODD_CONTENTS)}
            for name, content in (_PLAIN_FILES | odd).items():
                (path := Path(scratch, name)).write_bytes(content)
                require(
                    not claims(path) or name in odd,
                    f"It claims {name}, an ordinary table, and so would take over users' files. "
                    "Look for something that only this format has.",
                )
        with _check(subject, "reading"):
            first, second = (read_table(sample, Data()).frame for _ in range(2))
            require(first.equals(second), "Two readings differ. Keep nothing on the class.")
    return [{str(key): cell for key, cell in row.items()} for row in first.to_dict("records")]


def check_light_import(module: str) -> None:
    """Raise if loading the plugin, in a new process, imports a library that is slow to import."""
    announced(module)
    probe = subprocess.run(
        [sys.executable, "-P", Path(__file__).with_name("import_probe.py"), module],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
    )
    if probe.returncode:
        finding = (
            f"Loading it imports {probe.stderr.strip().splitlines()[-1]}. Every command loads "
            "every plugin, so move that import into the method that needs it."
        )
        raise ConformanceError(f"The plugin {module}", {"light-import": finding})


def _loaded(module: str) -> Catalog:
    """Return a catalog that holds only this plugin. Raises if it does not load."""
    loaded = Catalog(*discover([EntryPoint(module, module, GROUP)]))
    # Asking for what is not a component calls its hook, which may add to `broken`.
    offered = any([loaded.entries, loaded.readers, loaded.commands, *loaded.extensions().values()])
    with _check(f"The plugin {module}", "loading"):
        require(not loaded.broken, " ".join(one.reason for one in loaded.broken))
        require(
            offered or loaded.plugins[0].hooks["synthcore_search"],
            "No hook announces a component. Return them as {name: class} from a @hookimpl.",
        )
    return loaded


@contextmanager
def _check(subject: str, name: str) -> Iterator[None]:
    """Report any error in the block as the failure of one check."""
    try:
        yield
    except Exception as error:
        raise ConformanceError(subject, {name: explain(error)}) from error
