import random
import re
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from synthcore_nlpaug import NLPAug
from synthcore_nlpaug.generator import Action

import synthcore
from synthcore.contracts import Context, ResourceError, Rows
from synthcore.text import count_negations, exact_key

ACTIONS = get_args(Action)
PLAIN = "the customer found a big error in our luggage"


def variants(text, count, seed=0, earlier=(), **options):
    context = Context(rng=np.random.default_rng(seed), earlier=tuple(earlier))
    return NLPAug(**options).generate(Rows((text,), ("a",)), {"a": count}, context)


def kept(text, count, **options):
    texts = [draft.text for draft in variants(text, count, **options) if not draft.rejected]
    assert texts
    return texts


@pytest.mark.parametrize("rate", [0.1, 1.0])
@pytest.mark.parametrize("action", ACTIONS)
def test_protected_spans_spacing_and_negations_survive(action, rate):
    text = f"@shop I don't pay $3.50,  not {PLAIN} 👎🏽\t#NeverAgain\nhttps://t.co/aB3 "
    shape = r"@shop (I )?don't (\w+ )?\$3\.50,  not .* ?👎🏽\t#NeverAgain\nhttps://t\.co/aB3 "
    for variant in kept(text, 10, actions=(action,), rate=rate):
        assert variant != text
        assert re.fullmatch(shape, variant)
        assert count_negations(variant) == 2


@pytest.mark.parametrize("action", ACTIONS)
def test_odd_rows_are_counted_and_labels_stay_with_their_texts(action):
    texts = (PLAIN, "!!!", "👎🏽", "", "好的", "Привет, большой мир", "one")
    labels = tuple("abcdefg")
    quota = dict.fromkeys(labels, 1)
    drafts = NLPAug(actions=(action,)).generate(Rows(texts, labels), quota, Context())
    assert [(draft.parent, draft.label) for draft in drafts] == list(enumerate(labels))
    assert [draft.rejected for draft in drafts[:5]] == [None, *["nothing to edit"] * 4]


def test_variants_differ_from_each_other_and_from_earlier_rounds():
    first = variants(PLAIN, 3)
    drafts = first + variants(PLAIN, 3, earlier=first)
    assert not any(draft.rejected for draft in drafts)
    assert len({exact_key(draft.text) for draft in drafts} - {PLAIN}) == 6


def test_a_text_that_runs_out_of_variants_gives_no_copies():
    drafts = variants("ok", 50)
    assert [draft.rejected for draft in drafts] == ["no new edit"] * 50


def test_a_seed_repeats_and_the_shared_generators_are_left_alone():
    before = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
    first, other, again = (variants(PLAIN, 30, seed, actions=ACTIONS) for seed in (1, 2, 1))
    assert first == again != other
    assert before == (
        random.getstate(),
        np.random.get_state()[1].tolist(),
        np.random.get_state()[2],
    )


def test_synonyms_keep_capitals_and_articles_and_spare_names():
    assert "A mistake" in kept("An error", 5, actions=("synonym",))
    assert "BAGGAGE" in kept("LUGGAGE", 5, actions=("synonym",))
    assert all("on Big Air" in text for text in kept("error on Big Air", 5, actions=("synonym",)))


def test_adjective_changes_only_adjectives():
    assert kept(PLAIN, 5, actions=("adjective",)) == [PLAIN.replace("big", "large")]


def test_swaps_cross_no_negation_or_full_stop():
    assert set(kept("very good not so bad. Go", 9, actions=("swap",))) == {
        "good very not so bad. Go",
        "very good not bad so. Go",
        "good very not bad so. Go",
    }


def test_deletion_leaves_words_lines_and_no_hanging_punctuation():
    for text in kept("we waited all day,\nthen (at last) went home.", 20, actions=("delete",)):
        assert re.fullmatch(r"(\w+ )*day,\n(then )?\(at last\) (went )?home\.", text)
    assert all(text.strip() for text in kept("red cars drive fast", 5, actions=("delete",), rate=1))


def test_punctuation_noise_only_adds_marks_between_words():
    for text in kept(PLAIN, 10, actions=("punctuation",)):
        assert re.sub(r"[.,;:!?] ", " ", text) == PLAIN


def test_a_typing_slip_makes_no_negation():
    assert sorted(kept("note", 20, actions=("char-delete",))) == ["noe", "nte", "ote"]


def test_a_missing_wordnet_gets_the_command_that_installs_it(tmp_path):
    with pytest.raises(ResourceError, match="apt-get install wordnet-base"):
        NLPAug(wordnet=str(tmp_path)).check()
    without_synonyms = {"actions": ("swap",), "wordnet": str(tmp_path)}
    NLPAug(**without_synonyms).check()
    assert len(kept(PLAIN, 2, **without_synonyms)) == 2


@pytest.mark.parametrize("options", [{"actions": ()}, {"actions": ("synonyms",)}, {"rate": 0}])
def test_wrong_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        NLPAug(**options)


def test_balance_finds_it_by_name_and_fills_what_it_can():
    complaints = [f"my bag number {number} is lost" for number in range(6)]
    labels = ["bad"] * 6 + ["plain", "short"]
    data = pd.DataFrame({"text": [*complaints, PLAIN, "ok"], "label": labels})
    new = synthcore.balance(data, generator="nlpaug").query("origin == 'nlpaug'")
    assert new["label"].tolist() == ["plain"] * 5
    assert new["text"].is_unique
