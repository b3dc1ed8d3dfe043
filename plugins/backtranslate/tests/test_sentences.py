from random import Random

import pytest
from synthcore_backtranslate.sentences import split_sentences


def sources(text):
    return [sentence.source for sentence in split_sentences(text) if sentence.source]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Great crew!!  Is it far?\nYes", ["Great crew.", "Is it far?", "Yes."]),
        ("Dr. Lee paid 3.50 in the U.S. today", ["Dr. Lee paid X1 in the U.S. today."]),
        ("@a @b - thanks 😀 #fun https://t.co/x?y", ["thanks."]),
        ("@shop's app loves #big #deals a lot", ["X1's app loves X2 a lot."]),
        ("Flight 4035 at 9:45, gate 10D, 20% off", ["Flight 4035 at X1, gate X2, X3 off."]),
        ("Mail me@example.com or see www.example.com.", ["Mail X1 or see."]),
        ("Fish &amp; chips :) were good<br />Bye ^JH", ["Fish X1 chips X2 were good.", "Bye."]),
        ("“It’s late. Go home” she said", ["It's late.", 'Go home" she said.']),
        ("good😀really, 2 x 3 seats", ["good X1 really, 2 X2 seats."]),
        ("Fine.However, www.Example.com is down", ["Fine.", "However, X1 is down."]),
        ("!!!", []),
        ("👎🏽", []),
        ("@shop $3.50 42", []),
        ("", []),
    ],
)
def test_what_the_translator_sees(text, expected):
    assert sources(text) == expected


def test_sentences_add_up_to_any_text():
    parts = [*'ax3.!?,-"“ \n', "Word", "$3.50", "@x", "#y", "👎🏽", "http://t.co/a", "<br>", "X1"]
    random = Random(0)
    for _ in range(500):
        text = "".join(random.choices([*parts, " ", " "], k=random.randrange(25)))
        sentences = split_sentences(text)
        assert "".join(sentence.original for sentence in sentences) == text
        assert [s for s in sentences if s.source and s.restore(s.source) is None] == []


def test_a_long_sentence_is_cut_after_clauses_and_loses_no_word():
    clause = "word " * 29 + "end, "
    assert [len(source.split()) for source in sources(clause * 3)] == [30, 30, 30]
    assert [len(source.split()) for source in sources("word " * 120)] == [50, 50, 20]


def test_a_translation_gets_the_spans_and_the_style_of_its_source():
    (sentence,) = split_sentences("@shop  i paid $3.50 at 9:45!!!👎🏽 #NeverAgain https://t.co/aB3")
    assert (
        sentence.restore("At X2 I gave x 1.")
        == "@shop  at 9:45 I gave $3.50!!!👎🏽 #NeverAgain https://t.co/aB3"
    )
    (shout,) = split_sentences("THANKS @Ann AND ALL")
    assert shout.restore("Thank you X1 and all.") == "THANK YOU @Ann AND ALL"


@pytest.mark.parametrize("translation", ["I paid.", "I paid X1, X1.", "I paid X1 or X2."])
def test_a_lost_repeated_or_invented_placeholder_is_noticed(translation):
    (sentence,) = split_sentences("I paid $3.50.")
    assert sentence.restore(translation) is None
