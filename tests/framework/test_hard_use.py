"""Each mishap gets the right result or a quick, clear error, and loses nothing."""

import gzip
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pandas as pd
import pytest

import synthcore
from synthcore.data.io.outputs import Output

resource = pytest.importorskip("resource")

RECIPE = 'effort = "quick"\ngenerators = []\naugmenters = []\nremedies = ["weights"]\n'
RUN = ["run", "in.csv", "--recipe", "light.toml", "--set", "evaluation.folds=3"]
BALANCE = ["balance", "in.csv", "--generator", "duplicate"]
# Root may write anywhere, unless it gives up that right.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override"] * (os.getuid() == 0)


@pytest.fixture(scope="module")
def model(make_rows, tmp_path_factory):
    choices = {"effort": "quick", "generators": [], "remedies": ["weights"]}
    folder = tmp_path_factory.mktemp("model") / "run"
    synthcore.run(make_rows({"a": 20, "b": 10}), **choices).save(folder)
    return folder


@pytest.fixture(autouse=True)
def inputs(cli, make_rows):
    make_rows({"a": 40, "b": 15}).to_csv("in.csv", index=False)
    Path("light.toml").write_text(RECIPE)


def made():
    return sorted({path.name for path in Path().iterdir()} - {"in.csv", "light.toml"})


def refusal(outcome):
    code, _, err = outcome
    assert code == 2
    assert err.splitlines()[-1].startswith("Error: ")
    assert "Traceback" not in err
    return err.splitlines()[-1]


@contextmanager
def full_disk():
    """No file can grow past 1 kB until the block ends, or what it is given is called."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000, limits[1]))
    try:
        yield lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("name", ["out.csv", "out.jsonl.gz", "out.parquet", "out.xlsx"])
def test_a_full_disk_leaves_the_earlier_output(cli, model, name):
    Path(name).write_text("earlier")
    with full_disk():
        outcome = cli("predict", model, "in.csv", "-o", name, "--overwrite")
    assert "Make room" in refusal(outcome)
    assert (made(), Path(name).read_text()) == ([name], "earlier")


@pytest.mark.skipif(bool(UNPRIVILEGED) and not shutil.which("setpriv"), reason="runs as root")
def test_a_read_only_folder_is_refused_at_once_or_if_late_costs_no_run():
    command = [*UNPRIVILEGED, sys.executable, "-m", "synthcore", "run", "pipe", *RUN[2:]]
    command += ["-o", "runs/one"]
    Path("runs").mkdir()
    os.mkfifo("pipe")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        with Path("pipe").open("w") as pipe:  # It opens once the output has been checked.
            Path("runs").chmod(0o555)
            pipe.write(Path("in.csv").read_text())
        err = process.stderr.read()
    message = refusal((process.returncode, "", err))
    assert synthcore.load(re.search("the result is in (.*)", message)[1]).classes == ["a", "b"]
    # Nobody writes to the pipe now, so this ends only if it never gets as far as reading.
    early = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert "not a writable folder" in refusal((early.returncode, "", early.stderr))


KILLED_IN_THE_SECOND_BATCH = """
import os, signal
from synthcore.cli import main
from synthcore.model import model
from synthcore.model.prediction import Predictor

turns = iter([Predictor.predict, lambda *_: os.kill(os.getpid(), signal.SIGKILL)])
model.BATCH_ROWS, Predictor.predict = 16, lambda *arguments: next(turns)(*arguments)
main()
"""


def test_a_kill_leaves_the_earlier_output_and_the_next_write_clears_up(cli, model):
    Path("out.csv").write_text("earlier")
    arguments = ["predict", model, "in.csv", "-o", "out.csv", "--overwrite"]
    killed = subprocess.run([sys.executable, "-c", KILLED_IN_THE_SECOND_BATCH, *arguments])
    assert (killed.returncode, Path("out.csv").read_text()) == (-signal.SIGKILL, "earlier")
    assert made() != ["out.csv"]
    assert cli(*arguments)[0] == 0
    assert (made(), len(pd.read_csv("out.csv"))) == (["out.csv"], 55)


def test_two_commands_with_one_output_both_keep_their_work(cli, model):
    with Output(Path("out.csv")).staged() as staging:
        staging.write_text("the first")
        assert "Another command" in refusal(cli("predict", model, "in.csv", "-o", "out.csv"))
        message = refusal(cli(*BALANCE, "-o", "out.csv"))
    assert Path("out.csv").read_text() == "the first"
    assert len(pd.read_csv(re.search("the result is in (.*)", message)[1])) == 80


def test_two_runs_that_end_together_get_a_default_folder_each(cli):
    with Output(Path("synthcore-runs/in-1"), contents=["mine"]).staged() as staging:
        (staging / "mine").touch()
        code, out, _ = cli(*RUN, "--overwrite")
    assert (code, "in-2" in out) == (0, True)
    assert sorted(path.name for path in Path("synthcore-runs").iterdir()) == ["in-1", "in-2"]


def test_a_damaged_model_and_a_newer_one_are_refused(cli, model):
    copy = shutil.copytree(model / "model", Path("copy"))
    arguments = ["predict", copy, "in.csv", "-o", "out.csv"]
    weights = max(copy.rglob("*.npz"), key=lambda path: path.stat().st_size)
    weights.write_bytes(weights.read_bytes()[::-1])
    assert "damaged" in refusal(cli(*arguments))
    manifest = json.loads((copy / "model.json").read_text())
    (copy / "model.json").write_text(json.dumps(manifest | {"format": manifest["format"] + 1}))
    assert "Upgrade" in refusal(cli(*arguments))
    assert made() == ["copy"]


@pytest.mark.parametrize("listening", [False, True], ids=["closed", "silent"])
def test_an_unreachable_hub_is_tried_once(cli, monkeypatch, tmp_path, listening):
    pytest.importorskip("synthcore_huggingface")
    from huggingface_hub import constants, hf_hub_download

    from synthcore.neural import fetching

    cached = tmp_path / "hub" / "models--maker--cached"
    for name, text in {"refs/main": "0" * 40, f"snapshots/{'0' * 40}/config.json": "{}"}.items():
        (cached / name).parent.mkdir(parents=True)
        (cached / name).write_text(text)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listening:
            server.listen()
        hub = f"http://127.0.0.1:{server.getsockname()[1]}"
        for name, value in {
            "ENDPOINT": hub,
            "HUGGINGFACE_CO_URL_TEMPLATE": hub + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_ETAG_TIMEOUT": 0.2,
            "HF_HUB_OFFLINE": False,
        }.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("huggingface_hub.file_download._ETAG_RETRY_TIMEOUT", 0.2)
        monkeypatch.setattr("time.sleep", lambda _: pytest.fail("It waited to try again."))
        outcome = cli(*RUN, "--encoder", "sentence", "--set", "sentence.model=maker/model")
        with fetching("maker/cached"):
            assert Path(hf_hub_download("maker/cached", "config.json")).read_text() == "{}"
    assert "hf download maker/model" in refusal(outcome)


def workbook_with(sheet, name):
    openpyxl.Workbook().save("plain.xlsx")
    with ZipFile("plain.xlsx") as plain, ZipFile(name, "w", ZIP_DEFLATED) as archive:
        for part in plain.namelist():
            content = plain.read(part)
            archive.writestr(
                part, re.sub(rb"<sheetData.*sheetData>|<sheetData ?/>", sheet, content)
            )


@pytest.mark.parametrize("name", ["bomb.csv.gz", "bomb.zip", "bomb.xlsx", "nested.zip"])
def test_a_zip_bomb_is_refused_unread(cli, model, monkeypatch, name):
    monkeypatch.setattr("synthcore.data.io.sources.SMALL_ARCHIVE_BYTES", 100_000)
    rows = b"a,b\n" * 500_000
    Path("bomb.csv.gz").write_bytes(gzip.compress(rows))
    workbook_with(b"<sheetData>" + b"<row/>" * 500_000 + b"</sheetData>", "bomb.xlsx")
    with ZipFile("bomb.zip", "w", ZIP_DEFLATED) as flat, ZipFile("nested.zip", "w") as nested:
        flat.writestr("a.csv", rows)
        nested.write("bomb.xlsx")
    assert "zip bomb" in refusal(cli("inspect", name))
    assert "zip bomb" in refusal(cli("predict", model, name, "-o", "out.csv"))


def test_a_tiny_workbook_that_spans_a_vast_sheet_is_refused(cli):
    rows = (f'<row r="{i}"><c r="A{i}"><v>1</v></c></row>' for i in range(2, 20_000))
    far = '<row r="1"><c r="GAA1"><v>1</v></c></row>'
    workbook_with(f"<sheetData>{far}{''.join(rows)}</sheetData>".encode(), "vast.xlsx")
    assert "limit of 50,000,000 cells" in refusal(cli("inspect", "vast.xlsx"))


@pytest.mark.parametrize(
    ("name", "piece"),
    [("a.csv", "long "), ("a.csv", "a line\n"), ("a.csv", "well, then\n"), ("a.jsonl", "long ")],
)
def test_a_vast_cell_is_refused_and_never_taken_for_rows(cli, model, monkeypatch, name, piece):
    monkeypatch.setattr(synthcore.Model, "_stream", lambda *_: pytest.fail("It was accepted."))
    frame = pd.read_csv("in.csv")
    frame.loc[30, "text"] = piece * (8_000_000 // len(piece))
    if name == "a.csv":
        frame.to_csv(name, index=False)
    else:
        frame.to_json(name, orient="records", lines=True)
    assert "limit" in refusal(cli("predict", model, name, "-o", "out.csv"))
    assert made() == [name]
