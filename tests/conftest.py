import random
import sys
from pathlib import Path

import pandas as pd
import pytest

from synthcore.cli import main
from synthcore.registry.catalog import catalog

ROOT = Path(__file__).parent.parent


@pytest.fixture(autouse=True)
def own_cache_and_catalog(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("SYNTHCORE_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setattr(catalog(), "entries", list(catalog().entries))


@pytest.fixture(scope="session")
def example():
    return ROOT / "docs" / "examples" / "course-reviews.csv"


@pytest.fixture
def reviews(example):
    return pd.read_csv(example)


@pytest.fixture(scope="session")
def public_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not here")
    return folder


@pytest.fixture(scope="session")
def wordnet():
    if not Path("/usr/share/wordnet/index.noun").exists():
        pytest.skip("WordNet is not installed")
    return "/usr/share/wordnet"


@pytest.fixture(scope="session")
def make_rows():
    """Made-up texts, in which `signal` of the words belong to the row's class."""

    def make(sizes, signal=0.35, seed=0, vocabulary=25):
        rng = random.Random(seed)

        def word(pool, size):
            return "".join(
                random.Random(f"{pool}{rng.randrange(size)}").choices("bdfgklmprstaeiou", k=6)
            )

        def text(label):
            return " ".join(
                word(label, vocabulary) if rng.random() < signal else word("", 200)
                for _ in range(9)
            )

        rows = [(text(label), label) for label, size in sizes.items() for _ in range(size)]
        rng.shuffle(rows)
        return pd.DataFrame(rows, columns=["text", "label"])

    return make


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Run a command in this process, in an empty folder; gives exit code, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def invoke(*arguments):
        monkeypatch.setattr(sys, "argv", ["synthcore", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return invoke
