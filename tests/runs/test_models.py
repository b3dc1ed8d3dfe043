import json
import pickle
import shutil
import threading

import pytest
from attrs import evolve, frozen

import synthcore
from synthcore.contracts import Completion, DataError, RecipeError


@pytest.fixture(scope="module")
def saved(make_rows, tmp_path_factory):
    frame, folder = make_rows({"a": 40, "b": 15}), tmp_path_factory.mktemp("saved") / "run"
    run = synthcore.run(frame, effort="quick", generator="eda", encoder="tfidf+tfidf")
    run.save(folder)
    return folder, run.model, frame.text


def test_a_loaded_model_gives_the_same_probabilities_and_holds_no_pickle(saved):
    folder, model, texts = saved
    assert (synthcore.load(folder).predict_proba(texts) == model.predict_proba(texts)).all()
    assert {path.suffix for path in (folder / "model").rglob("*.*")} == {".json", ".npz"}
    assert list(model.predict([]).columns) == ["text", "prediction", "p_a", "p_b"]


def test_a_model_can_be_pickled_even_if_a_fitted_component_cannot(saved):
    _, model, texts = saved

    class Locked:
        lock, save = threading.Lock(), model.pipeline.classifier.save

    awkward = evolve(model, pipeline=evolve(model.pipeline, classifier=Locked()))
    copy = pickle.loads(pickle.dumps(awkward))
    assert (copy.predict_proba(texts) == model.predict_proba(texts)).all()


@pytest.mark.parametrize("name", ["model.json", "columns.npz", "classifier/weights.npz"])
def test_a_damaged_model_is_refused(saved, tmp_path, name):
    copy = shutil.copytree(saved[0] / "model", tmp_path / "model")
    (copy / name).write_bytes((copy / name).read_bytes()[:-40])
    with pytest.raises(DataError, match="damaged"):
        synthcore.load(copy)


def test_a_model_from_a_newer_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(DataError, match="Upgrade"):
        synthcore.load(tmp_path)


def test_a_saved_model_sends_no_text_to_a_hosted_model_that_the_user_did_not_name(
    make_rows, tmp_path
):
    prompts = []

    @frozen
    class Remote:
        def complete(self, request):
            prompts.append(request.prompt)
            return Completion("Price")

    step = {"name": "annotate", "reasons": ["Price"], "derive_opposites": False}
    choices = {"effort": "quick", "generators": [], "remedies": ["weights"]}
    synthcore.run(make_rows({"a": 9, "b": 6}), step=step, llm=Remote(), **choices).save(
        tmp_path / "r"
    )
    with pytest.raises(RecipeError, match="--llm remote"):
        synthcore.load(tmp_path / "r")
    synthcore.load(tmp_path / "r", llm="remote").predict(["a new text"])
    assert "a new text" in prompts[-1]


def test_every_shape_of_input_gives_the_same_probabilities(saved):
    _, model, texts = saved
    frame = texts.to_frame()
    for shape in (
        frame,
        frame.to_numpy(),
        frame.to_dict("list"),
        frame.to_dict("records"),
        iter(texts),
    ):
        assert (model.predict_proba(shape) == model.predict_proba(list(texts))).all()
    with pytest.raises(DataError, match="put it in a list"):
        model.predict("one bare text")
