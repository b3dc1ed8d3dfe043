import numpy as np
import pytest
from attrs import evolve
from synthcore_huggingface import Finetuned

from synthcore.contracts import Context, RecipeError, Rows

NOUNS = ("crew", "flight", "seat", "meal")
ROWS = Rows(
    tuple(
        [f"the {noun} was {word}" for noun in NOUNS for word in ("bad", "awful")] * 5
        + [f"the {noun} was great https://t.co/x" for noun in NOUNS]
    ),
    ("sad",) * 40 + ("happy",) * 4,
)


@pytest.fixture(scope="module")
def options(tiny):
    folder = tiny("LlamaForCausalLM", initializer_range=0.1)
    return Finetuned(model=folder, epochs=40, learning_rate=0.01, max_tokens=12, precision="fp32")


@pytest.fixture(scope="module")
def writer(options):
    return options.fit(ROWS, Context())


def test_texts_follow_their_label_and_have_no_parent(writer):
    drafts = writer.generate(ROWS, {"happy": 20, "sad": 10}, Context())
    assert [draft.label for draft in drafts] == ["happy"] * 20 + ["sad"] * 10
    assert {draft.parent for draft in drafts} == {None}
    kept = [draft for draft in drafts if not draft.rejected]
    assert len(kept) >= 27
    assert all(draft.text.endswith("great") == (draft.label == "happy") for draft in kept)


def test_a_text_that_suits_another_label_is_rejected(writer):
    wild = evolve(writer, temperature=3.0, decoder=evolve(writer.decoder, top_p=1.0))
    drafts = wild.generate(ROWS, {"happy": 200}, Context())
    strays = [d for d in drafts if d.text.endswith(("was bad", "was awful"))]
    assert {draft.rejected for draft in drafts} >= {None, "off-label"}
    assert all(draft.rejected for draft in strays)
    unchecked = evolve(wild, check_label=False)
    assert "off-label" not in {
        d.rejected for d in unchecked.generate(ROWS, {"happy": 200}, Context())
    }


def test_the_seed_decides_and_no_fit_affects_the_next(options):
    def write(seed):
        quick = evolve(options, epochs=1)
        return quick.generate(ROWS, {"happy": 8}, Context(rng=np.random.default_rng(seed)))

    first, other, again = write(1), write(2), write(1)
    assert first == again != other


def test_a_long_text_is_learned_up_to_a_sentences_end(options):
    rows = Rows(("the crew was good . " + "very " * 50,) * 8, ("happy",) * 8)
    [draft] = evolve(options, epochs=40, temperature=0).generate(rows, {"happy": 1}, Context())
    assert (draft.text, draft.rejected) == ("the crew was good .", None)


def test_a_length_beyond_the_model_is_refused(options):
    with pytest.raises(RecipeError, match=r"finetuned\.max_tokens"):
        evolve(options, max_tokens=500).fit(ROWS, Context())


def test_a_masked_model_is_refused(bert):
    with pytest.raises(RecipeError, match="masked language model"):
        Finetuned(model=bert).fit(ROWS, Context())


def test_real_checkpoint_learns():
    recorded = {}
    context = Context(record=recorded.__setitem__)
    options = Finetuned(epochs=2, rows_per_label=4, train_batch_size=2, max_tokens=12)
    drafts = options.generate(ROWS, {"happy": 4}, context)
    losses = recorded["finetuned_loss"]
    assert losses[-1] < losses[0] / 2
    assert any(draft.text.startswith("the ") for draft in drafts)
