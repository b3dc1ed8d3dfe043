"""Short runs of t5-small and flan-t5-base."""

import numpy as np
import pandas as pd
from synthcore_backtranslate import BackTranslate

import synthcore
from synthcore.contracts import Context, Rows

GENERATOR = BackTranslate(forward="google-t5/t5-small", backward="google/flan-t5-base")
PRAISE = "@air Thanks for the quick answer! The new seats cost $30 and are very comfortable 😀"
ROWS = Rows((PRAISE, "Worst hotel I have ever stayed in."), ("good", "bad"))


def generate(quota, seed=0):
    return GENERATOR.generate(ROWS, quota, Context(rng=np.random.default_rng(seed)))


def test_samples_differ_and_keep_their_spans():
    kept = {draft.text for draft in generate({"good": 8}) if not draft.rejected}
    assert len(kept - {PRAISE}) >= 3
    assert all(text.startswith("@air ") and "$30" in text and text.endswith(" 😀") for text in kept)


def test_a_seed_repeats_whatever_ran_before():
    first, other, again = (generate({"good": 3}, seed) for seed in (1, 2, 1))
    assert first == again != other


def test_the_praise_that_t5_small_makes_of_a_bad_review_is_rejected():
    drafts = generate({"bad": 4})
    assert any(draft.rejected for draft in drafts)
    assert all(draft.rejected or "worst" in draft.text.lower() for draft in drafts)


def test_balance_gives_three_different_variants_of_one_text():
    complaints = [f"my bag number {number} is lost" for number in range(4)]
    data = pd.DataFrame({"text": [*complaints, PRAISE], "label": ["bad"] * 4 + ["good"]})
    new = synthcore.balance(data, generator=GENERATOR).query("origin == 'back-translate'")
    assert new["parent"].tolist() == [4, 4, 4]
    assert len({PRAISE, *new["text"]}) == 4
