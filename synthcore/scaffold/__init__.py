"""Writing a new plugin's folder from templates."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from jinja2 import Environment, PackageLoader, StrictUndefined

from synthcore.contracts import KINDS, PLUGIN_API, PluginError, suggest
from synthcore.scaffold.names import Names

__all__ = ["write_plugin"]


def write_plugin(name: str, kind: str, parent: Path) -> Path:
    """Write the folder synthcore-NAME into `parent`, whole or not at all, and return its path."""
    if kind not in KINDS:
        raise PluginError(f"There is no kind {kind!r}. {suggest(kind, KINDS)}")
    names = Names(name, kind)
    names.check_form()
    folder = parent / names.distribution
    if os.path.lexists(folder):
        raise PluginError(f"{folder} already exists. Choose another name, or move it away.")
    names.check_free()
    try:
        with TemporaryDirectory(prefix=".synthcore-", dir=parent) as scratch:
            staged = Path(scratch, folder.name)
            for path, text in _files(names).items():
                (staged / path).parent.mkdir(parents=True, exist_ok=True)
                (staged / path).write_text(text, encoding="utf-8")
            # This fails, and replaces nothing, if another process has written there meanwhile.
            staged.rename(folder)
    except OSError as error:
        raise PluginError(
            f"Cannot write {folder}: {error.strerror}. Run the command in another folder."
        ) from error
    return folder


def _files(names: Names) -> dict[str, str]:
    templates = Environment(
        loader=PackageLoader(__name__),
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    sources = {
        ".gitignore": "gitignore",
        "README.md": "README.md",
        "pyproject.toml": "pyproject.toml",
        f"{names.package}/__init__.py": "init.py",
        f"{names.package}/{names.module}.py": f"components/{names.module}.py",
        "tests/test_conformance.py": "test_conformance.py",
        f"tests/test_{names.module}.py": f"tests/{names.module}.py",
    }
    return {
        path: templates.get_template(f"{source}.jinja").render(plugin=names, api=PLUGIN_API)
        for path, source in sources.items()
    }
