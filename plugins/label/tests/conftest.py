import random
from contextlib import ExitStack, closing

import pandas as pd
import pytest
from synthcore_label.session import Session

WORDS = {
    "billing": "invoice charge refund card price receipt fee payment",
    "login": "password account locked reset code username signin token",
}


def tickets(count, seed):
    rng = random.Random(seed)
    labels = ["login" if i % 4 == 0 else "billing" for i in range(count)]
    noise = ["".join(rng.choices("bdfgklmprstaeiou", k=6)) for _ in range(500)]
    texts = [" ".join(rng.sample(WORDS[own].split(), 3) + rng.sample(noise, 5)) for own in labels]
    return pd.DataFrame({"text": texts, "label": labels})


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SYNTHCORE_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def seeds():
    return tickets(24, 0)


@pytest.fixture
def truth():
    return tickets(200, 1)


@pytest.fixture
def start(seeds, truth, tmp_path):
    """Opens a session, by default on the seeds and the pool, and lets it finish training."""
    with ExitStack() as sessions:

        def start(data=(seeds,), pool=truth[["text"]], classes=None, wait=True, **choices):
            choices = {"effort": "quick"} | choices
            session = Session(data, pool, tmp_path / "out.csv", None, classes, choices)
            sessions.enter_context(closing(session))
            if wait:
                session.trainer.wait()
            return session

        yield start
