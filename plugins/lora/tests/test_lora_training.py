import json
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from attrs import evolve
from safetensors.torch import load_file
from sklearn.metrics import f1_score
from synthcore_lora import Lora, forward
from synthcore_lora.objective import macro_f1

from synthcore.contracts import Context, DataError, RecipeError


def probabilities(options, train, texts, seed=0):
    fitted = options.fit(train, None, Context(rng=np.random.default_rng(seed)))
    return fitted.predict_proba(texts, Context())


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("distilbert", {}),
        ("distilbert", {"method": "full", "frozen_share": 0.0}),
        ("roberta", {"precision": "bf16"}),
        ("electra", {}),
        ("electra", {"precision": "bf16"}),
        ("albert", {}),
        ("deberta-v2", {}),
        ("mpnet", {}),
    ],
)
def test_learns(tiny, reviews, kind, options):
    test = reviews(30, seed=1)
    found = probabilities(tiny(kind, epochs=6, **options), reviews(), test.inputs)
    assert (found.argmax(axis=1) == test.labels).mean() > 0.9
    np.testing.assert_allclose(found.sum(axis=1), 1)


@pytest.mark.parametrize("favoured", [0, 1])
def test_weights_decide_between_contradicting_rows(tiny, reviews, favoured):
    labels = np.arange(64) % 2
    weights = np.where(labels == favoured, 1.8, 0.2)
    train = evolve(reviews(64), inputs=("the trip",) * 64, labels=labels, weights=weights)
    found = probabilities(tiny(epochs=8), train, ["the trip"])
    assert found[0, favoured] == pytest.approx(0.9, abs=0.08)


def test_the_seed_alone_decides_and_global_randomness_is_untouched(tiny, reviews):
    options, train = tiny(epochs=1, dropout=0.1), reviews()
    state = torch.get_rng_state()
    first, again, other = (probabilities(options, train, train.inputs, seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert torch.equal(state, torch.get_rng_state())


def test_dividing_a_batch_to_save_memory_changes_nothing(tiny, reviews, monkeypatch):
    options, train = tiny(epochs=1), reviews(48)
    whole = probabilities(options, train, train.inputs)
    monkeypatch.setattr(forward, "TOKENS_PER_PASS", 30)
    np.testing.assert_allclose(probabilities(options, train, train.inputs), whole, atol=1e-4)


def test_stops_early_and_keeps_the_best_epoch(tiny, reviews, recording, records):
    held_out = reviews(30, seed=1)
    contrary = evolve(held_out, labels=(held_out.labels + 1) % 3)
    fitted = tiny(epochs=12, patience=2).fit(reviews(), contrary, recording)
    scores = records["validation_soft_f1"]
    assert len(records["loss"]) == len(scores) == records["best_epoch"] + 2 < 12
    kept = torch.tensor(fitted.predict_proba(contrary.inputs, Context()))
    assert macro_f1(kept, torch.tensor(contrary.labels)) == pytest.approx(max(scores), abs=1e-4)
    assert max(scores) > scores[-1] + 0.01
    assert json.loads(json.dumps(records)) == records


def test_progress_reaches_its_total(tiny, reviews):
    left = {}

    @contextmanager
    def progress(description, total):
        left[description] = total
        yield lambda steps: left.update({description: left[description] - steps})

    context = Context(progress=progress)
    tiny(epochs=2).fit(reviews(20), reviews(7), context).predict_proba(["a", "a", "was"], context)
    assert left == {"Fine-tuning": 0, "Classifying": 0}


@pytest.mark.parametrize(
    ("options", "changed"),
    [
        ({"modules": ("q_lin",)}, lambda name: "q_lin.weight" in name and ".0." not in name),
        ({"method": "full"}, lambda name: "layer.1." in name or "layer.2." in name),
    ],
)
def test_only_the_chosen_weights_change(tiny, reviews, tmp_path, options, changed):
    classifier = tiny(epochs=1, frozen_share=0.4, precision="bf16", **options)
    classifier.fit(reviews(), None, Context()).save(tmp_path)
    after = load_file(tmp_path / "model.safetensors")
    for name, before in load_file(f"{classifier.model}/model.safetensors").items():
        if not name.endswith("k_lin.bias"):  # Softmax cancels it, so its gradient is only noise.
            assert torch.equal(before, after[f"distilbert.{name}"]) != changed(name), name


def test_the_extra_target_is_learned_and_prediction_does_without(tiny, reviews, recording, records):
    train = reviews()
    reasons = tuple({0: "late", 1: "", 2: "kind"}[label] for label in train.labels)
    train = evolve(train, extras={"reason": reasons})
    fitted = tiny(extra_target="reason", epochs=8).fit(train, reviews(9), recording)
    assert records["extra_loss"][-1] < records["extra_loss"][0] / 2
    found = fitted.predict_proba(train.inputs, Context())
    assert found.shape == (len(train), 3)
    assert (found.argmax(axis=1) == train.labels).mean() > 0.9


@pytest.mark.parametrize(
    ("extras", "error", "message"),
    [
        ({"reasons": ("a", "b", "c")}, RecipeError, "Did you mean 'reasons'"),
        ({"reason": ("a", " ", "")}, DataError, "fewer than two"),
    ],
)
def test_an_unusable_extra_target_is_refused(tiny, reviews, extras, error, message):
    with pytest.raises(error, match=message):
        tiny(extra_target="reason").fit(evolve(reviews(3), extras=extras), None, Context())


def test_divergence_is_an_error_rather_than_a_model(tiny, reviews):
    with pytest.raises(RecipeError, match="Lower learning_rate"):
        tiny(alpha=10**38, learning_rate=1.0).fit(reviews(), None, Context())


@pytest.mark.parametrize("kind", ["distilbert", "roberta", "electra", "mpnet"])
def test_awkward_texts_do_not_affect_their_neighbours(tiny, reviews, recording, records, kind):
    texts = ("", "👎🏽", "awful " * 500, "[PAD] was [SEP]", "lovely trip", "lovely trip")
    fitted = tiny(kind, epochs=1).fit(evolve(reviews(6), inputs=texts), None, recording)
    assert records["rows_at_max_length"] == 1
    alone = np.vstack([fitted.predict_proba([text], Context()) for text in texts])
    np.testing.assert_allclose(fitted.predict_proba(texts, Context()), alone, atol=1e-6)
    assert fitted.predict_proba([], Context()).shape == (0, 3)


@pytest.mark.parametrize("kind", ["distilbert", "electra"])
def test_a_long_text_is_learned_and_read_whole_up_to_the_limit(tiny, reviews, kind):
    def late(rows):
        return evolve(rows, inputs=tuple("the " * 15 + text.split()[0] for text in rows.inputs))

    test, beyond = late(reviews(30, seed=1)), ["the " * 18 + cue for cue in ("awful", "lovely")]
    options = tiny(kind, max_length=8, max_pieces=3, epochs=8)
    found = probabilities(options, late(reviews()), [*beyond, *test.inputs])
    np.testing.assert_array_equal(found[0], found[1])
    assert (found[2:].argmax(axis=1) == test.labels).mean() > 0.9


def test_each_tag_gets_its_own_probability(tiny, tagged, recording, records):
    test = tagged(40, seed=1)
    found = tiny(epochs=8).fit(tagged(), test, recording).predict_proba(test.inputs, Context())
    assert {0, 2} <= set(test.labels.sum(axis=1))
    assert ((found > 0.5) == test.labels).mean() > 0.95
    kept = records["validation_macro_f1"][records["best_epoch"] - 1]
    assert kept == pytest.approx(f1_score(test.labels, found > 0.5, average="macro"))


@pytest.mark.parametrize(("tag_weights", "share"), [(None, 0.2), (np.array([4.0, 1, 1]), 0.5)])
def test_weights_decide_a_tags_probability(tiny, tagged, tag_weights, share):
    labels = np.tile([[1, 1, 0], [0, 1, 0]], (32, 1))
    weights = np.where(labels[:, 0], 0.4, 1.6)
    train = evolve(tagged(64), inputs=("the trip",) * 64, labels=labels, weights=weights)
    found = probabilities(tiny(), evolve(train, tag_weights=tag_weights), ["the trip"])
    assert found[0] == pytest.approx([share, 1, 0], abs=0.08)


def test_fewer_rows_get_more_epochs():
    planned = [Lora().planned_epochs(rows) for rows in (10, 1000, 100_000)]
    assert planned[0] > planned[1] > planned[2] > 1
    assert Lora().planned_epochs(1000, multilabel=True) > planned[1]
    assert Lora(epochs=1).planned_epochs(10) == 1


def test_macro_f1_ignores_classes_that_the_rows_lack():
    votes = torch.tensor([[1, 0, 0], [1, 0, 0], [0, 1, 0], [0, 1, 0]])
    assert macro_f1(votes, torch.tensor([0, 0, 0, 1])) == pytest.approx((4 / 5 + 2 / 3) / 2)
