"""What each format version stored must open in every later release. Never rewrite these files.

The models were trained on 21 rows of docs/examples/course-reviews.csv.
"""

import json
import tomllib
from pathlib import Path

import numpy as np
import pytest

import synthcore
from synthcore.model import storage
from synthcore.recipe import files as recipe_file

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["single", "blend"])
@pytest.mark.parametrize("version", range(1, storage.FORMAT + 1))
def test_a_saved_model_predicts_what_it_did(version, name):
    expected = json.loads((HERE / f"{version}/expected.json").read_text("utf-8"))[name]
    model = synthcore.load(HERE / f"{version}/{name}")
    assert model.classes == ["negative", "neutral", "positive"]
    np.testing.assert_allclose(model.predict_proba(list(expected)), [*expected.values()], atol=1e-5)


def holds(new, old):
    """Later releases may add options, but must keep every stored one."""
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items() if key != "format")
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("version", range(1, recipe_file.FORMAT + 1))
def test_a_saved_recipe_keeps_its_settings(version):
    path = HERE / f"{version}/recipe.toml"
    rewritten = synthcore.recipe_toml(synthcore.load_recipe(path))
    assert holds(tomllib.loads(rewritten), tomllib.loads(path.read_text("utf-8")))
