import json
import re
from http.client import HTTPConnection
from pathlib import Path
from threading import Thread
from wsgiref.simple_server import make_server

import pandas as pd
import pytest
from attrs import frozen

import synthcore
from synthcore.contracts import DataError, RecipeError

ROOT = Path(__file__).parents[2]
TEXTS = ["Clear and well paced.", "A waste of money."]


def train(**choices):
    rows = pd.read_csv(ROOT / "docs" / "examples" / "course-reviews.csv").head(120)
    return synthcore.run(rows, effort="quick", generators=[], augmenters=[], **choices)


@pytest.fixture(scope="module")
def run():
    return train()


def test_the_command_writes_a_model_and_replaces_nothing_unasked(run, cli, tmp_path):
    run.save(tmp_path / "run")
    cli("export", "run", "-o", "shipped")
    pd.testing.assert_frame_equal(
        synthcore.load("shipped").predict(TEXTS), run.model.predict(TEXTS)
    )
    with pytest.raises(DataError, match="already exists"):
        synthcore.export("run", "shipped")
    synthcore.export("run", "shipped", overwrite=True)
    with pytest.raises(DataError, match="replace the input"):
        synthcore.export("shipped", "shipped", overwrite=True)
    with pytest.raises(DataError, match="other files"):
        synthcore.export("shipped", "run", overwrite=True)


@frozen
class Shout:
    def apply(self, texts, context):
        return [text.upper() for text in texts]


def test_a_part_that_would_be_missing_elsewhere_is_refused(tmp_path):
    with pytest.raises(RecipeError, match="step 'shout' needs its plugin"):
        synthcore.export(train(steps=[Shout()]).model, tmp_path / "shipped")
    assert not (tmp_path / "shipped").exists()


def test_the_documented_server_answers(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    synthcore.export(run.model, "shipped")
    page = (ROOT / "docs" / "shipping.md").read_text("utf-8").partition("## Serving")[2]
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], names := {})

    def post(body):
        with make_server("127.0.0.1", 0, names["app"]) as server:
            Thread(target=server.handle_request).start()
            connection = HTTPConnection("127.0.0.1", server.server_port)
            connection.request("POST", "/", body)
            with connection.getresponse() as answer:
                return answer.status, json.load(answer)

    status, rows = post(json.dumps(TEXTS))
    assert status == 200
    assert [row["prediction"] for row in rows] == run.model.predict(TEXTS)["prediction"].tolist()
    assert [post(body)[0] for body in ('"shipped/model.json"', "{", "[1]", "[]")] == [400] * 3 + [
        200
    ]
