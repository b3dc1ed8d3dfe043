import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from typer.main import get_command

import synthcore
from synthcore.cli.app import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("plugins/*/README.md")]


# The plugin tutorial's blocks are files of a package, and tests/authors follows it.
MANUAL = [page for page in PAGES if page.name != "plugin-tutorial.md"]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def each_page_with(language, among=MANUAL):
    pages = [page for page in among if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture
def in_a_clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    monkeypatch.chdir(tmp_path)


@each_page_with("python", [page for page in MANUAL if page.parent.name == "docs"])
def test_the_python_examples_run(page, in_a_clone, capsys):
    exec("\n".join(blocks(page, "python")), {"__name__": "example"})
    printed = capsys.readouterr().out
    assert printed and " nan" not in printed


@each_page_with("toml")
def test_the_recipes_load(page, in_a_clone):
    for recipe in blocks(page, "toml"):
        Path("recipe.toml").write_text(recipe)
        assert synthcore.load_recipe("recipe.toml") != synthcore.Recipe()


def test_the_tutorial_runs(in_a_clone):
    script = "".join(blocks(ROOT / "docs" / "tutorial.md", "sh"))
    program = f'synthcore() {{ "{sys.executable}" -m synthcore "$@"; }}\n'
    subprocess.run(["sh", "-ec", program + script], check=True)
    assert pd.read_csv("labelled.csv")["prediction"][:2].tolist() == ["negative", "positive"]
    assert pd.read_csv("balanced.csv")["label"].value_counts().nunique() == 1


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_command_that_is_shown_has_its_options(page):
    group = get_command(app)
    shown = "".join(blocks(page, "(?:sh|text)")).replace("\\\n", "")
    for name, rest in re.findall(r"(?m)^synthcore ([\w-]+)([^#\n]*)", shown):
        options = group.get_command(None, name).params
        known = {flag for one in options for flag in one.opts + one.secondary_opts}
        assert set(re.findall(r" (--?[a-z][\w-]*)", rest)) <= known


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", own).replace(" ", "-") for own in headings]
