from typing import ClassVar

import numpy as np
import pytest
from attrs import frozen

from synthcore.builtin.quality.label_agreement import LabelAgreement
from synthcore.builtin.quality.negation import Negation
from synthcore.builtin.tfidf import Tfidf
from synthcore.contracts import Candidates, Context, Rows


def rows_of(frame):
    return Rows(tuple(frame.text), tuple(frame.label))


def kept(check, rows, texts, labels, parents=None):
    candidates = Candidates(tuple(texts), tuple(labels), tuple(parents or [None] * len(texts)))
    return np.array(list(map(bool, check.keep(candidates, rows, Context()))))


@pytest.mark.parametrize(
    ("parent", "rewrite", "survives"),
    [
        ("I would never recommend this", "I would recommend this", False),
        ("The staff didn’t help at all", "The staff helped a lot", False),
        ("The course was useful", "The course was not very useful", False),
        ("No wifi, and the seat was not clean", "No wifi, and the seat was clean", False),
        ("The forums were not quite helpful", "The forums were unhelpful", True),
        ("The forums were not quite helpful", "The forums could have been more helpful", True),
        ("I could not recommend it", "I could recommend it", False),
        ("I would not recommend it", "I would still recommend it", False),
        ("I didn't try", "I tried", False),
        ("Audio is good but slides are not clear", "Audio is not good but slides are clear", False),
        ("I don't think it works", "I think it doesn't work", True),
        ("It doesn't work", "It fails to work", True),
        ("It was not good", "It was bad", True),
        ("I can't log in", "I cannot log in", True),
        ("Not only cheap but fast", "Cheap and fast", True),
    ],
)
def test_negation(parent, rewrite, survives):
    assert kept(Negation(), Rows((parent,), ("x",)), [rewrite], ["x"], [0]) == [survives]


def test_a_rewrite_into_another_class_may_negate():
    assert kept(Negation(), Rows(("It works",), ("x",)), ["It never works"], ["y"], [0]).all()


def test_flips_are_rejected_and_fresh_real_rows_are_not(make_rows):
    rows, fresh = rows_of(make_rows({"a": 300, "b": 60})), make_rows({"a": 100, "b": 100}, seed=1)
    judges = LabelAgreement().fit(rows, Context())
    assert kept(judges, rows, fresh.text, fresh.label).mean() > 0.93
    assert kept(judges, rows, fresh.text, fresh.label.map({"a": "b", "b": "a"})).mean() < 0.15


def test_where_the_classifier_knows_nothing_it_rejects_little(make_rows):
    shares = []
    # The cut-off comes from a hundred rows, so one draw is noisy.
    for seed in (0, 2, 4):
        rows = rows_of(make_rows({"a": 300, "b": 100}, 0, seed))
        fresh = make_rows({"b": 300}, 0, seed + 1)
        shares.append(kept(LabelAgreement(), rows, fresh.text, fresh.label).mean())
    assert sum(shares) / len(shares) > 0.9


def test_a_hard_parent_keeps_its_equally_hard_rewrite(make_rows):
    frame = make_rows({"a": 200, "b": 60})
    frame.loc[0] = [make_rows({"a": 1}, signal=1, seed=5).text[0], "b"]
    rewrite = " ".join(reversed(frame.text[0].split()))
    verdicts = kept(LabelAgreement(), rows_of(frame), [rewrite] * 2, ["b"] * 2, [0, None])
    assert verdicts.tolist() == [True, False]


def test_no_judge_has_seen_the_parent_or_a_copy_of_it(make_rows):
    @frozen
    class Watching:
        judged: ClassVar[list] = []
        seen: frozenset = frozenset()
        inner: object = None

        def fit(self, rows, context):
            return Watching(frozenset(map(str.lower, rows.texts)), Tfidf().fit(rows, context))

        def encode(self, texts, context):
            self.judged.extend(t.removesuffix(" new") in self.seen for t in texts if " new" in t)
            return self.inner.encode(texts, context)

    frame = make_rows({"a": 30, "b": 20})
    rows = Rows((*frame.text, *frame.text.str.upper()), (*frame.label,) * 2)
    kept(LabelAgreement(encoder=Watching()), rows, frame.text + " new", frame.label, range(50))
    assert Watching.judged == [False] * 50
