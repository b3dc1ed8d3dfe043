import json
import subprocess
import sys

import numpy as np
import pytest
from attrs import evolve
from synthcore_gan import MLP

from synthcore.contracts import Context, DataError, Examples, RecipeError

QUICK = MLP(units=(16,), learning_rate=0.01, epochs=15)
PROBES = [[1.0, 1.0], [1.0, -1.0], [0.1, 0.2]]


def examples(vectors, labels, weights=None):
    weights = np.ones(len(labels)) if weights is None else weights / np.mean(weights)
    return Examples(vectors, labels, weights, ("no", "yes"))


def exclusive_or(seed, scale=1.0):
    vectors = np.random.default_rng(seed).normal(size=(200, 2))
    return examples((vectors + 5) * scale, (vectors.prod(axis=1) > 0).astype(int))


def probabilities(model):
    return model.predict_proba(np.array(PROBES) + 5, Context())


@pytest.mark.parametrize("scale", [0.001, 1000])
def test_defaults_learn_what_no_line_can_at_any_scale(scale):
    model = MLP().fit(exclusive_or(0, scale), exclusive_or(1, scale), Context())
    test = exclusive_or(2, scale)
    assert np.mean(model.predict_proba(test.inputs, Context()).argmax(1) == test.labels) > 0.9


def test_weights_count_in_training_and_validation():
    labels = np.repeat([0, 1], [150, 50])
    rows = examples(np.ones((200, 2)), labels, 1 + 11 * labels)
    model = QUICK.fit(rows, rows, Context())
    assert model.predict_proba(np.ones((1, 2)), Context())[0, 1] == pytest.approx(0.8, abs=0.03)


def test_stops_early_and_keeps_the_best_epoch():
    records, contrary = {}, evolve(exclusive_or(1), labels=1 - exclusive_or(1).labels)
    model = evolve(QUICK, patience=3).fit(
        exclusive_or(0), contrary, Context(record=records.__setitem__)
    )
    best_epoch = int(np.argmin(records["val_loss"])) + 1
    assert len(records["loss"]) == best_epoch + 3
    shorter = evolve(QUICK, epochs=best_epoch)
    same, other = (
        shorter.fit(exclusive_or(0), None, Context(rng=np.random.default_rng(seed)))
        for seed in (0, 1)
    )
    assert np.array_equal(probabilities(model), probabilities(same))
    assert not np.allclose(probabilities(model), probabilities(other))


def test_reloads_in_a_new_process(tmp_path):
    model = QUICK.fit(exclusive_or(0), None, Context())
    model.save(tmp_path)
    script = f"""
import pathlib, sys
from synthcore_gan import MLP
assert not {{"torch", "numpy", "sklearn"}} & set(sys.modules), "importing the plugin must be light"
import numpy
model = {QUICK!r}.load(pathlib.Path(sys.argv[1]))
print(model.predict_proba(numpy.array({PROBES}) + 5, None).tolist())
"""
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path])
    np.testing.assert_allclose(json.loads(printed), probabilities(model), atol=1e-6)


def test_a_file_that_does_not_fit_is_refused(tmp_path):
    QUICK.fit(exclusive_or(0), None, Context()).save(tmp_path)
    with pytest.raises(DataError, match="not an MLP with these options"):
        MLP().load(tmp_path)
    file = tmp_path / "mlp.safetensors"
    file.write_bytes(file.read_bytes().replace(b'"format_version":"1"', b'"format_version":"2"'))
    with pytest.raises(DataError, match="another version"):
        QUICK.load(tmp_path)
    file.write_bytes(b"cut off")
    with pytest.raises(DataError, match="train again"):
        QUICK.load(tmp_path)


def test_divergence_is_reported():
    with pytest.raises(RecipeError, match="Lower learning_rate"):
        MLP(learning_rate=1e20).fit(exclusive_or(0), None, Context())
