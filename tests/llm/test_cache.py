import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from synthcore.cache import cache_folder, cache_sizes, clear_cache
from synthcore.cli.cache import cache as cache_command
from synthcore.contracts import Completion, Request, ResourceError
from synthcore.llm import Limits, Runtime

ASKING_PROCESS = """
import os, sys
from attrs import frozen
from synthcore.contracts import Completion, Request
from synthcore.llm import Limits, Runtime

@frozen
class Signing:
    def complete(self, request):
        return Completion(f"{request.prompt}:{os.getpid()}")

print(flush=True)
sys.stdin.read()
with Runtime(Signing(), Limits()) as runtime:
    print(*(reply.text for reply in runtime.ask([Request(str(n)) for n in range(400)])))
"""


def ask(model, prompt="A private prompt"):
    with Runtime(model, Limits()) as runtime:
        return runtime.ask([Request(prompt)])[0]


def test_processes_that_start_together_agree_on_every_reply():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", ASKING_PROCESS]
    with subprocess.Popen(command, **pipes) as one, subprocess.Popen(command, **pipes) as other:
        for process in (one, other):
            process.stdout.readline()
        for process in (one, other):
            process.stdin.close()
        replies = one.stdout.read().split()
        assert other.stdout.read().split() == replies
    assert len(replies) == 400


def test_any_text_survives_and_prompts_are_not_kept(scripted, cache):
    model = scripted(lambda request: Completion("\0 'é' \ud83d 👎🏽"))
    assert ask(model) == ask(model) == Completion("\0 'é' \ud83d 👎🏽")
    assert len(model.calls) == 1
    assert not any(b"private" in file.read_bytes() for file in (cache / "replies").iterdir())


def test_a_damaged_cache_names_the_remedy_and_the_remedy_works(scripted, cache):
    model = scripted(lambda request: Completion("Hello"))
    ask(model)
    next((cache / "replies").glob("*.sqlite3")).write_text("Not a database. " * 50)
    with pytest.raises(ResourceError, match="synthcore cache --clear-part replies"):
        ask(model)
    clear_cache("replies")
    assert ask(model).text == "Hello"


def test_a_cache_that_cannot_be_written_stops_before_any_request(scripted, cache):
    cache.write_text("A file is in the way.")
    model = scripted(lambda request: Completion("Hello"))
    with pytest.raises(ResourceError, match="SYNTHCORE_CACHE"):
        ask(model)
    assert not model.calls


def test_the_command_shows_and_clears_every_part():
    for part, size in {"embeddings": 2000, "models": 3000}.items():
        (cache_folder() / part / "deep").mkdir(parents=True)
        (cache_folder() / part / "deep" / "file").write_bytes(bytes(size))
    app = typer.Typer()
    app.command()(cache_command)
    assert (
        CliRunner().invoke(app).stdout.endswith("5.0 kB\n  embeddings: 2.0 kB\n  models: 3.0 kB\n")
    )
    with pytest.raises(ResourceError, match="Did you mean 'models'"):
        clear_cache("../models")
    assert "Freed 3.0 kB" in CliRunner().invoke(app, ["--clear-part", "models"]).stdout
    assert "Freed 2.0 kB" in CliRunner().invoke(app, ["--clear"]).stdout
    assert cache_sizes() == {}


def test_a_folder_of_the_users_own_is_never_cleared(cache):
    cache.mkdir()
    (cache / "thesis.txt").write_text("Years of work")
    with pytest.raises(ResourceError, match="nothing was deleted"):
        clear_cache()
    assert (cache / "thesis.txt").exists()


def test_clearing_follows_no_link(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere" / "file").write_text("Mine")
    (cache_folder() / "link").symlink_to(tmp_path / "elsewhere")
    clear_cache()
    assert (cache_sizes(), (tmp_path / "elsewhere" / "file").read_text()) == ({}, "Mine")
